//! Another process as memory and threads: a dead one from its core file, or a copy from one that runs on.
//! Nothing that is read here is trusted.

mod command_line;
mod core;
mod descriptor;
mod error;
mod live;
mod native;
mod parts;
mod registers;
mod threads;

pub use descriptor::{Attachment, Root};
pub use error::Error;

pub(crate) use core::{Core, looks_like_a_core};
pub(crate) use descriptor::{Crash, Progress};
pub(crate) use live::{Bodies, copy_from};
pub(crate) use native::NativeThread;
pub(crate) use registers::guest_registers;
pub(crate) use threads::threads_to_dump;
