//! The shapes of instructions, and what each reads, writes and branches to.

use crate::{BinaryOp, Builtin, GlobalId, LoadOp, MethodId, Reg, SignatureId, StoreOp, TableId, UnaryOp, Value};

/// A bytecode index: the place of an instruction in its method.
pub type Bci = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Reg(Reg),
    Const(Value),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub enum Inst {
    Move { dst: Reg, src: Operand },
    Unary { op: UnaryOp, dst: Reg, a: Operand },
    Binary { op: BinaryOp, dst: Reg, a: Operand, b: Operand },
    /// `dst = if operands[0] != 0 { operands[1] } else { operands[2] }`
    Select { dst: Reg, operands: Box<[Operand; 3]> },
    Load { op: LoadOp, dst: Reg, address: Operand, offset: u32 },
    Store { op: StoreOp, address: Operand, offset: u32, value: Operand },
    GlobalGet { dst: Reg, global: GlobalId },
    GlobalSet { global: GlobalId, value: Operand },
    /// `dst = method.reference()`
    Ref { dst: Reg, method: MethodId },
    /// `items` index the spaces that `op.names()` lists.
    Builtin { op: Builtin, items: [u32; 2], dst: Option<Reg>, args: Box<[Operand]> },
    Call(Box<Call>),
    Br { target: Bci },
    /// Branches if `(cond != 0) == when`.
    BrIf { cond: Operand, when: bool, target: Bci },
    /// Branches to `targets[index]`, or to the last target if there is no such entry.
    BrTable { index: Operand, targets: Box<[Bci]> },
    Ret { values: Box<[Operand]> },
    Unreachable,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub callee: Callee,
    pub args: Vec<Operand>,
    pub dsts: Vec<Reg>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Direct(MethodId),
    Indirect { table: TableId, index: Operand, signature: SignatureId },
}

impl Inst {
    /// Visits every operand, in the order of the text.
    #[inline]
    pub fn for_each_operand(&self, mut visit: impl FnMut(Operand)) {
        match self {
            Inst::Move { src: a, .. }
            | Inst::Unary { a, .. }
            | Inst::Load { address: a, .. }
            | Inst::GlobalSet { value: a, .. }
            | Inst::BrIf { cond: a, .. }
            | Inst::BrTable { index: a, .. } => visit(*a),
            Inst::Binary { a, b, .. } | Inst::Store { address: a, value: b, .. } => {
                visit(*a);
                visit(*b);
            }
            Inst::Select { operands, .. } => operands.iter().copied().for_each(visit),
            Inst::Builtin { args: list, .. } | Inst::Ret { values: list } => list.iter().copied().for_each(visit),
            Inst::Call(call) => {
                if let Callee::Indirect { index, .. } = call.callee {
                    visit(index);
                }
                call.args.iter().copied().for_each(visit);
            }
            Inst::GlobalGet { .. } | Inst::Ref { .. } | Inst::Br { .. } | Inst::Unreachable => {}
        }
    }

    #[inline]
    pub fn for_each_use(&self, mut visit: impl FnMut(Reg)) {
        self.for_each_operand(|operand| {
            if let Operand::Reg(reg) = operand {
                visit(reg);
            }
        });
    }

    /// The registers that it writes, after it has read all its operands.
    #[inline]
    pub fn defs(&self) -> &[Reg] {
        match self {
            Inst::Move { dst, .. }
            | Inst::Unary { dst, .. }
            | Inst::Binary { dst, .. }
            | Inst::Select { dst, .. }
            | Inst::Load { dst, .. }
            | Inst::GlobalGet { dst, .. }
            | Inst::Ref { dst, .. } => std::slice::from_ref(dst),
            Inst::Builtin { dst, .. } => dst.as_slice(),
            Inst::Call(call) => &call.dsts,
            Inst::Store { .. }
            | Inst::GlobalSet { .. }
            | Inst::Br { .. }
            | Inst::BrIf { .. }
            | Inst::BrTable { .. }
            | Inst::Ret { .. }
            | Inst::Unreachable => &[],
        }
    }

    /// The register that it writes, if there is just one.
    pub fn def_mut(&mut self) -> Option<&mut Reg> {
        match self {
            Inst::Move { dst, .. }
            | Inst::Unary { dst, .. }
            | Inst::Binary { dst, .. }
            | Inst::Select { dst, .. }
            | Inst::Load { dst, .. }
            | Inst::GlobalGet { dst, .. }
            | Inst::Ref { dst, .. } => Some(dst),
            Inst::Builtin { dst, .. } => dst.as_mut(),
            Inst::Call(call) if call.dsts.len() == 1 => call.dsts.first_mut(),
            _ => None,
        }
    }

    #[inline]
    pub fn targets(&self) -> &[Bci] {
        match self {
            Inst::Br { target } | Inst::BrIf { target, .. } => std::slice::from_ref(target),
            Inst::BrTable { targets, .. } => targets,
            _ => &[],
        }
    }

    pub fn targets_mut(&mut self) -> &mut [Bci] {
        match self {
            Inst::Br { target } | Inst::BrIf { target, .. } => std::slice::from_mut(target),
            Inst::BrTable { targets, .. } => targets,
            _ => &mut [],
        }
    }

    /// Whether control may go on to the next instruction.
    #[inline]
    pub fn falls_through(&self) -> bool {
        !matches!(self, Inst::Br { .. } | Inst::BrTable { .. } | Inst::Ret { .. } | Inst::Unreachable)
    }

    #[inline]
    pub fn ends_block(&self) -> bool {
        !self.falls_through() || matches!(self, Inst::BrIf { .. })
    }

    /// One, and one more for each item of its lists. What it becomes in any tier is in proportion to this.
    #[inline]
    pub fn weight(&self) -> usize {
        1 + match self {
            Inst::Call(call) => call.args.len() + call.dsts.len(),
            Inst::Ret { values } => values.len(),
            Inst::BrTable { targets, .. } => targets.len(),
            _ => 0,
        }
    }

    pub fn mnemonic(&self) -> &'static str {
        match self {
            Inst::Move { .. } => "move",
            Inst::Unary { op, .. } => op.mnemonic(),
            Inst::Binary { op, .. } => op.mnemonic(),
            Inst::Select { .. } => "select",
            Inst::Load { op, .. } => op.mnemonic(),
            Inst::Store { op, .. } => op.mnemonic(),
            Inst::GlobalGet { .. } => "global.get",
            Inst::GlobalSet { .. } => "global.set",
            Inst::Ref { .. } => "ref",
            Inst::Builtin { op, .. } => op.mnemonic(),
            Inst::Call(call) if matches!(call.callee, Callee::Direct(_)) => "call",
            Inst::Call(_) => "call_indirect",
            Inst::Br { .. } => "br",
            Inst::BrIf { when: true, .. } => "br_if",
            Inst::BrIf { when: false, .. } => "br_unless",
            Inst::BrTable { .. } => "br_table",
            Inst::Ret { .. } => "ret",
            Inst::Unreachable => "unreachable",
        }
    }

    /// Every value of [`Inst::mnemonic`], some more than once.
    pub fn mnemonics() -> impl Iterator<Item = &'static str> {
        "move select global.get global.set ref call call_indirect br br_if br_unless br_table ret unreachable"
            .split(' ')
            .chain(UnaryOp::ALL.iter().map(|op| op.mnemonic()))
            .chain(BinaryOp::ALL.iter().map(|op| op.mnemonic()))
            .chain(LoadOp::ALL.iter().map(|op| op.mnemonic()))
            .chain(StoreOp::ALL.iter().map(|op| op.mnemonic()))
            .chain(Builtin::ALL.iter().map(|op| op.mnemonic()))
    }
}
