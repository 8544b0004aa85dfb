//! Why a program cannot be loaded, and where.

use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub message: String,
    pub location: Location,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    Nowhere,
    /// A range of bytes in the decoded text.
    Text(Range<usize>),
    /// An offset in a binary module.
    Binary(u64),
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Error {
        Error { message: message.into(), location: Location::Nowhere }
    }

    pub(crate) fn at(span: Range<usize>, message: impl Into<String>) -> Error {
        Error { message: message.into(), location: Location::Text(span) }
    }
}
