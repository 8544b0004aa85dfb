//! Turns a method's bytecode into threaded code, in one pass.

use crate::control::{Call, CallIndirect, Enter, Jump, Unreachable};
use crate::machine::{HANDLER_WORDS, Handler};
use crate::pairs::Chosen;
use crate::select::{self, Source};
use reprise_abi::{CALLS, Helper, InterpretedFrame, ProfileLayout, REGISTER_ARGS, Slot, offset};
use reprise_bytecode::{
    Bci, Callee, Flow, Inst, MethodId, Operand, Reg, Type, UnaryOp, Value, Verified, shared_registers,
};
use std::cell::Cell;
use std::sync::atomic::AtomicU32;

/// What the code does beside the method's own work.
#[derive(Clone, Copy)]
pub struct Instrumentation {
    /// A counter ticks when its bits under this mask are zero.
    pub tick_mask: u32,
    /// Whether to report entry and exit.
    pub events: bool,
    /// Whether entry is the place of an injected fault.
    pub fault: bool,
}

/// What a counter that ticks has counted: the method's entry, or a taken branch.
#[derive(Clone, Copy, Default)]
pub struct Edge {
    pub from: Bci,
    pub to: Bci,
    /// The length of the block that it leads to.
    pub weight: u32,
    /// Where its mask is in the code.
    mask: u32,
}

/// Threaded code. It holds the addresses of the counters that it was made with.
pub struct Prepared {
    pub(crate) method: MethodId,
    pub(crate) params: usize,
    pub(crate) frame_size: u32,
    words: Box<[Cell<u32>]>,
    /// Where each instruction starts.
    starts: Vec<u32>,
    /// Where each call returns to, in order.
    returns: Vec<(Bci, u32)>,
    /// By counter.
    edges: Vec<Edge>,
}

impl Prepared {
    pub fn new(
        method: MethodId,
        code: &Verified,
        params: usize,
        (layout, counters): (&ProfileLayout, &[AtomicU32]),
        instrumentation: Instrumentation,
    ) -> Prepared {
        assert_eq!(counters.len(), layout.counters());
        let flow = Flow::new(code);
        let mut emitter = Emitter {
            method,
            code,
            flow: &flow,
            layout,
            counters,
            instrumentation,
            // One slot more, for a constant that a step can only take from a slot.
            frame_size: slot(Reg::new(code.regs.len() + 1)),
            bci: 0,
            words: Vec::with_capacity(8 * code.insts.len() + 16),
            returns: Vec::new(),
            edges: vec![Edge::default(); counters.len()],
            previous: None,
            accumulated: [None; 2],
        };
        emitter.prologue(params);
        let mut starts = Vec::with_capacity(code.insts.len());
        for block in flow.blocks() {
            emitter.accumulated = [None; 2];
            for (bci, inst) in flow.range(block).zip(flow.insts(code, block)) {
                starts.push(emitter.words.len() as u32);
                emitter.bci = bci;
                emitter.inst(inst);
            }
        }
        let Emitter { mut words, returns, edges, frame_size, .. } = emitter;
        assert!(words.len() <= i32::MAX as usize / 4, "the limit on a method's weight keeps its branches in reach");
        for edge in edges[1..].iter().filter(|edge| edge.mask != 0) {
            words[edge.mask as usize - 1] = starts[edge.to as usize].wrapping_sub(edge.mask - 1).wrapping_mul(4);
        }
        Prepared {
            method,
            params,
            frame_size,
            words: words.into_iter().map(Cell::new).collect(),
            starts,
            returns,
            edges,
        }
    }

    /// The address of the first step.
    pub fn entry(&self) -> u64 {
        self.words.as_ptr() as u64
    }

    pub fn edge(&self, counter: u32) -> Edge {
        self.edges[counter as usize]
    }

    /// Makes the branches back to `header` tick each time, so that the loop leaves for an OSR body at once.
    pub fn watch_loop(&self, header: Bci) {
        for edge in self.edges[1..].iter().filter(|edge| edge.mask != 0 && edge.to == header && header <= edge.from) {
            self.words[edge.mask as usize].set(0);
        }
    }

    /// The step at `bci`, which must start a block or be a `br_table` or a call: those expect nothing of the step
    /// before. With `in_call`, the step that the call at `bci` returns to.
    pub(crate) fn resume_point(&self, bci: Bci, in_call: bool) -> u64 {
        let word = match in_call {
            true => self.returns[self.returns.partition_point(|&(call, _)| call < bci)].1,
            false => self.starts[bci as usize],
        };
        self.entry() + 4 * u64::from(word)
    }
}

/// The offset of a register in its frame.
#[inline]
pub(crate) fn slot(reg: Reg) -> u32 {
    size_of::<InterpretedFrame>() as u32 + 8 * reg.0
}

struct Emitter<'a> {
    method: MethodId,
    code: &'a Verified,
    flow: &'a Flow,
    layout: &'a ProfileLayout,
    counters: &'a [AtomicU32],
    instrumentation: Instrumentation,
    frame_size: u32,
    bci: Bci,
    words: Vec<u32>,
    returns: Vec<(Bci, u32)>,
    edges: Vec<Edge>,
    /// The last step, and where it starts.
    previous: Option<(Chosen, usize)>,
    /// The slots whose values are in `acc` and in `facc`.
    accumulated: [Option<u32>; 2],
}

impl Emitter<'_> {
    fn prologue(&mut self, params: usize) {
        let shared = shared_registers(self.code, self.flow);
        let first = shared.ones().find(|&reg| reg >= params).unwrap_or(self.code.regs.len());
        let count = shared.maximum().map_or(0, |last| (last + 1).saturating_sub(first));
        self.step(Chosen::of::<Enter>(), &[]);
        self.words.extend([self.frame_size, self.method.0, slot(Reg::new(first)), count.div_ceil(2) as u32]);
        self.counter(CALLS);
        self.words.push(self.instrumentation.tick_mask);
        self.edges[CALLS as usize].weight = self.flow.range(0).len() as u32;
        if self.instrumentation.events {
            let params: Vec<Operand> = (0..params).map(|index| Operand::Reg(Reg::new(index))).collect();
            self.event(Helper::MethodEnter, &params);
        }
        if self.instrumentation.fault {
            self.call(Helper::InterpFault.into(), &[constant(self.method.0)]);
        }
    }

    fn inst(&mut self, inst: &Inst) {
        match *inst {
            Inst::Move { dst, src } => self.copy(src, slot(dst)),
            Inst::Ref { dst, method } => self.copy(constant(method.reference()), slot(dst)),
            Inst::Unary { op, dst, a } => {
                let a = self.source(a);
                let (step, traps) = select::unary(op, a);
                self.step(step, &[a]);
                self.words.extend(traps.then_some(self.bci));
                self.result(dst);
            }
            Inst::Binary { op, dst, a, b } => {
                let (op, a, b) = match (self.source(a), self.source(b), select::mirrored(op)) {
                    (a @ (Source::Slot(_) | Source::Imm(_)), b @ Source::Acc, Some(op))
                    | (a @ Source::Imm(_), b, Some(op)) => (op, b, a),
                    (a, b, _) => (op, a, b),
                };
                let (step, traps) = select::binary(op, a, b);
                self.step(step, &[a, b]);
                self.words.extend(traps.then_some(self.bci));
                self.result(dst);
            }
            Inst::Select { dst, ref operands } => {
                let sources = operands.map(|operand| self.source(operand));
                self.step(select::select(self.code.regs[dst.index()], sources), &sources);
                self.result(dst);
            }
            Inst::Load { op, dst, address, offset } => {
                let address = self.source(address);
                self.step(select::load(op, address), &[address]);
                self.words.extend([offset, self.bci]);
                self.result(dst);
            }
            Inst::Store { op, address, offset, value } => {
                let (address, value) = (self.source(address), self.source(value));
                self.step(select::store(op, address, value), &[address, Source::Imm((offset as i32).into()), value]);
                self.words.push(self.bci);
            }
            Inst::GlobalGet { dst, global } => self.get(offset::global(global), dst),
            Inst::GlobalSet { global, value } => self.set(offset::global(global), value),
            Inst::Builtin { op, items, dst, ref args } => {
                self.arguments(args, 0);
                self.arguments(&items.map(constant)[..op.names().len()], REGISTER_ARGS - items.len());
                self.call(Helper::Builtin(op).into(), &[]);
                self.take_results(dst.as_slice());
            }
            Inst::Call(ref call) => {
                match call.callee {
                    Callee::Direct(method) => self.call(method.into(), &call.args),
                    Callee::Indirect { table, index, signature } => {
                        self.arguments(&call.args, 0);
                        let index = self.in_slot(index);
                        self.step(Chosen::of::<CallIndirect>(), &[index]);
                        self.words.extend([offset::table(table) as u32, signature.0]);
                        self.counter(self.layout.first(self.bci));
                        self.finish_call(call.args.len());
                    }
                }
                self.returns.push((self.bci, self.words.len() as u32));
                self.take_results(&call.dsts);
            }
            Inst::Br { target } => {
                self.step(Chosen::of::<Jump>(), &[]);
                self.branch_to(&[target]);
            }
            Inst::BrIf { cond, when, target } => {
                let cond = self.source(cond);
                self.step(select::branch(when, cond), &[cond]);
                self.branch_to(&[target]);
            }
            Inst::BrTable { index, ref targets } => {
                self.accumulated = [None; 2];
                let index = self.source(index);
                self.step(select::switch(index), &[index]);
                self.words.push(targets.len() as u32 - 1);
                self.branch_to(targets);
            }
            Inst::Ret { ref values } => self.ret(values),
            Inst::Unreachable => {
                self.step(Chosen::of::<Unreachable>(), &[]);
                self.words.push(self.bci);
            }
        }
    }

    /// Starts a step, and lets the one before run it too if the two make a pair.
    #[inline(always)]
    fn step(&mut self, step: Chosen, sources: &[Source]) {
        let address = |handler: Handler| split(handler as usize as u64);
        if let Some((previous, at)) = self.previous.replace((step, self.words.len()))
            && let Some(pair) = previous.paired_with(step)
        {
            self.words[at..at + HANDLER_WORDS].copy_from_slice(&address(pair));
        }
        self.words.extend(address(step.handler));
        for &source in sources {
            match source {
                Source::Slot(offset) => self.words.push(offset),
                Source::Acc => {}
                Source::Imm(value) if matches!(value.ty(), Type::I32 | Type::F32) => {
                    self.words.push(value.bits() as u32)
                }
                Source::Imm(value) => self.words.extend(split(value.bits())),
            }
        }
    }

    fn source(&self, operand: Operand) -> Source {
        match operand {
            Operand::Reg(reg) if self.accumulated.contains(&Some(slot(reg))) => Source::Acc,
            Operand::Reg(reg) => Source::Slot(slot(reg)),
            Operand::Const(value) => Source::Imm(value),
        }
    }

    fn in_slot(&mut self, operand: Operand) -> Source {
        let Operand::Reg(reg) = operand else {
            let spare = slot(Reg::new(self.code.regs.len()));
            self.copy(operand, spare);
            return Source::Slot(spare);
        };
        Source::Slot(slot(reg))
    }

    fn destination(&mut self, slot: u32, ty: Type) {
        self.words.push(slot);
        self.accumulated[usize::from(ty == Type::F64)] = Some(slot);
    }

    fn result(&mut self, dst: Reg) {
        self.destination(slot(dst), self.code.regs[dst.index()]);
    }

    fn copy(&mut self, operand: Operand, slot: u32) {
        let (ty, source) = (self.code.type_of(operand), self.source(operand));
        self.step(select::copy(ty, source), &[source]);
        self.destination(slot, ty);
    }

    fn get(&mut self, offset: i32, dst: Reg) {
        self.step(select::get(self.code.regs[dst.index()]), &[]);
        self.words.push(offset as u32);
        self.result(dst);
    }

    fn set(&mut self, offset: i32, operand: Operand) {
        let source = self.source(operand);
        self.step(select::set(self.code.type_of(operand), source), &[source]);
        self.words.push(offset as u32);
    }

    fn counter(&mut self, index: u32) {
        self.words.extend(split(self.counters[index as usize].as_ptr() as u64));
    }

    fn branch_to(&mut self, targets: &[Bci]) {
        let first = self.layout.first(self.bci);
        self.counter(first);
        for (edge, &to) in self.edges[first as usize..].iter_mut().zip(targets) {
            self.words.extend([0, self.instrumentation.tick_mask]);
            let weight = self.flow.range(self.flow.block_of(to)).len() as u32;
            *edge = Edge { from: self.bci, to, weight, mask: self.words.len() as u32 - 1 };
        }
    }

    /// Moves arguments to the callee's frame. A deoptimisation may resume here, with nothing accumulated.
    fn arguments(&mut self, args: &[Operand], first: usize) {
        if matches!(&self.code.insts[self.bci as usize], Inst::Call(call) if matches!(call.callee, Callee::Indirect { .. }))
        {
            self.accumulated = [None; 2];
        }
        for (index, &arg) in (first..).zip(args) {
            self.copy(arg, self.frame_size + slot(Reg::new(index)));
        }
    }

    fn call(&mut self, callee: Slot, args: &[Operand]) {
        self.arguments(args, 0);
        self.step(Chosen::of::<Call>(), &[]);
        self.words.push(offset::cell(callee) as u32);
        self.finish_call(args.len());
    }

    fn finish_call(&mut self, arguments: usize) {
        self.words.extend([self.bci, arguments as u32, self.frame_size]);
        self.accumulated = [None; 2];
    }

    fn take_results(&mut self, dsts: &[Reg]) {
        let Some(&first) = dsts.first() else { return };
        let step = match self.code.regs[first.index()] {
            Type::F64 => select::unary(UnaryOp::F64ReinterpretI64, Source::Acc).0,
            ty => select::copy(ty, Source::Acc),
        };
        self.step(step, &[]);
        self.result(first);
        dsts.iter().enumerate().skip(1).for_each(|(index, &dst)| self.get(offset::transfer(index), dst));
    }

    fn event(&mut self, helper: Helper, values: &[Operand]) {
        values.iter().enumerate().for_each(|(index, &value)| self.set(offset::transfer(index), value));
        self.call(helper.into(), &[constant(self.method.0)]);
    }

    fn ret(&mut self, values: &[Operand]) {
        if self.instrumentation.events {
            self.event(Helper::MethodExit, values);
        }
        values.iter().enumerate().skip(1).for_each(|(index, &value)| self.set(offset::transfer(index), value));
        let (ty, first) =
            values.first().map_or((Type::I32, Source::Acc), |&first| (self.code.type_of(first), self.source(first)));
        self.step(select::ret(ty, first), &[first]);
    }
}

fn constant(value: u32) -> Operand {
    Operand::Const(Value::from(value as i32))
}

fn split(bits: u64) -> [u32; 2] {
    [bits as u32, (bits >> 32) as u32]
}
