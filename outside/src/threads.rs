//! Chooses the threads that a dump of another process is about, and describes them as the agent would.

use crate::descriptor::{Attachment, Crash, Progress, Root};
use crate::error::Error;
use crate::native::NativeThread;
use crate::registers::guest_registers;
use reprise_dump::agent::Event;
use reprise_dump::writer::{Compiling, Thread};
use reprise_dump::{Failure, FailureCause};
use reprise_stack::archive::Build;
use reprise_stack::root::FATAL_SIGNALS;
use reprise_stack::walk::{Guest, Memory, Symbols};
use reprise_stack::{Role, Signal};

/// After a crash on one of the VM's threads, that one alone. Otherwise all that were at work, the most telling first.
pub fn threads_to_dump<M: Memory>(memory: &M, root: &Root<M>, natives: &[NativeThread]) -> Result<Vec<Thread>, Error> {
    let mut finder = Finder { memory, natives, build: root.build(), attached: root.threads().collect(), crash: None };
    finder.crash = root.crash().filter(|crash| natives.is_empty() || finder.exists(crash.tid));
    if let Some(crash) = &finder.crash {
        return Ok(vec![finder.crashed(crash)]);
    }

    let mut threads = finder.of_the_vms();
    if let Some(crashed) = finder.crashed_unseen() {
        if crashed.role.is_some() {
            return Ok(vec![crashed]);
        }
        threads.insert(0, crashed);
    }
    let Some(lead) = threads.first_mut() else { return Err(Error::Idle) };
    if let Some((_, signal)) = finder.signalled()
        && lead.failure.is_none()
    {
        lead.event = Event::VmStop;
        lead.cause = Some(signal.to_string());
    }
    // The first stays even if it is idle, for its VM's log.
    let lead = lead.tid;
    threads.retain(|thread| thread.tid == lead || thread.guest.is_some() || thread.compiling.is_some());
    Ok(threads)
}

/// The same thread as one that has crashed.
fn dying(thread: Thread, signal: Signal, cause: Option<String>) -> Thread {
    let failure = Failure {
        phase: thread.compiling.map(|compiling| compiling.phase),
        signal,
        cause: FailureCause::from_text(cause.as_deref().unwrap_or_default()),
        pc: None,
    };
    Thread { event: Event::of_crash(signal), signal: Some(signal), cause, failure: Some(failure), ..thread }
}

fn unless_empty(text: &str) -> Option<String> {
    if text.is_empty() { None } else { Some(text.into()) }
}

struct Finder<'a, M> {
    memory: &'a M,
    natives: &'a [NativeThread],
    build: Build,
    attached: Vec<Attachment>,
    crash: Option<Crash>,
}

impl<M: Memory> Finder<'_, M> {
    fn exists(&self, tid: u32) -> bool {
        self.natives.iter().any(|native| native.tid == tid)
    }

    /// Those that run a program, then those that compile, then those that are idle.
    fn of_the_vms(&self) -> Vec<Thread> {
        let attached = self.attached.iter().filter(|attachment| self.exists(attachment.tid));
        let mut threads: Vec<Thread> = attached.map(|attachment| self.thread(attachment.tid)).collect();
        threads.retain(|thread| thread.image != 0 || thread.compiling.is_some());
        threads.sort_by_key(|thread| (thread.guest.is_none(), thread.compiling.is_none()));
        threads
    }

    fn signalled(&self) -> Option<(&NativeThread, Signal)> {
        let native = NativeThread::signalled(self.natives)?;
        Some((native, Signal::try_from(native.signal).ok()?))
    }

    /// A crash that the VM has not recorded: a debugger caught it first, or it is the host's own.
    fn crashed_unseen(&self) -> Option<Thread> {
        let (native, signal) = self.signalled().filter(|(_, signal)| FATAL_SIGNALS.contains(signal))?;
        Some(Thread { address: native.address, ..dying(self.thread(native.tid), signal, None) })
    }

    /// As the VM first saw the crash. The kernel knows only the signal by which the process then ended itself.
    fn crashed(&self, crash: &Crash) -> Thread {
        let signal = FATAL_SIGNALS.into_iter().find(|&signal| signal as i32 == crash.signal).unwrap_or(Signal::SIGABRT);
        let mut thread = dying(self.thread(crash.tid), signal, unless_empty(&crash.cause));
        thread.address = crash.fault_address();
        if let Some(details) = &crash.details {
            thread.registers = details.registers;
            thread.panic_at = unless_empty(&details.panic_at);
        }
        thread
    }

    /// As one that is only looked at.
    fn thread(&self, tid: u32) -> Thread {
        let attachment = self.attached.iter().find(|attachment| attachment.tid == tid);
        let image = attachment.map_or(0, |attachment| attachment.image);
        let context = attachment.map_or(0, |attachment| attachment.context);
        let guest = if context == 0 { None } else { Some(Guest { image, context }) };
        let symbols = guest.and_then(|guest| Symbols::new(self.memory, guest.image));
        let guest_at =
            symbols.map(|symbols| guest_registers(self.memory, self.natives, tid, self.crash.as_ref(), &symbols.image));
        Thread {
            event: Event::User,
            signal: None,
            address: None,
            cause: None,
            panic_at: None,
            failure: None,
            tid,
            role: attachment.map(|attachment| attachment.role),
            registers: self.natives.iter().find(|native| native.tid == tid).map(|native| native.registers),
            image,
            guest,
            guest_at: guest_at.unwrap_or_default(),
            compiling: attachment.and_then(|attachment| self.compiling(attachment)),
        }
    }

    /// A diagnostic thread only re-runs what another has compiled.
    fn compiling(&self, attachment: &Attachment) -> Option<Compiling> {
        match attachment.progress(self.memory, &self.build)? {
            Progress::Compiling(phase, method, _) if attachment.role != Role::Diagnostic => {
                Some(Compiling { phase, method, request: attachment.request(self.memory) })
            }
            Progress::Compiling(..) | Progress::Idle => None,
        }
    }
}
