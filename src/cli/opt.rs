//! `vm opt`

use super::run::set_options;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use reprise_abi::Level;
use reprise_bytecode::Pattern;
use reprise_harness::error::Exit;
use reprise_vm::config::Config;
use reprise_workbench::inspect::{Listings, Opt};
use std::path::PathBuf;

const HELP: &str = "\
Nothing runs, so the only profiles are those that the file states. The IR is verified after each pass.

Examples:
  vm opt programs/fib.bc
  vm opt programs/surprise.bc --methods Shop.order --trace --decisions
  vm opt programs/surprise.bc --after inline -O inline-tiny=4";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct OptFlags {
    /// A .bc, .wasm or .wat program
    file: PathBuf,
    /// Show only these methods
    #[arg(long, value_name = "PATTERN")]
    methods: Vec<Pattern>,
    /// The kind of body to make
    #[arg(long, default_value = "hot")]
    #[arg(value_parser = PossibleValuesParser::new(["warm", "profiling", "hot"]).try_map(|name| name.parse::<Level>()))]
    tier: Level,
    /// Set options, for all methods or under conditions; see `vm options`
    #[arg(long, short = 'O', value_name = "NAME=VALUE,...")]
    option: Vec<String>,
    /// Show the IR after this pass, or after `build` for the IR before any pass
    #[arg(long, value_name = "PASS")]
    after: Option<String>,
    /// Show the IR after each pass
    #[arg(long, conflicts_with = "after")]
    trace: bool,
    /// Also list each rewrite, made or declined, with its reason
    #[arg(long)]
    decisions: bool,
}

impl OptFlags {
    pub fn execute(self) -> Exit {
        let mut config = Config::default();
        set_options(&mut config, &["verify=true".into()])?;
        set_options(&mut config, &self.option)?;
        let listings = match self.after {
            Some(pass) => Listings::AfterPass(pass),
            None if self.trace => Listings::AfterEachPass,
            None => Listings::Last,
        };
        let methods = Pattern::any_of(&self.methods);
        Opt { file: self.file, config, level: self.tier, methods, listings, with_decisions: self.decisions }.execute()
    }
}
