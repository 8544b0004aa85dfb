//! Runs CLIF. Cranelift's own interpreter does the arithmetic and the branches. Loads, stores and calls are done here,
//! on a make-believe address space that is laid out as `reprise_abi` says:
//!
//! ```text
//!   0             FRAME          TABLES    cells, globals, context   FIXED_CONTEXT                  HEAP
//!   | stack slots | an OSR frame | entries |  ...                    | the program's memory | cards | objects
//! ```
//!
//! All but the program's memory and objects belongs to one activation. It is synchronised with the machine around each call.

use super::heap::{HEAP_END, Shape};
use super::machine::{Body, BytecodeFrame, Leaving, Machine, Returned, Stop};
use super::memory::Bits;
use super::state::{from_words, to_words};
use cranelift_codegen::data_value::DataValue;
use cranelift_codegen::ir::{self as clif, BlockArg, BlockCall, Function, InstructionData, Opcode, types};
use cranelift_interpreter::instruction::DfgInstructionContext;
use cranelift_interpreter::interpreter::InterpreterState;
use cranelift_interpreter::state::State as _;
use cranelift_interpreter::step::{ControlFlow, CraneliftTrap, step};
use reprise_abi::heap::{CARDS, Header, NULL_GUARD};
use reprise_abi::{ANY_TAG, Cell, FIXED_CONTEXT, Helper, REGISTER_ARGS, Slot, TableView, offset};
use reprise_bytecode::{Bci, Caught, GlobalId, MethodId, TableId, TagId, Type};
use reprise_jit::{Architecture, Exit, trap_of};
use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::mem::offset_of;

const FRAME: u64 = 1 << 24;
const TABLES: u64 = 3 << 24;
const TABLE_ROOM: u64 = 1 << 22;
/// An address and an offset of 32 bits each, and the widest access.
const MEMORY_REACH: u64 = (8 << 30) + 16;
const HEAP: u64 = 1 << 40;
const LITTER: u8 = 0xa5;
const LITTERED_BYTES: usize = 4096;
const FIRST_CARD: u64 = HEAP.wrapping_add_signed(CARDS as i64);

pub struct ClifBody<'a> {
    pub method: MethodId,
    pub osr: Option<Bci>,
    pub function: &'a Function,
    pub architecture: Architecture,
    pub exits: &'a [Exit],
    /// Whether it finds room for its objects, or has to call the runtime for each.
    pub allocates_inline: bool,
    /// Those that have returned without making a call or using the heap.
    pub activations: RefCell<Vec<Activation>>,
}

/// All that went into one activation, and all that came out. Addresses count from the context pointer.
#[derive(Default)]
pub struct Activation {
    /// Without the context pointer.
    pub args: Vec<DataValue>,
    /// The bytes that it read before it wrote them.
    pub read: BTreeMap<i64, u8>,
    pub written: BTreeMap<i64, u8>,
    pub result: Option<DataValue>,
}

struct Run<'a, 'm, 'p> {
    body: &'a ClifBody<'a>,
    machine: &'m mut Machine<'p>,
    interpreter: InterpreterState<'a>,
    /// Every byte outside the program's memory. What is missing is zero.
    outside: HashMap<u64, u8>,
    /// Dropped at its first call, or use of the heap.
    activation: Option<Activation>,
}

enum Next {
    Inst,
    Block(clif::Block, Vec<DataValue>),
    Leave(Leaving),
}

fn in_context(offset: i32) -> u64 {
    FIXED_CONTEXT.wrapping_add_signed(offset.into())
}

fn bits_of(value: &DataValue) -> Bits {
    let mut bytes = [0; size_of::<Bits>()];
    value.write_to_slice_le(&mut bytes);
    Bits::from_le_bytes(bytes)
}

fn value_of(bits: Bits, ty: clif::Type) -> DataValue {
    DataValue::read_from_slice_le(&bits.to_le_bytes(), ty)
}

impl Body for ClifBody<'_> {
    fn is_for(&self, method: MethodId, osr: Option<Bci>) -> bool {
        self.method == method && self.osr == osr
    }

    fn run(&self, machine: &mut Machine, values: Vec<Bits>) -> Result<Leaving, Stop> {
        let mut interpreter = InterpreterState::default();
        interpreter.push_frame(self.function);
        let mut run = Run { body: self, machine, interpreter, outside: HashMap::new(), activation: None };
        run.lay_out_cells();
        run.take_state();
        let args = run.arguments(&values);
        run.activation = Some(Activation { args: args[1..].to_vec(), ..Activation::default() });
        let leaving = run.blocks(args);
        run.give_state();
        if leaving.is_ok() {
            self.activations.borrow_mut().extend(run.activation);
        }
        leaving
    }
}

/// The make-believe address space.
impl Run<'_, '_, '_> {
    fn put(&mut self, address: u64, len: usize, bits: impl Into<Bits>) {
        self.outside.extend((address..).zip(bits.into().to_le_bytes()).take(len));
    }

    fn get(&self, address: u64, len: usize) -> Bits {
        let byte = |index: u64| self.outside.get(&(address + index)).copied().unwrap_or(0);
        (0..len as u64).rev().fold(0, |high, index| high << 8 | Bits::from(byte(index)))
    }

    /// A cell's entry is simply the number of its slot.
    fn lay_out_cells(&mut self) {
        let declared = self.machine.program.declarations();
        for slot in (0..Slot::from(MethodId::new(declared.methods.len())).0).map(Slot) {
            let field = |offset: usize| in_context(offset::cell(slot)) + offset as u64;
            let signature = slot.method().map_or(u32::MAX, |method| declared.method(method).signature.0);
            self.put(field(offset_of!(Cell, entry)), 8, slot.0);
            self.put(field(offset_of!(Cell, signature)), 4, signature);
        }
    }

    fn take_state(&mut self) {
        for (index, bits) in self.machine.state.globals.clone().into_iter().enumerate() {
            self.put(in_context(offset::global(GlobalId::new(index))), size_of::<Bits>(), bits);
        }
        for (index, table) in self.machine.state.tables.entries.clone().into_iter().enumerate() {
            let view = in_context(offset::table(TableId::new(index)));
            let entries = TABLES + index as u64 * TABLE_ROOM;
            self.put(view + offset_of!(TableView, entries) as u64, 8, entries);
            self.put(view + offset_of!(TableView, len) as u64, 8, table.len() as u64);
            for (address, entry) in (entries..).step_by(size_of::<u32>()).zip(table) {
                self.put(address, size_of::<u32>(), entry);
            }
        }
        self.put(in_context(offset::MEMORY_BYTES), 8, self.machine.state.memory.len() as u64);
        self.put(in_context(offset::STRESS), 8, self.machine.stress);
        let top = self.machine.state.heap.top;
        self.put(in_context(offset::HEAP_BASE), 8, HEAP);
        self.put(in_context(offset::HEAP_TOP), 4, top);
        self.put(in_context(offset::HEAP_LIMIT), 4, if self.body.allocates_inline { HEAP_END } else { top });
        self.fill_free_heap(LITTER);
    }

    fn give_state(&mut self) {
        for index in 0..self.machine.state.globals.len() {
            let bits = self.get(in_context(offset::global(GlobalId::new(index))), size_of::<Bits>());
            self.machine.state.globals[index] = bits;
        }
        self.machine.stress = self.get(in_context(offset::STRESS), 8) as u64;
        self.machine.state.heap.top = HEAP_END.min(self.get(in_context(offset::HEAP_TOP), 4) as u32);
        self.fill_free_heap(0);
    }

    /// A real nursery holds what dead objects have left there, and the evaluator's own allocations count on zeroes.
    fn fill_free_heap(&mut self, byte: u8) {
        let heap = &mut self.machine.state.heap;
        // It fails only at the very end of the heap, where the evaluator is about to give up.
        let _ = heap.memory.write(heap.top.into(), &[byte; LITTERED_BYTES]);
    }

    /// An access through null faults, and its instruction says which trap that is. One that strays from all that a VM
    /// reserves is a crash.
    fn check_access(&mut self, inst: clif::Inst, address: u64) -> Result<(), Stop> {
        if address >= FIRST_CARD {
            self.activation = None;
        }
        let no_trap = || Stop::Trap("a fault that is no trap".into());
        if (FIXED_CONTEXT + MEMORY_REACH..FIRST_CARD).contains(&address) || address >= HEAP + u64::from(HEAP_END) {
            return Err(no_trap());
        }
        if !(HEAP..HEAP + u64::from(NULL_GUARD)).contains(&address) {
            return Ok(());
        }
        let dfg = &self.body.function.dfg;
        let trap = dfg.insts[inst].memflags_trap_code(dfg).and_then(trap_of);
        Err(trap.map_or_else(no_trap, Stop::from))
    }

    fn load(&mut self, address: u64, len: usize) -> Result<Bits, Stop> {
        let mut bytes = [0; size_of::<Bits>()];
        match address {
            FIXED_CONTEXT..FIRST_CARD => self.machine.state.memory.read(address - FIXED_CONTEXT, &mut bytes[..len])?,
            HEAP.. => self.machine.state.heap.memory.read(address - HEAP, &mut bytes[..len])?,
            _ => bytes = self.get(address, len).to_le_bytes(),
        }
        if let Some(activation) = self.activation.as_mut().filter(|_| address >= FRAME) {
            for (place, byte) in (address as i64 - FIXED_CONTEXT as i64..).zip(bytes).take(len) {
                if !activation.written.contains_key(&place) {
                    activation.read.insert(place, byte);
                }
            }
        }
        Ok(Bits::from_le_bytes(bytes))
    }

    fn store(&mut self, address: u64, len: usize, bits: Bits) -> Result<(), Stop> {
        let bytes = &bits.to_le_bytes()[..len];
        match address {
            FIXED_CONTEXT..FIRST_CARD => self.machine.state.memory.write(address - FIXED_CONTEXT, bytes)?,
            HEAP.. => self.machine.state.heap.memory.write(address - HEAP, bytes)?,
            _ => self.put(address, len, bits),
        }
        if let Some(activation) = self.activation.as_mut().filter(|_| address >= FRAME) {
            activation.written.extend((address as i64 - FIXED_CONTEXT as i64..).zip(bits.to_le_bytes()).take(len));
        }
        Ok(())
    }
}

/// The calling convention.
impl Run<'_, '_, '_> {
    /// Puts every word in its transfer slot, and returns them.
    fn hand_over(&mut self, types: &[Type], values: &[Bits]) -> Vec<u64> {
        let words = to_words(types, values);
        for (index, &word) in words.iter().enumerate() {
            self.put(in_context(offset::transfer(index)), 8, word);
        }
        words
    }

    fn receive(&self, types: &[Type], in_registers: &[u64]) -> Vec<Bits> {
        let in_slots = (in_registers.len()..).map(|index| self.get(in_context(offset::transfer(index)), 8) as u64);
        from_words(types, in_registers.iter().copied().chain(in_slots))
    }

    fn arguments(&mut self, values: &[Bits]) -> Vec<DataValue> {
        let method = self.body.method;
        let mut words = vec![FIXED_CONTEXT];
        if self.body.osr.is_some() {
            for (address, word) in (FRAME..).step_by(8).zip(to_words(&self.machine.code(method).regs, values)) {
                self.put(address, 8, word);
            }
            words.push(FRAME);
        } else {
            words.extend(self.hand_over(&self.machine.program.declarations().signature(method).params, values));
        }
        let params = self.body.function.signature.params.iter();
        params.zip(words).map(|(param, word)| value_of(word.into(), param.value_type)).collect()
    }

    /// Calls the cell whose entry this is. Returns the word that comes back in a register.
    fn call(&mut self, entry: u64, words: &[u64]) -> Result<u64, Stop> {
        self.activation = None;
        self.give_state();
        let slot = Slot(entry as u32);
        let declared = self.machine.program.declarations();
        let (types, result) = match (slot.helper(), slot.method()) {
            (Some(helper), _) => self.call_helper(helper, words),
            (None, Some(callee)) if callee.index() < declared.methods.len() => {
                let signature = declared.signature(callee);
                let args = self.receive(&signature.params, words);
                (signature.results.clone(), self.machine.call(callee, args))
            }
            (None, _) => return Err(Stop::Trap("a call of no method".into())),
        };
        self.take_state();
        Ok(self.hand_over(&types, &result?).first().copied().unwrap_or(0))
    }

    /// Returns the types of the results too.
    fn call_helper(&mut self, helper: Helper, words: &[u64]) -> (Vec<Type>, Returned) {
        let declared = self.machine.program.declarations();
        let word = |index: usize| words.get(index).map_or(0, |&word| word as u32);
        let form = || Caught::from_repr(word(1)).expect("code passes one of them");
        match helper {
            Helper::Builtin(op) => {
                let items = [word(REGISTER_ARGS - 2), word(REGISTER_ARGS - 1)];
                let result = self.machine.builtin(op, items, &[0, 1, 2].map(|index| word(index).into()));
                (vec![Type::I32], result.map(|result| vec![result]))
            }
            Helper::Deopt => {
                let frames = self.frames(&self.body.exits[word(0) as usize]);
                (declared.signature(self.body.method).results.clone(), self.machine.deoptimise(frames))
            }
            Helper::Throw => {
                let tag = TagId(word(0));
                let payload = self.receive(&declared.tags[tag.index()].payload, &[]);
                (Vec::new(), Err(self.machine.throw(tag, payload)))
            }
            Helper::ThrowRef => (Vec::new(), Err(self.machine.throw_again(form(), word(0).into()))),
            Helper::Catch => {
                let tag = (word(0) != ANY_TAG).then(|| TagId(word(0)));
                (declared.caught_types(tag, form()), self.machine.catch(tag, form()))
            }
            Helper::Allocate => {
                let object = match Shape::of(declared, Header(word(0)), word(1)) {
                    Some(shape) => self.machine.make(shape, &[]),
                    None => Err(Stop::Trap("an allocation of no class".into())),
                };
                (vec![Type::I32], object.map(|object| vec![object.into()]))
            }
            Helper::Array(helper) => {
                (vec![Type::I32], self.machine.array_helper(helper, words).map(|array| vec![array.into()]))
            }
            Helper::Reserve | Helper::MethodEnter | Helper::MethodExit | Helper::MethodReplaced => {
                (Vec::new(), Ok(Vec::new()))
            }
            Helper::Tick | Helper::BaselineTick | Helper::Unary | Helper::Binary | Helper::Vector => {
                unreachable!("no body from Cranelift calls these")
            }
            Helper::InterpFault | Helper::Strike => (Vec::new(), Err(Stop::Trap("a planted crash".into()))),
        }
    }

    /// Innermost first.
    fn frames(&self, exit: &Exit) -> Vec<BytecodeFrame> {
        let type_of = |method: MethodId, reg: usize| self.machine.code(method).regs[reg];
        let mut types = Vec::new();
        for state in &exit.frames {
            types.extend(state.live.iter().map(|reg| type_of(state.method, reg.index())));
        }
        let mut values = self.receive(&types, &[]).into_iter();
        let mut frames = Vec::new();
        for state in &exit.frames {
            let empty = BytecodeFrame::new(state.method, self.machine.code(state.method), Vec::new());
            let mut frame = BytecodeFrame { bci: state.bci, ..empty };
            for (reg, value) in state.live.iter().zip(&mut values) {
                frame.regs[reg.index()] = value;
            }
            frames.insert(0, frame);
        }
        frames
    }

    fn returning(&self, in_register: Option<u64>) -> Next {
        let types = &self.machine.program.declarations().signature(self.body.method).results;
        Next::Leave(Leaving::Return(self.receive(types, in_register.as_slice())))
    }
}

/// The instructions.
impl Run<'_, '_, '_> {
    fn blocks(&mut self, mut args: Vec<DataValue>) -> Result<Leaving, Stop> {
        let function = self.body.function;
        let mut block = function.layout.entry_block().expect("a body has code");
        loop {
            self.interpreter.current_frame_mut().set_all(function.dfg.block_params(block), args.clone());
            for inst in function.layout.block_insts(block) {
                self.machine.burn(1)?;
                match self.inst(inst)? {
                    Next::Inst => {}
                    Next::Block(next, values) => (block, args) = (next, values),
                    Next::Leave(leaving) => return Ok(leaving),
                }
            }
        }
    }

    fn value(&self, value: clif::Value) -> DataValue {
        self.interpreter.current_frame().get(value).clone()
    }

    fn word(&self, value: clif::Value) -> u64 {
        bits_of(&self.value(value)) as u64
    }

    /// To the instruction's result, if it has one.
    fn assign(&mut self, inst: clif::Inst, bits: Bits) {
        let dfg = &self.body.function.dfg;
        if let Some(&result) = dfg.inst_results(inst).first() {
            self.interpreter.current_frame_mut().set(result, value_of(bits, dfg.value_type(result)));
        }
    }

    fn inst(&mut self, inst: clif::Inst) -> Result<Next, Stop> {
        let dfg = &self.body.function.dfg;
        let data = dfg.insts[inst];
        match data {
            InstructionData::Load { opcode, arg, offset, .. } => {
                let len = access_bytes(opcode, dfg.value_type(dfg.first_result(inst)));
                let address = self.word(arg).wrapping_add_signed(offset.into());
                self.check_access(inst, address)?;
                let mut bits = self.load(address, len)?;
                if matches!(opcode, Opcode::Sload8 | Opcode::Sload16 | Opcode::Sload32) {
                    let unused = Bits::BITS as usize - 8 * len;
                    bits = ((bits as i128) << unused >> unused) as Bits;
                }
                self.assign(inst, bits);
            }
            InstructionData::Store { opcode, args: [value, base], offset, .. } => {
                let address = self.word(base).wrapping_add_signed(offset.into());
                self.check_access(inst, address)?;
                self.store(address, access_bytes(opcode, dfg.value_type(value)), bits_of(&self.value(value)))?;
            }
            _ if data.opcode().is_call() => return self.call_inst(inst),
            _ if data.opcode() == Opcode::SequencePoint => {}
            _ => return self.ask_cranelift(inst),
        }
        Ok(Next::Inst)
    }

    fn call_inst(&mut self, inst: clif::Inst) -> Result<Next, Stop> {
        let dfg = &self.body.function.dfg;
        let mut words: Vec<u64> = dfg.inst_args(inst).iter().map(|&arg| self.word(arg)).collect();
        if dfg.insts[inst].opcode() == Opcode::TryCallIndirect {
            words.drain(1..1 + self.body.architecture.padding_with_handler());
        }
        let [entry, _context, args @ ..] = &words[..] else { unreachable!("every call is through a cell") };
        let result = self.call(*entry, args);
        if let InstructionData::TryCallIndirect { exception, .. } = dfg.insts[inst] {
            let table = &dfg.exception_tables[exception];
            return match result {
                Ok(word) => Ok(self.edge(*table.normal_return(), word)),
                Err(Stop::Thrown) => Ok(self.edge(table.all_branches()[0], 0)),
                Err(stop) => Err(stop),
            };
        }
        if dfg.insts[inst].opcode() == Opcode::ReturnCallIndirect {
            return Ok(self.returning(Some(result?)));
        }
        self.assign(inst, result?.into());
        Ok(Next::Inst)
    }

    /// An edge out of a call that has returned `word`.
    fn edge(&self, edge: BlockCall, word: u64) -> Next {
        let dfg = &self.body.function.dfg;
        let block = edge.block(&dfg.value_lists);
        let mut args = Vec::new();
        for (arg, &param) in edge.args(&dfg.value_lists).zip(dfg.block_params(block)) {
            args.push(match arg {
                BlockArg::Value(value) => self.value(value),
                BlockArg::TryCallRet(_) | BlockArg::TryCallExn(_) => value_of(word.into(), dfg.value_type(param)),
            });
        }
        Next::Block(block, args)
    }

    /// Panics where Cranelift's interpreter cannot go on, as it does itself for what it lacks.
    fn ask_cranelift(&mut self, inst: clif::Inst) -> Result<Next, Stop> {
        let dfg = &self.body.function.dfg;
        let flow = step(&mut self.interpreter, DfgInstructionContext::new(inst, dfg));
        Ok(match flow.expect("Cranelift's interpreter takes the instruction") {
            ControlFlow::Assign(values) => {
                self.interpreter.current_frame_mut().set_all(dfg.inst_results(inst), values.to_vec());
                Next::Inst
            }
            ControlFlow::Continue => Next::Inst,
            ControlFlow::ContinueAt(block, args) => Next::Block(block, args.to_vec()),
            ControlFlow::Return(values) => {
                if let Some(activation) = &mut self.activation {
                    activation.result = values.first().cloned();
                }
                self.returning(values.first().map(|value| bits_of(value) as u64))
            }
            ControlFlow::Trap(CraneliftTrap::User(code)) => {
                return Err(trap_of(code).map_or(Stop::Trap(code.to_string()), Stop::from));
            }
            ControlFlow::Trap(other) => return Err(Stop::Trap(other.to_string())),
            ControlFlow::Call(..) | ControlFlow::ReturnCall(..) => unreachable!("`call_inst` has these"),
        })
    }
}

fn access_bytes(opcode: Opcode, in_register: clif::Type) -> usize {
    let in_memory = match opcode {
        Opcode::Uload8 | Opcode::Sload8 | Opcode::Istore8 => types::I8,
        Opcode::Uload16 | Opcode::Sload16 | Opcode::Istore16 => types::I16,
        Opcode::Uload32 | Opcode::Sload32 | Opcode::Istore32 => types::I32,
        _ => in_register,
    };
    in_memory.bytes() as usize
}
