//! The machine code around a thread's PC.

use super::thread::WalkedStack;
use crate::format::Node;
use reprise_abi::Span;
use reprise_bytecode::text::CodePrinter;
use reprise_jit::{AsmLine, disassemble};
use reprise_stack::Catalog;
use reprise_stack::signal::live_memory;
use reprise_stack::walk::Memory;
use std::ops::Range;

/// The instructions shown on each side of the one in a body.
const CODE_SHOWN: usize = 12;
/// The instructions shown of the VM's own code, and enough bytes for them.
const NATIVE_CODE_SHOWN: usize = 4;
const NATIVE_CODE_BYTES: u64 = 64;

/// The code around the innermost compiled frame's PC, and the bytecode that it comes from.
pub fn code_at_pc(catalog: &Catalog, stack: &WalkedStack) -> Option<Node> {
    let frame = stack.frames.iter().find(|frame| frame.code.is_some())?;
    let at = frame.code?;
    let installed = catalog.body(at.body as usize)?;
    let lines = disassemble(&live_memory().bytes(installed.code)?, &installed.body.positions);
    let marked = lines.iter().position(|line| at.offset < line.offset + line.len)?;
    let shown = marked.saturating_sub(CODE_SHOWN)..marked + CODE_SHOWN + 1;

    let method = frame.callee.method()?;
    let declarations = catalog.program.declarations();
    let code = catalog.program.code(method)?;
    let inst = code.insts.get(frame.bci? as usize)?;
    let node = Node::new("codeAtPc")
        .with("body", at.body)
        .with("offset", format_args!("{:#x}", lines[marked].offset))
        .with("site", format_args!("{:04x}", at.site))
        .with_method(Some(&declarations.display_name(method)))
        .with_some("bci", frame.bci)
        .with("bytecode", CodePrinter::new(declarations, method, code).inst(inst));
    Some(node.text(listing(&lines, shown, marked)))
}

/// The instructions from `pc` on, when that is in the VM's own code.
pub fn native_code_at_pc(pc: u64) -> Option<Node> {
    let lines = disassemble(&live_memory().bytes(Span { start: pc, len: NATIVE_CODE_BYTES })?, &[]);
    let mut node = Node::new("nativeCodeAtPc");
    if let Some(module) = module_at(pc) {
        node = node.with("module", module.name).with("offset", format_args!("{:#x}", pc - module.start));
    }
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

/// An executable or a library.
struct Module {
    name: String,
    /// Of its first mapping. `addr2line` takes offsets from there.
    start: u64,
}

struct MappedFile<'a> {
    addresses: Range<u64>,
    path: &'a str,
}

/// `dladdr` would take the dynamic loader's lock.
fn module_at(address: u64) -> Option<Module> {
    let maps = std::fs::read("/proc/self/maps").ok()?;
    let maps = String::from_utf8_lossy(&maps);
    let files: Vec<MappedFile> = maps.lines().filter_map(mapped_file).collect();
    let path = files.iter().find(|file| file.addresses.contains(&address))?.path;
    let first = files.iter().find(|file| file.path == path)?;
    Some(Module { name: path.rsplit('/').next()?.into(), start: first.addresses.start })
}

/// Reads a line such as `7f2a1000-7f2a3000 r-xp 00001000 08:01 1234 /usr/lib/libc.so.6`.
fn mapped_file(line: &str) -> Option<MappedFile<'_>> {
    let (addresses, _) = line.split_once(' ')?;
    let (start, end) = addresses.split_once('-')?;
    let start = u64::from_str_radix(start, 16).ok()?;
    let end = u64::from_str_radix(end, 16).ok()?;
    Some(MappedFile { addresses: start..end, path: &line[line.find('/')?..] })
}
