//! The engine's use of the AOT cache: which stored body a run may have, and what it leaves for the next run.
//!
//! A body is loaded on the application thread when its method is first needed, without waiting for heat. Its request
//! is rebuilt with the stored profile, so it replays like any other. Compile threads do the storing.

use super::installer::Installer;
use super::method::Method;
use super::requests::Requests;
use super::shared::Shared;
use super::trace_jit;
use crate::aot::{Cache, Entry, Name, StoredUnit, Unfinished, Unusable};
use crate::digest::digest;
use crate::entrance::Entrance;
use crate::locks::lock;
use crate::tier::Tier;
use reprise_bytecode::MethodId;
use reprise_jit::{Body, Request, Snapshot, Unit};
use reprise_stack::Provenance;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, Once};

pub struct Stored {
    shared: Arc<Shared>,
    requests: Requests,
    cache: Cache,
    /// The entrances that the cache has been asked for.
    tried: Mutex<BTreeSet<(MethodId, Entrance)>>,
    /// What the last run had no time for.
    unfinished: Vec<(MethodId, Entrance)>,
    warned: Once,
}

/// A stored body that this run may use.
struct Fit {
    request: Request,
    body: Body,
    invalidations: u32,
    /// Whether it has tracing or hooks that this run does not need.
    has_surplus: bool,
}

impl Stored {
    /// `None` if the run uses no cache.
    pub fn open(shared: &Arc<Shared>, requests: &Requests) -> std::io::Result<Option<Stored>> {
        let config = &shared.config;
        let Some(folder) = &config.aot_cache else {
            return Ok(None);
        };
        if config.tier == Tier::Interp {
            return Ok(None);
        }
        let variant = digest(&(config.variant(), shared.injector.variant()));
        let cache = Cache::open(folder, &shared.program, requests.target(), variant)?;
        let mut unfinished = Unfinished::default();
        if !config.waits_for_compiler() {
            unfinished = cache.take_unfinished().unwrap_or_default();
        }
        for (method, profile) in unfinished.profiles {
            requests.profiles.inherit(method, profile);
        }
        Ok(Some(Stored {
            shared: shared.clone(),
            requests: requests.clone(),
            cache,
            tried: Mutex::default(),
            unfinished: unfinished.jobs,
            warned: Once::new(),
        }))
    }

    /// The method's entrances that the cache has a body for, or that the last run was about to compile.
    pub fn entrances(&self, method: &Method) -> BTreeSet<Entrance> {
        let mut entrances: BTreeSet<Entrance> = self.cache.names(method.id).iter().map(|name| name.entrance).collect();
        for &(id, entrance) in &self.unfinished {
            if id == method.id && has_entrance(method, entrance) {
                entrances.insert(entrance);
            }
        }
        entrances
    }

    /// Installs the best stored body for this entrance, the first time that it is asked. Returns whether a compilation
    /// would give a better one.
    pub fn load(&self, method: &Method, entrance: Entrance, installer: &Installer) -> bool {
        let is_first_try = lock(&self.tried).insert((method.id, entrance));
        if !is_first_try {
            return false;
        }
        let mut is_improvable = self.unfinished.contains(&(method.id, entrance));
        if let Some(fit) = self.best_fit(method.id, entrance) {
            is_improvable |= fit.has_surplus;
            self.adopt(method, fit, installer);
        }
        is_improvable && has_entrance(method, entrance)
    }

    fn best_fit(&self, method: MethodId, entrance: Entrance) -> Option<Fit> {
        let mut second_best = None;
        for &name in self.cache.names(method).iter().filter(|name| name.entrance == entrance) {
            match self.judge(name) {
                Ok(fit) if fit.has_surplus => second_best = second_best.or(Some(fit)),
                Ok(fit) => return Some(fit),
                Err(reason) => {
                    let shared = &*self.shared;
                    shared.stats.aot_rejected.add(1);
                    shared.log(|| format!("aot: rejected {}{}: {reason}", shared.name(method), entrance.suffix()));
                }
            }
        }
        second_best
    }

    /// Reads an entry and rebuilds its request, unless its code is stale or lacks something that this run needs.
    fn judge(&self, name: Name) -> Result<Fit, Unusable> {
        let shared = &*self.shared;
        let entry = self.cache.read(name)?;
        let mut options = self.requests.options(name.method, entry.level, entry.number);
        let needs_hooks = shared.config.hooks.is_some();
        if entry.tier != shared.config.tier {
            return Err(Unusable::Tier(entry.tier));
        }
        if digest(&options) != entry.options {
            return Err(Unusable::Options);
        }
        if entry.record_depth < shared.config.tuning.record_depth {
            return Err(Unusable::RecordsLess);
        }
        if needs_hooks && !entry.hooks {
            return Err(Unusable::LacksHooks);
        }
        options.passes.speculate = entry.speculate;

        let mut has_surplus = entry.hooks && !needs_hooks;
        let mut units = Vec::new();
        for stored in entry.units {
            let unit = self.rebuild(stored)?;
            if entry.body.has_code_of(unit.method) {
                let needs_tracing = shared.is_traced(unit.method);
                if needs_tracing && !unit.marks.traced {
                    return Err(Unusable::LacksTracing(shared.name(unit.method).into()));
                }
                has_surplus |= unit.marks.traced && !needs_tracing;
            }
            units.push(unit);
        }
        let request = Request {
            declarations: shared.program.declarations().clone(),
            numbering: None,
            units,
            oversized: entry.oversized,
            level: entry.level,
            osr: entry.entrance.osr(),
            hooks: entry.hooks,
            options: Snapshot::of(&options),
            target: self.requests.target().clone(),
        };
        if trace_jit::watched_in(shared, &entry.body).is_some() {
            return Err(Unusable::Watched);
        }
        shared.injector.check_stored(&request, &entry.body)?;
        Ok(Fit { request, body: entry.body, invalidations: entry.invalidations, has_surplus })
    }

    /// Gives a stored unit this run's bytecode, if that is what it was compiled from.
    fn rebuild(&self, StoredUnit { method, code, profile, marks }: StoredUnit) -> Result<Unit, Unusable> {
        let program = &self.shared.program;
        let present = self.cache.code_digest(program, method).ok_or(Unusable::Damaged)?;
        if present != code {
            return Err(Unusable::Changed(self.shared.name(method).into()));
        }
        let code = program.code(method).expect("it has a digest").clone();
        Ok(Unit { method, code, profile, marks })
    }

    fn adopt(&self, method: &Method, fit: Fit, installer: &Installer) {
        let shared = &*self.shared;
        for unit in &fit.request.units {
            self.requests.profiles.inherit(unit.method, unit.profile.clone());
        }
        let mut history = method.history();
        history.invalidations = history.invalidations.max(fit.invalidations);
        drop(history);
        let published = installer.publish(&fit.request);
        match installer.install(fit.request, published, fit.body, Provenance::Aot) {
            Ok(number) => {
                shared.stats.aot_loaded.add(1);
                shared.log(|| installer.describe(number, None));
            }
            Err(error) => shared.log(|| format!("aot: not loaded: {} ({error})", shared.name(method.id))),
        }
    }

    /// What to store of the compilation with this number, if anything.
    pub fn entry(&self, request: &Request, body: &Body, number: u32) -> Option<Entry> {
        let shared = &*self.shared;
        if !shared.injector.may_store(request) {
            return None;
        }
        let mut units = Vec::new();
        for unit in &request.units {
            units.push(StoredUnit {
                method: unit.method,
                code: self.cache.code_digest(&shared.program, unit.method)?,
                profile: unit.profile.clone(),
                marks: unit.marks.clone(),
            });
        }
        let root = request.root().method;
        Some(Entry {
            tier: shared.config.tier,
            level: request.level,
            entrance: Entrance::from_osr(request.osr),
            number,
            options: digest(&self.requests.options(root, request.level, number)),
            speculate: request.options.passes.speculate,
            invalidations: shared.method(root).history().invalidations,
            record_depth: shared.config.tuning.record_depth,
            hooks: request.hooks,
            units,
            oversized: request.oversized.clone(),
            body: body.clone(),
        })
    }

    pub fn store(&self, entry: Entry) {
        let method = entry.units[0].method;
        match self.cache.write(entry) {
            Ok(()) => self.shared.stats.aot_stored.add(1),
            Err(error) => self.warned.call_once(|| {
                reprise_dump::say(format_args!("cannot store {} in the AOT cache: {error}", self.shared.name(method)));
            }),
        }
    }

    /// Notes the compilations that this run is ending without, so that the next can begin them at once.
    pub fn store_unfinished(&self) {
        let shared = &*self.shared;
        if shared.config.waits_for_compiler() {
            return;
        }
        let mut jobs = Vec::new();
        let mut active = Vec::new();
        for method in shared.known_methods() {
            let history = method.history();
            jobs.extend(history.queued.iter().map(|&entrance| (method.id, entrance)));
            if method.heat() > 0 || !history.queued.is_empty() {
                active.push(method.id);
            }
        }
        if jobs.is_empty() {
            return;
        }
        let profiles = active.into_iter().map(|id| (id, self.requests.profiles.freeze(shared, id))).collect();
        let _ = self.cache.write_unfinished(&Unfinished { jobs, profiles });
    }
}

/// The method may have been edited since the entrance was noted.
fn has_entrance(method: &Method, entrance: Entrance) -> bool {
    match entrance {
        Entrance::Call => true,
        Entrance::Loop(header) => method.code.insts.iter().any(|inst| inst.targets().contains(&header)),
    }
}
