//! The Rust functions that guest code reaches through `exit`.
//!
//! # Safety
//! Only `exit` calls them: so the context is live and this thread's, and an exit record is on top. A trap drops
//! their frames without unwinding, so each lets go of all that it owns before it raises one or runs guest code.
#![expect(unsafe_op_in_unsafe_fn)]

use super::{Runtime, deopt};
use crate::Error;
use crate::hosts::Caller;
use reprise_abi::{Ctx, Helper, Native, REGISTER_ARGS, RecordKind, Slot, Trap, x86_64};
use reprise_bytecode::{Builtin, MethodId};
use reprise_jit::fault::{Kind, Place};

/// The natives that follow the helpers'.
const INTERPRET: u32 = Slot::NULL.0;
const CALL_HOST: u32 = Slot::NULL.0 + 1;

/// Connects each cell to its native. No code may be running.
pub unsafe fn install(runtime: &Runtime) {
    let (ctx, declarations) = (runtime.ctx, runtime.engine.program.declarations());
    let helpers = Helper::all().map(|helper| -> Native {
        match helper {
            Helper::Builtin(Builtin::MemoryCopy) => memory_copy,
            Helper::Builtin(Builtin::MemoryFill) => memory_fill,
            Helper::Builtin(_) => builtin,
            Helper::Tick => tick,
            Helper::Deopt => deopt::deoptimise,
            Helper::MethodEnter => method_enter,
            Helper::MethodExit => method_exit,
            Helper::InterpFault => interp_fault,
            Helper::Strike => strike,
        }
    });
    for (index, native) in helpers.chain([interpret, call_host] as [Native; 2]).enumerate() {
        (*ctx.context()).natives[index] = Some(native);
    }
    (*ctx.context()).runtime = std::ptr::from_ref(runtime).cast();
    for slot in runtime.engine.space.slots() {
        let cell = ctx.cell(slot);
        ((*cell).signature, (*cell).native) = match slot.method().map(|method| declarations.method(method)) {
            Some(method) => (method.signature.0, if method.import.is_some() { CALL_HOST } else { INTERPRET }),
            None => (u32::MAX, slot.0),
        };
    }
}

pub(super) unsafe fn runtime<'a>(ctx: Ctx) -> &'a Runtime {
    &*(*ctx.context()).runtime.cast()
}

unsafe fn called(ctx: Ctx) -> Slot {
    Slot((*ctx.top()).callee)
}

unsafe extern "sysv64" fn interpret(ctx: Ctx, a: u64, b: u64, c: u64, d: u64, e: u64) -> u64 {
    let (runtime, args) = (runtime(ctx), [a, b, c, d, e]);
    let id = called(ctx).method().expect("only a method's cell leads here");
    if runtime.prepared[id.index()].get().is_none()
        && let Some(body) = runtime.engine.method(id).and_then(|method| runtime.engine.first_call(method))
    {
        return x86_64::enter(ctx, &args, body, RecordKind::Entry).result;
    }
    reprise_interp::call(ctx, runtime, id, args)
}

unsafe extern "sysv64" fn call_host(ctx: Ctx, a: u64, b: u64, c: u64, d: u64, e: u64) -> u64 {
    let id = called(ctx).method().expect("only a host function's cell leads here");
    runtime(ctx).call_host(id, [a, b, c, d, e]).unwrap_or_else(|| ctx.raise(Trap::Host))
}

impl Runtime {
    /// Returns the first result, or `None` with the reason in `halt`.
    unsafe fn call_host(&self, id: MethodId, in_registers: [u64; REGISTER_ARGS]) -> Option<u64> {
        self.reach_host(id);
        let signature = self.engine.program.declarations().signature(id);
        let args = self.values(&in_registers, &signature.params);
        let (mut hosts, mut store) = (self.hosts.borrow_mut(), self.store.borrow_mut());
        let function = hosts.function(id);
        let results = function(&mut Caller::new(store.memory()), &args).and_then(|results| {
            let fits = results.iter().map(|result| result.ty()).eq(signature.results.iter().copied());
            if fits {
                Ok(results)
            } else {
                Err(Error::trap(format!("the host function's results do not fit {signature}")))
            }
        });
        let results = results.map_err(|error| self.halt.set(Some(error))).ok()?;
        self.put_values(&results);
        Some(results.first().map_or(0, |first| first.bits()))
    }
}

unsafe extern "sysv64" fn builtin(ctx: Ctx, a: u64, b: u64, c: u64, first_item: u64, second_item: u64) -> u64 {
    let Some(Helper::Builtin(op)) = called(ctx).helper() else { unreachable!("only a builtin's cell leads here") };
    let (args, items) = ([a, b, c].map(|arg| arg as u32), [first_item, second_item].map(|item| item as u32 as usize));
    let result = runtime(ctx).store.borrow_mut().builtin(op, args, items);
    result.unwrap_or_else(|trap| ctx.raise(trap)).into()
}

/// Programs call this and the next so often that they go straight to the memory.
unsafe extern "sysv64" fn memory_copy(ctx: Ctx, to: u64, from: u64, count: u64, _: u64, _: u64) -> u64 {
    let [to, from, count] = [to, from, count].map(|arg| arg as u32 as usize);
    if to.max(from) + count > (*ctx.context()).memory_bytes as usize {
        ctx.raise(Trap::MemoryOutOfBounds);
    }
    ctx.0.add(to).copy_from(ctx.0.add(from), count);
    0
}

unsafe extern "sysv64" fn memory_fill(ctx: Ctx, to: u64, byte: u64, count: u64, _: u64, _: u64) -> u64 {
    let [to, count] = [to, count].map(|arg| arg as u32 as usize);
    if to + count > (*ctx.context()).memory_bytes as usize {
        ctx.raise(Trap::MemoryOutOfBounds);
    }
    ctx.0.add(to).write_bytes(byte as u8, count);
    0
}

unsafe extern "sysv64" fn tick(ctx: Ctx, method: u64, counter: u64, _: u64, _: u64, _: u64) -> u64 {
    let (runtime, id, counter) = (runtime(ctx), MethodId(method as u32), counter as u32);
    let (engine, method) = (&runtime.engine, runtime.engine.method(id).expect("it is running"));
    if !x86_64::enter_code().contains(return_address(ctx)) {
        engine.profiling_tick(method);
        return 0;
    }
    let (prepared, entry) = (runtime.prepared(id), (*ctx.top()).previous as *const reprise_abi::Record);
    (*((*entry).previous as *mut reprise_abi::InterpretedFrame)).bci = prepared.edge(counter).from;
    let Some(body) = engine.interpreter_tick(method, prepared, counter) else { return 0 };
    engine.stats.osr_entries.add(1);
    body
}

/// Where the helper that is running returns to: a body, or `enter` if the interpreter called it.
pub(super) unsafe fn return_address(ctx: Ctx) -> u64 {
    ctx.top().add(1).cast::<u64>().add(1).read()
}

unsafe extern "sysv64" fn method_enter(ctx: Ctx, method: u64, _: u64, _: u64, _: u64, _: u64) -> u64 {
    let runtime = runtime(ctx);
    runtime.report_entry(MethodId(method as u32));
    if runtime.events.trace_closed.get() {
        runtime.halt.set(Some(Error::OutputClosed));
        ctx.raise(Trap::Host);
    }
    0
}

unsafe extern "sysv64" fn method_exit(ctx: Ctx, method: u64, _: u64, _: u64, _: u64, _: u64) -> u64 {
    runtime(ctx).report_exit(MethodId(method as u32));
    0
}

unsafe extern "sysv64" fn interp_fault(ctx: Ctx, method: u64, _: u64, _: u64, _: u64, _: u64) -> u64 {
    runtime(ctx).reach(Place::Interp, MethodId(method as u32));
    0
}

unsafe extern "sysv64" fn strike(_: Ctx, kind: u64, _: u64, _: u64, _: u64, _: u64) -> u64 {
    super::faults::strike(Kind::from_repr(kind as u8).unwrap_or_default())
}
