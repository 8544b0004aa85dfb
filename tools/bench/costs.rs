//! What the VM's own features cost or save.

use crate::measure::{Cost, checked, heading, in_turns, median_cost, once, row};
use crate::peers::compare;
use crate::{Bench, Size, VM, Workload, in_project, vm_run};
use anyhow::{Context, ensure};
use reprise_dump::format::Dump;
use reprise_dump::rerun::Outcome;
use statrs::statistics::Statistics;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

/// A cache takes a few runs to settle, since each run finishes what the one before had no time for.
const WARMING_RUNS: usize = 3;

pub fn aot(bench: &Bench) -> anyhow::Result<()> {
    let cache = tempfile::Builder::new().permissions(std::fs::Permissions::from_mode(0o700)).tempdir()?;
    let cached = |workload: &Workload| workload.on_vm(&["--aot-cache", &cache.path().to_string_lossy()]);
    for workload in bench.workloads(Size::Medium)? {
        in_turns([cached(&workload)], &workload.output, WARMING_RUNS)?;
    }
    compare(bench, Size::Medium, ["no cache ms", "warm cache ms"], |workload| [workload.on_vm(&[]), cached(workload)])
}

/// The cost at the default rate is near the noise of a run's time. At ten times that rate it stands out.
pub fn profile(bench: &Bench) -> anyhow::Result<()> {
    let (file, mut ratios) = (tempfile::Builder::new().suffix(".folded").tempfile()?, Vec::new());
    heading(&["Workload", "plain ms", "percent more at 1 kHz", "percent more at 10 kHz"]);
    for workload in bench.workloads(Size::Long)? {
        let profiled =
            |rate: &str| workload.on_vm(&["--profile", &file.path().to_string_lossy(), "--profile-rate", rate]);
        let costs =
            in_turns([workload.on_vm(&[]), profiled("1000"), profiled("10000")], &workload.output, bench.runs.get())?;
        let [plain, slow, fast] = costs.map(|cost| cost.milliseconds);
        println!(
            "| {} | {plain:.0} | {:.1} | {:.1} |",
            workload.name,
            100.0 * (slow / plain - 1.0),
            100.0 * (fast / plain - 1.0)
        );
        ratios.push([slow / plain, fast / plain]);
    }
    let [slow, fast] = [0, 1].map(|rate| 100.0 * (ratios.iter().map(|both| both[rate]).geometric_mean() - 1.0));
    println!("| geometric mean | | {slow:.1} | {fast:.1} |");
    Ok(())
}

/// Replay needs a body's request to be kept and its code hashed. That is too little to see in a run's time, so the
/// VM times it.
pub fn replay(bench: &Bench) -> anyhow::Result<()> {
    let file = tempfile::NamedTempFile::new()?;
    heading(&["Workload", "run ms", "kept for replay ms", "percent"]);
    for workload in bench.workloads(Size::Medium)? {
        let run = checked(&mut workload.on_vm(&["--stats", &file.path().to_string_lossy()]), &workload.output)?;
        let stats: serde_json::Value = serde_json::from_slice(&std::fs::read(&file)?)?;
        let kept = stats["record_nanoseconds"].as_f64().context("the statistics lack it")? / 1e6;
        row(workload.name, &[run.milliseconds, kept, 100.0 * kept / run.milliseconds]);
    }
    Ok(())
}

/// The time is the whole process's, so that from the fault to the exit is less.
pub fn crashes(bench: &Bench) -> anyhow::Result<()> {
    let (fib, sqlite) = (in_project("programs/fib.bc"), std::path::absolute(bench.folder.join("sqlite.wasm"))?);
    heading(&["Crash", "whole run ms", "dump MB"]);
    for (program, place) in [
        (&fib, "Fib.fib"),
        (&fib, "regalloc:Fib.fib"),
        (&sqlite, "body:sqlite3VdbeExec"),
        (&sqlite, "regalloc:sqlite3VdbeExec"),
    ] {
        let (mut costs, mut bytes): (Vec<Cost>, u64) = Default::default();
        for _ in 0..bench.runs.get() {
            let folder = tempfile::tempdir()?;
            costs.push(
                once(vm_run(program, &["--crash-in", place, "--dump", "file=dump.xml"], &["35"]).current_dir(&folder))?
                    .cost,
            );
            let path = folder.path().join("dump.xml");
            let dump = Dump::open(&path)?;
            let results = dump.root.all("recompilation").filter_map(|rerun| rerun.child("result")?.get("is"));
            let results = results.map(str::parse).collect::<Result<Vec<Outcome>, _>>()?;
            let is_faithful = !results.is_empty() && results.iter().all(|result| result.is_faithful());
            ensure!(dump.torn.is_none() && is_faithful, "{place}: {results:?}");
            bytes = path.metadata()?.len();
        }
        row(place, &[median_cost(&costs).milliseconds, bytes as f64 / 1e6]);
    }
    Ok(())
}

/// `vm check` reads, verifies and translates every method.
pub fn load(bench: &Bench) -> anyhow::Result<()> {
    /// The fields of a module with so many of something.
    type Fields<'a> = &'a dyn Fn(usize) -> String;
    let step = "local.get 0 i32.const 3 i32.add local.tee 0 br_if 0 ";
    let function = |body: String| format!("(func (param i32) {body})");
    let shapes: [(&str, usize, Fields); 3] = [
        ("methods of 200 instructions", 2_500, &|count| function(step.repeat(100)).repeat(count)),
        ("instructions in one method", 100_000, &|count| function(step.repeat(count / 2))),
        ("nested blocks", 10_000, &|count| function("block ".repeat(count) + &format!("{step} end ").repeat(count))),
    ];
    let folder = tempfile::tempdir()?;
    let files = ["m.wasm", "m.bc"].map(|name| folder.path().join(name));
    heading(&["Program", ".wasm file MB", "ms", "peak MB", ".bc file MB", "ms", "peak MB"]);
    for (what, count, fields) in
        shapes.iter().flat_map(|&(what, count, fields)| [count, 10 * count].map(|count| (what, count, fields)))
    {
        let encoded =
            |text: String| wast::parser::parse::<wast::Wat>(&wast::parser::ParseBuffer::new(&text)?)?.encode();
        std::fs::write(&files[0], encoded(format!("(module {})", fields(count)))?)?;
        checked(Command::new(VM).arg("import").arg(&files[0]).arg("-o").arg(&files[1]), b"")?;
        let mut cells = Vec::new();
        for file in &files {
            let Cost { milliseconds, megabytes } = cost_of_check(file, bench.runs.get())?;
            cells.extend([file.metadata()?.len() as f64 / 1e6, milliseconds, megabytes]);
        }
        row(&format!("{count} {what}"), &cells);
    }
    Ok(())
}

fn cost_of_check(file: &std::path::Path, runs: usize) -> anyhow::Result<Cost> {
    let mut command = Command::new(VM);
    let output = command.arg("check").arg(file).output()?.stdout;
    Ok(in_turns([command], &output, runs)?[0])
}
