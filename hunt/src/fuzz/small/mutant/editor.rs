//! One method under one edit: draws its places, operands and instructions, and keeps its types right.

use crate::edit::{EditableMethod, Line, TestCase, constant};
use crate::fuzz::numbers::Numbers;
use crate::fuzz::small::own_numbers;
use crate::fuzz::small::rows::{Family, Row};
use fastrand::Rng;
use reprise_bytecode::{Inst, MethodId, Operand, Reg, Signature, Type, UnaryOp};
use strum::VariantArray;

/// A line's neighbours are at most so many lines away.
const NEAR: usize = 3;

const MOST_PARAMS: usize = 9;

pub struct Editor {
    /// The method is taken out of it while it is edited.
    pub case: TestCase,
    pub id: MethodId,
    pub method: EditableMethod,
    /// The method that the caller calls.
    pub root: MethodId,
    pub rng: Rng,
    pub numbers: Numbers,
    /// Whether only the caller calls the method, so that its parameters may change.
    pub has_free_params: bool,
    /// The registers that are to become parameters.
    new_params: Vec<Reg>,
}

impl Editor {
    pub fn new(mut case: TestCase, id: MethodId, root: MethodId, rng: Rng) -> Editor {
        let has_free_params = id == root && case.calls_to(id).next().is_none();
        let numbers = own_numbers(&case);
        let method = std::mem::take(case.method_mut(id));
        Editor { case, id, method, root, rng, numbers, has_free_params, new_params: Vec::new() }
    }

    pub fn finish(mut self) -> TestCase {
        let params: Vec<Reg> = (0..self.method.params).map(Reg::new).chain(self.new_params).collect();
        self.method.set_params(&params);
        *self.case.method_mut(self.id) = self.method;
        self.case
    }

    pub fn one_in(&mut self, times: u32) -> bool {
        self.rng.u32(..times) == 0
    }

    pub fn line_where(&mut self, suits: impl Fn(&Inst) -> bool) -> Option<usize> {
        let lines = &self.method.lines;
        self.rng.choice(Vec::from_iter((0..lines.len()).filter(|&index| suits(&lines[index].inst))))
    }

    /// A line that others may be put before, and that a branch may go to.
    pub fn place(&mut self) -> Option<usize> {
        self.line_where(|inst| !matches!(inst, Inst::Catch(_)))
    }

    pub fn types_of(&self, inst: &Inst) -> Signature {
        let regs: Vec<Type> = self.method.regs.iter().map(|&(ty, _)| ty).collect();
        inst.types(&self.case.declarations, &regs, &self.method.results)
    }

    /// Mostly one that the lines around `place` use, since passes look at what instructions share.
    fn register(&mut self, ty: Type, place: usize) -> Option<Reg> {
        let suits = |other: Type| self.case.declarations.fits(other, ty);
        let mut regs = Vec::new();
        if self.rng.u8(..4) > 0 {
            for line in self.method.lines.iter().take(place + NEAR).skip(place.saturating_sub(NEAR)) {
                line.inst.for_each_use(|reg| regs.push(reg));
                regs.extend(line.inst.defs());
            }
            regs.retain(|&reg| suits(self.method.type_of(reg)));
        }
        if regs.is_empty() {
            regs.extend((0..self.method.regs.len()).map(Reg::new).filter(|&reg| suits(self.method.type_of(reg))));
        }
        self.rng.choice(regs)
    }

    pub fn constant(&mut self, ty: Type) -> Operand {
        constant(ty, self.numbers.draw(ty, &mut self.rng))
    }

    pub fn operand(&mut self, ty: Type, place: usize) -> Operand {
        let has_constants = !matches!(ty, Type::V128 | Type::Ref(_));
        if self.one_in(if has_constants { 4 } else { 16 }) { self.constant(ty) } else { self.variable(ty, place) }
    }

    /// A register, if there is one or it can be made a new input.
    pub fn variable(&mut self, ty: Type, place: usize) -> Operand {
        let found = self.register(ty, place);
        let has_room = self.has_free_params && self.method.params + self.new_params.len() < MOST_PARAMS;
        if has_room && (found.is_none() || self.one_in(8)) {
            let param = self.method.new_reg(ty);
            self.new_params.push(param);
            return Operand::Reg(param);
        }
        found.map_or_else(|| self.constant(ty), Operand::Reg)
    }

    /// A register to assign to: one that is in use, or a new one.
    pub fn result(&mut self, ty: Type, place: usize) -> Reg {
        let found = if self.one_in(2) { self.register(ty, place) } else { None };
        found.filter(|&reg| self.method.type_of(reg) == ty).unwrap_or_else(|| self.method.new_reg(ty))
    }

    /// Each family that has such a row is as likely as any other, however many rows it has.
    pub fn row_where(&mut self, suits: impl Fn(&Row) -> bool) -> Option<Row> {
        let mut families = [Family::VARIANTS, &[Family::Binary, Family::Object]].concat();
        self.rng.shuffle(&mut families);
        families.into_iter().find_map(|family| self.row_of(family, &suits))
    }

    /// Likewise each mnemonic, however many items it can name.
    pub fn row_of(&mut self, family: Family, suits: impl Fn(&Row) -> bool) -> Option<Row> {
        let mut rows = family.rows(&self.case.declarations);
        rows.retain(suits);
        let mut mnemonics: Vec<&str> = rows.iter().map(|row| row.inst.mnemonic()).collect();
        mnemonics.sort_unstable();
        mnemonics.dedup();
        let mnemonic = self.rng.choice(mnemonics)?;
        rows.retain(|row| row.inst.mnemonic() == mnemonic);
        self.rng.choice(rows)
    }

    /// The row with operands that suit this place.
    pub fn inst(&mut self, row: &Row, place: usize) -> Inst {
        let mut operands: Vec<Operand> = row.operands.iter().map(|&ty| self.operand(ty, place)).collect();
        // Most of these trap unless all their indices and counts are small.
        for (operand, &ty) in operands.iter_mut().zip(&row.operands).skip(1) {
            if ty == Type::I32 && row.has_places() && row.operands.len() > 2 && !self.one_in(3) {
                *operand = constant(ty, self.rng.u128(..=16));
            }
        }
        let dsts: Vec<Reg> = row.results.iter().map(|&ty| self.result(ty, place)).collect();
        let mut inst = row.with(&dsts, &operands, &mut self.rng);
        if let Some(offset) = inst.offset_mut() {
            *offset = self.offset();
        }
        inst
    }

    /// Mostly one that overlaps another of the method's.
    pub fn offset(&mut self) -> u32 {
        let offsets: Vec<u32> = self.method.lines.iter().filter_map(|line| line.inst.offset()).collect();
        let known = self.rng.choice(offsets).unwrap_or(0);
        match self.rng.u8(..8) {
            0..3 => known,
            3..6 => known.saturating_add_signed(self.rng.i32(-8..=8)),
            6 => self.rng.u32(..20),
            _ => self.numbers.draw(Type::I32, &mut self.rng) as u32,
        }
    }

    /// Converts those operands and results of the line that have other types than it needs.
    pub fn fit(&mut self, index: usize) {
        let mut inst = self.method.lines[index].inst.clone();
        let types = self.types_of(&inst);
        let mut before = Vec::new();
        for (operand, &ty) in inst.operands_mut().into_iter().zip(&types.params) {
            *operand = self.converted(*operand, ty, index, &mut before);
        }
        let goes_straight_on = !inst.ends_block();
        let mut after = Vec::new();
        for (dst, &ty) in inst.defs_mut().iter_mut().zip(&types.results) {
            let wanted = self.method.type_of(*dst);
            if self.case.declarations.fits(ty, wanted) {
                continue;
            }
            let old = std::mem::replace(dst, self.method.new_reg(ty));
            if goes_straight_on && let Some(op) = self.conversion(ty, wanted) {
                after.push(Inst::Unary { op, dst: old, a: Operand::Reg(*dst) }.into());
            }
        }
        self.method.lines[index].inst = inst;
        self.method.insert_after(index, after);
        self.method.insert_before(index, before);
    }

    fn converted(&mut self, operand: Operand, ty: Type, place: usize, lines: &mut Vec<Line>) -> Operand {
        let is_integer = |ty: Type| matches!(ty, Type::I32 | Type::I64);
        let found = match operand {
            Operand::Reg(reg) => self.method.type_of(reg),
            Operand::Const(value) => value.ty(),
        };
        if self.case.declarations.fits(found, ty) {
            return operand;
        }
        match (operand, self.conversion(found, ty)) {
            (Operand::Const(value), _) if is_integer(found) && is_integer(ty) => constant(ty, value.bits().into()),
            (Operand::Const(_), _) => self.constant(ty),
            (Operand::Reg(_), None) => self.variable(ty, place),
            (Operand::Reg(_), Some(op)) => {
                let dst = self.method.new_reg(ty);
                lines.push(Inst::Unary { op, dst, a: operand }.into());
                Operand::Reg(dst)
            }
        }
    }

    fn conversion(&mut self, from: Type, to: Type) -> Option<UnaryOp> {
        let converts = |op: &UnaryOp| op.operand() == from && op.result() == to && !op.can_trap();
        self.rng.choice(Vec::from_iter(UnaryOp::ALL.iter().copied().filter(converts)))
    }
}
