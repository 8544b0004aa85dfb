//! `vm test`

use super::file_flags;
use super::run::{FolderFlags, set_options};
use super::run_line::{self, Flag, RunLine};
use super::values::{Jobs, one_of, seconds};
use reprise_harness::child::{Launcher, Setting, SharedFolder, Subject};
use reprise_harness::error::{Exit, usage};
use reprise_vm::Tier;
use reprise_vm::config::Config;
use reprise_workbench::test::{Test, script};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

const HELP: &str = "\
A .bc file says in comments how it is run and what must come of it:
  ; args: 10 20         the program's arguments     ; expect: TEXT       a line of its output
  ; input: TEXT         a line of its input         ; trap: MESSAGE      it ends in this trap
  ; flags: --stress     flags for `vm run`          ; status: N          it exits with this status
  ; tiers: warm hot     only in these tiers         ; error: MESSAGE     it is refused
  ; signal: SIGSEGV     it dies by this signal      ; phase: regalloc    its dump names this phase
  ; dump: identical     its dump's first result     ; replay: identical  all its bodies replay
It may also bound a count, with <=, >= or =:
  ; rewrites: fold >= 1    a pass's rewrites        ; operations: <= 900  the operations that run
  ; deopts: <= 50          the guards that fail     ; allocations: = 0    the objects that are made
A .wasm or .wat module must do in every tier what it does in the interpreter.

Examples:
  vm test programs
  vm test -O inline-size=500 --args 1 lua.wasm
  vm test --tier hot --stress --junit report.xml programs spec/*.wast
  vm test --refresh programs/new.bc";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct TestFlags {
    /// .bc, .wasm and .wat programs, .wast scripts, or folders of them
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// Run only in this tier [default: in every tier]
    #[arg(long, value_parser = one_of::<Tier>())]
    tier: Option<Tier>,
    /// Force OSR and deoptimisation at every chance
    #[arg(long)]
    stress: bool,
    /// Set options and thresholds for every case; see `vm options`
    #[arg(long, short = 'O', value_name = "NAME=VALUE,...")]
    option: Vec<String>,
    /// The arguments of each .wasm and .wat module, split as a shell would
    #[arg(long, value_name = "WORDS", allow_hyphen_values = true)]
    args: Option<String>,
    #[command(flatten)]
    folders: FolderFlags,
    /// First rewrite the expectations of each file to what it does now
    #[arg(long)]
    refresh: bool,
    /// Write a JUnit XML report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// The time limit for each run
    #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = seconds())]
    timeout: Duration,
    #[command(flatten)]
    jobs: Jobs,
    /// Be the process that one script runs in, and report to this folder
    #[arg(long, hide = true, requires = "tier")]
    report_to: Option<PathBuf>,
}

impl TestFlags {
    pub fn execute(self) -> Exit {
        // This also refuses a wrong option once, rather than in every case.
        let config = self.config()?;
        if let Some(folder) = &self.report_to {
            return script::run(&self.paths[0], config, folder);
        }
        let module_args = shlex::split(self.args.as_deref().unwrap_or_default());
        let test = Test {
            launcher: &self.launcher()?,
            module_args: module_args.ok_or_else(|| usage("--args has a quote that is not closed"))?,
            paths: self.paths,
            tier: self.tier,
            is_stressed: self.stress,
            refresh: self.refresh,
            junit: self.junit,
            timeout: self.timeout,
            threads: self.jobs.threads(),
        };
        test.execute()
    }

    fn config(&self) -> anyhow::Result<Config> {
        let mut config = Config::default();
        config.tier = self.tier.unwrap_or_default();
        if self.stress {
            config.enable_stress();
        }
        set_options(&mut config, &self.option)?;
        Ok(config)
    }

    fn launcher(&self) -> anyhow::Result<FileLauncher> {
        let mut launcher = FileLauncher::default();
        if self.stress {
            launcher.for_all.push(Flag::switch("stress"));
        }
        launcher.for_all.extend(self.option.iter().map(|spec| Flag::new("option", spec)));
        launcher.for_programs = run_line::flags_of_folders(&self.folders);
        run_line::anchor_folders(&mut launcher.for_programs, &std::env::current_dir()?);
        Ok(launcher)
    }
}

/// Its flags come before a file's own, so that the file has the last word on an option.
#[derive(Default)]
pub struct FileLauncher {
    for_all: Vec<Flag>,
    pub for_programs: Vec<Flag>,
}

impl Launcher for FileLauncher {
    fn program(&self, file: &Path, flags: &[String], args: &[String]) -> anyhow::Result<Box<dyn Subject>> {
        let own = file_flags::read(file, flags)?;
        Ok(Box::new(RunLine {
            file: file.into(),
            flags: [&self.for_all[..], &self.for_programs, &own].concat(),
            args: args.iter().map(OsString::from).collect(),
        }))
    }

    fn script(&self, file: &Path) -> Box<dyn Subject> {
        Box::new(ScriptLine { file: file.into(), flags: self.for_all.clone() })
    }

    fn spell(&self, settings: &[Setting]) -> Vec<String> {
        let words = run_line::words_of(&run_line::flags_for(settings));
        words.iter().map(|word| word.to_string_lossy().into()).collect()
    }
}

struct ScriptLine {
    file: OsString,
    flags: Vec<Flag>,
}

impl Subject for ScriptLine {
    fn words(&self, settings: &[Setting]) -> Vec<OsString> {
        let mut words = vec!["test".into()];
        words.extend(run_line::words_of(&self.flags));
        words.extend(run_line::words_of(&run_line::flags_for(settings)));
        words.extend(["--".into(), self.file.clone()]);
        words
    }

    fn writable_folders(&self) -> Vec<SharedFolder> {
        Vec::new()
    }
}
