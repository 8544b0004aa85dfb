//! Runs a program as a process of its own: with a dump agent, a profiler and statistics around the VM.

mod entry;
mod fault_reports;
mod heap;
mod profile;
mod profile_lines;
mod profiler;
mod reporter;

pub use fault_reports::list_places;
pub use heap::keep_freed_memory;
pub use profiler::Profiling;
pub use reporter::Reporter;

use anyhow::Context;
use profiler::Profiler;
use reprise_bytecode::printable;
use reprise_dump::agent::{self, Settings};
use reprise_dump::say;
use reprise_harness::child::Conclusion;
use reprise_harness::error::{Exit, status};
use reprise_harness::output::{Kind, Output};
use reprise_stack::{Attached, Catalog, Role, sampler, thread_cpu_time};
use reprise_vm::config::Config;
use reprise_vm::hosts::Hosts;
use reprise_vm::runtime::Runtime;
use reprise_vm::{Error, Program, Value};
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;

pub struct Run {
    pub file: PathBuf,
    /// The method to call instead of the program's entry.
    pub invoke: Option<String>,
    /// The method's arguments, unless the program asks WASI for them.
    pub args: Vec<OsString>,
    pub hosts: Hosts,
    pub config: Config,
    pub dumps: Settings,
    pub profiling: Profiling,
    pub stats: Option<StatsOutput>,
    /// Whether a tool is told how many rewrites each pass made.
    pub count_rewrites: bool,
    pub check: Option<Check>,
}

/// Looks into a program's bodies when it has run. An error fails the run.
pub type Check = fn(&reprise_bytecode::Program, &Catalog) -> anyhow::Result<()>;

pub enum StatsOutput {
    StandardError,
    File(PathBuf),
}

/// How a program came to its end.
struct Ended {
    status: i32,
    conclusion: Conclusion,
}

impl Run {
    pub fn execute(mut self, reporter: &Reporter) -> Exit {
        heap::keep_freed_memory();
        heap::share_heaps_if_small(self.file.metadata().map_or(0, |file| file.len()));
        let _ours = Attached::new(Role::Application, None);
        if let Reporter::ToTool(channel) = reporter {
            // A tool's run leaves nothing outside its scratch folder.
            self.dumps.fallback_folder = channel.folder.clone();
        }
        agent::configure(self.dumps.clone()).context("cannot start the dump agent")?;
        let profiler = Profiler::prepare(self.profiling, &self.file)?;
        let stats_file = match &self.stats {
            Some(StatsOutput::File(path)) => Some(Output::check(path, Kind::Statistics, &[&self.file])?),
            Some(StatsOutput::StandardError) | None => None,
        };

        let program = Program::load(&self.file)?;
        check_patterns(&self.config, &self.dumps, &program)?;
        let runtime = Runtime::new(program.verified.clone(), &program.name, self.config, self.hosts)?;
        let entry = entry::choose(&program, &runtime, self.invoke.as_deref(), &self.args)?;

        profiler.start(&runtime.engine.catalog)?;
        let started = thread_cpu_time();
        let result = call_entry(&runtime, &entry);
        let computing = thread_cpu_time() - started;
        sampler::stop();

        // Each of these is done even if one before it has failed.
        let ended = conclude(result, &runtime, reporter);
        let profiled = profiler.finish();
        wind_up(&runtime);
        if self.stats.is_some() {
            write_stats(&runtime, stats_file)?;
        }
        profiled?;
        if self.count_rewrites {
            reporter.report_rewrites(&runtime.engine.catalog)?;
        }

        if let Some(check) = self.check {
            check(&program.verified, &runtime.engine.catalog)?;
        }

        let Ended { status, conclusion } = ended?;
        reporter.report(conclusion, &runtime.engine.stats, computing)?;
        // The process is about to end, which frees all of it at once.
        std::mem::forget((runtime, program));
        Ok(status)
    }
}

fn call_entry(runtime: &Runtime, entry: &entry::Entry) -> Result<Vec<Value>, Error> {
    let call = || {
        runtime.start(entry.initialiser)?;
        runtime.leave_first_moment(entry.method, &entry.args)?;
        runtime.call(entry.method, &entry.args)
    };
    let result = call();
    match (runtime.finish_tape(), &result) {
        // A trap of the program's own says more than the calls that it has cut off.
        (Ok(()), _) | (Err(Error::Trap { .. }), Err(Error::Trap { .. })) => result,
        (Err(error), _) => Err(error),
    }
}

fn check_patterns(config: &Config, dumps: &Settings, program: &Program) -> anyhow::Result<()> {
    let mut patterns = config.patterns();
    for agent in &dumps.agents {
        if let Some(methods) = &agent.methods {
            patterns.push(("--dump", methods));
        }
    }
    crate::patterns::check(&patterns, program)
}

/// Prints the results or the trap.
fn conclude(result: Result<Vec<Value>, Error>, runtime: &Runtime, reporter: &Reporter) -> anyhow::Result<Ended> {
    let ended = match result {
        Ok(results) => {
            for result in results {
                writeln!(io::stdout(), "{}", printable(&runtime.show(result)))?;
            }
            Ended { status: 0, conclusion: Conclusion::Ended }
        }
        Err(Error::Exit(status)) => Ended { status, conclusion: Conclusion::Ended },
        Err(ref trap @ Error::Trap { ref message, ref stack, .. }) => {
            reporter.show_trap(&trap.to_string());
            let state = reporter.wants_state_after(message).then(|| runtime.state_digest());
            let conclusion = Conclusion::Trapped { message: message.clone(), stack: stack.clone(), state };
            Ended { status: status::TRAP, conclusion }
        }
        Err(other) => return Err(other.into()),
    };
    if ended.status != 0 && runtime.hosts().missed_a_folder() {
        say(format_args!("the program looked for a folder and had none; `--dir .` gives it this one"));
    }
    Ok(ended)
}

fn wind_up(runtime: &Runtime) {
    let engine = &runtime.engine;
    // A fault that waits in a queued compilation is to strike, however short the program was.
    if engine.config.faults.iter().any(|injection| injection.fault.place.is_in_compiler()) {
        engine.drain();
    }
    runtime.announce_stop();
    fault_reports::report_misses(engine);
}

/// Without a file they go to standard error.
fn write_stats(runtime: &Runtime, file: Option<Output>) -> anyhow::Result<()> {
    let json = serde_json::to_string_pretty(&runtime.engine.stats)? + "\n";
    match file {
        None => io::stderr().write_all(json.as_bytes()).context("cannot write the statistics"),
        Some(file) => file.write(json),
    }
}
