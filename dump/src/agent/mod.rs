//! The dump agent: a thread that waits for incidents and writes their dumps. There is one for the whole process, as
//! there is one set of signal handlers.

mod file;
pub mod remote;
mod report;
mod sections;
mod settings;

pub use settings::{Agent, DumpStep, Event, Sabotage, Settings, split};

use crate::crash::attempt::{STACK_BYTES, attempt, become_diagnostic};
use crate::crash::{incident, signal};
use crate::root;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::Duration;
use strum::EnumCount;

/// Every configuration so far. The last is in force; the others stay, since a signal handler may be reading one.
static SETTINGS: boxcar::Vec<(Settings, Vec<AtomicU64>)> = boxcar::Vec::new();
static THREAD: OnceLock<u32> = OnceLock::new();
static DUMPS: AtomicU32 = AtomicU32::new(0);

/// Puts `settings` in force, and starts the agent's thread if it is not running.
pub fn configure(settings: Settings) -> std::io::Result<()> {
    static STARTED: std::sync::Mutex<bool> = std::sync::Mutex::new(false);
    let mut started = STARTED.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
    signal::install();
    if !*started {
        std::thread::Builder::new().name("diagnostic".into()).stack_size(STACK_BYTES).spawn(|| {
            file::load_time_zone();
            become_diagnostic(serve)
        })?;
        *started = true;
    }
    let (wants_user, reached) =
        (settings.wants(Event::User), settings.sabotage.iter().map(|_| AtomicU64::new(0)).collect());
    SETTINGS.push((settings, reached));
    if wants_user {
        signal::install_user();
    }
    Ok(())
}

/// Waits until the agent, if there is one, needs nothing more of `malloc`.
pub fn wait_until_ready() {
    if settings().is_some() {
        THREAD.wait();
    }
}

/// How many dumps this process has begun.
pub fn dumps() -> u32 {
    DUMPS.load(SeqCst)
}

/// The settings, and how often the place of each sabotage was reached.
fn configuration() -> Option<&'static (Settings, Vec<AtomicU64>)> {
    SETTINGS.get(SETTINGS.count().checked_sub(1)?)
}

pub fn settings() -> Option<&'static Settings> {
    configuration().map(|(settings, _)| settings)
}

pub(crate) fn wants(event: Event) -> bool {
    settings().is_some_and(|settings| settings.wants(event))
}

pub(crate) fn is_this_thread() -> bool {
    THREAD.get() == Some(&root::tid())
}

fn serve() {
    let _ = THREAD.set(root::tid());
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
            incident::finish_crash();
        }
        pending.release();
    }
}
