//! What is made from something private is as private, and shows no more than it must.

use super::support::{WRONG_RUN, mode, names_in, set_mode, shell, with_dump};
use crate::common::{Running, Sandbox};
use std::os::unix::fs::{PermissionsExt, symlink};

const PRIVATE: u32 = 0o600;
const USUAL: u32 = 0o644;
const SECRET: &str = "hunter2";

#[test]
fn what_is_made_from_a_dump_is_as_private_as_the_dump() {
    let sandbox = with_dump();
    // The second round replaces the files of the first.
    for wanted in [USUAL, PRIVATE] {
        set_mode(&sandbox, "crash.xml", wanted);
        shell(&sandbox, "vm view crash.xml -o a.html && vm reduce crash.xml -o a.bc").exits(0);
        assert_eq!(["a.html", "a.bc", "a.clif"].map(|name| mode(&sandbox, name)), [wanted; 3]);
    }
}

#[test]
fn what_is_made_from_a_private_program_is_private() {
    let sandbox = Sandbox::new();
    for wanted in [USUAL, PRIVATE] {
        set_mode(sandbox.write("p.bc", sandbox.read("programs/hello.bc")), "p.bc", wanted);
        shell(&sandbox, "vm import p.bc -o a.bc && vm reduce p.bc --test true -o b.bc").exits(0);
        assert_eq!(["a.bc", "b.bc"].map(|name| mode(&sandbox, name)), [wanted; 2]);
    }
}

#[test]
fn what_is_made_from_a_programs_memory_is_private() {
    let sandbox = Sandbox::new();
    shell(&sandbox, &format!("vm explore programs/hello.bc -o a.html && vm reduce {WRONG_RUN} 5 -o a.bc")).exits(0);
    assert_eq!(["a.html", "a.bc"].map(|name| mode(&sandbox, name)), [PRIVATE; 2]);
}

#[test]
fn the_files_for_perf_are_private() {
    let sandbox = Sandbox::new();
    let running = Running::start(&mut sandbox.command("run programs/hello.bc --perf-map --perf-jitdump"));
    let pid = running.child.id();
    running.finish().exits(0);
    let map = format!("/tmp/perf-{pid}.map");
    let map_mode = std::fs::metadata(&map).unwrap().permissions().mode() & 0o777;
    std::fs::remove_file(map).unwrap();
    assert_eq!([map_mode, mode(&sandbox, &format!("jit-{pid}.dump"))], [PRIVATE; 2]);
}

#[test]
fn a_file_that_has_the_name_of_perfs_stays() {
    let sandbox = Sandbox::new();
    let line = "echo mine > jit-$$.dump; exec \"$0\" run programs/hello.bc --perf-jitdump";
    shell(&sandbox, line).exits(2).says("will not replace");
    assert_eq!(sandbox.read(&names_in(&sandbox, "")[0]), "mine\n");
}

/// A core whose process had this command line.
fn core_of(sandbox: &Sandbox, command: &str) -> Vec<u8> {
    const KEPT_BY_THE_KERNEL: usize = 80;
    let mut core = std::fs::read(sandbox.path("tests/formats/layout-2.core")).unwrap();
    let report = sandbox.vm("core tests/formats/layout-2.core --json").exits(0).stdout;
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    let original = report["command"].as_str().unwrap().as_bytes();
    let start = core.windows(original.len()).position(|bytes| bytes == original).unwrap();
    core[start..][..KEPT_BY_THE_KERNEL].fill(0);
    core[start..][..command.len()].copy_from_slice(command.as_bytes());
    core
}

#[test]
fn a_core_is_shown_without_the_values_of_variables() {
    let sandbox = Sandbox::new();
    for (command, shown) in [
        ("vm run a.wasm --env KEY=hunter2 --sync", "vm run a.wasm --env KEY=..."),
        ("vm run a.wasm --env=KEY=my hunter2", "vm run a.wasm --env=KEY=..."),
        ("vm run a.wasm --env HOME -O a=b --env KEY==hunter2", "vm run a.wasm --env HOME -O a=b --env KEY=..."),
        ("vm run a.wasm --env HOME --sync", "vm run a.wasm --env HOME --sync"),
    ] {
        sandbox.write("core", core_of(&sandbox, command));
        sandbox.vm("core core").exits(0).prints(&format!(": {shown}\n"));
        sandbox.vm("core core --json").exits(0).prints(&format!("\"{shown}\""));
    }
}

#[test]
fn a_page_takes_only_source_code_and_says_which() {
    let sandbox = Sandbox::new();
    let text = format!("{}; {SECRET}\n", sandbox.read("programs/fib.bc"));
    sandbox.write("a.bc", &text).vm("run a.bc --sync --dump events=vmstop,methods=*,trace=brief -- 22").exits(0);
    let dump = sandbox.dump().text;
    let view = |name: &str| {
        sandbox.write("b.xml", dump.replace("<file name=\"a.bc\"", &format!("<file name=\"{name}\"")));
        set_mode(&sandbox, "b.xml", USUAL);
        shell(&sandbox, "vm view b.xml -o a.html").exits(0)
    };
    symlink("notes.txt", sandbox.path("link.c")).unwrap();
    for name in ["notes.txt", "id_rsa", "settings.py", "link.c"] {
        sandbox.write(name, &text);
        view(name).says(if name == "link.c" { "no source" } else { "is not that of source code" });
        assert!(!sandbox.read("a.html").contains(SECRET), "{name}");
    }

    for (name, wanted) in [("open.c", USUAL), ("closed.rs", PRIVATE)] {
        set_mode(sandbox.write(name, &text), name, wanted);
        view(name).says(&format!("the page holds source text from {name}\n"));
        assert!(sandbox.read("a.html").contains(SECRET), "{name}");
        assert_eq!(mode(&sandbox, "a.html"), wanted);
    }
}

#[test]
fn the_junit_report_of_a_replay_is_as_private_as_its_dumps() {
    let sandbox = Sandbox::new();
    shell(&sandbox, "vm record programs/fib.bc -o all/a.xml -- 25; vm replay all --junit private.xml").exits(0);
    assert_eq!(mode(&sandbox, "private.xml"), 0o600);
    set_mode(&sandbox, "all/a.xml", 0o644);
    for _ in 0..2 {
        shell(&sandbox, "vm replay all --junit all/public.xml").exits(0);
        assert_eq!(mode(&sandbox, "all/public.xml"), 0o644);
    }
}
