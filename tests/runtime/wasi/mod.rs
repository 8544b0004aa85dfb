//! WASI preview 1: what a command-line program gets, and what it does not.

mod calls;
mod confinement;
mod files;
mod process;
mod waiting;

use crate::common;
use std::process::Command;

#[test]
#[ignore = "needs Python, and the WASI test suite in the folder that WASI_SUITE names"]
fn the_wasi_suite_passes_in_every_tier() {
    let suite = std::path::absolute(std::env::var_os("WASI_SUITE").expect("WASI_SUITE is not set")).unwrap();
    for tier in ["auto", "interp", "warm", "profiling", "hot"] {
        let mut command = Command::new(suite.join("run"));
        common::Running::start(command.args([common::VM, "--tier", tier])).finish().exits(0).prints(" 0 failed");
    }
}
