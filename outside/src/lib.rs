//! Another process as memory and threads: a dead one from its core file, or a copy from one that runs on.
//! Nothing that is read here is trusted.

mod command_line;
mod core_file;
mod descriptor;
mod error;
mod live;
mod native;
mod parts;
mod registers;
mod threads;

pub use core_file::{Core, looks_like_a_core};
pub use descriptor::{Attachment, Crash, Progress, Root};
pub use error::Error;
pub use live::{Bodies, copy_from};
pub use native::NativeThread;
pub use registers::guest_registers;
pub use threads::threads_to_dump;
