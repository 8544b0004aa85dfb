//! `vm compare`

use super::run::set_options;
use super::run_line::{self, Flag, RunLine};
use super::test::FileLauncher;
use super::values::seconds;
use anyhow::{Context, ensure};
use reprise_harness::child::{self, Ending, Process, Subject, Times};
use reprise_harness::error::{Exit, usage};
use reprise_vm::config::Config;
use reprise_workbench::compare::{Change, Compare, Program, verdict};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

const HELP: &str = "\
It takes the flags of `vm run`. One side is this build with the options of -O. The other, the baseline,
is this build or that of --against, without them. A ratio is the first side's time over the baseline's.
The status is 1 if the two behave differently, or if a program cannot be run.

In a folder, a .bc or .wat file has the `; args:`, `; input:` and `; flags:` of `vm test`. If the folder has a
programs.txt, only its lines are run, each a program and its arguments, as in `lua.wasm 25`.

Examples:
  vm compare programs/surprise.bc -O inline=false
  vm compare programs/fib.bc --base inline-depth=2 -O inline-recursion=0 -- 32
  vm compare programs -O forward=false --runs 30
  vm compare workloads workloads/objects --against ./vm-before --json";

/// For the other build to say its version.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
#[command(after_help = HELP, mut_args(allow_folders))]
pub struct CompareFlags {
    /// Options for both sides
    #[arg(long, value_name = "NAME=VALUE,...")]
    base: Vec<String>,
    /// Compare this build with another
    #[arg(long, value_name = "VM")]
    against: Option<PathBuf>,
    /// Time each side this many times [default: at least 10 times, and for 3 s]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    runs: Option<u32>,
    /// Take a run to hang after this long [default: when it has computed far longer than the baseline]
    #[arg(long, value_name = "SECONDS", value_parser = seconds())]
    timeout: Option<Duration>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    line: RunLine,
}

impl CompareFlags {
    pub fn execute(mut self) -> Exit {
        let compare = self.compare()?;
        self.line.flags.retain(|flag| flag.name != "option");
        self.line.flags.extend(self.base.iter().map(|spec| Flag::new("option", spec)));
        if !Path::new(&self.line.file).is_dir() {
            let program = Program { path: self.line.file.clone().into(), args: as_text(&self.line.args) };
            return compare.one_program(program, &self.line);
        }

        let mut folders = vec![PathBuf::from(&self.line.file)];
        folders.extend(self.line.args.iter().map(PathBuf::from).take_while(|path| path.is_dir()));
        let default_args = as_text(&self.line.args[folders.len() - 1..]);
        compare.folders(&folders, &self.launcher()?, &default_args)
    }

    fn compare(&self) -> anyhow::Result<Compare> {
        let options = self.line.options();
        if options.is_empty() && self.against.is_none() {
            return Err(usage("name the options to try, as in `-O inline=false`, or another build with `--against`"));
        }
        let mut base = Config::default();
        if self.line.is_stressed() {
            base.enable_stress();
        }
        set_options(&mut base, &self.base)?;
        // This refuses a wrong option once, rather than for every program.
        set_options(&mut base.clone(), &options)?;

        let names = match self.against {
            Some(_) => verdict::names_by_build(&options),
            None => verdict::names_by_options(&base, &options),
        };
        let other_build = self.against.as_deref().map(check_build).transpose()?;
        Ok(Compare {
            change: Change { options, other_build },
            names,
            pairs: self.runs.map(|runs| runs as usize),
            timeout: self.timeout,
            json: self.json,
        })
    }

    /// The programs of a folder work elsewhere, so the user's paths are made absolute.
    fn launcher(&self) -> anyhow::Result<FileLauncher> {
        let here = std::env::current_dir()?;
        let mut launcher = FileLauncher::default();
        launcher.for_programs = self.line.flags.clone();
        run_line::anchor_folders(&mut launcher.for_programs, &here);
        for flag in launcher.for_programs.iter_mut().filter(|flag| flag.name == "jit-server") {
            flag.value = flag.value.as_ref().map(|socket| here.join(socket).into());
        }
        Ok(launcher)
    }
}

fn allow_folders(arg: clap::Arg) -> clap::Arg {
    if arg.get_id() == "file" { arg.help("A .bc, .wasm or .wat program, or folders of them") } else { arg }
}

fn as_text(words: &[OsString]) -> Vec<String> {
    words.iter().map(|word| word.to_string_lossy().into()).collect()
}

/// Gives its absolute path.
fn check_build(path: &Path) -> anyhow::Result<PathBuf> {
    let build = std::path::absolute(path)?;
    let started = Process::start(child::vm_at(&build).arg("--version").stdin(Stdio::null()));
    let mut process = started.with_context(|| format!("--against: cannot run {}", build.display()))?;
    let ending = process.wait(|process| process.exceeds(Times::wall(PATIENCE)))?;
    ensure!(
        ending == Ending::Status(0) && process.stdout.bytes.starts_with(b"vm "),
        "--against: {} is neither a build of `vm` nor a script that starts one with `exec`",
        path.display()
    );
    Ok(build)
}
