//! The steps of a compilation, as a crash report names them.

use reprise_ir::passes::inline;
use reprise_ir::{BUILD, PASSES};
use std::fmt;
use std::str::FromStr;

/// In the order in which they run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// From bytecode to our IR.
    Build,
    /// The pass with this index in [`PASSES`].
    Pass(u8),
    /// A pass that a dump names and this build does not have.
    OtherPass,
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
const INLINE_CODE: u32 = 1;
const FIRST_FIXED_CODE: u32 = 2;
const FIRST_PASS_CODE: u32 = 16;

impl Phase {
    /// The phase of the builder, or of the pass with this name.
    pub fn of_pass(name: &str) -> Phase {
        match PASSES.iter().position(|pass| pass.name == name) {
            Some(index) => Phase::Pass(index as u8),
            None if name == BUILD => Phase::Build,
            None => Phase::OtherPass,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Phase::Build => BUILD,
            Phase::Pass(index) => PASSES[usize::from(index)].name,
            Phase::OtherPass => "pass",
            Phase::Ilgen => "ilgen",
            Phase::Optimize => "optimize",
            Phase::Lower => "lower",
            Phase::Regalloc => "regalloc",
            Phase::Emit => "emit",
            Phase::Install => "install",
            Phase::Baseline => "baseline",
        }
    }

    /// One word that is not zero, for a signal handler or a core reader.
    pub fn code(self) -> u32 {
        match (self, FIXED.iter().position(|&fixed| fixed == self)) {
            (_, Some(index)) => FIRST_FIXED_CODE + index as u32,
            (Phase::Pass(_), _) if self.name() == inline::PASS.name => INLINE_CODE,
            (Phase::Pass(index), _) => FIRST_PASS_CODE + u32::from(index),
            _ => u32::MAX,
        }
    }

    pub fn from_code(code: u32) -> Option<Phase> {
        match code {
            0 => None,
            INLINE_CODE => Some(Phase::of_pass(inline::PASS.name)),
            FIRST_FIXED_CODE..FIRST_PASS_CODE => FIXED.get((code - FIRST_FIXED_CODE) as usize).copied(),
            _ => match PASSES.get((code - FIRST_PASS_CODE) as usize) {
                Some(pass) => Some(Phase::of_pass(pass.name)),
                None => Some(Phase::OtherPass),
            },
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
    for phase in FIXED.into_iter().chain(passes).chain([Phase::OtherPass]) {
        assert_eq!(Phase::from_code(phase.code()), Some(phase));
        assert_eq!(phase.name().parse(), Ok(phase));
    }
    let release_1: Vec<&str> = (1..=7).filter_map(Phase::from_code).map(Phase::name).collect();
    assert_eq!(release_1, ["inline", "ilgen", "optimize", "lower", "regalloc", "emit", "install"]);
}
