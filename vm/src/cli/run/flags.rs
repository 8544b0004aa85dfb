//! The flags that say how a program runs, and what they mean for the VM and the dump agent.

use crate::Tier;
use crate::cli::usage;
use crate::config::Config;
use crate::injection::{HANG_TIME, Injection, Lock};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use reprise_bytecode::Pattern;
use reprise_dump::agent::Settings;
use reprise_jit::fault::{Kind, Miscompile, Place};
use std::path::PathBuf;
use strum::VariantNames;

#[derive(clap::Args)]
#[command(next_help_heading = "Tiers")]
pub struct TierFlags {
    /// Where methods run
    #[arg(long, value_enum, default_value_t)]
    pub tier: Tier,
    /// Wait for each compilation, so that runs repeat exactly
    #[arg(long)]
    pub sync: bool,
    /// Force OSR and deoptimisation at every chance
    #[arg(long)]
    pub stress: bool,
    /// Set options and thresholds, for all methods or under conditions; see `vm options`
    #[arg(long, short = 'O', value_name = "NAME=VALUE,...")]
    pub option: Vec<String>,
    /// Compile only these methods
    #[arg(long, value_name = "PATTERN")]
    pub compile_only: Option<Pattern>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Watching")]
pub struct WatchFlags {
    /// Say a line for each compilation and each failed guard
    #[arg(long, short)]
    pub verbose: bool,
    /// Print every pass of these methods' compilations
    #[arg(long, value_name = "PATTERN")]
    pub trace_jit: Option<Pattern>,
    /// Print each entry to these methods and each exit, with arguments and results
    #[arg(long, value_name = "PATTERN")]
    pub trace_methods: Option<Pattern>,
    /// Write statistics as JSON at the end; - is standard error
    #[arg(long, value_name = "FILE")]
    pub stats: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Faults")]
pub struct FaultFlags {
    /// Crash there; a bare METHOD means body:METHOD, and `list` explains the places
    #[arg(long, value_name = "PLACE[:METHOD]")]
    pub crash_in: Vec<String>,
    /// How to crash [default: segv]. Given several times, each goes with the --crash-in in the same position
    #[arg(long, value_name = "KIND", requires = "crash_in")]
    #[arg(value_parser = PossibleValuesParser::new(Kind::VARIANTS).try_map(|kind| kind.parse::<Kind>()))]
    pub crash_kind: Vec<Kind>,
    /// Crash the Nth time that the place is reached [default: 1]. May be repeated like --crash-kind
    #[arg(long, value_name = "N", requires = "crash_in", value_parser = clap::value_parser!(u64).range(1..))]
    pub crash_after: Vec<u64>,
    /// Hold this lock while crashing in host, interp, osr or deopt
    #[arg(long, value_name = "LOCK", requires = "crash_in")]
    pub crash_holding: Option<Lock>,
    /// Plant wrong code; `list` explains the places
    #[arg(long, value_name = "PLACE:METHOD")]
    pub miscompile_in: Vec<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Dumps")]
pub struct DumpFlags {
    /// Add or change a dump agent, as in events=user+trap,methods=Fib.*; `none` removes them and `list` shows them
    #[arg(long, value_name = "KEY=VALUE,...")]
    pub dump: Vec<String>,
    /// Where dumps go [default: the current folder]
    #[arg(long, value_name = "DIR")]
    pub dump_dir: Option<PathBuf>,
    /// After a panic in the compiler, dump it, leave the method as it is, and run on
    #[arg(long)]
    pub survive_compiler_panics: bool,
}

impl DumpFlags {
    pub fn settings(&self, faults: &[Injection]) -> anyhow::Result<Settings> {
        let specs = self.dump.iter().map(String::as_str).filter(|&spec| spec != super::LIST);
        Ok(Settings {
            folder: self.dump_dir.clone().unwrap_or_default(),
            survive_compiler_panics: self.survive_compiler_panics,
            owns_process: true,
            sabotage: faults.iter().filter_map(Injection::sabotage).collect(),
            ..Settings::new(specs).map_err(|problem| usage(format!("--dump: {problem}")))?
        })
    }
}

impl FaultFlags {
    fn injections(&self) -> anyhow::Result<Vec<Injection>> {
        fn nth<T: Copy>(values: &[T], index: usize) -> Option<T> {
            values.get(index).or(values.last()).copied()
        }
        let injection = |(index, spec): (usize, &String)| {
            let mut injection =
                Injection::parse(spec).map_err(|problem| usage(format!("--crash-in {spec}: {problem}")))?;
            injection.fault.kind = nth(&self.crash_kind, index).unwrap_or_default();
            (injection.after, injection.holding) = (nth(&self.crash_after, index).unwrap_or(1), self.crash_holding);
            Ok(injection)
        };
        self.crash_in.iter().enumerate().map(injection).collect()
    }

    fn miscompiles(&self) -> anyhow::Result<Vec<(Miscompile, Pattern)>> {
        let read = |spec: &str| {
            spec.split_once(':').and_then(|(place, methods)| Some((place.parse().ok()?, methods.parse().ok()?)))
        };
        let refusal = |spec: &str| {
            usage(format!("--miscompile-in {spec}: expected PLACE:METHOD; `--miscompile-in list` explains"))
        };
        self.miscompile_in.iter().map(|spec| read(spec).ok_or_else(|| refusal(spec))).collect()
    }
}

pub fn config(tiers: &TierFlags, watch: &WatchFlags, faults: &FaultFlags) -> anyhow::Result<Config> {
    let mut config = Config::default();
    (config.tier, config.sync, config.compile_only) = (tiers.tier, tiers.sync, tiers.compile_only.clone());
    (config.verbose, config.trace_jit, config.trace_methods) =
        (watch.verbose, watch.trace_jit.clone(), watch.trace_methods.clone());
    (config.faults, config.miscompiles) = (faults.injections()?, faults.miscompiles()?);
    if tiers.stress {
        config.enable_stress();
    }
    for Injection { fault, .. } in &config.faults {
        // These places are in compiled code. Whether they are reached should not depend on the compiler's speed.
        config.sync |= matches!(fault.place, Place::Body | Place::Osr | Place::Deopt);
        if fault.kind == Kind::Hang && fault.place.is_in_compiler() {
            config.tuning.compile_timeout = HANG_TIME.as_millis() as u32;
        }
    }
    tiers
        .option
        .iter()
        .try_for_each(|spec| config.set(spec))
        .map_err(|problem| usage(format!("--option: {problem}")))?;
    Ok(config)
}
