//! A dump of another process, dead or alive.

use super::console::Console;
use super::examined::Examined;
use super::file::DumpFile;
use super::process::Process;
use super::report::Report;
use super::thread::Thread;
use crate::crash::diagnostic::on_diagnostic_thread;
use crate::settings::Agent;
use reprise_stack::walk::Memory;
use std::io;

/// The dump is about the first of the `threads`. Returns whether all of it reached the file.
pub fn write_from_outside<M: Memory + Send>(
    memory: M,
    process: &Process,
    threads: Vec<Thread>,
    agent: &Agent,
    file: DumpFile,
) -> io::Result<bool> {
    on_diagnostic_thread(move || {
        let mut examined =
            threads.into_iter().map(|thread| Examined::new(&memory, process, thread, None, agent.step_time));
        let Some(lead) = examined.next() else { return false };
        let mut console = Console::of(Some(agent));
        lead.announce(&mut console);
        let mut report = Report::begin(agent, file, console, &lead);
        for other in examined {
            report.add_thread(&other);
        }
        report.finish()
    })
}
