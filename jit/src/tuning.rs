//! The options of one compilation, each settable with `-O NAME=VALUE`. They shape the code, so they are part of a
//! request and may differ from body to body.

use reprise_ir::PASSES;
use reprise_ir::settings::parse;
use std::collections::BTreeSet;
use std::fmt;
use std::num::ParseIntError;
use std::str::FromStr;

pub use reprise_ir::Options as PassOptions;
pub use reprise_ir::settings::Setting;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// The names of the passes that do not run.
    pub left_out: BTreeSet<&'static str>,
    /// The numbers that the passes go by.
    pub passes: PassOptions,
    pub backend: BackendOptions,
}

reprise_ir::settings! {
    /// The options for all that comes after our passes.
    BackendOptions {
        /// A baseline body reports to the runtime once in this many calls or trips round a loop.
        profiling_period: u32 = 256,
        /// Whether Cranelift's optimiser runs: `speed` or `none`.
        opt_level: OptLevel = OptLevel::Speed,
        /// The register allocator: `backtracking` or `single-pass`.
        regalloc: Allocator = Allocator::Backtracking,
        /// Whether Cranelift's optimiser hoists invariant code out of loops.
        licm: bool = true,
        /// Whether each NaN that arithmetic makes has the same bits in every tier. It holds for the whole VM.
        exact_nans: bool = false,
        /// Whether bodies take the context's address as a constant, which frees a register. Only one VM in a process can.
        fixed_context: bool = true,
        /// Whether `--stats` counts the operations that run: those of the IR, and of the bytecode where there is no IR.
        count_operations: bool = false,
        /// The number of a counter that an optimised body adds its operations to. `vm record` gives each body its own.
        body_counter: BodyCounter = BodyCounter(None),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum OptLevel {
    None,
    Speed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Allocator {
    Backtracking,
    SinglePass,
}

/// `none`, or a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BodyCounter(pub Option<u16>);

impl FromStr for BodyCounter {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<BodyCounter, ParseIntError> {
        if text == "none" {
            return Ok(BodyCounter(None));
        }
        Ok(BodyCounter(Some(text.parse()?)))
    }
}

impl fmt::Display for BodyCounter {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.0 {
            Some(number) => write!(f, "{number}"),
            None => f.write_str("none"),
        }
    }
}

impl Options {
    /// Returns `Ok(false)` if there is no such setting.
    pub fn set(&mut self, name: &str, value: &str) -> Result<bool, String> {
        if let Some(pass) = PASSES.iter().find(|pass| pass.name == name.replace('_', "-")) {
            if parse(name, value, "`false` leaves the pass out.")? {
                self.left_out.remove(pass.name);
            } else {
                self.left_out.insert(pass.name);
            }
            return Ok(true);
        }
        Ok(self.passes.set(name, value)? || self.backend.set(name, value)?)
    }

    pub fn settings(&self) -> Vec<Setting> {
        let mut settings = self.backend.settings();
        settings.extend(self.passes.settings());
        for pass in PASSES {
            let runs = !self.left_out.contains(pass.name);
            settings.push(Setting { name: pass.name.into(), value: runs.to_string(), meaning: pass.summary });
        }
        settings
    }

    /// The settings that differ from `base`, as `name=value` with commas between.
    pub fn difference(&self, base: &Options) -> String {
        let mut changes = Vec::new();
        for (ours, theirs) in self.settings().into_iter().zip(base.settings()) {
            if ours.value != theirs.value {
                changes.push(format!("{}={}", ours.name, ours.value));
            }
        }
        changes.join(",")
    }
}
