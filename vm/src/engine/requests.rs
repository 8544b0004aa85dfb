//! Freezes the VM's moving state into requests.

use super::method::Method;
use super::profiles::Profiles;
use super::shared::Shared;
use crate::entrance::Entrance;
use reprise_abi::Level;
use reprise_bytecode::{FrozenProfile, MethodId};
use reprise_jit::tuning::Options;
use reprise_jit::{Marks, Request, Snapshot, Target, Unit};
use std::sync::{Arc, OnceLock};

/// Clones share all their state.
#[derive(Clone)]
pub struct Requests {
    shared: Arc<Shared>,
    pub profiles: Arc<Profiles>,
    /// Found out when it is first needed: many runs compile nothing.
    target: Arc<OnceLock<Target>>,
}

impl Requests {
    pub fn new(shared: Arc<Shared>) -> Requests {
        Requests { shared, profiles: Arc::default(), target: Arc::default() }
    }

    pub fn target(&self) -> &Target {
        self.target.get_or_init(Target::host)
    }

    /// What the rules give the compilation with this number.
    pub fn options(&self, method: MethodId, level: Level, number: u32) -> Options {
        let mut options = self.shared.config.options(self.shared.program.declarations(), method, level, number);
        options.backend.fixed_context &= self.shared.space.has_fixed_context();
        options
    }

    /// The request for the compilation with this number.
    pub fn freeze(&self, method: &Method, entrance: Entrance, level: Level, number: u32) -> Request {
        self.shared.note_compiling(method.id, entrance, level, number);
        let mut options = self.options(method.id, level, number);
        if !self.shared.policy().may_speculate(&method.history(), entrance) {
            options.passes.speculate = false;
        }
        self.assemble(method, entrance, level, Snapshot::of(&options))
    }

    fn assemble(&self, method: &Method, entrance: Entrance, level: Level, options: Snapshot) -> Request {
        let shared = &*self.shared;
        let mut request = Request {
            declarations: shared.program.declarations().clone(),
            numbering: None,
            units: vec![self.unit(method.id, level)],
            oversized: Vec::new(),
            level,
            osr: entrance.osr(),
            hooks: shared.config.hooks.is_some(),
            options,
            target: self.target().clone(),
        };
        let depth = shared.config.tuning.record_depth;
        reprise_jit::gather(&mut request, &shared.program, depth, &|callee| self.unit(callee, level));
        request
    }

    /// An old request as it would be made now, as the compilation with this number.
    ///
    /// A dump asks for this, perhaps while a crashed thread holds one of the engine's locks. So it looks at neither
    /// the method's history nor the profiles of earlier runs.
    pub fn refresh(&self, old: &Request, number: u32) -> Option<Request> {
        let method = self.shared.known_method(old.root().method)?;
        let mut options = self.options(method.id, old.level, number);
        options.passes.speculate &= old.options.passes.speculate;
        let options = Snapshot::without_lock(&options);
        let of_this_run = Requests { profiles: Arc::default(), ..self.clone() };
        Some(of_this_run.assemble(method, Entrance::from_osr(old.osr), old.level, options))
    }

    fn unit(&self, method: MethodId, level: Level) -> Unit {
        let shared = &*self.shared;
        let code = shared.program.code(method).expect("only a method with code is a unit").clone();
        let profile = if level == Level::Hot { self.profiles.freeze(shared, method) } else { FrozenProfile::default() };
        let marks = Marks { traced: shared.is_traced(method), ..shared.injector.marks(method) };
        Unit { method, code, profile, marks }
    }
}
