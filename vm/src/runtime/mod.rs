//! One running program: its state, and the way in from Rust. Everything here is the application thread's.
#![expect(unsafe_code)]

mod builtins;
mod deopt;
mod events;
mod faults;
mod natives;
mod trap_trace;

use crate::Error;
use crate::config::Config;
use crate::engine::Engine;
use crate::hosts::{Hosts, Linked};
use builtins::Store;
use reprise_abi::{Ctx, REGISTER_ARGS, Stop, Trap, offset, x86_64};
use reprise_bytecode::{GlobalId, MethodId, Program, Type, Value};
use reprise_dump::{Attached, Role};
use reprise_interp::{Instrumentation, Prepared};
use reprise_jit::fault::Place;
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

/// Guest code calls back into this at any depth, so it is only ever shared, and no borrow of a cell spans such a call.
pub struct Runtime {
    pub engine: Arc<Engine>,
    ctx: Ctx,
    prepared: Box<[OnceCell<Box<Prepared>>]>,
    store: RefCell<Store>,
    pub hosts: RefCell<Linked>,
    /// Why a host function ended the call.
    halt: Cell<Option<Error>>,
    events: events::Events,
}

impl Runtime {
    /// Links the program and gives it its globals, memory and tables. `source` names its file.
    pub fn new(program: Arc<Program>, source: &str, config: Config, hosts: Hosts) -> Result<Rc<Runtime>, Error> {
        let failed = |problem: &dyn std::fmt::Display| Error::Load(format!("{source}: {problem}"));
        let declarations = program.declarations().clone();
        let hosts = hosts.link(&declarations).map_err(|problem| failed(&problem))?;
        let no_room =
            |error: &dyn std::fmt::Display| failed(&format!("cannot reserve the VM's address space: {error}"));
        let engine = Engine::new(program, source.into(), config).map_err(|error| failed(&error))?;
        let runtime = Rc::new(Runtime {
            ctx: engine.space.ctx(),
            prepared: declarations.method_ids().map(|_| OnceCell::new()).collect(),
            store: RefCell::new(Store::new(&engine).map_err(|error| no_room(&error))?),
            hosts: RefCell::new(hosts),
            halt: Cell::new(None),
            events: events::Events::default(),
            engine,
        });
        // SAFETY: no code runs yet, and the context has room for the program's globals.
        unsafe {
            natives::install(&runtime);
            for (index, global) in declarations.globals.iter().enumerate() {
                runtime.ctx.at::<u64>(offset::global(GlobalId::new(index))).write(global.initial.bits());
            }
        }
        runtime.arm_body_fault();
        Ok(runtime)
    }

    /// Copies the segments to their places, and runs the start method and then `initialiser`.
    pub fn start(&self, initialiser: Option<MethodId>) -> Result<(), Error> {
        self.store.borrow_mut().initialise().map_err(|trap| Error::trap(trap.to_string()))?;
        let mut methods = self.engine.program.parts().start.into_iter().chain(initialiser);
        methods.try_for_each(|method| self.call(method, &[]).map(drop))
    }

    pub fn call(&self, method: MethodId, args: &[Value]) -> Result<Vec<Value>, Error> {
        let (engine, context) = (&self.engine, self.ctx.context());
        let signature = engine.program.declarations().signature(method);
        if !args.iter().map(|arg| arg.ty()).eq(signature.params.iter().copied()) {
            return Err(Error::Usage(format!("the arguments do not fit {}{signature}", engine.name(method))));
        }
        self.begin_events();
        // SAFETY: host functions get no way to call in again, so no guest code is running and the stacks are free.
        unsafe {
            ((*context).top, (*context).stop, (*context).value_top) = (0, Stop::default(), engine.space.values.start);
            let _attached = Attached::running(Role::Application, Some(&engine.catalog), Some(self.ctx));
            self.put_values(args);
            let in_registers = *(&raw const (*context).transfer).cast::<[u64; REGISTER_ARGS]>();
            let entry = engine.space.cell(method.into()).entry.load(Acquire);
            let first = x86_64::run(self.ctx, &in_registers, entry, engine.space.stack.end());
            self.hosts.borrow().give_back_input();
            match Trap::from_repr((*context).stop.trap as u32) {
                Some(trap) => Err(self.stopped_by(trap)),
                None => Ok(self.values(&[first], &signature.results)),
            }
        }
    }

    /// Ends the run: tells the AOT cache what is left to do, and raises the `vmstop` event.
    pub fn announce_stop(&self) {
        let _attached = Attached::new(Role::Application, Some(&self.engine.catalog));
        self.engine.store_unfinished();
        reprise_dump::raise(reprise_dump::agent::Event::VmStop, "");
    }

    pub fn global(&self, global: GlobalId) -> Value {
        let ty = self.engine.program.declarations().globals[global.index()].initial.ty();
        // SAFETY: the program has this global.
        Value::from_bits(ty, unsafe { self.ctx.at::<u64>(offset::global(global)).read() })
    }

    /// Values as the calling convention passes them: some in registers, and the rest in the transfer slots.
    fn values(&self, in_registers: &[u64], types: &[Type]) -> Vec<Value> {
        let bits = |index: usize| {
            // SAFETY: only this thread uses the transfer slots.
            in_registers.get(index).copied().unwrap_or_else(|| unsafe { (*self.ctx.context()).transfer[index] })
        };
        types.iter().enumerate().map(|(index, &ty)| Value::from_bits(ty, bits(index))).collect()
    }

    /// Puts each value in its transfer slot.
    fn put_values(&self, values: &[Value]) {
        for (index, value) in values.iter().enumerate() {
            // SAFETY: only this thread uses the transfer slots.
            unsafe { (*self.ctx.context()).transfer[index] = value.bits() };
        }
    }

    /// The method's threaded code, made on first use.
    fn prepared(&self, id: MethodId) -> &Prepared {
        self.prepared[id.index()].get_or_init(|| {
            let (engine, declarations) = (&self.engine, self.engine.program.declarations());
            let method = engine.method(id).expect("only a method with code is interpreted");
            engine.load_stored(method, true);
            let instrumentation = Instrumentation {
                tick_mask: engine.tick_mask(),
                events: engine.config.hooks.is_some() || engine.is_traced(id),
                fault: engine.config.faults.iter().any(|injection| injection.is_at(Place::Interp, declarations, id)),
            };
            let params = declarations.signature(id).params.len();
            let prepared =
                Box::new(Prepared::new(id, &method.code, params, &method.layout, &method.counters, instrumentation));
            let bodies = method.bodies();
            if bodies.current(None).is_none() {
                engine.space.cell(id.into()).interpreted.store(prepared.entry(), Relaxed);
            }
            engine.stats.methods_interpreted.add(1);
            prepared
        })
    }
}

impl reprise_interp::Methods for Runtime {
    fn prepared(&self, method: MethodId) -> &Prepared {
        Runtime::prepared(self, method)
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        self.engine.close();
    }
}
