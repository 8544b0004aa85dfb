//! What a compilation showed of its work: from the dump if that has it all, and otherwise from a replay.

use crate::reasons::{self, Decision, Profile};
use crate::summary::{CompilationSummary, Record};
use reprise_dump::format::{Compilation, Node, decisions_node, profiles_node};
use reprise_dump::rerun::{Replayed, replay};
use reprise_ir::BUILD;
use reprise_jit::{Detail, Phase, Stage};
use std::borrow::Cow;
use std::time::Duration;

/// The time that the viewer gives a compilation of its own.
const REPLAY_TIME: Duration = Duration::from_secs(10);

/// How many bytes of passes that the dump lacks may be added to a page: first of all passes, and then of the brief ones.
const FULL_BYTES: usize = 48 << 20;
const BRIEF_BYTES: usize = 256 << 20;

pub struct ReplayBudget {
    bytes: usize,
    /// Whether the dump was made without passes on purpose, so that a replay is nothing to remark on.
    expects_replays: bool,
}

impl ReplayBudget {
    pub fn new(expects_replays: bool) -> ReplayBudget {
        ReplayBudget { bytes: FULL_BYTES + BRIEF_BYTES, expects_replays }
    }

    fn detail(&self) -> Detail {
        match self.bytes {
            0 => Detail::None,
            1..=BRIEF_BYTES => Detail::Brief,
            _ => Detail::Full,
        }
    }
}

#[derive(Default)]
pub struct PassTrace<'a> {
    /// The name and the text of each pass, in order.
    pub passes: Vec<(&'a str, Cow<'a, str>)>,
    pub decisions: Vec<Decision>,
    pub profiles: Vec<Profile>,
    /// What a reader must know about where this comes from.
    pub note: Option<String>,
}

impl<'a> PassTrace<'a> {
    /// A replay takes the size of its passes from `budget`, and there is none once that is used up.
    pub fn find(record: &Record<'a>, compilation: Option<&Compilation>, budget: &mut ReplayBudget) -> PassTrace<'a> {
        let recorded = record.recompilation.map(PassTrace::recorded).unwrap_or_default();
        let brief = CompilationSummary::of(record);
        let has_ir = compilation.is_none_or(|compilation| !is_baseline(compilation, record));
        let has_finished = brief.result.as_ref().is_some_and(|result| result != "timeout");
        // A re-run that went another way, or by other counts, is evidence, which a replay must not replace.
        if brief.hung_again
            || has_finished && (!brief.faithful || brief.live || recorded.is_whole(record, &brief, has_ir))
        {
            return recorded;
        }
        let detail = budget.detail();
        let replayed = match compilation {
            Some(compilation) if detail != Detail::None && !compilation.has_hung() => {
                replay(compilation, detail, REPLAY_TIME).ok()
            }
            _ => None,
        };
        let note = match replayed {
            Some(replayed) if replayed.verdict.outcome.is_faithful() => {
                budget.bytes = budget.bytes.saturating_sub(replayed.passes.iter().map(|(_, text)| text.len()).sum());
                let note = if detail == Detail::Brief && has_ir {
                    Some("The page had no room for this body's IR. `vm run --trace-jit METHOD` prints it.".into())
                } else if budget.expects_replays {
                    None
                } else {
                    Some(format!("The dump lacks some passes, so these are from a replay: {}.", replayed.verdict))
                };
                return PassTrace { note, ..PassTrace::replayed(replayed) };
            }
            Some(replayed) => format!("The dump lacks some passes, and a replay gave: {}.", replayed.verdict),
            None => format!("Some passes may be missing. Try `vm replay DUMP --request {} --trace`.", brief.id),
        };
        PassTrace { note: Some(note), ..recorded }
    }

    fn recorded(recompilation: &'a Node) -> PassTrace<'a> {
        let mut passes = Vec::new();
        for pass in recompilation.all("pass") {
            passes.push((pass.get("name").unwrap_or("?"), pass.text.as_str().into()));
        }
        PassTrace {
            passes,
            decisions: recompilation.child("decisions").map(reasons::decisions).unwrap_or_default(),
            profiles: recompilation.child("profiles").map(reasons::profiles).unwrap_or_default(),
            note: None,
        }
    }

    fn replayed(Replayed { passes, profiles, decisions, .. }: Replayed) -> PassTrace<'a> {
        PassTrace {
            passes: passes.into_iter().map(|(stage, text)| (stage.name(), text.into())).collect(),
            decisions: reasons::decisions(&decisions_node(&decisions)),
            profiles: reasons::profiles(&profiles_node(&profiles)),
            note: None,
        }
    }

    pub fn text(&self, stage: Stage) -> Option<&str> {
        let (_, text) = self.passes.iter().find(|(name, _)| *name == stage.name())?;
        Some(text)
    }

    /// Whether it has every pass that the compilation came to, at full length.
    fn is_whole(&self, record: &Record, brief: &CompilationSummary, has_ir: bool) -> bool {
        let has = |stage| self.text(stage).is_some();
        let crashed_in = brief.crashed.as_ref().and_then(|phase| phase.parse::<Phase>().ok());
        let has_every_pass = match crashed_in {
            None => has(Stage::Disassembly) && (has(Stage::Ilgen) || !has_ir),
            Some(Phase::Baseline) => has(Stage::Bytecode),
            Some(phase) if phase > Phase::Ilgen => has(Stage::Ilgen),
            // There was no IR of ours to show.
            Some(phase) if phase == Phase::Build || record.is_version_1() => has(Stage::Bytecode),
            Some(_) => has(Stage::Ir(BUILD)),
        };
        let mut nodes = record.recompilation.iter().flat_map(|node| &node.children);
        has_every_pass && nodes.all(|node| node.get("cut").is_none())
    }
}

/// Whether the compilation went from bytecode straight to machine code. In dumps of versions 1 and 2, a profiling body
/// may be Cranelift's.
pub fn is_baseline(compilation: &Compilation, record: &Record) -> bool {
    let recorded = record.recompilation.map(PassTrace::recorded).unwrap_or_default();
    compilation.request.is_baseline() && !record.is_version_1() && recorded.text(Stage::Ir(BUILD)).is_none()
}
