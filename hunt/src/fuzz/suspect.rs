//! What a worker says against a program, and the programs with which a real run could show the same.

use super::small::caller::RUN;
use super::variation::Variation;
use crate::blame::WrongGuard;
use crate::evaluate::Bits;
use reprise_bytecode::{Type, V128, Value, text};
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Serialize, Deserialize)]
pub struct Suspect {
    pub text: String,
    pub calls: Vec<Call>,
    pub variation: Variation,
    /// The call that has gone wrong, if that is known.
    pub wrong_call: Option<usize>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Call {
    pub args: Vec<Bits>,
    /// In the interpreter.
    pub traps: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Complaint {
    /// The run does not do what the interpreter does. It may have ended its worker.
    Differs(String),
    Hangs,
    Guard(WrongGuard),
    /// This step does not always make the same of the same request.
    Nondeterministic(String),
}

/// A sweep has thousands of calls, of which only the latest are likely to matter.
const MOST_EARLIER_CALLS: usize = 200;
/// If the wrong call is not known, so many of the first are tried as the last of a run.
const MOST_CANDIDATES: usize = 24;

impl Suspect {
    /// One or more whole programs, the likeliest and the smallest first. A real run ends at its first trap, so a call of a small
    /// program is made alone, and then after the earlier ones that do not trap.
    pub fn witnesses(&self) -> anyhow::Result<Vec<String>> {
        if !self.variation.is_small {
            return Ok(vec![self.text.clone()]);
        }
        let program = text::parse(&self.text)?;
        let params = &program.declarations().signature(program.find_method(RUN).expect("it is small")).params;
        let after_others = |last: usize| {
            let earlier = self.calls[last.saturating_sub(MOST_EARLIER_CALLS)..last].iter().filter(|call| !call.traps);
            self.with_main(params, earlier.chain([&self.calls[last]]))
        };
        Ok(match self.wrong_call {
            Some(index) => vec![self.with_main(params, [&self.calls[index]]), after_others(index)],
            None => (0..self.calls.len().min(MOST_CANDIDATES)).rev().map(after_others).collect(),
        })
    }

    /// It ends in a trap, after which the tools compare the whole state.
    fn with_main<'c>(&self, params: &[Type], calls: impl IntoIterator<Item = &'c Call>) -> String {
        let mut text = format!("{}\nmethod main()\n", self.text);
        for call in calls {
            let mut args = Vec::new();
            for (index, (&ty, &bits)) in params.iter().zip(&call.args).enumerate() {
                if ty == Type::V128 {
                    text += &format!("    vector{index} = {}\n", V128(bits.to_le_bytes()));
                    args.push(format!("vector{index}"));
                } else {
                    args.push(Value::from_bits(ty, bits as u64).to_string());
                }
            }
            text += &format!("    call {RUN}({})\n", args.join(", "));
        }
        text + "    unreachable\n"
    }
}

impl fmt::Display for Complaint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Complaint::Differs(how) => f.write_str(how),
            Complaint::Hangs => f.write_str("the run does not end"),
            Complaint::Guard(wrong) => wrong.fmt(f),
            Complaint::Nondeterministic(step) => write!(f, "{step} is not deterministic"),
        }
    }
}
