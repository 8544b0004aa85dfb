//! Finds out what a failed guard has met, for the log of events. Deoptimisation itself needs none of this.

use super::instance::Instance;
use crate::engine::FailedGuard;
use reprise_abi::GuardReason;
use reprise_bytecode::{Callee, Inst, MethodId, Operand};
use reprise_jit::{Exit, ExitReason};

/// The body with this number has taken `exit`, by a call that returns to `return_address`.
pub fn report(instance: &Instance, number: usize, exit: &Exit, return_address: u64) {
    let reason = match exit.reason {
        ExitReason::UnseenBlock => GuardReason::UnseenBlock,
        ExitReason::UnseenCase => GuardReason::UnseenCase,
        ExitReason::UnseenTarget => GuardReason::UnseenTarget,
        ExitReason::UnseenValue => GuardReason::UnseenValue,
        ExitReason::Stress | ExitReason::TailCall => return,
    };
    let installed = instance.engine.catalog.body(number).expect("it is running");
    let site = installed.body.site_at((return_address - 1 - installed.code.start) as u32);
    let innermost = &exit.frames[exit.frames.len() - 1];
    let met = if reason == GuardReason::UnseenBlock { None } else { what_it_met(instance, exit) };
    let guard = FailedGuard { body: number, site, method: innermost.method, bci: innermost.bci, reason, met };
    instance.engine.note_failed_guard(&guard);
}

/// The interpreter is about to run the switch or the call again, so the frame state has its operand.
fn what_it_met(instance: &Instance, exit: &Exit) -> Option<u32> {
    let innermost = exit.frames.last()?;
    match &instance.bytecode(innermost.method).insts[innermost.bci.index()] {
        Inst::BrTable { index, .. } => value_of(instance, exit, *index),
        Inst::Call(call) => {
            let reference = match call.callee {
                Callee::Direct(_) => return None,
                Callee::Indirect { table, index, .. } => {
                    instance.store.borrow().table_entry(table, value_of(instance, exit, index)?)?
                }
                Callee::Reference { method, .. } => value_of(instance, exit, method)?,
            };
            let method = MethodId::from_reference(reference)?;
            let exists = method.index() < instance.engine.program.declarations().methods.len();
            exists.then_some(method.0)
        }
        _ => None,
    }
}

/// The transfer slots hold the live registers of each frame in turn, and the operand is of the last.
fn value_of(instance: &Instance, exit: &Exit, operand: Operand) -> Option<u32> {
    let wanted = match operand {
        Operand::Const(value) => return Some(value.bits() as u32),
        Operand::Reg(reg) => reg,
    };
    let mut slot = 0;
    for (depth, frame) in exit.frames.iter().enumerate() {
        let code = instance.bytecode(frame.method);
        for &reg in &frame.live {
            if reg == wanted && depth + 1 == exit.frames.len() {
                return Some(instance.transfer.word(slot) as u32);
            }
            slot += code.words_of(reg).len();
        }
    }
    None
}
