//! Says what is wrong in a reduced test: the instruction, and the step of the compiler.

use super::clif_test;
use super::finding::Finding;
use super::probes::{self, FirstWrong, Place, Wrong};
use crate::blame::{self, Step};
use crate::edit::{TestCase, is_conditional_branch, test_comments, text_of};
use crate::lift::WrongCode;
use anyhow::Result;
use reprise_bytecode::text::CodePrinter;
use reprise_bytecode::{Bci, Inst, MethodId, Program, Sources, printable};
use reprise_harness::child::Symptom;
use reprise_vm::Tier;
use std::fmt::Write;

/// The `users` program went wrong with the `symptom`. The case is the last that the judge has kept.
pub fn conclude(users: &reprise_vm::Program, symptom: &Symptom, case: &TestCase, judge: &WrongCode) -> Result<Finding> {
    let program = case.program()?;
    let mismatch = judge.mismatch();
    let mut blame = blame::of_test(case, mismatch, judge)?;
    // A probe would find where a stale reference is used, and not where it went stale.
    let first_wrong = match blame.step {
        Step::StackMap => only_line(case, Wrong::StackMap, |inst| inst.effects().may_collect),
        Step::Barrier => only_line(
            case,
            Wrong::Barrier,
            |inst| matches!(inst, Inst::Object { op, .. } if op.needs_barrier(&case.declarations)),
        ),
        _ => probes::first_wrong(case, &program, mismatch, judge)?,
    };
    // CLIF alone has no places.
    let clif_shows_it = blame.step.is_cranelifts() && !matches!(mismatch.symptom, Symptom::TrapPlace(_));
    let clif = if clif_shows_it { clif_test::write(case, mismatch, judge, &mut blame.evidence)? } else { None };

    let in_test = match &mismatch.symptom {
        // Its lines are those of a trial, which has no comments.
        Symptom::TrapPlace(_) => "the trap names another place than in the interpreter".into(),
        other => other.to_string(),
    };
    let mut lines = vec![("symptom", symptom.to_string()), ("in test", in_test)];
    let mut guilty = case.setup.body.map(|body| body.method).or(case.entry);
    if let Some(wrong) = &first_wrong {
        let line = &case.method(wrong.place.method).lines[wrong.place.line];
        lines.push(("wrong", describe(wrong, &program)));
        if let Some((method, bci)) = line.origin {
            lines.push(("source", place_in(users, method, bci)));
            guilty = Some(wrong.place.method);
        }
    }
    lines.extend(blame.evidence.into_iter().map(|evidence| ("evidence", evidence)));
    let method = guilty.map(|method| printable(&case.declarations.display_name(method))).unwrap_or_default();

    let mut verdict = String::new();
    for (name, text) in lines {
        writeln!(verdict, "{:12}{}", format!("{name}:"), printable(&text))?;
    }
    let mut test = format!("; Compiled, {method} goes wrong in step {}. This test fails while it does.\n", blame.step);
    if let Some(wrong) = &first_wrong {
        writeln!(test, "; First, {}.", printable(&describe(wrong, &program)))?;
    }
    writeln!(test, "; It holds values from the memory of the program that it was reduced from.\n;")?;
    test += &test_comments(&[Tier::Interp, case.setup.tier()], &case.flags(judge.launcher), Some(&mismatch.truth))?;
    write!(test, "\n{}", text_of(&program))?;
    let instructions = case.instructions();
    Ok(Finding { test, instructions, method, step: blame.step, verdict, clif })
}

/// The one instruction of the compiled method that could be wrong in this way, unless it has several.
fn only_line(case: &TestCase, what: Wrong, could_be: impl Fn(&Inst) -> bool) -> Option<FirstWrong> {
    let method = case.setup.body?.method;
    let lines = &case.method(method).lines;
    let candidates: Vec<usize> = (0..lines.len()).filter(|&line| could_be(&lines[line].inst)).collect();
    let [line] = candidates[..] else { return None };
    Some(FirstWrong { place: Place { method, line }, what })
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
        Wrong::Control if is_conditional_branch(inst) => "goes the wrong way".into(),
        Wrong::Control => "does not go on as it should".into(),
        Wrong::MissingTrap(message) => format!("should trap with `{message}`"),
        Wrong::StackMap => "may collect, and a reference that lives across it is not updated".into(),
        Wrong::Barrier => "stores a young object, and the collector does not learn of it".into(),
        Wrong::StateAtTrap => "traps, and has not written just what the interpreter has by then".into(),
        Wrong::MisplacedTrap => "should be named as the place of the trap".into(),
    };
    format!("`{}` in {} {deed}", printer.inst(inst), program.declarations().display_name(place.method))
}

fn place_in(program: &reprise_vm::Program, method: MethodId, bci: Bci) -> String {
    let place = Sources::new(program.verified.clone(), &program.name).place(method, bci);
    let name = program.verified.declarations().display_name(method);
    format!("{}, instruction {bci} of {name}", place.as_ref().unwrap_or(&program.name))
}
