//! The state of a running program that lives in Rust. Guest code reaches it through its context.

use super::boundary::Boundary;
use super::events::Events;
use super::huge_pages::HugePages;
use super::objects::Objects;
use super::store::Store;
use super::transfer::Transfer;
use crate::engine::Engine;
use crate::error::Error;
use crate::hosts::Linked;
use crate::value::Value;
use reprise_abi::{Ctx, offset};
use reprise_bytecode::{GlobalId, MethodId, Verified};
use reprise_interp::{Instrumentation, Prepared};
use std::cell::{Cell, OnceCell, RefCell};
use std::io;
use std::rc::Rc;

/// Guest code calls back into this at any depth, so it is only ever shared, and no borrow of a cell spans such a call.
pub struct Instance {
    pub engine: Rc<Engine>,
    pub ctx: Ctx,
    pub store: RefCell<Store>,
    pub transfer: Transfer,
    pub boundary: Boundary,
    pub events: Events,
    /// Why Rust has ended the call, when it has more to say than the trap.
    pub halt: Cell<Option<Error>>,
    pub hosts: RefCell<Linked>,
    /// Those of the latest call of a host function. Its room serves the next, which saves an allocation.
    pub host_args: RefCell<Vec<Value>>,
    pub objects: Rc<RefCell<Objects>>,
    /// By method.
    prepared: Box<[OnceCell<Box<Prepared>>]>,
}

impl Instance {
    pub fn new(engine: Rc<Engine>, hosts: Linked) -> io::Result<Instance> {
        let transfer = Transfer::new(engine.space.clone());
        let huge_pages = HugePages::new(engine.config.tuning.huge_pages);
        let objects = Rc::<RefCell<Objects>>::default();
        let boundary = Boundary::new(engine.program.declarations().clone(), transfer.clone(), objects.clone());
        Ok(Instance {
            ctx: engine.space.ctx(),
            store: RefCell::new(Store::new(engine.program.clone(), engine.space.clone(), huge_pages)?),
            events: Events::new(engine.clone(), boundary.clone()),
            boundary,
            transfer,
            halt: Cell::new(None),
            objects,
            prepared: engine.program.declarations().method_ids().map(|_| OnceCell::new()).collect(),
            hosts: RefCell::new(hosts),
            host_args: RefCell::default(),
            engine,
        })
    }

    /// # Safety
    /// The context is that of a live instance, and this thread is the one that runs it.
    pub unsafe fn of<'a>(ctx: Ctx) -> &'a Instance {
        // SAFETY: `natives::install` has stored the pointer.
        unsafe { &*(*ctx.context()).runtime.cast() }
    }

    pub fn bytecode(&self, method: MethodId) -> &Verified {
        self.engine.program.code(method).expect("a frame's method has code")
    }

    /// Only a vector uses the second.
    pub fn global_words(&self, global: GlobalId) -> [u64; 2] {
        assert!(global.index() < self.engine.program.declarations().globals.len());
        // SAFETY: the program has this global.
        unsafe { self.ctx.at::<[u64; 2]>(offset::global(global)).read() }
    }

    pub fn was_interpreted(&self, method: MethodId) -> bool {
        self.prepared[method.index()].get().is_some()
    }

    /// Out of line, so that its locals take no room in the frames that a deep recursion piles up.
    #[inline(never)]
    fn prepare(&self, id: MethodId) -> Box<Prepared> {
        let engine = &*self.engine;
        let method = engine.method(id);
        engine.first_interpretation(method);
        let instrumentation = Instrumentation {
            tick_mask: engine.policy().tick_mask(),
            events: engine.config.hooks.is_some() || engine.is_traced(id),
            fault: engine.injector.watches_entry(id),
            exact_nans: engine.config.defaults.backend.exact_nans,
            count_operations: engine.config.defaults.backend.count_operations,
        };
        let declared = engine.program.declarations();
        let prepared = Prepared::new(declared, id, &method.code, &method.layout, &method.counters, instrumentation);
        engine.publish_prepared(method, &prepared);
        Box::new(prepared)
    }
}

impl reprise_interp::Methods for Instance {
    /// The method's threaded code, made on first use.
    fn prepared(&self, method: MethodId) -> &Prepared {
        self.prepared[method.index()].get_or_init(|| self.prepare(method))
    }
}
