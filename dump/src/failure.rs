//! How a compilation, or a step of a dump, went wrong.

use reprise_jit::Phase;
use reprise_stack::{Cause, Signal};
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub phase: Option<Phase>,
    /// SIGABRT for a panic or a hang.
    pub signal: Signal,
    pub cause: FailureCause,
    /// Tells places in this process apart: the faulting instruction, or a hash of a panic's place in the source.
    pub pc: Option<u64>,
}

/// A [`Cause`] as a dump keeps it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FailureCause {
    /// Nothing more than the signal says.
    Unknown,
    Hang,
    /// Such as a panic's message.
    Other(String),
}

impl FailureCause {
    /// The reverse of printing it.
    pub fn from_text(text: &str) -> FailureCause {
        if text.is_empty() {
            FailureCause::Unknown
        } else if text == Cause::Hang.to_string() {
            FailureCause::Hang
        } else {
            FailureCause::Other(text.into())
        }
    }
}

impl fmt::Display for FailureCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            FailureCause::Unknown => Ok(()),
            FailureCause::Hang => Cause::Hang.fmt(f),
            FailureCause::Other(text) => f.write_str(text),
        }
    }
}

impl Failure {
    pub fn is_hang(&self) -> bool {
        self.cause == FailureCause::Hang
    }

    /// Whether the two happened in the same place and in the same way.
    pub fn is_like(&self, other: &Failure) -> bool {
        let may_be_same_place = self.pc.is_none() || other.pc.is_none() || self.pc == other.pc;
        self.phase == other.phase && self.signal == other.signal && self.cause == other.cause && may_be_same_place
    }
}

/// Prints `SIGSEGV in regalloc`, or `hang in emit`.
impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.cause == FailureCause::Unknown {
            write!(f, "{}", self.signal)?;
        } else {
            write!(f, "{}", self.cause)?;
        }
        if let Some(phase) = self.phase {
            write!(f, " in {phase}")?;
        }
        Ok(())
    }
}
