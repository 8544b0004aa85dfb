//! Small programs, each aimed at one thing. A `sweep` tries one of the `rows` of the instruction tables, and a `mutant`
//! comes of a pass's `file_tests`.
//!
//! ```text
//!     m0, m1, ...      what is tried
//!     extra_...        the prelude: something for every kind of instruction to work on
//!     run, pick...     the `caller`
//! ```
//!
//! Such a program is called many times with other arguments, and goes on after a trap.

pub mod caller;
pub mod file_tests;
pub mod mutant;
pub mod rows;
pub mod sweep;

use super::numbers::Numbers;
use crate::edit::{Line, TestCase};
use crate::evaluate::Bits;
use fastrand::Rng;
use reprise_bytecode::{Builtin, Error, Inst, Limits, MethodId, text};

/// The methods that may be compiled.
pub const COMPILED: &str = "m?|m??|extra_*";

/// Each call compares the whole memory.
const MOST_PAGES: u32 = 32;

pub struct SmallProgram {
    /// Without its caller.
    pub case: TestCase,
    /// The arguments of `run`.
    pub calls: Vec<Vec<Bits>>,
    /// For all its runs, each as `NAME=VALUE`.
    pub options: Vec<String>,
}

/// Those that are not the prelude's.
fn own_methods(case: &TestCase) -> Vec<MethodId> {
    case.method_ids().into_iter().filter(|&id| case.name(id).starts_with('m')).collect()
}

fn own_numbers(case: &TestCase) -> Numbers {
    Numbers::of(own_methods(case).into_iter().map(|id| case.method(id)))
}

fn own_instructions(case: &TestCase) -> usize {
    own_methods(case).into_iter().map(|id| case.method(id).lines.len()).sum()
}

/// A compiler may make use of the greatest size that is declared. There is always one if the program itself may grow something.
pub fn vary_limits(case: &mut TestCase, rng: &mut Rng) {
    let grows =
        |line: &mut Line| matches!(line.inst, Inst::Builtin { op: Builtin::MemoryGrow | Builtin::TableGrow, .. });
    let needs_a_limit = case.lines_mut().any(grows);
    let declared = &mut case.declarations;
    for limits in declared.tables.iter_mut().map(|table| &mut table.limits).chain(&mut declared.memory) {
        limits.max = match rng.u8(..4) {
            0 => Some(limits.min),
            1 | 2 if !needs_a_limit => None,
            _ => Some(limits.min + 2 * caller::GROWTH),
        };
    }
}

#[derive(Clone, Copy)]
pub enum Prelude {
    Plain,
    WithObjects,
}

impl Prelude {
    /// The program in the `source`, with the prelude after it.
    pub fn after(self, source: &str) -> Result<TestCase, Error> {
        let has_memory = source.lines().any(|line| line.split_whitespace().next() == Some("memory"));
        let memory = if has_memory { "" } else { "memory 1" };
        let objects = match self {
            Prelude::Plain => "",
            Prelude::WithObjects => include_str!("prelude_of_objects.bc"),
        };
        let whole = [source, memory, include_str!("prelude.bc"), objects].join("\n");
        let mut case = TestCase::copy_of(&text::parse(&whole)?);
        let pages = case.declarations.memory.map_or(1, |limits| limits.min.clamp(1, MOST_PAGES));
        case.declarations.memory = Some(Limits { min: pages, max: None });
        Ok(case)
    }

    pub fn alone(self) -> TestCase {
        self.after("").expect("the prelude is valid")
    }
}
