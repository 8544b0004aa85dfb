//! The way up the tiers, and down again. For each thing that the runtime reports, the engine brings the method's heat and
//! history up to date, asks the policy, and acts on its answer.
//!
//! No lock is held from asking to acting. Only this thread queues a compilation, and the policy asks for no body that
//! is on its way, so its answer still holds.

use super::method::Method;
use super::policy::{Action, Tick};
use super::queue::Job;
use super::refusal::{self, Refusal};
use super::{Engine, heat};
use crate::entrance::Entrance;
use reprise_abi::{CALLS, Level};
use reprise_bytecode::{Bci, MethodId};
use reprise_interp::Prepared;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

impl Engine {
    /// A method without a body is called. Returns the address of its body, if it is to have one at once.
    pub(crate) fn first_call(&self, id: MethodId) -> Option<u64> {
        let method = self.method(id);
        self.load_stored(method, |entrance| entrance == Entrance::Call);
        if self.config.tier.forced_level().is_some() && !method.history().has_body(Entrance::Call) {
            self.submit(method, Entrance::Call);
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
        let edge = code.edge(counter);
        let is_back_edge = counter != CALLS && edge.to <= edge.from;
        let tick = if is_back_edge { Tick::Loop(edge.to) } else { Tick::Onward };

        let action = if is_back_edge && method.history().is_optimised(Entrance::Loop(edge.to)) {
            self.after_osr_entry(method)
        } else {
            method.add_runs(edge.to, u64::from(self.policy().tick_mask()) + 1);
            self.baseline_body(method, tick, edge.from).or_else(|| self.hot_body(method, tick, edge.from))
        };
        self.act(method, action);

        self.retune_ticks(method, code);
        if is_back_edge { self.enter_loop(method, edge.to, edge.from) } else { None }
    }

    /// A baseline body has come round on `counter`. Returns the header of its loop if it is to leave that, for a hot body.
    pub(crate) fn baseline_tick(&self, method: &Arc<Method>, counter: u32) -> Option<Bci> {
        if !self.policy().tiers_up() {
            return None;
        }
        if counter == CALLS {
            method.recount_heat();
            self.act(method, self.hot_body(method, Tick::Onward, Bci::ENTRY));
            return None;
        }
        let (from, header) = method.edge(counter);
        // A loop that has its hot body is not to earn another on its way there.
        if !method.is_in_optimised_loop(from) {
            method.recount_heat();
            self.act(method, self.hot_body(method, Tick::Loop(header), from));
        }
        if method.is_in_optimised_loop(from) { Some(header) } else { None }
    }

    /// A guard has failed in the body with this number, and the method goes on in `code`.
    pub(crate) fn guard_failed(&self, method: &Arc<Method>, code: &Prepared, entrance: Entrance, number: usize) {
        method.add_heat(heat::DEOPTIMISATION_HEAT);
        let mut history = method.history();
        // A body that has been replaced may still be running.
        let Some(body) = history.bodies.get_mut(&entrance).filter(|body| body.number == number) else {
            return;
        };
        body.failed_guards = body.failed_guards.saturating_add(1);
        let failed_guards = body.failed_guards;
        if self.policy().invalidates(failed_guards) {
            history.invalidations += 1;
            self.stats.invalidations.add(1);
            self.note_invalid(method.id, entrance, number, failed_guards);
        }
        let action = self.policy().after_failed_guard(&history, entrance, failed_guards);
        drop(history);

        self.act(method, action);
        if action == Some(Action::Retire(entrance)) {
            self.publish_prepared(method, code);
        }
    }

    // Asking. The method has ticked at the instruction at `bci`.

    fn baseline_body(&self, method: &Method, tick: Tick, bci: Bci) -> Option<Action> {
        // Baseline code would only leave a loop that has a hot body.
        let tick = if method.is_in_optimised_loop(bci) { Tick::Onward } else { tick };
        self.policy().baseline_body(method.facts(&method.history()), tick).map(Action::Baseline)
    }

    fn hot_body(&self, method: &Method, tick: Tick, bci: Bci) -> Option<Action> {
        let mut history = method.history();
        refusal::tell_if_it_matters(self, method, &mut history);
        let facts = method.facts(&history);
        let entrance = match self.policy().hot_body(facts, tick)? {
            Entrance::Call => Entrance::Call,
            Entrance::Loop(inner) => Entrance::Loop(self.policy().osr_header(facts, inner, &method.loops_around(bci))),
        };
        Some(Action::Optimise(entrance))
    }

    fn after_osr_entry(&self, method: &Method) -> Option<Action> {
        let mut history = method.history();
        history.osr_entries = history.osr_entries.saturating_add(1);
        self.policy().after_osr_entry(method.facts(&history))
    }

    // Acting.

    fn act(&self, method: &Arc<Method>, action: Option<Action>) {
        match action {
            Some(Action::Baseline(entrance)) => self.compile_baseline(method, entrance),
            Some(Action::Optimise(entrance)) => self.submit(method, entrance),
            Some(Action::Retire(entrance)) => self.compiler.installer.retire(method, entrance),
            None => {}
        }
    }

    /// A loop that has a hot body ticks each time round, so that the interpreter leaves it at once.
    fn retune_ticks(&self, method: &Method, code: &Prepared) {
        let mut history = method.history();
        while let Some(header) = history.changed_loops.pop() {
            let has_hot_body = history.is_optimised(Entrance::Loop(header));
            code.set_tick_mask(header, if has_hot_body { 0 } else { self.policy().tick_mask() });
        }
    }

    /// The address of the OSR body for the interpreter to enter, when it has gone back to `header` from `bci`.
    fn enter_loop(&self, method: &Method, header: Bci, bci: Bci) -> Option<u64> {
        let entrance = Entrance::Loop(header);
        let body = method.history().body(entrance)?;
        if body.level != Level::Profiling {
            method.history().unused_osr.bodies = 0;
        } else if method.is_in_optimised_loop(bci) {
            return None;
        }
        self.stats.osr_entries.add(1);
        self.note_osr_entry(method.id, entrance, body.number);
        Some(body.address)
    }

    /// Whether the compiler takes the method. If not, it is not asked again.
    fn admit(&self, method: &Method) -> bool {
        let admission = self.compiler.admit(method);
        if let Err(refusal) = &admission {
            refusal::give_up(self, method, &mut method.history(), refusal);
        }
        admission.is_ok()
    }

    fn compile_baseline(&self, method: &Arc<Method>, entrance: Entrance) {
        if reprise_dump::is_crashing() || !self.admit(method) {
            return;
        }
        let job = Job { method: method.clone(), entrance };
        // A panic gets here only if the agent is set to survive it, and has dumped it.
        let outcome = catch_unwind(AssertUnwindSafe(|| self.compiler.compile_baseline(&job)));
        self.compiler.finish(&job, outcome.unwrap_or(Err(Refusal::Crashed)));
    }

    /// Queues a compilation unless it is queued or refused, and waits for it if this run is to.
    fn submit(&self, method: &Arc<Method>, entrance: Entrance) {
        if !method.history().is_open(entrance) || !self.admit(method) {
            return;
        }
        let mut history = method.history();
        if let Entrance::Loop(header) = entrance
            && !history.is_optimised(entrance)
        {
            history.ask_for_osr(method.activity().calls, header..method.loop_end(header).next());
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
                self.submit(method, entrance);
            }
        }
    }
}
