//! What the engine puts in the log of events, and says under `--verbose`. The catalog logs each new body itself.

use super::shared::Shared;
use crate::entrance::Entrance;
use reprise_abi::{CollectionEvent, GuardReason, JitEvent, JitEventKind, Level, RefusalReason, Site};
use reprise_bytecode::{Bci, MethodId};
use reprise_heap::{Collection, Generation};
use reprise_stack::log;

/// A guard that has failed.
pub struct FailedGuard {
    pub body: usize,
    pub site: Site,
    /// Where the interpreter goes on.
    pub method: MethodId,
    pub bci: Bci,
    pub reason: GuardReason,
    /// The index of the case that it met, or the method that was to be called.
    pub met: Option<u32>,
}

fn event_at(kind: JitEventKind, method: MethodId, entrance: Entrance) -> JitEvent {
    JitEvent { bci: entrance.osr().map_or(JitEvent::NONE, |header| header.0), ..log::event(kind, method) }
}

impl Shared {
    pub(super) fn note_queued(&self, method: MethodId, entrance: Entrance) {
        self.catalog.log.add(event_at(JitEventKind::Queued, method, entrance));
    }

    pub(super) fn note_compiling(&self, method: MethodId, entrance: Entrance, level: Level, number: u32) {
        let event = event_at(JitEventKind::Compiling, method, entrance);
        self.catalog.log.add(JitEvent { variety: level as u32, number, ..event });
    }

    pub(super) fn note_refusal(&self, method: MethodId, reason: RefusalReason) {
        self.catalog.log.add(JitEvent { variety: reason as u32, ..log::event(JitEventKind::Refused, method) });
    }

    pub(super) fn note_osr_entry(&self, method: MethodId, entrance: Entrance, body: usize) {
        let event = event_at(JitEventKind::OsrEntry, method, entrance);
        self.catalog.log.add_or_count(JitEvent { body: body as u32, ..event });
    }

    pub(crate) fn note_failed_guard(&self, guard: &FailedGuard) {
        let event = JitEvent {
            bci: guard.bci.0,
            body: guard.body as u32,
            site: guard.site.0,
            variety: guard.reason as u32,
            number: guard.met.unwrap_or(JitEvent::NONE),
            ..log::event(JitEventKind::GuardFailed, guard.method)
        };
        self.catalog.log.add_or_count(event);
        if self.config.verbose {
            self.narrator.say_once(self.catalog.log.now(), event, || self.describe_guard(guard));
        }
    }

    pub(super) fn note_invalid(&self, method: MethodId, entrance: Entrance, body: usize, failed_guards: u32) {
        let event = event_at(JitEventKind::Invalidated, method, entrance);
        self.catalog.log.add(JitEvent { body: body as u32, number: failed_guards, ..event });
        self.log(|| format!("invalid: body {body} of {}, whose guards keep failing", self.name(method)));
    }

    pub(crate) fn note_collection(&self, collection: Collection) {
        let Collection { generation, bytes_before, bytes_after, pause } = collection;
        let is_full = u64::from(generation == Generation::Full);
        let pause_nanoseconds = pause.as_nanos() as u64;
        self.catalog.log.add_collection(CollectionEvent { is_full, pause_nanoseconds, bytes_before, bytes_after });

        let stats = &self.stats;
        stats.collections.add(1);
        stats.full_collections.add(is_full);
        stats.collection_microseconds.add(pause.as_micros() as u64);
        stats.longest_pause_microseconds.raise_to(pause.as_micros() as u64);

        self.log(|| {
            let number = stats.collections.get();
            let milliseconds = 1000.0 * pause.as_secs_f64();
            format!("collection {number}: {generation}, {bytes_before} bytes to {bytes_after}, in {milliseconds:.3} ms")
        });
    }

    /// `deopt: body 1 meets an unseen-target in sort at 9 (sort.bc:31): descending`
    fn describe_guard(&self, guard: &FailedGuard) -> String {
        let FailedGuard { body, method, bci, reason, .. } = *guard;
        let met = match (reason, guard.met) {
            (GuardReason::UnseenCase, Some(index)) => format!(": case {index}"),
            (GuardReason::UnseenTarget, Some(callee)) => format!(": {}", self.name(MethodId(callee))),
            (GuardReason::UnseenBlock | GuardReason::UnseenValue, _) | (_, None) => String::new(),
        };
        let place = in_parentheses(self.catalog.shared_sources().place(method, bci));
        format!("deopt: body {body} meets an {reason} in {} at {bci}{place}{met}", self.name(method))
    }

    /// ` (fib.bc:8)`: the method's own line, and not that of a function that the source's compiler has inlined there.
    pub(super) fn place_suffix(&self, method: MethodId, bci: Bci) -> String {
        let sources = self.catalog.shared_sources();
        let own_line = sources.at(method, bci).pop();
        in_parentheses(own_line.map(|line| line.place()).or_else(|| sources.place(method, bci)))
    }
}

fn in_parentheses(place: Option<String>) -> String {
    place.map(|place| format!(" ({place})")).unwrap_or_default()
}
