//! For passes that copy: which value or block of the copy stands for each of the original.

use crate::entities::{Block, Inst, Value};
use crate::graph::Graph;
use rustc_hash::FxHashMap;

/// What is outside of the original is its own twin.
#[derive(Default)]
pub struct Twins {
    values: FxHashMap<Value, Value>,
    blocks: FxHashMap<Block, Block>,
}

impl Twins {
    pub fn pair(&mut self, original: Value, twin: Value) {
        self.values.insert(original, twin);
    }

    pub fn pair_results(&mut self, graph: &Graph, original: Inst, copy: Inst) {
        self.values.extend(graph.results(original).zip(graph.results(copy)));
    }

    pub fn pair_blocks(&mut self, original: Block, twin: Block) {
        self.blocks.insert(original, twin);
    }

    pub fn value(&self, original: Value) -> Value {
        self.values.get(&original).copied().unwrap_or(original)
    }

    pub fn of(&self, graph: &Graph, originals: &[Value]) -> Vec<Value> {
        originals.iter().map(|&value| self.value(graph.resolve(value))).collect()
    }

    pub fn block(&self, original: Block) -> Block {
        self.blocks.get(&original).copied().unwrap_or(original)
    }

    pub fn blocks(&self, originals: &[Block]) -> Vec<Block> {
        originals.iter().map(|&block| self.block(block)).collect()
    }
}
