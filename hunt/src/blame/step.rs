//! What can be guilty. In these tools, "step" means nothing else.

use reprise_dump::Failure;
use reprise_jit::Phase;

/// A part of the way from bytecode to running machine code.
#[derive(Clone, Copy, PartialEq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Step {
    /// One that a crash can name too.
    #[strum(to_string = "{0}")]
    Phase(Phase),
    /// Cranelift's optimiser.
    Egraph,
    /// Its hoisting out of loops.
    Licm,
    /// Cranelift's instruction selection, or its encoding.
    BackEnd,
    /// What a body calls or is entered by: the deoptimiser, OSR, the unwinder, and the tables that they go by.
    Runtime,
    /// What tells the collector of a frame's references: the maps, and the spills and reloads around a safepoint.
    StackMap,
    /// The write barrier in compiled code.
    Barrier,
}

impl Step {
    pub const LOWERING: Step = Step::Phase(Phase::Ilgen);
    pub const REGALLOC: Step = Step::Phase(Phase::Regalloc);

    /// The builder, or the pass of this name.
    pub fn pass(name: &str) -> Step {
        Step::Phase(Phase::of_pass(name))
    }

    pub fn of_failure(failure: &Failure) -> Step {
        failure.phase.map_or(Step::LOWERING, Step::Phase)
    }

    /// Whether it is one of ours that a run can leave out.
    pub fn is_a_pass(self) -> bool {
        matches!(self, Step::Phase(Phase::Pass(_)))
    }

    pub fn is_cranelifts(self) -> bool {
        [Step::Egraph, Step::Licm, Step::REGALLOC, Step::BackEnd].contains(&self)
    }
}

pub struct Blame {
    pub step: Step,
    /// Sentences for people.
    pub evidence: Vec<String>,
}

impl Blame {
    pub fn new(step: Step, evidence: impl Into<String>) -> Blame {
        Blame { step, evidence: vec![evidence.into()] }
    }
}
