//! The flags that say how a program runs, and what they mean for the VM.

use super::fault_flags::FaultFlags;
use crate::cli::values::one_of;
use reprise_bytecode::Pattern;
use reprise_harness::error::usage;
use reprise_jit::fault::{Kind, Place};
use reprise_vm::Tier;
use reprise_vm::aot::{self, Folder};
use reprise_vm::config::Config;
use reprise_vm::injection::{HANG_TIME, Injection};
use reprise_workbench::publish::Publishing;
use reprise_workbench::run::{Profiling, StatsOutput};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(next_help_heading = "Tiers")]
pub struct TierFlags {
    /// Where methods run
    #[arg(long, value_parser = one_of::<Tier>(), default_value_t)]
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
    pub compile_only: Vec<Pattern>,
    /// Store compiled code in this folder, and load what earlier runs stored
    #[arg(long, value_name = "DIR")]
    pub aot_cache: Option<PathBuf>,
    /// The most that the AOT cache may hold
    #[arg(long, value_name = "KIB", requires = "aot_cache", default_value_t = aot::DEFAULT_KIB)]
    pub aot_cache_size: u32,
    /// Compile on the `vm jit-server` that listens on this socket
    #[arg(long, value_name = "SOCKET")]
    pub jit_server: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Watching")]
pub struct WatchFlags {
    /// Say a line for each compilation and failed guard, with its time and source line
    #[arg(long, short)]
    pub verbose: bool,
    /// Print every pass of these methods' compilations
    #[arg(long, value_name = "PATTERN")]
    pub trace_jit: Vec<Pattern>,
    /// Print each entry to these methods and each exit, with arguments and results
    #[arg(long, value_name = "PATTERN")]
    pub trace_methods: Vec<Pattern>,
    /// Write statistics as JSON at the end; - is standard error
    #[arg(long, value_name = "FILE")]
    pub stats: Option<PathBuf>,
}

impl WatchFlags {
    pub fn stats_output(&self) -> Option<StatsOutput> {
        let path = self.stats.clone()?;
        Some(if path == Path::new("-") { StatsOutput::StandardError } else { StatsOutput::File(path) })
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Profiling and debugging")]
pub struct ProfileFlags {
    /// Sample the program's stacks: FILE.svg gets a flame graph, and FILE.folded a line for each stack
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    /// Take this many samples in each second that the program runs
    #[arg(long, value_name = "HZ", requires = "profile", default_value_t = 1000)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=20_000))]
    profile_rate: u32,
    /// Write /tmp/perf-PID.map, from which Linux perf names compiled methods
    #[arg(long)]
    perf_map: bool,
    /// Write jit-PID.dump, with which `perf inject --jit` and `perf annotate` show compiled code and its lines
    #[arg(long)]
    perf_jitdump: bool,
    /// Tell gdb the names and lines of compiled code. It implies --sync
    #[arg(long)]
    pub gdb: bool,
}

impl ProfileFlags {
    pub fn profiling(self) -> Profiling {
        let publishing = Publishing { perf_map: self.perf_map, perf_jitdump: self.perf_jitdump, gdb: self.gdb };
        Profiling { output: self.profile, rate: self.profile_rate, publishing, recording: None }
    }
}

pub fn set_options(config: &mut Config, specs: &[String]) -> anyhow::Result<()> {
    for spec in specs {
        config.set(spec).map_err(|problem| usage(format!("--option: {problem}")))?;
    }
    Ok(())
}

pub fn config(tiers: &TierFlags, watch: &WatchFlags, faults: &FaultFlags) -> anyhow::Result<Config> {
    let mut config = Config::default();
    config.tier = tiers.tier;
    config.sync = tiers.sync;
    config.compile_only = Pattern::any_of(&tiers.compile_only);
    config.verbose = watch.verbose;
    config.trace_jit = Pattern::any_of(&watch.trace_jit);
    config.trace_methods = Pattern::any_of(&watch.trace_methods);
    config.faults = faults.injections()?;
    config.miscompiles = faults.miscompiles()?;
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
    set_options(&mut config, &tiers.option)?;
    if let Some(path) = &tiers.aot_cache {
        config.aot_cache = Some(Folder::open(path, tiers.aot_cache_size)?);
    }
    config.jit_server = tiers.jit_server.clone();
    Ok(config)
}
