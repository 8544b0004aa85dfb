//! The numbers that the builder and the passes go by. Sizes count instructions.

use crate::settings::UpTo;
use reprise_bytecode::Verified;

/// A small method gets the budget of one that has this many instructions more.
const SMALL_METHOD: u64 = 1000;

/// No method gets a larger budget than one of this many instructions. It bounds the compiler's memory.
const LARGE_METHOD: u64 = 60_000;

crate::settings! {
    /// Each is set with `-O NAME=VALUE`.
    Options {
        /// Whether the IR is checked after each pass, ours and Cranelift's.
        verify: bool = false,
        /// Only this many optional rewrites are made. The trace numbers them.
        transform_limit: u32 = u32::MAX,
        /// A method is compiled frugally if it has more live registers than this for each instruction, over all its blocks, edges and calls.
        frugal_live: u32 = 100,
        /// A method is compiled frugally if it has more blocks than this. One that never ran counts for a quarter.
        frugal_blocks: u32 = 6000,
        /// A method is compiled frugally if its loops nest deeper than this.
        frugal_depth: u32 = 128,
        /// How many instructions guards and expanded copies may add to one body.
        growth_limit: u32 = 50_000,
        /// Whether hot bodies may leave code out, behind guards that deoptimise.
        speculate: bool = true,
        /// Code that never ran is left out if it is this much larger than the guard's frame state.
        prune_size: u32 = 4,
        /// A block is moved out of line if it runs this many times more rarely than the branch that leads to it.
        cold_ratio: u32 = 200,
        /// A block within a loop is moved out of line if it runs this many times more rarely than the branch to it.
        detour_ratio: u32 = 20,
        /// An indirect call is guarded for a target that has this percentage of its calls.
        guard_share: u32 = 30,
        /// A divisor is guarded if its division runs this often for each 1,000 instructions that the method runs.
        divisor_share: u32 = 5,
        /// A callee of this size is inlined wherever it was called.
        inline_tiny: u32 = 12,
        /// The size allowed grows by this for each call in 1,000 instructions that the outer method runs.
        inline_gain: u32 = 20,
        /// No larger callee is inlined.
        inline_size: u32 = 150,
        /// How much one body may inline in all.
        inline_budget: u32 = 600,
        /// How deeply inlined calls may nest, up to 32. Zero turns inlining off.
        inline_depth: UpTo<32> = UpTo(8),
        /// How often a method may be inlined into itself.
        inline_recursion: u32 = 2,
        /// Copies and fills of a constant number of bytes, up to this and to 1,024, become loads and stores.
        inline_copy: u32 = 128,
        /// The most instructions that are copied to lead an edge past a branch.
        thread_size: u32 = 8,
        /// A struct is replaced by its fields only if it must then be made in no more places than this.
        escape_sites: u32 = 24,
        /// A loop's first trip is copied if it has no more instructions than this for each check that the others save.
        peel_size: u32 = 16,
        /// A loop's first trip is copied only if it goes round this often each time that it is entered.
        peel_trips: u32 = 4,
        /// A loop is copied to lose its bounds checks if it has no more instructions than this for each.
        bounds_size: u32 = 16,
        /// A loop loses its bounds checks only if it goes round this often each time that it is entered.
        bounds_trips: u32 = 16,
        /// A loop is vectorised only if it handles this many elements each time that it is entered.
        vector_elements: u32 = 32,
        /// No larger loop is unrolled.
        unroll_size: u32 = 24,
        /// A loop is unrolled only if it goes round this often each time that it is entered.
        unroll_trips: u32 = 8,
        /// A branch may become selects if its rarer way has this percentage of its runs.
        select_share: u32 = 25,
        /// The most instructions, the selects among them, that may take the place of a branch.
        select_size: u32 = 8,
        /// If not zero, every guard is placed that can be, and one check in this many fails without need.
        stress: u32 = 0,
    }
}

impl Options {
    /// How many values may be live in a body of this method, added up over its blocks.
    pub fn live_budget(&self, code: &Verified) -> u64 {
        let size = u64::min(code.weight() as u64 + SMALL_METHOD, LARGE_METHOD);
        u64::from(self.frugal_live) * size
    }
}
