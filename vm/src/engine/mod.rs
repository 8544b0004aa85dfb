//! What the application thread shares with the compile threads: methods' profiles, the queue and the code cache.

mod code_cache;
mod method;
mod policy;
mod queue;
mod request;
mod stats;
mod stored;
mod worker;

pub use method::Method;

use crate::config::Config;
use crate::injection::Lock;
use crate::server::Client;
use crate::space::Space;
use code_cache::CodeCache;
use method::Bodies;
use queue::{Job, Queue};
use reprise_abi::{Image, x86_64};
use reprise_bytecode::{Bci, MethodId, Program};
use reprise_dump::Catalog;
use reprise_jit::Target;
use stats::Stats;
use std::borrow::Cow;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use stored::Stored;

pub struct Engine {
    pub config: Config,
    pub program: Arc<Program>,
    pub space: Arc<Space>,
    pub catalog: Arc<Catalog>,
    pub stats: Stats,
    methods: Box<[OnceLock<Arc<Method>>]>,
    queue: Mutex<Queue>,
    work_came: Condvar,
    work_done: Condvar,
    code_cache: Mutex<CodeCache>,
    /// How many compilations have begun.
    compilations: AtomicU32,
    /// Whether nothing more will be compiled.
    full: AtomicBool,
    target: OnceLock<Target>,
    most_threads: OnceLock<usize>,
    stored: Option<Stored>,
    server: Option<Client>,
}

/// Why an engine cannot be made.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot reserve the VM's address space: {0}")]
    Space(#[from] region::Error),
    #[error("cannot reserve the VM's address space: {0}")]
    CodeCache(#[from] code_cache::Error),
    #[error("cannot use the AOT cache: {0}")]
    AotCache(std::io::Error),
}

/// A panic under one of our locks ends the process, or happens in the compiler, which changes nothing that they guard.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Engine {
    pub fn new(program: Arc<Program>, source: String, config: Config) -> Result<Arc<Engine>, Error> {
        let space = Arc::new(Space::new(program.declarations(), u64::from(config.tuning.stack) << 10)?);
        let thunks: Vec<[u8; 8]> = space.slots().map(x86_64::thunk).collect();
        let thunk_bytes = size_of_val(&thunks[..]).next_multiple_of(region::page::size()) as u64;
        let mut code_cache = CodeCache::new(thunk_bytes + (u64::from(config.tuning.code_cache.min(4 << 20)) << 10))?;
        let thunks = code_cache.add(thunks.as_flattened())?;
        space.slots().for_each(|slot| space.cell(slot).entry.store(thunks.start + 8 * u64::from(slot.0), Relaxed));

        let Space { memory, guard, stack, values, .. } = *space;
        let (enter, exit, exit_returned) = (x86_64::enter_code(), x86_64::exit_code(), x86_64::exit_returned());
        let image = Image { thunks, enter, exit, exit_returned, stack, guard, values, memory, ..Image::default() };
        let catalog = Catalog::new(program.clone(), source, config.defaults.clone(), image, code_cache.most_bodies());
        config.hooks.iter().for_each(|hooks| hooks.watch(&space));
        let engine = Arc::new(Engine {
            methods: program.declarations().method_ids().map(|_| OnceLock::new()).collect(),
            stored: Stored::open(&config, &program).map_err(Error::AotCache)?,
            server: config.jit_server.clone().map(Client::new),
            config,
            program,
            space,
            catalog,
            stats: Stats::default(),
            queue: Mutex::default(),
            work_came: Condvar::new(),
            work_done: Condvar::new(),
            code_cache: Mutex::new(code_cache),
            compilations: AtomicU32::new(0),
            full: AtomicBool::new(false),
            target: OnceLock::new(),
            most_threads: OnceLock::new(),
        });
        let weak = Arc::downgrade(&engine);
        engine.catalog.refresh.get_or_init(|| Box::new(move |request| weak.upgrade()?.refresh(request)));
        Ok(engine)
    }

    /// The method's state, made on first use. A host function has none.
    pub fn method(&self, id: MethodId) -> Option<&Arc<Method>> {
        let cell = &self.methods[id.index()];
        cell.get().or_else(|| {
            let code = self.program.code(id)?;
            Some(cell.get_or_init(|| {
                let method = Method::new(id, code.clone());
                self.space.cell(id.into()).profile.store(method.counters.as_ptr() as u64, Relaxed);
                self.catalog.publish_lines(id);
                Arc::new(method)
            }))
        })
    }

    pub fn name(&self, method: MethodId) -> Cow<'_, str> {
        self.program.declarations().display_name(method)
    }

    /// Says a line if the user watches the JIT.
    pub fn log(&self, message: std::fmt::Arguments) {
        if self.config.verbose {
            reprise_dump::say(message);
        }
    }

    /// Sees to a method that is called and has no body. Returns the one that it now has, if it is to have one at once.
    pub fn first_call(self: &Arc<Self>, method: &Arc<Method>) -> Option<u64> {
        self.load_stored(method, false);
        if self.config.tier.forced_level().is_some() && method.bodies().current(None).is_none() {
            self.submit(method, method.bodies(), None);
        }
        method.bodies().current(None).map(|body| body.address)
    }

    /// Queues a compilation unless it is queued or not allowed, and waits for it if this run is to.
    fn submit(self: &Arc<Self>, method: &Arc<Method>, mut bodies: MutexGuard<Bodies>, osr: Option<Bci>) {
        if bodies.given_up || bodies.entrance(osr).queued {
            return;
        }
        if !self.may_compile(method) {
            bodies.given_up = true;
            return;
        }
        bodies.osr_compilations += u32::from(osr.is_some() && bodies.current(osr).is_none());
        bodies.entrance(osr).queued = true;
        let earned = method.heat() - bodies.settled.0;
        drop(bodies);

        let mut queue = lock(&self.queue);
        let all_busy = queue.running + queue.len() >= queue.threads;
        if all_busy && (queue.threads == 0 || queue.threads < self.most_threads()) && self.start_thread().is_ok() {
            queue.threads += 1;
        }
        if queue.threads > 0 {
            queue.push(Job { method: method.clone(), osr }, earned);
            drop(queue);
            self.work_came.notify_one();
        } else {
            drop(queue);
        }
        if self.config.sync || self.config.tier.forced_level().is_some() {
            self.drain();
        }
    }

    fn may_compile(&self, method: &Method) -> bool {
        self.config.compile_only.as_ref().is_none_or(|only| only.matches(self.program.declarations(), method.id))
            && !self.full.load(Relaxed)
            && method.code.weight() <= self.config.tuning.compile_size as usize
    }

    fn target(&self) -> &Target {
        self.target.get_or_init(Target::host)
    }

    fn most_threads(&self) -> usize {
        *self.most_threads.get_or_init(|| match self.config.tuning.compile_threads {
            0 => std::thread::available_parallelism().map_or(1, |cores| cores.get() - 1).clamp(1, 8),
            chosen => chosen as usize,
        })
    }

    /// Waits for every queued compilation. If one crashes this never returns, and the process dies.
    pub fn drain(&self) {
        drop(self.work_done.wait_while(lock(&self.queue), |queue| !queue.is_idle()));
    }

    /// Lets the compile threads end.
    pub fn close(&self) {
        lock(&self.queue).closed = true;
        self.work_came.notify_all();
    }

    /// Takes a lock and never gives it back, for a fault that is to strike under it.
    pub fn seize(&self, which: Lock, method: MethodId) {
        match which {
            Lock::Queue => std::mem::forget(lock(&self.queue)),
            Lock::CodeCache => std::mem::forget(lock(&self.code_cache)),
            Lock::Method => std::mem::forget(self.method(method).map(|method| method.bodies())),
            Lock::Stderr => std::mem::forget(std::io::stderr().lock()),
        }
    }
}
