//! What Cranelift is told about each access to memory.

use cranelift_codegen::ir::{AliasRegionData, Function, MemFlagsData, Type};

/// The flags for each kind of memory. The optimiser knows that a store to one leaves the others alone.
#[derive(Clone, Copy)]
pub(super) struct Regions {
    pub heap: MemFlagsData,
    /// The context, globals, profiles and interpreted frames.
    pub state: MemFlagsData,
    /// The same memory, for a vector, which is aligned only as a word is.
    unaligned_state: MemFlagsData,
    /// Tables, cells, and the heap's limit, which only a call can change.
    pub links: MemFlagsData,
    pub heap_base: MemFlagsData,
    /// Fields and elements. An access that may be through null needs a trap code added.
    pub objects: MemFlagsData,
    /// Objects' headers and lengths.
    pub shapes: MemFlagsData,
    /// The cards, and the top of the nursery.
    pub collector: MemFlagsData,
    /// The slots of the frame that hold references.
    pub roots: MemFlagsData,
}

impl Regions {
    /// A program that has classes has its heap from the start. Any other may get one in a call.
    pub fn new(function: &mut Function, has_classes: bool) -> Regions {
        let mut region = |user_id: u32, name: &'static str| {
            Some(function.dfg.alias_regions.insert(AliasRegionData { user_id, description: name.into() }))
        };
        let heap = region(0, "heap");
        let state = region(1, "state");
        let links = MemFlagsData::trusted().with_alias_region(region(2, "links"));
        Regions {
            heap: MemFlagsData::new().with_alias_region(heap),
            state: MemFlagsData::trusted().with_alias_region(state),
            unaligned_state: MemFlagsData::new().with_notrap().with_alias_region(state),
            links,
            heap_base: if has_classes { MemFlagsData::trusted().with_readonly().with_can_move() } else { links },
            objects: MemFlagsData::new().with_notrap().with_alias_region(region(3, "objects")),
            shapes: MemFlagsData::trusted().with_alias_region(region(4, "shapes")),
            collector: MemFlagsData::trusted().with_alias_region(region(5, "collector")),
            roots: MemFlagsData::trusted().with_alias_region(region(6, "roots")),
        }
    }

    pub fn state_for(&self, ty: Type) -> MemFlagsData {
        if ty.is_vector() { self.unaligned_state } else { self.state }
    }
}

/// Cranelift removes a store that the next access overwrites, if both have the same trap code. An address that is out
/// of bounds would then trap at the second store, and the stack trace would blame the wrong line. So stores in a row
/// take turns with two codes. A store after a load has the load's code, or the two could not be one instruction.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LastAccess {
    StoreWithUsualCode,
    Other,
}
