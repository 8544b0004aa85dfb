//! `vm fuzz`

use super::run::RunFlags;
use super::run_line::{self, Flag, RunLine};
use super::test::FileLauncher;
use super::values::{Jobs, seconds};
use anyhow::Context;
use clap::{Args, Command, FromArgMatches};
use reprise_harness::error::{Exit, usage};
use reprise_hunt::fuzz::{self, Fuzz, FuzzTarget};
use reprise_vm::Tier;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

const HELP: &str = "\
It takes the options of `vm run`. They hold for every run, and the fuzzer varies the rest.
Its programs have the methods m0, m1 and so on, and the large ones also main. The status is 1 if it found something.

Examples:
  vm fuzz -o findings
  vm fuzz -o findings --pass forward
  vm fuzz -o findings --seconds 3600 -O inline-size=500
  vm fuzz -o findings --seed 1 --first --miscompile-in 'guard:*'
  vm test findings";

const DEFAULT_TIME: Duration = Duration::from_secs(60);

/// Flags of `vm run` that mean nothing to programs which have one entry and use no files, or that would hide a crash.
const LEFT_OUT: [&str; 7] =
    ["invoke", "dir", "read-only-dir", "env", "unknown-imports", "dump-dir", "survive-compiler-panics"];

#[derive(clap::Args)]
#[command(after_help = HELP)]
#[command(mut_arg("file", |arg| arg.required(false).hide(true)), mut_arg("args", |arg| arg.hide(true)))]
#[command(mut_args(hide_if_left_out))]
pub struct FuzzFlags {
    /// The folder for the findings, each a reduced test
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Draw programs for this long [default: 60, unless --programs is given]
    #[arg(long, value_name = "N", value_parser = seconds())]
    seconds: Option<Duration>,
    /// Draw this many programs
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    programs: Option<u64>,
    /// Decides the programs and how each is run [default: drawn, and printed]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Stop at the first finding
    #[arg(long)]
    first: bool,
    /// Try only variants of this pass's file tests
    #[arg(long, value_name = "NAME")]
    pass: Option<String>,
    /// Be the process that tries the programs in this folder
    #[arg(long, hide = true)]
    batch: Option<PathBuf>,
    #[command(flatten)]
    jobs: Jobs,
    #[command(flatten)]
    line: RunLine,
}

fn hide_if_left_out(arg: clap::Arg) -> clap::Arg {
    let is_left_out = arg.get_long().is_some_and(|name| LEFT_OUT.contains(&name));
    if is_left_out { arg.hide(true) } else { arg }
}

impl FuzzFlags {
    pub fn execute(self) -> Exit {
        if !self.line.file.is_empty() {
            return Err(usage("`vm fuzz` draws its own programs; for one of yours, use `vm test` or `vm reduce`"));
        }
        let tier = self.line.values("tier").last().and_then(|name| name.to_str()?.parse().ok());
        if tier == Some(Tier::Interp) {
            return Err(usage("`--tier interp` compiles nothing, so there would be nothing to compare"));
        }
        let options = self.line.options();
        let mut line = self.line;
        line.flags.retain(|flag| !LEFT_OUT.contains(&&*flag.name));
        let words = run_line::words_of(&line.flags);
        let command = RunFlags::augment_args(Command::new("vm fuzz")).no_binary_name(true).args_override_self(true);
        let config = RunFlags::from_arg_matches(&command.try_get_matches_from(&words)?)?.config()?;
        let worker = [vec!["fuzz".into(), "--output=.".into()], words, vec!["--batch".into()]].concat();

        // The other flags go into each finding. A test cannot name a socket.
        let mut launcher = FileLauncher::default();
        if let Some(socket) = line.values("jit-server").last() {
            // A run would compile by itself instead, and so test nothing of the server.
            if self.batch.is_none() {
                UnixStream::connect(socket)
                    .with_context(|| format!("cannot reach the JIT server at {}", socket.display()))?;
            }
            launcher.for_programs.push(Flag::new("jit-server", std::path::absolute(socket)?));
        }
        let mut flags = line.flags;
        flags.retain(|flag| flag.name != "tier" && flag.name != "jit-server");
        let flags = run_line::words_of(&flags).iter().map(|word| word.to_string_lossy().into()).collect();
        let target = FuzzTarget { launcher: &launcher, tier, flags, config, options, worker };
        if let Some(batch) = &self.batch {
            return fuzz::work(&target, batch);
        }
        let fuzz = Fuzz {
            target,
            seed: self.seed,
            time: if self.programs.is_some() { self.seconds } else { self.seconds.or(Some(DEFAULT_TIME)) },
            programs: self.programs,
            until_first_finding: self.first,
            pass: self.pass,
            folder: self.output,
            threads: self.jobs.threads(),
        };
        fuzz.execute()
    }
}
