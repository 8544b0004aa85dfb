//! A block *dominates* another if every way from the entry to the other passes through it. A value may be used
//! wherever its block dominates.

use crate::entities::{Block, Table};
use crate::graph::Graph;

pub struct Dominators {
    /// Each block's place in reverse postorder. A block comes after all that dominate it.
    place: Table<Block, usize>,
    /// The nearest other block that dominates each one.
    parent: Table<Block, Option<Block>>,
}

impl Dominators {
    /// A block's parent is where the chains of its predecessors' parents meet. Loops need more than one round.
    /// This is the algorithm of Cooper, Harvey and Kennedy.
    pub fn new(graph: &Graph) -> Dominators {
        let blocks = graph.blocks();
        let predecessors = graph.predecessors();
        let mut dominators = Dominators { place: graph.by_block(usize::MAX), parent: graph.by_block(None) };
        for (place, &block) in blocks.iter().enumerate() {
            dominators.place[block] = place;
        }
        let mut changed = true;
        while changed {
            changed = false;
            for &block in &blocks[1..] {
                // From the latest to the earliest, a long chain of predecessors is climbed only once.
                let ways_in = predecessors[block].iter().rev().map(|&(from, _)| from);
                let known = ways_in.filter(|&from| from == Graph::ENTRY || dominators.parent[from].is_some());
                let parent = known.reduce(|a, b| dominators.common(a, b));
                changed |= dominators.parent[block] != parent;
                dominators.parent[block] = parent;
            }
        }
        dominators
    }

    /// The nearest block that dominates both.
    fn common(&self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            let later = if self.place[a] > self.place[b] { &mut a } else { &mut b };
            *later = self.parent[*later].expect("only the entry has no parent, and it comes first");
        }
        a
    }

    /// Both must be reachable. A block dominates itself.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        self.common(a, b) == a
    }
}
