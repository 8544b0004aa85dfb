//! What an instruction does beside giving its results. The bytecode and the compiler's IR both say it this way.

use crate::{ClassId, GlobalId, Reg};

/// A part of a program's state. Two different ones share nothing, unless one is `Everything` or `Objects`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Region {
    Nothing,
    /// The linear memory: its bytes and its size.
    Memory,
    Global(GlobalId),
    Tables,
    /// The fields and elements of all objects.
    Objects,
    /// One field, in all objects of the class that first declares it and of its subtypes. An array's elements are field 0.
    Field(ClassId, u32),
    /// The data and element segments.
    Segments,
    /// A register that lives in a stack frame.
    Slot(Reg),
    /// What the VM keeps for itself, such as counters and the exception in flight.
    Runtime,
    Everything,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effects {
    pub reads: Region,
    pub writes: Region,
    pub may_trap: bool,
    /// An exception can come out of it while its method is on the stack. Only then can it have a handler.
    pub may_throw: bool,
    /// It may run another method, or a host function.
    pub may_call: bool,
    /// The collector may run, and move objects. That makes it a *safepoint*.
    pub may_collect: bool,
}

impl Effects {
    /// Its results depend on its operands alone, and running it for nothing does no harm.
    pub const NONE: Effects = Effects {
        reads: Region::Nothing,
        writes: Region::Nothing,
        may_trap: false,
        may_throw: false,
        may_call: false,
        may_collect: false,
    };
    pub const TRAP: Effects = Effects::NONE.trapping_if(true);
    pub const LOAD: Effects = Effects::reading(Region::Memory).trapping_if(true);
    pub const STORE: Effects = Effects::writing(Region::Memory).trapping_if(true);
    /// Whoever goes on after the method may look at anything.
    pub const RETURN: Effects = Effects::reading(Region::Everything);
    pub const THROW: Effects = Effects { writes: Region::Runtime, may_trap: true, may_throw: true, ..Effects::RETURN };
    pub const CALL: Effects =
        Effects { writes: Region::Everything, may_call: true, may_collect: true, ..Effects::THROW };
    pub const TAIL_CALL: Effects = Effects { may_throw: false, may_collect: false, ..Effects::CALL };
    /// It traps if the heap is full.
    pub const ALLOCATE: Effects = Effects { writes: Region::Runtime, may_collect: true, ..Effects::TRAP };

    pub const fn reading(region: Region) -> Effects {
        Effects { reads: region, ..Effects::NONE }
    }

    pub const fn writing(region: Region) -> Effects {
        Effects { writes: region, ..Effects::NONE }
    }

    pub const fn trapping_if(self, may_trap: bool) -> Effects {
        Effects { may_trap, ..self }
    }

    /// The one question about aliasing: whether a read of `region` may give another value after it than before.
    pub fn may_change(self, region: Region) -> bool {
        match (self.writes, region) {
            (Region::Nothing, _) | (_, Region::Nothing) => false,
            (Region::Everything, _) | (_, Region::Everything) => true,
            (Region::Objects, Region::Field(..)) | (Region::Field(..), Region::Objects) => true,
            (written, read) => written == read,
        }
    }

    /// Whether a program could tell if it were left out, even if nothing uses its results.
    pub fn must_run(self) -> bool {
        self.writes != Region::Nothing || self.may_trap || self.may_throw || self.may_call
    }

    /// Whether all that it does is give results or trap. Run again on the same state, it would do the same.
    pub fn only_looks(self) -> bool {
        self.writes == Region::Nothing && self.reads != Region::Everything && !self.may_throw && !self.may_call
    }

    /// Whether only a program with a linear memory can have it.
    pub fn uses_memory(self) -> bool {
        self.reads == Region::Memory || self.writes == Region::Memory
    }
}
