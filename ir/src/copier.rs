//! Copies blocks, and then repairs the SSA form.
//!
//! What comes after the copied blocks may use their values, and can now be reached from the copy too. So each such
//! value becomes a [`Variable`], which the original and the copy both assign:
//!
//! ```text
//!     b1: x = add a, 1            b1: x = add a, 1      b1': x' = add a, 1
//!            |             =>               \             /
//!     b2: use x                            b2(y): use y
//! ```
//!
//! A pass makes all its copies, leads edges into them, and calls [`Copier::repair`] once, since that reads the whole graph.
//! Until then a use may name a value that is not the one it will get, so a pass must not reason along a way through a copy.

use crate::entities::{Block, Value};
use crate::graph::{BlockData, Graph};
use crate::tidy::tidy;
use crate::twins::Twins;
use crate::variable::Variable;
use rustc_hash::FxHashMap;
use std::ops::Range;

#[derive(Default)]
pub struct Copier {
    variables: Vec<Variable>,
    /// For each value that has been copied, and each copy of one: the index of its variable.
    variable_of: FxHashMap<Value, usize>,
}

impl Copier {
    /// Each of `blocks` must come after those that dominate it. Edges between them lead between their copies, and
    /// nothing else leads to those yet. The copies take this `share` of the frequencies, from 0 to 1.
    pub fn copy(&mut self, graph: &mut Graph, blocks: &[Block], share: f64) -> Twins {
        let mut twins = Twins::default();
        for &block in blocks {
            let frequency = take_share(&mut graph[block].frequency, share);
            twins.pair_blocks(block, graph.add_block(frequency));
        }
        for &block in blocks {
            self.copy_block(graph, block, 0..graph.edges(block).len(), &mut twins, share);
        }
        twins
    }

    /// A copy of one block that always goes on as its edge with this index does. It has no frequency yet.
    pub fn copy_one_way(&mut self, graph: &mut Graph, block: Block, index: usize) -> Block {
        let copy = graph.add_block(None);
        let mut twins = Twins::default();
        twins.pair_blocks(block, copy);
        self.copy_block(graph, block, index..index + 1, &mut twins, 0.0);
        graph.keep_only_edge(copy, 0);
        graph.edges_mut(copy)[0].to = graph.edges(block)[index].to;
        copy
    }

    fn copy_block(&mut self, graph: &mut Graph, block: Block, edges: Range<usize>, twins: &mut Twins, share: f64) {
        let copy = twins.block(block);
        for param in graph[block].params.clone() {
            let twin = graph.add_param(copy, graph.type_of(param));
            self.pair(graph, twins, param, twin);
        }
        let BlockData { state, cold, .. } = graph[block];
        graph[copy].cold = cold;
        graph[copy].state = state.map(|state| graph.changed_state(state, &mut |_, value| twins.value(value)));

        for index in edges {
            let mut edge = graph.edges(block)[index].clone();
            edge.to = twins.block(edge.to);
            edge.frequency = take_share(&mut graph.edges_mut(block)[index].frequency, share);
            graph.edges_mut(copy).push(edge);
        }
        for inst in Vec::from_iter(graph.insts_in(block)) {
            let twin = graph.append(copy, graph[inst].op, &graph.args(inst), graph[inst].site);
            graph[twin].state = graph[inst].state;
            graph.change_uses(twin, &mut |_, value| twins.value(value));
            for (result, twin) in graph.results(inst).zip(graph.results(twin)) {
                self.pair(graph, twins, result, twin);
            }
        }
    }

    fn pair(&mut self, graph: &mut Graph, twins: &mut Twins, original: Value, twin: Value) {
        twins.pair(original, twin);
        graph.name_after(twin, original);
        let index = *self.variable_of.entry(original).or_insert_with(|| {
            self.variables.push(Variable::in_place_of(graph, original));
            self.variables.len() - 1
        });
        self.variable_of.insert(twin, index);
    }

    /// Gives each use the latest of the original and its copies. It leaves the graph tidy.
    pub fn repair(mut self, graph: &mut Graph) {
        if !self.variables.is_empty() {
            graph.reorder();
            self.assign_variables(graph);
            self.read_variables(graph);
        }
        tidy(graph);
    }

    fn assign_variables(&mut self, graph: &Graph) {
        for (&value, &index) in &self.variable_of {
            let home = graph.home_of(value).expect("no constant is copied");
            self.variables[index].assign(home, value);
        }
    }

    fn read_variables(&mut self, graph: &mut Graph) {
        let predecessors = graph.predecessors();
        for block in graph.blocks() {
            let mut latest = |graph: &mut Graph, value: Value| match self.variable_of.get(&value) {
                Some(&index) if graph.home_of(value) != Some(block) => {
                    self.variables[index].at_start(graph, &predecessors, block)
                }
                _ => value,
            };
            graph[block].state = graph[block].state.map(|state| graph.changed_state(state, &mut latest));
            for inst in Vec::from_iter(graph.insts_in(block)) {
                graph.change_uses(inst, &mut latest);
            }
        }
    }
}

fn take_share(frequency: &mut Option<f64>, share: f64) -> Option<f64> {
    let whole = (*frequency)?;
    *frequency = Some(whole * (1.0 - share));
    Some(whole * share)
}
