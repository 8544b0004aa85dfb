//! The Rust functions that guest code reaches through `exit`.
//!
//! # Safety
//! Only `exit` calls them: so the context is live and this thread's, and an exit record is on top. A trap drops
//! their frames without unwinding, so each lets go of all that it owns before it raises one or runs guest code.
#![expect(unsafe_op_in_unsafe_fn)]

use super::events::Ending;
use super::instance::Instance;
use super::{allocation, arrays, deopt, exceptions, osr};
use crate::error::Error;
use crate::injection::strike;
use crate::space::Space;
use reprise_abi::{Ctx, Helper, Native, Slot, Trap, offset};
use reprise_bytecode::{BinaryOp, Builtin, MethodId, UnaryOp, V128, Value, VectorOp};
use reprise_jit::fault::{Kind, Place};

/// The natives that follow the helpers'.
const INTERPRET: u32 = Slot::NULL.0;
const CALL_HOST: u32 = Slot::NULL.0 + 1;

/// A signature that no indirect call asks for.
const NO_SIGNATURE: u32 = u32::MAX;

fn native_of(helper: Helper) -> Native {
    match helper {
        Helper::Builtin(Builtin::MemoryCopy) => memory_copy,
        Helper::Builtin(Builtin::MemoryFill) => memory_fill,
        Helper::Builtin(_) => builtin,
        Helper::Tick => osr::tick,
        Helper::BaselineTick => osr::baseline_tick,
        Helper::Deopt => deopt::deoptimise,
        Helper::MethodEnter => method_enter,
        Helper::MethodExit => method_exit,
        Helper::MethodReplaced => method_replaced,
        Helper::Throw => exceptions::throw,
        Helper::ThrowRef => exceptions::throw_ref,
        Helper::Catch => exceptions::catch,
        Helper::Unary => unary,
        Helper::Binary => binary,
        Helper::Vector => vector,
        Helper::InterpFault => watched_entry,
        Helper::Strike => injected_crash,
        Helper::Allocate => allocation::allocate,
        Helper::Reserve => allocation::reserve,
        Helper::Array(helper) => arrays::native_of(helper),
    }
}

/// Connects the context to the instance, and each cell to its native. No code may be running.
pub unsafe fn install(instance: &Instance) {
    let context = &mut *instance.ctx.context();
    context.runtime = std::ptr::from_ref(instance).cast();
    for helper in Helper::all() {
        context.natives[Slot::from(helper).0 as usize] = Some(native_of(helper));
    }
    context.natives[INTERPRET as usize] = Some(interpret);
    context.natives[CALL_HOST as usize] = Some(call_host);

    let declarations = instance.engine.program.declarations();
    for slot in Space::slots(declarations) {
        let cell = &mut *instance.ctx.cell(slot);
        if let Some(id) = slot.method() {
            let method = declarations.method(id);
            cell.signature = method.signature.0;
            cell.native = if method.import.is_some() { CALL_HOST } else { INTERPRET };
        } else {
            cell.signature = NO_SIGNATURE;
            cell.native = slot.0;
        }
    }
}

/// The slot whose cell was called.
unsafe fn called(ctx: Ctx) -> Slot {
    Slot((*ctx.top()).callee)
}

/// Ends the program's call with this error.
unsafe fn halt(ctx: Ctx, error: Error) -> ! {
    Instance::of(ctx).halt.set(Some(error));
    ctx.raise(Trap::Host)
}

/// A method without a body is called.
unsafe extern "C" fn interpret(ctx: Ctx, a: u64, b: u64, c: u64, d: u64, e: u64) -> u64 {
    let instance = Instance::of(ctx);
    let args = [a, b, c, d, e];
    let id = called(ctx).method().expect("only a method's cell leads here");
    let words = || {
        let params = &instance.engine.program.declarations().signature(id).params;
        instance.transfer.read(&args, params)
    };
    if (!instance.was_interpreted(id) || instance.engine.meter.is_some())
        && let Some(body) = instance.engine.first_call(id)
    {
        if instance.may_enter(body, words) {
            ctx.leave_tail_call(body, args);
            return 0;
        }
        instance.stop_asking_to_enter(id);
    }
    reprise_interp::call(ctx, instance, id, args)
}

unsafe extern "C" fn call_host(ctx: Ctx, a: u64, b: u64, c: u64, d: u64, e: u64) -> u64 {
    let id = called(ctx).method().expect("only a host function's cell leads here");
    match Instance::of(ctx).call_host(id, [a, b, c, d, e]) {
        Ok(first_result) => first_result,
        Err(error) => halt(ctx, error),
    }
}

unsafe extern "C" fn builtin(ctx: Ctx, a: u64, b: u64, c: u64, first_item: u64, second_item: u64) -> u64 {
    let Some(Helper::Builtin(op)) = called(ctx).helper() else {
        unreachable!("only a builtin's cell leads here");
    };
    let operands = [a, b, c].map(|operand| operand as u32);
    let items = [first_item, second_item].map(|item| item as u32 as usize);
    let outcome = Instance::of(ctx).store.borrow_mut().builtin(op, operands, items);
    match outcome {
        Ok(result) => result.into(),
        Err(trap) => ctx.raise(trap),
    }
}

/// Programs call this and the next so often that they go straight to the memory.
unsafe extern "C" fn memory_copy(ctx: Ctx, to: u64, from: u64, count: u64, _: u64, _: u64) -> u64 {
    let [to, from, count] = [to, from, count].map(|operand| operand as u32 as usize);
    if to.max(from) + count > (*ctx.context()).memory_bytes as usize {
        ctx.raise(Trap::MemoryOutOfBounds);
    }
    ctx.0.add(to).copy_from(ctx.0.add(from), count);
    0
}

unsafe extern "C" fn memory_fill(ctx: Ctx, to: u64, byte: u64, count: u64, _: u64, _: u64) -> u64 {
    let [to, count] = [to, count].map(|operand| operand as u32 as usize);
    if to + count > (*ctx.context()).memory_bytes as usize {
        ctx.raise(Trap::MemoryOutOfBounds);
    }
    ctx.0.add(to).write_bytes(byte as u8, count);
    0
}

unsafe extern "C" fn unary(ctx: Ctx, row: u64, a: u64, _: u64, _: u64, _: u64) -> u64 {
    let op = UnaryOp::ALL[row as usize];
    match op.evaluate(Value::from_bits(op.operand(), a)) {
        Ok(result) => result.bits(),
        Err(trap) => ctx.raise(trap.into()),
    }
}

unsafe extern "C" fn binary(ctx: Ctx, row: u64, a: u64, b: u64, _: u64, _: u64) -> u64 {
    let op = BinaryOp::ALL[row as usize];
    match op.evaluate(Value::from_bits(op.operand(), a), Value::from_bits(op.operand(), b)) {
        Ok(result) => result.bits(),
        Err(trap) => ctx.raise(trap.into()),
    }
}

unsafe extern "C" fn vector(ctx: Ctx, row: u64, _: u64, _: u64, _: u64, _: u64) -> u64 {
    let operands = ctx.at::<[V128; 3]>(offset::TRANSFER);
    let [a, b, c] = &*operands;
    (*operands)[0] = VectorOp::ALL[row as usize].meaning()(a, b, c);
    0
}

unsafe extern "C" fn method_enter(ctx: Ctx, method: u64, _: u64, _: u64, _: u64, _: u64) -> u64 {
    let events = &Instance::of(ctx).events;
    events.entered(MethodId(method as u32));
    if events.is_trace_closed() {
        halt(ctx, Error::OutputClosed);
    }
    0
}

unsafe extern "C" fn method_exit(ctx: Ctx, method: u64, _: u64, _: u64, _: u64, _: u64) -> u64 {
    Instance::of(ctx).events.ended(MethodId(method as u32), Ending::Returned);
    0
}

unsafe extern "C" fn method_replaced(ctx: Ctx, method: u64, _: u64, _: u64, _: u64, _: u64) -> u64 {
    Instance::of(ctx).events.ended(MethodId(method as u32), Ending::Replaced);
    0
}

unsafe extern "C" fn watched_entry(ctx: Ctx, method: u64, _: u64, _: u64, _: u64, _: u64) -> u64 {
    Instance::of(ctx).engine.reach(Place::Interp, MethodId(method as u32));
    0
}

/// Compiled code has come to a crash that it cannot carry out by itself.
unsafe extern "C" fn injected_crash(_: Ctx, kind: u64, _: u64, _: u64, _: u64, _: u64) -> u64 {
    strike(Kind::from_repr(kind as u8).unwrap_or_default())
}
