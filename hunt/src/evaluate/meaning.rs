//! What each instruction of the bytecode and of the IR does. Arithmetic goes by the instruction table's own meanings, as
//! under `exact-nans`.

use super::graph::{End, Run};
use super::machine::{BytecodeFrame, Leaving, Machine, Next, Stop};
use super::memory::Bits;
use super::state::{callee, referenced};
use reprise_abi::Trap;
use reprise_bytecode::nans::exact_lanes;
use reprise_bytecode::{BinaryOp, Callee, Caught, Inst, Operand, Type, UnaryOp, V128, Value, VectorOp};
use reprise_ir::{Op, Probe};
use std::ops::ControlFlow::{self, Break, Continue};

impl Machine<'_> {
    pub(super) fn execute(&mut self, inst: &Inst, frame: &mut BytecodeFrame) -> Result<Next, Stop> {
        let next = Next::At(frame.bci.next());
        let result = match *inst {
            Inst::Move { src, .. } => frame.get(src),
            Inst::Unary { op, a, .. } => unary(op, frame.get(a))?,
            Inst::Binary { op, a, b, .. } => binary(op, frame.get(a), frame.get(b))?,
            Inst::Vector { op, ref args, .. } => vector(op, &frame.get_all(args)),
            Inst::Select { ref operands, .. } => {
                let [condition, a, b] = **operands;
                frame.get(if frame.get(condition) != 0 { a } else { b })
            }
            Inst::Load { op, address, offset, .. } => self.state.load(op, frame.get(address), offset)?,
            Inst::Store { op, address, offset, value } => {
                self.state.store(op, frame.get(address), offset, frame.get(value))?;
                return Ok(next);
            }
            Inst::GlobalGet { global, .. } => self.state.globals[global.index()],
            Inst::GlobalSet { global, value } => {
                self.state.globals[global.index()] = frame.get(value);
                return Ok(next);
            }
            Inst::Ref { method, .. } => method.reference().into(),
            Inst::Builtin { op, items, ref args, .. } => self.builtin(op, items, &frame.get_all(args))?,
            Inst::Object { op, ref args, .. } => self.object(op, &frame.get_all(args))?,
            Inst::Call(ref call) => {
                let callee = match call.callee {
                    Callee::Direct(method) => method,
                    Callee::Reference { method, signature } => {
                        referenced(self.program, callee(frame.get(method))?, signature)?
                    }
                    Callee::Indirect { table, index, signature } => {
                        referenced(self.program, self.state.table_entry(table, frame.get(index))?, signature)?
                    }
                };
                let args = frame.get_all(&call.args);
                if call.is_tail() {
                    return Ok(Next::Leave(Leaving::TailCall(callee, args)));
                }
                return Ok(Next::Call(callee, args));
            }
            Inst::Throw(ref throw) => {
                let args = frame.get_all(&throw.args);
                let stop = match (throw.tag, throw.args.first()) {
                    (Some(tag), _) => self.throw(tag, args),
                    (None, Some(&Operand::Reg(reg))) => {
                        self.throw_again(Caught::for_type(self.code(frame.method).regs[reg.index()]), args[0])
                    }
                    // A constant is null, or else a number.
                    (None, _) => self.throw_again(Caught::Number, args[0]),
                };
                return Ok(Next::Receive(Err(stop)));
            }
            Inst::Catch(ref catch) => return Ok(Next::Receive(self.catch(catch.tag, catch.gives))),
            Inst::Br { target } => return Ok(Next::At(target)),
            Inst::BrIf { cond, when, target } if (frame.get(cond) != 0) == when => return Ok(Next::At(target)),
            Inst::BrIf { .. } => return Ok(next),
            Inst::BrTable { index, ref targets } => {
                return Ok(Next::At(targets[(frame.get(index) as usize).min(targets.len() - 1)]));
            }
            Inst::Ret { ref values } => return Ok(Next::Leave(Leaving::Return(frame.get_all(values)))),
            Inst::Unreachable => return Err(Trap::Unreachable.into()),
        };
        if let [dst] = inst.defs() {
            frame.regs[dst.index()] = result;
        }
        Ok(next)
    }
}

impl Run<'_> {
    /// Gives the instruction's results, or else ends the block.
    pub(super) fn execute(
        &mut self,
        machine: &mut Machine,
        inst: reprise_ir::Inst,
        mut args: Vec<Bits>,
    ) -> Result<ControlFlow<End, Vec<Bits>>, Stop> {
        let graph = self.graph;
        let leave = |leaving| Ok(Break(End::Leave(leaving)));
        let edge = |index| Ok(Break(End::Edge(index)));
        let mut results = Vec::new();
        match graph[inst].op {
            Op::Unary(op) => results.push(unary(op, args[0])?),
            Op::Binary(op) => results.push(binary(op, args[0], args[1])?),
            Op::Vector(op) => results.push(vector(op, &args)),
            Op::Select(_) => results.push(if args[0] != 0 { args[1] } else { args[2] }),
            Op::Opaque(_) => results.push(args[0]),
            Op::Load { op, offset } => results.push(machine.state.load(op, args[0], offset)?),
            Op::Store { op, offset } => machine.state.store(op, args[0], offset, args[1])?,
            Op::GlobalGet(global) | Op::GlobalConst(global) => results.push(machine.state.globals[global.index()]),
            Op::GlobalSet(global) => machine.state.globals[global.index()] = args[0],
            Op::Ref(method) => results.push(method.reference().into()),
            Op::Builtin { op, items } => results.push(machine.builtin(op, items, &args)?),
            Op::Call(callee) => results = machine.call(callee, args)?,
            Op::TableEntry(table) => results.push(machine.state.table_entry(table, args[0])?),
            Op::CallRef(signature) => {
                let callee = referenced(machine.program, args.remove(0), signature)?;
                results = machine.call(callee, args)?;
            }
            Op::Callee => results.push(callee(args[0])?),
            Op::Object(op) | Op::Reserved(op) => results.push(machine.object(op, &args)?),
            // Compiled code would go on with whatever lies there, so this must not pass for the program's own trap.
            Op::InBounds(op) => results.push(machine.object(op, &args).map_err(|stop| match stop {
                Stop::Trap(trap) => Stop::Trap(format!("an access that checks nothing would meet: {trap}")),
                other => other,
            })?),
            Op::Barrier(_) | Op::Reserve { .. } => {}
            Op::Throw(tag) => return Err(machine.throw(tag, args)),
            Op::ThrowRef(form) => return Err(machine.throw_again(form, args[0])),
            Op::Catch { tag, gives } => results = machine.catch(tag, gives)?,
            Op::OsrGet { reg, .. } => results.push(self.taken_over[reg.index()]),
            Op::SlotGet { reg, .. } => results.push(self.slots.get(&reg).copied().unwrap_or(0)),
            Op::SlotSet { reg, .. } => _ = self.slots.insert(reg, args[0]),
            Op::Probe(Probe::StressDue { period }) => {
                machine.stress += 1;
                results.push(machine.stress.is_multiple_of(period.into()).into());
            }
            Op::Probe(Probe::Crash(_)) => return Err(Stop::Trap("a planted crash".into())),
            Op::Probe(
                Probe::Enter { .. } | Probe::Exit { .. } | Probe::Replaced { .. } | Probe::CountOperations(_),
            ) => {}

            Op::Jump => return edge(0),
            Op::Branch { when } => return edge(if (args[0] != 0) == when { 0 } else { 1 }),
            Op::Switch => return edge((args[0] as usize).min(graph.edges(graph.block_of(inst)).len() - 1)),
            Op::IfThrew => return edge(1),
            Op::Return => return leave(Leaving::Return(args)),
            Op::TailCall(callee) => return leave(Leaving::TailCall(callee, args)),
            Op::TailCallRef(signature) => {
                let callee = referenced(machine.program, args.remove(0), signature)?;
                return leave(Leaving::TailCall(callee, args));
            }
            Op::Deopt { .. } => return leave(self.leave_by(machine, graph[inst].state.ok_or(Stop::GaveUp)?)?),
            Op::Unreachable => return Err(Trap::Unreachable.into()),
        }
        Ok(Continue(results))
    }
}

fn unary(op: UnaryOp, a: Bits) -> Result<Bits, Trap> {
    let result = op.evaluate(Value::from_bits(op.operand(), a as u64))?;
    let result = if op.is_float_arithmetic() { result.exact() } else { result };
    Ok(result.bits().into())
}

fn binary(op: BinaryOp, a: Bits, b: Bits) -> Result<Bits, Trap> {
    let a = Value::from_bits(op.operand(), a as u64);
    let b = Value::from_bits(op.operand(), b as u64);
    let result = op.evaluate(a, b)?;
    let result = if op.is_float_arithmetic() { result.exact() } else { result };
    Ok(result.bits().into())
}

/// `args` are the inputs, and then the constants of the immediate.
fn vector(op: VectorOp, args: &[Bits]) -> Bits {
    let (inputs, immediate) = args.split_at(op.inputs().len());
    let mut all = inputs.to_vec();
    all.push(immediate.iter().rev().fold(0, |high, &low| high << 64 | low));
    all.resize(all.len().max(3), 0);
    let [a, b, c] = [0, 1, 2].map(|index| V128(all[index].to_le_bytes()));
    let mut result = op.meaning()(&a, &b, &c);
    if op.is_float_arithmetic() {
        result = exact_lanes(op.result())(&result, &result, &result);
    }
    let bits = Bits::from_le_bytes(result.0);
    match op.result().ty() {
        Type::V128 => bits,
        number => Value::from_bits(number, bits as u64).bits().into(),
    }
}
