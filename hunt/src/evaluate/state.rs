//! All that a running program has beside its frames, and the instructions that work on that.

use super::memory::Memory;
use reprise_abi::Trap;
use reprise_bytecode::{Builtin, LoadOp, MethodId, Program, SignatureId, StoreOp, TableId, Type, Value, limits};
use reprise_vm::moment::Moment;
use std::ops::Range;

/// A value of any type, in the low bits. The others are zero.
pub type Bits = u128;

/// What `memory.grow` and `table.grow` give when they cannot.
const REFUSED: u32 = u32::MAX;

#[derive(Clone)]
pub struct State {
    pub memory: Memory,
    pub globals: Vec<Bits>,
    pub tables: Vec<Vec<u32>>,
    pub data_dropped: Vec<bool>,
    pub element_dropped: Vec<bool>,
    /// How many calls have been taken from the tape.
    pub host_calls: usize,
}

/// Values of these types, from the 64-bit words that hold them in a frame or a call.
pub fn from_words(types: &[Type], words: impl IntoIterator<Item = u64>) -> Vec<Bits> {
    let mut words = words.into_iter();
    let mut values = Vec::new();
    for ty in types {
        let mut bits = 0;
        for (index, &word_type) in ty.words().iter().enumerate() {
            let word = Value::from_bits(word_type, words.next().unwrap_or(0));
            bits |= Bits::from(word.bits()) << (64 * index);
        }
        values.push(bits);
    }
    values
}

/// The reverse of [`from_words`].
pub fn to_words(types: &[Type], values: &[Bits]) -> Vec<u64> {
    let mut words = Vec::new();
    for (ty, bits) in types.iter().zip(values) {
        words.extend((0..ty.words().len()).map(|index| (bits >> (64 * index)) as u64));
    }
    words
}

fn entries(start: u32, count: u32, len: usize) -> Result<Range<usize>, Trap> {
    let end = start as usize + count as usize;
    if end <= len { Ok(start as usize..end) } else { Err(Trap::TableOutOfBounds) }
}

impl State {
    /// Before the segments have been copied.
    pub fn new(program: &Program) -> State {
        let declared = program.declarations();
        let globals =
            declared.globals.iter().flat_map(|global| from_words(&[global.initial.ty()], global.initial_words()));
        State {
            memory: Memory::with_pages(declared.memory.map_or(0, |limits| limits.min)),
            globals: globals.collect(),
            tables: declared.tables.iter().map(|table| vec![0; table.limits.min as usize]).collect(),
            data_dropped: vec![false; declared.data.len()],
            element_dropped: vec![false; declared.elements.len()],
            host_calls: 0,
        }
    }

    /// With a tape that begins at that moment.
    pub fn at(moment: &Moment, program: &Program) -> Result<State, Trap> {
        let mut memory = Memory::with_pages(moment.store.pages);
        for (address, bytes) in &moment.store.memory {
            memory.write((*address).into(), bytes)?;
        }
        let globals = program.declarations().globals.iter().zip(&moment.globals);
        Ok(State {
            memory,
            globals: globals.flat_map(|(global, &words)| from_words(&[global.initial.ty()], words)).collect(),
            tables: moment.store.tables.clone(),
            data_dropped: moment.store.data_dropped.clone(),
            element_dropped: moment.store.element_dropped.clone(),
            host_calls: 0,
        })
    }

    /// Copies each segment that has a place, and drops it.
    pub fn initialise(&mut self, program: &Program) -> Result<(), Trap> {
        for (index, element) in (0..).zip(&program.parts().elements) {
            if let Some((table, to)) = element.at {
                self.builtin(program, Builtin::TableInit, [table.0, index], [to, 0, element.items.len() as u32])?;
                self.element_dropped[index as usize] = true;
            }
        }
        for (index, data) in program.parts().data.iter().enumerate() {
            if let Some(to) = data.at {
                self.memory.write(to.into(), &data.bytes)?;
                self.data_dropped[index] = true;
            }
        }
        Ok(())
    }

    pub fn load(&mut self, op: LoadOp, address: Bits, offset: u32) -> Result<Bits, Trap> {
        let mut bytes = [0; size_of::<Bits>()];
        self.memory.read(address as u64 + u64::from(offset), &mut bytes[..op.bytes()])?;
        let bits = Bits::from_le_bytes(bytes);
        if !op.is_signed() {
            return Ok(bits);
        }
        let unused = 64 - 8 * op.bytes();
        let extended = (bits as i64) << unused >> unused;
        Ok(Value::from_bits(op.ty(), extended as u64).bits().into())
    }

    pub fn store(&mut self, op: StoreOp, address: Bits, offset: u32, value: Bits) -> Result<(), Trap> {
        self.memory.write(address as u64 + u64::from(offset), &value.to_le_bytes()[..op.bytes()])
    }

    /// The first half of a `call_indirect`.
    pub fn table_entry(&self, table: TableId, index: Bits) -> Result<Bits, Trap> {
        let entry = self.tables[table.index()].get(index as usize).ok_or(Trap::UndefinedElement)?;
        Ok((*entry).into())
    }

    /// Zero stands for a result that the instruction does not have.
    pub fn builtin(
        &mut self,
        program: &Program,
        op: Builtin,
        items: [u32; 2],
        operands: [u32; 3],
    ) -> Result<u32, Trap> {
        let [item, other] = items.map(|item| item as usize);
        let [a, b, count] = operands;
        match op {
            Builtin::MemorySize => return Ok(self.memory.pages),
            Builtin::MemoryGrow => return Ok(self.grow_memory(program, a)),
            Builtin::MemoryCopy => {
                self.memory.place(a.max(b).into(), count as usize)?;
                let mut bytes = vec![0; count as usize];
                self.memory.read(b.into(), &mut bytes)?;
                self.memory.write(a.into(), &bytes)?;
            }
            Builtin::MemoryFill => {
                self.memory.place(a.into(), count as usize)?;
                self.memory.write(a.into(), &vec![b as u8; count as usize])?;
            }
            Builtin::MemoryInit => {
                let bytes: &[u8] = if self.data_dropped[item] { &[] } else { &program.parts().data[item].bytes };
                let from = entries(b, count, bytes.len()).map_err(|_| Trap::MemoryOutOfBounds)?;
                self.memory.write(a.into(), &bytes[from])?;
            }
            Builtin::DataDrop => self.data_dropped[item] = true,
            Builtin::TableSize => return Ok(self.tables[item].len() as u32),
            Builtin::TableGrow => return self.grow_table(program, item, a, b),
            Builtin::TableGet => return Ok(self.entries(item, a, 1)?[0]),
            Builtin::TableSet | Builtin::TableFill => {
                check_entry(program, item, b)?;
                self.entries(item, a, if op == Builtin::TableSet { 1 } else { count })?.fill(b);
            }
            Builtin::TableCopy => {
                let copy = self.entries(other, b, count)?.to_vec();
                self.entries(item, a, count)?.copy_from_slice(&copy);
            }
            Builtin::TableInit => {
                let all: &[_] = if self.element_dropped[other] { &[] } else { &program.parts().elements[other].items };
                let from = &all[entries(b, count, all.len())?];
                for (entry, method) in self.entries(item, a, count)?.iter_mut().zip(from) {
                    *entry = method.map_or(0, MethodId::reference);
                }
            }
            Builtin::ElemDrop => self.element_dropped[item] = true,
            Builtin::TrapUnaligned => return Err(Trap::UnalignedAtomic),
            Builtin::TrapUnshared => return Err(Trap::UnsharedMemory),
        }
        Ok(0)
    }

    fn entries(&mut self, table: usize, start: u32, count: u32) -> Result<&mut [u32], Trap> {
        let table = &mut self.tables[table];
        let range = entries(start, count, table.len())?;
        Ok(&mut table[range])
    }

    fn grow_memory(&mut self, program: &Program, more: u32) -> u32 {
        let old = self.memory.pages;
        let declared = program.declarations().memory.and_then(|limits| limits.max);
        if !fits(old as usize + more as usize, declared, limits::MEMORY_PAGES) {
            return REFUSED;
        }
        self.memory.pages += more;
        old
    }

    fn grow_table(&mut self, program: &Program, table: usize, value: u32, more: u32) -> Result<u32, Trap> {
        check_entry(program, table, value)?;
        let old = self.tables[table].len();
        if !fits(old + more as usize, program.declarations().tables[table].limits.max, limits::TABLE_ENTRIES) {
            return Ok(REFUSED);
        }
        self.tables[table].resize(old + more as usize, value);
        Ok(old as u32)
    }
}

fn fits(size: usize, declared: Option<u32>, limit: usize) -> bool {
    size <= limit && declared.is_none_or(|most| size <= most as usize)
}

fn check_entry(program: &Program, table: usize, value: u32) -> Result<(), Trap> {
    let declared = program.declarations();
    let is_reference = value as usize <= declared.methods.len();
    if is_reference || declared.tables[table].opaque { Ok(()) } else { Err(Trap::BadReference) }
}

/// The second half of a `call_indirect`.
pub fn referenced(program: &Program, reference: Bits, expected: SignatureId) -> Result<MethodId, Trap> {
    let method = MethodId::from_reference(reference as u32).ok_or(Trap::UninitializedElement)?;
    let declared = program.declarations().methods.get(method.index());
    if declared.is_some_and(|declared| declared.signature == expected) {
        Ok(method)
    } else {
        Err(Trap::SignatureMismatch)
    }
}
