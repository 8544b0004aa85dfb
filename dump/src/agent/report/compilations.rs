//! The compilations of a dump: which they are, their requests, what is left of one that crashed, and their re-runs.

use super::Report;
use super::steps::{lost, sabotage};
use super::trace::{FileTrace, clipped};
use crate::agent::DumpStep;
use crate::agent::sections::{Stack, Stopped};
use crate::crash::attempt::attempt;
use crate::format::{Compilation, Node, Original};
use crate::rerun::{Outcome, rerun};
use crate::walk::{Live, Memory};
use crate::{Catalog, Failure, Provenance};
use reprise_bytecode::text::CodePrinter;
use reprise_jit::{Detail, Remains, Request};
use std::fmt::Display;

/// Re-runs beyond this many are only counted on standard error.
pub const RERUNS_ANNOUNCED: usize = 20;

/// Something to re-run.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Body(&'a Catalog, usize),
    Crashed(Stopped<'a>),
}

impl Subject<'_> {
    fn compilation(self, id: usize) -> Option<Compilation> {
        let (request, original) = match self {
            Subject::Crashed(thread) => (thread.compilation()?.request, Original::Crash(Failure::of(thread.incident))),
            Subject::Body(catalog, number) => {
                let body = catalog.body(number)?;
                let (code, aot, remote) =
                    (Live.bytes(body.code)?, body.provenance == Provenance::Aot, body.provenance == Provenance::Server);
                (&body.request, Original::Body { number, code, hash: body.hash, aot, remote, replaced: body.replaced })
            }
        };
        Some(Compilation { id, request: request.clone(), original })
    }
}

impl<'a> Report<'a> {
    /// The bodies that `methods=` asks for, then the thread's own compilation, then the bodies on its stack.
    pub(super) fn subjects(&self, stack: &Stack) -> Vec<Subject<'a>> {
        let (thread, chosen) = (self.thread, self.chosen_bodies());
        let others = stack.bodies.iter().filter(|body| !chosen.contains(body));
        let body = |&number: &usize| Some(Subject::Body(thread.catalog()?, number));
        let crashed = thread.incident.phase.map(|_| Subject::Crashed(thread));
        chosen.iter().map(body).chain([crashed]).chain(others.map(body)).flatten().collect()
    }

    fn chosen_bodies(&self) -> Vec<usize> {
        let Some((catalog, pattern)) = self.thread.catalog().zip(self.agent.methods.as_ref()) else {
            return Vec::new();
        };
        let chosen = catalog
            .bodies()
            .filter(|(_, body)| pattern.matches(&body.request.declarations, body.request.root().method));
        attempt(self.agent.step_time, || chosen.map(|(number, _)| number).collect()).unwrap_or_default()
    }

    /// Writes the subjects' requests, then what is left of the thread's own compilation, then the re-runs.
    pub(super) fn compilations(&mut self, thread: Stopped, subjects: &[Subject]) -> Vec<Outcome> {
        let (mut compilations, defaults) = (Vec::new(), self.defaults());
        for &subject in subjects {
            self.requests += 1;
            let id = self.requests;
            let made = self
                .step(DumpStep::Request, None, || subject.compilation(id).map(|made| (made.to_node(&defaults), made)));
            match made {
                Ok(Some((node, compilation))) => {
                    self.file.write(&node);
                    compilations.push(compilation);
                }
                Ok(None) => {}
                Err(failure) => self.file.write(&lost("request", &failure)),
            }
        }
        if let Some(remains) = thread.compilation() {
            self.crashed_il(&remains);
        }
        compilations
            .iter()
            .enumerate()
            .map(|(index, compilation)| self.recompile(compilation, index < RERUNS_ANNOUNCED))
            .collect()
    }

    fn crashed_il(&mut self, remains: &Remains) {
        if !self.file.open(&Node::new("ilOfCrashedThread").with("phase", remains.phase)) {
            return;
        }
        let (request, room) = (remains.request, self.agent.size / 4);
        let section = |name: &str, text: &dyn Display| clipped(Node::new(name), text, room);
        let (declared, root) = (&request.declarations, request.root());
        let method = request.numbering.is_none().then_some(root.method);
        self.item(DumpStep::Request, method, "bytecode", || {
            Some(section("bytecode", &CodePrinter::new(declared, root.method, &root.code).numbered(0)))
        });
        self.item(DumpStep::Il, method, "clif", || Some(section("clif", &remains.il()?)));
        self.item(DumpStep::Il, method, "verifier", || Some(section("verifier", &remains.findings()?)));
        self.item(DumpStep::Il, method, "machine", || Some(section("machine", &remains.machine_form()?)));
        self.file.close();
    }

    fn recompile(&mut self, compilation: &Compilation, announce: bool) -> Outcome {
        let catalog = self.thread.catalog();
        let refresh = catalog.and_then(|catalog| catalog.refresh.get()).filter(|_| self.agent.live);
        let live: Option<Request> =
            refresh.and_then(|refresh| attempt(self.agent.step_time, || refresh(&compilation.request)).ok()?);
        let request = live.as_ref().unwrap_or(&compilation.request);
        let opened =
            self.file.open(&compilation.recompilation_node().with_some("replay", live.as_ref().map(|_| "live")));
        let verdict = match self.time_left() {
            Some(left) => {
                let detail = if opened { self.agent.trace } else { Detail::None };
                let mut trace =
                    FileTrace { file: &mut self.file, detail, room: &mut self.trace_room, id: compilation.id };
                let first = || {
                    sabotage(DumpStep::Rerun, catalog.zip(request.numbering.is_none().then_some(request.root().method)))
                };
                rerun(request, &compilation.original, &mut trace, left.min(self.agent.step_time), first)
            }
            None if self.gives_way() => Outcome::Timeout.because("a crash came before this re-run"),
            None => Outcome::Timeout.because("the dump ran out of time before this re-run"),
        };
        if verdict.failure.is_some() {
            self.file.mend();
        }
        if opened {
            self.file.write(&verdict.to_node());
            self.file.close();
        }
        if announce {
            self.voice.say(format_args!("recompiled {compilation}: {verdict}"));
        }
        verdict.outcome
    }
}
