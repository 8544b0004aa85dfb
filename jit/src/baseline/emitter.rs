//! Goes through the bytecode, picks each instruction's template, and finds the operands for the templates.

use super::frame::{FrameLayout, WORD};
use super::usage::Usage;
use crate::assembler::{Address, Assembled, Assembler, Condition, Input, Label, Place, Register, Size, Word};
use crate::body::Body;
use crate::request::Request;
use crate::stack_maps::Safepoint;
use reprise_abi::{ProfileLayout, Scope, Site, Trap, offset};
use reprise_bytecode::{Bci, GlobalId, Inst, MethodId, Operand, Reg, Roots, Type, Verified};
use smallvec::SmallVec;

pub type Words = SmallVec<[Word; 8]>;

pub struct Emitter<'a> {
    pub request: &'a Request,
    pub code: &'a Verified,
    pub layout: &'a ProfileLayout,
    pub roots: &'a Roots,
    pub has_barriers: bool,
    pub usage: Usage,
    pub frame: FrameLayout<'a>,
    pub asm: Box<dyn Assembler>,
    /// By bci, for each instruction that is branched to.
    labels: Vec<Option<Label>>,
    pub tick_routine: Label,
    /// The instruction that is being translated.
    pub bci: Bci,
    /// If the instruction before was a comparison that has left its result in the flags: when that result is true.
    pub in_flags: Option<Condition>,
    failed_checks: Vec<FailedCheck>,
    /// The calls that need a landing pad, each with the offset that it returns to.
    pub handled_calls: Vec<(Bci, u32)>,
    /// Its tables grow with the code.
    pub body: Body,
}

/// Where a check jumps to trap. These come last, out of the way.
struct FailedCheck {
    label: Label,
    trap: Trap,
    bci: Bci,
}

impl<'a> Emitter<'a> {
    pub fn new(
        request: &'a Request,
        layout: &'a ProfileLayout,
        roots: &'a Roots,
        has_barriers: bool,
        mut asm: Box<dyn Assembler>,
    ) -> Emitter<'a> {
        let code = &*request.root().code;
        let usage = Usage::new(code);
        let mut labels = vec![None; code.insts.len()];
        let start = request.osr.unwrap_or(Bci::ENTRY);
        for &target in code.insts.iter().flat_map(Inst::targets).chain([&start]) {
            labels[target.index()].get_or_insert_with(|| asm.label());
        }
        Emitter {
            request,
            code,
            layout,
            roots,
            has_barriers,
            frame: FrameLayout::new(code, &usage, &*asm),
            usage,
            tick_routine: asm.label(),
            asm,
            labels,
            bci: start,
            in_flags: None,
            failed_checks: Vec::new(),
            handled_calls: Vec::new(),
            body: Body::default(),
        }
    }

    pub fn instructions(&mut self) {
        for (bci, inst) in self.code.numbered() {
            self.locate(bci);
            if let Some(label) = self.labels[bci.index()] {
                self.asm.bind(label);
            }
            if self.request.options.backend.count_operations {
                self.count_operations();
            }
            self.count_operands();
            self.instruction(inst);
        }
    }

    fn instruction(&mut self, inst: &Inst) {
        match *inst {
            Inst::Move { dst, src } => self.assign(dst, self.input(src)),
            Inst::Unary { op, dst, a } => self.unary(op, dst, a),
            Inst::Binary { op, dst, a, b } => self.binary(op, dst, a, b),
            Inst::Vector { op, dst, ref args } => self.vector(op, dst, args),
            Inst::Select { dst, ref operands } => self.select(dst, **operands),
            Inst::Load { op, dst, address, offset } => self.load(op, dst, address, offset),
            Inst::Store { op, address, offset, value } => self.store(op, address, offset, value),
            Inst::GlobalGet { dst, global } => self.assign(dst, self.global(global)),
            Inst::GlobalSet { global, value } => self.copy(self.global(global), value),
            Inst::Ref { dst, method } => self.assign(dst, constant(self.request.method_number(method).reference())),
            Inst::Builtin { op, items, dst, ref args } => self.builtin(op, items, dst, args),
            Inst::Object { op, dst, ref args } => self.object(op, dst, args),
            Inst::Call(ref call) if call.is_tail() => self.tail_call(call),
            Inst::Call(ref call) => self.call(call),
            Inst::Throw(ref throw) => self.throw(throw),
            Inst::Catch(ref catch) => self.catch(catch),
            Inst::Br { target } => self.take_edge(0, target),
            Inst::BrIf { cond, when, target } => self.branch(cond, when, target),
            Inst::BrTable { index, ref targets } => self.switch(index, targets),
            Inst::Ret { ref values } => self.ret(values),
            Inst::Unreachable => self.asm.fault(Some(Trap::Unreachable)),
        }
    }

    pub fn trap_if(&mut self, condition: Condition, trap: Trap) {
        let label = self.trap_label(trap);
        self.asm.jump_if(condition, label);
    }

    pub fn trap_label(&mut self, trap: Trap) -> Label {
        let label = self.asm.label();
        self.failed_checks.push(FailedCheck { label, trap, bci: self.bci });
        label
    }

    /// Notes where the references are during the instruction's call, if the collector may run in it.
    pub fn add_stack_map(&mut self, return_offset: u32) {
        if self.roots.are_exact() && self.code.inst(self.bci).effects().may_collect {
            let slots = self.below_frame_pointer(self.roots.at(self.bci));
            self.body.stack_maps.safepoints.push(Safepoint { return_offset, slots });
        }
    }

    fn below_frame_pointer(&self, regs: &[Reg]) -> Vec<u32> {
        let first = self.asm.slots_below_frame_pointer();
        regs.iter().map(|&reg| first - self.frame.slot(reg).offset as u32).collect()
    }

    pub fn failed_checks(&mut self) {
        for FailedCheck { label, trap, bci } in std::mem::take(&mut self.failed_checks) {
            self.locate(bci);
            self.asm.bind(label);
            self.asm.fault(Some(trap));
        }
    }

    pub fn finish(mut self) -> Body {
        self.body.scopes.push(Scope { first_site: Site::FIRST, method: self.own_number(), caller: Site::FIRST });
        self.body.positions.shrink_to_fit();
        self.body.stack_maps.slots = self.below_frame_pointer(&self.roots.candidates);
        if !self.roots.are_exact() {
            self.body.stack_maps.always = self.body.stack_maps.slots.clone();
        }
        let Assembled { code, mut traps, saved_registers } = self.asm.finish();
        traps.shrink_to_fit();
        Body { code, traps, saved_registers, ..self.body }
    }

    /// The code from here on belongs to this instruction.
    pub fn locate(&mut self, bci: Bci) {
        self.bci = bci;
        self.body.place(self.asm.offset(), Site::in_root(bci));
    }

    /// The code from `start` to here serves the whole method, and no one instruction.
    pub fn unlink_from(&mut self, start: u32) {
        self.body.unlink(start..self.asm.offset());
    }

    pub fn label(&self, target: Bci) -> Label {
        self.labels[target.index()].expect("each target has a label")
    }

    pub fn is_target(&self, bci: Bci) -> bool {
        self.labels[bci.index()].is_some()
    }

    pub fn own_number(&self) -> MethodId {
        self.request.method_number(self.request.root().method)
    }

    fn global(&self, global: GlobalId) -> Address {
        Register::Context.at(offset::global(self.request.global_number(global)))
    }

    pub fn size(&self, operand: Operand) -> Size {
        match self.code.type_of(operand) {
            Type::I32 | Type::F32 | Type::Ref(_) => Size::Bits32,
            Type::I64 | Type::F64 => Size::Bits64,
            Type::V128 => Size::Bits128,
        }
    }

    pub fn input(&self, operand: Operand) -> Input {
        match operand {
            Operand::Reg(reg) => self.frame.home(reg).into(),
            Operand::Const(value) => Input::Constant(value.bits()),
        }
    }

    /// The operands as a call passes them, where a vector is two words.
    pub fn words(&self, operands: &[Operand]) -> Words {
        let mut words = Words::new();
        for &operand in operands {
            let size = self.size(operand);
            let input = self.input(operand);
            words.push(Word { size: size.min(Size::Bits64), input });
            if size == Size::Bits128 {
                let high = match operand {
                    Operand::Reg(reg) => self.frame.slot(reg).plus(WORD).into(),
                    Operand::Const(_) => Input::Constant(0),
                };
                words.push(Word { size: Size::Bits64, input: high });
            }
        }
        words
    }

    pub fn copy(&mut self, to: impl Into<Place>, operand: Operand) {
        let to = to.into();
        if self.input(operand) != to.into() {
            self.asm.copy(self.size(operand), to, self.input(operand));
        }
    }

    pub fn assign(&mut self, dst: Reg, from: impl Into<Input>) {
        let from = from.into();
        if from != self.frame.home(dst).into() {
            self.asm.copy(self.size(Operand::Reg(dst)), self.frame.home(dst), from);
        }
    }

    /// Where a template works out the value for `dst`: in its home if that is a machine register.
    pub fn workplace(&self, dst: Reg) -> Register {
        match self.frame.home(dst) {
            Place::Register(home) => home,
            Place::Memory(_) => Register::A,
        }
    }

    /// The operand's home if that is a machine register, or else `A` with a copy of it.
    pub fn in_register(&mut self, operand: Operand) -> Register {
        if let Input::Place(Place::Register(home)) = self.input(operand) {
            return home;
        }
        self.copy(Register::A, operand);
        Register::A
    }

    /// It may overwrite `A`.
    pub fn compare(&mut self, a: Operand, b: Input) {
        let place = match a {
            Operand::Reg(reg) => self.frame.home(reg),
            Operand::Const(_) => self.in_register(a).into(),
        };
        self.asm.compare(self.size(a), place, b);
    }
}

pub fn size_of_bytes(bytes: usize) -> Size {
    Size::ALL[bytes.ilog2() as usize]
}

pub fn constant(value: u32) -> Input {
    Input::Constant(value.into())
}

pub fn transfer(index: usize) -> Address {
    Register::Context.at(offset::transfer(index))
}
