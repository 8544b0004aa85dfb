//! The samples, as a tree with one node for each distinct path of calls. It grows with the program's variety and not
//! with its running time, and [`Tree::add`] never allocates.

use crate::walk::{FrameKind, Problem, VirtualFrame};
use reprise_abi::Level;
use std::collections::HashMap;

/// Address space only: pages come as nodes do.
const MOST_NODES: usize = 1 << 19;
const MOST_INSTRUCTIONS: usize = 100_000;
const ROOT: u32 = 0;

/// One level of a sampled stack. `Collector` comes only last, and the three after it only first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Entry {
    Frame {
        kind: FrameKind,
        /// A [`reprise_abi::Slot`].
        callee: u32,
        level: Option<Level>,
    },
    Collector,
    /// The walk failed. The frames that it had found follow.
    Unknown(Problem),
    /// The tree had no room for the stack.
    Dropped,
    /// No method was running yet, or any more.
    Runtime,
}

impl From<VirtualFrame> for Entry {
    fn from(frame: VirtualFrame) -> Entry {
        Entry::Frame { kind: frame.kind, callee: frame.callee.0, level: frame.code.map(|code| code.level) }
    }
}

/// A link to [`ROOT`] from a child or a sibling means that there is none.
struct Node {
    entry: Entry,
    parent: u32,
    first_child: u32,
    next_sibling: u32,
    /// Those that end here. The root has the dropped ones.
    samples: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct MachineInstruction {
    pub body: u32,
    pub offset: u32,
}

pub struct Tree {
    nodes: Vec<Node>,
    /// The samples of each machine instruction that was innermost. It never outgrows its first allocation.
    instructions: HashMap<MachineInstruction, u64>,
}

impl Tree {
    pub(super) fn new() -> Tree {
        let mut nodes = Vec::with_capacity(MOST_NODES);
        nodes.push(Node { entry: Entry::Dropped, parent: ROOT, first_child: ROOT, next_sibling: ROOT, samples: 0 });
        Tree { nodes, instructions: HashMap::with_capacity(MOST_INSTRUCTIONS + 1) }
    }

    pub(super) fn add(&mut self, outermost_first: impl Iterator<Item = Entry>, samples: u64) {
        let mut node = ROOT;
        for entry in outermost_first {
            let Some(child) = self.child(node, entry) else {
                node = ROOT;
                break;
            };
            node = child;
        }
        self.nodes[node as usize].samples += samples;
    }

    /// The interpreter does not note each instruction, so only a compiled frame counts.
    pub(super) fn add_innermost(&mut self, frame: VirtualFrame, samples: u64) {
        let Some(code) = frame.code else { return };
        let instruction = MachineInstruction { body: code.body, offset: code.offset };
        if self.instructions.len() < MOST_INSTRUCTIONS || self.instructions.contains_key(&instruction) {
            *self.instructions.entry(instruction).or_default() += samples;
        }
    }

    /// Each instruction that compiled code was found at, with its number of samples.
    pub fn instructions(&self) -> impl Iterator<Item = (MachineInstruction, u64)> {
        self.instructions.iter().map(|(&instruction, &samples)| (instruction, samples))
    }

    fn node(&self, index: u32) -> &Node {
        &self.nodes[index as usize]
    }

    /// Finds the child, or makes it if there is room.
    fn child(&mut self, parent: u32, entry: Entry) -> Option<u32> {
        let first = self.node(parent).first_child;
        let mut child = first;
        while child != ROOT {
            if self.node(child).entry == entry {
                return Some(child);
            }
            child = self.node(child).next_sibling;
        }
        if self.nodes.len() == MOST_NODES {
            return None;
        }
        let new = self.nodes.len() as u32;
        self.nodes.push(Node { entry, parent, first_child: ROOT, next_sibling: first, samples: 0 });
        self.nodes[parent as usize].first_child = new;
        Some(new)
    }

    /// Each distinct stack, outermost first, with its number of samples.
    pub fn stacks(&self) -> impl Iterator<Item = (Vec<Entry>, u64)> {
        let sampled = self.nodes.iter().filter(|node| node.samples > 0);
        sampled.map(|node| (self.path_to(node), node.samples))
    }

    fn path_to(&self, last: &Node) -> Vec<Entry> {
        let mut path = vec![last.entry];
        let mut caller = last.parent;
        while caller != ROOT {
            path.push(self.node(caller).entry);
            caller = self.node(caller).parent;
        }
        path.reverse();
        path
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_tree_counts_what_it_drops_and_goes_on_with_what_it_knows() {
        let frame = Entry::Frame { kind: FrameKind::Interpreted, callee: 0, level: None };
        let mut tree = Tree::new();
        let memory = tree.nodes.as_ptr();
        tree.add(std::iter::repeat_n(frame, MOST_NODES), 3);
        tree.add([Entry::Runtime].into_iter(), 4);
        tree.add([frame, frame].into_iter(), 5);
        assert_eq!(tree.stacks().collect::<Vec<_>>(), [(vec![Entry::Dropped], 7), (vec![frame, frame], 5)]);
        assert_eq!(tree.nodes.as_ptr(), memory);
    }
}
