//! The key to one bug: what was planted, and what the tools say of it.

use super::answers::{Bug, planting};
use crate::blame::{self, Search};
use crate::lift::WrongRun;
use crate::trials::Trials;
use anyhow::{Result, bail};
use reprise_bytecode::text::CodePrinter;
use reprise_bytecode::{Sources, printable};
use reprise_jit::fault::HiddenCode;
use reprise_vm::Program;
use serde::Serialize;
use std::fmt;
use strum::EnumMessage;

#[derive(Serialize)]
pub struct Key {
    /// As `--miscompile-in` takes it.
    planted: String,
    effect: &'static str,
    /// There is none if the bug is in a whole method.
    instruction: Option<Instruction>,
    /// These two are the verdict.
    method: String,
    step: String,
}

#[derive(Serialize)]
struct Instruction {
    index: u32,
    text: String,
    /// The file and line.
    source: Option<String>,
}

impl Key {
    /// Which step shows a bug depends on the program and its tiers, so the verdict is found as a student will find it.
    pub fn find(run: WrongRun, trials: &Trials, program: &Program, bug: Bug, code: HiddenCode) -> Result<Key> {
        let name = program.verified.declarations().display_name(bug.method);
        let planted = format!("{}:{name}", bug.place);
        let mut trials = trials.clone();
        trials.added.push(planting(code));
        let Search::Found(suspect) = blame::search(&mut trials)? else {
            bail!("`{}` does not change this run", printable(&planted));
        };
        let step = blame::of_run(run, &mut trials, &suspect)?.step;
        Ok(Key {
            planted,
            effect: bug.place.get_documentation().unwrap_or_default(),
            instruction: Instruction::of(bug, program),
            method: suspect.method_name(),
            step: step.to_string(),
        })
    }
}

impl Instruction {
    fn of(bug: Bug, program: &Program) -> Option<Instruction> {
        let bci = bug.place.instruction()?;
        let code = program.verified.code(bug.method)?;
        let printer = CodePrinter::new(program.verified.declarations(), bug.method, code);
        Some(Instruction {
            index: bci.0,
            text: printer.inst(code.inst(bci)).to_string(),
            source: Sources::new(program.verified.clone(), &program.name).place(bug.method, bci),
        })
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "planted: --miscompile-in {} ({})", printable(&self.planted), self.effect)?;
        if let Some(Instruction { index, text, source }) = &self.instruction {
            let place = source.as_ref().map(|source| format!(", at {source}")).unwrap_or_default();
            writeln!(f, "{}", printable(&format!("instruction {index}: `{text}`{place}")))?;
        }
        writeln!(f, "answer: {}, in step {}", printable(&self.method), self.step)
    }
}
