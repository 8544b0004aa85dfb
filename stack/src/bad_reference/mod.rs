//! What a VM leaves behind about a bad reference, and the explanation that is made of it.
//!
//! ```text
//!   the collector meets one --> a finding --.
//!                                           +--> which poison is it? --> the slot, safepoint and body that lost it
//!   an access faults --> its address -------'
//! ```
//!
//! `vm/src/runtime/poison.rs` says what a poison is. Like the archive, all of this is plain data, so that a core gives
//! the same explanation as the agent. It has names and places, and never what a field or a slot holds.

mod evidence;
mod explanation;
mod finding;
mod words;

pub use evidence::{Evidence, HeapRecord};
pub use explanation::{Explanation, InBodyPlace, Place};
pub use finding::{Finding, Holder, HolderKind, Point, Problem};
