//! Makes a body's decisions again, which a pure compiler can. It makes them twice, to see that the compiler is pure.

use crate::blame::{graphs_after, steps, unverified};
use reprise_bytecode::{Bci, Operand};
use reprise_jit::{Decision, NoTrace, Preview, Request};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// A pass that goes by chance may come to the same result a few times.
const TRIES: usize = 16;

/// What the finding is called if the IR differed only once.
const SOME_STEP: &str = "replay";

/// A kind of decision, with its reason.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Reached {
    pub pass: String,
    pub action: String,
    pub is_declined: bool,
    pub reason: String,
}

impl Reached {
    pub fn by(decision: &Decision) -> Reached {
        Reached {
            pass: decision.pass.into(),
            action: decision.action.into(),
            is_declined: decision.number.is_none(),
            reason: decision.reason.into(),
        }
    }
}

/// A decision with its reason, in some circumstances.
#[derive(Clone, Serialize, Deserialize)]
pub struct Feature {
    pub reached: Reached,
    /// A hash of both.
    pub hash: u64,
}

/// The error names the first step that does not always give the same IR.
pub fn preview(request: &Request) -> Result<Preview, &'static str> {
    let request = &unverified(request);
    let first = reprise_jit::preview(request, &mut NoTrace);
    let second = reprise_jit::preview(request, &mut NoTrace);
    if first.decisions == second.decisions && first.graph.to_string() == second.graph.to_string() {
        return Ok(first);
    }
    let varies = |step: &&str| {
        let listing = || graphs_after(step, std::slice::from_ref(request))[0].to_string();
        let first = listing();
        (0..TRIES).any(|_| listing() != first)
    };
    let mut pairs = first.decisions.iter().zip(&second.decisions);
    let decides_otherwise = pairs.find(|(one, other)| one != other).map(|(one, _)| one.pass);
    Err(steps(request).into_iter().find(varies).or(decides_otherwise).unwrap_or(SOME_STEP))
}

/// What a mutant is kept for, if it is the first to have it: a decision at some kind of instruction, one after some
/// kind, and one that comes up more often in a body.
pub fn features(request: &Request, decisions: &[Decision]) -> Vec<Feature> {
    let mut features = Vec::new();
    for (index, decision) in decisions.iter().enumerate() {
        let Some(unit) = request.unit(decision.method) else { continue };
        let inst = unit.code.inst(decision.bci);
        let mut operands = String::new();
        inst.for_each_operand(|operand| match operand {
            Operand::Reg(reg) => operands += &unit.code.regs[reg.index()].erased().to_string(),
            Operand::Const(_) => operands += "constant",
        });
        let before = decision.bci.index().checked_sub(1).map(|index| unit.code.inst(Bci::new(index)).effects());
        let reached = Reached::by(decision);
        let times = decisions[..=index].iter().filter(|other| other.reason == decision.reason).count();
        let circumstances = [
            format!("at {} {operands}", inst.mnemonic()),
            format!("after {:?}", before.map(|effects| (std::mem::discriminant(&effects.writes), effects.may_trap))),
            format!("{} times, {} deep, by OSR {}", times.ilog2(), decision.callers.len(), request.osr.is_some()),
        ];
        for circumstance in circumstances {
            let hash = xxh3_64(format!("{reached:?} {circumstance}").as_bytes());
            features.push(Feature { reached: reached.clone(), hash });
        }
    }
    features
}
