//! The program's memory and tables, where guest code finds them.

use super::huge_pages::HugePages;
use crate::moment::Contents;
use crate::space::Space;
use crate::tables::{self, LinearMemory, Tables};
use reprise_abi::{TableView, Trap, offset};
use reprise_bytecode::{Builtin, GlobalId, Program, TableId, limits};
use std::io;
use std::sync::Arc;

pub struct Store {
    program: Arc<Program>,
    memory: MappedMemory,
    pub tables: Tables,
}

struct MappedMemory {
    space: Arc<Space>,
    pages: u32,
    huge_pages: HugePages,
}

impl Store {
    pub fn new(program: Arc<Program>, space: Arc<Space>, huge_pages: HugePages) -> io::Result<Store> {
        let mut memory = MappedMemory { space, pages: 0, huge_pages };
        if let Some(limits) = program.declarations().memory {
            memory.resize(limits.min)?;
        }
        let store = Store { tables: Tables::new(program.declarations()), memory, program };
        for table in 0..store.tables.entries.len() {
            store.publish_table(table);
        }
        Ok(store)
    }

    pub fn initialise(&mut self) -> Result<(), Trap> {
        self.tables.initialise(&self.program, &mut self.memory)
    }

    /// `memory.copy` and `memory.fill` have natives of their own.
    pub fn builtin(&mut self, op: Builtin, operands: [u32; 3], items: [usize; 2]) -> Result<u32, Trap> {
        let result = self.tables.builtin(&self.program, &mut self.memory, op, operands, items)?;
        if op == Builtin::TableGrow {
            self.publish_table(items[0]);
        }
        Ok(result)
    }

    /// The reference there, if the table is that long.
    pub fn table_entry(&self, table: TableId, index: u32) -> Option<u32> {
        self.tables.entries[table.index()].get(index as usize).copied()
    }

    /// Some entries of an element segment, as they are now.
    pub fn references(&self, segment: usize, from: u32, count: u32) -> Result<Vec<u32>, Trap> {
        let entries = self.tables.elements(&self.program, segment, from, count)?;
        Ok(entries.iter().map(|&entry| tables::reference_in(entry, &self.memory)).collect())
    }

    pub fn memory(&mut self) -> &mut [u8] {
        self.memory.bytes()
    }

    pub fn memory_and_tables(&mut self) -> (&[u8], &Tables) {
        (self.memory.bytes(), &self.tables)
    }

    pub fn contents(&mut self) -> Contents {
        const NOTHING: [u8; 4096] = [0; 4096];
        let mut memory = Vec::new();
        for (index, stretch) in self.memory().chunks(NOTHING.len()).enumerate() {
            if stretch != NOTHING {
                memory.push(((index * NOTHING.len()) as u32, stretch.to_vec()));
            }
        }
        Contents { pages: self.memory.pages, memory, tables: self.tables.clone() }
    }

    /// Tells guest code where a table is.
    fn publish_table(&self, table: usize) {
        let entries = &self.tables.entries[table];
        let view = TableView { entries: entries.as_ptr(), len: entries.len() as u64 };
        // SAFETY: only this thread uses the field.
        unsafe { (*self.memory.space.ctx().context()).tables[table] = view };
    }
}

impl MappedMemory {
    fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: these pages are open. While Rust has them no guest code runs, since there is one guest thread.
        unsafe { std::slice::from_raw_parts_mut(self.space.ctx().0, self.pages as usize * limits::PAGE_BYTES) }
    }

    fn resize(&mut self, pages: u32) -> io::Result<()> {
        let bytes = |pages: u32| u64::from(pages) * limits::PAGE_BYTES as u64;
        self.space.open_memory(bytes(self.pages), bytes(pages))?;
        let old_len = self.bytes().len();
        self.pages = pages;
        // SAFETY: as in `bytes`.
        let memory = unsafe { std::slice::from_raw_parts(self.space.ctx().0, bytes(pages) as usize) };
        self.huge_pages.grown(memory, old_len);
        // SAFETY: only this thread uses the field.
        unsafe { (*self.space.ctx().context()).memory_bytes = bytes(pages) };
        Ok(())
    }
}

impl LinearMemory for MappedMemory {
    fn global(&self, global: GlobalId) -> u32 {
        // SAFETY: a verified segment names only globals that the program has.
        unsafe { self.space.ctx().at::<u32>(offset::global(global)).read() }
    }

    fn pages(&self) -> u32 {
        self.pages
    }

    fn grow_to(&mut self, pages: u32) -> bool {
        self.resize(pages).is_ok()
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Trap> {
        let place = address as usize..address as usize + bytes.len();
        self.bytes().get_mut(place).ok_or(Trap::MemoryOutOfBounds)?.copy_from_slice(bytes);
        Ok(())
    }
}
