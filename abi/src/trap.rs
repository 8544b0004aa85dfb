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
    #[strum(to_string = "null reference")]
    NullReference,
    #[strum(to_string = "null structure reference")]
    NullStruct,
    #[strum(to_string = "null array reference")]
    NullArray,
    #[strum(to_string = "null i31 reference")]
    NullI31,
    #[strum(to_string = "null function reference")]
    NullMethod,
    #[strum(to_string = "out of bounds array access")]
    ArrayOutOfBounds,
    #[strum(to_string = "cast failure")]
    BadCast,
    #[strum(to_string = "out of memory")]
    OutOfMemory,
}

impl Trap {
    /// Whether hot code may find it by an access through null.
    pub fn may_be_null_access(self) -> bool {
        matches!(self, Trap::NullStruct | Trap::NullArray | Trap::BadCast)
    }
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
