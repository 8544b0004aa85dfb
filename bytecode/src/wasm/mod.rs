//! Imports one WebAssembly module. The whole module is validated at once, and each method is translated when it is
//! first needed. References become `i32`s, with zero for null.

mod binary;
mod constant;
mod convert;
mod excerpt;
mod locals;
mod module;
mod names;
mod scope;
mod sections;
mod supplied;
mod translate;
mod validate;
mod wat;

pub use binary::{import, import_declarations, import_with, imported_modules};
pub use excerpt::translate_excerpt;
pub use scope::UNSUPPORTED;
pub use supplied::{Supplied, Supplier};
pub use wat::import_text;
