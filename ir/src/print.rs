//! The IR as text, which reads like `.bc`. Nothing reads it back.
//!
//! ```text
//! b2(total.4: i64):                             ; runs 1920 times
//! @0009     price.7 = mul quantity.6, 199
//! @000b     br_if large.8, b5, b6(price.7)
//! b5:                                           ; never ran, cold
//! @000c     deopt unseen-block [Shop.order:1 total.4 | Shop.price:3 quantity.6 price=price.7]
//! ```
//!
//! A value is named after the first register that held it. Of the frame states, only those of a `deopt` are shown.

use crate::entities::{Block, Inst, State, Value};
use crate::graph::{Edge, FrameState, Graph};
use crate::op::{Op, Probe};
use reprise_bytecode::{Immediate, MethodId, Reg, VectorOp, printable};
use std::fmt::{self, Display, Formatter, from_fn};

impl Display for Graph {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "method {}, {}", method(self, self.root().id()), self.level)?;
        if let Some(bci) = self.osr {
            write!(f, ", OSR at {bci}")?;
        }
        writeln!(f)?;
        for each in self.blocks() {
            block(f, self, each)?;
        }
        Ok(())
    }
}

pub fn block(f: &mut Formatter, graph: &Graph, block: Block) -> fmt::Result {
    heading(f, graph, block)?;
    for each in graph.insts_in(block) {
        writeln!(f, "@{:04x}     {}", graph[each].site, inst(graph, each))?;
    }
    Ok(())
}

fn heading(f: &mut Formatter, graph: &Graph, block: Block) -> fmt::Result {
    let data = &graph[block];
    let mut label = block.to_string();
    if !data.params.is_empty() {
        let params = data.params.iter().map(|&param| format!("{}: {}", value(graph, param), graph.type_of(param)));
        label += &format!("({})", commas(params));
    }
    label.push(':');
    let mut remarks = Vec::new();
    match data.frequency.map(f64::ceil) {
        None => {}
        Some(0.0) => remarks.push("never ran".to_owned()),
        Some(1.0) => remarks.push("runs once".to_owned()),
        Some(times) => remarks.push(format!("runs {times} times")),
    }
    if data.cold {
        remarks.push("cold".to_owned());
    }
    if remarks.is_empty() { writeln!(f, "{label}") } else { writeln!(f, "{label:55} ; {}", remarks.join(", ")) }
}

pub fn inst(graph: &Graph, inst: Inst) -> impl Display {
    from_fn(move |f| {
        if graph.results(inst).len() > 0 {
            write!(f, "{} = ", commas(graph.results(inst).map(|result| value(graph, result))))?;
        }
        let (mnemonic, operands) = words(graph, inst);
        f.write_str(mnemonic)?;
        if !operands.is_empty() {
            write!(f, " {}", operands.join(", "))?;
        }
        Ok(())
    })
}

/// An instruction's mnemonic, and what stands after it with commas between.
fn words(graph: &Graph, inst: Inst) -> (&'static str, Vec<String>) {
    let declared = &graph.declarations;
    let root = graph.root().id();
    let args: Vec<String> = graph.args(inst).iter().map(|&arg| value(graph, arg).to_string()).collect();
    let named = |name: &str| [&[printable(name)], &args[..]].concat();
    let addressed = |offset: u32| {
        let mut operands = args.clone();
        if let Some(base) = operands.first_mut() {
            *base = if offset == 0 { format!("[{base}]") } else { format!("[{base} + {offset}]") };
        }
        operands
    };
    let with_edges = || {
        let edges = graph.edges(graph.block_of(inst)).iter().map(|each| edge(graph, each));
        args.iter().cloned().chain(edges).collect()
    };
    match graph[inst].op {
        Op::Unary(op) => (op.mnemonic(), args),
        Op::Binary(op) => (op.mnemonic(), args),
        Op::Vector(op) => (op.mnemonic(), vector_operands(graph, inst, op, args)),
        Op::Select(_) => ("select", args),
        Op::Opaque(_) => ("opaque", args),
        Op::Load { op, offset } => (op.mnemonic(), addressed(offset)),
        Op::Store { op, offset } => (op.mnemonic(), addressed(offset)),
        Op::GlobalGet(global) => ("global.get", named(&declared.globals[global.index()].name)),
        Op::GlobalSet(global) => ("global.set", named(&declared.globals[global.index()].name)),
        Op::Ref(target) => ("ref", named(&method(graph, target))),
        Op::Builtin { op, items } => {
            let names = op.names().iter().zip(items).map(|(&space, item)| declared.item_name(space, item));
            (op.mnemonic(), names.map(|name| printable(&name)).chain(args).collect())
        }
        Op::Call(callee) => ("call", vec![format!("{}({})", method(graph, callee), args.join(", "))]),
        Op::TableEntry(table) => ("table.entry", named(&declared.tables[table.index()].name)),
        Op::CallRef(_) => ("call_ref", args),
        Op::Throw(Some(tag)) => ("throw", named(&declared.tags[tag.index()].name)),
        Op::Throw(None) => ("throw_ref", args),
        Op::Catch { tag: Some(tag), gives_reference } => {
            (if gives_reference { "catch_ref" } else { "catch" }, named(&declared.tags[tag.index()].name))
        }
        Op::Catch { tag: None, gives_reference } => (if gives_reference { "catch_all_ref" } else { "catch_all" }, args),
        Op::OsrGet { reg, .. } => ("osr.get", named(&register(graph, root, reg))),
        Op::SlotGet { reg, .. } => ("slot.get", named(&register(graph, root, reg))),
        Op::SlotSet { reg, .. } => ("slot.set", named(&register(graph, root, reg))),
        Op::Probe(Probe::Enter { method: entered, .. }) => ("report.enter", named(&method(graph, entered))),
        Op::Probe(Probe::Exit { method: left, .. }) => ("report.exit", named(&method(graph, left))),
        Op::Probe(Probe::Replaced { method: left, .. }) => ("report.tail_call", named(&method(graph, left))),
        Op::Probe(Probe::CountOperations(count)) => ("count.operations", named(&count.to_string())),
        Op::Probe(Probe::StressDue { period }) => ("stress.due", named(&period.to_string())),
        Op::Probe(Probe::Crash(_)) => ("injected.crash", args),
        Op::Jump => ("br", with_edges()),
        Op::Branch { when: true } => ("br_if", with_edges()),
        Op::Branch { when: false } => ("br_unless", with_edges()),
        Op::Switch => ("br_table", with_edges()),
        Op::IfThrew => ("br_if_threw", with_edges()),
        Op::Return => ("ret", args),
        Op::TailCall(callee) => ("return_call", vec![format!("{}({})", method(graph, callee), args.join(", "))]),
        Op::TailCallRef(_) => ("return_call_ref", args),
        Op::Deopt { reason, .. } => {
            let frames = graph[inst].state.map(|each| state(graph, each)).unwrap_or_default();
            ("deopt", vec![format!("{reason} [{frames}]")])
        }
        Op::Unreachable => ("unreachable", args),
    }
}

/// The two halves of a literal are shown as one vector.
fn vector_operands(graph: &Graph, inst: Inst, op: VectorOp, mut operands: Vec<String>) -> Vec<String> {
    if op.immediate() == Immediate::Literal
        && let Some(literal) = graph.immediate(inst, op)
    {
        operands.truncate(op.inputs().len());
        operands.push(op.show_literal(literal));
    }
    operands
}

fn edge(graph: &Graph, edge: &Edge) -> String {
    if edge.args.is_empty() {
        return edge.to.to_string();
    }
    format!("{}({})", edge.to, commas(edge.args.iter().map(|&arg| value(graph, arg))))
}

/// The frames, outermost first.
fn state(graph: &Graph, state: State) -> String {
    let mut frames: Vec<String> = graph.frames(state).map(|each| frame(graph, each)).collect();
    frames.reverse();
    frames.join(" | ")
}

fn frame(graph: &Graph, frame: &FrameState) -> String {
    let mut text = format!("{}:{}", method(graph, frame.method), frame.bci);
    for &(reg, held) in &frame.live {
        let held = graph.resolve(held);
        let is_named_so = graph.as_constant(held).is_none() && graph.name_of(held) == Some((frame.method, reg));
        if is_named_so {
            text += &format!(" {}", value(graph, held));
        } else {
            text += &format!(" {}={}", register(graph, frame.method, reg), value(graph, held));
        }
    }
    text
}

pub fn value(graph: &Graph, value: Value) -> impl Display {
    from_fn(move |f| match (graph.as_constant(value), graph.name_of(value)) {
        (Some(constant), _) => constant.fmt(f),
        (None, Some((method, reg))) => write!(f, "{}.{}", register(graph, method, reg), value.0),
        (None, None) => value.fmt(f),
    })
}

fn register(graph: &Graph, method: MethodId, reg: Reg) -> String {
    let scope = graph.scopes.iter().find(|scope| scope.method.id() == method);
    match scope.and_then(|scope| scope.method.unit.code.reg_names.get(reg.index())) {
        Some(name) => printable(name),
        None => format!("r{}", reg.0),
    }
}

fn method(graph: &Graph, method: MethodId) -> String {
    printable(&graph.declarations.display_name(method))
}

fn commas(items: impl Iterator<Item = impl Display>) -> String {
    items.map(|item| item.to_string()).collect::<Vec<String>>().join(", ")
}
