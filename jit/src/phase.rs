//! The phases of a compilation, as a crash report names them.

use reprise_ir::passes::inline;
use reprise_ir::{BUILD, PASSES};
use std::fmt;
use std::str::FromStr;

/// In the order in which they run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Phase {
    /// From bytecode to our IR.
    Build,
    /// The pass with this index in [`PASSES`].
    Pass(u8),
    /// A pass that a dump or a core names, and this build does not have.
    OtherPass(&'static str),
    /// From our IR to CLIF.
    Ilgen,
    Optimize,
    Lower,
    Regalloc,
    Emit,
    Install,
    /// The baseline compiler, which has none of the other phases.
    Baseline,
}

/// The phases whose codes are 2, 3 and so on. Core files hold the codes, so these keep their places.
const FIXED: [Phase; 8] = [
    Phase::Ilgen,
    Phase::Optimize,
    Phase::Lower,
    Phase::Regalloc,
    Phase::Emit,
    Phase::Install,
    Phase::Build,
    Phase::Baseline,
];
/// Only cores of layouts 1 and 2 have this.
const INLINE_CODE: u32 = 1;
const FIRST_FIXED_CODE: u32 = 2;
const FIRST_PASS_CODE: u32 = 16;

/// For a pass whose name is lost.
const SOME_PASS: Phase = Phase::OtherPass("pass");

impl Phase {
    /// The phase of the builder, or of the pass with this name.
    pub fn of_pass(name: &str) -> Phase {
        match PASSES.iter().position(|pass| pass.name == name) {
            Some(index) => Phase::Pass(index as u8),
            None if name == BUILD => Phase::Build,
            // There is one such name for each crash that a tool reads of.
            None => Phase::OtherPass(name.to_owned().leak()),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Phase::Build => BUILD,
            Phase::Pass(index) => PASSES[usize::from(index)].name,
            Phase::OtherPass(name) => name,
            fixed => fixed.into(),
        }
    }

    /// One word that is not zero, for a signal handler or a core reader.
    pub fn code(self) -> u32 {
        match (self, FIXED.iter().position(|&fixed| fixed == self)) {
            (_, Some(index)) => FIRST_FIXED_CODE + index as u32,
            (Phase::Pass(index), _) => FIRST_PASS_CODE + u32::from(index),
            _ => u32::MAX,
        }
    }

    /// For a code of this process. A signal handler may call it.
    pub fn from_code(code: u32) -> Option<Phase> {
        match code {
            ..FIRST_FIXED_CODE => None,
            FIRST_FIXED_CODE..FIRST_PASS_CODE => FIXED.get((code - FIRST_FIXED_CODE) as usize).copied(),
            FIRST_PASS_CODE.. => {
                let index = (code - FIRST_PASS_CODE) as usize;
                Some(if index < PASSES.len() { Phase::Pass(index as u8) } else { SOME_PASS })
            }
        }
    }

    /// For a code of another process, whose build has these `passes`.
    pub fn from_code_of_build(code: u32, passes: &[String]) -> Option<Phase> {
        match code {
            INLINE_CODE => Some(Phase::of_pass(inline::PASS.name)),
            0 | FIRST_FIXED_CODE..FIRST_PASS_CODE => Phase::from_code(code),
            FIRST_PASS_CODE.. => {
                let name = passes.get((code - FIRST_PASS_CODE) as usize);
                Some(name.map_or(SOME_PASS, |name| Phase::of_pass(name)))
            }
        }
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Any name will do, since the dump may be from a build with other passes.
impl FromStr for Phase {
    type Err = std::convert::Infallible;

    fn from_str(name: &str) -> Result<Phase, Self::Err> {
        Ok(FIXED.into_iter().find(|phase| phase.name() == name).unwrap_or_else(|| Phase::of_pass(name)))
    }
}

#[test]
fn each_phase_comes_back_from_its_code_and_from_its_name() {
    let passes = PASSES.iter().map(|pass| Phase::of_pass(pass.name));
    for phase in FIXED.into_iter().chain(passes).chain([SOME_PASS]) {
        assert_eq!(Phase::from_code(phase.code()), Some(phase));
        assert_eq!(phase.name().parse(), Ok(phase));
    }
}

#[test]
fn a_code_of_another_build_goes_by_the_passes_of_that_build() {
    let passes = ["sink".to_owned(), "fold".to_owned()];
    let phases = (0..=18).filter_map(|code| Phase::from_code_of_build(code, &passes));
    let names: Vec<&str> = phases.map(Phase::name).collect();
    assert_eq!(names.join(" "), "inline ilgen optimize lower regalloc emit install build baseline sink fold pass");
}
