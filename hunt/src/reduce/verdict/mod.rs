//! Says what is wrong in a reduced test: `probes` finds the instruction, and `step` the part of the compiler.

mod probes;
mod run_test;
mod stages;
mod step;

use super::draft::{Draft, text_of};
use super::finding::Finding;
use super::wrong::{Misdeed, WrongCode};
use crate::evaluate::Ending;
use anyhow::{Result, anyhow};
use probes::{FirstWrong, Wrong};
use reprise_bytecode::text::CodePrinter;
use reprise_bytecode::{Bci, Inst, MethodId, Program, printable};
use reprise_harness::child::Symptom;
use std::fmt::Write;

/// Says where an instruction of the user's program stands in its source.
pub type Locator<'a> = &'a dyn Fn(MethodId, Bci) -> String;

/// `original` is how the user's own run went wrong.
pub fn conclude(
    original: &Symptom,
    draft: &Draft,
    misdeed: &Misdeed,
    judge: &mut WrongCode,
    locate: Locator,
) -> Result<Finding> {
    let program = draft.program().map_err(|error| anyhow!("{}", error.message))?;
    let first_wrong = probes::first_wrong(draft, &program, misdeed, judge)?;
    let blame = step::Inquiry { draft, program: &program, misdeed, judge }.blame()?;

    let in_test = match &misdeed.symptom {
        // Its lines are those of a trial, which has no comments.
        Symptom::TrapPlace(_) => "the trap names another place than in the interpreter".into(),
        other => other.to_string(),
    };
    let mut lines = vec![("symptom", original.to_string()), ("in test", in_test)];
    let mut guilty = draft.setup.body.map(|body| body.method).or(draft.entry);
    let mut mnemonic = None;
    if let Some(wrong) = &first_wrong {
        let line = &draft.method(wrong.place.method).lines[wrong.place.line];
        lines.push(("wrong", describe(wrong, &program)));
        if let Some((method, bci)) = line.origin {
            lines.push(("source", locate(method, bci)));
            guilty = Some(wrong.place.method);
        }
        mnemonic = Some(line.inst.mnemonic());
    }
    lines.extend(blame.evidence.into_iter().map(|evidence| ("evidence", evidence)));
    let method = guilty.map(|method| printable(&draft.declarations.display_name(method))).unwrap_or_default();

    let mut verdict = String::new();
    for (name, text) in lines {
        writeln!(verdict, "{:12}{}", format!("{name}:"), printable(&text))?;
    }
    let mut test = format!("; Compiled, {method} goes wrong in step {}. This test fails while it does.\n", blame.step);
    if let Some(wrong) = &first_wrong {
        writeln!(test, "; First, {}.", printable(&describe(wrong, &program)))?;
    }
    writeln!(test, "; It holds values from the memory of the program that it was reduced from.\n;")?;
    test += &expectations(draft, misdeed, judge)?;
    write!(test, "\n{}", text_of(&program))?;
    let instructions = draft.instructions();
    Ok(Finding { test, instructions, method, step: blame.step, mnemonic, verdict, clif: blame.clif })
}

fn describe(FirstWrong { place, what }: &FirstWrong, program: &Program) -> String {
    let code = program.code(place.method).expect("it has run");
    let printer = CodePrinter::new(program.declarations(), place.method, code);
    let inst = &code.insts[place.line];
    let deed = match what {
        Wrong::Result { found, expected } => format!("gives {found}, and should give {expected}"),
        Wrong::Operand { reg, found, expected } => {
            format!("finds {found} in {}, and should find {expected}", printer.reg(*reg))
        }
        Wrong::Write { found, expected } => format!("leaves a word that reads {found}, and should read {expected}"),
        Wrong::Control if matches!(inst, Inst::BrIf { .. } | Inst::BrTable { .. }) => "goes the wrong way".into(),
        Wrong::Control => "does not go on as it should".into(),
        Wrong::MissingTrap(message) => format!("should trap with `{message}`"),
        Wrong::MisplacedTrap => "should be named as the place of the trap".into(),
    };
    format!("`{}` in {} {deed}", printer.inst(inst), program.declarations().display_name(place.method))
}

fn expectations(draft: &Draft, misdeed: &Misdeed, judge: &WrongCode) -> Result<String> {
    let mut text = format!("; tiers: interp {}\n", draft.setup.tier());
    let flags = draft.flags(judge.launcher);
    if !flags.is_empty() {
        writeln!(text, "; flags: {}", shlex::try_join(flags.iter().map(String::as_str))?)?;
    }
    for line in misdeed.truth.output.lines() {
        writeln!(text, "; expect: {line}")?;
    }
    match &misdeed.truth.ending {
        Ending::Trap(message) => writeln!(text, "; trap: {message}")?,
        Ending::Status(0) if !misdeed.truth.output.is_empty() => {}
        Ending::Status(status) => writeln!(text, "; status: {status}")?,
    }
    Ok(text)
}
