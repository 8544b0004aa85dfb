//! Turns a request into a `vm test` case: a program, and the flags with which a VM makes that request for it.
//!
//! The method is the program's entry and a forced tier compiles it on its first call, so none of its code has to run.
//! The text states the request's profiles. Each case is tried in a real VM before it is called a test.

use super::sketch::Sketch;
use super::trial::same_way;
use crate::reduce::draft::{eager_osr, forcing, marking, text_of};
use reprise_bytecode::{Bci, Code, Export, Import, Inst, Program, printable};
use reprise_dump::Failure;
use reprise_dump::format::{Compilation, Dump, Original, read_request, request_node};
use reprise_harness::child::{Launcher, Observation, Runner, Scratch, Setting, Times};
use reprise_jit::tuning::Options;
use reprise_jit::{Request, Target};
use reprise_vm::Tier;
use reprise_workbench::test::expecting;
use std::sync::Arc;
use std::time::Duration;

/// The reduced code may loop for ever if the VM does not crash on it.
const RUN_TIME: Duration = Duration::from_secs(20);

/// A few instructions that compute for this long will not end.
const LOOP_TIME: Duration = Duration::from_millis(300);

/// With these a run ends as soon as it has made its first body, and so needs no code that ends.
const ONLY_COMPILING: &str = "compile-limit=1,entry-limit=0,exit-at-entry-limit=true";

pub struct Case {
    pub text: String,
    pub is_a_test: bool,
}

/// One way to lead a VM to the compilation.
struct Plan {
    program: String,
    tier: Tier,
    flags: Vec<String>,
}

pub fn write(request: &Request, failure: &Failure, launcher: &dyn Launcher) -> anyhow::Result<Case> {
    let flags = launcher.spell(&settings(request, failure));
    let tier = forcing(request.level);
    let mut plans = Vec::new();
    if let Some(header) = request.osr {
        plans.push(entering_by_osr(request, header, &flags, launcher)?);
    }
    let plain_program = text_of(&program(request)?);
    plans.push(Plan { program: plain_program.clone(), tier, flags: flags.clone() });
    plans.extend(importing_callees(request, &flags, launcher)?);

    let title = printable(&format!("; The compiler fails on {} with {failure}.", request.name()));
    for plan in plans {
        if let Some(test) = plan.into_test(failure, launcher)? {
            return Ok(Case { text: format!("{title}\n; This test fails while it does.\n;\n{test}"), is_a_test: true });
        }
    }
    // No run meets this expectation, so a folder that holds the file does not pass for mended.
    let reminder = "; error: remove this file when `vm replay` of the .xml beside it no longer crashes";
    let text = format!(
        "{title}\n; This is not a test, as {}.\n; tiers: interp\n{reminder}\n\n{plain_program}",
        obstacle(request)
    );
    Ok(Case { text, is_a_test: false })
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

/// The request's own options and marks.
fn settings(request: &Request, failure: &Failure) -> Vec<Setting> {
    let mut settings = Vec::new();
    // `vm test` makes NaNs exact, which changes the code for floats.
    let mut insts = request.units.iter().flat_map(|unit| &unit.code.insts);
    let mut in_a_test = Options::default();
    in_a_test.backend.exact_nans =
        request.options.backend.exact_nans || insts.any(|inst| inst.may_make_nan_in().is_some());
    let options = request.options.difference(&in_a_test);
    if !options.is_empty() {
        settings.push(Setting::Options(options));
    }
    for unit in &request.units {
        settings.extend(marking(&request.declarations.method(unit.method).name, &unit.marks));
    }
    if failure.is_hang() {
        settings.push(Setting::Options("compile-timeout=1000".into()));
        settings.push(Setting::DumpAgent("step-time=1".into()));
    }
    settings
}

/// The method begins by branching back to its OSR entry. An OSR body holds none of that detour.
///
/// ```text
///         br detour
///         ...
/// header: ...
/// detour: br header
/// ```
fn entering_by_osr(request: &Request, header: Bci, flags: &[String], launcher: &dyn Launcher) -> anyhow::Result<Plan> {
    let mut sketch = Sketch::new(request);
    sketch.setting.osr = None;
    let lines = &mut sketch.methods[0].lines;
    for target in lines.iter_mut().flat_map(|line| line.inst.targets_mut()) {
        *target += 1;
    }
    let detour = lines.len() as Bci + 1;
    lines.insert(0, Inst::Br { target: detour }.into());
    lines.push(Inst::Br { target: header + 1 }.into());

    let mut settings = vec![Setting::Options(eager_osr(request.level).into())];
    if request.root().profile.is_empty() {
        // The VM then has a profile of its own, in which nothing but the detour has run.
        settings.push(Setting::Options("speculate=false".into()));
    }
    let flags = [flags, &launcher.spell(&settings)].concat();
    Ok(Plan { program: text_of(&program(&sketch.request()?)?), tier: Tier::Auto, flags })
}

/// A callee that the request has no code for is a stub in the program. A VM inlines that, which may hide the crash.
/// As an import it stays a call.
fn importing_callees(request: &Request, flags: &[String], launcher: &dyn Launcher) -> anyhow::Result<Option<Plan>> {
    let program = program(request)?;
    let recorded: Vec<&str> =
        request.units.iter().map(|unit| &*request.declarations.method(unit.method).name).collect();
    let mut parts = program.parts().clone();
    let mut methods = Vec::new();
    for (id, declared) in program.declarations().method_ids().zip(&mut Arc::make_mut(&mut parts.declarations).methods) {
        if declared.import.is_none() && !recorded.contains(&&*declared.name) {
            declared.import = Some(Import { module: "unrecorded".into(), field: format!("m{}", id.index()) });
        }
        let code = program.code(id).filter(|_| declared.import.is_none());
        methods.push(code.map(|code| Code::clone(code)));
    }
    if parts.declarations == *program.declarations() {
        return Ok(None);
    }
    let flags = [flags, &launcher.spell(&[Setting::TrappingImports])].concat();
    Ok(Some(Plan { program: text_of(&Program::new(parts, methods)?), tier: forcing(request.level), flags }))
}

/// The request's methods with their profiles, and only the items that they refer to. The method to compile is the entry.
fn program(request: &Request) -> anyhow::Result<Program> {
    // A request is cut down to those items as it is written to a dump.
    let defaults = Options::default();
    let (request, slice) = read_request(&request_node(request, &defaults), &defaults).map_err(anyhow::Error::msg)?;
    let root = request.root().method;
    let declared = slice.declarations();

    let mut parts = slice.parts().clone();
    parts.exports.clear();
    if slice.entry() != Some(root) {
        let entry = if slice.find_method("_start").is_some() { "_start" } else { "main" };
        parts.exports.push((entry.into(), Export::Method(root)));
    }
    parts.default_args = vec!["0".into(); declared.signature(root).params.len()];

    let mut methods = Vec::new();
    for method in declared.method_ids() {
        let profile = request.unit(method).map(|unit| unit.profile.to_vec()).unwrap_or_default();
        methods.push(slice.code(method).map(|code| Code { profile, ..Code::clone(code) }));
    }
    Ok(Program::new(parts, methods)?)
}

impl Plan {
    fn header(&self) -> anyhow::Result<String> {
        let flags = shlex::try_join(self.flags.iter().map(String::as_str))?;
        let flags = if flags.is_empty() { flags } else { format!("; flags: {flags}\n") };
        Ok(format!("; tiers: {}\n{flags}", self.tier))
    }

    /// The test expects what the interpreter does. Reduced code may never end there, and then the test only compiles it.
    fn into_test(mut self, failure: &Failure, launcher: &dyn Launcher) -> anyhow::Result<Option<String>> {
        let results = match self.observe(Tier::Interp, LOOP_TIME, launcher, plain_results)? {
            Some(results) => results,
            None => {
                self.flags.extend(launcher.spell(&[Setting::Options(ONLY_COMPILING.into())]));
                "; status: 0\n".into()
            }
        };
        if !self.observe(self.tier, RUN_TIME, launcher, |seen| has_crashed(seen, failure))? {
            return Ok(None);
        }
        Ok(Some(format!("{}{results}\n{}", self.header()?, self.program)))
    }

    /// Runs the program as `vm test` would. The run's files last only while `look` does.
    fn observe<T>(
        &self,
        tier: Tier,
        limit: Duration,
        launcher: &dyn Launcher,
        look: impl FnOnce(&Observation) -> T,
    ) -> anyhow::Result<T> {
        let folder = Scratch::new()?;
        let file = folder.write("case.bc", &self.program)?;
        let subject = launcher.program(&file, &self.flags, &[])?;
        let runner = Runner::isolated(&*subject, "")?;
        let settings = [Setting::Tier(tier), Setting::Sync, Setting::DumpAgent("file=case.xml".into())];
        Ok(look(&runner.run(&settings, Times { wall: RUN_TIME, computing: limit })?))
    }
}

/// How deep a recursion gets depends on the tier, and so does all that it prints on the way.
fn plain_results(seen: &Observation) -> Option<String> {
    if seen.behaviour.has_exhausted_its_stack() || seen.check_accepted().is_err() {
        return None;
    }
    expecting(&seen.behaviour)
}

fn has_crashed(seen: &Observation, expected: &Failure) -> bool {
    let Ok(dump) = Dump::open(&seen.working_folder().join("case.xml")) else { return false };
    let first = dump.requests().next().and_then(|request| dump.compilation(request).ok());
    matches!(first, Some(Compilation { original: Original::Crash(failure), .. }) if same_way(&failure, expected))
}
