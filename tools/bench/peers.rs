//! The VM beside other engines, on the same modules.

use crate::measure::{Cost, geometric_mean, heading, in_turns, row};
use crate::{Bench, Size, Workload, in_project};
use std::process::Command;

impl Workload {
    fn on_peer(&self, program: &str, flags: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(flags).arg(&self.module).arg(&self.argument);
        command
    }
}

pub fn race(bench: &Bench, size: Size) -> anyhow::Result<()> {
    let (driver, mut ratios) = (in_project("tools/bench/workloads/v8.mjs"), Vec::new());
    heading(&[
        "Workload",
        "native ms",
        "wasmtime ms",
        "V8 ms",
        "wasmi ms",
        "vm ms",
        "vm / best peer",
        "wasmtime MB",
        "vm MB",
    ]);
    for workload in bench.workloads(size)? {
        let mut native = Command::new(&workload.native);
        native.arg(&workload.argument);
        // Without the second flag, Node 20 gives no output on some of the long runs.
        let v8 = workload.on_peer("node", &["--no-warnings", "--no-turbo-fast-api-calls", &driver.to_string_lossy()]);
        let [wasmtime, wasmi] = ["wasmtime", "wasmi"].map(|peer| workload.on_peer(peer, &["run"]));
        let costs = in_turns([native, wasmtime, v8, wasmi, workload.on_vm(&[])], &workload.output, bench.runs.get())?;
        let times @ [_, wasmtime, v8, wasmi, vm] = costs.map(|cost| cost.milliseconds);
        let best = wasmtime.min(v8).min(wasmi);
        row(workload.name, &[&times[..], &[vm / best, costs[1].megabytes, costs[4].megabytes]].concat());
        ratios.push(times.map(|time| time / best));
    }
    row(
        "geometric mean / best peer",
        &[0, 1, 2, 3, 4].map(|engine| geometric_mean(ratios.iter().map(|all| all[engine]))),
    );
    Ok(())
}

pub fn interpreters(bench: &Bench) -> anyhow::Result<()> {
    let commands = |workload: &Workload| [workload.on_peer("wasmi", &["run"]), workload.on_vm(&["--tier", "interp"])];
    compare(bench, Size::Medium, ["wasmi ms", "vm ms"], commands)
}

/// A table of the second command's time over the first's.
pub fn compare(
    bench: &Bench,
    size: Size,
    names: [&str; 2],
    commands: impl Fn(&Workload) -> [Command; 2],
) -> anyhow::Result<()> {
    heading(&["Workload", names[0], names[1], "ratio"]);
    let mut ratios = Vec::new();
    for workload in bench.workloads(size)? {
        let costs: [Cost; 2] = in_turns(commands(&workload), &workload.output, bench.runs.get())?;
        let [first, second] = costs.map(|cost| cost.milliseconds);
        row(workload.name, &[first, second, second / first]);
        ratios.push(second / first);
    }
    println!("\ngeometric mean: {:.3}", geometric_mean(ratios.into_iter()));
    Ok(())
}
