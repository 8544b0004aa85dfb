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
//! | `transfer`, `boundary`, `handles` | Values on their way between Rust and guest code, and the host's hold on objects |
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
mod handles;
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
use crate::hosts::{Hosts, Linked};
use boundary::Misfit;
use instance::Instance;
use reprise_abi::{Stop, Trap, arch, offset};
use reprise_bytecode::{GlobalId, MethodId, Program, Value};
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
        let hosts = hosts.link(&declarations).map_err(failed)?;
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
            instance
                .make_heap()
                .map_err(|error| failed(format!("cannot reserve 4 GiB of address space for the heap: {error}")))?;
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

    pub fn call(&self, method: MethodId, args: &[Value]) -> Result<Vec<Value>, Error> {
        let engine = &*self.engine;
        let instance = &*self.instance;
        let declared = engine.program.declarations();
        let signature = declared.signature(method);
        let ctx = instance.ctx;
        let context = ctx.context();
        // SAFETY: host functions get no way to call in again, so no guest code is running and the stacks are free.
        unsafe {
            (*context).top = 0;
            (*context).stop = Stop::default();
            (*context).value_top = engine.space.values.start;
            let _attached = Attached::running(Role::Application, Some(&engine.catalog), Some(ctx));

            let words = instance.to_program(args, &signature.params).map_err(|misfit| match misfit {
                Misfit::Types => Error::Usage(format!(
                    "the arguments do not fit {}{}",
                    engine.name(method),
                    declared.show_signature(signature)
                )),
                Misfit::UnknownHandle => Error::Usage("an argument is a reference that the host no longer has".into()),
                Misfit::Trap(trap) => Error::trap(trap.to_string()),
            })?;
            instance.objects.borrow_mut().roots.handles.release_all();
            instance.events.begin_call();
            let in_registers = instance.transfer.write(&words);
            let entry = engine.space.cell(method.into()).entry.load(Acquire);
            let first_result = arch::run(ctx, &in_registers, entry, engine.space.stack.end());
            instance.hosts.borrow().give_back_input();
            engine.stats.executed_operations.add(std::mem::take(&mut (*context).operations));

            instance.count_allocation();
            let Some(trap) = Trap::from_repr((*context).stop.trap as u32) else {
                return Ok(
                    instance.to_host(instance.transfer.read(&[first_result], &signature.results), &signature.results)
                );
            };
            let error = trap_trace::error_for(instance, trap);
            if trap == Trap::StackExhausted {
                engine.space.shrink_stacks();
            }
            Err(error)
        }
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
        Err(self.instance.leave_moment(path, method, None, args.iter().map(|arg| arg.bits()).collect(), None))
    }

    /// See [`Linked::finish_tape`].
    pub fn finish_tape(&self) -> Result<(), Error> {
        self.instance.hosts.borrow_mut().finish_tape(self.engine.program.declarations())
    }

    /// The host functions that the program is linked to.
    pub fn hosts(&self) -> Ref<'_, Linked> {
        self.instance.hosts.borrow()
    }

    /// One value, or the two halves of a vector.
    pub fn global(&self, global: GlobalId) -> Vec<Value> {
        let ty = self.engine.program.declarations().globals[global.index()].initial.ty();
        // SAFETY: the program has this global.
        let words = unsafe { self.instance.ctx.at::<[u64; 2]>(offset::global(global)).read() };
        self.instance.to_host(self.instance.transfer.read(&words, &[ty]), &[ty])
    }
}
