//! The files that a reduction writes.

use crate::error::usage;
use crate::files::{self, has_extension};
use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};

/// Refuses a bad name before any time has been spent.
pub fn check(output: &Path, input: &Path) -> Result<()> {
    if !has_extension(output, "bc") {
        return Err(usage(format!("{}: `vm test` takes only names that end in .bc", output.display())));
    }
    let folder = output.parent().filter(|folder| !folder.as_os_str().is_empty());
    ensure!(folder.is_none_or(Path::is_dir), "cannot write {}: there is no such folder", output.display());
    files::keep_apart(output, input)
}

pub fn write_beside(output: &Path, input: &Path, extension: &str, text: &str) -> Result<PathBuf> {
    let path = output.with_extension(extension);
    files::keep_apart(&path, input)?;
    files::write(&path, text)?;
    Ok(path)
}
