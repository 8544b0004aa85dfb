//! The expectations that bound a count, such as `; operations: <= 5000`. They say how well a program is compiled, with
//! no clock and with no word on what the code looks like. So they hold for any good solution of an exercise.

use super::expectations::{Key, Line};
use anyhow::{Result, anyhow, ensure};
use reprise_harness::child::{Observation, Setting};
use reprise_jit::PASSES;
use reprise_vm::Tier;
use std::collections::BTreeMap;
use std::ops::Range;

/// The tier that makes most of a program comes first.
const BEST_FIRST: [Tier; 5] = [Tier::Hot, Tier::Auto, Tier::Warm, Tier::Profiling, Tier::Interp];

pub struct Bound {
    /// As the file has it.
    pub line: Line,
    measure: Measure,
    pub relation: Relation,
    pub limit: u64,
    /// Where the limit begins in the line's value, and where it ends.
    digits: Range<usize>,
}

enum Measure {
    /// Of the pass with this name, which may not be written yet.
    Rewrites(String),
    Deopts,
    Operations,
    Allocations,
}

#[derive(Clone, Copy, PartialEq, strum::EnumString)]
pub enum Relation {
    #[strum(serialize = "<=", serialize = "≤")]
    AtMost,
    #[strum(serialize = ">=", serialize = "≥")]
    AtLeast,
    #[strum(serialize = "=")]
    Exactly,
}

/// What one run has counted.
pub struct Counts {
    rewrites: BTreeMap<String, u64>,
    deopts: u64,
    operations: u64,
    allocations: u64,
}

impl Counts {
    /// What makes a run count.
    pub fn settings() -> [Setting; 2] {
        [Setting::CountRewrites, Setting::Options("count-operations=true,count-allocations=true".into())]
    }

    pub fn of(run: &Observation) -> Result<Counts> {
        run.check_whole()?;
        ensure!(run.report.is_some(), "the run {}, so nothing was counted", run.behaviour.ending);
        Ok(Counts {
            rewrites: run.channel.rewrites(),
            deopts: run.count("deoptimisations"),
            operations: run.count("executed_operations"),
            allocations: run.count("allocated_objects"),
        })
    }
}

impl Bound {
    /// Reads `[PASS] RELATION LIMIT`, which a comment may follow.
    pub fn parse(line: &Line) -> Result<Bound> {
        let mistake = || {
            let pass = if line.key == Key::Rewrites { "PASS " } else { "" };
            anyhow!("`{line}` is no bound; write `; {}: {pass}<= N`, or the same with `>=` or `=`", line.key)
        };
        let text = Line::before_comment(&line.value);
        let first_sign = text.find(Line::SIGNS).ok_or_else(mistake)?;
        let (name, comparison) = text.split_at(first_sign);
        let after_signs = comparison.trim_start_matches(Line::SIGNS);
        let signs = &comparison[..comparison.len() - after_signs.len()];
        let number = after_signs.trim_start();

        let measure = match (line.key, name.trim()) {
            (Key::Rewrites, pass) if !pass.is_empty() => Measure::Rewrites(pass.to_lowercase().replace('_', "-")),
            (Key::Deopts, "") => Measure::Deopts,
            (Key::Operations, "") => Measure::Operations,
            (Key::Allocations, "") => Measure::Allocations,
            _ => return Err(mistake()),
        };
        Ok(Bound {
            line: line.clone(),
            measure,
            relation: signs.parse().map_err(|_| mistake())?,
            limit: number.replace('_', "").parse().map_err(|_| mistake())?,
            digits: text.len() - number.len()..text.len(),
        })
    }

    /// Those of a file's tiers that it is about. If there are several, the highest count is the one that is bounded.
    pub fn tiers(&self, of_file: &[Tier]) -> Result<Vec<Tier>> {
        let mut tiers: Vec<Tier> = BEST_FIRST.into_iter().filter(|tier| of_file.contains(tier)).collect();
        match self.measure {
            // `hot` compiles every method, but only `auto` has a profile to speculate on, unless the file states one.
            Measure::Rewrites(_) | Measure::Deopts => {
                tiers.retain(|tier| [Tier::Hot, Tier::Auto, Tier::Warm].contains(tier));
                ensure!(!tiers.is_empty(), "`{}` needs `hot`, `auto` or `warm` among the file's tiers", self.line);
            }
            // No optimisation would lower these in the interpreter.
            Measure::Operations | Measure::Allocations => tiers.truncate(1),
        }
        Ok(tiers)
    }

    pub fn count_in(&self, counts: &Counts) -> Result<u64> {
        Ok(match &self.measure {
            Measure::Rewrites(name) => {
                let exists = PASSES.iter().any(|pass| pass.name == name);
                ensure!(exists, "`{}`: this build has no pass `{name}`; `vm passes` lists them", self.line);
                counts.rewrites.get(name).copied().unwrap_or(0)
            }
            Measure::Deopts => counts.deopts,
            Measure::Operations => counts.operations,
            Measure::Allocations => counts.allocations,
        })
    }

    pub fn is_too_high(&self, count: u64) -> bool {
        self.relation != Relation::AtLeast && count > self.limit
    }

    pub fn is_too_low(&self, count: u64) -> bool {
        self.relation != Relation::AtMost && count < self.limit
    }

    /// Its line, with another limit.
    pub fn with_limit(&self, limit: u64) -> Line {
        let mut line = self.line.clone();
        line.value.replace_range(self.digits.clone(), &limit.to_string());
        line
    }
}
