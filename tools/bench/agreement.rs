//! Checks the tiers and the replay on real programs, which the tests cannot do with Rust alone.

use crate::measure::checked;
use crate::{Bench, Size, VM, vm_run};
use anyhow::{Context, ensure};
use std::process::Command;

pub fn check(bench: &Bench) -> anyhow::Result<()> {
    for (short, medium) in bench.workloads(Size::Short)?.into_iter().zip(bench.workloads(Size::Medium)?) {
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
