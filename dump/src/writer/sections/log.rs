//! The `<log>` element.

use crate::format::Node;
use crate::writer::examined::Examined;
use reprise_abi::{GuardReason, JitEvent, JitEventKind, Level, LogRecord, RefusalReason, Scope, Slot};
use reprise_bytecode::{Bci, DebugInfo, MethodId, SourceLine, limits};
use reprise_stack::log;
use reprise_stack::walk::{FrameKind, Memory, Symbols, VirtualFrame};
use std::collections::BTreeSet;
use std::time::Duration;

/// Of a body with more inlined copies, only the first are looked at.
const MOST_SCOPES: u64 = 1000;

/// `now` is the time of the dump, if that is known.
pub fn log_node(examined: &Examined<impl Memory>, now: Option<Duration>) -> Option<Node> {
    let symbols = examined.symbols.as_ref()?;
    let history = log::read(examined.memory, symbols.image.log)?;
    let reader = Reader { memory: examined.memory, symbols, debug_info: &examined.debug_info };

    let mut records = history.records;
    let methods: BTreeSet<u32> = records.iter().map(|record| record.event.method).collect();
    records.extend(methods.into_iter().filter_map(|method| reader.first_run(MethodId(method))));
    records.sort_by_key(|record| record.time);

    let node = Node::new("log").with_some("now", now.map(|now| now.as_nanos())).with("missing", history.missing);
    let node = node.children(records.iter().filter_map(|record| reader.entry(record)));
    Some(node.children(collections_node(examined.memory, symbols.image.collections)))
}

/// A run without collections has none.
fn collections_node(memory: &impl Memory, address: u64) -> Option<Node> {
    if address == 0 {
        return None;
    }
    let history = log::read(memory, address)?;
    if history.records.is_empty() && history.missing == 0 {
        return None;
    }
    let node = Node::new("collections").with("missing", history.missing);
    Some(node.children(history.records.iter().map(collection_node)))
}

fn collection_node(record: &LogRecord) -> Node {
    let collection = record.collection();
    Node::new("collection")
        .with("number", record.stamp)
        .with("time", record.time.saturating_sub(collection.pause_nanoseconds))
        .with("kind", if collection.is_full == 0 { "young" } else { "full" })
        .with("pause", collection.pause_nanoseconds)
        .with("before", collection.bytes_before)
        .with("after", collection.bytes_after)
}

struct Reader<'a, M> {
    memory: &'a M,
    symbols: &'a Symbols<'a, M>,
    debug_info: &'a DebugInfo,
}

fn given(field: u32) -> Option<u32> {
    if field == JitEvent::NONE { None } else { Some(field) }
}

fn slot(method: u32) -> Option<Slot> {
    if (method as usize) < limits::METHODS { Some(MethodId(method).into()) } else { None }
}

impl<M: Memory> Reader<'_, M> {
    fn first_run(&self, method: MethodId) -> Option<LogRecord> {
        let time = log::first_run(self.memory, self.symbols.image.log, method)?.as_nanos() as u64;
        let event = JitEvent { thread: JitEvent::NONE, ..log::event(JitEventKind::Interpreted, method) };
        Some(LogRecord { stamp: 0, time, last_time: time, count: 1, event })
    }

    /// A damaged record has no entry.
    fn entry(&self, record: &LogRecord) -> Option<Node> {
        let event = record.event;
        let kind = JitEventKind::from_repr(event.kind)?;
        let bci = given(event.bci);
        let frame = VirtualFrame {
            kind: FrameKind::Interpreted,
            callee: slot(event.method)?,
            bci: Some(bci.map_or(Bci::ENTRY, Bci)),
            code: None,
        };
        let described = self.symbols.describe_with(frame, self.debug_info);

        // An event of a whole method gets the method's own line, and not that of a library function inlined there.
        let own_line = described.lines.last().filter(|_| kind != JitEventKind::GuardFailed);
        let source = own_line.map(SourceLine::place).or(described.source);

        let mut node = Node::new("entry").with("time", record.time).with("kind", kind);
        if record.count > 1 {
            node = node.with("count", record.count).with("lastTime", record.last_time);
        }
        node = node
            .with_method(Some(&described.name))
            .with("index", event.method)
            .with_some(if kind == JitEventKind::GuardFailed { "bci" } else { "osr" }, bci)
            .with_some("source", source)
            .with_some("body", given(event.body))
            .with_some("thread", given(event.thread));
        match kind {
            JitEventKind::Interpreted | JitEventKind::Queued | JitEventKind::OsrEntry => Some(node),
            JitEventKind::Compiling => {
                Some(node.with("level", Level::from_repr(event.variety)?).with("compilation", event.number))
            }
            JitEventKind::Installed => self.installed(node, event),
            JitEventKind::Replaced => Some(node.with("by", event.number)),
            JitEventKind::Refused => Some(node.with("reason", RefusalReason::from_repr(event.variety)?)),
            JitEventKind::GuardFailed => self.failed_guard(node, event),
            JitEventKind::Invalidated => Some(node.with("failures", event.number)),
        }
    }

    fn name(&self, method: u32) -> Option<String> {
        Some(self.symbols.name(slot(method)?))
    }

    fn installed(&self, mut node: Node, event: JitEvent) -> Option<Node> {
        let body = self.symbols.body(event.body)?;
        let mut inlined = BTreeSet::new();
        for index in 1..body.scopes.len.min(MOST_SCOPES) {
            let scope: Scope = self.memory.item(body.scopes, index)?;
            if inlined.insert(scope.method) {
                node.children.push(Node::new("inlined").with_method(self.name(scope.method.0).as_deref()));
            }
        }
        let node = node.with("level", Level::from_repr(body.level)?).with("size", body.code.len);
        Some(node.with("guards", event.number).with_some("aot", (body.is_aot != 0).then_some(true)))
    }

    fn failed_guard(&self, node: Node, event: JitEvent) -> Option<Node> {
        let reason = GuardReason::from_repr(event.variety)?;
        let node = node.with("site", format_args!("{:04x}", event.site)).with("reason", reason);
        let met = given(event.number);
        Some(match reason {
            GuardReason::UnseenBlock | GuardReason::UnseenValue => node,
            GuardReason::UnseenCase => node.with_some("case", met),
            GuardReason::UnseenTarget => node.with_some("callee", met.and_then(|callee| self.name(callee))),
        })
    }
}
