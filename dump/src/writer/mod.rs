//! The one writer of dumps. It reads a VM through [`reprise_stack::walk::Memory`], and trusts nothing that it finds.
//!
//! ```text
//!   the agent: its own process, with a thread parked --.
//!   a core file ---------------------------------------+--> Thread --> Examined --> Report --> the file
//!   a copy from a process that runs on ----------------'
//! ```
//!
//! It runs on a diagnostic thread. In a crashed process it must take no lock. A running process is copied beforehand,
//! so whatever a new section reads must also be listed in `outside/src/live/copy.rs`.

mod choice;
mod compilations;
mod console;
mod examined;
mod file;
pub(crate) mod local_time;
mod outside;
mod parked;
mod process;
mod report;
mod sections;
mod steps;
mod thread;
mod trace;

pub use examined::MOST_FRAMES;
pub use file::DumpFile;
pub use outside::write_from_outside;
pub use process::{MappedFile, Process, SeenFrom, mapped_files};
pub use sections::NATIVE_CODE_BYTES;
pub use thread::{Compiling, Thread};

pub(crate) use console::{Console, SAY_TIME};
pub(crate) use examined::Examined;
pub(crate) use file::keep_spare_descriptor;
pub(crate) use parked::ParkedThread;
pub(crate) use report::Report;
pub(crate) use sections::vm_node;
