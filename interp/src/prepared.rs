//! A method's threaded code, with the tables that lead from the bytecode into it and back.
#![expect(unsafe_code)]

use crate::code::{Code, Offset};
use crate::uops::Target;
use reprise_bytecode::{Bci, MethodId};

/// What the code does beside the method's own work.
#[derive(Clone, Copy)]
pub struct Instrumentation {
    /// A counter ticks when its bits under this mask are zero.
    pub tick_mask: u32,
    /// Whether to report entry and exit.
    pub events: bool,
    /// Whether entry is the place of an injected fault.
    pub fault: bool,
    /// Whether a uop after each that may make a NaN replaces it.
    pub exact_nans: bool,
    /// Whether each block adds its length to the count of operations.
    pub count_operations: bool,
}

/// What a counter that ticks has counted: the method's entry, or a taken branch.
#[derive(Clone, Copy, Default)]
pub struct Edge {
    pub from: Bci,
    pub to: Bci,
    /// The length of the block that it leads to.
    pub weight: u32,
    /// Where a branch has its [`Target`].
    pub(crate) target: Option<Offset>,
}

/// The slots whose values are also in the accumulators, by their offsets in the frame.
#[derive(Clone, Copy)]
pub(crate) struct Accumulated {
    pub acc: u32,
    pub float_acc: u32,
}

impl Accumulated {
    /// The offset 0 is the frame's header, so no operand is ever taken for it.
    pub const NOTHING: Accumulated = Accumulated { acc: 0, float_acc: 0 };
}

/// Where an instruction's uops start, and what they expect of the uop before.
#[derive(Clone, Copy)]
pub(crate) struct Start {
    pub offset: Offset,
    pub accumulated: Accumulated,
}

/// Where the interpreter goes on after the call at `bci`.
pub(crate) struct ReturnPoint {
    pub bci: Bci,
    pub offset: Offset,
}

/// Threaded code. It holds the addresses of the counters that it was made with.
pub struct Prepared {
    pub(crate) method: MethodId,
    pub(crate) parameter_words: usize,
    pub(crate) frame_size: u32,
    /// The slots of the registers that the collector looks at.
    pub(crate) traced_words: Vec<usize>,
    pub(crate) code: Code,
    /// By bci.
    pub(crate) starts: Vec<Start>,
    /// In the order of the code.
    pub(crate) return_points: Vec<ReturnPoint>,
    /// By counter.
    pub(crate) edges: Vec<Edge>,
}

impl Prepared {
    /// The address of the first uop.
    pub fn entry(&self) -> u64 {
        self.code.address(0) as u64
    }

    pub fn edge(&self, counter: u32) -> Edge {
        self.edges[counter as usize]
    }

    /// Says how often the branches back to `header` tick. With a mask of zero they do each time.
    pub fn set_tick_mask(&self, header: Bci, mask: u32) {
        for edge in &self.edges {
            let closes_the_loop = edge.to == header && header <= edge.from;
            if closes_the_loop && let Some(at) = edge.target {
                self.target(at).tick_mask.set(mask);
            }
        }
    }

    /// Tells each branch how far away its target is.
    pub(crate) fn link_branches(&self) {
        for edge in &self.edges {
            if let Some(at) = edge.target {
                let destination = self.starts[edge.to.index()].offset;
                self.target(at).distance.set(destination as i32 - at as i32);
            }
        }
    }

    fn target(&self, at: Offset) -> &Target {
        // SAFETY: `at` comes from an edge, in which the emitter noted where it wrote a target.
        unsafe { self.code.target(at) }
    }

    pub(crate) fn return_point(&self, call: Bci) -> *const u8 {
        let index = self.return_points.binary_search_by_key(&call, |point| point.bci).expect("it is a call");
        self.code.address(self.return_points[index].offset)
    }

    /// The instruction that the byte before `ip` belongs to. The prologue counts as part of the first.
    pub(crate) fn bci_before(&self, ip: u64) -> Bci {
        let offset = (ip - self.entry()) as Offset;
        let begun = self.starts.partition_point(|start| start.offset < offset);
        Bci::new(begun.saturating_sub(1))
    }
}
