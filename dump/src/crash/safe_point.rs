//! Decides whether a step that is out of time can be left where it is.
//!
//! Leaving a step runs no destructor. If the thread were inside `malloc`, or inside anything else of the C library's
//! that takes a lock, that lock would stay taken, and a process that runs on would hang later and elsewhere.
#![expect(unsafe_code)]

use super::{arena, ending};
use reprise_stack::arch::SystemCall;
use reprise_stack::signal::{Delivery, live_memory};

/// The calls in which a step may wait for ever, and which the kernel begins again after a signal. Others fail then.
const WAITING_CALLS: [i64; 7] = [
    libc::SYS_futex,
    libc::SYS_read,
    libc::SYS_write,
    libc::SYS_writev,
    libc::SYS_recvfrom,
    libc::SYS_sendto,
    libc::SYS_openat,
];

unsafe extern "C" {
    /// The linker puts these at the start of the file that holds this code, and at the end of its code.
    static __ehdr_start: u8;
    static etext: u8;
}

pub fn may_leave(delivery: &Delivery) -> bool {
    // Another global allocator may be linked into this very file, where a PC does not give it away.
    let holds_no_lock = arena::is_in_use() && is_our_code(delivery.at().pc);
    ending::is_crashing() || holds_no_lock || is_waiting(delivery)
}

fn is_our_code(pc: u64) -> bool {
    let start = &raw const __ehdr_start as u64;
    let end = &raw const etext as u64;
    (start..end).contains(&pc)
}

fn is_waiting(delivery: &Delivery) -> bool {
    match delivery.system_call(live_memory()) {
        Some(SystemCall::Interrupted) => true,
        Some(SystemCall::Next(number)) => WAITING_CALLS.contains(&number),
        None => false,
    }
}
