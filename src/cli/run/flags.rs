//! The flags that say how a program runs, and what they mean for the VM.

use super::fault_flags::FaultFlags;
use crate::cli::usage;
use reprise_bytecode::Pattern;
use reprise_jit::fault::{Kind, Place};
use reprise_vm::Tier;
use reprise_vm::aot::{self, Folder};
use reprise_vm::config::Config;
use reprise_vm::injection::{HANG_TIME, Injection};
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(next_help_heading = "Tiers")]
pub struct TierFlags {
    /// Where methods run
    #[arg(long, value_parser = crate::cli::one_of::<Tier>(), default_value_t)]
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
    /// Say a line for each compilation and each failed guard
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

pub fn config(tiers: &TierFlags, watch: &WatchFlags, faults: &FaultFlags) -> anyhow::Result<Config> {
    let mut config = Config::default();
    (config.tier, config.sync, config.compile_only) = (tiers.tier, tiers.sync, Pattern::any_of(&tiers.compile_only));
    (config.verbose, config.trace_jit, config.trace_methods) =
        (watch.verbose, Pattern::any_of(&watch.trace_jit), Pattern::any_of(&watch.trace_methods));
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
    config.aot_cache = tiers.aot_cache.as_ref().map(|path| Folder::open(path, tiers.aot_cache_size)).transpose()?;
    config.jit_server = tiers.jit_server.clone();
    Ok(config)
}
