//! Goes through the bytecode, picks each instruction's template, and moves values for the templates.

use super::frame::{CONTEXT, Frame};
use super::liveness::Liveness;
use crate::arch::assembler::Gpr::{self, *};
use crate::arch::assembler::{Arithmetic, Assembler, Condition, Label, Place, Size};
use crate::body::Body;
use crate::request::Request;
use reprise_abi::{ProfileLayout, Scope, Trap, TrapSite, offset};
use reprise_bytecode::{Bci, GlobalId, Inst, MethodId, Operand, Reg, Type, Value, Verified};

pub struct Emitter<'a> {
    pub request: &'a Request,
    pub code: &'a Verified,
    pub layout: ProfileLayout,
    pub liveness: Liveness,
    pub frame: Frame,
    pub asm: Assembler,
    /// By bci, for each instruction that is branched to.
    labels: Vec<Option<Label>>,
    pub tick_routine: Label,
    /// The instruction that is being translated.
    pub bci: Bci,
    /// If the instruction before was a comparison that has left its result in the flags: when that result is true.
    pub in_flags: Option<Condition>,
    failed_checks: Vec<FailedCheck>,
    /// Its tables grow with the code.
    body: Body,
}

/// Where a check jumps to trap. These come last, out of the way.
struct FailedCheck {
    label: Label,
    trap: Trap,
    bci: Bci,
}

impl<'a> Emitter<'a> {
    pub fn new(request: &'a Request) -> Emitter<'a> {
        let code = &*request.root().code;
        let liveness = Liveness::new(code);
        let mut asm = Assembler::default();
        let mut labels = vec![None; code.insts.len()];
        let start = request.osr.unwrap_or(0);
        for &target in code.insts.iter().flat_map(Inst::targets).chain([&start]) {
            labels[target as usize].get_or_insert_with(|| asm.label());
        }
        Emitter {
            request,
            code,
            layout: ProfileLayout::new(code),
            frame: Frame::new(code, &liveness),
            liveness,
            tick_routine: asm.label(),
            asm,
            labels,
            bci: start,
            in_flags: None,
            failed_checks: Vec::new(),
            body: Body::default(),
        }
    }

    pub fn instructions(&mut self) {
        for (bci, inst) in (0..).zip(&self.code.insts) {
            self.locate(bci);
            if let Some(label) = self.labels[bci as usize] {
                self.asm.bind(label);
            }
            self.instruction(inst);
            if self.request.options.backend.exact_nans
                && let Some(dst) = inst.may_make_nan_in()
            {
                self.replace_nan(dst);
            }
        }
    }

    fn instruction(&mut self, inst: &Inst) {
        match *inst {
            Inst::Move { dst, src } => self.copy(self.frame.home(dst), src),
            Inst::Unary { op, dst, a } => self.unary(op, dst, a),
            Inst::Binary { op, dst, a, b } => self.binary(op, dst, a, b),
            Inst::Select { dst, ref operands } => self.select(dst, **operands),
            Inst::Load { op, dst, address, offset } => self.load(op, dst, address, offset),
            Inst::Store { op, address, offset, value } => self.store(op, address, offset, value),
            Inst::GlobalGet { dst, global } => self.assign(dst, self.global(global)),
            Inst::GlobalSet { global, value } => self.copy(self.global(global), value),
            Inst::Ref { dst, method } => {
                let reference = self.request.method_number(method).reference();
                self.copy(self.frame.home(dst), constant(reference));
            }
            Inst::Builtin { op, items, dst, ref args } => self.builtin(op, items, dst, args),
            Inst::Call(ref call) => self.call(call),
            Inst::Br { target } => self.take_edge(self.layout.first(self.bci), target),
            Inst::BrIf { cond, when, target } => self.branch(cond, when, target),
            Inst::BrTable { index, ref targets } => self.switch(index, targets),
            Inst::Ret { ref values } => self.ret(values),
            Inst::Unreachable => {
                self.may_trap(Trap::Unreachable);
                self.asm.fault();
            }
            Inst::Vector { .. } | Inst::Throw(_) | Inst::Catch(_) => unreachable!("Cranelift gets such methods"),
        }
    }

    pub fn finish(mut self) -> Body {
        for FailedCheck { label, trap, bci } in std::mem::take(&mut self.failed_checks) {
            self.locate(bci);
            self.asm.bind(label);
            self.may_trap(trap);
            self.asm.fault();
        }
        self.body.scopes.push(Scope { first_site: 0, method: self.own_number(), caller: 0 });
        self.body.positions.shrink_to_fit();
        self.body.traps.shrink_to_fit();
        Body { code: self.asm.finish(), saved_registers: self.frame.saved_registers(), ..self.body }
    }

    /// The code from here on belongs to this instruction.
    pub fn locate(&mut self, bci: Bci) {
        self.bci = bci;
        self.body.place(self.asm.offset(), bci);
    }

    pub fn label(&self, target: Bci) -> Label {
        self.labels[target as usize].expect("each target has a label")
    }

    pub fn is_target(&self, bci: Bci) -> bool {
        self.labels[bci as usize].is_some()
    }

    pub fn own_number(&self) -> MethodId {
        self.request.method_number(self.request.root().method)
    }

    fn global(&self, global: GlobalId) -> Place {
        CONTEXT.at(offset::global(self.request.global_number(global)))
    }

    /// A fault of the next machine instruction is this trap.
    pub fn may_trap(&mut self, trap: Trap) {
        self.body.traps.push(TrapSite::new(self.asm.offset(), trap));
    }

    pub fn trap_if(&mut self, condition: Condition, trap: Trap) {
        let label = self.asm.label();
        self.asm.jump_if(condition, label);
        self.failed_checks.push(FailedCheck { label, trap, bci: self.bci });
    }

    pub fn size(&self, operand: Operand) -> Size {
        size_of_type(self.code.type_of(operand))
    }

    /// Where a template works out the value for `dst`: in its home if that is a machine register.
    pub fn workplace(&self, dst: Reg) -> Gpr {
        match self.frame.home(dst) {
            Place::Register(home) => home,
            Place::Memory { .. } => Rax,
        }
    }

    // The moves below leave the flags alone. In a machine register, the upper half of a 32-bit value is always zero.

    pub fn fetch(&mut self, to: Gpr, operand: Operand) {
        match operand {
            Operand::Const(value) => self.asm.load_constant(to, value.bits()),
            Operand::Reg(reg) if self.frame.home(reg) == to.into() => {}
            Operand::Reg(reg) => self.asm.load(self.size(operand), to, self.frame.home(reg)),
        }
    }

    /// The operand's home if that is a machine register, or else `scratch` with a copy of it.
    pub fn in_register(&mut self, operand: Operand, scratch: Gpr) -> Gpr {
        if let Operand::Reg(reg) = operand
            && let Place::Register(home) = self.frame.home(reg)
        {
            return home;
        }
        self.fetch(scratch, operand);
        scratch
    }

    /// The operand's home, or `scratch` with a constant.
    pub fn in_place(&mut self, operand: Operand, scratch: Gpr) -> Place {
        match operand {
            Operand::Reg(reg) => self.frame.home(reg),
            Operand::Const(_) => self.in_register(operand, scratch).into(),
        }
    }

    /// It may overwrite `rcx`.
    pub fn copy(&mut self, to: Place, operand: Operand) {
        if let Place::Register(register) = to {
            self.fetch(register, operand);
        } else if let Some(value) = immediate(operand) {
            self.asm.store_immediate(self.size(operand), to, value);
        } else {
            let register = self.in_register(operand, Rcx);
            self.asm.store(self.size(operand), to, register);
        }
    }

    /// It may overwrite `rax`.
    pub fn assign(&mut self, dst: Reg, from: impl Into<Place>) {
        let size = self.size(Operand::Reg(dst));
        match (self.frame.home(dst), from.into()) {
            (home, from) if home == from => {}
            (Place::Register(home), from) => self.asm.load(size, home, from),
            (slot, Place::Register(register)) => self.asm.store(size, slot, register),
            (slot, from) => {
                self.asm.load(size, Rax, from);
                self.asm.store(size, slot, Rax);
            }
        }
    }

    /// Sets the flags to "equal" if it is zero. It may overwrite `rcx`.
    pub fn compare_with_zero(&mut self, operand: Operand) {
        let place = self.in_place(operand, Rcx);
        self.asm.arithmetic_immediate(Arithmetic::Cmp, self.size(operand), place, 0);
    }
}

pub fn size_of_type(ty: Type) -> Size {
    match ty {
        Type::I32 | Type::F32 => Size::Bits32,
        Type::I64 | Type::F64 => Size::Bits64,
        Type::V128 => unreachable!("Cranelift gets the methods with vectors"),
    }
}

/// A constant that fits into a machine instruction, which extends its sign.
pub fn immediate(operand: Operand) -> Option<i32> {
    let Operand::Const(value) = operand else { return None };
    if size_of_type(value.ty()) == Size::Bits32 {
        return Some(value.bits() as i32);
    }
    i32::try_from(value.bits() as i64).ok()
}

pub fn constant(value: u32) -> Operand {
    Operand::Const(Value::from(value as i32))
}
