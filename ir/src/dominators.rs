//! A block *dominates* another if every way from the entry to the other passes through it. A value may be used
//! wherever its block dominates, and what a block has found out holds there too.
//!
//! ```text
//!     the graph        its dominator tree      in preorder
//!
//!        a                    a                a  b  c  d
//!       / \                 / | \              '--------'  what a dominates
//!      b   c               b  c  d
//!       \ /
//!        d
//! ```

use crate::entities::{Block, Table};
use crate::graph::Graph;
use rustc_hash::FxHashMap;
use std::hash::Hash;
use std::ops::Range;

pub struct Dominators {
    /// The nearest other block that dominates each one.
    parent: Table<Block, Option<Block>>,
    preorder: Vec<Block>,
    /// The places in `preorder` of the blocks that each one dominates. It is the first of them.
    subtree: Table<Block, Range<usize>>,
}

impl Dominators {
    pub fn new(graph: &Graph) -> Dominators {
        let blocks = graph.blocks();
        let parent = find_parents(graph, &blocks);
        let mut size = graph.by_block(1);
        for &block in blocks.iter().rev() {
            if let Some(parent) = parent[block] {
                size[parent] += size[block];
            }
        }
        // Each block takes the next free stretch of its parent's subtree.
        let mut preorder = blocks.clone();
        let mut subtree = graph.by_block(0..0);
        let mut next_free = graph.by_block(0);
        for &block in &blocks {
            let mut start = 0;
            if let Some(parent) = parent[block] {
                start = next_free[parent];
                next_free[parent] += size[block];
            }
            preorder[start] = block;
            subtree[block] = start..start + size[block];
            next_free[block] = start + 1;
        }
        Dominators { parent, preorder, subtree }
    }

    /// Both must be reachable. A block dominates itself.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        self.subtree[a].contains(&self.subtree[b].start)
    }

    /// In the tree. Only the entry has none.
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.parent[block]
    }

    /// Each block is followed by all that it dominates. It also comes before its successors, but for loops' headers.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }
}

/// A block's parent is where the chains of its predecessors' parents meet. Loops need more than one round.
/// This is the algorithm of Cooper, Harvey and Kennedy.
fn find_parents(graph: &Graph, blocks: &[Block]) -> Table<Block, Option<Block>> {
    let predecessors = graph.predecessors();
    let mut place = graph.by_block(usize::MAX);
    for (index, &block) in blocks.iter().enumerate() {
        place[block] = index;
    }
    let mut parents = graph.by_block(None);
    let mut changed = true;
    while changed {
        changed = false;
        for &block in &blocks[1..] {
            // From the latest to the earliest, a long chain of predecessors is climbed only once.
            let ways_in = predecessors[block].iter().rev().map(|&(from, _)| from);
            let known = ways_in.filter(|&from| from == Graph::ENTRY || parents[from].is_some());
            let parent = known.reduce(|mut a, mut b| {
                while a != b {
                    let later = if place[a] > place[b] { &mut a } else { &mut b };
                    *later = parents[*later].expect("only the entry has no parent, and it comes first");
                }
                a
            });
            changed |= parents[block] != parent;
            parents[block] = parent;
        }
    }
    parents
}

/// For a pass that visits the blocks in [`Dominators::preorder`]: a map whose entries hold where their blocks dominate.
pub struct Facts<'a, K, V> {
    dominators: &'a Dominators,
    /// The blocks from the entry to the one in hand, each with the length that `undo` had when it was entered.
    path: Vec<(Block, usize)>,
    entries: FxHashMap<K, V>,
    /// Each key that has been set, with what it had before.
    undo: Vec<(K, Option<V>)>,
}

impl<'a, K: Clone + Eq + Hash, V: Copy> Facts<'a, K, V> {
    pub fn new(dominators: &'a Dominators) -> Facts<'a, K, V> {
        Facts { dominators, path: Vec::new(), entries: FxHashMap::default(), undo: Vec::new() }
    }

    /// Forgets what was found in blocks that do not dominate this one.
    pub fn enter(&mut self, block: Block) {
        while let Some((_, length)) = self.path.pop_if(|(earlier, _)| !self.dominators.dominates(*earlier, block)) {
            for (key, before) in self.undo.drain(length..).rev() {
                match before {
                    Some(value) => self.entries.insert(key, value),
                    None => self.entries.remove(&key),
                };
            }
        }
        self.path.push((block, self.undo.len()));
    }

    pub fn get(&self, key: &K) -> Option<V> {
        self.entries.get(key).copied()
    }

    pub fn set(&mut self, key: K, value: V) {
        let before = self.entries.insert(key.clone(), value);
        self.undo.push((key, before));
    }
}
