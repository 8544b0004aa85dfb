//! For passes that copy instructions: which value of the copy stands for each of the original.

use crate::entities::{Inst, Value};
use crate::graph::Graph;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Twins(FxHashMap<Value, Value>);

impl Twins {
    pub fn pair(&mut self, original: Value, twin: Value) {
        self.0.insert(original, twin);
    }

    pub fn pair_results(&mut self, graph: &Graph, original: Inst, copy: Inst) {
        self.0.extend(graph.results(original).zip(graph.results(copy)));
    }

    /// A value from outside of what is copied is its own twin.
    pub fn of(&self, graph: &Graph, originals: &[Value]) -> Vec<Value> {
        let resolved = originals.iter().map(|&value| graph.resolve(value));
        resolved.map(|value| self.0.get(&value).copied().unwrap_or(value)).collect()
    }
}
