//! The program's memory, tables and segments, and the instructions that work on them as a whole.

use crate::engine::Engine;
use crate::space::Space;
use reprise_abi::{TableView, Trap};
use reprise_bytecode::{Builtin, MethodId, Program, limits};
use std::ops::Range;
use std::sync::Arc;

/// What `memory.grow` and `table.grow` give when they cannot.
const REFUSED: u32 = u32::MAX;

pub struct Store {
    program: Arc<Program>,
    space: Arc<Space>,
    pages: u32,
    tables: Vec<Vec<u32>>,
    data_dropped: Vec<bool>,
    element_dropped: Vec<bool>,
}

/// `count` items from `start`, if they are among `len`.
fn range(start: u32, count: u32, len: usize, trap: Trap) -> Result<Range<usize>, Trap> {
    Some(start as usize..start as usize + count as usize).filter(|range| range.end <= len).ok_or(trap)
}

impl Store {
    pub fn new(engine: &Engine) -> region::Result<Store> {
        let declared = engine.program.declarations();
        let mut store = Store {
            program: engine.program.clone(),
            space: engine.space.clone(),
            pages: 0,
            tables: declared.tables.iter().map(|table| vec![0; table.limits.min as usize]).collect(),
            data_dropped: vec![false; declared.data.len()],
            element_dropped: vec![false; declared.elements.len()],
        };
        store.resize_memory(declared.memory.map_or(0, |memory| memory.min))?;
        (0..store.tables.len()).for_each(|table| store.publish_table(table));
        Ok(store)
    }

    /// Copies each segment that has a place, and drops it.
    pub fn initialise(&mut self) -> Result<(), Trap> {
        let program = self.program.clone();
        for (index, element) in program.parts().elements.iter().enumerate() {
            if let Some((table, at)) = element.at {
                self.builtin(Builtin::TableInit, [at, 0, element.items.len() as u32], [table.index(), index])?;
                self.element_dropped[index] = true;
            }
        }
        for (index, data) in program.parts().data.iter().enumerate() {
            if let Some(at) = data.at {
                self.builtin(Builtin::MemoryInit, [at, 0, data.bytes.len() as u32], [index, 0])?;
                self.data_dropped[index] = true;
            }
        }
        Ok(())
    }

    pub fn memory(&mut self) -> &mut [u8] {
        // SAFETY: these pages are open. While Rust has them no guest code runs, since there is one guest thread.
        unsafe { std::slice::from_raw_parts_mut(self.space.ctx().0, self.pages as usize * limits::PAGE_BYTES) }
    }

    fn resize_memory(&mut self, pages: u32) -> region::Result<()> {
        let bytes = |pages: u32| u64::from(pages) * limits::PAGE_BYTES as u64;
        self.space.open_memory(bytes(self.pages), bytes(pages))?;
        self.pages = pages;
        // SAFETY: only this thread uses the field.
        unsafe { (*self.space.ctx().context()).memory_bytes = bytes(pages) };
        Ok(())
    }

    /// Tells guest code where a table is.
    fn publish_table(&mut self, table: usize) {
        let view = TableView { entries: self.tables[table].as_ptr(), len: self.tables[table].len() as u64 };
        // SAFETY: only this thread uses the field.
        unsafe { (*self.space.ctx().context()).tables[table] = view };
    }

    /// Indirect calls trust every entry of a table that is not opaque.
    fn entry_for(&self, table: usize, value: u32) -> Result<u32, Trap> {
        let declared = self.program.declarations();
        if declared.tables[table].opaque || value as usize <= declared.methods.len() {
            Ok(value)
        } else {
            Err(Trap::BadReference)
        }
    }

    fn entries(&mut self, table: usize, start: u32, count: u32) -> Result<&mut [u32], Trap> {
        let range = range(start, count, self.tables[table].len(), Trap::TableOutOfBounds)?;
        Ok(&mut self.tables[table][range])
    }

    /// The instruction table gives the operands. What an instruction does not have is garbage, as is a missing result.
    pub fn builtin(&mut self, op: Builtin, [a, b, c]: [u32; 3], [item, other]: [usize; 2]) -> Result<u32, Trap> {
        let program = self.program.clone();
        let (declared, parts) = (program.declarations(), program.parts());
        let ceiling = |max: Option<u32>, limit: usize| max.map_or(limit as u64, |max| u64::from(max).min(limit as u64));
        match op {
            Builtin::MemorySize => return Ok(self.pages),
            Builtin::MemoryGrow => {
                let (old, most) =
                    (self.pages, ceiling(declared.memory.and_then(|memory| memory.max), limits::MEMORY_PAGES));
                let grown = u64::from(old) + u64::from(a) <= most && self.resize_memory(old + a).is_ok();
                return Ok(if grown { old } else { REFUSED });
            }
            Builtin::MemoryCopy | Builtin::MemoryFill => unreachable!("these have natives of their own"),
            Builtin::MemoryInit => {
                let bytes: &[u8] = if self.data_dropped[item] { &[] } else { &parts.data[item].bytes };
                let from = range(b, c, bytes.len(), Trap::MemoryOutOfBounds)?;
                let to = range(a, c, self.memory().len(), Trap::MemoryOutOfBounds)?;
                self.memory()[to].copy_from_slice(&bytes[from]);
            }
            Builtin::DataDrop => self.data_dropped[item] = true,
            Builtin::TableSize => return Ok(self.tables[item].len() as u32),
            Builtin::TableGrow => {
                let (old, value) = (self.tables[item].len(), self.entry_for(item, a)?);
                if old as u64 + u64::from(b) > ceiling(declared.tables[item].limits.max, limits::TABLE_ENTRIES) {
                    return Ok(REFUSED);
                }
                self.tables[item].resize(old + b as usize, value);
                self.publish_table(item);
                return Ok(old as u32);
            }
            Builtin::TableGet => return Ok(self.entries(item, a, 1)?[0]),
            Builtin::TableSet | Builtin::TableFill => {
                let value = self.entry_for(item, b)?;
                self.entries(item, a, if op == Builtin::TableSet { 1 } else { c })?.fill(value);
            }
            Builtin::TableCopy => {
                let copy = self.entries(other, b, c)?.to_vec();
                self.entries(item, a, c)?.copy_from_slice(&copy);
            }
            Builtin::TableInit => {
                let items: &[Option<MethodId>] =
                    if self.element_dropped[other] { &[] } else { &parts.elements[other].items };
                let items = &items[range(b, c, items.len(), Trap::TableOutOfBounds)?];
                for (entry, item) in self.entries(item, a, c)?.iter_mut().zip(items) {
                    *entry = item.map_or(0, MethodId::reference);
                }
            }
            Builtin::ElemDrop => self.element_dropped[item] = true,
        }
        Ok(0)
    }
}
