//! The flags that inject faults, and those that say how they are dumped.

use crate::cli::values::one_of;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use reprise_bytecode::{Bci, Pattern};
use reprise_dump::agent::Settings;
use reprise_harness::error::usage;
use reprise_jit::fault::{Kind, Miscompile, Place};
use reprise_vm::injection::{Injection, Lock};
use std::path::PathBuf;
use strum::VariantNames;

/// Makes a flag explain itself instead of running anything.
pub const LIST: &str = "list";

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
    /// Hold this lock while crashing in host, interp or deopt
    #[arg(long, value_name = "LOCK", value_parser = one_of::<Lock>(), requires = "crash_in")]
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
        let specs = self.dump.iter().map(String::as_str).filter(|&spec| spec != LIST);
        Ok(Settings {
            folder: self.dump_dir.clone().unwrap_or_default(),
            survive_compiler_panics: self.survive_compiler_panics,
            owns_process: true,
            faults: faults.iter().filter_map(Injection::dump_fault).collect(),
            ..Settings::new(specs).map_err(|problem| usage(format!("--dump: {problem}")))?
        })
    }
}

impl FaultFlags {
    pub fn injections(&self) -> anyhow::Result<Vec<Injection>> {
        let mut injections = Vec::new();
        for (index, spec) in self.crash_in.iter().enumerate() {
            let mut injection =
                Injection::parse(spec).map_err(|problem| usage(format!("--crash-in {spec}: {problem}")))?;
            injection.fault.kind = nth_or_last(&self.crash_kind, index).unwrap_or_default();
            injection.after = nth_or_last(&self.crash_after, index).unwrap_or(1);
            injection.holding = self.crash_holding;
            injections.push(injection);
        }
        self.check(&injections).map_err(usage)?;
        Ok(injections)
    }

    /// Refuses what would otherwise be passed over in silence.
    fn check(&self, injections: &[Injection]) -> Result<(), &'static str> {
        let can_hold = |other: &Injection| matches!(other.fault.place, Place::Host | Place::Interp | Place::Deopt);
        let in_code = injections.iter().filter(|injection| injection.fault.place.is_in_code());
        let mut in_code = in_code.map(|injection| (injection.fault.kind, injection.after));
        if self.crash_kind.len().max(self.crash_after.len()) > injections.len() {
            Err("--crash-kind or --crash-after is given more often than --crash-in")
        } else if self.crash_holding.is_some() && !injections.iter().any(can_hold) {
            Err("--crash-holding needs a crash in host, interp or deopt")
        } else if in_code.next().is_some_and(|first| in_code.any(|other| other != first)) {
            Err("crashes in body and osr share one countdown, so they need the same --crash-kind and --crash-after")
        } else {
            Ok(())
        }
    }

    pub fn miscompiles(&self) -> anyhow::Result<Vec<(Miscompile, Pattern)>> {
        let mut miscompiles = Vec::new();
        for spec in &self.miscompile_in {
            let Some(miscompile) = parse_miscompile(spec) else {
                let places = Miscompile::places().chain(Miscompile::places_at(Bci::ENTRY));
                let places: Vec<String> = places.map(|place| place.to_string().replace("@0", "@N")).collect();
                let expected = format!("PLACE:METHOD, with one of {} as the place", places.join(", "));
                return Err(usage(format!("--miscompile-in {spec}: expected {expected}")));
            };
            miscompiles.push(miscompile);
        }
        Ok(miscompiles)
    }
}

fn nth_or_last<T: Copy>(values: &[T], index: usize) -> Option<T> {
    values.get(index).or(values.last()).copied()
}

fn parse_miscompile(spec: &str) -> Option<(Miscompile, Pattern)> {
    if let Ok(hidden @ Miscompile::Hidden(_)) = spec.parse() {
        return Some((hidden, Pattern::new("*")));
    }
    let (place, methods) = spec.split_once(':')?;
    Some((place.parse().ok()?, methods.parse().ok()?))
}
