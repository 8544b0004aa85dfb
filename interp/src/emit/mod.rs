//! Turns a method's bytecode into threaded code, in one pass.

mod branch;
mod call;
mod compute;
mod exceptions;
mod nans;
mod object;
mod source;
mod vector;

use crate::code::Code;
use crate::frames::{frame_size, slot_offset};
use crate::operands::{Counter, Slot};
use crate::prepared::{Accumulated, Edge, Instrumentation, Prepared, ReturnPoint, Start};
use crate::uops::{Buckets, Checkpoint, CountHeader, CountOperations, CountValue, Unreachable};
use reprise_abi::{ProfileLayout, ValueSite, offset};
use reprise_bytecode::meaning::Scalar;
use reprise_bytecode::{Bci, Declarations, Flow, Inst, MethodId, Operand, Reg, Type, Value, Verified};
use source::{Source, with_carrier};
use std::sync::atomic::AtomicU32;

/// About the most uops that run without a look at the native stack. `machine` says why they look.
const UOPS_BETWEEN_CHECKS: usize = 128;

impl Prepared {
    /// `counters` must outlive the result.
    pub fn new(
        declared: &Declarations,
        method: MethodId,
        bytecode: &Verified,
        layout: &ProfileLayout,
        counters: &[AtomicU32],
        instrumentation: Instrumentation,
    ) -> Prepared {
        assert_eq!(counters.len(), layout.counters());
        let params = declared.signature(method).params.len();
        let flow = bytecode.flow();
        let mut emitter = Emitter {
            declared,
            method,
            bytecode,
            flow,
            layout,
            counters,
            instrumentation,
            frame_size: frame_size(bytecode.word_of(Reg::new(bytecode.regs.len()))),
            code: Code::with_room_for(bytecode.insts.len()),
            starts: Vec::with_capacity(bytecode.insts.len()),
            return_points: Vec::new(),
            edges: vec![Edge::default(); counters.len()],
            bci: Bci::ENTRY,
            accumulated: Accumulated::NOTHING,
            last_check: 0,
        };
        emitter.prologue(params);
        emitter.blocks();

        let Emitter { frame_size, mut code, starts, return_points, edges, .. } = emitter;
        code.finish();
        let parameter_words = bytecode.word_of(Reg::new(params));
        let traced_words = bytecode.traced_registers().iter().map(|&reg| bytecode.word_of(reg)).collect();
        let prepared =
            Prepared { method, parameter_words, frame_size, traced_words, code, starts, return_points, edges };
        prepared.link_branches();
        prepared
    }
}

struct Emitter<'a> {
    declared: &'a Declarations,
    method: MethodId,
    bytecode: &'a Verified,
    flow: &'a Flow,
    layout: &'a ProfileLayout,
    counters: &'a [AtomicU32],
    instrumentation: Instrumentation,
    frame_size: u32,

    code: Code,
    starts: Vec<Start>,
    return_points: Vec<ReturnPoint>,
    edges: Vec<Edge>,

    /// The instruction that is being emitted.
    bci: Bci,
    /// What the accumulators will hold when the next uop runs.
    accumulated: Accumulated,
    /// How many uops there were after the last one that always looks at the native stack.
    last_check: usize,
}

impl Emitter<'_> {
    fn blocks(&mut self) {
        for block in self.flow.blocks() {
            // A block may be entered from anywhere.
            self.accumulated = Accumulated::NOTHING;
            for bci in self.flow.range(block) {
                self.bci = bci;
                self.checkpoint_if_due();
                self.starts.push(Start { offset: self.code.end(), accumulated: self.accumulated });
                let inst = self.bytecode.inst(bci);
                if self.instrumentation.count_operations && bci == self.flow.first(block) {
                    self.code.push(CountOperations { count: self.flow.range(block).len() as u32 });
                }
                self.count_operands();
                self.instruction(inst);
                if self.instrumentation.exact_nans {
                    self.replace_nans(inst);
                }
            }
        }
    }

    fn instruction(&mut self, inst: &Inst) {
        match *inst {
            Inst::Move { dst, src } => self.copy(self.slot(dst), src),
            Inst::Ref { dst, method } => self.copy(self.slot(dst), constant(method.reference())),
            Inst::Unary { op, dst, a } => self.unary_row(op, dst, self.source(a)),
            Inst::Binary { op, dst, a, b } => self.binary(op, dst, a, b),
            Inst::Vector { op, dst, ref args } => self.vector(op, dst, args),
            Inst::Select { dst, ref operands } => self.select(dst, **operands),
            Inst::Load { op, dst, address, offset } => self.load(op, dst, address, offset),
            Inst::Store { op, address, offset, value } => self.store(op, address, offset, value),
            Inst::GlobalGet { dst, global } => self.get(dst, offset::global(global)),
            Inst::GlobalSet { global, value } => self.set(offset::global(global), value),
            Inst::Builtin { op, items, dst, ref args } => self.builtin(op, items, dst, args),
            Inst::Object { op, dst, ref args } => self.object(op, dst, args),
            Inst::Call(ref call) => self.call(call),
            Inst::Throw(ref throw) => self.throw(throw),
            Inst::Catch(ref catch) => self.catch(catch),
            Inst::Br { target } => self.jump(target),
            Inst::BrIf { cond, when, target } => self.branch(cond, when, target),
            Inst::BrTable { index, ref targets } => self.switch(index, targets),
            Inst::Ret { ref values } => self.ret(values),
            Inst::Unreachable => {
                self.code.push(Unreachable);
            }
        }
    }

    /// The offset of a register in the frame.
    fn slot(&self, reg: Reg) -> u32 {
        slot_offset(self.bytecode.word_of(reg))
    }

    /// The offset of one of the two words after the registers, which are for use within one instruction.
    fn spare(&self, index: usize) -> u32 {
        slot_offset(self.bytecode.word_of(Reg::new(self.bytecode.regs.len())) + index)
    }

    /// Where the next uop will find an operand.
    fn source(&self, operand: Operand) -> Source {
        let slot = match operand {
            Operand::Const(value) => return Source::Imm(value.bits()),
            Operand::Reg(reg) => self.slot(reg),
        };
        let is_accumulated = slot == self.accumulated.acc || slot == self.accumulated.float_acc;
        if is_accumulated { Source::Acc } else { Source::Slot(slot) }
    }

    /// The slot for the next uop's result. The uop's sources must be chosen first, since this changes them.
    fn destination<T: Scalar>(&mut self, slot: u32) -> Slot<T> {
        if T::TYPE == Type::F64 {
            self.accumulated.float_acc = slot;
        } else {
            self.accumulated.acc = slot;
        }
        Slot::at(slot)
    }

    fn counter(&self, index: u32) -> Counter {
        assert!((index as usize) < self.counters.len());
        Counter(self.counters.as_ptr().wrapping_add(index as usize))
    }

    /// The first of the counters that the instruction has.
    fn first_counter(&self) -> Counter {
        self.counter(self.layout.first(self.bci))
    }

    fn buckets(&self, site: ValueSite) -> Buckets {
        Buckets { first: self.counter(site.first), mask: site.buckets - 1 }
    }

    fn count_operands(&mut self) {
        for &site in self.layout.value_sites(self.bci) {
            let Some(reg) = site.register else { continue };
            let buckets = self.buckets(site);
            if !site.counts_headers() {
                with_carrier!(T = self.bytecode.regs[reg.index()] => {
                    self.code.push(CountValue::<T> { value: Slot::at(self.slot(reg)), buckets });
                });
            } else if site.kind.is_worth_counting(self.bytecode.inst(self.bci), self.declared) {
                self.code.push(CountHeader { reference: Slot::at(self.slot(reg)), buckets });
            }
        }
    }

    fn checkpoint_if_due(&mut self) {
        if self.code.uops() - self.last_check >= UOPS_BETWEEN_CHECKS {
            self.code.push(Checkpoint);
            self.accumulated = Accumulated::NOTHING;
            self.stack_was_checked();
        }
    }

    fn stack_was_checked(&mut self) {
        self.last_check = self.code.uops();
    }
}

fn constant(value: u32) -> Operand {
    Operand::Const(Value::from(value as i32))
}
