//! The program's memory, tables and segments, and the instructions that work on them as a whole.

use super::huge_pages::HugePages;
use crate::moment::Contents;
use crate::space::Space;
use reprise_abi::{TableView, Trap};
use reprise_bytecode::{Builtin, MethodId, Program, TableId, limits};
use std::io;
use std::ops::Range;
use std::sync::Arc;

/// What `memory.grow` and `table.grow` give when they cannot.
const REFUSED: u32 = u32::MAX;

/// A table's entry that refers to nothing.
const NULL: u32 = 0;

pub struct Store {
    program: Arc<Program>,
    space: Arc<Space>,
    pages: u32,
    huge_pages: HugePages,
    tables: Vec<Vec<u32>>,
    data_dropped: Vec<bool>,
    element_dropped: Vec<bool>,
}

/// The operands of a copy.
#[derive(Clone, Copy)]
struct Stretch {
    to: u32,
    from: u32,
    count: u32,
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

impl Store {
    pub fn new(program: Arc<Program>, space: Arc<Space>, huge_pages: HugePages) -> io::Result<Store> {
        let declared = program.declarations().clone();
        let mut store = Store {
            program,
            space,
            pages: 0,
            huge_pages,
            tables: declared.tables.iter().map(|table| vec![NULL; table.limits.min as usize]).collect(),
            data_dropped: vec![false; declared.data.len()],
            element_dropped: vec![false; declared.elements.len()],
        };
        if let Some(memory) = declared.memory {
            store.resize_memory(memory.min)?;
        }
        for table in 0..store.tables.len() {
            store.publish_table(table);
        }
        Ok(store)
    }

    /// Copies each segment that has a place, and drops it.
    pub fn initialise(&mut self) -> Result<(), Trap> {
        let program = self.program.clone();
        for (index, element) in program.parts().elements.iter().enumerate() {
            if let Some((table, to)) = element.at {
                self.init_table(table.index(), index, Stretch { to, from: 0, count: element.items.len() as u32 })?;
                self.element_dropped[index] = true;
            }
        }
        for (index, data) in program.parts().data.iter().enumerate() {
            if let Some(to) = data.at {
                self.init_memory(index, Stretch { to, from: 0, count: data.bytes.len() as u32 })?;
                self.data_dropped[index] = true;
            }
        }
        Ok(())
    }

    /// The instruction table gives the operands. What an instruction does not have is garbage, as is a missing result.
    pub fn builtin(&mut self, op: Builtin, [a, b, c]: [u32; 3], [item, other]: [usize; 2]) -> Result<u32, Trap> {
        let stretch = Stretch { to: a, from: b, count: c };
        let mut result = 0;
        match op {
            Builtin::MemorySize => result = self.pages,
            Builtin::MemoryGrow => result = self.grow_memory(a),
            Builtin::MemoryCopy | Builtin::MemoryFill => unreachable!("these have natives of their own"),
            Builtin::MemoryInit => self.init_memory(item, stretch)?,
            Builtin::DataDrop => self.data_dropped[item] = true,
            Builtin::TableSize => result = self.tables[item].len() as u32,
            Builtin::TableGrow => result = self.grow_table(item, a, b)?,
            Builtin::TableGet => result = self.entries(item, a, 1)?[0],
            Builtin::TableSet => self.fill_table(item, a, b, 1)?,
            Builtin::TableFill => self.fill_table(item, a, b, c)?,
            Builtin::TableCopy => self.copy_table(item, other, stretch)?,
            Builtin::TableInit => self.init_table(item, other, stretch)?,
            Builtin::ElemDrop => self.element_dropped[item] = true,
            Builtin::TrapUnaligned => return Err(Trap::UnalignedAtomic),
            Builtin::TrapUnshared => return Err(Trap::UnsharedMemory),
        }
        Ok(result)
    }

    /// The reference there, if the table is that long.
    pub fn table_entry(&self, table: TableId, index: u32) -> Option<u32> {
        self.tables[table.index()].get(index as usize).copied()
    }

    pub fn memory(&mut self) -> &mut [u8] {
        // SAFETY: these pages are open. While Rust has them no guest code runs, since there is one guest thread.
        unsafe { std::slice::from_raw_parts_mut(self.space.ctx().0, self.pages as usize * limits::PAGE_BYTES) }
    }

    pub fn contents(&mut self) -> Contents {
        const NOTHING: [u8; 4096] = [0; 4096];
        let mut memory = Vec::new();
        for (index, stretch) in self.memory().chunks(NOTHING.len()).enumerate() {
            if stretch != NOTHING {
                memory.push(((index * NOTHING.len()) as u32, stretch.to_vec()));
            }
        }
        Contents {
            pages: self.pages,
            memory,
            tables: self.tables.clone(),
            data_dropped: self.data_dropped.clone(),
            element_dropped: self.element_dropped.clone(),
        }
    }

    /// Returns the old number of pages.
    fn grow_memory(&mut self, more: u32) -> u32 {
        let old = self.pages;
        let declared = self.program.declarations().memory.and_then(|memory| memory.max);
        if u64::from(old) + u64::from(more) > ceiling(declared, limits::MEMORY_PAGES) {
            return REFUSED;
        }
        if self.resize_memory(old + more).is_ok() { old } else { REFUSED }
    }

    fn resize_memory(&mut self, pages: u32) -> io::Result<()> {
        let bytes = |pages: u32| u64::from(pages) * limits::PAGE_BYTES as u64;
        self.space.open_memory(bytes(self.pages), bytes(pages))?;
        let old_len = self.memory().len();
        self.pages = pages;
        // SAFETY: as in `memory`.
        let memory = unsafe { std::slice::from_raw_parts(self.space.ctx().0, bytes(pages) as usize) };
        self.huge_pages.grown(memory, old_len);
        // SAFETY: only this thread uses the field.
        unsafe { (*self.space.ctx().context()).memory_bytes = bytes(pages) };
        Ok(())
    }

    fn init_memory(&mut self, segment: usize, Stretch { to, from, count }: Stretch) -> Result<(), Trap> {
        let program = self.program.clone();
        let bytes: &[u8] = if self.data_dropped[segment] { &[] } else { &program.parts().data[segment].bytes };
        let memory = self.memory();
        let from = range(from, count, bytes.len()).ok_or(Trap::MemoryOutOfBounds)?;
        let to = range(to, count, memory.len()).ok_or(Trap::MemoryOutOfBounds)?;
        memory[to].copy_from_slice(&bytes[from]);
        Ok(())
    }

    /// Returns the old number of entries.
    fn grow_table(&mut self, table: usize, value: u32, more: u32) -> Result<u32, Trap> {
        self.check_entry(table, value)?;
        let old = self.tables[table].len();
        let declared = self.program.declarations().tables[table].limits.max;
        if old as u64 + u64::from(more) > ceiling(declared, limits::TABLE_ENTRIES) {
            return Ok(REFUSED);
        }
        self.tables[table].resize(old + more as usize, value);
        self.publish_table(table);
        Ok(old as u32)
    }

    fn fill_table(&mut self, table: usize, start: u32, value: u32, count: u32) -> Result<(), Trap> {
        self.check_entry(table, value)?;
        self.entries(table, start, count)?.fill(value);
        Ok(())
    }

    fn copy_table(&mut self, table: usize, source: usize, Stretch { to, from, count }: Stretch) -> Result<(), Trap> {
        let copy = self.entries(source, from, count)?.to_vec();
        self.entries(table, to, count)?.copy_from_slice(&copy);
        Ok(())
    }

    fn init_table(&mut self, table: usize, segment: usize, Stretch { to, from, count }: Stretch) -> Result<(), Trap> {
        let program = self.program.clone();
        let items: &[Option<MethodId>] =
            if self.element_dropped[segment] { &[] } else { &program.parts().elements[segment].items };
        let from = range(from, count, items.len()).ok_or(Trap::TableOutOfBounds)?;
        for (entry, item) in self.entries(table, to, count)?.iter_mut().zip(&items[from]) {
            *entry = item.map_or(NULL, MethodId::reference);
        }
        Ok(())
    }

    fn entries(&mut self, table: usize, start: u32, count: u32) -> Result<&mut [u32], Trap> {
        let entries = &mut self.tables[table];
        let range = range(start, count, entries.len()).ok_or(Trap::TableOutOfBounds)?;
        Ok(&mut entries[range])
    }

    /// Indirect calls trust every entry of a table that is not opaque.
    fn check_entry(&self, table: usize, value: u32) -> Result<(), Trap> {
        let declared = self.program.declarations();
        let is_reference = value as usize <= declared.methods.len();
        if is_reference || declared.tables[table].opaque { Ok(()) } else { Err(Trap::BadReference) }
    }

    /// Tells guest code where a table is.
    fn publish_table(&mut self, table: usize) {
        let entries = &self.tables[table];
        let view = TableView { entries: entries.as_ptr(), len: entries.len() as u64 };
        // SAFETY: only this thread uses the field.
        unsafe { (*self.space.ctx().context()).tables[table] = view };
    }
}
