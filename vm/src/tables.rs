//! A program's tables and segments, and the builtin instructions that work on those and on its memory as a whole.
//!
//! This is plain data that knows no address, so the evaluator of `vm reduce` shares it with the runtime.

use reprise_abi::Trap;
use reprise_bytecode::{Builtin, Declarations, Entries, Entry, GlobalId, Program, limits};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// What `memory.grow` and `table.grow` give when they cannot.
const REFUSED: u32 = u32::MAX;

/// A table's entry that refers to nothing.
const NULL: u32 = 0;

/// The rest of the program's state, as far as builtins need it.
pub trait LinearMemory {
    /// The low word, for an entry of a segment.
    fn global(&self, global: GlobalId) -> u32;
    fn pages(&self) -> u32;

    /// Returns whether there was room.
    fn grow_to(&mut self, pages: u32) -> bool;

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Trap>;
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Tables {
    /// By table.
    pub entries: Vec<Vec<u32>>,
    pub data_dropped: Vec<bool>,
    pub element_dropped: Vec<bool>,
}

/// `count` items from `start`, if they are among `len`.
fn range(start: u32, count: u32, len: usize) -> Option<Range<usize>> {
    let end = start as usize + count as usize;
    if end <= len { Some(start as usize..end) } else { None }
}

/// The most that a memory or a table may grow to.
fn ceiling(declared: Option<u32>, limit: usize) -> u64 {
    u64::from(declared.unwrap_or(u32::MAX)).min(limit as u64)
}

impl Tables {
    pub fn new(declared: &Declarations) -> Tables {
        Tables {
            entries: declared.tables.iter().map(|table| vec![NULL; table.limits.min as usize]).collect(),
            data_dropped: vec![false; declared.data.len()],
            element_dropped: vec![false; declared.elements.len()],
        }
    }

    /// Copies each segment that has a place, and drops it.
    pub fn initialise(&mut self, program: &Program, memory: &mut impl LinearMemory) -> Result<(), Trap> {
        for (index, element) in program.parts().elements.iter().enumerate() {
            if let Some((table, to)) = element.at {
                self.copy_in(memory, table.index(), to, &element.items)?;
                self.element_dropped[index] = true;
            }
        }
        for (index, data) in program.parts().data.iter().enumerate() {
            if let Some(to) = data.at {
                memory.write(to.into(), &data.bytes)?;
                self.data_dropped[index] = true;
            }
        }
        Ok(())
    }

    /// The instruction table gives the operands. What an instruction does not have is garbage, as is a missing result.
    pub fn builtin(
        &mut self,
        program: &Program,
        memory: &mut impl LinearMemory,
        op: Builtin,
        [a, b, count]: [u32; 3],
        [item, other]: [usize; 2],
    ) -> Result<u32, Trap> {
        let declared = program.declarations();
        let mut result = 0;
        match op {
            Builtin::MemorySize => result = memory.pages(),
            Builtin::MemoryGrow => result = grow_memory(declared, memory, a),
            Builtin::MemoryCopy | Builtin::MemoryFill => unreachable!("each memory does these in its own way"),
            Builtin::MemoryInit => {
                memory.write(a.into(), self.data(program, item, b, count.into())?)?;
            }
            Builtin::DataDrop => self.data_dropped[item] = true,
            Builtin::TableSize => result = self.entries[item].len() as u32,
            Builtin::TableGrow => result = self.grow(program, item, a, b)?,
            Builtin::TableGet => result = self.slice(item, a, 1)?[0],
            Builtin::TableSet => self.fill(program, item, a, b, 1)?,
            Builtin::TableFill => self.fill(program, item, a, b, count)?,
            Builtin::TableCopy => {
                let copy = self.slice(other, b, count)?.to_vec();
                self.slice(item, a, count)?.copy_from_slice(&copy);
            }
            Builtin::TableInit => {
                self.copy_in(memory, item, a, self.elements(program, other, b, count)?)?;
            }
            Builtin::ElemDrop => self.element_dropped[item] = true,
            Builtin::TrapUnaligned => return Err(Trap::UnalignedAtomic),
            Builtin::TrapUnshared => return Err(Trap::UnsharedMemory),
        }
        Ok(result)
    }

    /// Some bytes of a data segment.
    pub fn data<'p>(&self, program: &'p Program, segment: usize, from: u32, count: u64) -> Result<&'p [u8], Trap> {
        let all: &[u8] = if self.data_dropped[segment] { &[] } else { &program.parts().data[segment].bytes };
        all.get(from as usize..from as usize + count as usize).ok_or(Trap::MemoryOutOfBounds)
    }

    /// Some entries of an element segment.
    pub fn elements<'p>(
        &self,
        program: &'p Program,
        segment: usize,
        from: u32,
        count: u32,
    ) -> Result<&'p [Entry], Trap> {
        let all: &[Entry] = if self.element_dropped[segment] { &[] } else { &program.parts().elements[segment].items };
        all.get(from as usize..from as usize + count as usize).ok_or(Trap::TableOutOfBounds)
    }

    /// Returns the old number of entries.
    fn grow(&mut self, program: &Program, table: usize, value: u32, more: u32) -> Result<u32, Trap> {
        check_entry(program, table, value)?;
        let old = self.entries[table].len();
        if old as u64 + u64::from(more)
            > ceiling(program.declarations().tables[table].limits.max, limits::TABLE_ENTRIES)
        {
            return Ok(REFUSED);
        }
        self.entries[table].resize(old + more as usize, value);
        Ok(old as u32)
    }

    fn fill(&mut self, program: &Program, table: usize, start: u32, value: u32, count: u32) -> Result<(), Trap> {
        check_entry(program, table, value)?;
        self.slice(table, start, count)?.fill(value);
        Ok(())
    }

    fn copy_in(&mut self, memory: &impl LinearMemory, table: usize, start: u32, entries: &[Entry]) -> Result<(), Trap> {
        for (place, &entry) in self.slice(table, start, entries.len() as u32)?.iter_mut().zip(entries) {
            *place = reference_in(entry, memory);
        }
        Ok(())
    }

    fn slice(&mut self, table: usize, start: u32, count: u32) -> Result<&mut [u32], Trap> {
        let entries = &mut self.entries[table];
        let range = range(start, count, entries.len()).ok_or(Trap::TableOutOfBounds)?;
        Ok(&mut entries[range])
    }
}

pub fn reference_in(entry: Entry, state: &impl LinearMemory) -> u32 {
    match entry {
        Entry::Null => NULL,
        Entry::Method(method) => method.reference(),
        Entry::Global(global) => state.global(global),
    }
}

/// Returns the old number of pages.
fn grow_memory(declared: &Declarations, memory: &mut impl LinearMemory, more: u32) -> u32 {
    let old = memory.pages();
    let most = ceiling(declared.memory.and_then(|limits| limits.max), limits::MEMORY_PAGES);
    if u64::from(old) + u64::from(more) <= most && memory.grow_to(old + more) { old } else { REFUSED }
}

/// Indirect calls trust every entry of a table of methods. Of a typed reference, the verifier has made sure.
fn check_entry(program: &Program, table: usize, value: u32) -> Result<(), Trap> {
    let holds_methods = program.declarations().tables[table].entries == Entries::Methods;
    if holds_methods && !program.is_reference(value) { Err(Trap::BadReference) } else { Ok(()) }
}
