//! What every part of the engine works on: the program, its set-up, and the state of its methods.

use super::meter::Meter;
use super::method::Method;
use super::narrator::Narrator;
use super::policy::Policy;
use super::stats::Stats;
use crate::config::Config;
use crate::injection::Injector;
use crate::space::Space;
use reprise_bytecode::{MethodId, Pattern, Program};
use reprise_stack::Catalog;
use std::borrow::Cow;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

pub struct Shared {
    pub config: Config,
    pub program: Arc<Program>,
    pub space: Arc<Space>,
    /// Every body that was ever installed.
    pub catalog: Arc<Catalog>,
    pub stats: Stats,
    pub(crate) injector: Injector,
    pub(super) narrator: Narrator,
    pub(crate) meter: Option<Meter>,
    /// Beside the one that runs the program.
    pub(super) spare_cores: usize,
    methods: Box<[OnceLock<Arc<Method>>]>,
}

impl Shared {
    pub(super) fn new(config: Config, program: Arc<Program>, space: Arc<Space>, catalog: Arc<Catalog>) -> Shared {
        let injector = Injector {
            declarations: program.declarations().clone(),
            faults: config.faults.clone(),
            miscompiles: config.miscompiles.clone(),
        };
        let methods = program.declarations().method_ids().map(|_| OnceLock::new()).collect();
        let meter = Meter::new(&config.tuning);
        Shared {
            config,
            program,
            space,
            catalog,
            stats: Stats::default(),
            injector,
            narrator: Narrator::default(),
            meter,
            spare_cores: std::thread::available_parallelism().map_or(0, |cores| cores.get() - 1),
            methods,
        }
    }

    /// The state of a method that has code, made on first use.
    pub(crate) fn method(&self, id: MethodId) -> &Arc<Method> {
        self.methods[id.index()].get_or_init(|| {
            let code = self.program.code(id).expect("a host function is neither interpreted nor compiled");
            let method = Method::new(id, code.clone());
            self.space.cell(id.into()).profile.store(method.counters.as_ptr() as u64, Relaxed);
            self.catalog.publish_lines(id);
            Arc::new(method)
        })
    }

    /// The state of a method, if it has been needed.
    pub(super) fn known_method(&self, id: MethodId) -> Option<&Arc<Method>> {
        self.methods[id.index()].get()
    }

    pub(super) fn known_methods(&self) -> impl Iterator<Item = &Arc<Method>> {
        self.methods.iter().filter_map(OnceLock::get)
    }

    pub(crate) fn policy(&self) -> Policy<'_> {
        // A run that waits for the compiler must take the same course on every machine.
        let shares_core = self.spare_cores == 0 && !self.config.waits_for_compiler();
        Policy { tuning: &self.config.tuning, tier: self.config.tier, stress: self.config.stress, shares_core }
    }

    pub fn name(&self, method: MethodId) -> Cow<'_, str> {
        self.program.declarations().display_name(method)
    }

    /// Whether `--trace-methods` names the method.
    pub(crate) fn is_traced(&self, method: MethodId) -> bool {
        self.matches(&self.config.trace_methods, method)
    }

    /// Whether `--trace-jit` names the method.
    pub(super) fn is_watched(&self, method: MethodId) -> bool {
        self.matches(&self.config.trace_jit, method)
    }

    /// Whether `--compile-only` leaves the method out.
    pub(super) fn is_excluded(&self, method: MethodId) -> bool {
        self.config.compile_only.is_some() && !self.matches(&self.config.compile_only, method)
    }

    fn matches(&self, pattern: &Option<Pattern>, method: MethodId) -> bool {
        pattern.as_ref().is_some_and(|pattern| pattern.matches(self.program.declarations(), method))
    }

    /// Says a line under `--verbose`. Otherwise the line is not even made.
    pub(crate) fn log(&self, line: impl FnOnce() -> String) {
        if self.config.verbose {
            self.narrator.say(self.catalog.log.now(), &line());
        }
    }
}
