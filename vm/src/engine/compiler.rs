//! One job, from the queue to an installed body: choose the level, freeze a request, compile it, install and store it.

use super::installer::Installer;
use super::method::Method;
use super::queue::Job;
use super::refusal::{self, Refusal};
use super::requests::Requests;
use super::shared::Shared;
use super::stored::Stored;
use super::trace_jit;
use crate::server::{Client, Compiled};
use reprise_abi::Level;
use reprise_dump::agent::remote;
use reprise_dump::say;
use reprise_jit::{Body, NoTrace, Request};
use reprise_stack::{Provenance, Watchdog};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::{Duration, Instant};

pub struct Compiler {
    pub shared: Arc<Shared>,
    requests: Requests,
    pub installer: Installer,
    pub stored: Option<Stored>,
    server: Option<Client>,
    /// How many compilations have begun.
    begun: AtomicU32,
    /// Whether nothing more will be compiled.
    has_ended: AtomicBool,
}

impl Compiler {
    pub fn new(shared: Arc<Shared>, requests: Requests, installer: Installer, stored: Option<Stored>) -> Compiler {
        let server = shared.config.jit_server.clone().map(Client::new);
        let begun = AtomicU32::new(0);
        Compiler { shared, requests, installer, stored, server, begun, has_ended: AtomicBool::new(false) }
    }

    /// The refusals that are known without trying.
    pub fn admit(&self, method: &Method) -> Result<(), Refusal> {
        if self.shared.is_excluded(method.id) {
            return Err(Refusal::Excluded);
        }
        if self.has_ended.load(Relaxed) {
            return Err(Refusal::Ended);
        }
        let size = method.code.weight();
        let limit = self.shared.config.tuning.compile_size;
        if size > limit as usize {
            return Err(Refusal::TooLarge { size, limit });
        }
        Ok(())
    }

    pub fn compile(&self, Job { method, entrance }: &Job, watchdog: &Watchdog) -> Result<(), Refusal> {
        let shared = &*self.shared;
        let started = Instant::now();
        let number = self.next_number()?;
        watchdog.arm(self.timeout());

        let level = shared.config.tier.forced_level().unwrap_or(Level::Hot);
        let mut request = self.requests.freeze(method, *entrance, level, number);
        shared.injector.compiling(&mut request);
        shared.stats.request_microseconds.add(started.elapsed().as_micros() as u64);

        let published = self.installer.publish(&request);
        let (body, provenance) = published.while_compiling(|| self.produce(&request, watchdog))?;
        // From here on, a slow disk or a slow reader of our messages is no hang of the compiler.
        watchdog.disarm();
        let entry = self.stored.as_ref().and_then(|stored| stored.entry(&request, &body, number));
        let body_number = self.installer.install(request, published, body, provenance)?;
        self.report(number, body_number, started.elapsed());

        if let (Some(stored), Some(entry)) = (&self.stored, entry) {
            stored.store(entry);
        }
        Ok(())
    }

    /// Makes a baseline body on the calling thread. That costs less than a compile thread, the JIT server or the AOT
    /// cache would, and its time is in proportion to the method's size, so only a planted fault can hang it.
    pub fn compile_baseline(&self, Job { method, entrance }: &Job) -> Result<(), Refusal> {
        let started = Instant::now();
        let number = self.next_number()?;
        let mut request = self.requests.freeze(method, *entrance, Level::Profiling, number);
        self.shared.injector.compiling(&mut request);
        let has_faults = !request.root().marks.faults.is_empty();
        let watchdog = has_faults.then(Watchdog::aborting);
        if let Some(watchdog) = &watchdog {
            watchdog.arm(self.timeout());
        }
        let published = self.installer.publish(&request);
        let body = published.while_compiling(|| {
            if self.shared.is_watched(method.id) {
                trace_jit::compile(&request)
            } else {
                reprise_jit::compile(&request, &mut NoTrace)
            }
        })?;
        let body_number = self.installer.install(request, published, body, Provenance::Jit)?;
        let took = started.elapsed();
        self.shared.stats.baseline_bodies.add(1);
        self.shared.stats.baseline_microseconds.add(took.as_micros() as u64);
        self.report(number, body_number, took);
        Ok(())
    }

    fn next_number(&self) -> Result<u32, Refusal> {
        let number = self.begun.fetch_add(1, Relaxed) + 1;
        if number > self.shared.config.tuning.compile_limit {
            return Err(Refusal::OverLimit);
        }
        Ok(number)
    }

    fn report(&self, number: u32, body_number: usize, took: Duration) {
        if let Some(meter) = &self.shared.meter
            && number == self.shared.config.tuning.compile_limit
        {
            let installed = self.installer.installed(body_number);
            let thunk = self.installer.thunk(installed.request.root().method);
            meter.watch(&self.shared.space, body_number, installed, thunk);
        }
        self.shared.stats.compile_microseconds.add(took.as_micros() as u64);
        self.shared.log(|| format!("#{number} {}", self.installer.describe(body_number, Some(took))));
    }

    /// Records how a job has ended.
    pub fn finish(&self, job: &Job, outcome: Result<(), Refusal>) {
        let shared = &*self.shared;
        let mut history = job.method.history();
        history.queued.remove(&job.entrance);
        let Err(refusal) = outcome else {
            return;
        };
        shared.stats.failed_compilations.add(1);
        shared.log(|| format!("not compiled: {} ({refusal})", shared.name(job.method.id)));
        refusal::give_up(shared, &job.method, &mut history, &refusal);
        if refusal.ends_compiling() {
            self.has_ended.store(true, Relaxed);
        }
    }

    /// The same compilation as it would be asked for now.
    pub fn refresh(&self, old: &Request) -> Option<Request> {
        self.requests.refresh(old, self.begun.load(Relaxed) + 1)
    }

    fn timeout(&self) -> Duration {
        match self.shared.config.tuning.compile_timeout {
            0 => Duration::from_millis(u32::MAX.into()),
            milliseconds => Duration::from_millis(milliseconds.into()),
        }
    }

    fn produce(&self, request: &Request, watchdog: &Watchdog) -> Result<(Body, Provenance), Refusal> {
        if self.shared.is_watched(request.root().method) {
            return Ok((trace_jit::compile(request)?, Provenance::Jit));
        }
        let (body, provenance) = match self.ask_server(request, watchdog)? {
            Some(body) => (body, Provenance::Server),
            None => (reprise_jit::compile(request, &mut NoTrace)?, Provenance::Jit),
        };
        trace_jit::show_if_it_inlines_watched(&self.shared, request, &body);
        Ok((body, provenance))
    }

    /// Has the JIT server compile. `None` leaves that to this process.
    fn ask_server(&self, request: &Request, watchdog: &Watchdog) -> Result<Option<Body>, Refusal> {
        let Some(server) = &self.server else {
            return Ok(None);
        };
        // The server watches over its own compilation, and the client over the server.
        watchdog.disarm();
        let mut answer = None;
        match server.compile(request, self.timeout()) {
            Some(Compiled::Body(body)) => {
                self.shared.stats.remote_bodies.add(1);
                answer = Some(*body);
            }
            Some(Compiled::Crashed(crash)) => {
                let failure = crash.failure();
                let name = request.name();
                say(format_args!("the JIT server crashed compiling {name} ({failure}); running on without that code"));
                remote::dump_crash(&self.shared.catalog, request, &failure, &server.socket.to_string_lossy());
                return Err(Refusal::Crashed);
            }
            Some(Compiled::Declined(why)) => {
                self.shared.log(|| format!("the JIT server declined {}: {why}", request.name()));
            }
            None => {}
        }
        watchdog.arm(self.timeout());
        Ok(answer)
    }
}
