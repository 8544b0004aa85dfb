//! `vm core`. It has no walker of its own: it gives the one walker a core file's memory.

mod reader;
mod report;
mod screen;

use anyhow::Context;
use reprise_harness::error::Exit;
use std::io::{BufWriter, Write};
use std::path::Path;

pub enum Format {
    Text,
    Json,
}

/// Lists up to `most_frames` of each stack.
pub fn print(path: &Path, most_frames: usize, format: Format) -> Exit {
    let report = reader::read(path, most_frames).with_context(|| path.display().to_string())?;
    let mut out = BufWriter::new(anstream::stdout().lock());
    match format {
        Format::Text => screen::print(&report, &mut out)?,
        Format::Json => writeln!(out, "{}", serde_json::to_string_pretty(&report)?)?,
    }
    out.flush()?;
    for warning in &report.warnings {
        reprise_dump::say(format_args!("{warning}"));
    }
    Ok(0)
}
