//! The uops that call, begin and end a method. `frames` has a picture of the stack that they work on.

use super::profile::Buckets;
use super::tick::tick;
use crate::machine::{Dispatch, Machine, Next, Paused, Uop};
use crate::operands::{Counter, Input, Slot};
use reprise_abi::heap::Range;
use reprise_abi::{Cell, Ctx, InterpretedFrame, REGISTER_ARGS, Record, RecordKind, TableView, Trap, arch};
use reprise_bytecode::meaning::Scalar;
use reprise_bytecode::{Bci, MethodId};
use std::sync::atomic::Ordering::{Acquire, Relaxed};

/// What every call needs. Earlier uops have moved the arguments to the callee's frame. The first result comes back
/// in `acc`, and any others in the transfer slots.
#[repr(C)]
pub struct CallSite {
    pub bci: Bci,
    pub argument_words: u32,
    /// The size of the caller's frame, and so the distance to the callee's.
    pub frame_size: u32,
}

#[repr(C)]
pub struct Call {
    /// The offset of the callee's cell.
    pub cell: i32,
    pub site: CallSite,
}

impl Uop for Call {
    #[inline(always)]
    unsafe fn run<N: Next>(&self, machine: Machine) -> Paused {
        self.site.call(machine.past(self), machine.ctx.at(self.cell))
    }
}

#[repr(C)]
pub struct CallIndirect<L> {
    pub lookup: L,
    pub callees: Buckets,
    pub site: CallSite,
}

impl<L: Lookup> Uop for CallIndirect<L> {
    #[inline(always)]
    unsafe fn run<N: Next>(&self, machine: Machine) -> Paused {
        match self.find_callee(&machine) {
            Ok(cell) => self.site.call(machine.past(self), cell),
            Err(trap) => machine.trap(trap),
        }
    }
}

impl<L: Lookup> CallIndirect<L> {
    #[inline(always)]
    pub(super) unsafe fn find_callee(&self, machine: &Machine) -> Result<*const Cell, Trap> {
        let reference = self.lookup.reference(machine)?;
        self.callees.count(reference);
        Ok(machine.ctx.cell(reprise_abi::Slot::NULL).add(reference as usize))
    }
}

/// A way to come by a callee.
pub trait Lookup: 'static {
    /// The reference to a method that the call's arguments fit.
    unsafe fn reference(&self, machine: &Machine) -> Result<u32, Trap>;
}

#[repr(transparent)]
pub struct ByReference<A>(pub A);

impl<A: Input<Value = u32>> Lookup for ByReference<A> {
    #[inline(always)]
    unsafe fn reference(&self, machine: &Machine) -> Result<u32, Trap> {
        match self.0.read(machine) {
            0 => Err(Trap::NullMethod),
            reference => Ok(reference),
        }
    }
}

#[repr(C)]
pub struct InTable<A> {
    pub index: A,
    /// The offset of the table's view.
    pub table: i32,
    pub signatures: Range,
}

impl<A: Input<Value = u32>> Lookup for InTable<A> {
    #[inline(always)]
    unsafe fn reference(&self, machine: &Machine) -> Result<u32, Trap> {
        let index = self.index.read(machine);
        let table = machine.ctx.at::<TableView>(self.table).read();
        if u64::from(index) >= table.len {
            return Err(Trap::UndefinedElement);
        }
        let reference = table.entries.add(index as usize).read();
        let cell = machine.ctx.cell(reprise_abi::Slot::NULL).add(reference as usize);
        if !self.signatures.has((*cell).signature) {
            let trap = if reference == 0 { Trap::UninitializedElement } else { Trap::SignatureMismatch };
            return Err(trap);
        }
        Ok(reference)
    }
}

impl CallSite {
    /// `ip` is at the uop that the call returns to.
    #[inline(always)]
    unsafe fn call(&self, mut machine: Machine, cell: *const Cell) -> Paused {
        let caller = machine.frame;
        (*caller).bci = self.bci;
        let code = (*cell).interpreted.load(Relaxed);
        if code == 0 {
            return call_native(machine.ip, caller, machine.ctx, cell, machine.stack_floor, self);
        }
        (*caller).resume = machine.ip as u64;
        machine.ip = code as *const u8;
        machine.frame = caller.byte_add(self.frame_size as usize);
        (*machine.frame).record.previous = caller as u64;
        Dispatch::go(machine)
    }
}

/// Calls a compiled body, a host function, a helper, or a method that has not been prepared yet.
#[inline(never)]
unsafe fn call_native(
    ip: *const u8,
    frame: *mut InterpretedFrame,
    ctx: Ctx,
    cell: *const Cell,
    stack_floor: u64,
    site: &CallSite,
) -> Paused {
    let callee = frame.byte_add(site.frame_size as usize);
    let args = callee.add(1).cast::<u64>();
    for index in REGISTER_ARGS..site.argument_words as usize {
        (*ctx.context()).transfer[index] = args.add(index).read();
    }
    (*ctx.context()).value_top = callee as u64;
    let entry = (*cell).entry.load(Acquire);
    let entered = arch::enter(ctx, args.cast(), entry, RecordKind::Entry);
    if entered.was_abandoned() {
        // An exception has come, and the frame that is on top now goes on at its handler.
        return Paused { acc: 0 };
    }
    let acc = entered.result;
    Machine { ip, frame, ctx, acc, float_acc: 0.0, stack_floor }.go_in_bounded_stack::<Dispatch>()
}

/// The first uop of every method. The caller has written the arguments, and the link to its own record.
#[repr(C)]
pub struct Enter {
    pub frame_size: u32,
    pub method: MethodId,
    /// The registers that may be read before they are written start at zero. They are cleared two at a time.
    pub first_to_clear: Slot<u64>,
    pub pairs_to_clear: u32,
    pub calls: Counter,
    pub tick_mask: u32,
}

impl Uop for Enter {
    #[inline(always)]
    unsafe fn run<N: Next>(&self, machine: Machine) -> Paused {
        let frame = machine.frame;
        if frame as u64 + u64::from(self.frame_size) > (*machine.context()).value_limit {
            // This frame does not exist yet, so the trap is the caller's.
            std::hint::cold_path();
            (*machine.context()).stop.trap = Trap::StackExhausted as u64;
            return Paused { acc: 0 };
        }
        (*frame).record.kind = RecordKind::Interpreted as u32;
        (*frame).record.callee = self.method.0;
        (*frame).bci = Bci::ENTRY;
        (*frame).size = self.frame_size;
        machine.ctx.publish(frame.cast());

        let pairs = self.first_to_clear.address(&machine).cast::<[u64; 2]>();
        for index in 0..self.pairs_to_clear as usize {
            pairs.add(index).write([0, 0]);
            // Without this the loop would be unrolled, or become a call to `memset`.
            std::arch::asm!("", options(nostack, preserves_flags));
        }

        if self.calls.increment() & self.tick_mask == 0 {
            return tick(machine.past(self).ip, frame, machine.ctx, self.calls.0);
        }
        machine.past(self).go_in_bounded_stack::<N>()
    }
}

/// Earlier uops have put any other results in the transfer slots.
#[repr(C)]
pub struct Return<A> {
    pub first_result: A,
}

impl<A: Input> Uop for Return<A> {
    #[inline(always)]
    unsafe fn run<N: Next>(&self, mut machine: Machine) -> Paused {
        machine.acc = self.first_result.read(&machine).to_word();
        let caller = (*machine.frame).record.previous as *mut Record;
        machine.ctx.publish(caller);
        if (*caller).kind != RecordKind::Interpreted as u32 {
            return Paused { acc: machine.acc };
        }
        machine.frame = caller.cast();
        machine.ip = (*machine.frame).resume as *const u8;
        machine.go_in_bounded_stack::<Dispatch>()
    }
}
