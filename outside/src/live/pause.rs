//! Holds all the threads of another process still.
//!
//! It sends no signal. One thread of ours becomes their tracer, and lets them go by ending: the kernel then has each
//! run on, with any signal that it was about to take. The same happens if we are killed, so no way out leaves the
//! process stopped. The tracer never calls `wait`, which would take that signal from the kernel.

use super::status;
use crate::error::Error;
use crate::native::NativeThread;
use nix::errno::Errno;
use nix::sys::ptrace;
use nix::sys::signal::{SigmaskHow, Signal};
use nix::unistd::Pid;
use reprise_stack::arch::traced_registers;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

/// How long the threads may take to stop.
const PATIENCE: Duration = Duration::from_secs(2);
const LOOK_AGAIN: Duration = Duration::from_micros(20);

/// Returns what `work` gives, and for how long the process stood still.
pub fn while_stopped<T: Send>(
    pid: u32,
    work: impl FnOnce(&[NativeThread]) -> Result<T, Error> + Send,
) -> Result<(T, Duration), Error> {
    // Ctrl-Z here would keep the other process waiting too.
    let stopping = Signal::SIGTSTP | Signal::SIGTTIN | Signal::SIGTTOU;
    let mask = stopping.thread_swap_mask(SigmaskHow::SIG_BLOCK).map_err(std::io::Error::from)?;
    let started = Instant::now();
    let result = std::thread::scope(|scope| {
        let tracer = std::thread::Builder::new().spawn_scoped(scope, || work(&stop_all(pid)?))?;
        tracer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    let pause = started.elapsed();
    let _ = mask.thread_set_mask();
    Ok((result?, pause))
}

/// A thread may start another before it stops, so this goes on until there is no new one.
fn stop_all(pid: u32) -> Result<Vec<NativeThread>, Error> {
    let deadline = Instant::now() + PATIENCE;
    let mut seen = BTreeSet::new();
    let mut stopped = Vec::new();
    loop {
        let mut new = status::threads(pid);
        new.retain(|&tid| seen.insert(tid));
        if new.is_empty() {
            break;
        }
        for &tid in &new {
            interrupt(tid)?;
        }
        for &tid in &new {
            stopped.extend(await_stop(tid, deadline)?);
        }
    }
    if stopped.is_empty() { Err(Error::Ended) } else { Ok(stopped) }
}

fn interrupt(tid: u32) -> Result<(), Error> {
    let thread = Pid::from_raw(tid as i32);
    match ptrace::seize(thread, ptrace::Options::empty()).and_then(|()| ptrace::interrupt(thread)) {
        Ok(()) | Err(Errno::ESRCH) => Ok(()),
        Err(_) if status::has_ended(tid) => Ok(()),
        Err(_) => Err(status::tracer(tid).map_or(Error::Forbidden, Error::Traced)),
    }
}

/// Gives nothing for a thread that has ended instead.
fn await_stop(tid: u32, deadline: Instant) -> Result<Option<NativeThread>, Error> {
    let thread = Pid::from_raw(tid as i32);
    loop {
        if let Some(registers) = traced_registers(thread) {
            return Ok(Some(NativeThread { tid: status::own_id(tid), signal: 0, address: None, registers }));
        }
        if status::has_ended(tid) {
            return Ok(None);
        }
        if Instant::now() > deadline {
            return Err(Error::DoesNotStop(tid));
        }
        std::thread::sleep(LOOK_AGAIN);
    }
}
