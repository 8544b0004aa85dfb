//! The host functions that `.bc` text may call without declaring them.

use crate::Signature;
use crate::Type::{F64, I32, I64};

/// The module that an `import` without `from` links to.
pub const HOST_MODULE: &str = "reprise";

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum StandardHost {
    /// Prints a number and a newline, as do the next two.
    PrintI32,
    PrintI64,
    PrintF64,
    /// Prints a number alone.
    WriteI64,
    /// Prints a number alone, with so many decimals.
    WriteF64,
    WriteByte,
    /// Prints the bytes at an address.
    WriteString,
    /// The next byte of standard input, or -1 at its end.
    ReadByte,
    /// The next whole number on standard input, and whether there was one.
    ReadI64,
    Exit,
    /// Raises the `user` dump event.
    Dump,
}

impl StandardHost {
    pub fn signature(self) -> Signature {
        match self {
            StandardHost::PrintI32 | StandardHost::WriteByte | StandardHost::Exit => Signature::new(&[I32], &[]),
            StandardHost::PrintI64 | StandardHost::WriteI64 => Signature::new(&[I64], &[]),
            StandardHost::PrintF64 => Signature::new(&[F64], &[]),
            StandardHost::WriteF64 => Signature::new(&[F64, I32], &[]),
            StandardHost::WriteString => Signature::new(&[I32, I32], &[]),
            StandardHost::ReadByte => Signature::new(&[], &[I32]),
            StandardHost::ReadI64 => Signature::new(&[], &[I64, I32]),
            StandardHost::Dump => Signature::default(),
        }
    }
}
