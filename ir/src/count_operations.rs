//! Makes a finished body count the operations that it runs. Unlike a time, that count repeats exactly, so `vm compare`
//! can show what a small rewrite has saved.

use crate::graph::Graph;
use crate::op::{Op, Probe};

/// Each block adds its length as it begins.
pub fn count_operations(graph: &mut Graph) {
    for block in graph.blocks() {
        let length = graph.insts_in(block).count() as u32;
        graph.insert_before(graph.first(block), Op::Probe(Probe::CountOperations(length)), &[]);
    }
}
