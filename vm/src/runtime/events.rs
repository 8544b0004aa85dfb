//! Method entry and exit. Every tier reports through here, so all of them report alike.

use super::Runtime;
use reprise_bytecode::{MethodId, Value, printable};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::io::Write;

/// Deeper calls are indented no further, so that a trace grows with the calls and not with their square.
const DEEPEST_INDENT: usize = 64;

#[derive(Default)]
pub struct Events {
    /// How many traced methods are active.
    depth: Cell<usize>,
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

    fn is_traced(&self, method: MethodId) -> bool {
        *self.events.traced.borrow_mut().entry(method).or_insert_with(|| self.engine.is_traced(method))
    }

    fn trace_line(&self, text: std::fmt::Arguments) {
        let indent = 2 * self.events.depth.get().min(DEEPEST_INDENT);
        let _ = std::io::stderr().write_all(format!("{:indent$}{}\n", "", printable(&text.to_string())).as_bytes());
    }

    /// The arguments are in the transfer slots.
    pub(super) fn report_entry(&self, method: MethodId) {
        let args = || self.values(&[], &self.engine.program.declarations().signature(method).params);
        if self.is_traced(method) {
            self.trace_line(format_args!("> {}({})", self.engine.name(method), list(&args())));
            self.events.depth.update(|depth| depth + 1);
        }
        if let Some(hooks) = self.engine.config.hooks.as_ref().and_then(|slot| slot.current()) {
            hooks.enter(&self.engine.name(method), &args());
        }
    }

    /// If it `returned`, the results are in the transfer slots.
    pub(super) fn report_exit(&self, method: MethodId, returned: bool) {
        let results =
            || returned.then(|| self.values(&[], &self.engine.program.declarations().signature(method).results));
        if self.is_traced(method) {
            self.events.depth.update(|depth| depth.saturating_sub(1));
            let name = self.engine.name(method);
            match results() {
                Some(results) if results.is_empty() => self.trace_line(format_args!("< {name}")),
                Some(results) => self.trace_line(format_args!("< {name} = {}", list(&results))),
                None => self.trace_line(format_args!("< {name} unwound")),
            }
        }
        if let Some(hooks) = self.engine.config.hooks.as_ref().and_then(|slot| slot.current()) {
            hooks.exit(&self.engine.name(method), results().as_deref());
        }
    }
}
