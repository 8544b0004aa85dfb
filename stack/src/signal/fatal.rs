//! The handler of fatal signals: it tells a trap from a crash, and our crash from somebody else's.

use super::delivery::{Delivery, Handler, handle};
use super::{bad_access, trap};
use crate::arch;
use crate::identity::{Identity, thread_id};
use crate::memory::Live;
use crate::root::{Crash, FATAL_SIGNALS, ROOT};
use nix::sys::signal::{SigSet, Signal};
use std::sync::{Once, OnceLock};

static CRASH_HANDLER: OnceLock<Handler> = OnceLock::new();

pub fn fatal_signals() -> SigSet {
    SigSet::from_iter(FATAL_SIGNALS)
}

/// All but SIGINT and SIGTERM: a thread may wait long in a handler, and be the only one that can take those two.
pub fn blocked_in_handlers() -> SigSet {
    let mut blocked = SigSet::all();
    blocked.remove(Signal::SIGINT);
    blocked.remove(Signal::SIGTERM);
    blocked
}

/// The first call is not for signal handlers.
pub fn install() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let mut blocked = blocked_in_handlers();
        for signal in FATAL_SIGNALS {
            blocked.remove(signal);
        }
        for signal in FATAL_SIGNALS {
            handle(signal, blocked, on_fatal);
        }
    });
}

/// The memory of this process. It needs the handler, which is installed if it was not.
pub fn live_memory() -> Live {
    install();
    Live::HANDLED
}

/// Has `handler` take every fatal signal that is no trap, on any thread, in place of [`pass_on_or_die`]. Only the first
/// call counts. Not for signal handlers.
pub fn set_crash_handler(handler: Handler) {
    CRASH_HANDLER.get_or_init(|| handler);
    install();
}

fn on_fatal(delivery: &mut Delivery) {
    let is_fault = delivery.fault_address().is_some();
    if is_fault && (arch::recover_probe(delivery.context) || trap::catch(delivery)) {
        return;
    }
    bad_access::recognise(delivery);
    match CRASH_HANDLER.get() {
        Some(handler) => handler(delivery),
        None => pass_on_or_die(delivery),
    }
}

/// What becomes of a crash that nobody reports.
pub fn pass_on_or_die(delivery: &mut Delivery) {
    if Identity::current().role.is_some() {
        record_for_the_core(delivery);
    } else if delivery.pass_on() {
        return;
    }
    delivery.die_on_return(delivery.signal);
}

/// Not inlined, so that a fault that is none of ours takes little of a small alternate stack.
#[inline(never)]
fn record_for_the_core(delivery: &Delivery) {
    ROOT.claim(Crash {
        tid: thread_id(),
        signal: delivery.signal,
        address: delivery.fault_address(),
        at: delivery.at(),
        registers: Some(arch::general_registers(delivery.context)),
        cause: delivery.cause().as_ref(),
    });
}
