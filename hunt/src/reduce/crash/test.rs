//! Turns a case that crashes the compiler into a test, for which a VM makes the same request.
//!
//! The method is the program's entry and a forced tier compiles it on its first call, so none of its code has to run.
//! The text states the request's profiles. Each case is tried in a real VM before it is called a test.

use super::trial::{Crash, same_way};
use crate::edit::{TestCase, test_comments, text_of};
use reprise_bytecode::{Type, printable};
use reprise_dump::Failure;
use reprise_dump::format::{Compilation, Dump, Original};
use reprise_harness::child::{Launcher, Observation, Runner, Scratch, Setting, Times};
use reprise_jit::{Request, Target};
use reprise_vm::Tier;
use std::time::Duration;

/// The reduced code may loop for ever if the VM does not crash on it.
const RUN_TIME: Duration = Duration::from_secs(20);

/// A few instructions that compute for this long will not end.
const LOOP_TIME: Duration = Duration::from_millis(300);

/// With these a run ends as soon as it has made its first body, and so needs no code that ends.
const ONLY_COMPILING: &str = "compile-limit=1,entry-limit=0,exit-at-entry-limit=true";

pub struct Test {
    pub text: String,
    /// Whether a real VM was seen to crash on it. Otherwise the text only says why not.
    pub crashes: bool,
}

pub fn write(mut case: TestCase, Crash { request, failure }: &Crash, launcher: &dyn Launcher) -> anyhow::Result<Test> {
    make_runnable(&mut case);
    let program = text_of(&case.program()?);
    let folder = Scratch::new()?;
    let file = folder.write("case.bc", &program)?;
    let run = |flags: &[String], tier: Tier, computing: Duration| {
        let subject = launcher.program(&file, flags, &[])?;
        let settings = [Setting::Tier(tier), Setting::Sync, Setting::DumpAgent("file=case.xml".into())];
        Runner::isolated(&*subject, "")?.run(&settings, Times { wall: RUN_TIME, computing })
    };
    let mut flags = case.flags(launcher);
    if failure.is_hang() {
        let impatient = [Setting::Options("compile-timeout=1000".into()), Setting::DumpAgent("step-time=1".into())];
        flags.extend(launcher.spell(&impatient));
    }

    // The test expects what the interpreter does. Reduced code may never end there, and then the test only compiles it.
    // So it does if the stack fills up: how deep a recursion gets depends on the tier.
    let interpreted = run(&flags, Tier::Interp, LOOP_TIME)?;
    let mut truth = Some(&interpreted.behaviour);
    if interpreted.report.is_none()
        || interpreted.check_accepted().is_err()
        || interpreted.behaviour.has_exhausted_its_stack()
    {
        flags.extend(launcher.spell(&[Setting::Options(ONLY_COMPILING.into())]));
        truth = None;
    }

    let tier = case.setup.tier();
    let crashes = has_crashed(&run(&flags, tier, RUN_TIME)?, failure);
    let comments = if crashes {
        format!("; This test fails while it does.\n;\n{}", test_comments(&[tier], &flags, truth)?)
    } else {
        // No run meets this expectation, so a folder that holds the file does not pass for mended.
        let reminder = "; error: remove this file when `vm replay` of the .xml beside it no longer crashes";
        format!("; This is not a test, as {}.\n; tiers: interp\n{reminder}\n", obstacle(request))
    };
    let title = printable(&format!("; The compiler fails on {} with {failure}.", request.name()));
    Ok(Test { text: format!("{title}\n{comments}\n{program}"), crashes })
}

/// Makes the compiled method the entry, which goes straight to its OSR entry if it has one.
fn make_runnable(case: &mut TestCase) {
    let body = case.setup.body.as_mut().expect("the case is of a request");
    let id = body.method;
    let method = case.methods[id.index()].as_mut().expect("the compiled method has code");
    body.by_osr = method.osr_entry.is_some();
    if let Some(header) = method.osr_entry {
        method.begin_with_back_edge(header.index(), 0);
        if method.calls.is_none() {
            // The VM then has a profile of its own, in which nothing but the detour has run.
            case.setup.options.push("speculate=false".into());
        }
    }
    let zero = |ty: Type| if let Type::Ref(_) = ty { "null" } else { "0" };
    case.default_args = method.param_types().into_iter().map(|ty| zero(ty).into()).collect();
    case.start_at(id);
}

/// Why no run of the program meets the crash.
pub fn obstacle(request: &Request) -> String {
    let mut needs = Vec::new();
    if request.osr.is_some() {
        needs.push("an OSR entry");
    }
    if request.hooks {
        needs.push("an embedder's hooks");
    }
    if request.target != Target::host() {
        needs.push("another CPU");
    }
    if needs.is_empty() {
        return "a VM that runs the program does not crash in the same way".into();
    }
    format!("the crash needs what a run of the program does not bring about: {}", needs.join(", "))
}

fn has_crashed(seen: &Observation, expected: &Failure) -> bool {
    let Ok(dump) = Dump::open(&seen.working_folder().join("case.xml")) else { return false };
    let first = dump.requests().next().and_then(|request| dump.compilation(request).ok());
    matches!(first, Some(Compilation { original: Original::Crash(failure), .. }) if same_way(&failure, expected))
}
