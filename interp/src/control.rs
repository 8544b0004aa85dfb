//! The steps that branch, call and return. `machine` has the safety contract.
//!
//! Slow paths are handlers of their own, reached by a jump, so that the fast ones save no registers.
#![expect(unsafe_code, unsafe_op_in_unsafe_fn)]

use crate::machine::{Dispatch, Key, Mode, Next, Outcome, Scalar, Slot, State, Step};
use crate::steps::Family;
use reprise_abi::x86_64::{self, Entered};
use reprise_abi::{
    Cell, Ctx, Helper, InterpretedFrame, REGISTER_ARGS, Record, RecordKind, TARGET_WAYS, TableView, Trap, offset,
};
use reprise_bytecode::Bci;
use std::marker::PhantomData;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

/// Only this thread writes the counters. They are atomic because compile threads read them.
#[inline(always)]
unsafe fn count(counter: *const AtomicU32) -> u32 {
    let count = (*counter).load(Relaxed).wrapping_add(1);
    (*counter).store(count, Relaxed);
    count
}

/// Follows the edge `distance, mask` at `edge`, and ticks when the counter's bits under the mask are zero.
#[inline(always)]
unsafe fn follow(mut s: State, edge: *const u32, counter: *const AtomicU32) -> Outcome {
    s.ip = edge.byte_offset(edge.cast::<i32>().read() as isize);
    if count(counter) & edge.add(1).read() == 0 {
        return State { acc: counter as u64, ..s }.hand_to(tick);
    }
    Dispatch::go(s)
}

/// `counter, distance, mask`
pub struct Jump;

impl Step for Jump {
    const KEY: Key = [Family::Jump as u8, 0, 0, 0, 0];

    #[inline(always)]
    unsafe fn run<N: Next>(mut s: State) -> Outcome {
        let counter = s.operand();
        follow(s, s.ip, counter)
    }
}

/// `cond, counter, distance, mask`
pub struct Branch<const WHEN: bool, C>(PhantomData<C>);

impl<const WHEN: bool, C: Mode> Step for Branch<WHEN, C> {
    const KEY: Key = [Family::Branch as u8, WHEN as u8, C::KEY, 0, 0];

    #[inline(always)]
    unsafe fn run<N: Next>(mut s: State) -> Outcome {
        let (cond, counter): (u32, *const AtomicU32) = (C::read(&mut s), s.operand());
        let edge = s.lazy::<[u32; 2]>();
        if (cond != 0) == WHEN {
            return follow(s, edge.cast(), counter);
        }
        count(counter.add(1));
        N::go(s)
    }
}

/// `index, last, counters, (distance, mask)...`
pub struct Switch<A>(PhantomData<A>);

impl<A: Mode> Step for Switch<A> {
    const KEY: Key = [Family::Switch as u8, A::KEY, 0, 0, 0];

    #[inline(always)]
    unsafe fn run<N: Next>(mut s: State) -> Outcome {
        let index = A::read::<u32>(&mut s).min(s.operand()) as usize;
        let counters: *const AtomicU32 = s.operand();
        follow(s, s.ip.add(2 * index), counters.add(index))
    }
}

/// Lets the runtime see the counter in `acc`. It may answer with an OSR body for the loop that `ip` is at.
#[cold]
#[inline(never)]
unsafe fn tick(ip: *const u32, fp: *mut InterpretedFrame, ctx: Ctx, acc: u64, facc: f64) -> Outcome {
    let mut s = State { ip, fp, ctx, acc, facc };
    let method = (*fp).record.callee;
    let counter = (acc - (*ctx.cell(reprise_bytecode::MethodId(method).into())).profile.load(Relaxed)) / 4;
    let helper = (*ctx.cell(Helper::Tick.into())).entry.load(Relaxed);
    let osr_entry = leave(ctx, fp, helper, RecordKind::Entry, method.into(), counter).result;
    if osr_entry == 0 {
        return Dispatch::go(s);
    }
    let Entered { result, abandoned } = leave(ctx, fp, osr_entry, RecordKind::OsrEntry, fp.add(1) as u64, 0);
    if abandoned == 0 {
        return pop_frame(s, result);
    }
    // The body deoptimised: this frame is up to date again, perhaps with inlined ones on top.
    s.fp = ctx.top().cast();
    s.ip = (*s.fp).resume as *const u32;
    Dispatch::go(s)
}

/// Out of line, since a handler that lends out a local cannot end in a jump.
#[inline(never)]
unsafe fn leave(ctx: Ctx, fp: *mut InterpretedFrame, entry: u64, kind: RecordKind, a: u64, b: u64) -> Entered {
    (*ctx.context()).value_top = fp as u64 + u64::from((*fp).size);
    x86_64::enter(ctx, &[a, b, 0, 0, 0], entry, kind)
}

/// `size, method, first slot to clear, pairs of slots to clear, counter, mask`: the first step of every method.
/// The caller has written the arguments and the link to its own record.
pub struct Enter;

impl Step for Enter {
    const KEY: Key = [Family::Enter as u8, 0, 0, 0, 0];

    #[inline(always)]
    unsafe fn run<N: Next>(mut s: State) -> Outcome {
        let size: u32 = s.operand();
        if s.fp as u64 + u64::from(size) > (*s.ctx.context()).value_limit {
            return s.stop(Trap::StackExhausted);
        }
        let frame = &mut *s.fp;
        (frame.record.kind, frame.record.callee) = (RecordKind::Interpreted as u32, s.operand());
        (frame.bci, frame.size) = (0, size);
        s.ctx.publish(s.fp.cast());
        let slots = s.slot();
        for pair in 0..s.operand::<u32>() as usize {
            slots.add(2 * pair).cast::<[u64; 2]>().write([0; 2]);
            // Or the loop would be unrolled, or become a call to `memset`.
            std::arch::asm!("", options(nostack, preserves_flags));
        }
        let counter: *const AtomicU32 = s.operand();
        if count(counter) & s.operand::<u32>() == 0 {
            return State { acc: counter as u64, ..s }.hand_to(tick);
        }
        N::go(s)
    }
}

/// `cell, bci, arguments, frame size`. Earlier steps have moved the arguments to the callee's frame, which lies just
/// above this one. The first result comes back in `acc`.
pub struct Call;

impl Step for Call {
    const KEY: Key = [Family::Call as u8, 0, 0, 0, 0];

    #[inline(always)]
    unsafe fn run<N: Next>(mut s: State) -> Outcome {
        let cell = s.operand();
        invoke(s, s.ctx.at(cell))
    }
}

/// `index, table, signature, counters`, then as [`Call`] from `bci` on.
pub struct CallIndirect;

impl Step for CallIndirect {
    const KEY: Key = [Family::CallIndirect as u8, 0, 0, 0, 0];

    #[inline(always)]
    unsafe fn run<N: Next>(mut s: State) -> Outcome {
        let (index, table, signature): (u32, i32, u32) = (Slot::read(&mut s), s.operand(), s.operand());
        let (table, counters): (TableView, *const AtomicU32) = (s.ctx.at::<TableView>(table).read(), s.operand());
        if u64::from(index) >= table.len {
            return s.trap(Trap::UndefinedElement, s.ip);
        }
        let reference = table.entries.add(index as usize).read();
        let cell = s.ctx.at::<Cell>(offset::cell(reprise_abi::Slot::NULL)).add(reference as usize);
        if (*cell).signature != signature {
            return s.trap(if reference == 0 { Trap::UninitializedElement } else { Trap::SignatureMismatch }, s.ip);
        }
        let way = counters.add(2 * (reference % TARGET_WAYS) as usize);
        (*way).store(reference, Relaxed);
        count(way.add(1));
        invoke(s, cell)
    }
}

#[inline(always)]
unsafe fn invoke(mut s: State, cell: *const Cell) -> Outcome {
    (*s.fp).bci = s.operand::<Bci>();
    let (_arguments, size) = (s.lazy::<u32>(), s.operand::<u32>());
    let code = (*cell).interpreted.load(Relaxed);
    if code == 0 {
        return State { acc: cell as u64, ..s }.hand_to(invoke_native);
    }
    (*s.fp).resume = s.ip as u64;
    let callee = s.fp.byte_add(size as usize);
    (*callee).record.previous = s.fp as u64;
    Dispatch::go(State { ip: code as *const u32, fp: callee, ..s })
}

/// Calls the cell in `acc`, with `ip` just past the call's operands.
#[inline(never)]
unsafe fn invoke_native(ip: *const u32, fp: *mut InterpretedFrame, ctx: Ctx, acc: u64, facc: f64) -> Outcome {
    let (count, callee) = (ip.sub(2).read() as usize, fp.byte_add(ip.sub(1).read() as usize));
    let args = callee.add(1).cast::<u64>();
    for index in REGISTER_ARGS..count {
        (*ctx.context()).transfer[index] = args.add(index).read();
    }
    (*ctx.context()).value_top = callee as u64;
    let acc = x86_64::enter(ctx, args.cast(), (*(acc as *const Cell)).entry.load(Acquire), RecordKind::Entry).result;
    Dispatch::go(State { ip, fp, ctx, acc, facc })
}

/// `first result`. Earlier steps have put any others in the transfer slots.
pub struct Return<T, A>(PhantomData<(T, A)>);

impl<T: Scalar, A: Mode> Step for Return<T, A> {
    const KEY: Key = [Family::Return as u8, T::KEY, A::KEY, 0, 0];

    #[inline(always)]
    unsafe fn run<N: Next>(mut s: State) -> Outcome {
        let result: T = A::read(&mut s);
        pop_frame(s, result.to_slot())
    }
}

#[inline(always)]
unsafe fn pop_frame(s: State, result: u64) -> Outcome {
    let caller = (*s.fp).record.previous as *mut Record;
    s.ctx.publish(caller);
    if (*caller).kind != RecordKind::Interpreted as u32 {
        return Outcome::Returned(result);
    }
    let fp = caller.cast::<InterpretedFrame>();
    Dispatch::go(State { ip: (*fp).resume as *const u32, fp, acc: result, ..s })
}

/// `bci`
pub struct Unreachable;

impl Step for Unreachable {
    const KEY: Key = [Family::Return as u8, u8::MAX, 0, 0, 0];

    #[inline(always)]
    unsafe fn run<N: Next>(s: State) -> Outcome {
        s.trap(Trap::Unreachable, s.ip)
    }
}
