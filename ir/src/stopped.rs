//! A graph as a crash has left it, perhaps half way through a pass, made fit to print and to verify.

use crate::entities::Block;
use crate::graph::Graph;
use crate::print;
use crate::verify::verify;
use std::fmt;

pub struct StoppedGraph {
    /// A copy, which knows the blocks that are reachable now.
    graph: Graph,
    /// The blocks that the pass had made, and that no edge leads to yet.
    unlinked: Vec<Block>,
}

impl StoppedGraph {
    /// `None` if the builder had made nothing yet.
    pub fn of(original: &Graph) -> Option<StoppedGraph> {
        let mut unlinked = original.new_blocks();
        let has_blocks = !unlinked.is_empty() || !original.blocks().is_empty();
        if original.scopes.is_empty() || !has_blocks {
            return None;
        }
        let mut graph = original.clone();
        graph.reorder();
        let mut is_reachable = graph.by_block(false);
        for block in graph.blocks() {
            is_reachable[block] = true;
        }
        unlinked.retain(|&block| !is_reachable[block] && graph.insts_in(block).next().is_some());
        Some(StoppedGraph { graph, unlinked })
    }

    /// The first thing that the verifier finds wrong.
    pub fn problem(&self) -> Option<String> {
        verify(&self.graph).err()
    }
}

impl fmt::Display for StoppedGraph {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.graph.fmt(f)?;
        if !self.unlinked.is_empty() {
            writeln!(f, "; new blocks that cannot be reached yet")?;
        }
        for &block in &self.unlinked {
            print::block(f, &self.graph, block)?;
        }
        Ok(())
    }
}
