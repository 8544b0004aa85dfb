//! Verifies programs, and prints them as `.bc` text.

use anyhow::{Context, anyhow};
use reprise_bytecode::{Format, decode, text};
use reprise_harness::error::{self, Exit};
use reprise_harness::output::{Kind, Output};
use reprise_vm::hosts::Hosts;
use reprise_vm::{Error, Program, program};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A file that is refused does not keep the others from being checked.
pub fn check(paths: &[PathBuf]) -> Exit {
    let mut status = 0;
    for path in paths {
        match summary(path) {
            Ok(summary) => writeln!(io::stdout(), "{}: ok, {summary}", path.display())?,
            Err(problem) => {
                error::print(&problem);
                status = error::status_for(&problem);
            }
        }
    }
    Ok(status)
}

fn summary(path: &Path) -> anyhow::Result<String> {
    let name = path.display().to_string();
    let bytes = program::read(path).with_context(|| name.clone())?;
    let program = match program::format_of(path, &bytes) {
        Format::Bytecode => Arc::new(check_text(&name, &decode(&bytes))?),
        format @ (Format::Wasm | Format::Wat) => Program::parse(bytes, format, name)?.verified,
    };
    Hosts::default().link(&program).map_err(|problem| anyhow!("{}: {problem}", path.display()))?;
    let mut methods = 0;
    let mut instructions = 0;
    for code in program.declarations().method_ids().filter_map(|method| program.code(method)) {
        methods += 1;
        instructions += code.insts.len();
    }
    Ok(format!("{methods} methods, {instructions} instructions"))
}

/// Prints the warnings. Of several errors it prints each, and returns their number as its own.
fn check_text(name: &str, source: &str) -> anyhow::Result<reprise_bytecode::Program> {
    let text::Checked { program, errors, warnings } = text::check(source);
    for warning in &warnings {
        error::warn(&Error::report(name, source, warning));
    }
    if let Some(program) = program {
        return Ok(program);
    }
    let report = |error| anyhow!(Error::report(name, source, error));
    if let [only] = &errors[..] {
        return Err(report(only));
    }
    for problem in &errors {
        error::print(&report(problem));
    }
    let more = if errors.len() == text::MOST_REPORTED { ", and there may be more" } else { "" };
    Err(anyhow!("{name}: {} errors{more}", errors.len()))
}

/// Without an `output`, the text goes to standard output.
pub fn import(path: &Path, output: Option<&Path>) -> Exit {
    let text = text::print(&Program::load(path)?.verified).to_string();
    match output {
        Some(output) => Output::write_at_once(output, Kind::ImportedProgram, path, &text)?,
        None => io::stdout().write_all(text.as_bytes())?,
    }
    Ok(0)
}
