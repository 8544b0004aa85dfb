//! What programs do when they run: loading, the tiers, hosts, embedding, the AOT cache and the server.
//!
//! These tests share a process, and some run a VM in it. One that needs a process of its own asks `is_alone`.

mod allocator;
mod aot;
mod bad_input;
mod baseline;
mod beginners;
#[path = "../common/mod.rs"]
mod common;
mod embedding;
mod exceptions;
mod host_allocator;
mod host_logger;
mod host_panic;
mod interpreter;
mod jit_server;
mod languages;
mod limits;
mod nans;
mod samples;
mod shapes;
mod source_lines;
mod speculation;
mod tail_calls;
mod tiering_reports;
mod tiers;
mod tracing;
mod vectors;
mod walker;
mod wasi;
mod webassembly;
