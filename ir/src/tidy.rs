//! Clears up after a pass, so that no pass has to.

use crate::entities::{Block, Value};
use crate::graph::Graph;

/// Forgets unreachable blocks and needless parameters, and writes replaced values into their uses.
pub fn tidy(graph: &mut Graph) {
    if graph.take_edges_changed() {
        graph.reorder();
        remove_needless_params(graph);
    }
    graph.apply_replacements();
}

/// A parameter that is only ever given one value is that value. Removing one may make another needless.
fn remove_needless_params(graph: &mut Graph) {
    let predecessors = graph.predecessors();
    let mut blocks = graph.blocks();
    let mut changed = true;
    while changed {
        changed = false;
        blocks.retain(|&block| !graph[block].params.is_empty());
        for &block in &blocks {
            let mut replaced = false;
            for index in 0..graph[block].params.len() {
                let param = graph[block].params[index];
                if let Some(value) = only_argument(graph, &predecessors[block], index, param) {
                    graph.replace(param, value);
                    replaced = true;
                }
            }
            if replaced {
                graph.drop_replaced_params(block, &predecessors[block]);
                changed = true;
            }
        }
    }
}

/// The one value that these edges give to a parameter. A loop that hands the parameter back to itself does not count.
fn only_argument(graph: &Graph, ways_in: &[(Block, usize)], index: usize, param: Value) -> Option<Value> {
    let arguments = ways_in.iter().map(|&(from, edge)| graph.resolve(graph.edges(from)[edge].args[index]));
    let mut others = arguments.filter(|&argument| argument != param);
    let first = others.next()?;
    others.all(|other| other == first).then_some(first)
}
