//! The places at run time where `--crash-in` can strike.

use super::Runtime;
use crate::injection::{HANG_TIME, Injection};
use reprise_abi::Registers;
use reprise_bytecode::MethodId;
use reprise_dump::Watchdog;
use reprise_dump::walk::walk_current;
use reprise_jit::fault::{Kind, Place};

/// A program may rightly run for ever, so no watchdog looks after this thread unless a hang is injected.
pub fn strike(kind: Kind) -> ! {
    let _watchdog = (kind == Kind::Hang).then(Watchdog::aborting).inspect(|watchdog| watchdog.arm(HANG_TIME));
    kind.strike()
}

impl Runtime {
    /// Compiled code counts down to its own fault.
    pub(super) fn arm_body_fault(&self) {
        if let Some(injection) = self.engine.config.faults.iter().find(|injection| injection.fault.place.is_in_code()) {
            let context = self.ctx.context();
            // SAFETY: no code runs yet.
            unsafe {
                ((*context).fault_countdown, (*context).fault_address) =
                    (injection.after, injection.fault.kind.bad_address())
            };
        }
    }

    pub(super) fn reach(&self, place: Place, method: MethodId) {
        let declarations = self.engine.program.declarations();
        let here = self.engine.config.faults.iter().filter(|injection| injection.is_at(place, declarations, method));
        here.for_each(|injection| self.strike_if_due(injection, method));
    }

    /// The pattern may name the host function or the method that calls it.
    pub(super) fn reach_host(&self, host: MethodId) {
        for injection in self.engine.config.faults.iter().filter(|injection| injection.fault.place == Place::Host) {
            let mut caller = None;
            walk_current(Registers::default(), |frame| caller = caller.or(frame.bci.and(frame.callee.method())));
            let named = |&method: &MethodId| injection.methods.matches(self.engine.program.declarations(), method);
            if [host].iter().chain(&caller).any(named) {
                self.strike_if_due(injection, caller.unwrap_or(host));
            }
        }
    }

    fn strike_if_due(&self, injection: &Injection, method: MethodId) {
        if injection.reach() {
            injection.holding.into_iter().for_each(|lock| self.engine.seize(lock, method));
            strike(injection.fault.kind);
        }
    }
}
