//! Makes SSA form for something that is assigned in several blocks.
//!
//! A pass says what the variable holds at the end of each block that assigns it. Then it can ask for its value at the
//! start of any block. The search goes backwards from there, and where ways meet it adds a parameter:
//!
//! ```text
//!     b1: x = 1      b2: x = 2                b1: br b3(1)     b2: br b3(2)
//!           \          /              =>
//!            b3: use x                        b3(x): use x
//! ```
//!
//! Many of those parameters turn out to get only one value, and [`crate::tidy`] removes them.

use crate::entities::{Block, Value};
use crate::graph::{Graph, Predecessors};
use reprise_bytecode::Type;
use rustc_hash::FxHashMap;

pub struct Variable {
    ty: Type,
    /// What its parameters take their names from.
    original: Option<Value>,
    at_start: FxHashMap<Block, Value>,
    at_end: FxHashMap<Block, Value>,
}

impl Variable {
    pub fn new(ty: Type) -> Variable {
        Variable { ty, original: None, at_start: FxHashMap::default(), at_end: FxHashMap::default() }
    }

    /// For what has been one value so far.
    pub fn in_place_of(graph: &Graph, original: Value) -> Variable {
        Variable { original: Some(original), ..Variable::new(graph.type_of(original)) }
    }

    /// All assignments must be known before the first question.
    pub fn assign(&mut self, block: Block, value: Value) {
        self.at_end.insert(block, value);
    }

    pub fn at_end(&mut self, graph: &mut Graph, predecessors: &Predecessors, block: Block) -> Value {
        match self.at_end.get(&block) {
            Some(&value) => value,
            None => self.at_start(graph, predecessors, block),
        }
    }

    /// Every way to the block must pass an assignment.
    pub fn at_start(&mut self, graph: &mut Graph, predecessors: &Predecessors, block: Block) -> Value {
        let mut lack_arguments = Vec::new();
        let value = self.search(graph, predecessors, block, &mut lack_arguments);
        while let Some(meeting) = lack_arguments.pop() {
            for &(from, edge) in &predecessors[meeting] {
                let argument = match self.at_end.get(&from) {
                    Some(&assigned) => assigned,
                    None => self.search(graph, predecessors, from, &mut lack_arguments),
                };
                graph.edges_mut(from)[edge].args.push(argument);
            }
        }
        value
    }

    /// Goes back through blocks with one way in, to an assignment or to a block where ways meet.
    fn search(
        &mut self,
        graph: &mut Graph,
        predecessors: &Predecessors,
        mut block: Block,
        lack_arguments: &mut Vec<Block>,
    ) -> Value {
        let mut passed = Vec::new();
        let value = loop {
            if let Some(&known) = self.at_start.get(&block) {
                break known;
            }
            passed.push(block);
            assert!(block != Graph::ENTRY, "a variable is read on a way that has not assigned it");
            let [(from, _)] = predecessors[block][..] else {
                lack_arguments.push(block);
                break self.add_param(graph, block);
            };
            if let Some(&assigned) = self.at_end.get(&from) {
                break assigned;
            }
            block = from;
        };
        self.at_start.extend(passed.into_iter().map(|block| (block, value)));
        value
    }

    fn add_param(&self, graph: &mut Graph, block: Block) -> Value {
        let param = graph.add_param(block, self.ty);
        if let Some(original) = self.original {
            graph.name_after(param, original);
        }
        param
    }
}
