//! Runs the user's program again and again, on the same input and in a scratch folder of its own for what the VM
//! writes, and judges each run by the interpreter's.

use super::behaviour::{Behaviour, Follower, Symptom};
use super::line::{Flag, RunLine};
use super::watch::{MOST_OUTPUT, Times, Watched};
use crate::cli::child::{self, Ending};
use crate::cli::{status, usage};
use anyhow::{Context, anyhow, bail};
use nix::sys::resource::{Resource, setrlimit};
use reprise_dump::format::{Compilation, Dump, Original};
use reprise_dump::say;
use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, Stdio};
use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use tempfile::TempDir;

/// A run hangs if it computes for this long, plus so many times as long as the interpreter. Compiled code can be the
/// slower of the two: a body whose guards fail stays in use when the limit on compilations forbids another.
const GRACE: Duration = Duration::from_millis(500);
const SLOWDOWN: u32 = 10;
const SLOWDOWN_UNDER_STRESS: u32 = 50;
/// For a run that waits instead of computing. It is longer than the VM's own limit for a compilation.
const IDLE_GRACE: Duration = Duration::from_secs(150);
/// Longer than the agent's own limit for a dump.
const DUMP_TIME: Duration = Duration::from_secs(90);

pub struct Trials<'a> {
    line: &'a RunLine,
    /// What every run gets beside the user's flags.
    pub added: Vec<Flag>,
    scratch: Rc<TempDir>,
    truth: Behaviour,
    /// When a run counts as a hang.
    pub patience: Times,
    timeout: Option<Duration>,
}

pub struct Trial {
    pub symptom: Option<Symptom>,
    /// What `--stats` wrote, which it does only if the program ended.
    stats: serde_json::Value,
}

/// A dump in the scratch folder, and the last compilation that the run made.
pub struct Dumped {
    pub path: PathBuf,
    pub compilation: Compilation,
}

impl Trial {
    pub fn count(&self, statistic: &str) -> u64 {
        self.stats[statistic].as_u64().unwrap_or(0)
    }
}

impl<'a> Trials<'a> {
    /// Learns the truth from the interpreter, and checks that there is one.
    pub fn begin(line: &'a RunLine, timeout: Option<Duration>) -> anyhow::Result<Trials<'a>> {
        // The runs inherit this, so their crashes leave no core files.
        setrlimit(Resource::RLIMIT_CORE, 0, 0)?;
        let scratch = tempfile::tempdir().context("cannot make a scratch folder")?;
        let (truth, took) = first_run(line, scratch.path(), timeout)?;
        say(format_args!(
            "in the interpreter the program {}, after {} bytes of output",
            truth.fate(),
            truth.stdout.len()
        ));
        let patience = patience(line, took, timeout);
        let mut trials = Trials { line, added: Vec::new(), scratch: Rc::new(scratch), truth, patience, timeout };
        match trials.run(&[interpreter()])?.symptom {
            None => {}
            Some(Symptom::Stderr(_)) => {
                say(format_args!("its standard error varies from run to run, and will not be compared"));
                trials.truth.stderr = None;
            }
            Some(symptom) => bail!("the program is not deterministic: in a second run in the interpreter, {symptom}"),
        }
        Ok(trials)
    }

    /// Trials that also compare the arguments and results of each call of some methods, unless there are too many.
    pub fn tracing(&self, methods: &str) -> anyhow::Result<Option<Trials<'a>>> {
        let trace = Flag::new("trace-methods", methods);
        let mut run = self.start(&[interpreter(), trace.clone()])?;
        let ending = run.wait(|run| run.exceeds(self.patience))?;
        Ok((ending == self.truth.ending && !run.floods()).then(|| Trials {
            added: vec![trace],
            scratch: Rc::clone(&self.scratch),
            truth: Behaviour::new(ending, std::mem::take(&mut run.output)),
            patience: patience(self.line, run.times, self.timeout),
            ..*self
        }))
    }

    pub fn has_input(&self) -> bool {
        self.scratch.path().join("stdin").metadata().is_ok_and(|file| file.len() > 0)
    }

    pub fn run(&self, flags: &[Flag]) -> anyhow::Result<Trial> {
        let mut run = self.start(flags)?;
        let mut follower = Follower::new(&self.truth);
        let ending = run.wait(|run| follower.has_strayed(&run.output[0]) || run.exceeds(self.patience))?;
        let symptom = Behaviour::new(ending, std::mem::take(&mut run.output)).departure(&self.truth);
        Ok(Trial { symptom, stats: stats(self.scratch.path()).unwrap_or_default() })
    }

    /// A run that is shown as a line of progress.
    pub fn announced(&self, what: &str, flags: &[Flag]) -> anyhow::Result<Trial> {
        let trial = self.run(flags)?;
        say(format_args!("  {what}: {}", if trial.symptom.is_some() { "wrong" } else { "right" }));
        Ok(trial)
    }

    /// Repeats a run that goes wrong, for a dump of the bodies that `settings` select, however that run ends.
    pub fn dump(&self, flags: &[Flag], settings: &str) -> anyhow::Result<Dumped> {
        let folder = tempfile::tempdir_in(self.scratch.path())?.keep();
        let agent = Flag::new("dump", format!("events=gpf+abort+user+vmstop,{settings}"));
        let flags = [flags, &[agent, Flag::new("dump-dir", &folder)]].concat();
        let mut run = self.start(&flags)?;
        if run.wait(|run| run.exceeds(self.patience))? == Ending::TimedOut {
            // The program may have asked for dumps of its own before the guilty compilation.
            let (earlier, deadline) = (whole_dumps(&folder).len(), run.times.wall + DUMP_TIME);
            run.ask_for_dump()?;
            run.wait(|run| whole_dumps(&folder).len() > earlier || run.times.wall > deadline)?;
        }
        let path = whole_dumps(&folder).pop().context("the run that goes wrong left no dump")?;
        let dump = Dump::open(&path)?;
        let compilations = dump.requests().map(|node| dump.compilation(node)).collect::<Result<Vec<_>, _>>()?;
        let last = compilations.into_iter().max_by_key(|compilation| match compilation.original {
            Original::Body { number, .. } => number,
            Original::Crash(_) => usize::MAX,
        });
        Ok(Dumped { path, compilation: last.context("the run that goes wrong compiled nothing")? })
    }

    fn start(&self, flags: &[Flag]) -> io::Result<Watched> {
        let input = File::open(self.scratch.path().join("stdin"))?;
        start(self.line, self.scratch.path(), &[&self.added, flags].concat(), input.into())
    }
}

/// `took` is what the interpreter needed.
fn patience(line: &RunLine, took: Times, timeout: Option<Duration>) -> Times {
    let slowdown = if line.has("stress") { SLOWDOWN_UNDER_STRESS } else { SLOWDOWN };
    match timeout {
        Some(wall) => Times { wall, computing: wall },
        None => Times { wall: IDLE_GRACE + took.wall * slowdown, computing: GRACE + took.computing * slowdown },
    }
}

pub fn interpreter() -> Flag {
    Flag::new("tier", "interp")
}

fn start(line: &RunLine, scratch: &Path, flags: &[Flag], input: Stdio) -> io::Result<Watched> {
    let stats = scratch.join("stats");
    File::create(&stats)?;
    let flags = [&[Flag::new("dump", "none"), Flag::new("stats", stats)], flags].concat();
    Watched::start(child::vm()?.args(line.words(&flags)).stdin(input), scratch)
}

fn stats(scratch: &Path) -> Option<serde_json::Value> {
    serde_json::from_slice(&std::fs::read(scratch.join("stats")).ok()?).ok()
}

/// Runs the interpreter on our own standard input, and keeps what it was given for the later runs.
fn first_run(line: &RunLine, scratch: &Path, timeout: Option<Duration>) -> anyhow::Result<(Behaviour, Times)> {
    let record = Arc::new(Mutex::new(Some(File::create(scratch.join("stdin"))?)));
    let mut run = start(line, scratch, &[interpreter()], Stdio::piped())?;
    if let Some(pipe) = run.stdin().filter(|_| !io::stdin().is_terminal()) {
        // Never joined: our input may have no end, and the program need not wait for one.
        let record = Arc::clone(&record);
        std::thread::spawn(move || feed(pipe, &record));
    }
    let ending = run.wait(|run| run.floods() || timeout.is_some_and(|limit| run.times.wall > limit))?;
    record.lock().unwrap_or_else(PoisonError::into_inner).take();

    let said = String::from_utf8_lossy(&run.output[1]);
    let said = said.trim_end().trim_start_matches("error: ");
    match ending {
        _ if run.floods() => {
            bail!("the program prints {} MiB or more, which is too much to compare", MOST_OUTPUT >> 20)
        }
        Ending::TimedOut => bail!("the program does not end within `--timeout` in the interpreter"),
        Ending::Signal(_) => bail!("even the interpreter's run {ending}, so the compiler is not to blame\n{said}"),
        Ending::Status(_) if stats(scratch).is_some() => {}
        Ending::Status(status::USAGE) => return Err(usage(said)),
        Ending::Status(0) => return Err(usage("with these options `vm run` runs no program")),
        Ending::Status(_) => return Err(anyhow!("{said}")),
    }
    Ok((Behaviour::new(ending, std::mem::take(&mut run.output)), run.times))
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

/// The dumps that have been written to their end, oldest first.
fn whole_dumps(folder: &Path) -> Vec<PathBuf> {
    let tail = |path: &Path| {
        let (mut file, mut tail) = (File::open(path)?, Vec::new());
        file.seek(SeekFrom::End(-64)).and_then(|_| file.read_to_end(&mut tail)).map(|_| tail)
    };
    let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths: Vec<PathBuf> =
        paths.filter(|path| tail(path).is_ok_and(|tail| String::from_utf8_lossy(&tail).contains("<end/>"))).collect();
    paths.sort();
    paths
}
