//! The baseline compiler: from bytecode straight to machine code, with no IR. It makes profiling bodies.
//!
//! Each register of the bytecode gets one *home* for the whole method: a machine register if it is much used, and
//! else a slot in the frame. So every instruction can be translated on its own, from a template:
//!
//! ```text
//!   x = add y, 1                mov ebx, [rbp-16]         x lives in rbx, and y in its slot
//!                               add ebx, 1
//!   c = lt x, 10                cmp ebx, 10               nothing else reads c, so it stays in the flags
//!   br_if c, small              jge next
//!                               inc dword [r11+4]         counts "taken"
//!                               jmp small
//!                         next: inc dword [r11+8]         counts "not taken"
//! ```
//!
//! Read `frame` first and then `emitter`. The templates are in `numeric`, `memory`, `branches` and `calls`.

mod branches;
mod calls;
mod emitter;
mod frame;
mod liveness;
mod memory;
mod numeric;
mod scope;
mod ticks;

pub use scope::{is_baseline, suits_baseline};

use crate::body::Body;
use crate::request::Request;
use emitter::Emitter;

pub fn compile(request: &Request) -> Body {
    let mut emitter = Emitter::new(request);
    emitter.prologue();
    emitter.instructions();
    emitter.tick_routine();
    emitter.finish()
}
