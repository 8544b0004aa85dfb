//! The errors of a running program.

use reprise_bytecode::NumericTrap;
use serde::{Deserialize, Serialize};

/// The messages are those of the WebAssembly test suite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::FromRepr)]
#[repr(u32)]
pub enum Trap {
    #[strum(to_string = "unreachable")]
    Unreachable = 1,
    #[strum(to_string = "integer divide by zero")]
    DivisionByZero,
    #[strum(to_string = "integer overflow")]
    IntegerOverflow,
    #[strum(to_string = "invalid conversion to integer")]
    InvalidConversion,
    #[strum(to_string = "out of bounds memory access")]
    MemoryOutOfBounds,
    #[strum(to_string = "out of bounds table access")]
    TableOutOfBounds,
    #[strum(to_string = "undefined element")]
    UndefinedElement,
    #[strum(to_string = "uninitialized element")]
    UninitializedElement,
    #[strum(to_string = "indirect call type mismatch")]
    SignatureMismatch,
    #[strum(to_string = "not a reference to a method")]
    BadReference,
    #[strum(to_string = "call stack exhausted")]
    StackExhausted,
    /// A host function ended the call. The runtime knows why.
    #[strum(to_string = "stopped by a host function")]
    Host,
    #[strum(to_string = "uncaught exception")]
    UncaughtException,
    #[strum(to_string = "null exception reference")]
    NullException,
    #[strum(to_string = "not a reference to an exception")]
    BadException,
    #[strum(to_string = "unaligned atomic")]
    UnalignedAtomic,
    #[strum(to_string = "expected shared memory")]
    UnsharedMemory,
}

impl From<NumericTrap> for Trap {
    #[inline]
    fn from(trap: NumericTrap) -> Trap {
        match trap {
            NumericTrap::DivisionByZero => Trap::DivisionByZero,
            NumericTrap::IntegerOverflow => Trap::IntegerOverflow,
            NumericTrap::InvalidConversion => Trap::InvalidConversion,
        }
    }
}
