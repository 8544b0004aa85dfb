//! Six Kotlin programs that live on heap objects. They are one module, which `workloads/build-objects` makes.

use crate::engine::v8;
use crate::measure::{heading, once, row};
use crate::{Bench, Set, Size, Workload};
use anyhow::{Context, ensure};

pub const FOLDER: &str = "objects";

const PROGRAMS: Set =
    &[("trees", 70), ("calculator", 500), ("rays", 600), ("words", 150), ("streams", 900), ("cache", 50)];

pub fn workloads(bench: &Bench, size: Size) -> anyhow::Result<Vec<Workload>> {
    let module = bench.built(&format!("{FOLDER}/objects.wasm"))?;
    let mut workloads = Vec::new();
    for &(name, long) in PROGRAMS {
        let arguments = vec![name.to_owned(), size.argument(long).to_string()];
        // There is no native build, so V8 says what is right.
        let run = once(v8().arg(&module).args(&arguments))?;
        ensure!(run.status.success(), "{name} fails on V8; it needs Node 26");
        workloads.push(Workload { name, module: module.clone(), arguments, output: run.output });
    }
    Ok(workloads)
}

/// A row for each workload, with what the collector did in one run.
pub fn pauses(workloads: &[Workload]) -> anyhow::Result<()> {
    heading(&["Workload", "allocated MB", "collections", "full", "collecting ms", "longest pause ms"]);
    for workload in workloads {
        let stats = workload.stats(&[])?;
        let count = |name: &str| stats[name].as_f64().with_context(|| format!("the statistics have no {name}"));
        let cells = [
            count("allocated_bytes")? / f64::from(1 << 20),
            count("collections")?,
            count("full_collections")?,
            count("collection_microseconds")? / 1000.0,
            count("longest_pause_microseconds")? / 1000.0,
        ];
        row(workload.name, &cells);
    }
    Ok(())
}
