//! Runs a program in a child `vm`, so that its crash or its hang is only a result. `test`, `bisect`, `compare` and
//! `reduce` all stand on this.
//!
//! ```text
//!          Subject + Settings
//! a tool ----------------------> vm run --+-- standard output and error: the program's alone
//!    ^                                    +-- copies of the folders that it may write
//!    |         Observation                +-- the channel: what the VM says, and its report
//!    +------------------------------------+
//! ```
//!
//! Every child process comes from `spawn`, and every scratch folder from `scratch`.

mod behaviour;
mod channel;
mod folders;
mod interrupt;
mod process;
mod runner;
mod scratch;
mod setting;
mod spawn;
mod start;
mod supervisor;

pub use behaviour::{Behaviour, Follower, INTERPRETERS, Symptom};
pub use channel::{Channel, Conclusion, Report};
pub use interrupt::{catch_interrupts, is_interrupted};
pub use process::{Ending, Process, Times, shell_status};
pub use runner::{Observation, Runner};
pub use scratch::remove_all as remove_scratch_folders;
pub use scratch::{Scratch, create_for_tool, nameless_file};
pub use setting::{EXACT_NANS, Launcher, Setting, SharedFolder, Subject, pattern_for};
pub use spawn::{vm, vm_at};
pub use start::take_up_role;
