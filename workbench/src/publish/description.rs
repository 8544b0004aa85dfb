//! A body as a native tool wants to see it: a symbol, and the source of each stretch of its code.

use reprise_bytecode::{Bci, MethodId, Sources, printable};
use reprise_stack::Installed;
use std::ops::Range;

pub const TRAMPOLINES: &str = "vm.trampoline";

/// `Fib.fib_[hot]`
pub fn symbol(Installed { request, .. }: &Installed) -> String {
    let entry = request.osr.map(|bci| format!(" (OSR at {bci})")).unwrap_or_default();
    format!("{}_[{}]{entry}", printable(&request.name()), request.level)
}

/// Machine code that comes from one instruction.
pub struct Stretch {
    /// In the body.
    pub offsets: Range<u64>,
    /// Outermost first, and never empty. The first is the body's own method. Each other was inlined, by our compiler or
    /// by the source's.
    pub calls: Vec<Call>,
}

#[derive(Clone)]
pub struct Call {
    pub function: String,
    /// Where it is at.
    pub place: Option<Place>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Place {
    pub file: String,
    /// The folder that `file` is relative to.
    pub folder: String,
    pub line: u32,
    pub column: u32,
}

impl Stretch {
    pub fn innermost_place(&self) -> Option<&Place> {
        self.calls.last()?.place.as_ref()
    }
}

/// They cover the whole body, in order.
pub fn stretches(installed: &Installed, sources: &Sources) -> Vec<Stretch> {
    let mut starts = vec![0];
    starts.extend(installed.body.positions.iter().map(|position| u64::from(position.offset)));
    starts.push(installed.code.len);
    starts.dedup();
    let mut stretches = Vec::new();
    for bounds in starts.windows(2) {
        let mut calls = Vec::new();
        for (method, bci) in installed.body.methods_at(bounds[0] as u32) {
            calls.extend(calls_at(installed, sources, method, bci));
        }
        calls.reverse();
        stretches.push(Stretch { offsets: bounds[0]..bounds[1], calls });
    }
    stretches
}

/// Innermost first. Names and paths are made printable, which also rids them of the zero that ends a C string.
fn calls_at(installed: &Installed, sources: &Sources, method: MethodId, bci: Bci) -> Vec<Call> {
    let mut calls = Vec::new();
    for line in sources.at(method, bci) {
        let place = Place {
            file: printable(&line.file),
            folder: printable(&line.folder.unwrap_or_default()),
            line: line.line,
            column: line.column,
        };
        let is_known = place.line != 0 && !place.file.is_empty();
        calls.push(Call { function: printable(&line.function), place: is_known.then_some(place) });
    }
    if calls.is_empty() {
        calls.push(Call { function: printable(&installed.request.declarations.display_name(method)), place: None });
    }
    calls
}
