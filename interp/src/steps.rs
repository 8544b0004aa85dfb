//! The steps that compute and move values. Each comment gives the operands in the order of the code.
//! `machine` has the safety contract.
#![expect(unsafe_code, unsafe_op_in_unsafe_fn)]

use crate::machine::{Key, Mode, Next, Outcome, Scalar, State, Step};
use crate::numeric::{self, Access};
use reprise_abi::Trap;
use reprise_bytecode::Bci;
use std::marker::PhantomData;

/// The first part of a step's key.
pub enum Family {
    Move,
    Unary,
    Binary,
    Select,
    Load,
    Store,
    Get,
    Set,
    Enter,
    Jump,
    Branch,
    Switch,
    Call,
    CallIndirect,
    Return,
}

/// `a, dst`
pub struct Move<T, A>(PhantomData<(T, A)>);

impl<T: Scalar, A: Mode> Step for Move<T, A> {
    const KEY: Key = [Family::Move as u8, T::KEY, A::KEY, 0, 0];

    #[inline(always)]
    unsafe fn run<N: Next>(mut s: State) -> Outcome {
        let value: T = A::read(&mut s);
        s.put(value);
        N::go(s)
    }
}

/// `a, [bci if it can trap], dst`
pub struct Unary<O, A>(PhantomData<(O, A)>);

impl<O: numeric::Unary, A: Mode> Step for Unary<O, A> {
    const KEY: Key = [Family::Unary as u8, O::OP as u8, A::KEY, 0, 0];

    #[inline(always)]
    unsafe fn run<N: Next>(mut s: State) -> Outcome {
        let a = A::read(&mut s);
        finish::<N>(s, O::TRAPS, O::apply(a))
    }
}

/// `a, b, [bci if it can trap], dst`
pub struct Binary<O, A, B>(PhantomData<(O, A, B)>);

impl<O: numeric::Binary, A: Mode, B: Mode> Step for Binary<O, A, B> {
    const KEY: Key = [Family::Binary as u8, O::OP as u8, A::KEY, B::KEY, 0];

    #[inline(always)]
    unsafe fn run<N: Next>(mut s: State) -> Outcome {
        let (a, b) = (A::read(&mut s), B::read(&mut s));
        finish::<N>(s, O::TRAPS, O::apply(a, b))
    }
}

#[inline(always)]
unsafe fn finish<N: Next>(mut s: State, traps: bool, result: Result<impl Scalar, Trap>) -> Outcome {
    let bci = if traps { s.lazy::<Bci>() } else { s.ip };
    match result {
        Ok(value) => s.put(value),
        Err(trap) => return s.trap(trap, bci),
    }
    N::go(s)
}

/// `cond, a, b, dst`
pub struct Select<T, C, A, B>(PhantomData<(T, C, A, B)>);

impl<T: Scalar, C: Mode, A: Mode, B: Mode> Step for Select<T, C, A, B> {
    const KEY: Key = [Family::Select as u8, T::KEY, C::KEY, A::KEY, B::KEY];

    #[inline(always)]
    unsafe fn run<N: Next>(mut s: State) -> Outcome {
        let (cond, a, b): (u32, T, T) = (C::read(&mut s), A::read(&mut s), B::read(&mut s));
        s.put(std::hint::select_unpredictable(cond != 0, a, b));
        N::go(s)
    }
}

/// Reads `address, offset` and gives the place in memory, if it is in bounds. Compiled code leaves that check to
/// guard pages; here a fault would come from Rust code, where no trap table can cover it.
#[inline(always)]
unsafe fn place<T, A: Mode>(s: &mut State) -> Option<*mut T> {
    let address = u64::from(A::read::<u32>(s)) + u64::from(s.operand::<u32>());
    (address + size_of::<T>() as u64 <= (*s.ctx.context()).memory_bytes).then(|| s.ctx.0.add(address as usize).cast())
}

/// `address, offset, bci, dst`
pub struct Load<O, A>(PhantomData<(O, A)>);

impl<O: Access, A: Mode> Step for Load<O, A> {
    const KEY: Key = [Family::Load as u8, O::KEY, A::KEY, 0, 0];

    #[inline(always)]
    unsafe fn run<N: Next>(mut s: State) -> Outcome {
        let (place, bci) = (place::<O::Stored, A>(&mut s), s.lazy());
        let Some(place) = place else { return s.trap(Trap::MemoryOutOfBounds, bci) };
        s.put(O::widen(place.read_unaligned()));
        N::go(s)
    }
}

/// `address, offset, value, bci`
pub struct Store<O, A, V>(PhantomData<(O, A, V)>);

impl<O: Access, A: Mode, V: Mode> Step for Store<O, A, V> {
    const KEY: Key = [Family::Store as u8, O::KEY, A::KEY, V::KEY, 0];

    #[inline(always)]
    unsafe fn run<N: Next>(mut s: State) -> Outcome {
        let (place, value, bci) = (place::<O::Stored, A>(&mut s), V::read(&mut s), s.lazy());
        let Some(place) = place else { return s.trap(Trap::MemoryOutOfBounds, bci) };
        place.write_unaligned(O::narrow(value));
        N::go(s)
    }
}

/// `offset, dst`: reads a global or a transfer slot from the context.
pub struct Get<T>(PhantomData<T>);

impl<T: Scalar> Step for Get<T> {
    const KEY: Key = [Family::Get as u8, T::KEY, 0, 0, 0];

    #[inline(always)]
    unsafe fn run<N: Next>(mut s: State) -> Outcome {
        let offset = s.operand();
        s.put(s.ctx.at::<T>(offset).read());
        N::go(s)
    }
}

/// `value, offset`: the reverse of [`Get`].
pub struct Set<T, A>(PhantomData<(T, A)>);

impl<T: Scalar, A: Mode> Step for Set<T, A> {
    const KEY: Key = [Family::Set as u8, T::KEY, A::KEY, 0, 0];

    #[inline(always)]
    unsafe fn run<N: Next>(mut s: State) -> Outcome {
        let (value, offset): (T, i32) = (A::read(&mut s), s.operand());
        s.ctx.at::<T>(offset).write(value);
        N::go(s)
    }
}
