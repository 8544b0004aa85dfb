//! Turns a request into a `vm test` case: a program, and the flags with which a VM makes that request for it.
//!
//! The method is the program's entry and a forced tier compiles it on its first call, so none of its code has to run.
//! Each case is tried in a real VM before it is called a test.

use super::same_way;
use super::sketch::Sketch;
use crate::child::{Ending, Launcher, Runner, Setting, Times, pattern_for, signal_name};
use reprise_bytecode::{Export, Inst, Parts, Program, printable, text};
use reprise_dump::Failure;
use reprise_dump::format::{Dump, Original, read_request, request_node};
use reprise_jit::tuning::Options;
use reprise_jit::{Request, Target};
use reprise_vm::Tier;
use std::time::Duration;

/// The reduced code may loop for ever if the VM does not crash on it.
const RUN_TIME: Duration = Duration::from_secs(20);

/// The first branch backwards is compiled for OSR at once, and code that has not run is kept.
const EAGER_OSR: &str = "tick-period=1,compile-heat=0,compile-heat-per-size=0,osr-outer-trips=0,speculate=false";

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
    let called = Plan { program: program(request)?, tier: request.level.to_string().parse()?, flags: flags.clone() };
    let entered = match request.osr {
        Some(_) => Some(Plan {
            program: program(&looping_at_once(request)?)?,
            tier: Tier::Auto,
            flags: [flags, launcher.spell(&[Setting::Sync, Setting::Options(EAGER_OSR.into())])].concat(),
        }),
        None => None,
    };
    let title = printable(&format!("; The compiler fails on {} with {failure}.", request.name()));
    for plan in entered.iter().chain([&called]) {
        if let Some(results) = plan.results(failure, launcher)? {
            let advice =
                "; This test passes while it does. After the fix, `vm test --refresh` records what happens then.";
            let text = format!("{title}\n{advice}\n;\n{}{results}\n{}", plan.header()?, plan.program);
            return Ok(Case { text, is_a_test: true });
        }
    }
    let text = format!("{title}\n; This is not a test, as {}.\n\n{}", obstacle(request), called.program);
    Ok(Case { text, is_a_test: false })
}

/// Why no run of the program meets the crash.
pub fn obstacle(request: &Request) -> String {
    let needs = [
        (request.units.iter().any(|unit| !unit.profile.is_empty()), "the recorded profile"),
        (request.osr.is_some(), "an OSR entry"),
        (request.hooks, "an embedder's hooks"),
        (request.target != Target::host(), "another CPU"),
    ];
    let needs: Vec<&str> = needs.into_iter().filter_map(|(needed, what)| needed.then_some(what)).collect();
    match needs.is_empty() {
        true => "a VM that runs the program does not crash in the same way".into(),
        false => format!("the crash needs what a run of the program does not bring about: {}", needs.join(", ")),
    }
}

/// The request's own options and marks.
fn settings(request: &Request, failure: &Failure) -> Vec<Setting> {
    let mut settings = Vec::new();
    let options = request.options.difference(&Options::default());
    if !options.is_empty() {
        settings.push(Setting::Options(options));
    }
    for unit in &request.units {
        let pattern = pattern_for(&request.declarations.method(unit.method).name);
        for fault in &unit.marks.faults {
            let place = match &fault.instruction {
                Some(mnemonic) => format!("{}/{mnemonic}:{pattern}", fault.place),
                None => format!("{}:{pattern}", fault.place),
            };
            settings.push(Setting::Crash { place, kind: fault.kind });
        }
        if let Some(place) = unit.marks.miscompile {
            settings.push(Setting::Miscompile(format!("{place}:{pattern}")));
        }
        if unit.marks.traced {
            settings.push(Setting::TraceMethods(pattern));
        }
    }
    if failure.is_hang() {
        settings.push(Setting::Options("compile-timeout=1000".into()));
        settings.push(Setting::DumpAgent("step-time=1".into()));
    }
    settings
}

/// The method begins by branching back to its OSR entry. An OSR body holds none of that detour.
fn looping_at_once(request: &Request) -> anyhow::Result<Request> {
    let mut sketch = Sketch::new(request);
    let (header, lines) = (sketch.setting.osr.take().unwrap_or(0) + 1, &mut sketch.methods[0].lines);
    lines.iter_mut().flat_map(|line| line.inst.targets_mut()).for_each(|target| *target += 1);
    lines.insert(0, Inst::Br { target: lines.len() as u32 + 1 }.into());
    lines.push(Inst::Br { target: header }.into());
    sketch.request()
}

/// The request's methods and only the items that they refer to, with the method to compile as the entry.
fn program(request: &Request) -> anyhow::Result<String> {
    let defaults = Options::default();
    let (request, slice) = read_request(&request_node(request, &defaults), &defaults).map_err(anyhow::Error::msg)?;
    let (root, declared) = (request.root().method, slice.declarations());
    let entry = if slice.find_method("_start").is_some() { "_start" } else { "main" };
    let parts = Parts {
        exports: Vec::from_iter((slice.entry() != Some(root)).then(|| (entry.into(), Export::Method(root)))),
        default_args: vec!["0".into(); declared.signature(root).params.len()],
        ..slice.parts().clone()
    };
    let code = declared.method_ids().map(|id| slice.code(id).map(|code| (***code).clone())).collect();
    let text = text::print(&Program::new(parts, code)?).to_string();
    let names_types = text.contains(" as sig");
    Ok(text.split_inclusive('\n').filter(|line| names_types || !line.starts_with("type ")).collect())
}

impl Plan {
    fn header(&self) -> anyhow::Result<String> {
        let flags = shlex::try_join(self.flags.iter().map(String::as_str))?;
        let flags = if flags.is_empty() { flags } else { format!("; flags: {flags}\n") };
        Ok(format!("; tiers: {}\n{flags}", self.tier))
    }

    /// Runs the program as `vm test` would. If the compiler fails as it should, gives the expectations that say so.
    fn results(&self, expected: &Failure, launcher: &dyn Launcher) -> anyhow::Result<Option<String>> {
        let folder = tempfile::tempdir()?;
        let file = std::path::absolute(folder.path().join("case.bc"))?;
        crate::files::write(&file, &self.program)?;
        let subject = launcher.program(&file, &self.flags, &[])?;
        let runner = Runner::isolated(&*subject, "")?;
        let settings = [Setting::Tier(self.tier), Setting::Sync, Setting::DumpAgent("file=case.xml".into())];
        let seen = runner.run(&settings, Times::wall(RUN_TIME))?;
        let results = || {
            let Ending::Signal(signal) = seen.behaviour.ending else { return None };
            let dump = Dump::open(&seen.working_folder().join("case.xml")).ok()?;
            let request = dump.requests().next()?;
            let Original::Crash(failure) = dump.compilation(request).ok()?.original else { return None };
            let (signal, phase) = (signal_name(signal), failure.phase?);
            let result = dump.recompilation(request)?.child("result")?.get("is")?;
            (same_way(&failure, expected) && seen.behaviour.stdout.is_empty())
                .then(|| format!("; signal: {signal}\n; phase: {phase}\n; dump: {result}\n"))
        };
        Ok(results())
    }
}
