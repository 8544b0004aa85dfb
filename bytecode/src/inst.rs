//! The shapes of instructions, and what each reads, writes and branches to.

use crate::{
    BinaryOp, Builtin, GlobalId, LoadOp, MethodId, Reg, SignatureId, StoreOp, TableId, TagId, UnaryOp, V128, Value,
    VectorOp,
};
use serde::{Deserialize, Serialize};

/// A bytecode index: the place of an instruction in its method.
pub type Bci = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Operand {
    Reg(Reg),
    Const(Value),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[rustfmt::skip]
pub enum Inst {
    Move { dst: Reg, src: Operand },
    Unary { op: UnaryOp, dst: Reg, a: Operand },
    Binary { op: BinaryOp, dst: Reg, a: Operand, b: Operand },
    /// `args` are the inputs, and then the constants of the immediate.
    Vector { op: VectorOp, dst: Reg, args: Box<[Operand]> },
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
    Throw(Box<Throw>),
    Catch(Box<Catch>),
    Br { target: Bci },
    /// Branches if `(cond != 0) == when`.
    BrIf { cond: Operand, when: bool, target: Bci },
    /// Branches to `targets[index]`, or to the last target if there is no such entry.
    BrTable { index: Operand, targets: Box<[Bci]> },
    Ret { values: Box<[Operand]> },
    Unreachable,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Call {
    pub callee: Callee,
    pub args: Vec<Operand>,
    pub dsts: Vec<Reg>,
    pub kind: CallKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum CallKind {
    Plain,
    /// An exception that comes out of the callee goes to this handler.
    Handled(Bci),
    /// The callee takes the method's place on the stack, and returns in its stead. There are no `dsts`.
    Tail,
}

impl Call {
    pub fn is_tail(&self) -> bool {
        self.kind == CallKind::Tail
    }

    fn mnemonic(&self) -> &'static str {
        match (self.callee, self.is_tail()) {
            (Callee::Direct(_), false) => "call",
            (Callee::Direct(_), true) => "return_call",
            (Callee::Indirect { .. }, false) => "call_indirect",
            (Callee::Indirect { .. }, true) => "return_call_indirect",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Callee {
    Direct(MethodId),
    Indirect { table: TableId, index: Operand, signature: SignatureId },
}

/// `throw` or `throw_ref`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Throw {
    /// `None` throws a caught exception again.
    pub tag: Option<TagId>,
    /// The payload that the tag declares, or else the reference to that exception.
    pub args: Vec<Operand>,
    pub handler: Option<Bci>,
}

/// `catch`, `catch_ref`, `catch_all` or `catch_all_ref`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Catch {
    /// `None` takes every exception, and gives no payload.
    pub tag: Option<TagId>,
    /// Whether a reference to the exception, which is an `i32`, follows the payload.
    pub gives_reference: bool,
    pub dsts: Vec<Reg>,
    /// Where exceptions with other tags go.
    pub handler: Option<Bci>,
}

impl Catch {
    pub fn takes(&self, thrown: TagId) -> bool {
        self.tag.is_none_or(|tag| tag == thrown)
    }

    pub fn mnemonic(&self) -> &'static str {
        match (self.tag, self.gives_reference) {
            (Some(_), false) => "catch",
            (Some(_), true) => "catch_ref",
            (None, false) => "catch_all",
            (None, true) => "catch_all_ref",
        }
    }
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
            Inst::Vector { args: list, .. } | Inst::Builtin { args: list, .. } | Inst::Ret { values: list } => {
                list.iter().copied().for_each(visit)
            }
            Inst::Call(call) => {
                if let Callee::Indirect { index, .. } = call.callee {
                    visit(index);
                }
                call.args.iter().copied().for_each(visit);
            }
            Inst::Throw(throw) => throw.args.iter().copied().for_each(visit),
            Inst::Catch(_) | Inst::GlobalGet { .. } | Inst::Ref { .. } | Inst::Br { .. } | Inst::Unreachable => {}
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

    /// The registers that it writes, after it has read all its operands. On the way to a handler it writes none.
    #[inline]
    pub fn defs(&self) -> &[Reg] {
        match self {
            Inst::Move { dst, .. }
            | Inst::Unary { dst, .. }
            | Inst::Binary { dst, .. }
            | Inst::Vector { dst, .. }
            | Inst::Select { dst, .. }
            | Inst::Load { dst, .. }
            | Inst::GlobalGet { dst, .. }
            | Inst::Ref { dst, .. } => std::slice::from_ref(dst),
            Inst::Builtin { dst, .. } => dst.as_slice(),
            Inst::Call(call) => &call.dsts,
            Inst::Catch(catch) => &catch.dsts,
            Inst::Throw(_)
            | Inst::Store { .. }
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
            | Inst::Vector { dst, .. }
            | Inst::Select { dst, .. }
            | Inst::Load { dst, .. }
            | Inst::GlobalGet { dst, .. }
            | Inst::Ref { dst, .. } => Some(dst),
            Inst::Builtin { dst, .. } => dst.as_mut(),
            Inst::Call(call) if call.dsts.len() == 1 => call.dsts.first_mut(),
            _ => None,
        }
    }

    /// Where an exception that comes out of it goes, if that is within the method.
    #[inline]
    pub fn handler(&self) -> Option<Bci> {
        match self {
            Inst::Call(_) | Inst::Throw(_) | Inst::Catch(_) => self.targets().first().copied(),
            _ => None,
        }
    }

    /// For a call that is no tail call, a `throw` or a `catch`.
    pub(crate) fn set_handler(&mut self, handler: Bci) {
        match self {
            Inst::Call(call) => call.kind = CallKind::Handled(handler),
            Inst::Throw(throw) => throw.handler = Some(handler),
            Inst::Catch(catch) => catch.handler = Some(handler),
            other => unreachable!("`{}` cannot throw", other.mnemonic()),
        }
    }

    pub fn is_tail_call(&self) -> bool {
        matches!(self, Inst::Call(call) if call.is_tail())
    }

    /// Where it may branch to, or its handler.
    #[inline]
    pub fn targets(&self) -> &[Bci] {
        match self {
            Inst::Br { target } | Inst::BrIf { target, .. } => std::slice::from_ref(target),
            Inst::BrTable { targets, .. } => targets,
            Inst::Call(call) => match &call.kind {
                CallKind::Handled(handler) => std::slice::from_ref(handler),
                CallKind::Plain | CallKind::Tail => &[],
            },
            Inst::Throw(throw) => throw.handler.as_slice(),
            Inst::Catch(catch) => catch.handler.as_slice(),
            _ => &[],
        }
    }

    pub fn targets_mut(&mut self) -> &mut [Bci] {
        match self {
            Inst::Br { target } | Inst::BrIf { target, .. } => std::slice::from_mut(target),
            Inst::BrTable { targets, .. } => targets,
            Inst::Call(call) => match &mut call.kind {
                CallKind::Handled(handler) => std::slice::from_mut(handler),
                CallKind::Plain | CallKind::Tail => &mut [],
            },
            Inst::Throw(throw) => throw.handler.as_mut_slice(),
            Inst::Catch(catch) => catch.handler.as_mut_slice(),
            _ => &mut [],
        }
    }

    /// Whether control may go on to the next instruction.
    #[inline]
    pub fn falls_through(&self) -> bool {
        match self {
            Inst::Br { .. } | Inst::BrTable { .. } | Inst::Ret { .. } | Inst::Throw(_) | Inst::Unreachable => false,
            Inst::Call(call) => !call.is_tail(),
            _ => true,
        }
    }

    #[inline]
    pub fn ends_block(&self) -> bool {
        !self.falls_through() || !self.targets().is_empty()
    }

    /// One, and one more for each item of its lists. What it becomes in any tier is in proportion to this.
    #[inline]
    pub fn weight(&self) -> usize {
        1 + match self {
            Inst::Call(call) => call.args.len() + call.dsts.len(),
            Inst::Throw(throw) => throw.args.len(),
            Inst::Catch(catch) => catch.dsts.len(),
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
            Inst::Vector { op, .. } => op.mnemonic(),
            Inst::Select { .. } => "select",
            Inst::Load { op, .. } => op.mnemonic(),
            Inst::Store { op, .. } => op.mnemonic(),
            Inst::GlobalGet { .. } => "global.get",
            Inst::GlobalSet { .. } => "global.set",
            Inst::Ref { .. } => "ref",
            Inst::Builtin { op, .. } => op.mnemonic(),
            Inst::Call(call) => call.mnemonic(),
            Inst::Throw(throw) if throw.tag.is_some() => "throw",
            Inst::Throw(_) => "throw_ref",
            Inst::Catch(catch) => catch.mnemonic(),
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
            .chain(["return_call", "return_call_indirect"])
            .chain(["throw", "throw_ref", "catch", "catch_ref", "catch_all", "catch_all_ref"])
            .chain(UnaryOp::ALL.iter().map(|op| op.mnemonic()))
            .chain(BinaryOp::ALL.iter().map(|op| op.mnemonic()))
            .chain(VectorOp::ALL.iter().map(|op| op.mnemonic()))
            .chain(LoadOp::ALL.iter().map(|op| op.mnemonic()))
            .chain(StoreOp::ALL.iter().map(|op| op.mnemonic()))
            .chain(Builtin::ALL.iter().map(|op| op.mnemonic()))
    }

    /// Those that give a result all the same. In text, a register of such a name hides the instruction.
    pub(crate) fn mnemonics_without_operands() -> [&'static str; 3] {
        [Builtin::MemorySize.mnemonic(), "catch_all", "catch_all_ref"]
    }
}

impl V128 {
    /// The operands that follow a vector instruction's inputs, as one vector. `None` unless they are constants.
    pub fn of_immediate(operands: &[Operand]) -> Option<V128> {
        let mut words = [0; 2];
        for (word, operand) in words.iter_mut().zip(operands) {
            let Operand::Const(value) = operand else { return None };
            *word = value.bits();
        }
        Some(V128::from_words(words))
    }
}

// Every instruction of every method pays for these.
const _: () = assert!(size_of::<Operand>() == 16 && size_of::<Inst>() == 40);
