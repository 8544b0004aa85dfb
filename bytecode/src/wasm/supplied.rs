//! The memory, tables and globals that a module imports.

use crate::{Error, Limits, Value};

/// What a module gets for a memory, a table or a global that it imports. It shares none of them with another.
pub enum Supplied {
    /// Whatever it asks for, filled with zeroes.
    Fresh,
    Memory(Limits),
    Table(Limits),
    Constant(Value),
}

/// Is given the two names of such an import.
pub type Supplier<'a> = &'a dyn Fn(&str, &str) -> Result<Supplied, Error>;

pub(super) const ALL_FRESH: Supplier = &|_, _| Ok(Supplied::Fresh);
