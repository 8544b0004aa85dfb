//! Method entry and exit, for `--trace-methods` and for hooks. Every tier reports through here, so all report alike.

use super::boundary::Boundary;
use crate::engine::Engine;
use crate::hooks::{HookSlot, Hooks};
use crate::value;
use reprise_bytecode::{MethodId, Type, printable};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::io::{ErrorKind, Write};
use std::rc::Rc;
use std::sync::Arc;

/// Deeper calls are indented no further, so that a trace grows with the calls and not with their square.
const DEEPEST_INDENT: usize = 64;

pub struct Events {
    engine: Rc<Engine>,
    boundary: Boundary,
    /// Whether `--trace-methods` names a method. Code may report more than this run asked for, so each event is checked.
    traced: RefCell<HashMap<MethodId, bool>>,
    /// How many traced methods are active.
    traced_depth: Cell<usize>,
    is_trace_closed: Cell<bool>,
    /// How many methods the hooks have seen entered and not left. It holds while their slot is as the call found it.
    hooked_depth: Cell<usize>,
    slot_changes_at_start: Cell<u64>,
}

/// How a method has ended.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    /// Its results are in the transfer slots.
    Returned,
    /// The callee of a tail call has taken its place.
    Replaced,
    Unwound,
}

impl Events {
    pub fn new(engine: Rc<Engine>, boundary: Boundary) -> Events {
        Events {
            engine,
            boundary,
            traced: RefCell::default(),
            traced_depth: Cell::new(0),
            is_trace_closed: Cell::new(false),
            hooked_depth: Cell::new(0),
            slot_changes_at_start: Cell::new(0),
        }
    }

    pub fn are_wanted(&self) -> bool {
        self.engine.config.trace_methods.is_some() || self.hooks().is_some()
    }

    /// Whether the reader of the trace has gone.
    pub fn is_trace_closed(&self) -> bool {
        self.is_trace_closed.get()
    }

    /// Rust is about to call into the program.
    pub fn begin_call(&self) {
        self.hooked_depth.set(0);
        self.slot_changes_at_start.set(self.slot_changes());
    }

    /// The arguments are in the transfer slots.
    pub fn entered(&self, method: MethodId) {
        let params = &self.engine.program.declarations().signature(method).params;
        if self.is_traced(method) {
            self.trace_line(&format!("> {}({})", self.engine.name(method), self.list(params)));
            self.traced_depth.update(|depth| depth + 1);
        }
        if let Some(hooks) = self.hooks() {
            self.hooked_depth.update(|depth| depth + 1);
            self.boundary.with_values(params, |args| hooks.enter(&self.engine.name(method), args));
        }
    }

    pub fn ended(&self, method: MethodId, ending: Ending) {
        if self.is_traced(method) {
            self.trace_exit(method, ending);
        }
        self.hook_exit(method, ending);
    }

    /// Reports the end of `methods`, innermost first, which a trap, an exception or an exit has left.
    ///
    /// If the stack ran out as the innermost began, it has not reported its entry, and so must report no exit.
    pub fn unwound(&self, methods: &[MethodId]) {
        let traced: Vec<MethodId> = methods.iter().copied().filter(|&method| self.is_traced(method)).collect();
        let never_entered = traced.len().saturating_sub(self.traced_depth.get());
        for &method in &traced[never_entered..] {
            self.trace_exit(method, Ending::Unwound);
        }

        let hooks_saw_all = self.slot_changes_at_start.get() == self.slot_changes();
        let never_entered = if hooks_saw_all { methods.len().saturating_sub(self.hooked_depth.get()) } else { 0 };
        for &method in &methods[never_entered..] {
            self.hook_exit(method, Ending::Unwound);
        }
    }

    fn trace_exit(&self, method: MethodId, ending: Ending) {
        self.traced_depth.update(|depth| depth.saturating_sub(1));
        let name = self.engine.name(method);
        let types = &self.engine.program.declarations().signature(method).results;
        match ending {
            Ending::Returned if types.is_empty() => self.trace_line(&format!("< {name}")),
            Ending::Returned => self.trace_line(&format!("< {name} = {}", self.list(types))),
            Ending::Replaced => self.trace_line(&format!("< {name} makes a tail call")),
            Ending::Unwound => self.trace_line(&format!("< {name} unwound")),
        }
    }

    fn hook_exit(&self, method: MethodId, ending: Ending) {
        if let Some(hooks) = self.hooks() {
            self.hooked_depth.update(|depth| depth.saturating_sub(1));
            let name = self.engine.name(method);
            let types = &self.engine.program.declarations().signature(method).results;
            match ending {
                Ending::Returned => self.boundary.with_values(types, |results| hooks.exit(&name, Some(results))),
                Ending::Replaced | Ending::Unwound => hooks.exit(&name, None),
            }
        }
    }

    fn trace_line(&self, text: &str) {
        let indent = 2 * self.traced_depth.get().min(DEEPEST_INDENT);
        let line = format!("{:indent$}{}\n", "", printable(text));
        let written = std::io::stderr().write_all(line.as_bytes());
        self.is_trace_closed.set(written.is_err_and(|error| error.kind() == ErrorKind::BrokenPipe));
    }

    /// The values of these types that are in the transfer slots.
    fn list(&self, types: &[Type]) -> String {
        self.boundary.with_values(types, |values| value::list(values.iter().map(|&value| self.boundary.show(value))))
    }

    fn is_traced(&self, method: MethodId) -> bool {
        *self.traced.borrow_mut().entry(method).or_insert_with(|| self.engine.is_traced(method))
    }

    fn hooks(&self) -> Option<Arc<dyn Hooks>> {
        self.engine.config.hooks.as_ref()?.current()
    }

    fn slot_changes(&self) -> u64 {
        self.engine.config.hooks.as_ref().map_or(0, HookSlot::changes)
    }
}
