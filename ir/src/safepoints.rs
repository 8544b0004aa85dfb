//! Which references are live across each safepoint of a finished graph. The back end makes its stack maps from this.
//!
//! In SSA form, a value is live on every way from its definition to one of its uses. So this walks backwards from each
//! use until it meets the definition, and notes the safepoints that it passes.

use crate::entities::{Block, Inst, Table, Value};
use crate::graph::Graph;
use crate::op::Op;
use rustc_hash::FxHashMap;
use std::ops::RangeInclusive;

#[derive(Default)]
pub struct Safepoints {
    /// The traced values that are live across any, in the order of their definitions.
    pub references: Vec<LiveReference>,
    /// For each safepoint, those that are live across it. `None` if it would have cost too much to find out.
    pub live: Option<FxHashMap<Inst, Vec<Value>>>,
}

pub struct LiveReference {
    pub value: Value,
    /// It is live nowhere outside these positions, which count through the graph's blocks in order.
    pub span: RangeInclusive<u32>,
}

/// Where a value is defined or used.
#[derive(Clone, Copy)]
struct Point {
    block: Block,
    position: u32,
}

/// A block, with the positions of its parameters, its safepoints and its edges.
#[derive(Clone, Default)]
struct Stretch {
    start: u32,
    safepoints: Vec<(u32, Inst)>,
    end: u32,
}

/// A traced value's definition and uses.
struct Life {
    value: Value,
    definition: Point,
    uses: Vec<Point>,
}

impl Safepoints {
    /// A block or a safepoint that one value is live in takes one unit of the budget.
    pub fn new(graph: &Graph, budget: u64) -> Safepoints {
        if !graph.has_references() {
            return Safepoints { references: Vec::new(), live: Some(FxHashMap::default()) };
        }
        let (stretches, lives) = survey(graph);
        Safepoints::exact(graph, &stretches, &lives, budget).unwrap_or_else(|| Safepoints::rough(&stretches, &lives))
    }

    fn exact(graph: &Graph, stretches: &Table<Block, Stretch>, lives: &[Life], mut budget: u64) -> Option<Safepoints> {
        let predecessors = graph.predecessors();
        let mut references = Vec::new();
        let mut live: FxHashMap<Inst, Vec<Value>> = FxHashMap::default();
        // By block: the last value that was found live in it, and up to which position.
        let mut reached: Table<Block, Option<(Value, u32)>> = graph.by_block(None);
        for &Life { value, definition, ref uses } in lives {
            let mut span = definition.position..=definition.position;
            let mut crosses_any = false;
            let mut pending = uses.clone();
            while let Some(Point { block, position }) = pending.pop() {
                let stretch = &stretches[block];
                let from = match reached[block] {
                    Some((last, known)) if last == value => known,
                    _ if block == definition.block => definition.position,
                    _ => {
                        let ways_in = predecessors[block].iter();
                        pending.extend(ways_in.map(|&(block, _)| Point { block, position: stretches[block].end }));
                        stretch.start
                    }
                };
                reached[block] = Some((value, from.max(position)));
                span = from.min(*span.start())..=position.max(*span.end());
                let crossed = stretch.between(from, position);
                budget = budget.checked_sub(1 + crossed.len() as u64)?;
                for &(_, safepoint) in crossed {
                    live.entry(safepoint).or_default().push(value);
                    crosses_any = true;
                }
            }
            if crosses_any {
                references.push(LiveReference { value, span });
            }
        }
        Some(Safepoints { references, live: Some(live) })
    }

    /// Takes every value that leaves its block to be live everywhere.
    fn rough(stretches: &Table<Block, Stretch>, lives: &[Life]) -> Safepoints {
        let mut references = Vec::new();
        for &Life { value, definition, ref uses } in lives {
            let stays_within = uses.iter().all(|point| point.block == definition.block);
            let last = uses.iter().map(|point| point.position).max().unwrap_or(0);
            if !stays_within {
                references.push(LiveReference { value, span: 0..=u32::MAX });
            } else if !stretches[definition.block].between(definition.position, last).is_empty() {
                references.push(LiveReference { value, span: definition.position..=last });
            }
        }
        Safepoints { references, live: None }
    }
}

impl Stretch {
    fn between(&self, from: u32, to: u32) -> &[(u32, Inst)] {
        let first = self.safepoints.partition_point(|&(position, _)| position < from);
        let end = self.safepoints.partition_point(|&(position, _)| position < to);
        &self.safepoints[first..end.max(first)]
    }
}

/// Each instruction takes three positions: its arguments are read, the collector runs, and its results are defined.
fn survey(graph: &Graph) -> (Table<Block, Stretch>, Vec<Life>) {
    let mut stretches = graph.by_block(Stretch::default());
    let mut survey = Survey { graph, lives: Vec::new(), life_of: graph.by_value(None) };
    let mut position = 0;
    for block in graph.blocks() {
        stretches[block].start = position;
        survey.define(graph[block].params.iter().copied(), Point { block, position });
        for inst in graph.insts_in(block) {
            let op = graph[inst].op;
            let before = Point { block, position: position + 1 };
            let after = Point { block, position: position + 3 };
            if op.effects().may_collect {
                stretches[block].safepoints.push((position + 2, inst));
            }
            // An allocation stores its arguments only when it has got its object.
            let reads_late = matches!(op, Op::Object(_)) && op.effects().may_collect;
            survey.read(graph.args(inst), if reads_late { after } else { before });
            if let (Op::Deopt { .. }, Some(state)) = (op, graph[inst].state) {
                survey.read(graph.state_values(state), before);
            }
            survey.define(graph.results(inst), after);
            position += 3;
        }
        position += 1;
        survey.read(graph.edges(block).iter().flat_map(|edge| &edge.args).copied(), Point { block, position });
        stretches[block].end = position;
        position += 1;
    }
    (stretches, survey.lives)
}

struct Survey<'a> {
    graph: &'a Graph,
    lives: Vec<Life>,
    life_of: Table<Value, Option<usize>>,
}

impl Survey<'_> {
    fn define(&mut self, values: impl Iterator<Item = Value>, definition: Point) {
        let graph = self.graph;
        for value in values.filter(|&value| graph.type_of(value).is_traced() && graph.as_global(value).is_none()) {
            self.life_of[value] = Some(self.lives.len());
            self.lives.push(Life { value, definition, uses: Vec::new() });
        }
    }

    /// Null and `const` globals have no life.
    fn read(&mut self, values: impl IntoIterator<Item = Value>, point: Point) {
        for value in values {
            if let Some(life) = self.life_of[self.graph.resolve(value)] {
                self.lives[life].uses.push(point);
            }
        }
    }
}
