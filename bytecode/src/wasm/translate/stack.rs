//! The simulated operand stack. An entry is a constant, a local that has not been written since it was pushed, or a
//! temporary. So `local.get` and `i32.const` cost no instruction, and `local.set` rarely does.

use super::state::Translator;
use crate::{Inst, Operand, RefType, Reg, Type};

impl Translator<'_> {
    #[inline(always)]
    pub fn emit(&mut self, inst: Inst) {
        self.weight += inst.weight();
        self.code.insts.push(inst);
        self.code.lines.push(self.line);
        self.fresh = false;
    }

    /// Emits an instruction whose result becomes the top of the stack.
    pub(super) fn produce(&mut self, ty: Type, inst: impl FnOnce(Reg) -> Inst) {
        let dst = self.push_temporary(ty);
        self.emit(inst(dst));
        self.fresh = true;
    }

    #[inline]
    fn pending_count(&mut self, operand: Operand) -> Option<&mut u32> {
        if let Operand::Reg(reg) = operand { self.pending.get_mut(reg.index()) } else { None }
    }

    #[inline]
    pub fn push(&mut self, operand: Operand) {
        if let Some(count) = self.pending_count(operand) {
            *count += 1;
        }
        self.stack.push(operand);
        self.fresh = false;
    }

    #[inline]
    pub fn pop(&mut self) -> Operand {
        let operand = self.stack.pop().expect("validation keeps the stack from running out");
        if let Some(count) = self.pending_count(operand) {
            *count -= 1;
        }
        self.settled = self.settled.min(self.stack.len());
        self.fresh = false;
        operand
    }

    pub(super) fn pop_many(&mut self, count: usize) -> Vec<Operand> {
        let mut operands: Vec<Operand> = (0..count).map(|_| self.pop()).collect();
        operands.reverse();
        operands
    }

    pub(super) fn new_reg(&mut self, ty: Type) -> Reg {
        self.code.regs.push(ty);
        Reg::new(self.code.regs.len() - 1)
    }

    #[inline]
    pub(super) fn temporary(&mut self, height: usize, ty: Type) -> Reg {
        let column = match ty {
            Type::I32 => 0,
            Type::I64 => 1,
            Type::F32 => 2,
            Type::F64 => 3,
            Type::V128 => 4,
            Type::Ref(to) => return self.reference_temporary(height, to),
        };
        if self.temporaries.len() <= height {
            self.temporaries.resize(height + 1, [None; 5]);
        }
        if let Some(reg) = self.temporaries[height][column] {
            return reg;
        }
        let reg = self.new_reg(ty);
        self.temporaries[height][column] = Some(reg);
        reg
    }

    /// Out of line, since most modules have none.
    #[inline(never)]
    fn reference_temporary(&mut self, height: usize, to: RefType) -> Reg {
        if let Some(&reg) = self.reference_temporaries.get(&(height, to)) {
            return reg;
        }
        let reg = self.new_reg(Type::Ref(to));
        self.reference_temporaries.insert((height, to), reg);
        reg
    }

    #[inline]
    pub(super) fn push_temporary(&mut self, ty: Type) -> Reg {
        let reg = self.temporary(self.stack.len(), ty);
        self.push(Operand::Reg(reg));
        reg
    }

    /// Copies every local on the stack to a temporary, so that the locals may change.
    pub(super) fn settle(&mut self) {
        for height in self.settled..self.stack.len() {
            let src = self.stack[height];
            if let Some(count) = self.pending_count(src) {
                *count -= 1;
                let dst = self.temporary(height, self.code.type_of(src));
                self.stack[height] = Operand::Reg(dst);
                self.emit(Inst::Move { dst, src });
            }
        }
        self.settled = self.stack.len();
    }
}
