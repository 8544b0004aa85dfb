//! The one stack walker. Crash dumps, trap traces, the sampler and the core reader all use it.
//!
//! It is right at every instruction, and it runs in signal handlers: it never allocates, locks or faults. It never
//! loops either, since each link that it follows must lead further out. `walker.rs` has pictures of what it walks.

mod frame;
mod symbols;
mod walker;

pub use crate::identity::Guest;
pub use crate::layout::Layout;
pub use crate::memory::{Found, Live, Memory, Unreadable};
pub use frame::{FrameKind, InBody, Problem, VirtualFrame};
pub use symbols::{Described, Symbols};
pub(crate) use walker::body_at;
pub use walker::{walk, walk_current, walk_innermost};
