//! What an instruction can do, and one description of each operation. Arithmetic, loads and stores are the rows of the
//! bytecode's instruction table.

use reprise_bytecode::{
    BinaryOp, Builtin, Callee, Catch, Caught, ClassId, Code, Declarations, Effects, GlobalId, Inst, LoadOp, MethodId,
    ObjectOp, Reg, Region, SignatureId, Space, StoreOp, TableId, TagId, Type, UnaryOp, VectorOp,
};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::ops::RangeInclusive;

/// Each comment begins with the arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    /// `()`: a `const` global, in a body that sets none. The back end reads it again at each use, so it takes no register.
    GlobalConst(GlobalId),
    /// `(value)`
    GlobalSet(GlobalId),
    /// `()`: the reference to a method.
    Ref(MethodId),
    /// `(operands..)`, as in the bytecode.
    Builtin { op: Builtin, items: [u32; 2] },
    /// `(operands..)`, likewise. But a cast has no result: it only checks, so one object stays one value.
    Object(ObjectOp),
    /// `(operands..)` of an `array.get` or an `array.set` that checks nothing, since a pass has shown that it need not.
    /// That holds only where it stands, so it still counts as one that may trap.
    InBounds(ObjectOp),
    /// `()`: makes sure that the nursery has room for the `Reserved` objects that follow.
    Reserve { bytes: u32, objects: u32 },
    /// `(operands..)` of a `struct.new` or an `array.of`. No safepoint may come between it and its `Reserve`.
    Reserved(ObjectOp),
    /// `(operands..)` of the store that it follows: the write barrier for that store. No safepoint may come between.
    Barrier(ObjectOp),
    /// `(arguments..)`
    Call(MethodId),
    /// `(index)`: the reference in a table. It is the first half of a `call_indirect`.
    TableEntry(TableId),
    /// `(reference)`: the same, unless it is null. It is the first half of a `call_ref`.
    Callee,
    /// `(reference, arguments..)`: the second half of both. It traps unless the method has this signature or a subtype.
    CallRef(SignatureId),
    /// `(payload..)`: throws, and so never goes on to the next instruction.
    Throw(TagId),
    /// `(exception)`: likewise, for one that was caught in this form.
    ThrowRef(Caught),
    /// `()`: takes the exception that is in flight, as the bytecode's `catch` does. It throws on one with another tag.
    Catch { tag: Option<TagId>, gives: Caught },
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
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

pub type Types = SmallVec<[Type; 8]>;

/// The verifier has checked the types of references. Here it matters only which values are traced.
fn erased(types: &[Type]) -> Types {
    types.iter().map(|ty| ty.erased()).collect()
}

/// Makes a method of `Op` from each column of the descriptions.
macro_rules! describe {
    (|$declared:ident, $root:ident| $(
        $op:pat => $mnemonic:expr, $arguments:expr => $results:expr, $effects:expr
        $(, items: $items:expr)? $(, offset: $offset:expr)? $(, edges: $edges:expr)? $(, may_make_nan: $nan:expr)?;
    )*) => {
        #[allow(unused_variables)]
        impl Op {
            pub fn mnemonic(self) -> &'static str {
                match self { $($op => $mnemonic,)* }
            }

            /// In a body of the method `root`.
            pub fn argument_types(self, $declared: &Declarations, $root: MethodId) -> Types {
                match self { $($op => erased(&$arguments[..]),)* }
            }

            pub fn result_types(self, $declared: &Declarations) -> Types {
                match self { $($op => erased(&$results[..]),)* }
            }

            /// Unless [`Op::IfThrew`] follows one that may throw, its exceptions leave the body.
            pub fn effects(self) -> Effects {
                match self { $($op => $effects,)* }
            }

            /// The methods, globals, tables and so on that it names.
            pub fn items(self) -> Vec<(Space, u32)> {
                match self { $($op => std::iter::empty()$(.chain($items))?.collect(),)* }
            }

            /// If its first argument is an address: the constant that is added to that.
            pub fn offset(self) -> Option<u32> {
                match self { $($op => None$(.or(Some($offset)))?,)* }
            }

            /// Whether its result may be any NaN that the CPU likes.
            pub fn may_make_nan(self) -> bool {
                match self { $($op => false $(|| $nan)?,)* }
            }

            /// If it ends a block: how many edges that may have.
            #[inline]
            pub fn edges(self) -> Option<RangeInclusive<usize>> {
                match self { $($op => None$(.or(Some($edges)))?,)* }
            }
        }
    };
}

const I32: Type = Type::I32;
const PURE: Effects = Effects::NONE;
const COUNT: Effects = Effects::writing(Region::Runtime);
/// The runtime, or a hook, may do anything but call back.
const REPORT: Effects = Effects { may_throw: false, may_call: false, may_collect: false, ..Effects::CALL };

// operation => mnemonic, types of the arguments => types of the results, effects
describe! { |declared, root|
    Op::Unary(op) => op.mnemonic(), [op.operand()] => [op.result()], PURE.trapping_if(op.can_trap()),
        may_make_nan: op.is_float_arithmetic();
    Op::Binary(op) => op.mnemonic(), [op.operand(); 2] => [op.result()], PURE.trapping_if(op.can_trap()),
        may_make_nan: op.is_float_arithmetic();
    Op::Vector(op) => op.mnemonic(), op.operand_types().collect::<Types>() => [op.result().ty()], PURE,
        may_make_nan: op.is_float_arithmetic();
    Op::Select(ty) => "select", [I32, ty, ty] => [ty], PURE;
    Op::Opaque(ty) => "opaque", [ty] => [ty], PURE;
    Op::Load { op, offset } => op.mnemonic(), [I32] => [op.ty()], Effects::LOAD, offset: offset;
    Op::Store { op, offset } => op.mnemonic(), [I32, op.ty()] => [], Effects::STORE, offset: offset;
    Op::GlobalGet(id) => "global.get", [] => [declared.global_type(id)], Effects::reading(Region::Global(id)),
        items: [(Space::Global, id.0)];
    Op::GlobalConst(id) => "global.const", [] => [declared.global_type(id)], PURE,
        items: [(Space::Global, id.0)];
    Op::GlobalSet(id) => "global.set", [declared.global_type(id)] => [], Effects::writing(Region::Global(id)),
        items: [(Space::Global, id.0)];
    Op::Ref(method) => "ref", [] => [I32], PURE,
        items: [(Space::Method, method.0)];
    Op::Builtin { op, items } => op.mnemonic(),
        declared.builtin_operands(op, items) => declared.builtin_result(op, items).as_slice(), op.effects(),
        items: op.names().iter().copied().zip(items);
    Op::Object(op @ ObjectOp::Cast { .. }) => op.mnemonic(), op.operand_types(declared) => [], op.effects(),
        items: op.items();
    Op::InBounds(op) => if let ObjectOp::ArraySet(_) = op { "element.set" } else { "element.get" },
        op.operand_types(declared) => op.result_type(declared).as_slice(), op.effects(),
        items: op.items();
    Op::Reserve { .. } => "reserve", [] => [], Effects::ALLOCATE;
    Op::Reserved(op) => "reserved.new", op.operand_types(declared) => op.result_type(declared).as_slice(), COUNT,
        items: op.items();
    Op::Object(op) => op.mnemonic(), op.operand_types(declared) => op.result_type(declared).as_slice(), op.effects(),
        items: op.items();
    Op::Barrier(op) => "barrier", op.operand_types(declared) => [], Effects::writing(Region::Runtime),
        items: op.items();
    Op::Call(id) => "call", declared.signature(id).params => declared.signature(id).results, Effects::CALL,
        items: [(Space::Method, id.0)];
    Op::TableEntry(table) => "table.entry", [I32] => [I32], Effects::reading(Region::Tables).trapping_if(true),
        items: [(Space::Table, table.0)];
    Op::Callee => "callee", [I32] => [I32], Effects::TRAP;
    Op::CallRef(id) => "call_ref",
        reference_and_params(declared, id) => declared.signatures[id.index()].results, Effects::CALL;
    Op::Throw(tag) => "throw", declared.tags[tag.index()].payload => [], Effects::THROW,
        items: [(Space::Tag, tag.0)];
    Op::ThrowRef(form) => "throw_ref", form.ty().as_slice() => [], Effects::THROW;
    Op::Catch { tag, gives } => Catch::mnemonic(tag, gives),
        [] => declared.caught_types(tag, gives), Catch::effects(tag, gives),
        items: tag.map(|tag| (Space::Tag, tag.0));
    Op::OsrGet { reg, ty } => "osr.get", [] => [ty], Effects::reading(Region::Slot(reg));
    Op::SlotGet { reg, ty } => "slot.get", [] => [ty], Effects::reading(Region::Slot(reg));
    Op::SlotSet { reg, ty } => "slot.set", [ty] => [], Effects::writing(Region::Slot(reg));

    Op::Probe(Probe::Enter { method, .. }) => "report.enter", declared.signature(method).params => [], REPORT,
        items: [(Space::Method, method.0)];
    Op::Probe(Probe::Exit { method, .. }) => "report.exit", declared.signature(method).results => [], REPORT,
        items: [(Space::Method, method.0)];
    Op::Probe(Probe::Replaced { method, .. }) => "report.tail_call", [] => [], REPORT,
        items: [(Space::Method, method.0)];
    Op::Probe(Probe::CountOperations(_)) => "count.operations", [] => [], COUNT;
    Op::Probe(Probe::StressDue { .. }) => "stress.due", [] => [I32], COUNT;
    Op::Probe(Probe::Crash(_)) => "injected.crash", [] => [], REPORT;

    Op::Jump => "br", [] => [], PURE, edges: 1..=1;
    Op::Branch { when } => if when { "br_if" } else { "br_unless" }, [I32] => [], PURE, edges: 2..=2;
    Op::Switch => "br_table", [I32] => [], PURE, edges: 1..=usize::MAX;
    Op::IfThrew => "br_if_threw", [] => [], Effects::reading(Region::Runtime), edges: 2..=2;
    Op::Return => "ret", declared.signature(root).results => [], Effects::RETURN, edges: 0..=0;
    Op::TailCall(id) => "return_call", declared.signature(id).params => [], Effects::TAIL_CALL,
        items: [(Space::Method, id.0)], edges: 0..=0;
    Op::TailCallRef(id) => "return_call_ref", reference_and_params(declared, id) => [], Effects::TAIL_CALL,
        edges: 0..=0;
    Op::Deopt { .. } => "deopt", [] => [], Effects::TAIL_CALL, edges: 0..=0;
    Op::Unreachable => "unreachable", [] => [], Effects::TRAP, edges: 0..=0;
}

fn reference_and_params(declared: &Declarations, signature: SignatureId) -> Types {
    let mut types = Types::from_slice(&declared.signatures[signature.index()].params);
    types.insert(0, I32);
    types
}

impl Op {
    /// What does the work of an instruction of `code`. A move needs nothing. Any call counts as an ordinary one here.
    pub fn of(inst: &Inst, code: &Code) -> Option<Op> {
        Some(match *inst {
            Inst::Move { .. } => return None,
            Inst::Unary { op, .. } => Op::Unary(op),
            Inst::Binary { op, .. } => Op::Binary(op),
            Inst::Vector { op, .. } => Op::Vector(op),
            Inst::Select { dst, .. } => Op::Select(code.regs[dst.index()].erased()),
            Inst::Load { op, offset, .. } => Op::Load { op, offset },
            Inst::Store { op, offset, .. } => Op::Store { op, offset },
            Inst::GlobalGet { global, .. } => Op::GlobalGet(global),
            Inst::GlobalSet { global, .. } => Op::GlobalSet(global),
            Inst::Ref { method, .. } => Op::Ref(method),
            Inst::Builtin { op, items, .. } => Op::Builtin { op, items },
            Inst::Object { op: ObjectOp::Method(method), .. } => Op::Ref(method),
            Inst::Object { op, .. } => Op::Object(op),
            Inst::Call(ref call) => match call.callee {
                Callee::Direct(method) => Op::Call(method),
                Callee::Indirect { signature, .. } | Callee::Reference { signature, .. } => Op::CallRef(signature),
            },
            Inst::Throw(ref throw) => match throw.tag {
                Some(tag) => Op::Throw(tag),
                None => Op::ThrowRef(Caught::for_type(code.type_of(throw.args[0]))),
            },
            Inst::Catch(ref catch) => Op::Catch { tag: catch.tag, gives: catch.gives },
            Inst::Br { .. } => Op::Jump,
            Inst::BrIf { when, .. } => Op::Branch { when },
            Inst::BrTable { .. } => Op::Switch,
            Inst::Ret { .. } => Op::Return,
            Inst::Unreachable => Op::Unreachable,
        })
    }

    /// The class of the object that it makes or looks into, if it names one.
    pub fn class(self) -> Option<ClassId> {
        match self {
            Op::Object(op) | Op::InBounds(op) | Op::Reserved(op) | Op::Barrier(op) => op.class(),
            _ => None,
        }
    }

    /// Whether its result is a new object.
    pub fn allocates(self) -> bool {
        matches!(self, Op::Object(op) | Op::Reserved(op) if op.effects().may_collect)
    }

    pub fn ends_block(self) -> bool {
        self.edges().is_some()
    }
}
