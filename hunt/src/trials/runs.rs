//! Runs the user's program again and again, and judges each run by the interpreter's.

use anyhow::{Context, bail};
use reprise_dump::format::{Compilation, Dump, Original, SourceTable};
use reprise_dump::say;
use reprise_harness::child::{
    Behaviour, Ending, Follower, Observation, Report, Runner, Scratch, Setting, Subject, Symptom, Times, pattern_for,
};
use reprise_vm::Tier;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub const INTERPRETER: Setting = Setting::Tier(Tier::Interp);

/// With these options the first collection comes as late as it can, after 32 MiB.
pub const RARE_COLLECTIONS: &str = "collect-every=0,verify-heap=false,nursery=33554432";

/// A run hangs if it computes so many times as long as the interpreter. Compiled code can be the slower of the two: a
/// body whose guards fail stays in use when the limit on compilations forbids another.
pub const SLOWDOWN: u32 = 10;
const SLOWDOWN_UNDER_STRESS: u32 = 50;
/// How much more time a run gets to show that it is slow and does not hang.
pub const SECOND_CHANCE: u32 = 4;
/// Longer than the agent's own limit for a dump.
const DUMP_TIME: Duration = Duration::from_secs(90);

/// The end of the message for a run that depends on its collections with no compiled code at all.
const COLLECTORS_OWN: &str = "\nguilty: the collector, or the roots that the runtime shows it";

#[derive(Clone)]
pub struct Trials<'a> {
    pub runner: &'a Runner<'a>,
    /// What every run gets beside the user's flags.
    pub added: Vec<Setting>,
    truth: Behaviour,
    /// When a run counts as a hang.
    pub patience: Times,
    /// The user's limit, or else how much slower than the interpreter a run may be.
    timeout: Option<Duration>,
    slowdown: u32,
    pub is_quiet: bool,
}

pub struct Trial {
    pub symptom: Option<Symptom>,
    /// There is one only if the program ended.
    pub report: Option<Report>,
}

/// A dump in the scratch folder, and the last compilation that the run made.
pub struct Dumped {
    pub path: PathBuf,
    pub compilation: Compilation,
    pub sources: SourceTable,
    /// The file lasts as long as this does.
    _folder: Scratch,
}

impl<'a> Trials<'a> {
    /// Learns the truth from the interpreter, and checks that there is one.
    pub fn begin(runner: &'a mut Runner, stressed: bool, timeout: Option<Duration>) -> anyhow::Result<Trials<'a>> {
        let first = runner.first_run(&[no_dumps(), INTERPRETER], timeout)?;
        Trials::after(first, runner, stressed, timeout)
    }

    /// The same, when the runner has made its `first` run already.
    pub fn after(
        first: Observation,
        runner: &'a mut Runner,
        stressed: bool,
        timeout: Option<Duration>,
    ) -> anyhow::Result<Trials<'a>> {
        let slowdown = if stressed { SLOWDOWN_UNDER_STRESS } else { SLOWDOWN };
        let patience = timeout.map_or(first.times.patience(slowdown), Times::wall);
        let seldom_collecting = [no_dumps(), INTERPRETER, Setting::Options(RARE_COLLECTIONS.into())];
        if let ending @ Ending::Signal(_) = first.behaviour.ending {
            let said = first.transcript();
            let other = runner.run(&seldom_collecting, patience)?.behaviour;
            let verdict =
                if other.ending == ending && other.stdout == first.behaviour.stdout { "" } else { COLLECTORS_OWN };
            bail!("even the interpreter's run {ending}, so the compiler is not to blame\n{}{verdict}", said.trim_end());
        }
        let mut truth = first.behaviour;
        runner.repeat(&mut truth, &[no_dumps(), INTERPRETER], patience)?;
        // When the heap is found to be full does depend on when it is collected.
        if first.report.is_some_and(|report| report.count("collections") > 0) && !truth.is_out_of_memory() {
            let other = runner.run(&seldom_collecting, patience)?.behaviour;
            if let Some(symptom @ Symptom::Other(_)) = other.departure(&truth)
                && !other.is_out_of_memory()
            {
                bail!("with fewer collections {symptom}, so the compiler is not to blame{COLLECTORS_OWN}");
            }
        }
        Ok(Trials { runner, added: Vec::new(), truth, patience, timeout, slowdown, is_quiet: false })
    }

    /// A line of progress.
    pub fn say(&self, line: std::fmt::Arguments) {
        if !self.is_quiet {
            say(line);
        }
    }

    pub fn tell_the_truth(&self) {
        let bytes = self.truth.stdout.len();
        say(format_args!("in the interpreter the program {}, after {bytes} bytes of output", self.truth.fate()));
        if self.truth.stderr_varies {
            say(format_args!("its standard error varies from run to run, and will not be compared"));
        }
    }

    /// Trials that also compare the arguments and results of each call of some methods, unless there are too many.
    pub fn tracing(&self, methods: &str) -> anyhow::Result<Option<Trials<'a>>> {
        let trace = Setting::TraceMethods(methods.into());
        let traced = self.runner.run(&self.with_added(&[INTERPRETER, trace.clone()]), self.patience)?;
        if traced.behaviour.ending != self.truth.ending {
            return Ok(None);
        }
        let patience = self.timeout.map_or(traced.times.patience(self.slowdown), Times::wall);
        Ok(Some(Trials { added: [&self.added[..], &[trace]].concat(), truth: traced.behaviour, patience, ..*self }))
    }

    pub fn run(&self, settings: &[Setting]) -> anyhow::Result<Trial> {
        let mut follower = Follower::new(&self.truth);
        let running = self.runner.start(&self.with_added(settings))?;
        let seen = running.finish(|run| follower.has_strayed(&run.stdout.bytes) || run.exceeds(self.patience))?;
        Ok(Trial { symptom: seen.behaviour.departure(&self.truth), report: seen.report })
    }

    /// How a run goes wrong, if it does. One that seems to hang gets a second chance. If it was only slow, later runs
    /// get as much patience.
    pub fn run_patiently(&mut self, settings: &[Setting]) -> anyhow::Result<Option<Symptom>> {
        let symptom = self.run(settings)?.symptom;
        if !matches!(symptom, Some(Symptom::Hang)) {
            return Ok(symptom);
        }
        let usual = self.patience;
        self.patience = usual.times(SECOND_CHANCE);
        let symptom = self.run(settings)?.symptom;
        if matches!(symptom, Some(Symptom::Hang)) {
            self.patience = usual;
        }
        Ok(symptom)
    }

    /// A run that is shown as a line of progress.
    pub fn announced(&self, what: &str, settings: &[Setting]) -> anyhow::Result<Trial> {
        let trial = self.run(settings)?;
        self.say(format_args!("  {what}: {}", if trial.is_wrong() { "wrong" } else { "right" }));
        Ok(trial)
    }

    /// A run in which no other method is compiled than the one of this name.
    pub fn alone(&self, name: &str, more: &[Setting]) -> anyhow::Result<Trial> {
        let only = [Setting::Sync, Setting::CompileOnly(pattern_for(name))];
        self.announced(&format!("{name} alone"), &[&only, more].concat())
    }

    /// Repeats a run that goes wrong, for a dump of the bodies that `choice` selects, however that run ends.
    pub fn dump(&self, settings: &[Setting], choice: &str) -> anyhow::Result<Dumped> {
        let folder = Scratch::new()?;
        let mut settings = self.with_added(settings);
        settings.push(Setting::DumpAgent(format!("events=gpf+abort+user+vmstop,{choice}")));
        settings.push(Setting::DumpFolder(folder.path().into()));

        let mut running = self.runner.start(&settings)?;
        let process = &mut running.process;
        if process.wait(|run| run.exceeds(self.patience))? == Ending::Stopped {
            // The program may have asked for dumps of its own before the guilty compilation.
            let earlier = whole_dumps(folder.path()).len();
            let deadline = process.times.wall + DUMP_TIME;
            process.ask_for_dump()?;
            process.wait(|run| whole_dumps(folder.path()).len() > earlier || run.times.wall > deadline)?;
        }
        let path = whole_dumps(folder.path()).pop().context("the run that goes wrong left no dump")?;
        let dump = Dump::open(&path)?;
        let compilation = last_compilation(&dump)?;
        Ok(Dumped { path, sources: dump.sources(compilation.id), compilation, _folder: folder })
    }

    fn with_added(&self, settings: &[Setting]) -> Vec<Setting> {
        [&[no_dumps()], &self.added[..], settings].concat()
    }
}

impl Trial {
    pub fn is_wrong(&self) -> bool {
        self.symptom.is_some()
    }

    pub fn deoptimises_rightly(&self) -> bool {
        !self.is_wrong() && self.report.as_ref().is_some_and(|report| report.count("deoptimisations") > 0)
    }
}

pub fn no_dumps() -> Setting {
    Setting::DumpAgent("none".into())
}

/// The `vm run` that has these settings, for a shell.
pub fn command(subject: &dyn Subject, settings: &[Setting]) -> anyhow::Result<Vec<u8>> {
    let words = subject.words(settings);
    let mut command = b"vm ".to_vec();
    command.extend(shlex::bytes::try_join(words.iter().map(|word| word.as_bytes()))?);
    Ok(command)
}

/// It goes past anstream, which would strip bytes from an argument.
pub fn write_command(subject: &dyn Subject, settings: &[Setting]) -> anyhow::Result<()> {
    Ok(io::stdout().write_all(&command(subject, settings)?)?)
}

fn last_compilation(dump: &Dump) -> anyhow::Result<Compilation> {
    let mut compilations = Vec::new();
    for request in dump.requests() {
        compilations.push(dump.compilation(request)?);
    }
    let last = compilations.into_iter().max_by_key(|compilation| match compilation.original {
        Original::Body { number, .. } => number,
        Original::Crash(_) | Original::Unfinished(_) => usize::MAX,
    });
    last.context("the run that goes wrong compiled nothing")
}

/// The dumps that have been written to their end, oldest first.
fn whole_dumps(folder: &Path) -> Vec<PathBuf> {
    let mut paths = reprise_harness::files::search(folder, &["xml"]).unwrap_or_default();
    paths.retain(|path| has_end(path).unwrap_or(false));
    paths
}

fn has_end(dump: &Path) -> io::Result<bool> {
    let mut file = File::open(dump)?;
    let mut tail = Vec::new();
    file.seek(SeekFrom::End(-64))?;
    file.read_to_end(&mut tail)?;
    Ok(String::from_utf8_lossy(&tail).contains("<end/>"))
}
