//! What these tests share.

use crate::common::{Finished, Running, Sandbox, VM};
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

pub const WRONG_RUN: &str = "programs/fib.bc --tier warm --miscompile-in ilgen:Fib.fib";

/// Has a dump of a crash in the compiler, `crash.xml`.
pub fn with_dump() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.vm("run programs/fib.bc --tier warm --crash-in emit:Fib.fib --dump file=crash.xml");
    sandbox
}

/// Runs a line of the shell in which `vm` is ours, under the usual umask.
#[track_caller]
pub fn shell(sandbox: &Sandbox, line: &str) -> Finished {
    let mut shell = Command::new("bash");
    shell.args(["-c", &format!("umask 022; vm() {{ \"$0\" \"$@\"; }}; {line}"), VM]);
    Running::start(shell.current_dir(sandbox.path("")).stdin(Stdio::null())).finish()
}

#[track_caller]
pub fn mode(sandbox: &Sandbox, name: &str) -> u32 {
    sandbox.path(name).metadata().unwrap().permissions().mode() & 0o777
}

pub fn set_mode(sandbox: &Sandbox, name: &str, mode: u32) {
    std::fs::set_permissions(sandbox.path(name), PermissionsExt::from_mode(mode)).unwrap();
}

pub fn make_folder(sandbox: &Sandbox, name: &str) {
    std::fs::create_dir_all(sandbox.path(name)).unwrap();
}

pub fn names_in(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let entries = sandbox.path(folder).read_dir().unwrap();
    let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}
