//! The dump agent: a thread that waits for incidents and writes their dumps. There is one for the whole process, as
//! there is one set of signal handlers.

mod file;
pub mod remote;
mod report;
mod sections;
mod settings;
mod voice;

pub use settings::{Agent, DumpStep, Event, Sabotage, Settings, split};

use crate::crash::attempt::{STACK_BYTES, attempt, become_diagnostic};
use crate::crash::{incident, signal, thread};
use crate::root;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;
use strum::EnumCount;

/// Every configuration so far. The last is in force; the others stay, since a signal handler may be reading one.
static SETTINGS: boxcar::Vec<Settings> = boxcar::Vec::new();
/// The agent's process and thread, once it is ready.
static THREAD: OnceLock<(u32, u32)> = OnceLock::new();
static LAST_ACT: OnceLock<Box<dyn Fn() + Send + Sync>> = OnceLock::new();
static DUMPS: AtomicU32 = AtomicU32::new(0);

/// Puts `settings` in force, and starts the agent's thread if it is not running. From its return on, a dump needs
/// nothing of `malloc`, and so signals that were held back are let in.
pub fn configure(settings: Settings) -> std::io::Result<()> {
    static CONFIGURING: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let _only_one = CONFIGURING.lock();
    thread::hold_signals();
    signal::install();
    if settings.wants(Event::User) {
        signal::install_user();
    }
    SETTINGS.push(settings);
    let started = if THREAD.get().is_none() { start() } else { Ok(()) };
    thread::release_signals();
    started
}

fn start() -> std::io::Result<()> {
    file::prepare();
    std::thread::Builder::new().name("diagnostic".into()).stack_size(STACK_BYTES).spawn(|| {
        // It takes no signal until it knows itself.
        thread::hold_signals();
        become_diagnostic(serve)
    })?;
    THREAD.wait();
    incident::guard_exit();
    Ok(())
}

/// Has `act` run after the dump of a crash, as one more step that may fail. Only the first call counts.
pub fn before_dying(act: impl Fn() + Send + Sync + 'static) {
    let _ = LAST_ACT.set(Box::new(act));
}

/// How many dumps this process has begun.
pub fn dumps() -> u32 {
    DUMPS.load(SeqCst)
}

pub fn settings() -> Option<&'static Settings> {
    SETTINGS.get(SETTINGS.count().checked_sub(1)?)
}

/// The child of a `fork` has the agent's memory, but not its thread.
pub(crate) fn is_running() -> bool {
    THREAD.get().is_some_and(|&(pid, _)| pid == std::process::id())
}

pub(crate) fn wants(event: Event) -> bool {
    settings().is_some_and(|settings| settings.wants(event)) && is_running()
}

pub(crate) fn is_this_thread() -> bool {
    THREAD.get().is_some_and(|&(_, tid)| tid == root::tid())
}

fn serve() {
    let _ = THREAD.set((std::process::id(), root::tid()));
    thread::shelter();
    let mut occurrences = [0; Event::COUNT];
    loop {
        let pending = incident::next();
        let event = pending.incident.event;
        occurrences[event as usize] += 1;
        let wants =
            |agent: &&Agent| agent.events.contains(&event) && agent.range.contains(&occurrences[event as usize]);
        if let Some(settings) = settings() {
            let agent = settings.agents.iter().rfind(wants);
            // Each step has its own attempt. This one is for the code between them.
            let _ =
                attempt(settings.longest_time() + Duration::from_secs(5), || report::write(settings, agent, pending));
        }
        if pending.fatal {
            remote::announce_crash(&pending.incident);
            LAST_ACT.get().into_iter().for_each(|act| _ = attempt(Duration::from_secs(5), act));
            incident::finish_crash();
        }
        pending.release();
    }
}
