//! Signal handlers. Unless it says otherwise, the code here runs in one: it takes no lock and allocates nothing.
//!
//! ```text
//!   a fatal signal -- in the walker's read? ------ yes -> that read fails
//!                     at a trap site? ------------ yes -> the call ends in a trap
//!                     in the heap? --------------- yes -> its cause is a bad reference, and on it goes
//!                     is there a crash handler? -- yes -> it decides
//!                     on a thread of the VM's? --- yes -> death by the signal
//!                     the handler that was there before ours
//! ```

mod bad_access;
mod delivery;
mod fatal;
mod trap;

pub use delivery::{Delivery, Handler, die_now, handle, interrupts, name};
pub use fatal::{blocked_in_handlers, fatal_signals, install, live_memory, pass_on_or_die, set_crash_handler};
pub use nix::sys::signal::Signal;
