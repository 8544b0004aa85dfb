//! The small tools that show something of a program or of the VM, and run nothing.

mod listings;
mod opt;
mod programs;

pub use listings::{list_dump_agents, list_options, list_passes};
pub use opt::{Listings, Opt};
pub use programs::{check, import};
