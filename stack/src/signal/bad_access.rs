//! A fault in the heap that is no access through null comes from a bad reference. This runs in the signal handler.

use super::delivery::Delivery;
use crate::bad_reference::HeapRecord;
use crate::cause::Cause;
use crate::identity::Identity;
use crate::memory::{Live, Memory};
use nix::sys::signal::Signal;

const MEMORY: Live = Live::HANDLED;

/// Gives such a crash its cause. With `verify-heap` the fault is one of the verifier's checks, so it becomes an abort.
pub fn recognise(delivery: &mut Delivery) {
    let Some(record) = record_of_bad_access(delivery) else { return };
    Cause::BadReference.announce();
    if record.is_verified() {
        delivery.signal = Signal::SIGABRT;
    }
}

fn record_of_bad_access(delivery: &Delivery) -> Option<HeapRecord> {
    if delivery.signal != Signal::SIGSEGV {
        return None;
    }
    let guest = Identity::current().guest()?;
    let record = HeapRecord::read(&MEMORY, &MEMORY.read(guest.image)?)?;
    record.place_of_fault(delivery.fault_address()?)?;
    Some(record)
}
