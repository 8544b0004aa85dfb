//! How well `vm bisect` and `vm reduce` do on real programs.

use crate::measure::{heading, once};
use crate::{Bench, Size, VM, Workload};
use anyhow::{Context, ensure};
use std::collections::BTreeSet;
use std::process::Command;

/// Each kind of case: the place of the miscompile, the tier of the run, and how many are planted in each workload.
const CASES: [(&str, &str, usize); 5] =
    [("ilgen", "auto", 2), ("ilgen", "hot", 1), ("inline", "auto", 1), ("guard", "auto", 1), ("deopt", "auto", 1)];

/// Plants miscompiles in methods that are drawn at random, passing over those in which they do not change the run.
pub fn bisect(bench: &Bench) -> anyhow::Result<()> {
    let (mut random, folder) = (fastrand::Rng::with_seed(bench.seed), tempfile::tempdir()?);
    let (mut planted, mut named) = (0, 0);
    heading(&["Workload", "Tier", "Planted", "Verdict", "s"]);
    for workload in bench.workloads(Size::Short)? {
        for (place, tier, count) in CASES {
            let mut methods = compiled_methods(&workload, tier)?;
            random.shuffle(&mut methods);
            let faults = methods.iter().map(|method| (method, format!("{place}:{method}")));
            let flags = |fault: &str| ["--tier", tier, "--miscompile-in", fault].map(String::from);
            for (method, fault) in faults.filter(|(_, fault)| goes_wrong(&workload, &flags(fault))).take(count) {
                let mut command = Command::new(VM);
                command.arg("bisect").arg(&workload.module).args(flags(&fault)).arg("--").args(&workload.arguments);
                let run = once(command.current_dir(&folder))?;
                let report = String::from_utf8(run.output)?;
                let (verdict, seconds) = (report.lines().last().unwrap_or("none"), run.cost.milliseconds / 1000.0);
                println!("| {} | {tier} | {fault} | {verdict} | {seconds:.1} |", workload.name);
                planted += 1;
                named += usize::from(verdict.starts_with(&format!("guilty: {method},")));
            }
        }
    }
    println!("\nthe planted method was named in {named} of {planted} cases");
    ensure!(planted > 0 && named == planted, "not every miscompile was found");
    Ok(())
}

/// The methods that get a body in this tier or are inlined in one.
fn compiled_methods(workload: &Workload, tier: &str) -> anyhow::Result<Vec<String>> {
    let folder = tempfile::tempdir()?;
    let flags = ["--tier", tier, "--sync", "--dump", "events=vmstop,methods=*,trace=none,file=all.xml"];
    once(workload.on_vm(&flags).current_dir(&folder))?;
    let dump = reprise_dump::format::Dump::open(&folder.path().join("all.xml"))?;
    let mut names = BTreeSet::new();
    for node in dump.requests() {
        let request = dump.compilation(node)?.request;
        let decisions = reprise_jit::decisions(&request);
        let methods = decisions.iter().filter_map(|decision| decision.inlined()).chain([request.root().method]);
        names.extend(methods.map(|method| request.declarations.display_name(method).into_owned()));
    }
    Ok(names.into_iter().collect())
}

/// This does not ask `vm bisect`, which might overlook a difference. A run that hangs is ended by `timeout`.
fn goes_wrong(workload: &Workload, flags: &[String]) -> bool {
    let run = workload.on_vm(&["--sync", "--dump", "none"]);
    let mut command = Command::new("timeout");
    command.args(["10", VM, "run"]).args(flags).args(run.get_args().skip(1));
    once(&mut command).is_ok_and(|run| !run.status.success() || run.output != workload.output)
}

pub fn reduce(bench: &Bench) -> anyhow::Result<()> {
    let workloads = bench.workloads(Size::Medium)?;
    heading(&["Method", "Tier", "Result", "s"]);
    for (name, method, tier) in
        [("sqlite", "sqlite3VdbeExec", "auto"), ("sqlite", "sqlite3VdbeExec", "warm"), ("lua", "luaV_execute", "warm")]
    {
        let workload = workloads.iter().find(|workload| workload.name == name).context("no such workload")?;
        let (folder, fault) = (tempfile::tempdir()?, format!("lower/div:{method}"));
        let flags = ["--sync", "--tier", tier, "--crash-in", &fault, "--dump", "file=dump.xml"];
        once(workload.on_vm(&flags).current_dir(&folder))?;
        let run = once(Command::new(VM).args(["reduce", "dump.xml", "-o", "small.bc"]).current_dir(&folder))?;
        let report = String::from_utf8(run.output)?;
        ensure!(run.status.success(), "{method}: {report}");
        let (_, result) = report.trim_end().rsplit_once("small.bc: ").context("it wrote no test")?;
        println!("| {method} | {tier} | {result} | {:.1} |", run.cost.milliseconds / 1000.0);
    }
    Ok(())
}
