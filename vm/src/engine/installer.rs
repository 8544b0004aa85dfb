//! Makes a body the one that runs: into the code cache, into the catalog, and at last into its method's cell.

use super::code_cache::{self, CodeCache, ProgramIs};
use super::history::CurrentBody;
use super::method::Method;
use super::shared::Shared;
use crate::entrance::Entrance;
use crate::locks::lock;
use reprise_abi::{Level, Slot, Span, arch};
use reprise_bytecode::{Bci, MethodId};
use reprise_jit::{Body, Request, code_hash};
use reprise_stack::archive::Published;
use reprise_stack::{Identity, Installed, Provenance, Role};
use std::sync::atomic::Ordering::Release;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

pub struct Installer {
    shared: Arc<Shared>,
    code_cache: Mutex<CodeCache>,
    thunks: Span,
}

/// `thunks` has one for each slot.
pub fn thunk_of(slot: Slot, thunks: Span) -> u64 {
    thunks.start + u64::from(slot.0) * arch::thunk(slot).len() as u64
}

impl Installer {
    pub fn new(shared: Arc<Shared>, code_cache: CodeCache, thunks: Span) -> Installer {
        Installer { shared, code_cache: Mutex::new(code_cache), thunks }
    }

    /// Comes before the compilation, so that a crash in it finds the request.
    pub fn publish(&self, request: &Request) -> Published {
        let started = Instant::now();
        let published = self.shared.catalog.publish_request(request);
        self.shared.stats.record_nanoseconds.add(started.elapsed().as_nanos() as u64);
        published
    }

    /// Returns the body's number in the catalog.
    pub fn install(
        &self,
        request: Request,
        published: Published,
        mut body: Body,
        provenance: Provenance,
    ) -> Result<usize, code_cache::Error> {
        let shared = &*self.shared;
        let method = shared.method(request.root().method);
        let entrance = Entrance::from_osr(request.osr);
        let level = request.level;
        let replaced = method.history().body(entrance).map(|current| current.number);
        let faults_on_entry = provenance == Provenance::Aot
            && shared.injector.lacks_only_segv_on_entry(method.id, entrance, &request.root().marks);
        let is_application = Identity::current().role == Some(Role::Application);
        let program = if is_application { ProgramIs::Paused } else { ProgramIs::Running };
        let machine_code = std::mem::take(&mut body.code);

        // Both under one lock, so that the catalog is in order of address.
        let mut code_cache = lock(&self.code_cache);
        let code = if faults_on_entry {
            code_cache.add_forbidden(&machine_code, program)?
        } else {
            code_cache.add_body(&machine_code, program)?
        };
        let started = Instant::now();
        let hash = code_hash(&machine_code);
        let number = shared.catalog.add(Installed { request, published, body, code, hash, provenance, replaced });
        shared.stats.record_nanoseconds.add(started.elapsed().as_nanos() as u64);
        drop(code_cache);
        crate::arch::show_new_code_to_all_threads();

        let mut history = method.history();
        history.bodies.insert(entrance, CurrentBody { number, address: code.start, level, failed_guards: 0 });
        let is_baseline = level == Level::Profiling;
        if is_baseline {
            history.heat_at_baseline = method.heat();
        }
        // The heat that has bought a first baseline body also counts towards the hot one.
        if !is_baseline || replaced.is_some() {
            history.settled = method.activity();
        }
        match entrance {
            // This is tiering up: from these stores on, every call goes to the new body.
            Entrance::Call => {
                let cell = shared.space.cell(method.id.into());
                cell.entry.store(code.start, Release);
                cell.interpreted.store(0, Release);
            }
            Entrance::Loop(header) => history.changed_loops.push(header),
        }
        drop(history);
        self.count(self.installed(number));
        Ok(number)
    }

    /// Gives the entrance back to the interpreter. Frames that are in its body run on.
    pub fn retire(&self, method: &Method, entrance: Entrance) {
        let mut history = method.history();
        let Some(body) = history.bodies.remove(&entrance) else { return };
        match entrance {
            Entrance::Call => self.shared.space.cell(method.id.into()).entry.store(self.thunk(method.id), Release),
            Entrance::Loop(header) => history.changed_loops.push(header),
        }
        let name = self.shared.name(method.id);
        self.shared.log(|| format!("retired: body {} of {name}, which nothing can replace", body.number));
    }

    /// Where the method's cell leads while it has no body.
    pub fn thunk(&self, method: MethodId) -> u64 {
        thunk_of(method.into(), self.thunks)
    }

    pub fn installed(&self, number: usize) -> &Installed {
        self.shared.catalog.body(number).expect("bodies are never removed")
    }

    fn count(&self, Installed { request, body, code, .. }: &Installed) {
        let stats = &self.shared.stats;
        match request.level {
            Level::Warm => stats.warm_bodies.add(1),
            Level::Profiling => stats.profiling_bodies.add(1),
            Level::Hot => stats.hot_bodies.add(1),
        }
        if request.osr.is_some() {
            stats.osr_bodies.add(1);
        }
        stats.inlined_calls.add(body.scopes.len() as u64 - 1);
        stats.guards.add(body.exits.len() as u64);
        stats.code_bytes.add(code.len);
    }

    /// `hot Fib.fib: body 1 replaces 0, 412 bytes, 2 inlined, 0 guards in 1.20ms (fib.bc:8)`
    pub fn describe(&self, number: usize, took: Option<Duration>) -> String {
        let Installed { request, body, code, provenance, replaced, .. } = self.installed(number);
        let entrance = Entrance::from_osr(request.osr);
        let mut line = format!("{} {}{}: body {number}", request.level, request.name(), entrance.suffix());
        if let Some(old) = replaced {
            line += &format!(" replaces {old}");
        }
        line += &format!(", {} bytes", code.len);
        if request.is_baseline() {
            line += ", baseline";
        } else {
            line += &format!(", {} inlined, {} guards", body.scopes.len() - 1, body.exits.len());
            let options = request.options.difference(&self.shared.config.defaults);
            if !options.is_empty() {
                line += &format!(", {options}");
            }
        }
        if *provenance != Provenance::Jit {
            line += &format!(", from {provenance}");
        }
        if let Some(took) = took {
            line += &format!(" in {took:.2?}");
        }
        line + &self.shared.place_suffix(request.root().method, request.osr.unwrap_or(Bci::ENTRY))
    }

    /// Takes the code cache's lock and never gives it back.
    pub fn seize(&self) {
        std::mem::forget(lock(&self.code_cache));
    }
}
