//! Imports one WebAssembly module. The whole module is validated at once, and each method is translated when it is
//! first needed.

mod binary;
mod constant;
mod convert;
mod excerpt;
mod locals;
mod module;
mod names;
mod scope;
mod sections;
mod setup;
mod supplied;
mod translate;
mod types;
mod validate;
mod wat;

pub use binary::{import, import_declarations, import_with, imported_modules};
pub use excerpt::translate_excerpt;
pub use scope::UNSUPPORTED;
pub use supplied::{Supplied, Supplier};
pub use validate::objection_without_objects;
pub use wat::import_text;
