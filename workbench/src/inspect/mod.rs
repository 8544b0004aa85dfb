//! The small tools that show something of a program or of the VM, and run nothing.

mod listings;
mod programs;

pub use listings::{list_dump_agents, list_options};
pub use programs::{check, import};
