//! The engine's use of the AOT cache: which stored body a run may have, and what it leaves for the next run.
//!
//! A body is loaded on the application thread when its method is first needed, without waiting for heat. Its request
//! is rebuilt with the stored profile, so it replays like any other. Compile threads do the storing.

use super::method::Method;
use super::{Engine, lock};
use crate::Tier;
use crate::aot::{Cache, Entry, Name, StoredUnit, Unfinished, Unusable, digest};
use crate::config::Config;
use reprise_abi::{ProfileLayout, Span};
use reprise_bytecode::{Bci, MethodId, Program};
use reprise_dump::Provenance;
use reprise_jit::fault::{Kind, Place};
use reprise_jit::{Body, Marks, Request, Snapshot, Target, Unit};
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, Once};

pub struct Stored {
    cache: Cache,
    /// The entrances that the cache has been asked for.
    tried: Mutex<BTreeSet<(MethodId, Option<Bci>)>>,
    /// What the last run had no time for.
    unfinished: Vec<(MethodId, Option<Bci>)>,
    /// The profiles of earlier runs. Loaded bodies count nothing, so without these a body's replacement would know
    /// only what has happened since its guards began to fail.
    profiles: Mutex<HashMap<MethodId, Vec<Arc<[u32]>>>>,
    warned: Once,
}

/// A stored body that this run may use.
struct Fit {
    request: Request,
    body: Body,
    invalidations: u32,
    /// Whether it has tracing or hooks that this run does not need.
    surplus: bool,
    /// Whether it lacks the fault that is due on entry to it, and is to get it from [`withhold_execution`].
    doomed: bool,
}

/// Whether compilations happen that nothing waits for.
fn compiles_in_background(config: &Config) -> bool {
    config.tier == Tier::Auto && !config.sync
}

impl Stored {
    pub(super) fn open(config: &Config, program: &Program) -> std::io::Result<Option<Stored>> {
        let Some(folder) = config.aot_cache.as_ref().filter(|_| config.tier != Tier::Interp) else { return Ok(None) };
        let cache = Cache::open(folder, program, &Target::host(), &config.variant())?;
        let Unfinished { jobs, profiles } =
            compiles_in_background(config).then(|| cache.take_unfinished()).flatten().unwrap_or_default();
        let profiles = Mutex::new(profiles.into_iter().map(|(id, profile)| (id, vec![profile.into()])).collect());
        Ok(Some(Stored { cache, tried: Mutex::default(), unfinished: jobs, profiles, warned: Once::new() }))
    }

    /// Raises each counter of `live` to the highest that an earlier run had.
    pub(super) fn inherit(&self, program: &Program, method: MethodId, live: Arc<[u32]>) -> Arc<[u32]> {
        let Some(earlier) = lock(&self.profiles).get(&method).cloned() else { return live };
        let counters = program.code(method).map_or(0, |code| ProfileLayout::new(code).counters());
        // A profile from before an edit may fit by chance. That can cost speed, but never correctness.
        let fitting = earlier.iter().chain([&live]).filter(|profile| profile.len() == counters);
        let highest = |a: Arc<[u32]>, b: Arc<[u32]>| a.iter().zip(&*b).map(|(&a, &b)| a.max(b)).collect();
        fitting.cloned().reduce(highest).unwrap_or(live)
    }
}

impl Engine {
    /// Installs the method's stored body for calls and, if it is about to be `interpreted`, those for its loops.
    pub fn load_stored(self: &Arc<Self>, method: &Arc<Method>, interpreted: bool) {
        // `compile-limit` and `compilation=` count on every body being compiled in its turn.
        let Some(stored) = self.stored.as_ref().filter(|_| self.may_compile(method) && !self.config.counts_turns())
        else {
            return;
        };
        let names = stored.cache.names(method.id);
        let unfinished = || stored.unfinished.iter().filter(|(id, _)| *id == method.id).map(|&(_, osr)| osr);
        let entrances = names.iter().map(|name| name.osr).chain(unfinished());
        for osr in entrances.filter(|osr| interpreted || osr.is_none()) {
            if !lock(&stored.tried).insert((method.id, osr)) {
                continue;
            }
            let fit = self.best_fit(stored, names.iter().filter(|name| name.osr == osr));
            let improvable = fit.as_ref().is_some_and(|fit| fit.surplus) || unfinished().any(|other| other == osr);
            fit.into_iter().for_each(|fit| self.adopt(stored, method, fit));
            let is_target = |bci| method.code.insts.iter().any(|inst| inst.targets().contains(&bci));
            if improvable && compiles_in_background(&self.config) && osr.is_none_or(is_target) {
                self.submit(method, method.bodies(), osr);
            }
        }
    }

    fn best_fit<'a>(&self, stored: &Stored, names: impl Iterator<Item = &'a Name>) -> Option<Fit> {
        let mut second_best = None;
        for &name in names {
            match stored.cache.read(name).and_then(|entry| self.judge(&stored.cache, entry)) {
                Ok(fit) if fit.surplus => second_best = second_best.or(Some(fit)),
                Ok(fit) => return Some(fit),
                Err(reason) => {
                    self.stats.aot_rejected.add(1);
                    let osr = name.osr.map(|bci| format!(" (OSR at {bci})")).unwrap_or_default();
                    self.log(format_args!("aot: rejected {}{osr}: {reason}", self.name(name.method)));
                }
            }
        }
        second_best
    }

    /// Rebuilds the entry's request, unless its code is stale or lacks something that this run needs.
    fn judge(&self, cache: &Cache, entry: Entry) -> Result<Fit, Unusable> {
        let Entry { tier, level, osr, number, speculate, invalidations, hooks, body, oversized, .. } = entry;
        let (config, declarations, root) = (&self.config, self.program.declarations(), entry.units[0].method);
        let mut options = self.options(root, level, number);
        if tier != config.tier.to_string() {
            return Err(Unusable::Tier(tier));
        } else if digest(&options) != entry.options {
            return Err(Unusable::Options);
        } else if config.hooks.is_some() && !hooks {
            return Err(Unusable::LacksHooks);
        } else if config.trace_jit.as_ref().is_some_and(|pattern| pattern.matches(declarations, root)) {
            return Err(Unusable::Watched);
        }
        options.passes.speculate = speculate;

        let (mut units, mut surplus, mut doomed) = (Vec::new(), hooks && config.hooks.is_none(), false);
        for StoredUnit { method, code, profile, marks } in entry.units {
            let name = || self.name(method).into_owned();
            if cache.code_digest(&self.program, method).ok_or(Unusable::Damaged)? != code {
                return Err(Unusable::Changed(name()));
            }
            // The planner may have looked at a method and left it out.
            if body.scopes.iter().any(|scope| scope.method == method) {
                let needed = self.marks(method);
                if needed.traced && !marks.traced {
                    return Err(Unusable::LacksTracing(name()));
                } else if self.is_compiler_fault_aimed_at(method, method == root) {
                    return Err(Unusable::Watched);
                } else if method == root && marks.faults.is_empty() && self.is_segv_on_entry(&needed, osr) {
                    doomed = true;
                } else if (&marks.faults, marks.miscompile) != (&needed.faults, needed.miscompile) {
                    return Err(Unusable::Faults(name()));
                }
                surplus |= marks.traced && !needed.traced;
            }
            let code = self.program.code(method).expect("it has a digest").clone();
            units.push(Unit { method, code, profile: profile.into(), marks });
        }
        let (declarations, options, target) = (declarations.clone(), Snapshot::of(&options), self.target().clone());
        let request = Request { declarations, numbering: None, units, oversized, level, osr, hooks, options, target };
        Ok(Fit { request, body, invalidations, surplus, doomed })
    }

    fn is_compiler_fault_aimed_at(&self, method: MethodId, is_root: bool) -> bool {
        self.config.faults.iter().any(|injection| {
            let place = injection.fault.place;
            (place == Place::Inline || is_root && place.is_in_compiler())
                && injection.methods.matches(self.program.declarations(), method)
        })
    }

    /// Whether all that `needed` asks for is a SIGSEGV as soon as this entrance is taken.
    fn is_segv_on_entry(&self, needed: &Marks, osr: Option<Bci>) -> bool {
        let mut in_code = self.config.faults.iter().filter(|injection| injection.fault.place.is_in_code());
        matches!(&needed.faults[..], [fault] if fault.kind == Kind::Segv && (fault.place == Place::Body || osr.is_some()))
            && needed.miscompile.is_none()
            && in_code.all(|injection| injection.after == 1)
    }

    fn adopt(&self, stored: &Stored, method: &Method, Fit { request, body, invalidations, doomed, .. }: Fit) {
        for unit in request.units.iter().filter(|unit| !unit.profile.is_empty()) {
            lock(&stored.profiles).entry(unit.method).or_default().push(unit.profile.clone());
        }
        let mut bodies = method.bodies();
        bodies.invalidations = bodies.invalidations.max(invalidations);
        drop(bodies);
        match self.install(request, body, Provenance::Aot) {
            Ok(number) => {
                self.stats.aot_loaded.add(1);
                self.log(format_args!("{}", self.describe(number)));
                self.catalog.body(number).filter(|_| doomed).inspect(|installed| withhold_execution(installed.code));
            }
            Err(refusal) => self.log(format_args!("aot: not loaded: {} ({refusal})", self.name(method.id))),
        }
    }

    /// What to store of the compilation with this number, unless there is no cache or the code is wrong on purpose.
    pub(super) fn entry(&self, request: &Request, body: &Body, number: u32) -> Option<Entry> {
        let (cache, root) = (&self.stored.as_ref()?.cache, request.root().method);
        let unit = |Unit { method, profile, marks, .. }: &Unit| {
            let sound = marks.miscompile.is_none() && marks.faults.iter().all(|fault| fault.place.is_in_code());
            let code = cache.code_digest(&self.program, *method).filter(|_| sound)?;
            Some(StoredUnit { method: *method, code, profile: profile.to_vec(), marks: marks.clone() })
        };
        Some(Entry {
            tier: self.config.tier.to_string(),
            level: request.level,
            osr: request.osr,
            number,
            options: digest(&self.options(root, request.level, number)),
            speculate: request.options.passes.speculate,
            hooks: request.hooks,
            units: request.units.iter().map(unit).collect::<Option<Vec<StoredUnit>>>()?,
            oversized: request.oversized.clone(),
            body: body.clone(),
            invalidations: self.method(root)?.bodies().invalidations,
        })
    }

    pub(super) fn store(&self, entry: Entry) {
        let (Some(stored), method) = (&self.stored, entry.units[0].method) else { return };
        match stored.cache.write(entry) {
            Ok(()) => self.stats.aot_stored.add(1),
            Err(error) => stored.warned.call_once(|| {
                reprise_dump::say(format_args!("cannot store {} in the AOT cache: {error}", self.name(method)))
            }),
        }
    }

    /// Notes the compilations that this run is ending without, so that the next can begin them at once.
    pub fn store_unfinished(&self) {
        let Some(stored) = self.stored.as_ref().filter(|_| compiles_in_background(&self.config)) else { return };
        let methods = || self.methods.iter().filter_map(|method| method.get());
        let mut jobs = Vec::new();
        for method in methods() {
            let bodies = method.bodies();
            jobs.extend(bodies.entrances.iter().filter(|way| way.queued).map(|way| (method.id, way.osr)));
        }
        if !jobs.is_empty() {
            let profile = |method: &Arc<Method>| (method.id, self.profile(method.id).to_vec());
            let wanted = |method: &&Arc<Method>| method.heat() > 0 || jobs.iter().any(|&(id, _)| id == method.id);
            let profiles = methods().filter(wanted).map(profile).collect();
            let _ = stored.cache.write_unfinished(&Unfinished { jobs, profiles });
        }
    }
}

/// Makes a body's first instruction fault, and leaves its bytes as they are: so `--crash-in` can strike in a body that
/// was stored without a fault, and the replay still compares the very code that was loaded.
#[expect(unsafe_code)]
fn withhold_execution(code: Span) {
    // SAFETY: no other body has these pages, and the crash is what was asked for.
    let _ = unsafe { region::protect(code.start as *const u8, code.len as usize, region::Protection::READ) };
}
