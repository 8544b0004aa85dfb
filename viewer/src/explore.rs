//! `vm explore`: runs a program, and writes the viewer's page for the whole run.
//!
//! The program runs in a process of its own, which leaves an ordinary dump of every body, and its samples. So a run
//! that traps, crashes or is interrupted has a page too.

use crate::source_files::SourceFolders;
use crate::view;
use anyhow::{Context, bail};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use reprise_dump::agent::{Agent, Event};
use reprise_dump::format::Dump;
use reprise_dump::say;
use reprise_harness::child::{self, Scratch};
use reprise_harness::error::Exit;
use reprise_harness::files;
use reprise_harness::output::{self, Kind, Output};
use reprise_stack::{log, signal};
use reprise_workbench::recording::Recording;
use reprise_workbench::run::Run;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

const SAMPLES: &str = "samples.json";
/// The page of so many takes a while.
const MANY_BODIES: usize = 100;

pub struct Explore<'a> {
    pub program: &'a Path,
    pub page: &'a Path,
    pub source_folders: &'a [PathBuf],
}

/// Sets a run up to leave its dump and its samples in `folder`.
pub fn record(run: &mut Run, folder: &Path) {
    // The dump that is last by name is shown. After a trap the run goes on to its `vmstop`, which has no stack.
    run.dumps.agents.push(Agent::for_tool(&[Event::VmStop, Event::Gpf, Event::Abort], folder, "%seq.xml"));
    run.dumps.agents.push(Agent::for_tool(&[Event::Trap], folder, "trap.xml"));
    run.config.tuning.log_size = log::MOST_RECORDS as u32;
    run.profiling.recording = Some(folder.join(SAMPLES));
}

impl Explore<'_> {
    /// `recorder` gives the words after `vm` for a process that calls [`record`] for a folder, and runs the program.
    pub fn execute(&self, recorder: impl Fn(&Path) -> Vec<OsString>) -> Exit {
        // It shows values from the program's stack, as the dump that it is made of does.
        let page = Output::check(self.page, Kind::Page, &[self.program])?.private();
        let source_folders = SourceFolders::new(self.source_folders)?;
        let scratch = Scratch::new()?;
        let folder = scratch.path();

        let ended = run_to_its_end(child::vm().args(recorder(folder))).context("cannot run the program")?;
        let Some(dump_file) = files::search(folder, &["xml"])?.pop() else {
            // With a status, the run has said why the program did not start.
            let Some(status) = ended.code() else { bail!("the run left nothing to show ({ended})") };
            return Ok(status);
        };
        let dump = Dump::open(&dump_file).context("cannot read what the run left")?;
        let recording = Recording::open(&folder.join(SAMPLES)).unwrap_or_default();
        if let Err(error) = self.keep_if_crashed(&dump, &dump_file) {
            say(format_args!("{error:#}"));
        }
        drop(scratch);

        let bodies = dump.requests().count();
        if bodies >= MANY_BODIES {
            say(format_args!("compiling {bodies} bodies again, to show their passes"));
        }
        view::write_page(&dump, Some(&recording), &source_folders, page)?;
        if bodies == 0 {
            say(format_args!("nothing ran for long enough to be compiled; try `--tier warm`, or `--sync`"));
        }
        Ok(child::shell_status(ended))
    }

    /// A crash may never come again, so its dump goes beside the page.
    fn keep_if_crashed(&self, dump: &Dump, file: &Path) -> anyhow::Result<()> {
        if !matches!(dump.root.child("event").and_then(|event| event.get("kind")), Some("gpf" | "abort")) {
            return Ok(());
        }
        say(format_args!("{}", view::headline(dump)));
        let beside_page = self.page.with_file_name(format!("jitdump.{}.xml", std::process::id()));
        let kept = output::keep_dump(file, &beside_page).context("cannot keep the dump")?;
        say(format_args!("dump written to {}", kept.display()));
        Ok(())
    }
}

/// Ctrl-C and `kill` are passed on, and the run then dumps before it ends. A second Ctrl-C ends it at once.
fn run_to_its_end(command: &mut Command) -> anyhow::Result<ExitStatus> {
    let awaited = signal::interrupts() | Signal::SIGCHLD;
    awaited.thread_block()?;
    let mut child = command.spawn()?;
    let pid = Pid::from_raw(child.id() as i32);
    let mut was_interrupted = false;
    loop {
        match awaited.wait()? {
            Signal::SIGCHLD => {}
            Signal::SIGINT if was_interrupted => child.kill()?,
            ending => {
                was_interrupted = true;
                kill(pid, ending)?;
            }
        }
        if let Some(status) = child.try_wait()? {
            awaited.thread_unblock()?;
            return Ok(status);
        }
    }
}
