//! What an instruction can do. Arithmetic, loads and stores are the rows of the bytecode's instruction table.

use reprise_bytecode::{
    BinaryOp, Builtin, Declarations, GlobalId, LoadOp, MethodId, Reg, SignatureId, StoreOp, TableId, TagId, Type,
    UnaryOp, VectorOp,
};
use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

/// Each comment begins with the arguments.
#[derive(Clone, Copy, Debug, PartialEq)]
#[rustfmt::skip]
pub enum Op {
    /// `(a)`
    Unary(UnaryOp),
    /// `(a, b)`
    Binary(BinaryOp),
    /// `(inputs.., immediate..)`, of which the immediate is constants.
    Vector(VectorOp),
    /// `(condition, a, b)`: `a` if the condition is not zero, else `b`.
    Select(Type),
    /// `(a)`: `a` itself, of which the back end is to assume nothing. It makes no code.
    Opaque(Type),
    /// `(address)`
    Load { op: LoadOp, offset: u32 },
    /// `(address, value)`
    Store { op: StoreOp, offset: u32 },
    /// `()`
    GlobalGet(GlobalId),
    /// `(value)`
    GlobalSet(GlobalId),
    /// `()`: the reference to a method.
    Ref(MethodId),
    /// `(operands..)`, as in the bytecode.
    Builtin { op: Builtin, items: [u32; 2] },
    /// `(arguments..)`
    Call(MethodId),
    /// `(index)`: the reference in a table. It is the first half of a `call_indirect`.
    TableEntry(TableId),
    /// `(reference, arguments..)`: the second half. It traps unless the method has this signature.
    CallRef(SignatureId),
    /// `(payload..)`, or without a tag `(reference)`: throws, and so never goes on to the next instruction.
    Throw(Option<TagId>),
    /// `()`: takes the exception that is in flight, as the bytecode's `catch` does. It throws on one with another tag.
    Catch { tag: Option<TagId>, gives_reference: bool },
    /// `()`: a register of the interpreted frame that an OSR body takes over.
    OsrGet { reg: Reg, ty: Type },
    /// `()`: a register that a frugal body keeps in its stack frame.
    SlotGet { reg: Reg, ty: Type },
    /// `(value)`
    SlotSet { reg: Reg, ty: Type },
    Probe(Probe),

    // Each block ends in one of the rest, and its edges say where control goes.

    /// `()`: to the only edge.
    Jump,
    /// `(condition)`: to the first edge if `(condition != 0) == when`, else to the second, which is laid out next.
    Branch { when: bool },
    /// `(index)`: to the edge with that index, or to the last edge if there is none.
    Switch,
    /// `()`: to the first edge if the instruction just before it threw, else to the second. That instruction's results
    /// exist only on the second. It makes no code: the runtime jumps to the first edge when it unwinds.
    IfThrew,
    /// `(results..)`
    Return,
    /// `(arguments..)`: the callee takes this body's place on the stack.
    TailCall(MethodId),
    /// `(reference, arguments..)`: likewise, in place of a `CallRef`.
    TailCallRef(SignatureId),
    /// `()`: leaves the body, and lets the interpreter go on from the instruction's frame state. A *guard* is a branch
    /// to a block that does this. The interpreter will not pass `counter` of the innermost profile, though control has.
    Deopt { reason: ExitReason, counter: Option<u32> },
    /// `()`: traps.
    Unreachable,
}

/// Code that observes the program and is no part of it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[rustfmt::skip]
pub enum Probe {
    /// `(arguments..)`: reports an entry to the method, always if it is `traced`, and else while hooks are attached.
    Enter { method: MethodId, traced: bool },
    /// `(results..)`: likewise for an exit.
    Exit { method: MethodId, traced: bool },
    /// `()`: likewise for an exit by a tail call.
    Replaced { method: MethodId, traced: bool },
    /// `()`: adds to the count of operations that `vm compare` reads.
    CountOperations(u32),
    /// `()`: gives 1 once in `period` times, and else 0.
    StressDue { period: u32 },
    /// `()`: counts down to the injected crash of this kind.
    Crash(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum ExitReason {
    UnseenBlock,
    UnseenCase,
    UnseenTarget,
    UnseenValue,
    Stress,
    /// No guard has failed: an OSR body cannot drop the frame that it took over, so the interpreter makes this call.
    TailCall,
}

/// What an instruction does beside giving its results.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Effects {
    /// Its results depend on more than its arguments: on memory, a global or a table.
    pub reads: bool,
    /// It changes something, or passes control elsewhere.
    pub writes: bool,
    pub may_trap: bool,
}

impl Effects {
    pub const NONE: Effects = Effects { reads: false, writes: false, may_trap: false };
    const ANY: Effects = Effects { reads: true, writes: true, may_trap: true };
}

pub type Types = SmallVec<[Type; 8]>;

impl Op {
    pub fn effects(self) -> Effects {
        match self {
            Op::Unary(op) => Effects { may_trap: op.can_trap(), ..Effects::NONE },
            Op::Binary(op) => Effects { may_trap: op.can_trap(), ..Effects::NONE },
            Op::Vector(_) | Op::Select(_) | Op::Opaque(_) | Op::Ref(_) => Effects::NONE,
            Op::GlobalGet(_) | Op::OsrGet { .. } | Op::SlotGet { .. } => Effects { reads: true, ..Effects::NONE },
            Op::GlobalSet(_) | Op::SlotSet { .. } => Effects { writes: true, ..Effects::NONE },
            Op::Load { .. } | Op::TableEntry(_) => Effects { reads: true, writes: false, may_trap: true },
            Op::Store { .. } => Effects { reads: false, writes: true, may_trap: true },
            Op::Builtin { .. } | Op::Call(_) | Op::CallRef(_) | Op::Probe(_) => Effects::ANY,
            Op::Throw(_) | Op::Catch { .. } | Op::TailCall(_) | Op::TailCallRef(_) => Effects::ANY,
            Op::Jump | Op::Branch { .. } | Op::Switch | Op::IfThrew => Effects { writes: true, ..Effects::NONE },
            Op::Return | Op::Deopt { .. } | Op::Unreachable => Effects::ANY,
        }
    }

    pub fn ends_block(self) -> bool {
        let branches = matches!(self, Op::Jump | Op::Branch { .. } | Op::Switch | Op::IfThrew);
        let leaves = matches!(self, Op::Return | Op::TailCall(_) | Op::TailCallRef(_) | Op::Deopt { .. });
        branches || leaves || self == Op::Unreachable
    }

    /// Whether an exception can come out of it. Unless [`Op::IfThrew`] follows, that leaves the body.
    pub fn may_throw(self) -> bool {
        matches!(self, Op::Call(_) | Op::CallRef(_) | Op::Throw(_) | Op::Catch { tag: Some(_), .. })
    }

    /// The types of its arguments, in a body of the method `root`.
    pub fn argument_types(self, declared: &Declarations, root: MethodId) -> Types {
        match self {
            Op::Unary(op) => smallvec![op.operand()],
            Op::Binary(op) => smallvec![op.operand(), op.operand()],
            Op::Vector(op) => op.operand_types().collect(),
            Op::Select(ty) => smallvec![Type::I32, ty, ty],
            Op::Store { op, .. } => smallvec![Type::I32, op.ty()],
            Op::GlobalSet(global) => smallvec![declared.globals[global.index()].initial.ty()],
            Op::Builtin { op, .. } => smallvec![Type::I32; op.operands()],
            Op::Opaque(ty) | Op::SlotSet { ty, .. } => smallvec![ty],
            Op::Throw(tag) => Types::from_slice(declared.thrown_types(tag)),
            Op::CallRef(signature) | Op::TailCallRef(signature) => {
                let mut types = Types::from_slice(&declared.signatures[signature.index()].params);
                types.insert(0, Type::I32);
                types
            }
            Op::Call(method) | Op::TailCall(method) | Op::Probe(Probe::Enter { method, .. }) => {
                Types::from_slice(&declared.signature(method).params)
            }
            Op::Probe(Probe::Exit { method, .. }) => Types::from_slice(&declared.signature(method).results),
            Op::Return => Types::from_slice(&declared.signature(root).results),
            Op::Load { .. } | Op::TableEntry(_) | Op::Branch { .. } | Op::Switch => smallvec![Type::I32],
            Op::Probe(Probe::CountOperations(_)) => Types::new(),
            Op::Probe(Probe::StressDue { .. } | Probe::Crash(_)) => Types::new(),
            Op::GlobalGet(_) | Op::Ref(_) | Op::OsrGet { .. } | Op::SlotGet { .. } => Types::new(),
            Op::Catch { .. } | Op::Probe(Probe::Replaced { .. }) => Types::new(),
            Op::Jump | Op::IfThrew | Op::Deopt { .. } | Op::Unreachable => Types::new(),
        }
    }

    pub fn result_types(self, declared: &Declarations) -> Types {
        match self {
            Op::Unary(op) => smallvec![op.result()],
            Op::Binary(op) => smallvec![op.result()],
            Op::Vector(op) => smallvec![op.result().ty()],
            Op::Load { op, .. } => smallvec![op.ty()],
            Op::Select(ty) | Op::Opaque(ty) | Op::OsrGet { ty, .. } | Op::SlotGet { ty, .. } => smallvec![ty],
            Op::GlobalGet(global) => smallvec![declared.globals[global.index()].initial.ty()],
            Op::Ref(_) | Op::TableEntry(_) | Op::Probe(Probe::StressDue { .. }) => smallvec![Type::I32],
            Op::Builtin { op, .. } if op.has_result() => smallvec![Type::I32],
            Op::Call(method) => Types::from_slice(&declared.signature(method).results),
            Op::CallRef(signature) => Types::from_slice(&declared.signatures[signature.index()].results),
            Op::Catch { tag, gives_reference } => declared.caught_types(tag, gives_reference).into(),
            Op::Throw(_) | Op::IfThrew | Op::TailCall(_) | Op::TailCallRef(_) => Types::new(),
            Op::Builtin { .. } | Op::Store { .. } | Op::GlobalSet(_) | Op::SlotSet { .. } | Op::Probe(_) => {
                Types::new()
            }
            Op::Jump | Op::Branch { .. } | Op::Switch | Op::Return | Op::Deopt { .. } | Op::Unreachable => Types::new(),
        }
    }
}
