//! Faults that are injected into the writing of a dump, to show that it survives them.

use reprise_bytecode::Pattern;
use reprise_jit::fault::Kind;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

#[derive(Clone, Debug)]
pub struct DumpFault {
    pub step: DumpStep,
    /// The method that the step is about.
    pub methods: Pattern,
    pub kind: Kind,
    /// It strikes the step that matches for this time, counting from 1.
    pub after: u64,
    /// How often such a step has begun.
    pub reached: Arc<AtomicU64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum DumpStep {
    Event,
    Register,
    Frame,
    Code,
    Log,
    Request,
    Il,
    Rerun,
}
