//! The other tests hold for a new tool too, as long as it does not write, or start a process, by itself.

use crate::common::{in_project, sources_in};

const TOOLS: [&str; 6] = ["harness/src", "hunt/src", "outside/src", "src/cli", "viewer/src", "workbench/src"];

/// The modules that may.
const ALLOWED: [&str; 2] = ["harness/src/output", "harness/src/child"];

const CALLS: [&str; 9] = [
    "File::create",
    "File::options",
    "OpenOptions",
    "fs::write",
    "fs::copy",
    "fs::rename",
    "fs::create_dir",
    "tempfile::",
    "current_exe",
];

#[test]
fn only_two_modules_write_files_and_start_processes() {
    let mut files = TOOLS.map(|folder| sources_in(&in_project(folder))).concat();
    files.retain(|file| ALLOWED.iter().all(|allowed| !file.starts_with(in_project(allowed))));
    for file in files {
        let text = std::fs::read_to_string(&file).unwrap();
        // clap has a `Command` too.
        let makes_a_child = text.contains("Command::new") && !text.contains("use clap::");
        assert!(!makes_a_child, "{} starts a process; use `child`", file.display());
        for call in CALLS {
            assert!(!text.contains(call), "{} has `{call}`; use `output` or `child`", file.display());
        }
    }
}
