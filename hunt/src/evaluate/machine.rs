//! Runs bytecode, one instruction at a time. A call is a call in Rust, and all that ends one early is a [`Stop`].

use super::heap::Shape;
use super::memory::Bits;
use super::state::{State, from_words, to_words};
use reprise_abi::{Trap, arch};
use reprise_bytecode::{
    Bci, Builtin, Caught, Code, Inst, MethodId, Operand, Program, StandardHost, TagId, Type, Value, printable, text,
    word_types,
};
use reprise_vm::hosts::tape::{HostCall, Outcome};

/// Every tier has room for this many calls of ordinary size.
pub const DEEPEST: u32 = 50_000;

/// As in the VM, so that a program which shows the number of an exception shows the same.
const NUMBER_STRIDE: u32 = 0x9e37_79b1;

pub struct Machine<'a> {
    pub program: &'a Program,
    pub state: State,
    /// About one for each instruction.
    pub fuel: u64,
    pub output: String,
    /// If there is one, calls may nest more deeply than in a test: until Rust's own stack has come down to this address.
    pub stack_floor: Option<u64>,
    /// If there is one, it answers every host call.
    pub tape: Option<&'a [HostCall]>,
    pub watcher: Option<&'a mut dyn Watcher>,
    pub bodies: Vec<&'a dyn Body>,
    /// The chances to deoptimise under stress.
    pub stress: u64,
    pub deoptimisations: u64,
    /// The frames that a trap has ended, innermost first.
    pub trap_stack: Vec<(MethodId, Bci)>,
    depth: u32,
    pub in_flight: Option<Exception>,
    /// Those that the program has numbers for.
    caught: Vec<Exception>,
}

#[derive(Clone)]
pub struct Exception {
    pub tag: TagId,
    pub payload: Vec<Bits>,
}

#[derive(Clone)]
pub struct BytecodeFrame {
    pub method: MethodId,
    pub bci: Bci,
    pub regs: Vec<Bits>,
}

pub enum Stop {
    Trap(String),
    Exit(i32),
    /// An exception is in flight.
    Thrown,
    /// Out of fuel or of heap, too deep, or asked to by the watcher.
    GaveUp,
}

impl From<Trap> for Stop {
    fn from(trap: Trap) -> Stop {
        Stop::Trap(trap.to_string())
    }
}

pub type Returned = Result<Vec<Bits>, Stop>;

/// How a frame ends.
pub enum Leaving {
    Return(Vec<Bits>),
    TailCall(MethodId, Vec<Bits>),
}

/// What is left to do of an instruction.
pub(super) enum Next {
    At(Bci),
    Call(MethodId, Vec<Bits>),
    /// The results of one that may throw.
    Receive(Returned),
    Leave(Leaving),
}

/// `depth` counts the calls that are in progress.
pub trait Watcher {
    fn before(&mut self, frame: &BytecodeFrame, depth: u32, state: &State) -> Result<(), Stop>;

    /// The instruction at `bci` has ended, and the frame goes on.
    fn after(&mut self, _bci: Bci, _frame: &BytecodeFrame, _state: &State) {}

    fn calling(&mut self, _method: MethodId, _args: &[Bits], _state: &State) {}

    /// The latest call that is in progress has ended.
    fn called(&mut self, _result: &Returned, _state: &State) {}
}

/// A compiled form of a method, which runs in the place of its bytecode.
pub trait Body {
    fn is_for(&self, method: MethodId, osr: Option<Bci>) -> bool;

    /// An OSR body gets all the registers of the frame, and any other the arguments.
    fn run(&self, machine: &mut Machine, values: Vec<Bits>) -> Result<Leaving, Stop>;
}

impl BytecodeFrame {
    pub fn new(method: MethodId, code: &Code, mut args: Vec<Bits>) -> BytecodeFrame {
        args.resize(code.regs.len(), 0);
        BytecodeFrame { method, bci: Bci::ENTRY, regs: args }
    }

    #[inline]
    pub fn get(&self, operand: Operand) -> Bits {
        match operand {
            Operand::Reg(reg) => self.regs[reg.index()],
            Operand::Const(value) => value.bits().into(),
        }
    }

    pub fn get_all(&self, operands: &[Operand]) -> Vec<Bits> {
        operands.iter().map(|&operand| self.get(operand)).collect()
    }

    /// Goes on after an instruction that may throw.
    fn receive(&mut self, inst: &Inst, result: Returned) -> Result<(), Stop> {
        match (result, inst.handler()) {
            (Ok(values), _) => {
                for (dst, value) in inst.defs().iter().zip(values) {
                    self.regs[dst.index()] = value;
                }
                self.bci = self.bci.next();
            }
            (Err(Stop::Thrown), Some(handler)) => self.bci = handler,
            (Err(stop), _) => return Err(stop),
        }
        Ok(())
    }
}

impl<'a> Machine<'a> {
    pub fn new(program: &'a Program, state: State, fuel: u64) -> Machine<'a> {
        Machine {
            program,
            state,
            fuel,
            output: String::new(),
            stack_floor: None,
            tape: None,
            watcher: None,
            bodies: Vec::new(),
            stress: 0,
            deoptimisations: 0,
            trap_stack: Vec::new(),
            depth: 0,
            in_flight: None,
            caught: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn burn(&mut self, fuel: u64) -> Result<(), Stop> {
        self.fuel = self.fuel.checked_sub(fuel).ok_or(Stop::GaveUp)?;
        Ok(())
    }

    pub(super) fn code(&self, method: MethodId) -> &'a Code {
        self.program.code(method).expect("a frame's method has code")
    }

    fn body(&self, method: MethodId, osr: Option<Bci>) -> Option<&'a dyn Body> {
        self.bodies.iter().copied().find(|body| body.is_for(method, osr))
    }

    pub fn call(&mut self, method: MethodId, args: Vec<Bits>) -> Returned {
        let has_room = match self.stack_floor {
            Some(floor) => arch::stack_pointer() > floor,
            None => self.depth < DEEPEST,
        };
        if !has_room {
            return Err(Stop::GaveUp);
        }
        if let Some(watcher) = &mut self.watcher {
            watcher.calling(method, &args, &self.state);
        }
        self.depth += 1;
        let result = self.follow_tail_calls(Leaving::TailCall(method, args));
        self.depth -= 1;
        if let Some(watcher) = &mut self.watcher {
            watcher.called(&result, &self.state);
        }
        result
    }

    fn follow_tail_calls(&mut self, mut leaving: Leaving) -> Returned {
        loop {
            let (method, args) = match leaving {
                Leaving::Return(results) => return Ok(results),
                Leaving::TailCall(method, args) => (method, args),
            };
            let Some(code) = self.program.code(method) else { return self.call_host(method, &args) };
            leaving = match self.body(method, None) {
                Some(body) => body.run(self, args)?,
                None => self.resume(&mut BytecodeFrame::new(method, code, args))?,
            };
        }
    }

    /// Runs a frame to its end, and then any tail call that it has made.
    pub fn finish(&mut self, frame: &mut BytecodeFrame) -> Returned {
        match self.resume(frame)? {
            Leaving::Return(results) => Ok(results),
            Leaving::TailCall(method, args) => self.call(method, args),
        }
    }

    /// Runs the frames of a deoptimisation, which are given innermost first. The innermost is before its instruction,
    /// and the others are in their calls.
    pub(super) fn deoptimise(&mut self, frames: Vec<BytecodeFrame>) -> Returned {
        self.deoptimisations += 1;
        let mut returned: Option<Returned> = None;
        for mut frame in frames {
            let inst = &self.code(frame.method).insts[frame.bci.index()];
            returned = Some(match returned {
                Some(result) if inst.is_tail_call() => result,
                Some(result) => match frame.receive(inst, result) {
                    Ok(()) => self.finish(&mut frame),
                    Err(stop) => Err(self.ended(&frame, stop)),
                },
                None => self.finish(&mut frame),
            });
        }
        returned.unwrap_or(Err(Stop::GaveUp))
    }

    fn ended(&mut self, frame: &BytecodeFrame, stop: Stop) -> Stop {
        if let Stop::Trap(_) = stop {
            self.trap_stack.push((frame.method, frame.bci));
        }
        stop
    }

    fn resume(&mut self, frame: &mut BytecodeFrame) -> Result<Leaving, Stop> {
        let code = self.code(frame.method);
        loop {
            self.burn(1)?;
            if let Some(watcher) = &mut self.watcher {
                watcher.before(frame, self.depth, &self.state)?;
            }
            let bci = frame.bci;
            let inst = code.inst(bci);
            match self.execute(inst, frame).map_err(|stop| self.ended(frame, stop))? {
                Next::At(next) => frame.bci = next,
                Next::Call(callee, args) => {
                    let result = self.call(callee, args);
                    frame.receive(inst, result).map_err(|stop| self.ended(frame, stop))?;
                }
                Next::Receive(result) => frame.receive(inst, result).map_err(|stop| self.ended(frame, stop))?,
                Next::Leave(leaving) => return Ok(leaving),
            }
            if let Some(watcher) = &mut self.watcher {
                watcher.after(bci, frame, &self.state);
            }
            if frame.bci <= bci
                && let Some(body) = self.body(frame.method, Some(frame.bci))
            {
                return body.run(self, frame.regs.clone());
            }
        }
    }

    pub(super) fn builtin(&mut self, op: Builtin, items: [u32; 2], args: &[Bits]) -> Result<Bits, Stop> {
        let operands = [0, 1, 2].map(|index| args.get(index).map_or(0, |&arg| arg as u32));
        let result = self.state.builtin(self.program, op, items, operands)?;
        // The last of three operands is a count.
        if op.operands() == 3 {
            self.burn(u64::from(operands[2]) / 16)?;
        }
        Ok(result.into())
    }

    pub(super) fn throw(&mut self, tag: TagId, payload: Vec<Bits>) -> Stop {
        self.in_flight = Some(Exception { tag, payload });
        Stop::Thrown
    }

    /// `form` says whether `exception` is a number or a reference.
    pub(super) fn throw_again(&mut self, form: Caught, exception: Bits) -> Stop {
        if exception == 0 {
            return Trap::NullException.into();
        }
        if form == Caught::Number {
            let found = (0..self.caught.len()).rfind(|&index| number_of(index) == exception);
            let Some(index) = found else { return Trap::BadException.into() };
            self.in_flight = Some(self.caught[index].clone());
            return Stop::Thrown;
        }
        let object = exception as u32;
        let Ok(shape @ Shape::Exception(tag)) = self.shape(object) else { return Trap::BadException.into() };
        let members = shape.members(self.program.declarations(), object);
        let payload = members.map(|member| self.state.heap.get(member)).collect();
        self.throw(tag, payload)
    }

    pub(super) fn catch(&mut self, tag: Option<TagId>, gives: Caught) -> Returned {
        if self.in_flight.is_none() {
            return Err(Stop::GaveUp);
        }
        let exception = self.in_flight.take_if(|thrown| tag.is_none_or(|tag| tag == thrown.tag)).ok_or(Stop::Thrown)?;
        let mut results = if tag.is_some() { exception.payload.clone() } else { Vec::new() };
        match gives {
            Caught::Nothing => {}
            Caught::Number => {
                results.push(number_of(self.caught.len()));
                self.caught.push(exception);
            }
            Caught::Reference => results.push(self.make(Shape::Exception(exception.tag), &exception.payload)?.into()),
        }
        Ok(results)
    }

    /// The trap's message for the exception in flight. How that shows a reference is the VM's own affair.
    pub(super) fn uncaught(&self) -> Option<String> {
        let Some(Exception { tag, payload }) = &self.in_flight else { return Some(String::new()) };
        let tag = &self.program.declarations().tags[tag.index()];
        if tag.payload.iter().any(|ty| matches!(ty, Type::Ref(_))) {
            return None;
        }
        let words = word_types(&tag.payload).zip(to_words(&tag.payload, payload));
        let words: Vec<Value> = words.map(|(ty, word)| Value::from_bits(ty, word)).collect();
        let payload = text::show_values(&tag.payload, &words).join(", ");
        Some(format!("{} {}({payload})", Trap::UncaughtException, printable(&tag.name)))
    }

    /// Without a tape there are only the functions with which a test shows what it has found.
    fn call_host(&mut self, method: MethodId, args: &[Bits]) -> Returned {
        let declared = self.program.declarations();
        if let Some(tape) = self.tape {
            let call = tape.get(self.state.host_calls).filter(|call| call.function == method).ok_or(Stop::GaveUp)?;
            return self.play(call);
        }
        let import = declared.method(method).import.as_ref().expect("it has no code");
        let arg = args.first().map_or(0, |&arg| arg as u64);
        self.output += &match import.field.parse() {
            Ok(StandardHost::PrintI32) => format!("{}\n", arg as i32),
            Ok(StandardHost::PrintI64) => format!("{}\n", arg as i64),
            Ok(StandardHost::PrintF64) => format!("{:?}\n", f64::from_bits(arg)),
            Ok(StandardHost::Exit) => return Err(Stop::Exit(i32::from(arg as u8))),
            Ok(_) | Err(_) => return Err(Stop::GaveUp),
        };
        Ok(Vec::new())
    }

    fn play(&mut self, call: &HostCall) -> Returned {
        self.state.host_calls += 1;
        for place in &call.read {
            self.state.memory.note_read(place);
        }
        for (address, bytes) in &call.written {
            self.state.memory.write(*address as u64, bytes)?;
        }
        match &call.outcome {
            Outcome::Returned(words) => {
                let types = &self.program.declarations().signature(call.function).results;
                // A tape has the host's name for an object, and not the object.
                if types.iter().any(|ty| ty.is_traced()) {
                    return Err(Stop::GaveUp);
                }
                Ok(from_words(types, words.iter().copied()))
            }
            Outcome::Exited(status) => Err(Stop::Exit(*status)),
            Outcome::Trapped(message) => Err(Stop::Trap(message.clone())),
        }
    }
}

fn number_of(caught: usize) -> Bits {
    NUMBER_STRIDE.wrapping_mul(caught as u32 + 1).into()
}
