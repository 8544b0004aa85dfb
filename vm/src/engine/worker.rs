//! The compile threads.

use super::method::Current;
use super::queue::Job;
use super::{Engine, code_cache, lock};
use crate::server::{Client, Compiled};
use reprise_abi::Level;
use reprise_dump::agent::remote;
use reprise_dump::{Attached, Installed, Provenance, Role, Watchdog, say};
use reprise_jit::{Body, Detail, NoTrace, Request, Stage, Trace, code_hash};
use std::fmt::Display;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

/// Why a job gave no body.
#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error(transparent)]
    Compiler(#[from] reprise_jit::Error),
    #[error(transparent)]
    CodeCache(#[from] code_cache::Error),
    #[error("over `compile-limit`")]
    OverLimit,
    #[error("the compiler crashed")]
    Crashed,
}

impl Engine {
    pub(super) fn start_thread(self: &Arc<Self>) -> std::io::Result<()> {
        let engine = Arc::clone(self);
        let builder = std::thread::Builder::new().name("compile".into()).stack_size(reprise_dump::STACK_BYTES);
        reprise_dump::hold_signals();
        let spawned = builder.spawn(move || engine.work());
        reprise_dump::release_signals();
        spawned.map(drop)
    }

    fn work(self: Arc<Self>) {
        let _attached = Attached::new(Role::Compile, Some(&self.catalog));
        let watchdog = Watchdog::aborting();
        while let Some((job, backlog)) = self.next_job() {
            watchdog.arm(self.compile_timeout());
            // A panic gets here only if the agent is set to survive it, and has dumped it.
            let result = catch_unwind(AssertUnwindSafe(|| self.compile(&job, backlog, &watchdog)));
            watchdog.disarm();
            let panicked = result.is_err();
            self.finish(&job, result.unwrap_or(Err(Refusal::Crashed)));
            if panicked && self.start_thread().is_ok() {
                return;
            }
        }
    }

    /// Also returns how many jobs still wait. After a crash there is none: only the diagnostic thread compiles.
    fn next_job(&self) -> Option<(Job, usize)> {
        let mut queue = lock(&self.queue);
        while !queue.closed && !reprise_dump::is_crashing() {
            if let Some(job) = queue.pop() {
                return Some((job, queue.len()));
            }
            queue = self.work_came.wait(queue).unwrap_or_else(PoisonError::into_inner);
        }
        None
    }

    fn compile_timeout(&self) -> Duration {
        Duration::from_millis(
            Some(self.config.tuning.compile_timeout).filter(|&limit| limit > 0).unwrap_or(u32::MAX).into(),
        )
    }

    fn compile(&self, job: &Job, backlog: usize, watchdog: &Watchdog) -> Result<(), Refusal> {
        let (started, number) = (Instant::now(), self.compilations.fetch_add(1, Relaxed) + 1);
        if number > self.config.tuning.compile_limit {
            return Err(Refusal::OverLimit);
        }
        let mut request = self.request(job, self.level_for(job, backlog), number);
        self.inject_faults(&mut request);
        self.stats.request_microseconds.add(started.elapsed().as_micros() as u64);
        let (body, provenance) = self.produce(&request, watchdog)?;
        let entry = self.entry(&request, &body, number);
        let installed = self.install(request, body, provenance)?;
        self.stats.compile_microseconds.add(started.elapsed().as_micros() as u64);
        if self.config.verbose {
            self.log(format_args!("#{number} {} in {:.2?}", self.describe(installed), started.elapsed()));
        }
        // A slow disk is no hang of the compiler.
        watchdog.disarm();
        entry.into_iter().for_each(|entry| self.store(entry));
        Ok(())
    }

    fn produce(&self, request: &Request, watchdog: &Watchdog) -> Result<(Body, Provenance), Refusal> {
        let watched = self
            .config
            .trace_jit
            .as_ref()
            .is_some_and(|pattern| pattern.matches(&request.declarations, request.root().method));
        if let Some(server) = self.server.as_ref().filter(|_| !watched) {
            // The server watches over its own compilation, and the client over the server.
            watchdog.disarm();
            if let Some(body) = self.ask(server, request)? {
                return Ok((body, Provenance::Server));
            }
            watchdog.arm(self.compile_timeout());
        }
        let trace: &mut dyn Trace =
            if watched { &mut TextTrace::new(request, Detail::Full, std::io::stderr()) } else { &mut NoTrace };
        Ok((reprise_jit::compile(request, trace)?, Provenance::Jit))
    }

    /// Has the server compile. `None` leaves that to this process.
    fn ask(&self, server: &Client, request: &Request) -> Result<Option<Body>, Refusal> {
        match server.compile(request, self.compile_timeout()) {
            Some(Compiled::Body(body)) => {
                self.stats.remote_bodies.add(1);
                return Ok(Some(body));
            }
            Some(Compiled::Crashed(crash)) => {
                let (failure, name) = (crash.failure(), request.name());
                say(format_args!("the JIT server crashed compiling {name} ({failure}); running on without that code"));
                remote::dump_crash(&self.catalog, request, &failure, &server.socket.to_string_lossy());
                return Err(Refusal::Crashed);
            }
            Some(Compiled::Declined(why)) => {
                self.log(format_args!("the JIT server declined {}: {why}", request.name()))
            }
            None => {}
        }
        Ok(None)
    }

    /// Puts a body in the code cache and makes it its method's current one. Returns its number.
    pub(super) fn install(&self, request: Request, mut body: Body, provenance: Provenance) -> Result<usize, Refusal> {
        let (method, level, osr) =
            (self.method(request.root().method).expect("it has code"), request.level, request.osr);
        let (code, replaced) =
            (std::mem::take(&mut body.code), method.bodies().current(osr).map(|current| current.number));
        let (inlined, guards) = (body.scopes.len() - 1, body.exits.len());
        // Under one lock, so that the catalog is in order of address.
        let mut code_cache = lock(&self.code_cache);
        let placed = code_cache.add(&code)?;
        let started = Instant::now();
        let number =
            self.catalog.add(Installed { request, body, code: placed, hash: code_hash(&code), provenance, replaced });
        self.stats.record_nanoseconds.add(started.elapsed().as_nanos() as u64);
        drop(code_cache);

        let mut bodies = method.bodies();
        bodies.entrance(osr).body = Some(Current { number, address: placed.start, level, failed_guards: 0 });
        bodies.settled = (method.heat(), method.calls());
        if osr.is_none() {
            let cell = self.space.cell(method.id.into());
            cell.entry.store(placed.start, Release);
            cell.interpreted.store(0, Release);
        }
        let stats = &self.stats;
        match level {
            Level::Warm => stats.warm_bodies.add(1),
            Level::Profiling => stats.profiling_bodies.add(1),
            Level::Hot => stats.hot_bodies.add(1),
        }
        stats.osr_bodies.add(osr.is_some().into());
        stats.inlined_calls.add(inlined as u64);
        stats.guards.add(guards as u64);
        stats.code_bytes.add(placed.len);
        Ok(number)
    }

    /// `hot Fib.fib: body 1 replaces 0, 412 bytes, 2 inlined, 0 guards`
    pub(super) fn describe(&self, number: usize) -> impl Display {
        std::fmt::from_fn(move |f| {
            let Some(Installed { request, body, code, provenance, replaced, .. }) = self.catalog.body(number) else {
                return Ok(());
            };
            write!(f, "{} {}", request.level, request.name())?;
            request.osr.iter().try_for_each(|bci| write!(f, " (OSR at {bci})"))?;
            write!(f, ": body {number}")?;
            replaced.iter().try_for_each(|old| write!(f, " replaces {old}"))?;
            write!(f, ", {} bytes, {} inlined, {} guards", code.len, body.scopes.len() - 1, body.exits.len())?;
            let options = Some(request.options.difference(&self.config.defaults)).filter(|options| !options.is_empty());
            options.iter().try_for_each(|options| write!(f, ", {options}"))?;
            if *provenance == Provenance::Jit { Ok(()) } else { write!(f, ", from {provenance}") }
        })
    }

    fn finish(&self, Job { method, osr }: &Job, result: Result<(), Refusal>) {
        let mut bodies = method.bodies();
        bodies.entrance(*osr).queued = false;
        bodies.given_up |= result.is_err();
        drop(bodies);
        if let Err(refusal) = result {
            self.stats.failed_compilations.add(1);
            self.log(format_args!("not compiled: {} ({refusal})", self.name(method.id)));
            self.full.fetch_or(matches!(refusal, Refusal::CodeCache(_) | Refusal::OverLimit), Relaxed);
        }
        lock(&self.queue).running -= 1;
        self.work_done.notify_all();
    }
}

/// Prints each pass under a heading.
struct TextTrace<W> {
    title: String,
    detail: Detail,
    out: W,
}

impl<W: Write> TextTrace<W> {
    fn new(request: &Request, detail: Detail, out: W) -> TextTrace<W> {
        TextTrace {
            title: format!("{} ({})", reprise_bytecode::printable(&request.name()), request.level),
            detail,
            out,
        }
    }
}

impl<W: Write> Trace for TextTrace<W> {
    fn wants(&self, pass: Stage) -> bool {
        self.detail.shows(pass)
    }

    fn record(&mut self, pass: Stage, text: &dyn Display) {
        let text = format!("=== {}: {pass} ===\n{text}\n", self.title);
        let _ = reprise_stack::watchdog::excused(|| self.out.write_all(text.as_bytes()));
    }
}
