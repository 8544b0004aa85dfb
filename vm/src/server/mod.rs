//! The JIT server and its client.
//!
//! ```text
//! vm run --jit-server  --+                  +-- worker process: compiles, or crashes and dumps
//! vm run --jit-server  --+-- vm jit-server -+-- worker process
//!        client             service            worker
//! ```
//!
//! A request travels as the `<request>` of a dump. The service never reads it: it looks the text up in its cache, or
//! hands it to a worker. So whatever a compilation does to its process, no other client's work is in that process.

mod body_cache;
mod check;
mod client;
mod pool;
mod service;
mod statistics;
mod wire;
pub mod worker;

pub use client::{Client, statistics};
pub use pool::Pool;
pub use service::Service;
pub use wire::Compiled;
