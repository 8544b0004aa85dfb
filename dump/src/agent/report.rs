//! Has the writer dump one incident, and any crash that comes meanwhile.

use super::naming;
use crate::crash::attempt::attempt;
use crate::crash::mailbox::{self, Pending};
use crate::settings::{Agent, Event, Settings};
use crate::writer::{Console, Examined, ParkedThread, Process, Report, SAY_TIME, mapped_files};
use reprise_stack::signal::live_memory;

/// Without an agent there is no dump, but a crash still gets its line on standard error.
pub fn write(settings: &Settings, agent: Option<&Agent>, pending: &Pending) {
    if agent.is_none() && !pending.is_fatal {
        return;
    }
    let step_time = agent.map_or(SAY_TIME, |agent| agent.step_time);
    let memory = live_memory();
    let mut process = Process::this();
    // `dladdr` would take the dynamic loader's lock.
    process.mapped_files = attempt(step_time, || mapped_files("self").unwrap_or_default()).unwrap_or_default();

    let parked = ParkedThread::new(pending, step_time);
    let lead = Examined::new(&memory, &process, parked.thread(), Some(&parked), step_time);
    let mut console = Console::of(agent);
    lead.announce(&mut console);
    let Some(agent) = agent else { return };
    let Some(file) = naming::create(settings, agent, &mut console) else { return };
    let mut report = Report::begin(agent, file, console, &lead);

    let is_survived_panic = !pending.is_fatal && pending.incident.event == Event::Abort;
    if pending.is_fatal {
        // This only takes it out of the mail. A crashed thread stays parked until `ending::finish_crash`.
        mailbox::release(pending);
        while let Some(other) = mailbox::find(|other| other.is_fatal) {
            let parked = ParkedThread::new(other, step_time);
            report.add_thread(&Examined::new(&memory, &process, parked.thread(), Some(&parked), step_time));
            mailbox::release(other);
        }
    }
    report.finish();
    if is_survived_panic && lead.thread.compiling.is_some() {
        report.say(format_args!("that method is not compiled again, and the program runs on"));
    }
}
