//! The helpers that throw and catch, which every tier calls. `natives` has their safety contract.
#![expect(unsafe_op_in_unsafe_fn)]

use super::exception_object::Exception;
use super::instance::Instance;
use super::trap_trace;
use crate::error::Error;
use crate::value;
use reprise_abi::heap::{Header, NULL};
use reprise_abi::{ANY_TAG, Ctx, Trap};
use reprise_bytecode::{Caught, TagId, printable, word_types};

pub unsafe extern "C" fn throw(ctx: Ctx, tag: u64, _: u64, _: u64, _: u64, _: u64) -> u64 {
    let instance = Instance::of(ctx);
    let tag = TagId(tag as u32);
    let words = word_types(&instance.engine.program.declarations().tags[tag.index()].payload).count();
    let payload = (0..words).map(|index| instance.transfer.word(index)).collect();
    instance.throw(Exception { tag, payload, origin: Vec::new() })
}

pub unsafe extern "C" fn throw_ref(ctx: Ctx, exception: u64, form: u64, _: u64, _: u64, _: u64) -> u64 {
    let instance = Instance::of(ctx);
    match instance.caught(exception as u32, form as u32 == Caught::Number as u32) {
        Ok(exception) => instance.throw(exception),
        Err(trap) => ctx.raise(trap),
    }
}

pub unsafe extern "C" fn catch(ctx: Ctx, tag: u64, gives: u64, _: u64, _: u64, _: u64) -> u64 {
    let instance = Instance::of(ctx);
    let takes_all = tag as u32 == ANY_TAG;
    if !takes_all && instance.in_flight(|exception| exception.tag) != TagId(tag as u32) {
        instance.unwind_to(instance.next_handler());
    }
    let gives = Caught::from_repr(gives as u32).expect("code passes one of them");
    match instance.take_exception(takes_all, gives) {
        Ok(first_result) => first_result,
        Err(trap) => ctx.raise(trap),
    }
}

impl Instance {
    fn caught(&self, mut exception: u32, is_number: bool) -> Result<Exception, Trap> {
        if exception == NULL {
            return Err(Trap::NullException);
        }
        let mut objects = self.objects.borrow_mut();
        if is_number {
            exception = objects.roots.numbered.get(exception).ok_or(Trap::BadException)?;
        }
        Ok(Exception::read(self.engine.program.declarations(), &objects.heap().memory, exception))
    }

    unsafe fn throw(&self, mut exception: Exception) -> ! {
        let Some(catcher) = self.find_catcher(exception.tag) else {
            self.halt.set(Some(self.uncaught(exception)));
            self.ctx.raise(Trap::UncaughtException);
        };
        if catcher.takes_reference && exception.origin.is_empty() {
            exception.origin = self.calls_up_to_catcher(trap_trace::FRAMES_SHOWN, exception.tag);
        }
        self.objects.borrow_mut().roots.in_flight = Some(exception);
        self.unwind_to(catcher.frame)
    }

    fn in_flight<T>(&self, read: impl FnOnce(&Exception) -> T) -> T {
        read(
            self.objects
                .borrow()
                .roots
                .in_flight
                .as_ref()
                .expect("the verifier lets only an exception lead to a `catch`"),
        )
    }

    /// Returns the first word of the results of a `catch`. The others are in the transfer slots.
    unsafe fn take_exception(&self, takes_all: bool, gives: Caught) -> Result<u64, Trap> {
        // The exception stays in flight meanwhile, where the collector finds its payload.
        let mut allocated = Ok(NULL);
        if gives != Caught::Nothing {
            let header =
                Header::of_exception(self.engine.program.declarations(), self.in_flight(|exception| exception.tag));
            allocated = self.allocate(header, self.in_flight(|exception| exception.origin.len() as u32));
        }
        let mut objects = self.objects.borrow_mut();
        let exception = objects.roots.in_flight.take().expect("it is in flight");
        let object = allocated?;
        if object != NULL {
            exception.write(&mut objects.heap().memory, object);
        }

        let mut results = if takes_all { Vec::new() } else { exception.payload };
        match gives {
            Caught::Nothing => {}
            Caught::Number => results.push(objects.roots.numbered.add(object).into()),
            Caught::Reference => results.push(object.into()),
        }
        let [first, ..] = self.transfer.write(&results);
        Ok(first)
    }

    fn uncaught(&self, exception: Exception) -> Error {
        let tag = &self.engine.program.declarations().tags[exception.tag.index()];
        let payload = value::list(self.boundary.read(&exception.payload, &tag.payload));
        let message = format!("{} {}({payload})", Trap::UncaughtException, printable(&tag.name));
        Error::Trap { message, stack: trap_trace::first_throw(self, &exception.origin) }
    }
}
