//! What a method has been seen to do, by instruction and kind. `reprise_abi::ProfileLayout` has the live counters.

mod count;
mod frozen;
mod kinds;
pub mod positional;

pub use count::{Count, Counted, Key};
pub use frozen::{FrozenProfile, SeenValue, SeenValues};
pub use kinds::{Kept, Observed, ProfileKind, ways};
