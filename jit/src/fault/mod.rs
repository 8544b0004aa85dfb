//! Fault injection: the compiler's part of `--crash-in` and `--miscompile-in`. A first reading can skip all of it.
//!
//! No pass knows of faults. The `injector` hears of each boundary between passes and phases from the compilation's
//! observer, and there it crashes (`crash`) or spoils the code (`miscompile`). The faults are part of the request
//! (`spec`, `wrong_code`), so a replay meets them too.

mod crash;
mod hidden;
mod injector;
mod miscompile;
mod spec;
mod wrong_code;

pub(crate) use crash::{cranelift_pass_started, disarm};
pub use hidden::HiddenCode;
pub(crate) use injector::Injector;
pub use injector::has_instruction;
pub use spec::{Fault, Kind, Place};
pub use wrong_code::Miscompile;
