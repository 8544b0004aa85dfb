//! The AOT cache: bodies on disk, with what rebuilds their requests. `engine::stored` decides when to use one.
//!
//! ```text
//! DIR/reprise-aot.size                      the lock for writers, and the bytes written so far
//! DIR/PROGRAM/METHOD-ENTRANCE-VARIANT.aot   one body
//! DIR/PROGRAM/unfinished.aot                what the last run had no time to compile
//! ```
//!
//! PROGRAM is a digest of the declarations, so editing a method keeps the other methods' bodies. VARIANT is a digest
//! of the run's settings, so that runs with other settings do not overwrite each other. Names only say where to look:
//! whether a body may be used is judged from what is in its file.

mod cache;
mod entry;
mod folder;

pub(crate) use cache::{Cache, Name};
pub(crate) use entry::{Entry, StoredUnit, Unfinished, Unusable};
pub use folder::{DEFAULT_KIB, Folder};
