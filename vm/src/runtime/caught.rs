//! The exceptions that the program has references to, and a small collector that frees the others.
//!
//! A reference is an `i32`, and nothing tells it from any other. So the collector is *conservative*: it keeps an
//! exception if its number stands anywhere on the stacks, in a global or a table, or in the payload of an
//! exception that is kept. A number that only looks like a reference wastes a little memory, and does no other harm.
//! The program's memory is not searched, since WebAssembly cannot put a reference there.
#![expect(unsafe_op_in_unsafe_fn)]

use crate::engine::Engine;
use reprise_abi::{Span, arch, offset};
use reprise_bytecode::{Bci, GlobalId, MethodId, TagId, Value};
use std::collections::HashMap;

/// References are the multiples of this odd number, in turn. They are then unlike the counts and addresses that a
/// payload may hold, which would otherwise chain each exception to the one before.
const REFERENCE_STEP: u32 = 0x9e37_79b1;

/// How many exceptions are kept between two collections, at least.
const LEAST_GROWTH: usize = 256;
/// A collection also waits for one new exception for this many bytes that it has to search, so that its cost for
/// each exception is bounded.
const SEARCHED_BYTES_PER_EXCEPTION: usize = 256;

#[derive(Clone)]
pub struct Exception {
    pub tag: TagId,
    pub payload: Vec<Value>,
    /// The innermost calls at its first throw, as far out as the one that caught it. Only an exception that the program
    /// gets a reference to can be thrown again, so only that has any.
    pub origin: Vec<(MethodId, Bci)>,
}

#[derive(Default)]
pub struct Caught {
    by_reference: HashMap<u32, Exception>,
    last_reference: u32,
    /// Beyond [`LEAST_GROWTH`], the number of exceptions at which the next collection is due.
    allowance: usize,
}

impl Caught {
    pub fn get(&self, reference: u32) -> Option<Exception> {
        self.by_reference.get(&reference).cloned()
    }

    /// Returns a new reference to the exception.
    ///
    /// # Safety
    /// A helper of this engine's program is running on this thread.
    pub unsafe fn keep(&mut self, exception: Exception, engine: &Engine) -> u32 {
        let reference = self.unused_reference();
        self.by_reference.insert(reference, exception);
        if self.by_reference.len() > LEAST_GROWTH + self.allowance {
            self.collect(reference, engine);
        }
        reference
    }

    fn unused_reference(&mut self) -> u32 {
        loop {
            self.last_reference = self.last_reference.wrapping_add(REFERENCE_STEP);
            if self.last_reference != 0 && !self.by_reference.contains_key(&self.last_reference) {
                return self.last_reference;
            }
        }
    }

    /// Moves all that can still be reached to a new map, and drops the old one.
    unsafe fn collect(&mut self, newest: u32, engine: &Engine) {
        let mut old = std::mem::take(&mut self.by_reference);
        self.rescue(newest, &mut old);

        let mut searched_bytes = 0;
        for span in roots(engine) {
            for address in (span.start..span.end()).step_by(size_of::<u32>()) {
                self.rescue((address as *const u32).read_volatile(), &mut old);
            }
            searched_bytes += span.len as usize;
        }
        self.allowance = 2 * self.by_reference.len() + searched_bytes / SEARCHED_BYTES_PER_EXCEPTION;
    }

    /// If `number` is a reference, keeps its exception and all that this refers to.
    fn rescue(&mut self, number: u32, old: &mut HashMap<u32, Exception>) {
        let mut pending = Vec::new();
        let mut next = Some(number);
        while let Some(reference) = next {
            if let Some(exception) = old.remove(&reference) {
                let numbers = exception.payload.iter().filter_map(|&value| i32::try_from(value).ok());
                pending.extend(numbers.map(i32::cast_unsigned));
                self.by_reference.insert(reference, exception);
            }
            next = pending.pop();
        }
    }
}

/// The memory in which the program may have a reference: both stacks, the globals and the opaque tables. What
/// compiled code has in registers is on the native stack too, since `exit` saves them.
unsafe fn roots(engine: &Engine) -> Vec<Span> {
    let space = &engine.space;
    let ctx = space.ctx();
    let declared = engine.program.declarations();
    let between = |start: u64, end: u64| Span { start, len: end - start };

    let below_globals = ctx.at::<[u64; 2]>(offset::global(GlobalId::new(declared.globals.len())));
    let mut roots = vec![
        between(arch::stack_pointer(), space.stack.end()),
        between(space.values.start, (*ctx.context()).value_top),
        between(below_globals.add(1) as u64, ctx.context() as u64),
    ];
    for (index, table) in declared.tables.iter().enumerate() {
        if table.opaque {
            let view = (*ctx.context()).tables[index];
            roots.push(Span { start: view.entries as u64, len: view.len * size_of::<u32>() as u64 });
        }
    }
    roots
}
