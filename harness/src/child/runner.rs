//! Runs one subject any number of times, each time on the same input and the same files.
//!
//! A first run works on copies of the folders, and puts its host calls on a tape. Later runs are played that tape, so
//! they see the same clocks and random numbers too, and write no file at all.

use super::behaviour::Behaviour;
use super::channel::{Channel, Conclusion, Report};
use super::folders::{self, Original};
use super::process::{Ending, MOST_OUTPUT, Process, Times};
use super::scratch::Scratch;
use super::setting::{Setting, SharedFolder, Subject};
use super::spawn;
use crate::error::{status, usage};
use anyhow::{Context, anyhow, bail};
use nix::sys::resource::{Resource, setrlimit};
use reprise_vm::hosts::tape::TapeUse;
use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

pub struct Runner<'a> {
    subject: &'a dyn Subject,
    scratch: Scratch,
    /// The file that holds each run's standard input.
    input: PathBuf,
    originals: Vec<Original>,
    /// Whether each run has an empty working folder, instead of ours.
    isolated: bool,
    /// Whether runs get the tape of the first, instead of copies of the folders.
    pub plays_back: bool,
    /// Whether the first run does. Otherwise it has the same input as any other run.
    pub reads_our_input: bool,
    /// Whether runs of different tiers will be compared, so that their NaNs must be the same.
    pub compares_tiers: bool,
    /// The `vm` that makes the runs, if it is not this one.
    pub other_build: Option<PathBuf>,
}

/// A run that has begun.
pub struct Running {
    pub process: Process,
    copies: Vec<SharedFolder>,
    /// Holds the channel, the copies and the working folder.
    folder: Scratch,
}

/// All that came of a run. Its files last as long as this does.
pub struct Observation {
    pub behaviour: Behaviour,
    /// Missing after a crash, or if the run was stopped.
    pub report: Option<Report>,
    pub times: Times,
    /// Whether it was stopped for printing too much.
    pub flooded: bool,
    pub channel: Channel,
    folder: Scratch,
}

const INPUT: &str = "input";
const WORKING_FOLDER: &str = "work";

impl<'a> Runner<'a> {
    /// The runs work in our own folder, so the user's relative paths hold. Their input is empty.
    pub fn new(subject: &'a dyn Subject) -> anyhow::Result<Runner<'a>> {
        // The runs inherit this, so their crashes leave no core files.
        setrlimit(Resource::RLIMIT_CORE, 0, 0)?;
        subject.check_folders()?;
        let scratch = Scratch::new()?;
        let input = scratch.write(INPUT, "")?;
        let mut originals = Vec::new();
        for folder in subject.writable_folders() {
            originals.push(Original::survey(folder)?);
        }
        Ok(Runner {
            subject,
            scratch,
            input,
            originals,
            isolated: false,
            plays_back: false,
            reads_our_input: true,
            compares_tiers: true,
            other_build: None,
        })
    }

    /// Each run works in an empty folder, and reads `input`.
    pub fn isolated(subject: &'a dyn Subject, input: &str) -> anyhow::Result<Runner<'a>> {
        let runner = Runner::new(subject)?;
        runner.scratch.write(INPUT, input)?;
        Ok(Runner { isolated: true, ..runner })
    }

    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// Where the first run has left its host calls.
    pub fn tape(&self) -> PathBuf {
        self.scratch().join("tape")
    }

    pub fn has_input(&self) -> bool {
        self.input.metadata().is_ok_and(|file| file.len() > 0)
    }

    pub fn run(&self, settings: &[Setting], limit: Times) -> anyhow::Result<Observation> {
        self.start(settings)?.finish(|process| process.exceeds(limit))
    }

    pub fn start(&self, settings: &[Setting]) -> anyhow::Result<Running> {
        self.start_on(File::open(&self.input)?.into(), settings)
    }

    fn start_on(&self, input: Stdio, settings: &[Setting]) -> anyhow::Result<Running> {
        let folder = Scratch::new()?;
        let mut settings = settings.to_vec();
        if self.compares_tiers {
            settings.push(Setting::ExactNans);
        }
        let mut copies = Vec::new();
        if self.plays_back {
            settings.push(Setting::Tape(TapeUse::PlayBack(self.tape())));
        } else {
            for (index, original) in self.originals.iter().enumerate() {
                copies.push(original.copy_to(folder.path().join(format!("copy-{index}")))?);
            }
        }
        settings.push(Setting::ReportTo(folder.path().into()));
        settings.extend(copies.iter().cloned().map(Setting::WritableFolder));

        let mut command = self.other_build.as_deref().map_or_else(spawn::vm, spawn::vm_at);
        command.args(self.subject.words(&settings)).stdin(input);
        if self.isolated {
            let working_folder = folder.path().join(WORKING_FOLDER);
            std::fs::create_dir(&working_folder)?;
            command.current_dir(working_folder);
        }
        let process = Process::start(&mut command).context("cannot start a run")?;
        Ok(Running { process, copies, folder })
    }

    /// Makes the run that others are to be judged by. It reads our own standard input, and later runs get what it was
    /// given. It is an error if the VM refuses the program, or if the run has to be stopped.
    pub fn first_run(&self, settings: &[Setting], timeout: Option<Duration>) -> anyhow::Result<Observation> {
        let settings = [settings, &[Setting::Tape(TapeUse::Record(self.tape()))]].concat();
        let limit = Times::wall(timeout.unwrap_or(Duration::MAX));
        let observation = if self.reads_our_input && !io::stdin().is_terminal() {
            self.run_on_our_input(&settings, limit)?
        } else {
            self.run(&settings, limit)?
        };
        observation.check_whole()?;
        Ok(observation)
    }

    fn run_on_our_input(&self, settings: &[Setting], limit: Times) -> anyhow::Result<Observation> {
        let record = Arc::new(Mutex::new(Some(File::create(&self.input)?)));
        let mut running = self.start_on(Stdio::piped(), settings)?;
        let pipe = running.process.take_stdin().expect("it is piped");
        let feeders_record = Arc::clone(&record);
        // Never joined: our input may have no end, and the program need not wait for one.
        std::thread::spawn(move || feed(pipe, &feeders_record));
        let observation = running.finish(|process| process.exceeds(limit))?;
        *record.lock().unwrap_or_else(PoisonError::into_inner) = None;
        Ok(observation)
    }

    /// Checks that the first run, which did `truth`, repeats. From then on runs are played its tape, unless that does
    /// not repeat it: a crash cuts a tape short, and a program may have swapped its standard streams.
    pub fn repeat(&mut self, truth: &mut Behaviour, settings: &[Setting], limit: Times) -> anyhow::Result<()> {
        self.plays_back = true;
        let files = std::mem::take(&mut truth.files);
        if self.run(settings, limit)?.behaviour.departure(truth).is_none() {
            return Ok(());
        }
        self.plays_back = false;
        truth.files = files;
        truth.confirm(&self.run(settings, limit)?.behaviour)
    }
}

/// Copies standard input to `pipe` for as long as there is a `record`, which gets each byte first.
fn feed(mut pipe: ChildStdin, record: &Mutex<Option<File>>) -> io::Result<()> {
    let mut buffer = vec![0; 1 << 16];
    loop {
        let length = io::stdin().read(&mut buffer)?;
        match record.lock().unwrap_or_else(PoisonError::into_inner).as_mut() {
            Some(record) if length > 0 => record.write_all(&buffer[..length])?,
            _ => return Ok(()),
        }
        pipe.write_all(&buffer[..length])?;
    }
}

impl Running {
    /// Waits for the end, or kills the process once `enough` holds.
    pub fn finish(self, enough: impl FnMut(&Process) -> bool) -> anyhow::Result<Observation> {
        let Running { mut process, copies, folder } = self;
        let ending = process.wait(enough)?;
        let flooded = process.floods();
        let times = process.times;
        let stdout = std::mem::take(&mut process.stdout.bytes);
        let stderr = std::mem::take(&mut process.stderr.bytes);
        drop(process);

        let channel = Channel { folder: folder.path().into() };
        let report = channel.report();
        let files = folders::contents(&copies)?;
        let mut behaviour = Behaviour { stdout, stderr, files, ..Behaviour::silent(ending) };
        if let Some(Report { conclusion: Conclusion::Trapped { message, stack, state }, .. }) = &report {
            behaviour.trap = Some(message.clone());
            behaviour.trap_stack = Some(stack.clone());
            behaviour.trap_state = *state;
        }
        Ok(Observation { behaviour, report, times, flooded, channel, folder })
    }
}

impl Observation {
    /// Where an isolated run worked.
    pub fn working_folder(&self) -> PathBuf {
        self.folder.path().join(WORKING_FOLDER)
    }

    /// A statistic of the run, or zero if it left none.
    pub fn count(&self, statistic: &str) -> u64 {
        self.report.as_ref().map_or(0, |report| report.count(statistic))
    }

    /// For people: the program's standard error, then what the VM said.
    pub fn transcript(&self) -> String {
        let mut text = String::from_utf8_lossy(&self.behaviour.stderr).into_owned();
        text += &self.channel.messages();
        match self.report.as_ref().map(|report| &report.conclusion) {
            Some(Conclusion::Trapped { message, stack, .. }) => {
                text += &format!("vm: trap: {message}\n");
                text.extend(stack.iter().map(|frame| format!("    {frame}\n")));
            }
            Some(Conclusion::Refused { message, .. }) => text += &format!("error: {message}\n"),
            Some(Conclusion::Ended) | None => {}
        }
        text
    }

    /// Passes on the error of a VM that would not run the program.
    pub fn check_accepted(&self) -> anyhow::Result<()> {
        let Ending::Status(exit_status) = self.behaviour.ending else { return Ok(()) };
        match self.report.as_ref().map(|report| &report.conclusion) {
            Some(Conclusion::Ended | Conclusion::Trapped { .. }) => Ok(()),
            Some(Conclusion::Refused { message, status: status::USAGE }) => Err(usage(message)),
            Some(Conclusion::Refused { message, .. }) => Err(anyhow!("{message}")),
            None if exit_status == 0 => Err(usage("with these options `vm run` runs no program")),
            None => Err(anyhow!("the run {}, and left no report\n{}", self.behaviour.ending, self.transcript())),
        }
    }

    /// Checks that the program was run, and that we saw its end.
    pub fn check_whole(&self) -> anyhow::Result<()> {
        if self.flooded {
            bail!("the program prints {} MiB or more, which is too much to compare", MOST_OUTPUT >> 20);
        }
        if self.behaviour.ending == Ending::Stopped {
            bail!("the program did not end within {} s", self.times.wall.as_secs());
        }
        self.check_accepted()
    }
}
