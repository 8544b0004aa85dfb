//! Writes the method that has one row in many *forms*, of which a call chooses one.
//!
//! Each form draws what matters to a code generator: where the operands live and what computes them, whether the result
//! overwrites one, whether a branch or a store takes it, and whether a collection may come between two runs of the row.
//!
//! ```text
//!     method m0(form, chance, a, b)
//!         bystanders = ...                    they fill the machine's registers, and must outlast the row
//!         br_table form, f0, f1, ...
//!     f0: result = sub a, b
//!     f1: bystander3 = a;  bystander3 = sub bystander3, 128;  result = bystander3
//!     f2: x = mul a, b;  c = sub -1, x;  br_if c, ...
//!         ...
//!         ret result, a, b, the bystanders' sum
//! ```

use crate::edit::{EditableMethod, Line, constant};
use crate::evaluate::Bits;
use crate::fuzz::edges;
use crate::fuzz::small::rows::{Family, Row};
use fastrand::Rng;
use reprise_bytecode::{
    Bci, BinaryOp, Declarations, Effects, GlobalId, Inst, ObjectOp, Operand, RefType, Reg, Storage, Type, UnaryOp,
};

/// The parameters: the form's number, a random number, and the operands.
const FORM: Operand = Operand::Reg(Reg(0));
const CHANCE: Operand = Operand::Reg(Reg(1));
const FIRST_OPERAND: usize = 2;

/// More than a baseline body has machine registers for.
const BYSTANDERS: usize = 12;

const OFFSETS: [u32; 10] = [1, 4, 127, 128, 65_520, 65_532, 65_535, (1 << 31) - 1, 1 << 31, u32::MAX];

/// Where an operand comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Input {
    Register,
    Constant(Bits),
    /// Another row makes it of the parameters. A compiler may join the two.
    Computed,
    /// From the memory, or from just outside it. A compiler may join the load, the row and a store to the same place.
    Loaded,
}

/// What becomes of the row's result.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    Returned,
    /// The row writes it over one of its own operands.
    Overwrites,
    Branch,
    /// It is also read after the branch.
    BranchAndMore,
    Select,
    Unused,
    /// It goes where an operand was loaded from.
    Stored,
}

pub struct Forms<'a> {
    row: &'a Row,
    declared: &'a Declarations,
    rng: Rng,
    /// The rows that may compute an operand.
    producers: Vec<Row>,
    method: EditableMethod,
    results: Vec<Reg>,
    bystanders: Vec<Reg>,
    /// The first line of each form.
    pub starts: Vec<usize>,
    /// The lines that are to jump to the end.
    exits: Vec<usize>,
}

fn number(number: u128) -> Operand {
    constant(Type::I32, number)
}

impl<'a> Forms<'a> {
    pub fn new(row: &'a Row, declared: &'a Declarations, mut rng: Rng) -> Forms<'a> {
        let params = [&[Type::I32; FIRST_OPERAND], &row.operands[..]].concat();
        let mut method = EditableMethod::new(&params, &[&row.results, &row.operands, &[Type::I64][..]].concat());
        let results = row.results.iter().map(|&ty| method.new_reg(ty)).collect();
        let mut integers: Vec<Type> = row.operands.iter().chain(&row.results).copied().collect();
        integers.retain(|ty| matches!(ty, Type::I32 | Type::I64));
        let bystanders =
            (0..BYSTANDERS).map(|_| method.new_reg(*rng.choice(&integers).unwrap_or(&Type::I64))).collect();

        let mut producers = [Family::Unary, Family::Binary].map(|family| family.rows(declared)).concat();
        if row.operands.contains(&Type::V128) {
            producers.extend(Family::Vector.rows(declared));
        }
        producers.retain(|producer| producer.inst.effects() == Effects::NONE);
        Forms { row, declared, rng, producers, method, results, bystanders, starts: Vec::new(), exits: Vec::new() }
    }

    /// The first form is the row and nothing else.
    pub fn add(&mut self, inputs: &[Input]) {
        let is_plain = self.starts.is_empty();
        self.starts.push(self.method.lines.len());
        let place = inputs.contains(&Input::Loaded).then(|| self.place());
        let mut operands: Vec<Operand> = Vec::new();
        for (index, &input) in inputs.iter().enumerate() {
            let ty = self.row.operands[index];
            let param = Operand::Reg(Reg::new(FIRST_OPERAND + index));
            operands.push(match input {
                _ if is_plain => param,
                Input::Register => self.in_some_register(param, ty, &operands),
                Input::Constant(bits) => self.constant(ty, bits),
                Input::Computed => self.computed(param, ty).unwrap_or(param),
                Input::Loaded => place.map_or(param, |place| self.loaded(place, ty)),
            });
        }
        let fate = if is_plain { Use::Returned } else { self.draw_use(place.is_some()) };
        let mut dsts = Vec::new();
        for &ty in &self.row.results {
            let overwritten = if fate == Use::Overwrites { self.register_among(&operands, ty) } else { None };
            dsts.push(overwritten.unwrap_or_else(|| self.some_register(ty, fate == Use::Returned)));
        }
        let mut inst = self.row.with(&dsts, &operands, &mut self.rng);
        if !is_plain && self.rng.bool() {
            inst.offset_mut().into_iter().for_each(|offset| *offset = OFFSETS[self.rng.usize(..OFFSETS.len())]);
        }
        if matches!(fate, Use::Branch | Use::BranchAndMore | Use::Select) && self.rng.u8(..3) == 0 {
            self.bypass(dsts[0]);
        }
        self.method.push(inst);
        if let (Use::Stored, Some(address)) = (fate, place) {
            let op = Storage::Value(self.row.results[0]).store_op();
            self.method.push(Inst::Store { op, address, offset: 0, value: Operand::Reg(dsts[0]) });
        }
        self.consume(&dsts, fate);
    }

    /// Adds a form in which the row runs three times, each followed by an allocation. Its operands die in that loop, so
    /// only the way back keeps their objects in the stack maps.
    pub fn add_loop(&mut self) {
        let Some((global, new)) = self.kept_allocation() else { return };
        self.starts.push(self.method.lines.len());
        let trips = self.method.new_reg(Type::I32);
        self.method.push(Inst::Move { dst: trips, src: number(3) });
        let header = Bci::new(self.method.lines.len());
        let params: Vec<Reg> = (FIRST_OPERAND..self.method.params).map(Reg::new).collect();
        let operands: Vec<Operand> = params.iter().map(|&param| Operand::Reg(param)).collect();
        self.method.push(self.row.with(&self.results, &operands, &mut self.rng));
        let zeroes: Vec<Operand> = new.operand_types(self.declared).into_iter().map(|ty| constant(ty, 0)).collect();
        let object = self.method.compute(self.declared, new, &zeroes);
        self.method.push(Inst::GlobalSet { global, value: Operand::Reg(object) });
        self.method.push(Inst::Binary { op: BinaryOp::I32Sub, dst: trips, a: Operand::Reg(trips), b: number(1) });
        self.method.push(Inst::BrIf { cond: Operand::Reg(trips), when: true, target: header });
        for param in params {
            self.method.push(Line::constant(param, self.method.type_of(param), 0));
        }
        self.leave();
    }

    /// A global for a struct, and the operation that makes one. No pass may drop an allocation that goes there.
    fn kept_allocation(&self) -> Option<(GlobalId, ObjectOp)> {
        self.declared.globals.iter().enumerate().find_map(|(index, global)| match global.initial.ty() {
            Type::Ref(RefType::Class(class)) => Some((GlobalId::new(index), ObjectOp::StructNew(class))),
            _ => None,
        })
    }

    /// An address near 0. In one call of eight it is below that, and so out of bounds.
    fn place(&mut self) -> Operand {
        let dst = self.method.new_reg(Type::I32);
        self.method.push(Inst::Binary { op: BinaryOp::I32Sub, dst, a: CHANCE, b: number(32) });
        Operand::Reg(dst)
    }

    fn loaded(&mut self, address: Operand, ty: Type) -> Operand {
        let dst = self.method.new_reg(ty);
        self.method.push(Inst::Load { op: Storage::Value(ty).load_op(false), dst, address, offset: 0 });
        Operand::Reg(dst)
    }

    fn draw_use(&mut self, has_loaded: bool) -> Use {
        use Use::*;
        let gives_a_number = matches!(self.row.results[..], [ty] if !matches!(ty, Type::Ref(_)));
        if has_loaded && gives_a_number && self.rng.bool() {
            return Stored;
        }
        let uses: &[Use] = match self.row.results[..] {
            [Type::I32] => &[Returned, Returned, Overwrites, Overwrites, Branch, Branch, Branch, BranchAndMore, Select],
            _ => &[Returned, Overwrites],
        };
        let may_be_dropped = self.row.inst.effects() != Effects::NONE && self.rng.u8(..10) == 0;
        if may_be_dropped { Unused } else { uses[self.rng.usize(..uses.len())] }
    }

    /// In a baseline body a bystander has a machine register, and a register that only one form uses has a slot.
    fn some_register(&mut self, ty: Type, may_be_bystander: bool) -> Reg {
        let bystanders: Vec<Operand> = self.bystanders.iter().map(|&reg| Operand::Reg(reg)).collect();
        let chosen = if may_be_bystander && self.rng.u8(..4) > 0 { self.register_among(&bystanders, ty) } else { None };
        chosen.unwrap_or_else(|| self.method.new_reg(ty))
    }

    fn in_some_register(&mut self, param: Operand, ty: Type, earlier: &[Operand]) -> Operand {
        match self.rng.u8(..12) {
            0 => self.register_among(earlier, ty).map_or(param, Operand::Reg),
            1..3 => param,
            _ => {
                let dst = self.some_register(ty, true);
                self.method.push(Inst::Move { dst, src: param });
                Operand::Reg(dst)
            }
        }
    }

    fn constant(&mut self, ty: Type, bits: Bits) -> Operand {
        let mut lines = Vec::new();
        let operand = self.method.operand(ty, bits, &mut lines);
        self.method.lines.extend(lines);
        operand
    }

    fn computed(&mut self, param: Operand, ty: Type) -> Option<Operand> {
        let params: Vec<Operand> = (1..self.method.params).map(|index| Operand::Reg(Reg::new(index))).collect();
        let is_at_hand = |wanted: &Type| *wanted == Type::I32 || self.row.operands.contains(wanted);
        let suits = |producer: &&Row| producer.results == [ty] && producer.operands.first().is_some_and(is_at_hand);
        let producer = self.rng.choice(Vec::from_iter(self.producers.iter().filter(suits)))?.clone();
        let mut operands = Vec::new();
        for (index, &wanted) in producer.operands.iter().enumerate() {
            operands.push(match self.register_among(&params, wanted) {
                _ if index == 0 && wanted == ty => param,
                Some(reg) if index == 0 || self.rng.bool() => Operand::Reg(reg),
                _ => Operand::Const(edges::value(wanted, &mut self.rng)),
            });
        }
        let dst = self.method.new_reg(ty);
        self.method.push(producer.with(&[dst], &operands, &mut self.rng));
        Some(Operand::Reg(dst))
    }

    fn register_among(&mut self, operands: &[Operand], ty: Type) -> Option<Reg> {
        let mut registers = Vec::new();
        for &operand in operands {
            if let Operand::Reg(reg) = operand
                && self.method.type_of(reg) == ty
            {
                registers.push(reg);
            }
        }
        self.rng.choice(registers)
    }

    /// Lets some calls branch past the row, which comes next, straight to what takes its result.
    fn bypass(&mut self, result: Reg) {
        let passes = self.method.new_reg(Type::I32);
        self.method.push(Inst::Binary { op: BinaryOp::I32And, dst: result, a: CHANCE, b: number(1) });
        self.method.push(Inst::Binary { op: BinaryOp::I32And, dst: passes, a: CHANCE, b: number(6) });
        let target = Bci::new(self.method.lines.len() + 2);
        self.method.push(Inst::BrIf { cond: Operand::Reg(passes), when: false, target });
    }

    fn consume(&mut self, dsts: &[Reg], fate: Use) {
        match fate {
            Use::Unused | Use::Stored => {}
            Use::Returned | Use::Overwrites => {
                for (&dst, &result) in dsts.iter().zip(&self.results) {
                    self.method.push(Inst::Move { dst: result, src: Operand::Reg(dst) });
                }
            }
            Use::Select => {
                let operands = Box::new([Operand::Reg(dsts[0]), number(10), number(20)]);
                self.method.push(Inst::Select { dst: self.results[0], operands });
            }
            Use::Branch | Use::BranchAndMore => {
                let cond = Operand::Reg(dsts[0]);
                let mut addends = [number(0), if fate == Use::BranchAndMore { cond } else { number(0) }];
                self.rng.shuffle(&mut addends);
                let dst = self.results[0];
                let target = Bci::new(self.method.lines.len() + 3);
                self.method.push(Inst::BrIf { cond, when: self.rng.bool(), target });
                self.method.push(Inst::Binary { op: BinaryOp::I32Add, dst, a: addends[0], b: number(10) });
                self.leave();
                self.method.push(Inst::Binary { op: BinaryOp::I32Add, dst, a: addends[1], b: number(20) });
            }
        }
        self.leave();
    }

    fn leave(&mut self) {
        self.exits.push(self.method.lines.len());
        self.method.push(Inst::Unreachable);
    }

    pub fn finish(mut self) -> EditableMethod {
        let method = &mut self.method;
        for &exit in &self.exits {
            method.lines[exit] = Inst::Br { target: Bci::new(method.lines.len()) }.into();
        }
        let sum = method.new_reg(Type::I64);
        let mut start: Vec<Line> = Vec::new();
        for &dst in &self.bystanders {
            let ty = method.type_of(dst);
            start.push(Line::constant(dst, ty, self.rng.u64(..).into()));
            let mut wide = dst;
            if ty == Type::I32 {
                wide = method.new_reg(Type::I64);
                method.push(Inst::Unary { op: UnaryOp::I64ExtendI32U, dst: wide, a: Operand::Reg(dst) });
            }
            method.push(Inst::Binary { op: BinaryOp::I64Add, dst: sum, a: Operand::Reg(sum), b: Operand::Reg(wide) });
        }
        let returned = self.results.iter().copied().chain((FIRST_OPERAND..method.params).map(Reg::new)).chain([sum]);
        method.push(Inst::Ret { values: returned.map(Operand::Reg).collect() });
        let targets = self.starts.iter().map(|&line| Bci::new(start.len() + 1 + line)).collect();
        start.push(Inst::BrTable { index: FORM, targets }.into());
        method.prepend(start);
        self.method
    }
}
