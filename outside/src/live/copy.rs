//! Reads all the bytes that the writer of a dump may ask for, so that the memory keeps them.
//! The process is waiting meanwhile, so as little as possible is decoded.

use super::memory::Copier;
use reprise_abi::{BodyRecord, LogHeader, LogRecord, MethodRecord, Position, Scope, Span};
use reprise_bytecode::DebugInfo;
use reprise_dump::writer::{MOST_FRAMES, NATIVE_CODE_BYTES, Thread};
use reprise_stack::archive::read_pieces;
use reprise_stack::bad_reference::Explanation;
use reprise_stack::walk::{Memory, Symbols, walk_innermost};
use std::collections::BTreeSet;

/// Those whose code and requests are wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum Bodies {
    OnTheStacks,
    All,
}

pub fn all_but_dwarf(memory: &Copier, threads: &[Thread], wanted: Bodies) {
    let mut requests = Vec::new();
    for thread in threads {
        memory.keep::<u8>(Span { start: thread.pc().unwrap_or(0), len: NATIVE_CODE_BYTES });
        requests.extend(thread.compiling.map(|compiling| compiling.request));
    }
    for (image, symbols) in vms(memory, threads) {
        methods(memory, &symbols);
        log(memory, symbols.image.log);
        log(memory, symbols.image.collections);
        let on_the_stacks = stacks(memory, threads, image);
        let is_wanted = |number: u32| wanted == Bodies::All || on_the_stacks.contains(&number);
        requests.extend(bodies(memory, &symbols, is_wanted));
    }
    read_pieces(memory, &requests);
}

/// A module never changes and may be large, so the process need not wait for this. If it ends first, the dump has
/// offsets in place of source lines, and lacks the names that only DWARF has.
pub fn dwarf(memory: &Copier, threads: &[Thread]) {
    for (_, symbols) in vms(memory, threads) {
        memory.keep::<u8>(symbols.image.module_with_dwarf);
    }
}

/// Each with the address of its image.
fn vms<'a>(memory: &'a Copier, threads: &[Thread]) -> Vec<(u64, Symbols<'a, Copier>)> {
    let images: BTreeSet<u64> = threads.iter().map(|thread| thread.image).collect();
    images.into_iter().filter_map(|image| Some((image, Symbols::new(memory, image)?))).collect()
}

fn methods(memory: &Copier, symbols: &Symbols<Copier>) {
    memory.keep::<u8>(symbols.image.source);
    memory.keep::<u8>(symbols.image.defaults);
    for method in memory.items::<MethodRecord>(symbols.image.methods).unwrap_or_default() {
        memory.keep::<u8>(method.name);
        memory.keep::<u32>(method.lines);
    }
}

fn log(memory: &Copier, address: u64) {
    let Some(header) = memory.read::<LogHeader>(address) else { return };
    memory.keep::<LogRecord>(Span { start: header.records.start, len: header.records.len.min(header.begun) });
    memory.keep::<u64>(header.first_runs);
}

/// Returns the numbers of the bodies on them, and of those that a bad reference leads to.
fn stacks(memory: &Copier, threads: &[Thread], image: u64) -> BTreeSet<u32> {
    let mut bodies = BTreeSet::new();
    for thread in threads.iter().filter(|thread| thread.image == image) {
        if let Some(guest) = thread.guest {
            let _ = walk_innermost(MOST_FRAMES, memory, guest, thread.guest_at, |frame| {
                bodies.extend(frame.code.map(|code| code.body));
            });
            let explanation = Explanation::read(memory, guest, thread.guest_at, thread.address, &DebugInfo::default());
            bodies.extend(explanation.iter().flat_map(Explanation::bodies));
        }
    }
    bodies
}

/// Returns the addresses of the requests of those that are wanted. The log tells of the others too.
fn bodies(memory: &Copier, symbols: &Symbols<Copier>, is_wanted: impl Fn(u32) -> bool) -> Vec<u64> {
    let mut requests = Vec::new();
    let records = memory.items::<BodyRecord>(symbols.image.bodies).unwrap_or_default();
    for (number, body) in (0..).zip(records) {
        memory.keep::<Scope>(body.scopes);
        if is_wanted(number) {
            memory.keep::<u8>(body.code);
            memory.keep::<Position>(body.positions);
            requests.extend(symbols.origin(number).map(|origin| origin.request));
        }
    }
    requests
}
