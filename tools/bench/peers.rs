//! The VM beside other engines, on the same modules.

use crate::engine::{Engine, Job};
use crate::measure::{self, Cost, heading, in_turns, median_cost, row};
use crate::{Bench, SECOND_SET, Size, WORKLOADS, Workload, apps, objects};
use reprise_workbench::compare::ratio::Ratio;
use reprise_workbench::compare::verdict;
use statrs::statistics::Statistics;
use std::process::Command;

pub fn race(bench: &Bench, size: Size) -> anyhow::Result<()> {
    let mut others = vec![Engine::Native, Engine::Wasmtime, Engine::V8];
    // On long runs an interpreter is never the best, and would take most of the race's time.
    if !matches!(size, Size::Long) {
        others.push(Engine::Wasmi);
    }
    if bench.llvm {
        others.push(Engine::Llvm);
    }
    for set in [WORKLOADS, SECOND_SET] {
        let jobs: Vec<Job> = bench.workloads_of(set, size)?.into_iter().map(Job::from).collect();
        table(bench, &jobs, &others)?;
    }
    Ok(())
}

/// wasmtime and LLVM are left out: compiling one of these takes them many times as long as running it.
pub fn apps(bench: &Bench) -> anyhow::Result<()> {
    table(bench, &apps::jobs(bench)?, &[Engine::V8, Engine::Wasmi])
}

pub fn simd(bench: &Bench) -> anyhow::Result<()> {
    for size in [Size::Short, Size::Long] {
        let jobs: Vec<Job> = bench.simd_workloads(size)?.into_iter().map(Job::from).collect();
        table(bench, &jobs, &[Engine::Wasmtime])?;
    }
    Ok(())
}

pub fn objects(bench: &Bench) -> anyhow::Result<()> {
    let medium = objects::workloads(bench, Size::Medium)?;
    let long = objects::workloads(bench, Size::Long)?;
    objects::pauses(&long)?;
    for workloads in [medium, long] {
        let jobs: Vec<Job> = workloads.into_iter().map(Job::from).collect();
        table(bench, &jobs, &[Engine::V8, Engine::WasmtimeForObjects])?;
    }
    Ok(())
}

/// A row for each job, with each engine's time, the VM's ratios, and the memory of the first peer and the VM.
fn table(bench: &Bench, jobs: &[Job], others: &[Engine]) -> anyhow::Result<()> {
    let mut engines = others.to_vec();
    if let Some(other_vm) = &bench.beside {
        engines.push(Engine::OtherVm(other_vm.clone()));
    }
    engines.push(Engine::Vm);
    let vm = engines.len() - 1;
    let other_vm = bench.beside.is_some().then(|| vm - 1);
    let peers: Vec<usize> = (0..engines.len()).filter(|&index| engines[index].is_peer()).collect();

    let mut columns = vec!["Workload".to_owned()];
    columns.extend(engines.iter().map(|engine| format!("{} ms", engine.name())));
    columns.push("vm / best peer".to_owned());
    if other_vm.is_some() {
        columns.push("vm / other vm".to_owned());
    }
    columns.push(format!("{} MB", engines[peers[0]].name()));
    columns.push("vm MB".to_owned());
    heading(&columns.iter().map(String::as_str).collect::<Vec<_>>());

    // For each engine, its time divided by the best peer's, in each job.
    let mut ratios = vec![Vec::new(); engines.len()];
    let mut over_other_vm = Vec::new();
    for job in jobs {
        let mut commands = engines.iter().map(|engine| engine.command(job)).collect::<Result<Vec<_>, _>>()?;
        let runs = measure::costs(&mut commands, &job.input, &job.output, bench.runs.get())?;
        let costs: Vec<Cost> = runs.iter().map(|runs| median_cost(runs)).collect();
        let times: Vec<f64> = costs.iter().map(|cost| cost.milliseconds).collect();
        let best = peers.iter().map(|&peer| times[peer]).fold(f64::INFINITY, f64::min);

        let mut cells = times.clone();
        cells.push(times[vm] / best);
        if let Some(other_vm) = other_vm {
            let ratio = measure::ratio(&runs[other_vm], &runs[vm]);
            cells.push(ratio.value());
            over_other_vm.push(ratio);
        }
        cells.push(costs[peers[0]].megabytes);
        cells.push(costs[vm].megabytes);
        row(job.name, &cells);

        for (ratios, time) in ratios.iter_mut().zip(times) {
            ratios.push(time / best);
        }
    }

    let means: Vec<f64> = ratios.iter().map(Statistics::geometric_mean).collect();
    row("geometric mean / best peer", &means);
    if let Some(mean) = Ratio::geometric_mean(&over_other_vm) {
        println!("\ngeometric mean of vm / other vm: {:.3}", mean.value());
        println!("{}", verdict::in_words(mean, &verdict::names_by_build(&[])));
    }
    Ok(())
}

pub fn interpreters(bench: &Bench) -> anyhow::Result<()> {
    let commands = |workload: &Workload| {
        let mut wasmi = Command::new("wasmi");
        wasmi.arg("run").arg(&workload.module).args(&workload.arguments);
        [wasmi, workload.on_vm(&["--tier", "interp"])]
    };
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
    println!("\ngeometric mean: {:.3}", ratios.geometric_mean());
    Ok(())
}
