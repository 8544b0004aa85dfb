//! The shapes of instructions, and one description of each.
//!
//! Whoever needs an instruction's operands, results, targets, items or effects asks it. So the verifier, the analyses
//! and the tools handle a shape that they have never heard of. `describe` has the questions.

use crate::describe::{Field, Numbers, describe, first};
use crate::{
    Bci, BinaryOp, Builtin, Declarations, Effects, GlobalId, LoadOp, MethodId, ObjectOp, RefType, Reg, Region,
    Signature, SignatureId, Space, StoreOp, TableId, TagId, Type, UnaryOp, V128, Value, VectorOp,
};
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Operand {
    Reg(Reg),
    Const(Value),
}

impl Operand {
    /// Whether it is a constant of which no bit is set.
    pub fn is_zero(self) -> bool {
        matches!(self, Operand::Const(value) if value.bits() == 0)
    }
}

/// Cores hold the number of each variant, so a new one goes at the end.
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
    /// Branches if `(cond != 0) == when`. The condition may be a reference, which is zero if it is null.
    BrIf { cond: Operand, when: bool, target: Bci },
    /// Branches to `targets[index]`, or to the last target if there is no such entry.
    BrTable { index: Operand, targets: Box<[Bci]> },
    Ret { values: Box<[Operand]> },
    Unreachable,
    Object { op: ObjectOp, dst: Option<Reg>, args: Box<[Operand]> },
}

// A description has those of these lines that apply to the shape, in this order:
//
//   mnemonic, effects
//   items: FIELD => SPACES       what it names in the program
//   results: FIELD => TYPES
//   operands: FIELD => TYPES     a line for each such field, in the order of the text
//   offset: FIELD                its first operand is an address, and this is added to it
//   targets, handler: FIELD
//   falls_through, may_make_nan
//   listed                       the length of those of its lists that have no small bound
//   blanks                       one instruction for each mnemonic, if it has the regular text:
//                                `RESULTS = MNEMONIC ITEMS, OPERANDS, TARGETS`. Any other text is parsed and printed
//                                by hand, in `text/body.rs` and `text/printer.rs`.
describe! { |scope|
    Inst::Move { dst, src } => {
        mnemonic: "move",
        effects: Effects::NONE,
        results: *dst => scope.type_of(*dst),
        operands: *src => scope.type_of(*dst),
    }
    Inst::Unary { op, dst, a } => {
        mnemonic: op.mnemonic(),
        effects: Effects::NONE.trapping_if(op.can_trap()),
        results: *dst => op.result(),
        operands: *a => op.operand(),
        may_make_nan: op.is_float_arithmetic(),
    }
    Inst::Binary { op, dst, a, b } => {
        mnemonic: op.mnemonic(),
        effects: Effects::NONE.trapping_if(op.can_trap()),
        results: *dst => op.result(),
        operands: *a => op.operand(),
        operands: *b => op.operand(),
        may_make_nan: op.is_float_arithmetic(),
    }
    Inst::Vector { op, dst, args } => {
        mnemonic: op.mnemonic(),
        effects: Effects::NONE,
        results: *dst => op.result().ty(),
        operands: args[..] => op.operand_types().collect::<Vec<Type>>()[..],
        may_make_nan: op.is_float_arithmetic(),
    }
    Inst::Select { dst, operands } => {
        mnemonic: "select",
        effects: Effects::NONE,
        results: *dst => scope.type_of(*dst),
        operands: operands[..] => [Type::I32, scope.type_of(*dst), scope.type_of(*dst)][..],
    }
    Inst::Load { op, dst, address, offset } => {
        mnemonic: op.mnemonic(),
        effects: Effects::LOAD,
        results: *dst => op.ty(),
        operands: *address => Type::I32,
        offset: *offset,
        blanks: LoadOp::ALL.iter().map(|&op| Inst::Load { op, dst: Reg(0), address: BLANK, offset: 0 }),
    }
    Inst::Store { op, address, offset, value } => {
        mnemonic: op.mnemonic(),
        effects: Effects::STORE,
        operands: *address => Type::I32,
        operands: *value => op.ty(),
        offset: *offset,
        blanks: StoreOp::ALL.iter().map(|&op| Inst::Store { op, address: BLANK, offset: 0, value: BLANK }),
    }
    Inst::GlobalGet { dst, global } => {
        mnemonic: "global.get",
        effects: Effects::reading(Region::Global(*global)),
        items: global.0 => [Space::Global],
        results: *dst => scope.declared.global_type(*global),
        blanks: [Inst::GlobalGet { dst: Reg(0), global: GlobalId(0) }],
    }
    Inst::GlobalSet { global, value } => {
        mnemonic: "global.set",
        effects: Effects::writing(Region::Global(*global)),
        items: global.0 => [Space::Global],
        operands: *value => scope.declared.global_type(*global),
        blanks: [Inst::GlobalSet { global: GlobalId(0), value: BLANK }],
    }
    Inst::Ref { dst, method } => {
        mnemonic: "ref",
        effects: Effects::NONE,
        items: method.0 => [Space::Method],
        results: *dst => Type::I32,
        blanks: [Inst::Ref { dst: Reg(0), method: MethodId(0) }],
    }
    Inst::Builtin { op, items, dst, args } => {
        mnemonic: op.mnemonic(),
        effects: op.effects(),
        items: *items => op.names(),
        results: *dst => scope.declared.builtin_result(*op, *items),
        operands: args[..] => scope.declared.builtin_operands(*op, *items)[..],
        blanks: Builtin::ALL.iter().map(|&op| {
            let dst = op.has_result().then_some(Reg(0));
            Inst::Builtin { op, items: [0, 0], dst, args: vec![BLANK; op.operands()].into() }
        }),
    }
    Inst::Object { op, dst, args } => {
        mnemonic: op.mnemonic(),
        effects: op.effects(),
        items: *op => op.spaces(),
        results: *dst => op.result_type(scope.declared),
        operands: args[..] => op.operand_types(scope.declared)[..],
        listed: args.len(),
    }
    Inst::Call(call) => {
        mnemonic: call.mnemonic(),
        effects: if call.is_tail() { Effects::TAIL_CALL } else { Effects::CALL },
        items: call.callee => call.callee.spaces(),
        results: call.dsts[..] => call.result_types(scope.declared)[..],
        operands: call.callee => call.callee.operand_type(),
        operands: call.args[..] => scope.declared.signature_of_callee(call.callee).params[..],
        handler: call.kind,
        falls_through: !call.is_tail(),
        listed: call.args.len() + call.dsts.len(),
    }
    Inst::Throw(throw) => {
        mnemonic: if throw.tag.is_some() { "throw" } else { "throw_ref" },
        effects: Effects::THROW,
        items: throw.tag => [Space::Tag],
        operands: throw.args[..] => scope.thrown_types(throw)[..],
        handler: throw.handler,
        falls_through: false,
        listed: throw.args.len(),
    }
    Inst::Catch(catch) => {
        mnemonic: Catch::mnemonic(catch.tag, catch.gives),
        effects: Catch::effects(catch.tag, catch.gives),
        items: catch.tag => [Space::Tag],
        results: catch.dsts[..] => scope.declared.caught_types(catch.tag, catch.gives)[..],
        handler: catch.handler,
        listed: catch.dsts.len(),
    }
    Inst::Br { target } => {
        mnemonic: "br",
        effects: Effects::NONE,
        targets: *target,
        falls_through: false,
        blanks: [Inst::Br { target: Bci(0) }],
    }
    Inst::BrIf { cond, when, target } => {
        mnemonic: if *when { "br_if" } else { "br_unless" },
        effects: Effects::NONE,
        operands: *cond => scope.condition_type(*cond),
        targets: *target,
        blanks: [true, false].map(|when| Inst::BrIf { cond: BLANK, when, target: Bci(0) }),
    }
    Inst::BrTable { index, targets } => {
        mnemonic: "br_table",
        effects: Effects::NONE,
        operands: *index => Type::I32,
        targets: targets[..],
        falls_through: false,
        listed: targets.len(),
    }
    Inst::Ret { values } => {
        mnemonic: "ret",
        effects: Effects::RETURN,
        operands: values[..] => scope.results[..],
        falls_through: false,
        listed: values.len(),
    }
    Inst::Unreachable => {
        mnemonic: "unreachable",
        effects: Effects::TRAP,
        falls_through: false,
        blanks: [Inst::Unreachable],
    }
}

const BLANK: Operand = Operand::Reg(Reg(0));

/// Operands and results come with the types that they must have.
pub(crate) enum Part<'a> {
    Effects(Effects),
    Item(Space, u32),
    Results(&'a [Reg], &'a [Type]),
    Operands(&'a [Operand], &'a [Type]),
    Targets(&'a [Bci]),
}

/// What the types of an instruction's operands and results may depend on.
pub(crate) struct Scope<'a> {
    pub declared: &'a Declarations,
    /// The method's registers, and its results.
    pub regs: &'a [Type],
    pub results: &'a [Type],
}

impl Scope<'_> {
    /// Any type will do for a register that does not exist, since the verifier refuses it anyway.
    fn type_of(&self, reg: Reg) -> Type {
        self.regs.get(reg.index()).copied().unwrap_or(Type::I32)
    }

    fn condition_type(&self, condition: Operand) -> Type {
        let ty = match condition {
            Operand::Reg(reg) => self.type_of(reg),
            Operand::Const(_) => Type::I32,
        };
        if let Type::Ref(_) = ty { ty } else { Type::I32 }
    }

    /// `throw_ref` takes an exception or its number.
    fn thrown_types(&self, throw: &Throw) -> &[Type] {
        match (throw.tag, throw.args.first()) {
            (Some(tag), _) => &self.declared.tags[tag.index()].payload,
            (None, Some(&Operand::Reg(reg))) if self.type_of(reg) == Type::I32 => &[Type::I32],
            (None, Some(Operand::Const(value))) if value.ty() == Type::I32 => &[Type::I32],
            (None, _) => &[Type::Ref(RefType::Exn)],
        }
    }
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

impl Field<Bci> for CallKind {
    fn all(&self) -> &[Bci] {
        if let CallKind::Handled(handler) = self { handler.all() } else { &[] }
    }

    fn all_mut(&mut self) -> &mut [Bci] {
        if let CallKind::Handled(handler) = self { handler.all_mut() } else { &mut [] }
    }
}

impl From<Option<Bci>> for CallKind {
    fn from(handler: Option<Bci>) -> CallKind {
        handler.map_or(CallKind::Plain, CallKind::Handled)
    }
}

impl Call {
    pub fn is_tail(&self) -> bool {
        self.kind == CallKind::Tail
    }

    fn result_types<'a>(&self, declared: &'a Declarations) -> &'a [Type] {
        if self.is_tail() { &[] } else { &declared.signature_of_callee(self.callee).results }
    }

    fn mnemonic(&self) -> &'static str {
        match (self.callee, self.is_tail()) {
            (Callee::Direct(_), false) => "call",
            (Callee::Direct(_), true) => "return_call",
            (Callee::Indirect { .. }, false) => "call_indirect",
            (Callee::Indirect { .. }, true) => "return_call_indirect",
            (Callee::Reference { .. }, false) => "call_ref",
            (Callee::Reference { .. }, true) => "return_call_ref",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Callee {
    Direct(MethodId),
    Indirect {
        table: TableId,
        index: Operand,
        signature: SignatureId,
    },
    /// A typed reference, which is known to have this signature or a subtype of it.
    Reference {
        method: Operand,
        signature: SignatureId,
    },
}

impl Callee {
    fn operand_type(self) -> Option<Type> {
        match self {
            Callee::Direct(_) => None,
            Callee::Indirect { .. } => Some(Type::I32),
            Callee::Reference { signature, .. } => Some(Type::Ref(RefType::Method(signature))),
        }
    }

    fn spaces(self) -> &'static [Space] {
        match self {
            Callee::Direct(_) => &[Space::Method],
            Callee::Indirect { .. } => &[Space::Table, Space::Signature],
            Callee::Reference { .. } => &[Space::Signature],
        }
    }
}

impl Numbers for Callee {
    fn numbers(&mut self) -> impl Iterator<Item = &mut u32> {
        match self {
            Callee::Direct(method) => std::iter::once(&mut method.0).chain(None),
            Callee::Indirect { table, signature, .. } => std::iter::once(&mut table.0).chain(Some(&mut signature.0)),
            Callee::Reference { signature, .. } => std::iter::once(&mut signature.0).chain(None),
        }
    }
}

impl Field<Operand> for Callee {
    fn all(&self) -> &[Operand] {
        match self {
            Callee::Direct(_) => &[],
            Callee::Indirect { index: operand, .. } | Callee::Reference { method: operand, .. } => operand.all(),
        }
    }

    fn all_mut(&mut self) -> &mut [Operand] {
        match self {
            Callee::Direct(_) => &mut [],
            Callee::Indirect { index: operand, .. } | Callee::Reference { method: operand, .. } => operand.all_mut(),
        }
    }
}

impl Declarations {
    /// The results of a [`Catch`].
    pub fn caught_types(&self, tag: Option<TagId>, gives: Caught) -> Vec<Type> {
        let mut types = Vec::new();
        if let Some(tag) = tag {
            types.extend(&self.tags[tag.index()].payload);
        }
        types.extend(gives.ty());
        types
    }

    pub fn signature_of_callee(&self, callee: Callee) -> &Signature {
        match callee {
            Callee::Direct(method) => self.signature(method),
            Callee::Indirect { signature, .. } | Callee::Reference { signature, .. } => {
                &self.signatures[signature.index()]
            }
        }
    }
}

/// `throw` or `throw_ref`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Throw {
    /// `None` throws a caught exception again.
    pub tag: Option<TagId>,
    /// The payload that the tag declares, or else that exception or its number.
    pub args: Vec<Operand>,
    pub handler: Option<Bci>,
}

/// `catch`, `catch_ref`, `catch_all` or `catch_all_ref`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Catch {
    /// `None` takes every exception, and gives no payload.
    pub tag: Option<TagId>,
    pub gives: Caught,
    pub dsts: Vec<Reg>,
    /// Where exceptions with other tags go.
    pub handler: Option<Bci>,
}

/// What follows the payload among the results of a `catch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::FromRepr)]
#[repr(u32)]
pub enum Caught {
    Nothing,
    /// An `i32` that stands for the exception. Nothing can tell where a number is kept, so the exception is never freed.
    Number,
    Reference,
}

impl Caught {
    pub fn ty(self) -> Option<Type> {
        match self {
            Caught::Nothing => None,
            Caught::Number => Some(Type::I32),
            Caught::Reference => Some(Type::Ref(RefType::Exn)),
        }
    }

    /// What gives a value for a register of this type.
    pub fn for_type(ty: Type) -> Caught {
        if ty == Type::I32 { Caught::Number } else { Caught::Reference }
    }
}

impl Catch {
    /// With a tag, it throws on the exceptions that have another. An exception becomes an object only when it is asked for.
    pub fn effects(tag: Option<TagId>, gives: Caught) -> Effects {
        Effects { may_throw: tag.is_some(), may_collect: gives != Caught::Nothing, ..Effects::THROW }
    }

    pub fn mnemonic(tag: Option<TagId>, gives: Caught) -> &'static str {
        match (tag, gives != Caught::Nothing) {
            (Some(_), false) => "catch",
            (Some(_), true) => "catch_ref",
            (None, false) => "catch_all",
            (None, true) => "catch_all_ref",
        }
    }
}

impl Inst {
    #[inline]
    pub fn for_each_use(&self, mut visit: impl FnMut(Reg)) {
        self.for_each_operand(|operand| {
            if let Operand::Reg(reg) = operand {
                visit(reg);
            }
        });
    }

    /// Visits its results, and then the registers among its operands.
    pub fn for_each_reg_mut(&mut self, mut visit: impl FnMut(&mut Reg)) {
        self.defs_mut().iter_mut().for_each(&mut visit);
        for operand in self.operands_mut() {
            if let Operand::Reg(reg) = operand {
                visit(reg);
            }
        }
    }

    /// The types of its operands and of its results, in a method with these registers and results. Its items must exist.
    pub fn types(&self, declared: &Declarations, regs: &[Type], results: &[Type]) -> Signature {
        let mut signature = Signature::default();
        let Ok(()) = self.try_for_each_part(&Scope { declared, regs, results }, |part| {
            match part {
                Part::Operands(_, types) => signature.params.extend(types),
                Part::Results(_, types) => signature.results.extend(types),
                Part::Effects(_) | Part::Item(..) | Part::Targets(_) => {}
            }
            Ok::<(), std::convert::Infallible>(())
        });
        signature
    }

    /// Whether it reads its operands again after the collector has run, so that they must be among the roots.
    pub fn keeps_operands(&self) -> bool {
        matches!(self, Inst::Object { op, .. } if op.effects().may_collect)
    }

    pub fn is_tail_call(&self) -> bool {
        matches!(self, Inst::Call(call) if call.is_tail())
    }

    #[inline]
    pub fn ends_block(&self) -> bool {
        !self.falls_through() || !self.targets().is_empty()
    }

    /// Every value of [`Inst::mnemonic`], some more than once.
    pub fn mnemonics() -> impl Iterator<Item = &'static str> {
        "move select call call_indirect call_ref return_call return_call_indirect return_call_ref br_table ret"
            .split(' ')
            .chain(["throw", "throw_ref", "catch", "catch_ref", "catch_all", "catch_all_ref"])
            .chain(UnaryOp::ALL.iter().map(|op| op.mnemonic()))
            .chain(BinaryOp::ALL.iter().map(|op| op.mnemonic()))
            .chain(VectorOp::ALL.iter().map(|op| op.mnemonic()))
            .chain(ObjectOp::blanks().iter().map(|op| op.mnemonic()))
            .chain(Inst::blanks().iter().map(Inst::mnemonic))
    }

    /// Those that give a result all the same. In text, a register of such a name hides the instruction.
    pub(crate) fn mnemonics_without_operands() -> &'static [&'static str] {
        static MNEMONICS: LazyLock<Vec<&str>> = LazyLock::new(|| {
            let mut mnemonics = vec!["catch_all", "catch_all_ref"];
            for mut blank in Inst::blanks().iter().cloned() {
                if !blank.defs().is_empty() && blank.items_mut().is_empty() && blank.operands_mut().is_empty() {
                    mnemonics.push(blank.mnemonic());
                }
            }
            mnemonics
        });
        &MNEMONICS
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
