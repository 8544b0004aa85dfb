//! The heap, and its generational copying collector. This crate knows no frame: it is given the roots.
//!
//! Most objects die young. So they are made in a *nursery*, by moving a pointer. When that is full, a *young* collection
//! copies the few that can still be reached to the *old space*, and the nursery is empty again. It never looks at a dead
//! object, and of the old ones only at those that the write barrier has marked.
//!
//! When the old space has doubled, a *full* collection copies all that can be reached to the other old space, and gives
//! the first back to the system. Large arrays lie apart, and are marked instead of copied.
//!
//! ```text
//!           base
//!   | cards | null | nursery | old space | the other old space | large arrays | never used |
//!           0      2         128         1344                  2560           4032         4096 MiB
//! ```
//!
//! All of that is reserved at once, and only what is in use is accessible. `reprise_abi::heap` has what compiled code
//! knows: how references and objects look, and the barrier.
//!
//! Read `heap` for when collections happen, and then `evacuate` for what they do. `policy` has the numbers.

mod bad_reference;
mod cards;
mod evacuate;
mod heap;
mod large;
mod layout;
mod memory;
mod mutator;
mod policy;
mod space;
mod verify;
mod zones;

pub use bad_reference::{BadReference, Holder, Problem};
pub use heap::{Failure, Heap};
pub use layout::{Layout, Layouts};
pub use memory::{Memory, RESERVED_BYTES};
pub use mutator::{Collection, Generation, Mutator, Visit};
pub use policy::Settings;
pub use zones::NEVER_USED;
