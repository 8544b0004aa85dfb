//! The sampling profiler.
//!
//! Timers on a CPU clock fire only at the kernel's own tick, often 100 or 250 times a second. So ticks come by the wall
//! clock, and one that finds the thread asleep in a system call is not a sample. A thread of their own sends them: in
//! a virtual machine, a timer's interrupt on the program's core costs it twice what a signal from another core does.

mod history;
mod ticks;
mod tree;

pub use history::{Sample, SampleHistory};
pub use ticks::{Samples, set_collecting, start, stop, take, uncounted};
pub use tree::{Entry, MachineInstruction, Tree};
