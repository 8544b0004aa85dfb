//! `vm check`

use super::Outcome;
use reprise_vm::Program;
use reprise_vm::hosts::Hosts;
use std::io::Write;
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  vm check programs/*.bc")]
pub struct Check {
    /// .bc, .wasm or .wat files
    #[arg(required = true)]
    files: Vec<PathBuf>,
}

impl Check {
    pub fn execute(self) -> Outcome {
        let mut status = 0;
        for file in &self.files {
            match summary(file) {
                Ok(summary) => writeln!(std::io::stdout(), "{}: ok, {summary}", file.display())?,
                Err(error) => status = super::report(&error),
            }
        }
        Ok(status)
    }
}

fn summary(file: &PathBuf) -> anyhow::Result<String> {
    let program = Program::load(file)?.verified;
    Hosts::default()
        .link(program.declarations())
        .map_err(|problem| anyhow::anyhow!("{}: {problem}", file.display()))?;
    let sizes: Vec<usize> =
        program.declarations().method_ids().filter_map(|id| Some(program.code(id)?.insts.len())).collect();
    Ok(format!("{} methods, {} instructions", sizes.len(), sizes.iter().sum::<usize>()))
}
