//! Tiering. The runtime tells the [`Engine`] what has happened, the engine asks the policy, and compile threads do
//! what comes of that. Only baseline bodies are made on the application thread itself, by the same first three steps.
//!
//! ```text
//!   application thread                        | compile threads
//!                                             |
//!   runtime --tick, failed guard--> Engine ---+-> Queue --> Compiler
//!      ^                              |       |               1. Requests freezes a request
//!      |                            Policy    |               2. reprise_jit::compile, or the JIT server
//!      |                                      |               3. Installer puts the body in the CodeCache,
//!      +------ the next call ---- the cell <--+------------------ and its address in the method's cell
//!                                             |               4. Stored writes it to the AOT cache
//! ```

mod code_cache;
mod compiler;
mod heat;
mod history;
mod installer;
mod journal;
mod meter;
mod method;
mod narrator;
mod policy;
mod profiles;
mod queue;
mod refusal;
mod requests;
mod shared;
mod stats;
mod stored;
mod threads;
mod trace_jit;

pub(crate) use journal::FailedGuard;
pub(crate) use meter::Admission;
pub use shared::Shared;
pub use stats::Stats;

use crate::config::Config;
use crate::entrance::Entrance;
use crate::mappings;
use crate::observer::{Lock, Locks, Point};
use crate::space::{NoRoom, Space};
use code_cache::CodeCache;
use compiler::Compiler;
use history::History;
use installer::{Installer, thunk_of};
use method::Method;
use policy::Tick;
use queue::Job;
use refusal::Refusal;
use reprise_abi::{CALLS, Image, Span, arch};
use reprise_bytecode::{Bci, MethodId, Program};
use reprise_interp::Prepared;
use reprise_stack::{Catalog, log, sampler};
use requests::Requests;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, MutexGuard};
use stored::Stored;
use threads::CompileThreads;

/// In KiB. The catalog sets room aside for a record for each page.
const LARGEST_CODE_CACHE: u32 = 4 << 20;

/// How many counters a tick of baseline code may read, on average.
const COUNTERS_FOR_EACH_TICK: usize = 128;

/// The application thread's side of tiering. It also gives access to all that is [`Shared`].
pub struct Engine {
    shared: Arc<Shared>,
    compiler: Arc<Compiler>,
    threads: CompileThreads,
}

impl std::ops::Deref for Engine {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.shared
    }
}

/// Why an engine cannot be made.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    NoRoom(#[from] NoRoom),
    #[error(transparent)]
    Mappings(#[from] mappings::TooMany),
    #[error(transparent)]
    CodeCache(#[from] code_cache::Error),
    #[error("cannot use the AOT cache: {0}")]
    AotCache(std::io::Error),
}

impl Engine {
    /// `source` names the program's file.
    pub fn new(program: Arc<Program>, source: String, config: Config) -> Result<Engine, Error> {
        let declarations = program.declarations();
        let stack_bytes = u64::from(config.tuning.stack) << 10;
        let thunks: Vec<_> = Space::slots(declarations).map(arch::thunk).collect();
        let thunk_bytes = size_of_val(&thunks[..]).next_multiple_of(region::page::size()) as u64;
        let code_bytes = thunk_bytes + (u64::from(config.tuning.code_cache.min(LARGEST_CODE_CACHE)) << 10);

        mappings::claim(Space::MAPPINGS + CodeCache::mappings(code_bytes))?;
        let no_room = |cause| NoRoom::new(declarations, stack_bytes, code_bytes, cause);
        let wants_fixed_context = config.defaults.backend.fixed_context;
        let space = Arc::new(Space::new(declarations, stack_bytes, wants_fixed_context).map_err(no_room)?);
        let mut code_cache = CodeCache::new(code_bytes).map_err(no_room)?;
        if let Some(hooks) = &config.hooks {
            hooks.watch(&space);
        }

        // Until a method has a body, its cell leads to a thunk, and so into the runtime.
        let thunk_code = code_cache.add(thunks.as_flattened())?;
        for slot in Space::slots(declarations) {
            space.cell(slot).entry.store(thunk_of(slot, thunk_code), Relaxed);
        }

        let image = image(&space, thunk_code);
        let most_bodies = code_cache.most_bodies();
        let most_events = u64::from(config.tuning.log_size).min(log::MOST_RECORDS) as usize;
        let catalog = Catalog::new(program.clone(), source, config.defaults.clone(), image, most_bodies, most_events);
        let shared = Arc::new(Shared::new(config, program, space, catalog));
        let requests = Requests::new(shared.clone());
        let installer = Installer::new(shared.clone(), code_cache, thunk_code);
        let stored = Stored::open(&shared, &requests).map_err(Error::AotCache)?;
        let compiler = Arc::new(Compiler::new(shared.clone(), requests, installer, stored));
        let weak = Arc::downgrade(&compiler);
        shared.catalog.refresh.get_or_init(|| Box::new(move |request| weak.upgrade()?.refresh(request)));
        Ok(Engine { shared, threads: CompileThreads::new(compiler.clone()), compiler })
    }

    /// A method without a body is called. Returns the address of its body, if it is to have one at once.
    pub(crate) fn first_call(&self, id: MethodId) -> Option<u64> {
        let method = self.method(id);
        self.load_stored(method, |entrance| entrance == Entrance::Call);
        let history = method.history();
        if self.config.tier.forced_level().is_some() && !history.has_body(Entrance::Call) {
            self.submit(method, history, Entrance::Call);
        } else {
            drop(history);
        }
        method.history().body(Entrance::Call).map(|body| body.address)
    }

    /// A method is about to be interpreted for the first time.
    pub(crate) fn first_interpretation(&self, method: &Arc<Method>) {
        self.stats.methods_interpreted.add(1);
        self.catalog.log.note_first_run(method.id);
        self.load_stored(method, |_| true);
    }

    /// Lets the interpreter call the method without leaving itself, unless a body has come meanwhile.
    pub(crate) fn publish_prepared(&self, method: &Method, code: &Prepared) {
        // The installer writes the cell under the same lock.
        let history = method.history();
        if !history.has_body(Entrance::Call) {
            self.space.cell(method.id.into()).interpreted.store(code.entry(), Relaxed);
        }
    }

    /// The interpreter has come round on `counter`. Returns the address of an OSR body to go on in, if there is one.
    pub(crate) fn interpreter_tick(&self, method: &Arc<Method>, code: &Prepared, counter: u32) -> Option<u64> {
        let policy = self.policy();
        let edge = code.edge(counter);
        let is_back_edge = counter != CALLS && edge.to <= edge.from;
        let this_loop = Entrance::Loop(edge.to);
        // Baseline code would only leave such a loop again.
        let may_enter_baseline = |history: &History| is_back_edge && !method.is_in_optimised_loop(history, edge.from);

        let mut history = method.history();
        if is_back_edge && history.is_optimised(this_loop) {
            history.osr_entries = history.osr_entries.saturating_add(1);
            if let Some(entrance) = policy.after_osr_entry(self.facts(method, &history)) {
                self.submit(method, history, entrance);
                history = method.history();
            }
        } else {
            method.add_runs(edge.to, u64::from(policy.tick_mask()) + 1);
            let place = if may_enter_baseline(&history) { Tick::Loop(edge.to) } else { Tick::Onward };
            if let Some(entrance) = policy.baseline_after_tick(self.facts(method, &history), place) {
                self.compile_baseline(method, history, entrance);
                history = method.history();
            }
            let tick = if is_back_edge { Tick::Loop(edge.to) } else { Tick::Onward };
            self.optimise_if_due(method, history, tick, edge.from);
            history = method.history();
        }

        // A loop that has a hot body ticks each time round, so that the interpreter leaves it at once.
        while let Some(header) = history.changed_loops.pop() {
            let has_hot_body = history.is_optimised(Entrance::Loop(header));
            code.set_tick_mask(header, if has_hot_body { 0 } else { policy.tick_mask() });
        }
        if !is_back_edge {
            return None;
        }
        let body = history.body(this_loop)?;
        if history.is_optimised(this_loop) {
            history.unused_osr.bodies = 0;
        } else if !may_enter_baseline(&history) {
            return None;
        }
        self.stats.osr_entries.add(1);
        self.note_osr_entry(method.id, this_loop, body.number);
        Some(body.address)
    }

    /// A profiling body has come round on `counter`. Returns whether it is to leave its loop, for a hot OSR body.
    pub(crate) fn profiling_tick(&self, method: &Arc<Method>, counter: u32) -> bool {
        if !self.policy().tiers_up() {
            return false;
        }
        if !self.suits_baseline(method) {
            self.count_calls(method);
            return false;
        }
        if counter == CALLS {
            self.baseline_tick(method, Tick::Onward, 0);
            return false;
        }
        let (from, header) = method.edge(counter);
        let is_to_leave = || method.is_in_optimised_loop(&method.history(), from);
        if !is_to_leave() {
            self.baseline_tick(method, Tick::Loop(header), from);
        }
        is_to_leave()
    }

    /// A profiling body from Cranelift ticks only at calls.
    fn count_calls(&self, method: &Arc<Method>) {
        method.add_heat(u64::from(self.config.defaults.passes.profiling_period) * method.size());
        let mut history = method.history();
        refusal::tell_if_it_matters(self, method, &mut history);
        if self.policy().has_ripe_profile(self.facts(method, &history)) {
            self.submit(method, history, Entrance::Call);
        }
    }

    /// Adding up the heat reads every counter, so a method with many does that only at some of its ticks.
    fn baseline_tick(&self, method: &Arc<Method>, tick: Tick, bci: Bci) {
        let mut history = method.history();
        if history.ticks_to_skip == 0 {
            method.recount_heat();
            history.ticks_to_skip = (method.counters.len() / COUNTERS_FOR_EACH_TICK) as u32;
        } else {
            history.ticks_to_skip -= 1;
        }
        self.optimise_if_due(method, history, tick, bci);
    }

    /// The method has ticked at the instruction at `bci`.
    fn optimise_if_due(&self, method: &Arc<Method>, mut history: MutexGuard<History>, tick: Tick, bci: Bci) {
        refusal::tell_if_it_matters(self, method, &mut history);
        let facts = self.facts(method, &history);
        let entrance = match self.policy().after_tick(facts, tick) {
            None => return,
            Some(Entrance::Call) => Entrance::Call,
            Some(Entrance::Loop(inner)) => {
                Entrance::Loop(self.policy().osr_header(facts, inner, &method.loops_around(bci)))
            }
        };
        self.submit(method, history, entrance);
    }

    /// A guard has failed in the body with this number, and the method goes on in `code`.
    pub(crate) fn guard_failed(&self, method: &Arc<Method>, code: &Prepared, entrance: Entrance, number: usize) {
        method.add_heat(heat::DEOPTIMISATION_HEAT);
        let mut history = method.history();
        let Some(body) = history.bodies.get_mut(&entrance) else {
            return;
        };
        let is_replaced = body.number != number;
        if is_replaced {
            return;
        }
        body.failed_guards = body.failed_guards.saturating_add(1);
        let failed_guards = body.failed_guards;
        if self.policy().invalidates(failed_guards) {
            history.invalidations += 1;
            self.stats.invalidations.add(1);
            self.note_invalid(method.id, entrance, number, failed_guards);
            if self.policy().falls_back(self.facts(method, &history)) {
                self.compile_baseline(method, history, entrance);
            } else {
                self.submit(method, history, entrance);
            }
        } else if self.policy().retires(&history, failed_guards) {
            self.compiler.installer.retire(method, &mut history, entrance);
            drop(history);
            self.publish_prepared(method, code);
        }
    }

    /// Gives the entrance a baseline body at once, unless a compile thread is about to give it a better one.
    fn compile_baseline(&self, method: &Arc<Method>, mut history: MutexGuard<History>, entrance: Entrance) {
        if history.given_up || history.queued.contains(&entrance) || reprise_dump::is_crashing() {
            return;
        }
        if let Err(refusal) = self.compiler.admit(method) {
            return refusal::give_up(self, method, &mut history, &refusal);
        }
        drop(history);

        let job = Job { method: method.clone(), entrance };
        // A panic gets here only if the agent is set to survive it, and has dumped it.
        let outcome = catch_unwind(AssertUnwindSafe(|| self.compiler.compile_baseline(&job)));
        self.compiler.finish(&job, outcome.unwrap_or(Err(Refusal::Crashed)));
    }

    /// Queues a compilation unless it is queued or refused, and waits for it if this run is to.
    fn submit(&self, method: &Arc<Method>, mut history: MutexGuard<History>, entrance: Entrance) {
        if history.given_up || history.queued.contains(&entrance) {
            return;
        }
        if let Err(refusal) = self.compiler.admit(method) {
            return refusal::give_up(self, method, &mut history, &refusal);
        }
        if let Entrance::Loop(header) = entrance
            && !history.is_optimised(entrance)
        {
            history.ask_for_osr(method.activity().calls, header..method.loop_end(header) + 1);
        }
        let is_wanted_now = self.policy().waits_for_osr(&history, entrance);
        history.queued.insert(entrance);
        let earned = method.activity().since(history.settled).heat;
        drop(history);

        // The method's heat has paid for its own compilation, and not for those ahead of it.
        let is_awaited = is_wanted_now && self.threads.queue.unfinished() == 0;
        self.note_queued(method.id, entrance);
        self.threads.submit(Job { method: method.clone(), entrance }, earned);
        if is_awaited || self.config.waits_for_compiler() {
            self.drain();
        }
    }

    /// Installs the method's bodies from the AOT cache, for the entrances that are needed by now.
    fn load_stored(&self, method: &Arc<Method>, is_needed: fn(Entrance) -> bool) {
        let Some(stored) = &self.compiler.stored else {
            return;
        };
        // `compile-limit` and `compilation=` count on every body being compiled in its turn.
        if self.config.counts_turns() || self.compiler.admit(method).is_err() {
            return;
        }
        for entrance in stored.entrances(method) {
            if !is_needed(entrance) {
                continue;
            }
            let is_improvable = stored.load(method, entrance, &self.compiler.installer);
            if is_improvable && !self.config.waits_for_compiler() {
                self.submit(method, method.history(), entrance);
            }
        }
    }

    /// Tells the observer where the application thread is.
    pub(crate) fn passing(&self, point: Point) {
        self.observer.passing(point, self);
    }

    /// Waits for every queued compilation. If one crashes this never returns, and the process dies.
    pub fn drain(&self) {
        sampler::uncounted(|| self.threads.queue.drain());
    }

    /// The run is over.
    pub(crate) fn wind_up(&self) {
        if let Some(stored) = &self.compiler.stored {
            stored.store_unfinished();
        }
        self.narrator.catch_up();
        trace_jit::explain_silence(self);
    }
}

impl Locks for Engine {
    fn seize(&self, lock: Lock, method: MethodId) {
        match lock {
            Lock::Queue => self.threads.queue.seize(),
            Lock::CodeCache => self.compiler.installer.seize(),
            Lock::Method => std::mem::forget(self.known_method(method).map(|method| method.history())),
            Lock::Stderr => std::mem::forget(std::io::stderr().lock()),
        }
    }
}

impl Drop for Engine {
    /// Lets the compile threads end.
    fn drop(&mut self) {
        self.threads.queue.close();
    }
}

/// The addresses that the stack walker needs. The catalog fills in the rest.
fn image(space: &Space, thunks: Span) -> Image {
    Image {
        thunks,
        enter: arch::enter_code(),
        exit: arch::exit_code(),
        exit_returned: arch::exit_returned(),
        exit_by_jump: arch::exit_by_jump_code(),
        land: arch::land_code(),
        stack: space.stack,
        guard: space.guard,
        values: space.values,
        memory: space.memory,
        ..Image::default()
    }
}
