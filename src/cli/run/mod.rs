//! `vm run`

pub(super) mod fault_flags;
mod fault_reports;
pub(super) mod flags;
mod heap;
mod perf_map;
mod profile;
mod profile_flags;

use super::{Outcome, status, usage};
use anyhow::{Context, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use fault_flags::{DumpFlags, FaultFlags};
use flags::{TierFlags, WatchFlags};
use profile_flags::ProfileFlags;
use reprise_bytecode::{MethodId, Value, suggestion, text};
use reprise_dump::agent::{self, Settings};
use reprise_dump::{Attached, Role};
use reprise_vm::config::Config;
use reprise_vm::hosts::{Access, Folder, Hosts, StandIn};
use reprise_vm::runtime::Runtime;
use reprise_vm::{Error, Program};
use std::ffi::OsString;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Makes a flag explain itself instead of running anything.
const LIST: &str = "list";

const EXAMPLES: &str = "\
A PATTERN or METHOD is a glob on a method's name, with an optional signature: 'Fib.*', 'fib(i64)', 'a|b'.

Examples:
  vm run programs/fib.bc -- 30
  vm run programs/fib.bc --verbose --sync
  vm run programs/fib.bc --profile fib.svg
  vm run programs/fib.bc --crash-in regalloc:Fib.fib --crash-kind panic
  vm run lua.wasm --dump 'events=vmstop,methods=*' -- 10";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Run {
    /// A .bc, .wasm or .wat program
    file: Option<PathBuf>,
    /// The arguments of `main`, or of a WASI program
    #[arg(allow_negative_numbers = true)]
    args: Vec<OsString>,
    /// Call this method or export instead of `main`, and print its results
    #[arg(long, value_name = "NAME")]
    invoke: Option<String>,
    /// Give a WASI program this variable; without a value, the one that it has here
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<OsString>,
    /// Let a WASI program use this folder, under the name GUEST if there is one
    #[arg(long, value_name = "HOST[::GUEST]")]
    dir: Vec<OsString>,
    /// The same, but the program can change nothing in it
    #[arg(long, value_name = "HOST[::GUEST]")]
    read_only_dir: Vec<OsString>,
    /// Link the functions that we lack: to one that traps, or to one that returns zeroes
    #[arg(long, value_name = "HOW")]
    #[arg(value_parser = PossibleValuesParser::new(["trap", "zero"]).try_map(|name| name.parse::<StandIn>()))]
    unknown_imports: Option<StandIn>,
    #[command(flatten)]
    tiers: TierFlags,
    #[command(flatten)]
    watch: WatchFlags,
    #[command(flatten)]
    profiling: ProfileFlags,
    #[command(flatten)]
    faults: FaultFlags,
    #[command(flatten)]
    dumps: DumpFlags,
}

impl Run {
    pub fn execute(self) -> Outcome {
        let asks = |values: &[String]| values.iter().any(|value| value == LIST);
        if asks(&self.faults.crash_in) || asks(&self.faults.miscompile_in) {
            return fault_reports::list_places();
        }
        let config = flags::config(&self.tiers, &self.watch, &self.faults)?;
        let settings = self.dumps.settings(&config.faults)?;
        if asks(&self.dumps.dump) {
            return Ok(settings
                .agents
                .iter()
                .try_for_each(|agent| writeln!(std::io::stdout(), "--dump {agent}"))
                .map(|()| 0)?);
        }
        let file = self.file.as_deref().ok_or_else(|| usage("name a program, as in `vm run programs/fib.bc`"))?;
        heap::keep_freed_memory();
        heap::share_one_heap();
        let _ours = Attached::new(Role::Application, None);
        agent::configure(settings.clone()).context("cannot start the dump agent")?;
        let profiler = self.profiling.prepare()?;

        let program = Program::load(file)?;
        check_patterns(&config, &settings, &program)?;
        let runtime = Runtime::new(program.verified.clone(), &program.name, config, self.hosts(file)?)?;
        let (entry, args) = self.entry(&program)?;
        profiler.start(&runtime.engine.catalog)?;
        let initialiser = program.verified.initialiser().filter(|&initialiser| initialiser != entry);
        let result = runtime.start(initialiser).and_then(|()| runtime.call(entry, &args));
        reprise_dump::sampler::stop();
        let outcome = conclude(result);
        if matches!(outcome, Ok(status) if status != 0) && runtime.hosts().missed_a_folder() {
            reprise_dump::say(format_args!(
                "the program looked for a folder and had none; `--dir .` gives it this one"
            ));
        }
        let profiled = profiler.finish();
        self.wind_up(&runtime).and(profiled)?;
        // The process is about to end, which frees all of it at once.
        std::mem::forget((runtime, program));
        outcome
    }

    fn hosts(&self, file: &Path) -> Result<Hosts, Error> {
        let variable = |spec: &OsString| match spec.as_bytes().contains(&b'=') {
            true => Some(spec.as_bytes().to_vec()),
            false => std::env::var_os(spec).map(|value| [spec.as_bytes(), b"=", value.as_bytes()].concat()),
        };
        let mut hosts = Hosts::default();
        hosts.args = [file.as_os_str()]
            .into_iter()
            .chain(self.args.iter().map(OsString::as_os_str))
            .map(|arg| arg.as_bytes().into())
            .collect();
        hosts.environment = self.env.iter().filter_map(variable).collect();
        hosts.stand_in = self.unknown_imports;
        for (specs, access) in [(&self.dir, Access::ReadWrite), (&self.read_only_dir, Access::ReadOnly)] {
            for spec in specs {
                let (host, guest) = Folder::split(spec);
                hosts.folders.push(Folder::open(host, guest, access)?);
            }
        }
        Ok(hosts)
    }

    /// The method to call, and the command line's arguments as its parameters.
    fn entry(&self, Program { verified: program, name: file }: &Program) -> anyhow::Result<(MethodId, Vec<Value>)> {
        let entry = match (&self.invoke, program.entry()) {
            (Some(name), _) => {
                program.find_method(name).ok_or_else(|| usage(format!("{file} has no method `{name}`")))?
            }
            (None, Some(entry)) => entry,
            (None, None) => {
                bail!(
                    "{file}: there is no `main`, `_start` or single `X.main` to run; `--invoke NAME` calls another method"
                )
            }
        };
        let (declarations, defaults) = (program.declarations(), &program.parts().default_args);
        let (name, signature) = (declarations.display_name(entry), declarations.signature(entry));
        let reads_args = declarations
            .methods
            .iter()
            .any(|method| method.import.as_ref().is_some_and(|import| import.field == "args_get"));
        if signature.params.is_empty() && (reads_args || program.find_method("_start") == Some(entry)) {
            return Ok((entry, Vec::new()));
        }
        let mut texts: Vec<String> = self.args.iter().map(|arg| arg.to_string_lossy().into()).collect();
        texts.extend(defaults.iter().skip(texts.len()).filter(|_| self.invoke.is_none()).cloned());
        if texts.len() != signature.params.len() {
            return Err(usage(format!(
                "{name}{signature} takes {} argument(s) after `--`, not {}",
                signature.params.len(),
                texts.len()
            )));
        }
        let values = texts.iter().zip(&signature.params).map(|(arg, &ty)| text::parse_value(arg, ty).map_err(usage));
        Ok((entry, values.collect::<anyhow::Result<Vec<Value>>>()?))
    }

    fn wind_up(&self, runtime: &Runtime) -> anyhow::Result<()> {
        let (engine, faults) = (&runtime.engine, &runtime.engine.config.faults);
        if faults.iter().any(|injection| injection.fault.place.is_in_compiler()) {
            engine.drain();
        }
        runtime.announce_stop();
        fault_reports::report_misses(engine);
        let Some(path) = &self.watch.stats else { return Ok(()) };
        let json = serde_json::to_string_pretty(&engine.stats)? + "\n";
        let written = if path == Path::new("-") {
            std::io::stderr().write_all(json.as_bytes())
        } else {
            std::fs::write(path, json)
        };
        written.with_context(|| format!("cannot write {}", path.display()))
    }
}

/// Prints the results or the trap.
fn conclude(result: Result<Vec<Value>, Error>) -> Outcome {
    match result {
        Ok(results) => Ok(results.iter().try_for_each(|result| writeln!(std::io::stdout(), "{result}")).map(|()| 0)?),
        Err(Error::Exit(status)) => Ok(status),
        Err(trap @ Error::Trap { .. }) => {
            let _ = writeln!(std::io::stderr(), "vm: {trap}");
            Ok(status::TRAP)
        }
        Err(other) => Err(other.into()),
    }
}

fn check_patterns(config: &Config, settings: &Settings, program: &Program) -> anyhow::Result<()> {
    let agents = settings.agents.iter().filter_map(|agent| Some(("--dump", agent.methods.as_ref()?)));
    match config
        .patterns()
        .into_iter()
        .chain(agents)
        .find(|(_, pattern)| !pattern.matches_any(program.verified.declarations()))
    {
        Some((flag, pattern)) => {
            let (text, methods) = (pattern.to_string(), &program.verified.declarations().methods);
            let hint = match text.split_once(':').filter(|(_, rest)| flag == "--crash-in" && !rest.starts_with(':')) {
                Some((place, _)) if !place.contains('(') => {
                    format!(", and `{place}` is no place; `--crash-in list` has those")
                }
                _ => suggestion(text.split('(').next().unwrap_or(&text), methods.iter().map(|method| &*method.name)),
            };
            Err(usage(format!("{flag}: no method of {} matches `{pattern}`{hint}", program.name)))
        }
        None => Ok(()),
    }
}
