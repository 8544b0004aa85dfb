//! The helpers that throw and catch, which every tier calls. `natives` has their safety contract.
#![expect(unsafe_op_in_unsafe_fn)]

use super::caught::Exception;
use super::instance::Instance;
use super::trap_trace;
use crate::error::Error;
use reprise_abi::{ANY_TAG, Ctx, Trap};
use reprise_bytecode::{TagId, Value, printable, text};

pub unsafe extern "C" fn throw(ctx: Ctx, tag: u64, _: u64, _: u64, _: u64, _: u64) -> u64 {
    let instance = Instance::of(ctx);
    let tag = TagId(tag as u32);
    let payload = instance.transfer.read(&[], &instance.engine.program.declarations().tags[tag.index()].payload);
    instance.throw(Exception { tag, payload, origin: Vec::new() })
}

pub unsafe extern "C" fn throw_ref(ctx: Ctx, reference: u64, _: u64, _: u64, _: u64, _: u64) -> u64 {
    let instance = Instance::of(ctx);
    let reference = reference as u32;
    if reference == 0 {
        ctx.raise(Trap::NullException);
    }
    let Some(exception) = instance.caught.borrow().get(reference) else {
        ctx.raise(Trap::BadException);
    };
    instance.throw(exception)
}

pub unsafe extern "C" fn catch(ctx: Ctx, tag: u64, gives_reference: u64, _: u64, _: u64, _: u64) -> u64 {
    let instance = Instance::of(ctx);
    let exception = instance.in_flight.take().expect("the verifier lets only an exception lead to a `catch`");
    let takes_all = tag as u32 == ANY_TAG;
    if !takes_all && exception.tag != TagId(tag as u32) {
        instance.in_flight.set(Some(exception));
        instance.unwind_to(instance.next_handler());
    }

    let mut results = if takes_all { Vec::new() } else { exception.payload.clone() };
    if gives_reference as u32 != 0 {
        let reference = instance.caught.borrow_mut().keep(exception, &instance.engine);
        results.push(Value::from(reference as i32));
    }
    let [first, ..] = instance.transfer.write(&results);
    first
}

impl Instance {
    unsafe fn throw(&self, mut exception: Exception) -> ! {
        let Some(catcher) = self.find_catcher(exception.tag) else {
            self.halt.set(Some(self.uncaught(exception)));
            self.ctx.raise(Trap::UncaughtException);
        };
        if catcher.takes_reference && exception.origin.is_empty() {
            exception.origin = self.calls_up_to_catcher(trap_trace::FRAMES_SHOWN, exception.tag);
        }
        self.in_flight.set(Some(exception));
        self.unwind_to(catcher.frame)
    }

    fn uncaught(&self, exception: Exception) -> Error {
        let tag = &self.engine.program.declarations().tags[exception.tag.index()];
        let payload = text::show_values(&tag.payload, &exception.payload);
        let message = format!("{} {}({})", Trap::UncaughtException, printable(&tag.name), payload.join(", "));
        Error::Trap { message, stack: trap_trace::first_throw(self, &exception.origin) }
    }
}
