//! The `.bc` text format, which `docs/bytecode.md` describes. What the printer prints, the parser reads back.

mod body;
mod exceptions;
mod file;
mod items;
mod lexer;
mod literal;
mod printer;
mod profile;
mod slice;
mod vector;

pub use file::parse;
pub use literal::parse_value;
pub use printer::{CodePrinter, print};
pub use slice::Slice;
pub use vector::{parse_argument, show_values};

/// The version of the format, which a file may state in a `version` line.
pub const VERSION: u32 = 2;
