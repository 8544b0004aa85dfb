//! The parts of a dump that need no compiler. Each function here only makes an element, and may crash while it does.

mod bad_reference;
mod code;
mod log;
mod thread;
mod vm;

pub use code::{NATIVE_CODE_BYTES, code_at_pc, native_code_at_pc};
pub use log::log_node;
pub use thread::{event_node, frame_node};
pub use vm::{statistics_node, vm_node};
