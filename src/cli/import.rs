//! `vm import`

use super::{Outcome, usage};
use anyhow::Context;
use reprise_vm::Program;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  vm import lua.wasm -o lua.bc")]
pub struct Import {
    /// A .wasm or .wat module
    file: PathBuf,
    /// The .bc file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Import {
    pub fn execute(self) -> Outcome {
        let text = reprise_bytecode::text::print(&Program::load(&self.file)?.verified).to_string();
        match &self.output {
            Some(output) => write_output(output, &self.file, text.as_bytes())?,
            None => std::io::stdout().write_all(text.as_bytes())?,
        }
        Ok(0)
    }
}

/// Writes what was made from `input`, but never over it.
pub(super) fn write_output(output: &Path, input: &Path, bytes: &[u8]) -> anyhow::Result<()> {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    if identity(output).is_some_and(|output| Some(output) == identity(input)) {
        return Err(usage(format!("{} is the input; name another file to write", output.display())));
    }
    std::fs::write(output, bytes).with_context(|| format!("cannot write {}", output.display()))
}
