//! Checks the tiers and the replay on real programs, which the tests cannot do with Rust alone.

use crate::measure::checked;
use crate::{Bench, SECOND_SET, Set, Size, VM, WORKLOADS, vm_run};
use anyhow::{Context, ensure};
use std::process::Command;

pub fn check(bench: &Bench) -> anyhow::Result<()> {
    check_set(bench, WORKLOADS)?;
    check_set(bench, SECOND_SET)
}

fn check_set(bench: &Bench, set: Set) -> anyhow::Result<()> {
    let short_runs = bench.workloads_of(set, Size::Short)?;
    let medium_runs = bench.workloads_of(set, Size::Medium)?;
    for (short, medium) in short_runs.into_iter().zip(medium_runs) {
        let folder = tempfile::tempdir()?;
        let imported = folder.path().join("imported.bc");
        checked(Command::new(VM).arg("import").arg(&short.module).arg("-o").arg(&imported), b"")?;
        for tier in ["auto", "interp", "warm", "profiling", "hot"] {
            checked(&mut medium.on_vm(&["--tier", tier]), &medium.output)?;
            checked(&mut vm_run(&imported, &["--tier", tier], &short.argument), &short.output)?;
        }

        checked(short.on_vm(&["--stress", "--stats", "stats.json"]).current_dir(&folder), &short.output)?;
        let stats: serde_json::Value = serde_json::from_slice(&std::fs::read(folder.path().join("stats.json"))?)?;
        let (entries, exits) = (&stats["osr_entries"], &stats["deoptimisations"]);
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
    }
    Ok(())
}
