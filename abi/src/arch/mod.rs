//! All of this crate that depends on the processor. What every CPU does in the same shape is in `trampolines` and
//! `frames`, and the rest in a file for each.

mod frames;
mod trampolines;

cfg_select! {
    target_arch = "x86_64" => {
        mod x86_64;
        use x86_64 as host;
    }
    target_arch = "aarch64" => {
        mod aarch64;
        use aarch64 as host;
    }
    _ => {
        compile_error!("Reprise runs on x86-64 and on 64-bit Arm");
    }
}

pub use frames::{EXIT_RECORD_BELOW_FP, FrameLink, Preserved, SavedRegisters, Suspended, link_of_exit};
pub use host::{ENTRY_RECORD_BELOW_FP, STACK_KIB, stack_is_below, stack_pointer, thunk};
pub use trampolines::*;

/// No kernel has smaller pages, or larger ones. The real size is known only at run time.
pub const SMALLEST_PAGE: usize = 4 << 10;
pub const LARGEST_PAGE: usize = 64 << 10;
/// Where pages are the smallest. A kernel with larger ones has larger huge pages too, and gives fewer.
pub const HUGE_PAGE: usize = 2 << 20;
