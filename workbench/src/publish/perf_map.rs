//! The file in which Linux perf looks up code that belongs to no executable.

use super::description::{TRAMPOLINES, symbol};
use anyhow::Context;
use reprise_abi::Span;
use reprise_harness::output::{self, Kind};
use reprise_stack::Catalog;
use std::fs::File;
use std::io::Write;

/// Writes each body's line as it is installed, so that the map is whole however the process ends.
pub fn keep(catalog: &Catalog) -> anyhow::Result<()> {
    // perf looks nowhere else.
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let mut file = output::create_growing(path.as_ref(), Kind::PerfMap)?;
    let trampolines = catalog.symbols().image.thunks;
    write_line(&mut file, trampolines, TRAMPOLINES).with_context(|| format!("cannot write {path}"))?;
    let mut has_failed = false;
    catalog.observe(move |installed| {
        if !has_failed && let Err(error) = write_line(&mut file, installed.code, &symbol(installed)) {
            reprise_dump::say(format_args!("cannot write {path}: {error}"));
            has_failed = true;
        }
    });
    Ok(())
}

/// In one write, since perf may be reading.
fn write_line(file: &mut File, code: Span, name: &str) -> std::io::Result<()> {
    file.write_all(format!("{:x} {:x} {name}\n", code.start, code.len).as_bytes())
}
