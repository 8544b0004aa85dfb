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
use reprise_bytecode::text::show_address;
use reprise_bytecode::{Immediate, MethodId, Reg, Space, printable};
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
        writeln!(f, "{}     {}", graph[each].site, inst(graph, each))?;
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
        f.write_str(graph[inst].op.mnemonic())?;
        let operands = operands(graph, inst);
        if !operands.is_empty() {
            write!(f, " {}", operands.join(", "))?;
        }
        Ok(())
    })
}

/// What stands after the mnemonic, with commas between: mostly the items, the arguments and the edges.
fn operands(graph: &Graph, inst: Inst) -> Vec<String> {
    let op = graph[inst].op;
    let mut names: Vec<String> = op.items().into_iter().map(|(space, number)| item(graph, space, number)).collect();
    let mut args: Vec<String> = graph.args(inst).iter().map(|&arg| value(graph, arg).to_string()).collect();
    if let (Some(offset), Some(base)) = (op.offset(), args.first_mut()) {
        *base = show_address(base.clone(), offset).to_string();
    }
    if op.ends_block() {
        args.extend(graph.edges(graph.block_of(inst)).iter().map(|each| edge(graph, each)));
    }
    match op {
        Op::Call(_) | Op::TailCall(_) => return vec![format!("{}({})", names[0], args.join(", "))],
        // The two halves of a literal are shown as one vector.
        Op::Vector(op) if op.immediate() == Immediate::Literal => {
            if let Some(literal) = graph.immediate(inst, op) {
                args.truncate(op.inputs().len());
                args.push(op.show_literal(literal));
            }
        }
        Op::Object(op) | Op::Barrier(op) | Op::InBounds(op) | Op::Reserved(op) => {
            names = op.names(&graph.declarations).iter().map(|name| printable(name)).collect();
        }
        Op::OsrGet { reg, .. } | Op::SlotGet { reg, .. } | Op::SlotSet { reg, .. } => {
            names.push(register(graph, graph.root().id(), reg));
        }
        Op::Reserve { bytes: number, .. }
        | Op::Probe(Probe::CountOperations(number) | Probe::StressDue { period: number }) => {
            names.push(number.to_string());
        }
        Op::Deopt { reason, .. } => {
            let frames = graph[inst].state.map(|each| state(graph, each)).unwrap_or_default();
            names.push(format!("{reason} [{frames}]"));
        }
        // Its description has said it all.
        _ => {}
    }
    [names, args].concat()
}

fn item(graph: &Graph, space: Space, number: u32) -> String {
    printable(&graph.declarations.shown_name(space, number))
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
