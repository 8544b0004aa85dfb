//! One running program, and the way into it from Rust. Everything here is the application thread's.
//!
//! | Module | Job |
//! | --- | --- |
//! | `instance` | The program's state, which guest code reaches through its context |
//! | `natives` | The Rust functions that guest code calls |
//! | `osr`, `deopt` | From the interpreter into compiled code in mid-method, and back |
//! | `failed_guard` | What a guard has met, for the log of events |
//! | `exceptions`, `unwind`, `exception_object` | Throwing and catching, the way to a handler, and a caught exception |
//! | `objects`, `allocation`, `arrays` | The heap, the way into it, and the helpers for arrays |
//! | `roots`, `frames` | What the collector is shown, and the walk over the frames that finds it |
//! | `poison`, `bad_reference` | Finding the stack map that has lost a reference, and the abort that tells of it |
//! | `store`, `huge_pages` | The memory, the tables and the segments |
//! | `transfer`, `boundary`, `host_calls` | Values on their way between Rust and guest code |
//! | `events` | Method entry and exit, for `--trace-methods` and hooks |
//! | `entries` | Limits the entries to a body, for `vm reduce` |
//! | `trap_trace`, `runaway` | The error that a trap becomes |
#![expect(unsafe_code)]

mod allocation;
mod arrays;
mod bad_reference;
mod boundary;
mod deopt;
mod entries;
mod events;
mod exception_object;
mod exceptions;
mod failed_guard;
mod frames;
mod host_calls;
mod huge_pages;
mod instance;
mod natives;
mod objects;
mod osr;
mod poison;
mod roots;
mod runaway;
mod store;
#[cfg(test)]
mod tests;
mod transfer;
mod trap_trace;
mod unwind;

use crate::config::Config;
use crate::engine::Engine;
use crate::error::Error;
use crate::handles::Held;
use crate::hosts::{Hosts, Linked};
use crate::state::StateDigest;
use crate::value::{self, Value};
use boundary::Misfit;
use instance::Instance;
use reprise_abi::{Stop, Trap, arch, offset};
use reprise_bytecode::{GlobalId, MethodId, Program, RefType, Signature};
use reprise_dump::agent::Event;
use reprise_stack::{Attached, Role};
use std::cell::Ref;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;

pub struct Runtime {
    pub engine: Rc<Engine>,
    /// The context points to it, so it must not move.
    instance: Rc<Instance>,
}

impl Runtime {
    /// Links the program and gives it its globals, memory and tables. `source` names its file.
    pub fn new(program: Arc<Program>, source: &str, config: Config, hosts: Hosts) -> Result<Rc<Runtime>, Error> {
        // Otherwise the first attachment could be the one at the VM's end, during a panic, when no hook can be set.
        Attached::prepare_process();
        let failed = |problem: String| Error::Load(format!("{source}: {problem}"));
        let declarations = program.declarations().clone();
        let hosts = hosts.link(&program).map_err(failed)?;
        let engine = Engine::new(program, source.into(), config).map_err(|error| failed(error.to_string()))?;
        let engine = Rc::new(engine);
        let instance = Instance::new(engine.clone(), hosts)
            .map_err(|error| failed(format!("cannot give the program its memory: {error}")))?;
        let instance = Rc::new(instance);
        let ctx = instance.ctx;
        // SAFETY: no code runs yet, and the context has room for the program's globals.
        unsafe {
            natives::install(&instance);
            for (index, global) in declarations.globals.iter().enumerate() {
                ctx.at::<[u64; 2]>(offset::global(GlobalId::new(index))).write(global.initial_words());
            }
        }
        if !declarations.classes.is_empty() {
            instance.make_heap().map_err(|cause| failed(engine.no_room(cause).to_string()))?;
        }
        engine.injector.context_made(ctx);
        Ok(Rc::new(Runtime { engine, instance }))
    }

    /// Copies the segments to their places, and runs the start method and then `initialiser`.
    pub fn start(&self, initialiser: Option<MethodId>) -> Result<(), Error> {
        self.instance.store.borrow_mut().initialise().map_err(|trap| Error::trap(trap.to_string()))?;
        if let Some(start) = self.engine.program.parts().start {
            self.call(start, &[])?;
        }
        if let Some(initialiser) = initialiser {
            self.call(initialiser, &[])?;
        }
        Ok(())
    }

    /// Ends the loans of earlier calls, but for `args`. The results are lent until the next.
    pub fn call(&self, method: MethodId, args: &[Value]) -> Result<Vec<Value>, Error> {
        let engine = &*self.engine;
        let instance = &*self.instance;
        let signature = self.check_args(method, args)?;
        instance.boundary.handles.lend_only(args);
        let ctx = instance.ctx;
        let context = ctx.context();
        // SAFETY: host functions get no way to call in again, so no guest code is running and the stacks are free.
        unsafe {
            (*context).top = 0;
            (*context).stop = Stop::default();
            (*context).value_top = engine.space.values.start;
            let _attached = Attached::running(Role::Application, Some(&engine.catalog), Some(ctx));

            let mark = instance.boundary.handles.mark();
            let passed = instance.pass(&mut args.to_vec());
            instance.boundary.handles.end_loans_since(mark);
            passed.map_err(|trap| Error::trap(trap.to_string()))?;
            instance.events.begin_call();
            let in_registers = instance.transfer.for_registers();
            let entry = engine.space.cell(method.into()).entry.load(Acquire);
            let first_result = arch::run(ctx, &in_registers, entry, engine.space.stack.end());
            instance.hosts.borrow().give_back_input();
            engine.stats.executed_operations.add(std::mem::take(&mut (*context).operations));

            instance.count_allocation();
            let Some(trap) = Trap::from_repr((*context).stop.trap as u32) else {
                return Ok(instance.boundary.read(&[first_result], &signature.results));
            };
            let error = trap_trace::error_for(instance, trap);
            if trap == Trap::StackExhausted {
                engine.space.shrink_stacks();
            }
            Err(error)
        }
    }

    /// Returns the signature as the caller sees it: one who gives vectors in halves gets them so.
    fn check_args(&self, method: MethodId, args: &[Value]) -> Result<Signature, Error> {
        let program = &self.engine.program;
        let signature = program.declarations().signature(method);
        let refuse = |misfit: Misfit| {
            let name = self.engine.name(method);
            let wanted = program.declarations().show_signature(signature);
            let hint = value::hint(program, args.iter().map(|arg| arg.ty()));
            Error::Usage(format!("the arguments do not fit {name}{wanted}: {misfit}{hint}"))
        };
        let Some(params) = value::agree(&signature.params, args.iter().map(|arg| arg.ty())) else {
            return Err(refuse(Misfit::of_types(args)));
        };
        self.instance.boundary.check(args, &params).map_err(refuse)?;
        let has_halves = params.len() > signature.params.len();
        let results = if has_halves { signature.in_words().results } else { signature.results.clone() };
        Ok(Signature { params, results })
    }

    /// Calls the method that the host has a reference to.
    pub fn call_ref(&self, method: Value, args: &[Value]) -> Result<Vec<Value>, Error> {
        let known = self.instance.boundary.handles.check(method);
        known.map_err(|unknown| Error::Usage(format!("cannot call {unknown}")))?;
        match method.as_method() {
            Some(method) => self.call(method, args),
            None => Err(Error::Usage(format!("cannot call `{}`, which is no method", self.show(method)))),
        }
    }

    pub fn reference_to(&self, method: MethodId) -> Value {
        Value::method(self.instance.boundary.handles.vm, method)
    }

    pub fn hold(&self, value: Value) -> Result<Held, Error> {
        self.instance.boundary.handles.hold(value)
    }

    /// The exact type of what the value refers to, if it refers to anything of this VM's.
    pub fn type_of(&self, value: Value) -> Option<RefType> {
        self.instance.boundary.type_of(value).ok()?
    }

    /// As a trace of methods shows it.
    pub fn show(&self, value: Value) -> String {
        self.instance.boundary.show(value)
    }

    /// Ends the run: lets the engine wind up, and raises the `vmstop` event.
    pub fn announce_stop(&self) {
        let _attached = Attached::new(Role::Application, Some(&self.engine.catalog));
        self.engine.wind_up();
        reprise_dump::raise(Event::VmStop, "");
    }

    /// If this run is only to leave the state in which it would call `method`, does so, and says how the run ends.
    pub fn leave_first_moment(&self, method: MethodId, args: &[Value]) -> Result<(), Error> {
        let (Some(path), None) = (&self.engine.config.moment_file, &self.engine.meter) else { return Ok(()) };
        Err(self.instance.leave_moment(path, method, None, args.iter().flat_map(|arg| arg.words()).collect(), None))
    }

    /// See [`Linked::finish_tape`].
    pub fn finish_tape(&self) -> Result<(), Error> {
        self.instance.hosts.borrow_mut().finish_tape(self.engine.program.declarations())
    }

    /// The host functions that the program is linked to.
    pub fn hosts(&self) -> Ref<'_, Linked> {
        self.instance.hosts.borrow()
    }

    /// An object is lent until the next call.
    pub fn global(&self, global: GlobalId) -> Value {
        let ty = self.engine.program.declarations().globals[global.index()].initial.ty();
        self.instance.boundary.read(&self.instance.global_words(global), &[ty])[0]
    }

    /// Of the memory, the globals, the tables and the objects, as the last call has left them.
    pub fn state_digest(&self) -> StateDigest {
        let declared = self.engine.program.declarations();
        let mut globals = Vec::new();
        for (index, global) in declared.globals.iter().enumerate() {
            let words = self.instance.global_words(GlobalId::new(index));
            let mut bits = 0;
            for (&ty, word) in global.initial.ty().words().iter().zip(words) {
                bits = bits << 64 | u128::from(reprise_bytecode::Value::from_bits(ty, word).bits());
            }
            globals.push(bits);
        }
        let mut store = self.instance.store.borrow_mut();
        let (memory, tables) = store.memory_and_tables();
        StateDigest::new(declared, memory, &globals, &tables.entries, self.instance.objects.borrow().heap.as_ref())
    }
}
