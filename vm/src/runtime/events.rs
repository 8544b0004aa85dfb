//! Method entry and exit. Every tier reports through here, so all of them report alike.

use super::Runtime;
use reprise_bytecode::{MethodId, Value, printable};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::io::{ErrorKind, Write};

/// Deeper calls are indented no further, so that a trace grows with the calls and not with their square.
const DEEPEST_INDENT: usize = 64;

#[derive(Default)]
pub struct Events {
    /// How many traced methods are active.
    depth: Cell<usize>,
    /// How many methods hooks have seen entered and not left. It holds while their slot is as the call found it.
    hooked: Cell<usize>,
    slot_changes: Cell<Option<u64>>,
    /// Whether the reader of the trace has gone.
    pub(super) trace_closed: Cell<bool>,
    /// Code may report more than this run asked for, so each event is checked.
    traced: RefCell<HashMap<MethodId, bool>>,
}

fn list(values: &[Value]) -> String {
    values.iter().map(Value::to_string).collect::<Vec<String>>().join(", ")
}

impl Runtime {
    pub(super) fn has_observers(&self) -> bool {
        self.engine.config.trace_methods.is_some() || self.engine.config.hooks.is_some()
    }

    fn slot_changes(&self) -> Option<u64> {
        self.engine.config.hooks.as_ref().map(|slot| slot.changes())
    }

    pub(super) fn begin_events(&self) {
        self.events.hooked.set(0);
        self.events.slot_changes.set(self.slot_changes());
    }

    /// Reports the end of `methods`, innermost first, which a trap or an exit has left.
    ///
    /// If the stack ran out as the innermost began, it has not reported its entry, and so must report no exit.
    pub(super) fn report_unwinding(&self, methods: &[MethodId]) {
        let traced: Vec<MethodId> = methods.iter().copied().filter(|&method| self.is_traced(method)).collect();
        let unreported = traced.len().saturating_sub(self.events.depth.get());
        traced[unreported..].iter().for_each(|&method| self.trace_exit(method, false));

        let saw_all = self.events.slot_changes.get() == self.slot_changes();
        let unreported = if saw_all { methods.len().saturating_sub(self.events.hooked.get()) } else { 0 };
        methods[unreported..].iter().for_each(|&method| self.hook_exit(method, false));
    }

    fn is_traced(&self, method: MethodId) -> bool {
        *self.events.traced.borrow_mut().entry(method).or_insert_with(|| self.engine.is_traced(method))
    }

    fn trace_line(&self, text: std::fmt::Arguments) {
        let indent = 2 * self.events.depth.get().min(DEEPEST_INDENT);
        let line = format!("{:indent$}{}\n", "", printable(&text.to_string()));
        let written = std::io::stderr().write_all(line.as_bytes());
        self.events.trace_closed.set(written.is_err_and(|error| error.kind() == ErrorKind::BrokenPipe));
    }

    /// The arguments are in the transfer slots.
    pub(super) fn report_entry(&self, method: MethodId) {
        let args = || self.values(&[], &self.engine.program.declarations().signature(method).params);
        if self.is_traced(method) {
            self.trace_line(format_args!("> {}({})", self.engine.name(method), list(&args())));
            self.events.depth.update(|depth| depth + 1);
        }
        if let Some(hooks) = self.engine.config.hooks.as_ref().and_then(|slot| slot.current()) {
            self.events.hooked.update(|depth| depth + 1);
            hooks.enter(&self.engine.name(method), &args());
        }
    }

    /// The results are in the transfer slots.
    pub(super) fn report_exit(&self, method: MethodId) {
        if self.is_traced(method) {
            self.trace_exit(method, true);
        }
        self.hook_exit(method, true);
    }

    fn results(&self, method: MethodId) -> Vec<Value> {
        self.values(&[], &self.engine.program.declarations().signature(method).results)
    }

    fn trace_exit(&self, method: MethodId, returned: bool) {
        self.events.depth.update(|depth| depth.saturating_sub(1));
        let name = self.engine.name(method);
        match returned.then(|| self.results(method)) {
            Some(results) if results.is_empty() => self.trace_line(format_args!("< {name}")),
            Some(results) => self.trace_line(format_args!("< {name} = {}", list(&results))),
            None => self.trace_line(format_args!("< {name} unwound")),
        }
    }

    fn hook_exit(&self, method: MethodId, returned: bool) {
        if let Some(hooks) = self.engine.config.hooks.as_ref().and_then(|slot| slot.current()) {
            self.events.hooked.update(|depth| depth.saturating_sub(1));
            hooks.exit(&self.engine.name(method), returned.then(|| self.results(method)).as_deref());
        }
    }
}
