//! The interpreter's registers, how a step reads its operands, and how control passes to the next step.
//!
//! # Safety
//! All unsafe functions of this crate that take a [`State`] share one contract: `ip` is within code that `prepare`
//! made from verified bytecode, at the operand that the function expects; `fp` is that method's frame; and `ctx` is
//! live and run by this thread.
#![expect(unsafe_code, unsafe_op_in_unsafe_fn)]

use reprise_abi::{Ctx, InterpretedFrame, Trap};
use reprise_bytecode::Bci;

/// The words that a handler's address takes in the code.
pub const HANDLER_WORDS: usize = 2;

/// Passed from handler to handler in machine registers.
#[derive(Clone, Copy)]
pub struct State {
    pub ip: *const u32,
    pub fp: *mut InterpretedFrame,
    pub ctx: Ctx,
    /// The last result that was not an `f64`, and the last one that was.
    pub acc: u64,
    pub facc: f64,
}

pub type Handler = unsafe fn(*const u32, *mut InterpretedFrame, Ctx, u64, f64) -> Outcome;

/// With tail calls this is one word. A call that returns two does not become a jump in a handler that may also trap.
pub enum Outcome {
    /// The result, unless the context's `stop` holds a trap.
    Returned(u64),
    #[cfg(not(tail_calls))]
    Continue(State),
}

/// One instruction of threaded code.
pub trait Step {
    /// Tells this step from all others.
    const KEY: Key;

    /// Runs with `ip` at the first operand, and goes on with `N` if control falls through.
    unsafe fn run<N: Next>(state: State) -> Outcome;
}

/// A step's family, its operation or type, and its operands' modes.
pub type Key = [u8; 5];

/// What follows a step. It starts with `ip` at a handler's address.
pub trait Next {
    unsafe fn go(state: State) -> Outcome;
}

/// Jumps to the handler that the code names.
pub struct Dispatch;

impl Next for Dispatch {
    #[inline(always)]
    unsafe fn go(state: State) -> Outcome {
        #[cfg(tail_calls)]
        return state.hand_to(state.ip.cast::<Handler>().read_unaligned());
        #[cfg(not(tail_calls))]
        return Outcome::Continue(state);
    }
}

/// Runs the step `S`, which is known to come next, without a jump.
pub struct Then<S>(S);

impl<S: Step> Next for Then<S> {
    #[inline(always)]
    unsafe fn go(state: State) -> Outcome {
        S::run::<Dispatch>(State { ip: state.ip.add(HANDLER_WORDS), ..state })
    }
}

pub unsafe fn handler<S: Step, N: Next>(
    ip: *const u32,
    fp: *mut InterpretedFrame,
    ctx: Ctx,
    acc: u64,
    facc: f64,
) -> Outcome {
    S::run::<N>(State { ip: ip.add(HANDLER_WORDS), fp, ctx, acc, facc })
}

impl State {
    /// Runs until a frame returns to something that is not the interpreter.
    pub unsafe fn run(self) -> u64 {
        let mut state = self;
        #[cfg_attr(tail_calls, expect(clippy::never_loop))]
        loop {
            let state = &mut state;
            match state.hand_to(state.ip.cast::<Handler>().read_unaligned()) {
                Outcome::Returned(result) if (*self.ctx.context()).stop.trap == 0 => return result,
                Outcome::Returned(_) => reprise_abi::x86_64::unwind(self.ctx),
                #[cfg(not(tail_calls))]
                Outcome::Continue(next) => *state = next,
            }
        }
    }

    #[inline(always)]
    pub unsafe fn hand_to(self, handler: Handler) -> Outcome {
        handler(self.ip, self.fp, self.ctx, self.acc, self.facc)
    }

    /// Reads the next operand from the code.
    #[inline(always)]
    pub unsafe fn operand<T>(&mut self) -> T {
        let value = self.ip.cast::<T>().read_unaligned();
        self.ip = self.ip.byte_add(size_of::<T>());
        value
    }

    /// Skips an operand that is rarely needed.
    #[inline(always)]
    pub unsafe fn lazy<T>(&mut self) -> *const T {
        self.ip = self.ip.byte_add(size_of::<T>());
        self.ip.byte_sub(size_of::<T>()).cast()
    }

    /// The slot that the next operand names by its offset in the frame.
    #[inline(always)]
    pub unsafe fn slot(&mut self) -> *mut u64 {
        self.fp.byte_add(self.operand::<u32>() as usize).cast()
    }

    /// Writes a result to the slot that the next operand names, and to the accumulator.
    #[inline(always)]
    pub unsafe fn put<T: Scalar>(&mut self, value: T) {
        self.slot().write(value.to_slot());
        value.accumulate(self);
    }

    #[inline(always)]
    pub unsafe fn trap(self, trap: Trap, bci: *const Bci) -> Outcome {
        (*self.fp).bci = bci.read();
        self.stop(trap)
    }

    #[inline(always)]
    pub unsafe fn stop(self, trap: Trap) -> Outcome {
        std::hint::cold_path();
        (*self.ctx.context()).stop.trap = trap as u64;
        Outcome::Returned(0)
    }
}

/// A Rust type that holds a value of the bytecode.
pub trait Scalar: Copy {
    const KEY: u8;

    fn from_slot(bits: u64) -> Self;
    fn to_slot(self) -> u64;

    #[inline(always)]
    fn accumulated(state: &State) -> Self {
        Self::from_slot(state.acc)
    }

    #[inline(always)]
    fn accumulate(self, state: &mut State) {
        state.acc = self.to_slot();
    }
}

macro_rules! scalars {
    ($($key:literal $ty:ty: $from_slot:expr, $to_slot:expr $(, { $($more:item)* })?;)*) => {$(
        impl Scalar for $ty {
            const KEY: u8 = $key;

            #[inline(always)]
            fn from_slot(bits: u64) -> $ty {
                $from_slot(bits)
            }

            #[inline(always)]
            fn to_slot(self) -> u64 {
                $to_slot(self)
            }

            $($(#[inline(always)] $more)*)?
        }
    )*};
}

scalars! {
    0 u32: |bits| bits as u32, u64::from;
    1 i32: |bits| bits as i32, |value| u64::from(value as u32);
    2 u64: u64::from, u64::from;
    3 i64: u64::cast_signed, i64::cast_unsigned;
    4 f32: |bits| f32::from_bits(bits as u32), |value: f32| u64::from(value.to_bits());
    5 f64: f64::from_bits, f64::to_bits, {
        fn accumulated(state: &State) -> f64 { state.facc }
        fn accumulate(self, state: &mut State) { state.facc = self }
    };
}

/// Where an operand is.
pub trait Mode {
    const KEY: u8;

    unsafe fn read<T: Scalar>(state: &mut State) -> T;
}

/// In a slot of the frame.
pub struct Slot;
/// In the accumulator.
pub struct Acc;
/// In the code.
pub struct Imm;

impl Mode for Slot {
    const KEY: u8 = 0;

    #[inline(always)]
    unsafe fn read<T: Scalar>(state: &mut State) -> T {
        state.slot().cast::<T>().read()
    }
}

impl Mode for Acc {
    const KEY: u8 = 1;

    #[inline(always)]
    unsafe fn read<T: Scalar>(state: &mut State) -> T {
        T::accumulated(state)
    }
}

impl Mode for Imm {
    const KEY: u8 = 2;

    #[inline(always)]
    unsafe fn read<T: Scalar>(state: &mut State) -> T {
        state.operand()
    }
}
