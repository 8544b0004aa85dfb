//! The log of the JIT's events and of collections. It is always on, and holds the latest in two rings of plain records.
//!
//! Neither side takes a lock or waits for the other, so the log can be read after any thread has stopped anywhere:
//! by the dump agent, or from a core file. [`reprise_abi::LogRecord`] has the layout.

mod read;
mod write;

pub use read::{History, MOST_RECORDS, first_run, read};
pub use write::{Log, event};

#[cfg(test)]
mod tests;
