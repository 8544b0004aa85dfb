//! Checks the tiers and the replay on real programs, which the tests cannot do with Rust alone.

use crate::measure::checked;
use crate::{Bench, SECOND_SET, Size, VM, WORKLOADS, Workload, objects, vm_run};
use anyhow::{Context, ensure};
use std::process::Command;

const TIERS: [&str; 5] = ["auto", "interp", "warm", "profiling", "hot"];

pub fn check(bench: &Bench) -> anyhow::Result<()> {
    for set in [WORKLOADS, SECOND_SET] {
        let short_runs = bench.workloads_of(set, Size::Short)?;
        let medium_runs = bench.workloads_of(set, Size::Medium)?;
        for (short, medium) in short_runs.iter().zip(&medium_runs) {
            check_tiers(short, medium)?;
        }
    }
    Ok(())
}

pub fn check_objects(bench: &Bench) -> anyhow::Result<()> {
    let short_runs = objects::workloads(bench, Size::Short)?;
    let medium_runs = objects::workloads(bench, Size::Medium)?;
    for (short, medium) in short_runs.iter().zip(&medium_runs) {
        check_tiers(short, medium)?;
        check_collector(short, medium)?;
    }
    Ok(())
}

fn check_tiers(short: &Workload, medium: &Workload) -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let imported = folder.path().join("imported.bc");
    checked(Command::new(VM).arg("import").arg(&short.module).arg("-o").arg(&imported), b"")?;
    for tier in TIERS {
        checked(&mut medium.on_vm(&["--tier", tier]), &medium.output)?;
        checked(&mut vm_run(&imported, &["--tier", tier], &short.arguments), &short.output)?;
    }

    let stats = short.stats(&["--stress"])?;
    let entries = &stats["osr_entries"];
    let exits = &stats["deoptimisations"];
    ensure!(entries.as_u64() > Some(0) && exits.as_u64() > Some(0), "{}: stress had no effect", short.name);

    checked(
        medium.on_vm(&["--sync", "--dump", "events=vmstop,methods=*,file=all.xml"]).current_dir(&folder),
        &medium.output,
    )?;
    let replay = Command::new(VM).args(["replay", "all.xml"]).current_dir(&folder).output()?;
    let report = String::from_utf8(replay.stdout)?;
    ensure!(replay.status.success(), "{}: {report}", short.name);
    let replayed = report.lines().last().context("the replay said nothing")?;
    println!(
        "{}: right in every tier, and under stress ({entries} OSR entries, {exits} deoptimisations); {replayed}",
        short.name
    );
    Ok(())
}

/// With `collect-every` no allocation is inline, so the heap is also verified without it.
fn check_collector(short: &Workload, medium: &Workload) -> anyhow::Result<()> {
    let mut total = 0;
    for tier in TIERS {
        for (workload, options) in [(medium, "verify-heap=true"), (short, "verify-heap=true,collect-every=9973")] {
            let stats = workload.stats(&["--tier", tier, "-O", options])?;
            let collections = stats["collections"].as_u64().unwrap_or(0);
            ensure!(collections > 0, "{}: nothing was collected with {options}", workload.name);
            total += collections;
        }
    }
    println!("{}: right in every tier with `verify-heap` and `collect-every` ({total} collections)", short.name);
    Ok(())
}
