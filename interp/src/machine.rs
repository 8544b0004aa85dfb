//! The interpreter's registers, and how control passes from uop to uop.
//!
//! A handler ends by calling the next one, and an optimising build turns that call into a jump. Rust does not promise
//! it, and where it does not happen the native stack grows with every uop. So branches, calls and returns look at
//! the stack pointer, and if it has sunk they [pause](Machine::pause): every handler returns, and the loop in `run`
//! starts the next one afresh.
//!
//! # Safety
//! All unsafe functions of this crate that take a [`Machine`] share one contract: `ip` is at a uop of code
//! that was prepared from verified bytecode, `frame` is that method's frame, and `ctx` is live and run by this thread.
#![expect(unsafe_code, unsafe_op_in_unsafe_fn)]

use reprise_abi::{Context, Ctx, InterpretedFrame, Trap, arch};

/// Passed from handler to handler in machine registers.
#[derive(Clone, Copy)]
pub struct Machine {
    /// The uop that is running, or about to.
    pub ip: *const u8,
    pub frame: *mut InterpretedFrame,
    pub ctx: Ctx,
    /// The accumulators: the last result that was not an `f64`, and the last one that was.
    pub acc: u64,
    pub float_acc: f64,
    /// The stack pointer stays above this as long as handlers jump to each other.
    pub stack_floor: u64,
}

/// Takes a [`Machine`] field by field, since Rust would pass the struct in memory.
pub type Handler = unsafe fn(*const u8, *mut InterpretedFrame, Ctx, u64, f64, u64) -> Paused;

/// What handlers return to the loop in `run`, which finds all else in the frame on top. It is one word, because a
/// call that returns two does not become a jump in a handler that may also trap.
pub struct Paused {
    pub acc: u64,
}

/// One instruction of threaded code. The type that implements it is a `repr(C)` struct of its operands.
pub trait Uop: 'static {
    /// Does the work, and goes on with `N` if control falls through.
    unsafe fn run<N: Next>(&self, machine: Machine) -> Paused;
}

/// A way to go on with the uop at `ip`.
pub trait Next {
    unsafe fn go(machine: Machine) -> Paused;
}

/// Jumps to the handler that the code names.
pub struct Dispatch;

impl Next for Dispatch {
    #[inline(always)]
    unsafe fn go(machine: Machine) -> Paused {
        let Machine { ip, frame, ctx, acc, float_acc, stack_floor } = machine;
        let handler = ip.cast::<Handler>().read_unaligned();
        let paused = handler(ip, frame, ctx, acc, float_acc, stack_floor);
        // This crate's tests run on handlers that cannot jump.
        #[cfg(test)]
        std::hint::black_box(&paused);
        paused
    }
}

/// Runs the uop `S`, which is known to come next, without a jump.
pub struct Then<S>(S);

impl<S: Uop> Next for Then<S> {
    #[inline(always)]
    unsafe fn go(machine: Machine) -> Paused {
        run_uop::<S, Dispatch>(machine)
    }
}

/// The handler of the uop `S`.
pub unsafe fn handler<S: Uop, N: Next>(
    ip: *const u8,
    frame: *mut InterpretedFrame,
    ctx: Ctx,
    acc: u64,
    float_acc: f64,
    stack_floor: u64,
) -> Paused {
    run_uop::<S, N>(Machine { ip, frame, ctx, acc, float_acc, stack_floor })
}

#[inline(always)]
unsafe fn run_uop<S: Uop, N: Next>(machine: Machine) -> Paused {
    let uop = machine.ip.add(size_of::<Handler>()).cast::<S>();
    (*uop).run::<N>(machine)
}

impl Machine {
    #[inline(always)]
    pub fn context(&self) -> *mut Context {
        self.ctx.context()
    }

    /// Moves `ip` from the running uop to the one that follows it.
    #[inline(always)]
    pub unsafe fn past<S: Uop>(mut self, _uop: &S) -> Machine {
        self.ip = self.ip.add(size_of::<Handler>() + size_of::<S>());
        self
    }

    /// Goes on with `N`, or by way of the loop in `run` if the native stack has grown. `float_acc` may be lost.
    #[inline(always)]
    pub unsafe fn go_in_bounded_stack<N: Next>(self) -> Paused {
        if arch::stack_is_below(self.stack_floor) {
            return self.pause();
        }
        N::go(self)
    }

    /// Returns to the loop in `run`, which goes on at `ip`.
    #[inline(always)]
    pub unsafe fn pause(self) -> Paused {
        std::hint::cold_path();
        (*self.frame).resume = self.ip as u64;
        Paused { acc: self.acc }
    }

    /// Ends the run, and blames the running uop.
    #[inline(always)]
    pub unsafe fn trap(mut self, trap: Trap) -> Paused {
        (*self.context()).stop.trap = trap as u64;
        // As after a call, the byte before `resume` belongs to the uop that the frame is in.
        self.ip = self.ip.add(1);
        self.pause()
    }
}
