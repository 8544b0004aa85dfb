//! A CLIF `run` test, for a report to Cranelift. It needs nothing of Reprise.
//!
//! The body reaches all its memory through its first argument. So a second function lets that point near a stack slot,
//! fills in the bytes that the body reads, calls it, and compares what it has written and returned.

use crate::blame::{ATTEMPT_TIME, Stages};
use crate::edit::TestCase;
use crate::evaluate::Activation;
use crate::lift::{Mismatch, WrongCode};
use cranelift_codegen::ir::{Function, UserFuncName};
use reprise_dump::{attempt, on_diagnostic_thread};
use std::collections::BTreeMap;
use std::fmt::Write;

/// The memory that an activation touches must fit a stack slot.
const LARGEST_SLOT: i64 = 512 << 10;
const ALIGNMENT: i64 = 16;
const MOST_ACTIVATIONS: usize = 8;

/// Gives a `compile` test if there can be no `run` test, and says so in the evidence.
pub fn write(
    case: &TestCase,
    mismatch: &Mismatch,
    judge: &WrongCode,
    evidence: &mut Vec<String>,
) -> anyhow::Result<Option<String>> {
    // A `run` test can give the body memory only if that takes the context as an argument.
    let mut movable = case.clone();
    movable.setup.options.push("fixed-context=false".into());
    let can_move = judge.mismatch_of(&movable, mismatch.fuel)?.is_some();
    let Some(stages) = Stages::new(if can_move { &movable } else { case }, mismatch) else { return Ok(None) };
    let request = &stages.request();
    let runnable = || {
        let clif = reprise_jit::preview_clif(request).ok()?;
        let (_, mut activations) = stages.evaluate_clif(request, &clif, &clif.lowered).ok()?;
        activations.retain(|activation| can_move || activation.read.len() + activation.written.len() == 0);
        run_test(&reprise_jit::clif_settings(request), &clif.lowered, &activations)
    };
    if request.osr.is_none()
        && let Ok(Some(test)) = on_diagnostic_thread(|| attempt(ATTEMPT_TIME, runnable))?
    {
        return Ok(Some(test));
    }
    evidence.push("the CLIF is no `run` test, since the body does not return by itself from little memory".into());
    Ok(on_diagnostic_thread(|| attempt(ATTEMPT_TIME, || reprise_jit::export_clif(request).ok()))?.ok().flatten())
}

/// `settings` are the `set` and `target` lines. There is no test unless an activation fits one.
fn run_test(settings: &str, function: &Function, activations: &[Activation]) -> Option<String> {
    let mut body = function.clone();
    body.name = UserFuncName::testcase("body");
    let mut runs = String::new();
    for (number, activation) in activations.iter().take(MOST_ACTIVATIONS).enumerate() {
        runs.extend(run_of(number, &body, activation));
    }
    if runs.is_empty() {
        return None;
    }
    Some(format!("test interpret\ntest run\n{settings}\n{}{runs}", body.display()))
}

/// Writes CLIF, and numbers its values.
#[derive(Default)]
struct Writer {
    text: String,
    values: u32,
}

impl Writer {
    fn value(&mut self, inst: String) -> String {
        self.values += 1;
        self.line(format!("v{} = {inst}", self.values));
        format!("v{}", self.values)
    }

    fn line(&mut self, line: String) {
        writeln!(self.text, "    {line}").expect("a string takes anything");
    }
}

fn run_of(number: usize, body: &Function, Activation { args, read, written, result }: &Activation) -> Option<String> {
    let places = || read.keys().chain(written.keys()).copied();
    let first = places().min().unwrap_or(0).div_euclid(ALIGNMENT) * ALIGNMENT;
    let size = places().max().unwrap_or(0) + 1 - first;
    if size > LARGEST_SLOT {
        return None;
    }

    let mut clif = Writer::default();
    let slot = clif.value("stack_addr.i64 ss0".into());
    // A byte that the body must write starts as something else.
    let mut initial: BTreeMap<i64, u8> = written.iter().map(|(&place, &byte)| (place, !byte)).collect();
    initial.extend(read);
    for (place, byte) in initial {
        let byte = clif.value(format!("iconst.i8 {byte}"));
        clif.line(format!("store {byte}, {slot}+{}", place - first));
    }
    let distance = clif.value(format!("iconst.i64 {first}"));
    let mut values = vec![clif.value(format!("isub {slot}, {distance}"))];
    values.extend(args.iter().map(|arg| clif.value(format!("iconst.{} {arg}", arg.ty()))));

    let call = format!("call fn0({})", values.join(", "));
    let mut all_agree = match result {
        Some(expected) => {
            let found = clif.value(call);
            let expected = clif.value(format!("iconst.{} {expected}", expected.ty()));
            clif.value(format!("icmp eq {found}, {expected}"))
        }
        None => {
            clif.line(call);
            clif.value("iconst.i8 1".into())
        }
    };
    for (place, byte) in written {
        let found = clif.value(format!("load.i8 {slot}+{}", place - first));
        let expected = clif.value(format!("iconst.i8 {byte}"));
        let agrees = clif.value(format!("icmp eq {found}, {expected}"));
        all_agree = clif.value(format!("band {all_agree}, {agrees}"));
    }
    clif.line(format!("return {all_agree}"));

    let signature = &body.signature;
    Some(format!(
        "\nfunction %check{number}() -> i8 {{\n    ss0 = explicit_slot {size}, align = {ALIGNMENT}\n    \
         fn0 = colocated %body{signature}\n\nblock0:\n{}}}\n; run: %check{number}() == 1\n",
        clif.text
    ))
}
