//! `cargo soak`: disturbs real workloads at random moments, and checks the dumps.

mod dumps;
mod findings;
mod look;
mod metadata;
mod overwrite;
mod run;
mod signal;
mod subjects;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use findings::{Findings, Verdict};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use run::Run;
use std::path::PathBuf;

/// Disturb running programs at random moments, and check every dump
#[derive(Parser)]
#[command(
    bin_name = "cargo soak",
    after_help = "Example:\n  cargo race --build target/workloads\n  cargo soak target/workloads --runs 100"
)]
struct Soak {
    /// A folder of .wasm or .bc programs that take a size as their argument. Those in its `simd` and `objects` count too
    workloads: PathBuf,
    /// What is done to each run
    #[arg(long, value_enum, default_value = "signal")]
    by: Disturbance,
    /// How many runs to disturb
    #[arg(long, default_value_t = 1000)]
    runs: usize,
    /// The programs' argument
    #[arg(long, default_value_t = 1)]
    size: u32,
    /// Chooses the workloads, moments and threads [default: a random one]
    #[arg(long)]
    seed: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Disturbance {
    /// Send any fatal signal to any thread
    Signal,
    /// Run `vm dump --pid`, after killing another halfway
    Look,
    /// Overwrite some of the VM's metadata, send SIGSEGV, and run `vm dump --core`; cores must go to `./core`
    Overwrite,
}

fn main() -> Result<()> {
    // The alias already ends in `--`, so one that the user types arrives here.
    let soak = Soak::parse_from(std::env::args_os().filter(|arg| arg != "--"));
    allow_cores(soak.by == Disturbance::Overwrite)?;
    let seed = soak.seed.unwrap_or_else(|| fastrand::u64(..));
    let mut random = fastrand::Rng::with_seed(seed);
    let subjects = subjects::try_all(&soak.workloads, soak.size)?;
    let mut findings = Findings::default();
    let mut failed = 0;
    let mut done = 0;
    while done < soak.runs {
        let subject = subjects::choose(&subjects, &mut random);
        let mut run = Run::start(&subject.line)?;
        std::thread::sleep(subject.length.mul_f64(random.f64()));
        let verdict = match soak.by {
            Disturbance::Signal => signal::disturb(&mut run, &mut random, &mut findings)?,
            Disturbance::Look => look::disturb(&mut run, subject, &mut random, &mut findings)?,
            Disturbance::Overwrite => overwrite::disturb(&mut run, &mut random, &mut findings)?,
        };
        match verdict {
            Verdict::Missed(why) => {
                findings.count("tried again", why);
                continue;
            }
            Verdict::Passed => {}
            Verdict::Failed(problem) => {
                eprintln!("`{}`: {problem}; see {}", subject.line.join(" "), run.keep_folder().display());
                findings.count("failures", problem);
                failed += 1;
            }
        }
        findings.count("ways", subject.way);
        findings.count("programs", subject.kind);
        done += 1;
        if done % 100 == 0 {
            eprintln!("{done} runs");
        }
    }
    findings.print();
    println!("seed {seed}: {} of {done} runs passed", done - failed);
    ensure!(failed == 0, "not every run passed");
    Ok(())
}

/// The runs inherit this.
fn allow_cores(allowed: bool) -> Result<()> {
    let (_, most) = getrlimit(Resource::RLIMIT_CORE)?;
    Ok(setrlimit(Resource::RLIMIT_CORE, if allowed { most } else { 0 }, most)?)
}
