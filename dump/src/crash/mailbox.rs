//! Where incidents wait for the agent. Each stays on the stack of its thread, and a mailbox points to it.
#![expect(unsafe_code)]

use super::futex::EventCount;
use super::incident::Incident;
use reprise_stack::root::ROOT;
use std::ptr::null_mut;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::SeqCst;

/// An incident that waits for the agent.
pub struct Pending {
    pub incident: Incident,
    pub is_fatal: bool,
}

/// The first is kept for the crash that leads.
static MAILBOXES: [AtomicPtr<Pending>; 64] = [const { AtomicPtr::new(null_mut()) }; _];
static POSTED: EventCount = EventCount::new();
static RELEASED: EventCount = EventCount::new();

impl Pending {
    /// Whether this is the crash that the process will die of.
    pub fn leads(&self) -> bool {
        self.is_fatal && ROOT.fault.is_of_thread(self.incident.tid)
    }

    fn address(&self) -> *mut Pending {
        std::ptr::from_ref(self).cast_mut()
    }

    /// Returns false if every mailbox is taken.
    ///
    /// # Safety
    /// `self` stays where it is until it has been released, or until the process ends.
    pub unsafe fn post(&self) -> bool {
        let first = if self.leads() { 0 } else { 1 };
        for mailbox in &MAILBOXES[first..] {
            if mailbox.compare_exchange(null_mut(), self.address(), SeqCst, SeqCst).is_ok() {
                POSTED.notify();
                return true;
            }
        }
        false
    }

    pub fn wait_until_released(&self) {
        loop {
            let count = RELEASED.count();
            if MAILBOXES.iter().all(|mailbox| mailbox.load(SeqCst) != self.address()) {
                return;
            }
            RELEASED.wait(count, None);
        }
    }
}

/// Lets an incident's thread go on, or for a crash takes it off the list. The incident may be gone when this returns.
pub fn release(pending: *const Pending) {
    for mailbox in &MAILBOXES {
        if mailbox.compare_exchange(pending.cast_mut(), null_mut(), SeqCst, SeqCst).is_ok() {
            break;
        }
    }
    RELEASED.notify();
}

pub fn is_empty() -> bool {
    MAILBOXES.iter().all(|mailbox| mailbox.load(SeqCst).is_null())
}

/// For the agent alone, which may use the result until it releases it.
pub fn find(is_wanted: impl Fn(&Pending) -> bool) -> Option<&'static Pending> {
    // SAFETY: by the contract of `post`.
    let mut waiting = MAILBOXES.iter().filter_map(|mailbox| unsafe { mailbox.load(SeqCst).as_ref() });
    waiting.find(|pending| is_wanted(pending))
}

/// As [`find`], but sleeps until there is one.
pub fn wait_for(is_wanted: impl Fn(&Pending) -> bool) -> &'static Pending {
    loop {
        let count = POSTED.count();
        if let Some(pending) = find(&is_wanted) {
            return pending;
        }
        POSTED.wait(count, None);
    }
}
