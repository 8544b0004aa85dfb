//! All that a running program has beside its frames, and the instructions that work on that.

use super::heap::Heap;
use super::memory::{Bits, Memory};
use reprise_abi::Trap;
use reprise_bytecode::{
    Builtin, Entry, GlobalId, LoadOp, MethodId, Program, SignatureId, StoreOp, TableId, Type, Value,
};
use reprise_vm::moment::{Moment, ObjectGraph};
use reprise_vm::tables::{LinearMemory, Tables, reference_in};

#[derive(Clone)]
pub struct State {
    pub memory: Memory,
    pub heap: Heap,
    pub globals: Vec<Bits>,
    pub tables: Tables,
    /// How many calls have been taken from the tape.
    pub host_calls: usize,
}

impl PartialEq for State {
    fn eq(&self, other: &State) -> bool {
        self.globals == other.globals
            && self.tables.entries == other.tables.entries
            && self.memory == other.memory
            && self.heap.memory == other.heap.memory
    }
}

/// The state as its tables see it.
struct BesideTables<'a> {
    memory: &'a mut Memory,
    globals: &'a [Bits],
}

impl LinearMemory for BesideTables<'_> {
    fn global(&self, global: GlobalId) -> u32 {
        self.globals[global.index()] as u32
    }

    fn pages(&self) -> u32 {
        self.memory.pages
    }

    fn grow_to(&mut self, pages: u32) -> bool {
        self.memory.pages = pages;
        true
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Trap> {
        self.memory.write(address, bytes)
    }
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

impl State {
    /// Before the segments have been copied.
    pub fn new(program: &Program) -> State {
        let declared = program.declarations();
        let globals =
            declared.globals.iter().flat_map(|global| from_words(&[global.initial.ty()], global.initial_words()));
        State {
            memory: Memory::with_pages(declared.memory.map_or(0, |limits| limits.min)),
            heap: Heap::new(&ObjectGraph::default()),
            globals: globals.collect(),
            tables: Tables::new(declared),
            host_calls: 0,
        }
    }

    /// With a tape that begins at that moment.
    pub fn at(moment: &Moment, objects: &ObjectGraph, program: &Program) -> Result<State, Trap> {
        let mut memory = Memory::with_pages(moment.store.pages);
        for (address, bytes) in &moment.store.memory {
            memory.write((*address).into(), bytes)?;
        }
        let globals = program.declarations().globals.iter().zip(&moment.globals);
        Ok(State {
            memory,
            heap: Heap::new(objects),
            globals: globals.flat_map(|(global, &words)| from_words(&[global.initial.ty()], words)).collect(),
            tables: moment.store.tables.clone(),
            host_calls: 0,
        })
    }

    /// Whether the memory, the globals and the tables are the same. Objects may lie in other places, and do not count.
    pub fn agrees_with(&self, other: &State, program: &Program) -> bool {
        let declared = program.declarations();
        let mut globals = declared.globals.iter().zip(self.globals.iter().zip(&other.globals));
        let mut tables = declared.tables.iter().zip(self.tables.entries.iter().zip(&other.tables.entries));
        globals.all(|(global, (ours, theirs))| ours == theirs || global.initial.ty().is_traced())
            && tables.all(|(table, (ours, theirs))| ours == theirs || table.entries.ty().is_traced())
            && self.memory == other.memory
    }

    /// Copies the segments that have a place.
    pub fn initialise(&mut self, program: &Program) -> Result<(), Trap> {
        self.tables.initialise(program, &mut BesideTables { memory: &mut self.memory, globals: &self.globals })
    }

    pub fn reference_in(&mut self, entry: Entry) -> u32 {
        reference_in(entry, &BesideTables { memory: &mut self.memory, globals: &self.globals })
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
        let entry = self.tables.entries[table.index()].get(index as usize).ok_or(Trap::UndefinedElement)?;
        Ok((*entry).into())
    }

    pub fn builtin(
        &mut self,
        program: &Program,
        op: Builtin,
        items: [u32; 2],
        operands: [u32; 3],
    ) -> Result<u32, Trap> {
        if op != Builtin::MemoryCopy && op != Builtin::MemoryFill {
            let mut rest = BesideTables { memory: &mut self.memory, globals: &self.globals };
            return self.tables.builtin(program, &mut rest, op, operands, items.map(|item| item as usize));
        }
        let [to, source, count] = operands;
        // The count is checked before so many bytes are allocated.
        let mut bytes = vec![source as u8; self.memory.place(to.into(), count as usize)?.len()];
        if op == Builtin::MemoryCopy {
            self.memory.read(source.into(), &mut bytes)?;
        }
        self.memory.write(to.into(), &bytes)?;
        Ok(0)
    }
}

/// The second half of a `call_indirect`.
pub fn referenced(program: &Program, reference: Bits, expected: SignatureId) -> Result<MethodId, Trap> {
    let method = MethodId::from_reference(reference as u32).ok_or(Trap::UninitializedElement)?;
    let declared = program.declarations().methods.get(method.index());
    let fitting = program.declarations().signature_tree.subtypes(expected.0);
    if declared.is_some_and(|declared| fitting.contains(&declared.signature.0)) {
        Ok(method)
    } else {
        Err(Trap::SignatureMismatch)
    }
}

/// The first half of a `call_ref`.
pub fn callee(reference: Bits) -> Result<Bits, Trap> {
    if reference == 0 { Err(Trap::NullMethod) } else { Ok(reference) }
}
