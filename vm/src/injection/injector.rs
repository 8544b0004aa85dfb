//! Plants faults in requests, and strikes on the application thread.
#![expect(unsafe_code)]

use super::spec::{Injection, Locks};
use crate::aot::Unusable;
use crate::digest::digest;
use crate::entrance::Entrance;
use reprise_abi::{Ctx, Registers};
use reprise_bytecode::{Declarations, MethodId, Pattern};
use reprise_jit::fault::{Fault, Kind, Miscompile, Place, has_instruction};
use reprise_jit::{Body, Marks, NoTrace, Request, Unit};
use reprise_stack::Watchdog;
use reprise_stack::walk::walk_current;
use std::sync::Arc;
use std::time::Duration;

/// How long an injected hang lasts before a watchdog ends it with SIGABRT.
pub const HANG_TIME: Duration = Duration::from_secs(1);

pub struct Injector {
    pub declarations: Arc<Declarations>,
    pub faults: Vec<Injection>,
    pub miscompiles: Vec<(Miscompile, Pattern)>,
}

impl Injector {
    /// Compiled code counts down to its own fault.
    pub fn context_made(&self, ctx: Ctx) {
        let Some(injection) = self.in_code().next() else {
            return;
        };
        // SAFETY: the context is live, and no code has run with it.
        let context = unsafe { &mut *ctx.context() };
        context.fault_countdown = injection.after;
        context.fault_address = injection.fault.kind.bad_address();
    }

    pub fn watches_entry(&self, method: MethodId) -> bool {
        self.at(Place::Interp).any(|injection| self.aims_at(injection, method))
    }

    /// The application thread is at a place outside compiled code. For [`Place::Host`], `method` is the host function.
    pub fn reach(&self, place: Place, method: MethodId, locks: &dyn Locks) {
        let is_host = place == Place::Host;
        for injection in self.at(place) {
            // The pattern may name a host function or the method that calls it.
            let running = if is_host { innermost_method().unwrap_or(method) } else { method };
            let is_aimed_at = self.aims_at(injection, method) || self.aims_at(injection, running);
            if is_aimed_at && injection.reach() {
                if let Some(lock) = injection.holding {
                    locks.seize(lock, running);
                }
                strike(injection.fault.kind);
            }
        }
    }

    /// The marks that the method has in every request.
    pub fn marks(&self, method: MethodId) -> Marks {
        let faults = self.in_code().filter(|injection| self.aims_at(injection, method));
        let miscompile = self.miscompiles.iter().find(|(_, pattern)| pattern.matches(&self.declarations, method));
        Marks {
            traced: false,
            faults: faults.map(|injection| injection.fault.clone()).collect(),
            miscompile: miscompile.map(|(how, _)| *how),
        }
    }

    /// A digest of the marks in code that may be stored. Such bodies are kept apart by it.
    pub fn variant(&self) -> u128 {
        let planted: Vec<_> = self.in_code().map(|injection| (&injection.fault, &injection.methods)).collect();
        digest(&planted)
    }

    /// The faults become part of the request, so a replay meets them too.
    pub fn compiling(&self, request: &mut Request) {
        let mut due = Vec::new();
        for injection in self.in_compiler() {
            if let Some(unit) = self.carrier(injection, request)
                && injection.reach()
            {
                due.push((unit, injection.fault.clone()));
            }
        }
        for (unit, fault) in due {
            request.units[unit].marks.faults.push(fault);
        }
    }

    /// Code that is wrong on purpose must not outlive its run.
    pub fn may_store(&self, request: &Request) -> bool {
        request.units.iter().all(|Unit { marks, .. }| {
            marks.miscompile.is_none() && marks.faults.iter().all(|fault| fault.place.is_in_code())
        })
    }

    /// Whether a body from the AOT cache has the faults that this run asks for.
    pub fn check_stored(&self, request: &Request, body: &Body) -> Result<(), Unusable> {
        let entrance = Entrance::from_osr(request.osr);
        for Unit { method, marks, .. } in request.units.iter().filter(|unit| body.has_code_of(unit.method)) {
            if self.in_compiler().any(|injection| self.aims_at(injection, *method)) {
                return Err(Unusable::Watched);
            }
            let needed = self.marks(*method);
            let is_marked_alike = marks.faults == needed.faults && marks.miscompile == needed.miscompile;
            let is_root = *method == request.root().method;
            let can_be_mended = is_root && self.lacks_only_segv_on_entry(*method, entrance, marks);
            if !is_marked_alike && !can_be_mended {
                return Err(Unusable::OtherMarks(self.declarations.display_name(*method).into()));
            }
        }
        Ok(())
    }

    fn at(&self, place: Place) -> impl Iterator<Item = &Injection> {
        self.faults.iter().filter(move |injection| injection.fault.place == place)
    }

    fn in_code(&self) -> impl Iterator<Item = &Injection> {
        self.faults.iter().filter(|injection| injection.fault.place.is_in_code())
    }

    fn in_compiler(&self) -> impl Iterator<Item = &Injection> {
        self.faults.iter().filter(|injection| injection.fault.place.is_in_compiler())
    }

    fn aims_at(&self, injection: &Injection, method: MethodId) -> bool {
        injection.methods.matches(&self.declarations, method)
    }

    /// The index of the unit that is to carry the fault, if this compilation reaches the fault's place. The pattern
    /// may name the method that is compiled, or one that is inlined into it.
    fn carrier(&self, injection: &Injection, request: &Request) -> Option<usize> {
        let Fault { place, instruction, .. } = &injection.fault;
        if !comes_to(place, request) {
            return None;
        }
        // Up to the last pass, a fault goes by the bytecode of the method that carries it.
        let is_before_lowering = matches!(place, Place::Baseline | Place::Inline | Place::Pass(_));
        let meets_instruction = |unit: &Unit| match instruction {
            None => true,
            Some(mnemonic) if is_before_lowering => unit.code.insts.iter().any(|inst| inst.mnemonic() == mnemonic),
            Some(mnemonic) => has_instruction(&reprise_jit::preview(request, &mut NoTrace).graph, mnemonic),
        };
        let is_aimed_at = |unit: &Unit| self.aims_at(injection, unit.method) && meets_instruction(unit);
        if is_aimed_at(request.root()) {
            return Some(0);
        }
        if !request.units.iter().any(is_aimed_at) {
            return None;
        }
        // A compilation is a pure function, so a trial tells what the real one will inline.
        let trial = reprise_jit::compile(request, &mut NoTrace).ok()?;
        let inlined = request.units.iter().position(|unit| is_aimed_at(unit) && trial.has_code_of(unit.method))?;
        // After the passes there is one body, and it is the root's.
        Some(if is_before_lowering { inlined } else { 0 })
    }

    /// Whether a stored body lacks only a SIGSEGV on entry, which its installation can arrange. Its bytes stay as they
    /// are, so the replay still compares the very code that was loaded.
    pub fn lacks_only_segv_on_entry(&self, method: MethodId, entrance: Entrance, stored: &Marks) -> bool {
        let needed = self.marks(method);
        let [fault] = &needed.faults[..] else {
            return false;
        };
        let is_on_entry = fault.place == Place::Body || entrance != Entrance::Call;
        stored.faults.is_empty()
            && is_on_entry
            && fault.kind == Kind::Segv
            && needed.miscompile.is_none()
            && self.in_code().all(|injection| injection.after == 1)
    }
}

/// Whether a compilation of the request comes to this place in the compiler.
fn comes_to(place: &Place, request: &Request) -> bool {
    if request.is_baseline() != (*place == Place::Baseline) {
        return false;
    }
    match place.pass() {
        Some(pass) => pass.runs.at(request.level) && !request.options.left_out.contains(pass.name),
        None => true,
    }
}

/// The innermost method on this thread's stack that runs bytecode.
fn innermost_method() -> Option<MethodId> {
    let mut innermost = None;
    walk_current(Registers::default(), |frame| {
        if innermost.is_none() && frame.bci.is_some() {
            innermost = frame.callee.method();
        }
    });
    innermost
}

/// A program may rightly run for ever, so no watchdog looks after its thread unless a hang is injected.
pub fn strike(kind: Kind) -> ! {
    if kind == Kind::Hang {
        let watchdog = Watchdog::aborting();
        watchdog.arm(HANG_TIME);
        kind.strike()
    }
    kind.strike()
}
