//! The machine code around a thread's PC.

use crate::format::Node;
use crate::writer::examined::Examined;
use reprise_abi::{Position, Span};
use reprise_bytecode::text::CodePrinter;
use reprise_bytecode::{Bci, MethodId};
use reprise_jit::{AsmLine, Request};
use reprise_stack::walk::Memory;
use std::ops::Range;

/// The instructions shown on each side of the one in a body.
const CODE_SHOWN: usize = 12;
/// The instructions shown of the VM's own code, and enough bytes for them.
const NATIVE_CODE_SHOWN: usize = 4;
pub const NATIVE_CODE_BYTES: u64 = 64;

/// The code around the innermost compiled frame's PC, and the bytecode that it comes from.
pub fn code_at_pc(examined: &Examined<impl Memory>) -> Option<Node> {
    let frame = examined.stack.frames.iter().find(|frame| frame.code.is_some())?;
    let at = frame.code?;
    let symbols = examined.symbols.as_ref()?;
    let body = symbols.body(at.body)?;
    let positions: Vec<Position> = examined.memory.items(body.positions)?;
    let lines = examined.process.architecture.disassemble(&examined.memory.bytes(body.code)?, &positions);
    let marked = lines.iter().position(|line| at.offset < line.offset + line.len)?;
    let shown = marked.saturating_sub(CODE_SHOWN)..marked + CODE_SHOWN + 1;

    let method = frame.callee.method()?;
    let bci = frame.bci?;
    let request = examined.request_of_body(at.body).ok();
    let node = Node::new("codeAtPc")
        .with("body", at.body)
        .with("offset", format_args!("{:#x}", lines[marked].offset))
        .with("site", format_args!("{:04x}", at.site.0))
        .with_method(Some(&symbols.name(frame.callee)))
        .with("bci", bci)
        .with_some("bytecode", request.and_then(|request| instruction(&request, method, bci)));
    Some(node.text(listing(&lines, shown, marked)))
}

fn instruction(request: &Request, method: MethodId, bci: Bci) -> Option<String> {
    let code = &request.unit(method)?.code;
    let inst = code.insts.get(bci.index())?;
    Some(CodePrinter::new(&request.declarations, method, code).inst(inst).to_string())
}

/// The instructions from the PC on, when that is in no body. A core has few of those, but tells which file has them.
pub fn native_code_at_pc(examined: &Examined<impl Memory>) -> Option<Node> {
    let pc = examined.thread.pc()?;
    if examined.symbols.as_ref().is_some_and(|symbols| symbols.is_in_body(pc)) {
        return None;
    }
    let bytes = examined.memory.bytes(Span { start: pc, len: NATIVE_CODE_BYTES });
    let module = examined.process.module_at(pc);
    if bytes.is_none() && module.is_none() {
        return None;
    }
    let mut node = Node::new("nativeCodeAtPc");
    if let Some(module) = module {
        let offset = pc.wrapping_sub(module.addresses.start);
        node = node.with_some("module", module.path.rsplit('/').next()).with("offset", format_args!("{offset:#x}"));
    }
    let lines = examined.process.architecture.disassemble(&bytes.unwrap_or_default(), &[]);
    Some(node.text(listing(&lines, 0..NATIVE_CODE_SHOWN, 0)))
}

fn listing(lines: &[AsmLine], shown: Range<usize>, marked: usize) -> String {
    let mut text = String::new();
    for (index, line) in lines.iter().enumerate().take(shown.end).skip(shown.start) {
        let mark = if index == marked { "=>" } else { "  " };
        text += &format!("{mark} {line}\n");
    }
    text
}
