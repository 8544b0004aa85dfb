//! The `.bc` text format, which `docs/bytecode.md` describes. What the printer prints, the parser reads back.

mod body;
mod exception_numbers;
mod exceptions;
mod file;
mod hints;
mod items;
mod lexer;
mod literal;
mod method;
mod object_hints;
mod objects;
mod printer;
mod problems;
mod profile;
mod show;
mod slice;
mod types;
mod vector;

pub use file::{Checked, check, parse};
pub use literal::parse_value;
pub use printer::{CodePrinter, print, show_address};
pub use problems::MOST_REPORTED;
pub use slice::Slice;
pub use vector::{parse_vector, show_values};

/// The version of the format, which a file may state in a `version` line.
pub const VERSION: u32 = 4;
