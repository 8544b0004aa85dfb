//! Requests as plain data, for whoever has only the VM's memory: the dump agent, or a reader of a core file or of a
//! running process. A request is put here before its compilation starts.
//!
//! ```text
//!   a thread's progress --.                 .--> program: the declarations and the CPU
//!                         +--> request -----+
//!   a body's origin ------'    level,       '--> the code of each unit
//!                              profiles,
//!   the root ---> build        options
//! ```
//!
//! Each of `request`, `program`, a method's code and `build` is a *piece*: bytes that never change, with a checksum.
//! Requests share the program and the code, so each method is written once, and only if it is ever compiled.

mod before_constants;
mod before_objects;
mod build;
mod piece;
mod read;
mod records;
mod write;

pub use build::Build;
pub use piece::Damage;
pub(crate) use piece::{Piece, read as read_piece};
pub use read::{Reader, read_pieces};
pub use write::{Archive, Published};
