//! Finds the loops of a graph, and answers what a pass asks about one.
//!
//! ```text
//!       preheader        runs once each time that the loop is entered
//!           |
//!     .-> header         dominates the whole loop
//!     |     |   \
//!     |    ...   exit
//!     |     |
//!     '-- latch          has a *back edge*, to the header. There may be several.
//! ```
//!
//! This is a *natural* loop: the header, and all blocks that reach a latch without passing it. A circle that can be
//! entered in two places has no header, and is not found.

use crate::dominators::Dominators;
use crate::entities::{Block, Inst, State, Value};
use crate::graph::{Edge, Graph};
use crate::twins::Twins;
use reprise_bytecode::{Effects, Region};
use rustc_hash::FxHashSet;

pub struct Loop {
    /// In the graph's order, so the header is the first. Those of inner loops are among them.
    pub blocks: Vec<Block>,
    /// Whether it has no other loop in it.
    pub is_innermost: bool,
    members: FxHashSet<Block>,
    /// The regions that its instructions write.
    writes: FxHashSet<Region>,
    entrance: Option<Inst>,
}

/// Each comes before those that it has in it. Change them in that order: a loop knows nothing of blocks that are
/// added to another.
pub fn find_loops(graph: &Graph, dominators: &Dominators) -> Vec<Loop> {
    let predecessors = graph.predecessors();
    let mut place = graph.by_block(0);
    for (index, block) in graph.blocks().into_iter().enumerate() {
        place[block] = index;
    }
    let mut is_header = graph.by_block(false);
    let mut loops = Vec::new();
    for header in graph.blocks().into_iter().rev() {
        let ways_in = predecessors[header].iter().map(|&(from, _)| from);
        let mut work: Vec<Block> = ways_in.filter(|&from| dominators.dominates(header, from)).collect();
        if work.is_empty() {
            continue;
        }
        let mut members = FxHashSet::from_iter([header]);
        while let Some(block) = work.pop() {
            if members.insert(block) {
                work.extend(predecessors[block].iter().map(|&(from, _)| from));
            }
        }
        let mut blocks = Vec::from_iter(members.iter().copied());
        blocks.sort_unstable_by_key(|&block| place[block]);
        let is_innermost = !blocks.iter().any(|&block| is_header[block]);
        is_header[header] = true;
        let insts = blocks.iter().flat_map(|&block| graph.insts_in(block));
        let writes = insts.map(|inst| graph.effects(inst).writes).collect();
        loops.push(Loop { blocks, is_innermost, members, writes, entrance: None });
    }
    loops.reverse();
    loops
}

impl Loop {
    pub fn header(&self) -> Block {
        self.blocks[0]
    }

    pub fn contains(&self, block: Block) -> bool {
        self.members.contains(&block)
    }

    pub fn insts(&self, graph: &Graph) -> Vec<Inst> {
        self.blocks.iter().flat_map(|&block| graph.insts_in(block)).collect()
    }

    /// Each is a latch, and the index of its edge.
    pub fn back_edges(&self, graph: &Graph) -> Vec<(Block, usize)> {
        let mut back_edges = Vec::new();
        for &block in &self.blocks {
            for (index, edge) in graph.edges(block).iter().enumerate() {
                if edge.to == self.header() {
                    back_edges.push((block, index));
                }
            }
        }
        back_edges
    }

    /// Whether the value is the same in every trip, because it comes from outside.
    pub fn is_invariant(&self, graph: &Graph, value: Value) -> bool {
        graph.home_of(value).is_none_or(|home| !self.contains(home))
    }

    /// Whether a read of the region may give another value in one trip than in the next.
    pub fn may_change(&self, region: Region) -> bool {
        let may_write = |written: Region| self.writes.contains(&written);
        match region {
            Region::Nothing => false,
            Region::Everything | Region::Objects => {
                self.writes.iter().any(|&written| Effects::writing(written).may_change(region))
            }
            Region::Field(..) => may_write(region) || may_write(Region::Objects) || may_write(Region::Everything),
            _ => may_write(region) || may_write(Region::Everything),
        }
    }

    /// Whether the instruction does the same in every trip in which it has the same arguments.
    pub fn is_steady(&self, graph: &Graph, inst: Inst) -> bool {
        let effects = graph.effects(inst);
        !graph[inst].op.ends_block() && effects.only_looks() && !self.may_change(effects.reads)
    }

    /// How often it was entered. What never ran has no frequency here.
    pub fn entries(&self, graph: &Graph) -> Option<f64> {
        let runs = graph[self.header()].frequency.filter(|&runs| runs > 0.0)?;
        let back_edges = self.back_edges(graph).into_iter();
        let repeats: f64 = back_edges.filter_map(|(latch, index)| graph.edges(latch)[index].frequency).sum();
        // The profile may have been taken in mid-loop, or in a loop that was entered by OSR.
        Some(f64::max(runs - repeats, runs.min(1.0)))
    }

    /// How often the header ran each time.
    pub fn trips(&self, graph: &Graph) -> Option<f64> {
        Some(graph[self.header()].frequency? / self.entries(graph)?)
    }

    /// Scales its frequencies down, for a pass that has left it only so many trips each time.
    pub fn cut_trips(&self, graph: &mut Graph, trips: f64) {
        let (Some(before), Some(entries)) = (self.trips(graph), self.entries(graph)) else { return };
        for &block in &self.blocks {
            graph[block].frequency = graph[block].frequency.map(|runs| runs * trips / before);
            for edge in graph.edges_mut(block).iter_mut().filter(|edge| self.contains(edge.to)) {
                let is_back_edge = edge.to == self.header();
                edge.frequency = Some(entries * if is_back_edge { trips - 1.0 } else { trips });
            }
        }
    }

    /// The jump that ends the preheader. What is put before it runs once each time that the loop is entered.
    /// The first call makes the preheader.
    pub fn entrance(&mut self, graph: &mut Graph) -> Inst {
        if let Some(entrance) = self.entrance {
            return entrance;
        }
        // The old header stays where the edges from outside lead, and its contents move on to a new one.
        let preheader = self.header();
        let entries = self.entries(graph).or(graph[preheader].frequency);
        let header = graph.split_at_start(preheader);
        self.members.remove(&preheader);
        self.members.insert(header);
        self.blocks[0] = header;
        redirect(graph, &self.blocks, preheader, header);
        graph[preheader].frequency = entries;
        graph.edges_mut(preheader)[0].frequency = entries;
        *self.entrance.insert(graph.last(preheader))
    }

    /// What each of the header's parameters is in the first trip. It makes the preheader.
    pub fn first_values(&mut self, graph: &mut Graph) -> Twins {
        let entrance = self.entrance(graph);
        let mut first_values = Twins::default();
        for (&param, &first) in graph[self.header()].params.iter().zip(&graph.edges(graph.block_of(entrance))[0].args) {
            first_values.pair(param, first);
        }
        first_values
    }

    /// An edge for the preheader's tests to take if they fail. It leads to `header` with the loop's first values, through
    /// a block of its own, so that each test need not bring them all.
    pub fn bypass_to(&mut self, graph: &mut Graph, header: Block, frequency: Option<f64>) -> Edge {
        let first_values = self.first_values(graph).of(graph, &graph[self.header()].params);
        let block = graph.add_block(frequency);
        graph.end_with_jump(block, header, &first_values, graph[graph.first(header)].site);
        Edge::new(block, &[], frequency)
    }

    /// For a guard in the preheader: the state in which the interpreter would enter the loop.
    pub fn state_on_entry(&mut self, graph: &mut Graph) -> Option<State> {
        let first_values = self.first_values(graph);
        let state = graph[self.header()].state?;
        Some(graph.changed_state(state, &mut |_, value| first_values.value(value)))
    }
}

/// Makes the edges from `blocks` that lead to `old` lead to `new`.
pub fn redirect(graph: &mut Graph, blocks: &[Block], old: Block, new: Block) {
    for &block in blocks {
        for edge in graph.edges_mut(block) {
            if edge.to == old {
                edge.to = new;
            }
        }
    }
}
