//! What can be called: a cell for each method and for each helper of the runtime.

use reprise_bytecode::{Builtin, MethodId, ObjectOp, Space};
use std::sync::atomic::AtomicU64;

/// The services of the runtime. Each is called like a method, through its own cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Helper {
    /// `(operands.., items..)`, the items in the last two registers.
    Builtin(Builtin),
    /// `(method, counter) -> OSR entry or 0`: a counter of the profile has come round in the interpreter.
    Tick,
    /// `(exit) -> result`: a guard failed. The live values are in `transfer`.
    /// From a baseline body, which has no guards, `(bci to go on at, slots) -> result`.
    Deopt,
    /// `(method)`, with the arguments in `transfer`.
    MethodEnter,
    /// `(method)`, with the results in `transfer`.
    MethodExit,
    /// `(method)`: an injected fault's place in the interpreter was reached.
    InterpFault,
    /// `(kind)`: carries out an injected fault that no single machine instruction makes.
    Strike,
    /// `(method)`: it ends in a tail call.
    MethodReplaced,
    /// `(tag)`, with the payload in `transfer`. It does not return.
    Throw,
    /// `(exception, the `Caught` that gave it)`: throws it again.
    ThrowRef,
    /// `(tag or ANY_TAG, a `Caught`) -> payload.., exception`. If the exception in flight has another
    /// tag, it is thrown on from this call.
    Catch,
    /// `(row of the instruction table, a) -> result`: a unary operation that baseline code has no instructions for.
    Unary,
    /// `(row, a, b) -> result`, likewise.
    Binary,
    /// `(row)`, likewise. Each operand has two transfer slots, and the result comes in the first two.
    Vector,
    /// `(method, counter) -> STAY, or the header of a loop to leave at`: a counter has come round in a baseline body.
    BaselineTick,
    /// `(header, length) -> object`: there is no room below the heap's limit. Only an array has a length. All else in
    /// the object is zero.
    Allocate,
    /// `(bytes, objects)`: makes room in the nursery, where the caller then puts so many objects by itself.
    Reserve,
    Array(ArrayHelper),
}

/// What every tier leaves to the runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
pub enum ArrayHelper {
    /// `(array, to, count, value)`
    #[strum(serialize = "array.fill")]
    Fill,
    /// `(array, to, source, from, count)`
    #[strum(serialize = "array.copy")]
    Copy,
    /// `(array, to, from, count, segment)`
    #[strum(serialize = "array.init_data")]
    InitData,
    #[strum(serialize = "array.init_elem")]
    InitElem,
    /// `(from, length, class, segment) -> array`
    #[strum(serialize = "array.new_data")]
    NewData,
    #[strum(serialize = "array.new_elem")]
    NewElem,
}

impl ArrayHelper {
    /// The helper that takes an operation's operands as they are, and the items that follow them.
    pub fn with_items(op: ObjectOp) -> Option<(ArrayHelper, Vec<(Space, u32)>)> {
        match op {
            ObjectOp::ArrayCopy { .. } => Some((ArrayHelper::Copy, Vec::new())),
            ObjectOp::ArrayInitData { segment, .. } => Some((ArrayHelper::InitData, vec![(Space::Data, segment)])),
            ObjectOp::ArrayInitElem { segment, .. } => Some((ArrayHelper::InitElem, vec![(Space::Element, segment)])),
            ObjectOp::ArrayNewData { .. } => Some((ArrayHelper::NewData, op.items())),
            ObjectOp::ArrayNewElem { .. } => Some((ArrayHelper::NewElem, op.items())),
            _ => None,
        }
    }
}

/// From [`Helper::BaselineTick`].
pub const STAY: u32 = u32::MAX;

/// For [`Helper::Catch`].
pub const ANY_TAG: u32 = u32::MAX;

impl Helper {
    /// In the order of their slots, so a new one comes last.
    const OTHERS: [Helper; 22] = [
        Helper::Tick,
        Helper::Deopt,
        Helper::MethodEnter,
        Helper::MethodExit,
        Helper::InterpFault,
        Helper::Strike,
        Helper::MethodReplaced,
        Helper::Throw,
        Helper::ThrowRef,
        Helper::Catch,
        Helper::Unary,
        Helper::Binary,
        Helper::Vector,
        Helper::BaselineTick,
        Helper::Allocate,
        Helper::Array(ArrayHelper::Fill),
        Helper::Array(ArrayHelper::Copy),
        Helper::Array(ArrayHelper::InitData),
        Helper::Array(ArrayHelper::InitElem),
        Helper::Array(ArrayHelper::NewData),
        Helper::Array(ArrayHelper::NewElem),
        Helper::Reserve,
    ];

    pub fn all() -> impl Iterator<Item = Helper> {
        let builtins = Builtin::ALL.iter().copied().map(Helper::Builtin);
        builtins.chain(Helper::OTHERS)
    }

    pub fn name(self) -> &'static str {
        match self {
            Helper::Builtin(op) => op.mnemonic(),
            Helper::Tick | Helper::BaselineTick => "vm.tick",
            Helper::Deopt => "vm.deopt",
            Helper::MethodEnter => "vm.method_enter",
            Helper::MethodExit | Helper::MethodReplaced => "vm.method_exit",
            Helper::InterpFault | Helper::Strike => "vm.fault",
            Helper::Throw | Helper::ThrowRef => "vm.throw",
            Helper::Catch => "vm.catch",
            Helper::Unary | Helper::Binary | Helper::Vector => "vm.evaluate",
            Helper::Allocate | Helper::Reserve => "vm.allocate",
            Helper::Array(helper) => helper.into(),
        }
    }
}

/// The index of a cell. Cores hold these numbers, so there is room for new helpers and no slot ever moves.
///
/// ```text
///   0                         64                        96     97
///   | builtins ->      unused | other helpers -> unused | null | methods ->
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot(pub u32);

const _: () = {
    assert!(Builtin::ALL.len() as u32 <= Slot::FIRST_OTHER_HELPER.0);
    assert!(Slot::FIRST_OTHER_HELPER.0 + Helper::OTHERS.len() as u32 <= Slot::NULL.0);
};

impl Slot {
    pub const FIRST_OTHER_HELPER: Slot = Slot(64);
    /// For the null reference. No signature matches its cell.
    pub const NULL: Slot = Slot(96);

    pub fn helper(self) -> Option<Helper> {
        match self.0.checked_sub(Slot::FIRST_OTHER_HELPER.0) {
            Some(index) => Helper::OTHERS.get(index as usize).copied(),
            None => Builtin::ALL.get(self.0 as usize).copied().map(Helper::Builtin),
        }
    }

    pub fn method(self) -> Option<MethodId> {
        let reference = self.0.checked_sub(Slot::NULL.0)?;
        MethodId::from_reference(reference)
    }
}

impl From<MethodId> for Slot {
    fn from(method: MethodId) -> Slot {
        Slot(Slot::NULL.0 + method.reference())
    }
}

impl From<Helper> for Slot {
    fn from(helper: Helper) -> Slot {
        if let Helper::Builtin(op) = helper {
            return Slot(op as u32);
        }
        let index = Helper::OTHERS.iter().position(|&other| other == helper).expect("`OTHERS` lists all the others");
        Slot(Slot::FIRST_OTHER_HELPER.0 + index as u32)
    }
}

/// Where a call goes. Tiering up is one store to it.
#[repr(C)]
pub struct Cell {
    /// What a call jumps to: a body, or else a thunk that leads to `exit`.
    pub entry: AtomicU64,
    /// The prepared code, while the method is interpreted. It lets the interpreter call without leaving itself.
    pub interpreted: AtomicU64,
    /// The counters of the profile.
    pub profile: AtomicU64,
    /// What an indirect call compares.
    pub signature: u32,
    /// Which of [`crate::Context::natives`] `exit` calls.
    pub native: u32,
}
