//! What programs do when they run: loading, the tiers, hosts, embedding, the AOT cache and the server.
//!
//! These tests share a process, and some run a VM in it. One that needs a process of its own asks `is_alone`.
//! Their allocator is `reprise::Allocator`, which comes with the example that `embedding` includes.

mod aot;
mod bad_input;
mod baseline;
mod beginners;
#[path = "../common/mod.rs"]
mod common;
mod embedded_dumps;
mod embedding;
mod exceptions;
mod host_panic;
mod instructions;
mod interpreter;
mod jit_server;
mod languages;
mod limits;
mod nans;
mod objects;
mod objects_and_features;
mod references;
mod samples;
mod shapes;
mod source_lines;
mod speculation;
mod tail_calls;
mod tiering_reports;
mod tiers;
mod tracing;
mod vectors;
mod wasi;
mod webassembly;
