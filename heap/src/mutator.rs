//! What the collector asks of the *mutator*, which is its word for the running program, and what it tells it.

use crate::bad_reference::BadReference;
use std::time::Duration;

/// Which objects a collection is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Generation {
    Young,
    Full,
}

/// Is given one root, and may change it.
pub type Visit<'a> = &'a mut dyn FnMut(&mut u32) -> Result<(), BadReference>;

pub trait Mutator {
    fn will_collect(&mut self) {}

    /// Visits once each place outside the heap that holds a reference, and stops at an error. For a young collection it
    /// may leave out those that cannot have changed since the last one. Returns how many frames and roots it looked at.
    fn visit_roots(&mut self, generation: Generation, visit: Visit) -> Result<usize, BadReference>;

    fn collected(&mut self, collection: Collection);
}

/// Sizes are of all objects, dead ones too.
#[derive(Clone, Copy, Debug)]
pub struct Collection {
    pub generation: Generation,
    pub bytes_before: u64,
    pub bytes_after: u64,
    pub pause: Duration,
}
