//! Verifies programs, and prints them as `.bc` text.

use crate::error::{self, Exit};
use crate::files;
use anyhow::anyhow;
use reprise_vm::Program;
use reprise_vm::hosts::Hosts;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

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
    let program = Program::load(path)?.verified;
    Hosts::default().link(program.declarations()).map_err(|problem| anyhow!("{}: {problem}", path.display()))?;
    let mut methods = 0;
    let mut instructions = 0;
    for code in program.declarations().method_ids().filter_map(|method| program.code(method)) {
        methods += 1;
        instructions += code.insts.len();
    }
    Ok(format!("{methods} methods, {instructions} instructions"))
}

/// Without an `output`, the text goes to standard output.
pub fn import(path: &Path, output: Option<&Path>) -> Exit {
    let text = reprise_bytecode::text::print(&Program::load(path)?.verified).to_string();
    match output {
        Some(output) => {
            files::keep_apart(output, path)?;
            files::write(output, &text)?;
        }
        None => io::stdout().write_all(text.as_bytes())?,
    }
    Ok(0)
}
