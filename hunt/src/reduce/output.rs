//! The file that a reduction writes.

use reprise_harness::error::usage;
use reprise_harness::files::has_extension;
use reprise_harness::output::{Kind, Output};
use std::path::Path;

/// Refuses a bad name before any time has been spent.
pub fn check(output: &Path, input: &Path) -> anyhow::Result<Output> {
    if !has_extension(output, "bc") {
        return Err(usage(format!("{}: `vm test` takes only names that end in .bc", output.display())));
    }
    Output::check(output, Kind::ReducedProgram, &[input])
}
