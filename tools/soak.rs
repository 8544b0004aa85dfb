//! `cargo soak`: sends SIGSEGV at random moments to random threads of real workloads, and demands a whole dump of each.
#![expect(unsafe_code)]

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::Pid;
use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

/// Longer than a dump may take by default.
const HANG: Duration = Duration::from_secs(90);

/// Send SIGSEGV at random moments to random threads of running programs, and check every dump
#[derive(Parser)]
#[command(
    bin_name = "cargo soak",
    after_help = "Example:\n  cargo race --build target/workloads\n  cargo soak target/workloads --runs 100"
)]
struct Soak {
    /// A folder of .wasm or .bc programs that take a size as their argument
    workloads: PathBuf,
    /// How many signals to send
    #[arg(long, default_value_t = 1000)]
    runs: usize,
    /// The programs' argument
    #[arg(long, default_value_t = 1)]
    size: u32,
    /// Chooses the workloads, moments and threads [default: a random one]
    #[arg(long)]
    seed: Option<u64>,
}

/// Counts by name.
type Tally = BTreeMap<String, usize>;

fn count(tally: &mut Tally, name: impl Into<String>) {
    *tally.entry(name.into()).or_default() += 1;
}

#[derive(Default)]
struct Findings {
    runs: Tally,
    /// Tries in which the signal could not arrive, and which were made again.
    repeated: Tally,
    places: Tally,
    results: Tally,
    slowest: Duration,
}

const COMPLETE: &str = "complete";

fn main() -> Result<()> {
    // The alias already ends in `--`, so one that the user types arrives here.
    let soak = Soak::parse_from(std::env::args_os().filter(|arg| arg != "--"));
    let seed = soak.seed.unwrap_or_else(|| fastrand::u64(..));
    let (mut random, mut findings, workloads) =
        (fastrand::Rng::with_seed(seed), Findings::default(), soak.time_workloads()?);
    for run in 1..=soak.runs {
        let (program, length) = &workloads[random.usize(..workloads.len())];
        let (verdict, folder) = loop {
            let folder = tempfile::tempdir()?;
            if let Some(verdict) =
                findings.shoot(soak.start(program, folder.path())?, *length, &mut random, folder.path())?
            {
                break (verdict, folder);
            }
        };
        if verdict != COMPLETE {
            eprintln!("run {run}, {}: {verdict}; see {}", program.display(), folder.keep().display());
        } else if run % 100 == 0 {
            eprintln!("{run} runs");
        }
        count(&mut findings.runs, verdict);
    }
    let Findings { runs, repeated, places, results, slowest } = &findings;
    for (title, tally) in [("hit", places), ("re-runs", results), ("tried again", repeated)] {
        println!("{title}:");
        tally.iter().for_each(|(name, times)| println!("  {times:6} {name}"));
    }
    let [complete, hangs, diverged] = [COMPLETE, "hang", "diverged"].map(|name| runs.get(name).copied().unwrap_or(0));
    println!("seed {seed}; the longest time from signal to death was {slowest:.2?}");
    println!("{} runs: {complete} complete dumps, {hangs} hangs, {diverged} diverged", soak.runs);
    ensure!(complete == soak.runs, "not every run gave a complete dump");
    Ok(())
}

impl Soak {
    fn start(&self, program: &Path, folder: &Path) -> Result<Child> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_vm"));
        command.arg("run").arg(program).arg("--").arg(self.size.to_string()).current_dir(folder);
        let stderr = std::fs::File::create(folder.join("stderr.txt"))?;
        Ok(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(stderr).spawn()?)
    }

    /// Each program, with how long it runs undisturbed.
    fn time_workloads(&self) -> Result<Vec<(PathBuf, Duration)>> {
        let folder = self.workloads.canonicalize().with_context(|| self.workloads.display().to_string())?;
        let mut programs: Vec<PathBuf> = folder.read_dir()?.flatten().map(|entry| entry.path()).collect();
        programs.retain(|path| path.extension().is_some_and(|extension| extension == "wasm" || extension == "bc"));
        programs.sort();
        ensure!(!programs.is_empty(), "{} has no .wasm or .bc file", folder.display());
        let time = |program: PathBuf| {
            let (scratch, started) = (tempfile::tempdir()?, Instant::now());
            let status = self.start(&program, scratch.path())?.wait()?;
            ensure!(status.success(), "{} fails even undisturbed: {status}", program.display());
            Ok((program, started.elapsed()))
        };
        programs.into_iter().map(time).collect()
    }
}

impl Findings {
    /// Returns [`COMPLETE`] or what went wrong, or nothing if the moment was outside the VM's life.
    fn shoot(
        &mut self,
        mut vm: Child,
        length: Duration,
        random: &mut fastrand::Rng,
        folder: &Path,
    ) -> Result<Option<String>> {
        std::thread::sleep(length.mul_f64(random.f64()));
        let pid = Pid::from_raw(vm.id() as i32);
        let target = stop(pid)?.then(|| has_started(pid)).transpose()?;
        if target != Some(true) {
            count(
                &mut self.repeated,
                if target.is_some() { "the dynamic loader was still at work" } else { "the program had ended" },
            );
            vm.kill().and_then(|()| vm.wait())?;
            return Ok(None);
        }
        let threads = std::fs::read_dir(format!("/proc/{pid}/task"))?.flatten();
        let threads: Vec<i32> = threads.filter_map(|task| task.file_name().to_str()?.parse().ok()).collect();
        let thread = threads[random.usize(..threads.len())];
        // SAFETY: it takes only numbers. The process is our child, and has not been waited for.
        let failed = unsafe { libc::syscall(libc::SYS_tgkill, pid.as_raw(), thread, libc::SIGSEGV) };
        ensure!(failed == 0, "thread {thread} is gone");
        kill(pid, Signal::SIGCONT)?;
        let sent = Instant::now();
        let Some(status) = wait(&mut vm)? else { return Ok(Some("hang".into())) };
        self.slowest = self.slowest.max(sent.elapsed());
        let dumps: Vec<PathBuf> = folder
            .read_dir()?
            .flatten()
            .map(|entry| entry.path())
            .filter(|path| !path.ends_with("stderr.txt"))
            .collect();
        Ok(Some(match (status.signal(), &dumps[..]) {
            (Some(libc::SIGSEGV), [dump]) => {
                self.examine(dump).map_or_else(|problem| problem.to_string(), |()| COMPLETE.into())
            }
            // The main thread has no such excuse: it takes its signal before its next instruction.
            (None, []) if status.success() && thread != pid.as_raw() => {
                count(&mut self.repeated, "the main thread exited before the other ran again");
                return Ok(None);
            }
            _ => format!("{status}, with {} dumps", dumps.len()),
        }))
    }

    fn examine(&mut self, dump: &Path) -> Result<()> {
        let text = std::fs::read_to_string(dump)?;
        let document = roxmltree::Document::parse(&text)?;
        let all = |name: &'static str| document.descendants().filter(move |node| node.has_tag_name(name));
        let event = all("event").next().context("no <event>")?;
        let [thread, phase] =
            ["threadKind", "phase"].map(|name| event.attribute(name).unwrap_or("neither compiling nor in the program"));
        count(&mut self.places, format!("{thread} thread, {phase}"));
        let results: Vec<&str> = all("result").filter_map(|result| result.attribute("is")).collect();
        results.iter().for_each(|&result| count(&mut self.results, result));
        all("lost").for_each(|lost| {
            count(&mut self.places, format!("of these, lost <{}>", lost.attribute("item").unwrap_or("?")))
        });
        ensure!(all("end").count() == 1, "torn");
        ensure!(results.len() == all("request").count(), "a request has no result");
        // A compilation that a signal from outside has stopped has nothing wrong with it.
        if let Some(result) = results.iter().find(|result| !["identical", "not-reproduced"].contains(result)) {
            bail!("{result}");
        }
        match all("stack").find_map(|stack| stack.attribute("problem")) {
            Some(problem) => bail!("the stack has the problem {problem}"),
            None => Ok(()),
        }
    }
}

/// Freezes every thread where it is, so that the list of threads stays true. Returns false if the process has ended.
fn stop(pid: Pid) -> Result<bool> {
    kill(pid, Signal::SIGSTOP)?;
    let state = waitid(Id::Pid(pid), WaitPidFlag::WSTOPPED | WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT)?;
    Ok(matches!(state, WaitStatus::Stopped(..)))
}

/// Whether any of the VM's own code has run. The first thing that it does is to hold SIGSEGV back.
fn has_started(pid: Pid) -> Result<bool> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status"))?;
    let masks = status.lines().filter_map(|line| line.strip_prefix("SigBlk:").or(line.strip_prefix("SigCgt:")));
    Ok(masks
        .filter_map(|mask| u64::from_str_radix(mask.trim(), 16).ok())
        .any(|mask| mask & 1 << (libc::SIGSEGV - 1) != 0))
}

/// Returns nothing if the process hung and had to be killed.
fn wait(vm: &mut Child) -> Result<Option<ExitStatus>> {
    let deadline = Instant::now() + HANG;
    while Instant::now() < deadline {
        if let Some(status) = vm.try_wait()? {
            return Ok(Some(status));
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(vm.kill().and_then(|()| vm.wait()).map(|_| None)?)
}
