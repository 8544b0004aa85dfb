//! The file that a reduction writes.

use crate::error::usage;
use crate::files::has_extension;
use crate::output::{Kind, Output};
use std::path::Path;

/// Refuses a bad name before any time has been spent.
pub fn check(output: &Path, input: &Path) -> anyhow::Result<Output> {
    if !has_extension(output, "bc") {
        return Err(usage(format!("{}: `vm test` takes only names that end in .bc", output.display())));
    }
    Output::check(output, Kind::ReducedProgram, &[input])
}
