//! What the collector or the verifier has found wrong. It is never the program's fault, but the VM's.

use reprise_abi::heap::Header;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BadReference {
    pub problem: Problem,
    pub reference: u32,
    /// `None` if a root holds it. The mutator knows which it was visiting.
    pub holder: Option<Holder>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Problem {
    /// It points where no objects are. Most likely its object has moved, and nobody told the collector of this copy.
    Stale,
    /// It points among the objects, but not at the start of one.
    NoObject,
    /// An old object holds it, it is young, and the card is not marked.
    MissedBarrier,
}

/// A field or an element.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Holder {
    pub object: u32,
    pub header: Header,
    /// In bytes from the header.
    pub offset: u32,
}
