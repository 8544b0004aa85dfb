//! The baseline compiler: from bytecode straight to machine code, with no IR. It makes every profiling body.
//!
//! Each register of the bytecode gets one *home* for the whole method: a machine register if it is much used, and
//! else a slot in the frame. So every instruction can be translated on its own, from a template. On x86-64:
//!
//! ```text
//!   x = add y, 1                mov ebx, [rbp-16]         x lives in a machine register, and y in its slot
//!                               add ebx, 1
//!   c = lt x, 10                cmp ebx, 10               nothing else reads c, so it stays in the flags
//!   br_if c, small              jge next
//!                               inc dword [r11+4]         counts "taken"
//!                               jmp small
//!                         next: inc dword [r11+8]         counts "not taken"
//! ```
//!
//! The templates know no CPU: they are written for `crate::assembler`. What is rare has no template, and calls the
//! runtime. Read `frame` first, then `emitter`, and then `numeric`.

mod branches;
mod calls;
mod counting;
mod emitter;
mod exceptions;
mod frame;
mod memory;
mod numeric;
mod objects;
mod probes;
mod ticks;
mod usage;
mod vector;

use crate::body::Body;
use crate::request::Request;
use emitter::Emitter;
use reprise_abi::ProfileLayout;
use reprise_bytecode::Roots;
use reprise_bytecode::text::CodePrinter;

/// Only `--miscompile-in barrier` asks for a body that has no barriers.
pub fn compile(request: &Request, has_barriers: bool) -> Body {
    let layout = ProfileLayout::new(&request.root().code);
    let isa = request.target.architecture.isa();
    let roots = Roots::new(&request.root().code);
    let mut emitter = Emitter::new(request, &layout, &roots, has_barriers, (isa.assembler)());
    emitter.prologue();
    emitter.instructions();
    emitter.tick_routine();
    emitter.landing_pads();
    emitter.failed_checks();
    emitter.finish()
}

/// The register that each slot of the stack maps is the home of.
pub fn slot_contents(request: &Request) -> Vec<String> {
    let root = request.root();
    let printer = CodePrinter::new(&request.declarations, root.method, &root.code);
    Roots::new(&root.code).candidates.iter().map(|&reg| printer.reg(reg).to_string()).collect()
}
