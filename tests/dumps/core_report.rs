//! `vm core`, on cores from the kernel and from gcore.
#![expect(unsafe_code)]

use crate::common::cores::{
    ENDLESS_FIB, LARGEST_CORE, allow_tracing, collect, crash, let_fib_get_hot, open_core, start,
};
use crate::common::{self, Running, Sandbox, eventually};
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::Signal;
use serde_json::{Value, json};
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

/// What glibc reserves for the second `malloc` heap. The kernel leaves it out of a core, but gcore does not.
const HEAP_RESERVE: u64 = 64 << 20;

fn report(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.vm("core core --json").exits(0).stdout).unwrap()
}

fn column(rows: &Value, field: &str) -> Vec<String> {
    let text = |value: &Value| if value.is_null() { String::new() } else { value.to_string().replace('"', "") };
    rows.as_array().unwrap().iter().map(|row| text(&row[field])).collect()
}

fn size(sandbox: &Sandbox) -> u64 {
    sandbox.path("core").metadata().unwrap().len()
}

#[track_caller]
fn check_against_dump(line: &str) -> Value {
    let sandbox = crash(line);
    let (report, dump) = (report(&sandbox), sandbox.dump());
    let (thread, fault) = (&report["threads"][0], &report["fault"]);
    assert!(thread["crashed"] == true && thread["problem"].is_null() && thread["depth"] != 0, "{line}: {report:#}");
    for field in ["kind", "method", "bci", "source", "tier", "body", "offset"] {
        assert_eq!(column(&thread["frames"], field), dump.all("frame", field), "{line}: {field}");
    }
    for field in ["signal", "thread", "pc", "cause"] {
        assert_eq!(column(&json!([fault]), field), [dump.first("event", field)], "{line}: {field}");
    }
    assert!(size(&sandbox) < LARGEST_CORE);
    report
}

#[test]
#[ignore = "needs `kernel.core_pattern=core`"]
fn a_core_shows_the_stack_of_the_dump_at_each_place() {
    let places = [("body:Shop.price --tier warm", "compiled"), ("host", "host"), ("interp:Shop.price", "interpreted")];
    for (place, innermost) in places.into_iter().chain([("osr", "osr"), ("deopt:Shop.price", "deopt")]) {
        let report = check_against_dump(&format!("run programs/surprise.bc --crash-in {place}"));
        assert_eq!(report["threads"][0]["frames"][0]["kind"], innermost, "{place}");
        assert_eq!(report["fault"]["address"], "0x8");
    }
}

#[test]
#[ignore = "needs `kernel.core_pattern=core`"]
fn a_core_has_the_lines_of_a_module_that_is_gone() {
    let report = check_against_dump("run tests/lines/divides-O0.wasm --tier warm --crash-in share -- 9");
    assert_eq!(column(&report["threads"][0]["frames"], "source")[1..], ["divides.c:11", "divides.c:16"]);

    let sandbox = Sandbox::new();
    std::fs::copy(sandbox.path("tests/lines/divides-O2.wasm"), sandbox.path("a.wasm")).unwrap();
    collect(&sandbox, start(&mut sandbox.command("run a.wasm --tier warm --crash-in party -- 9")));
    std::fs::remove_file(sandbox.path("a.wasm")).unwrap();
    sandbox.vm("core core").exits(0).prints("party (divides.c:").prints("feast (divides.c:16)");
}

#[test]
#[ignore = "needs `kernel.core_pattern=core`"]
fn a_core_has_the_names_from_dwarf_that_the_vm_never_looked_up() {
    let sandbox = Sandbox::new();
    let mut module = std::fs::read(sandbox.path("tests/lines/divides-O0.wasm")).unwrap();
    let name_section = module.windows(5).rposition(|bytes| bytes == b"\x04name").unwrap();
    module[name_section + 1] = b'x';
    let mut command = sandbox.write("a.wasm", module).command("run a.wasm --tier interp -- 2000000000");
    // The VM does not handle SIGXCPU, so it says nothing before it dies.
    // SAFETY: `setrlimit` is async-signal-safe.
    unsafe { command.pre_exec(|| Ok(setrlimit(Resource::RLIMIT_CPU, 1, 10)?)) };
    collect(&sandbox, start(&mut command));
    assert_eq!(sandbox.dumps().len(), 0);
    let methods = column(&report(&sandbox)["threads"][0]["frames"], "method");
    assert_eq!(methods[methods.len() - 2..], ["party", "feast"]);
}

#[test]
#[ignore = "needs `kernel.core_pattern=core`"]
fn a_core_shows_the_stack_of_the_dump_for_each_kind() {
    for kind in ["ill", "fpe", "bus", "trap", "abort", "panic", "stack-overflow"] {
        check_against_dump(&format!("run programs/fib.bc --crash-in Fib.fib --crash-kind {kind}"));
    }
}

#[test]
#[ignore = "needs `kernel.core_pattern=core`"]
fn a_core_tells_of_bodies_and_compile_threads() {
    let sandbox = crash("run programs/surprise.bc --sync -O licm=false --crash-in regalloc:Shop.takings");
    let report = report(&sandbox);
    assert_eq!(column(&report["threads"], "kind")[..2], ["compile", "application"]);
    assert_eq!(
        report["threads"][0]["compiling"],
        json!({"method": "Shop.takings", "level": "hot", "phase": "regalloc"})
    );
    assert_eq!(column(&report["threads"][1]["frames"], "method"), ["vm.tick", "Shop.takings", "main"]);
    assert!(report["bodies"][0]["options"].as_str().unwrap().contains("licm=false"), "{report:#}");
    sandbox.vm("core core").exits(0).prints("compiling Shop.takings at level hot, in regalloc").prints("licm=false");

    let sandbox = crash("run programs/surprise.bc --crash-in deopt");
    let text = sandbox.vm("core core --frames 2").exits(0).prints("fault: SIGSEGV in thread").prints("and 3 more");
    text.prints("inlined      hot        Shop.price (programs/surprise.bc:13)").prints("osr, 2 inlined");
}

#[track_caller]
fn check_fib_is_running(sandbox: &Sandbox) -> Value {
    let report = report(sandbox);
    let thread = report["threads"].as_array().unwrap().iter().find(|thread| thread["kind"] == "application").unwrap();
    let methods = column(&thread["frames"], "method");
    assert!(thread["problem"].is_null() && methods.ends_with(&["Fib.fib".into(), "main".into()]), "{report:#}");
    assert_eq!(column(&report["bodies"], "level").last().unwrap(), "hot");
    report
}

#[test]
#[ignore = "needs `kernel.core_pattern=core`"]
fn a_signal_that_the_vm_does_not_handle_is_the_fault() {
    let sandbox = Sandbox::new();
    let running = start(&mut sandbox.command(&format!("{ENDLESS_FIB} --profile p.svg")));
    let_fib_get_hot(&running);
    running.signal(Signal::SIGXCPU);
    collect(&sandbox, running);
    assert_eq!(check_fib_is_running(&sandbox)["fault"]["signal"], "SIGXCPU");
    sandbox.vm("view core").exits(0).prints("The program was stopped by SIGXCPU").prints("identical");
    assert!(size(&sandbox) < LARGEST_CORE, "{} bytes", size(&sandbox));
}

#[test]
#[ignore = "needs `kernel.core_pattern=core`"]
fn a_thread_in_a_signal_handler_shows_the_code_that_was_interrupted() {
    let sandbox = Sandbox::new();
    let running =
        start(&mut sandbox.command(&format!("{ENDLESS_FIB} --crash-in dump --crash-kind hang --dump events=user")));
    let_fib_get_hot(&running);
    running.signal(Signal::SIGQUIT);
    let call = || std::fs::read_to_string(format!("/proc/{}/syscall", running.child.id())).unwrap();
    eventually("it to wait for the dump", || call().starts_with(&format!("{} ", libc::SYS_futex)).then_some(()));
    running.signal(Signal::SIGXCPU);
    collect(&sandbox, running);
    check_fib_is_running(&sandbox);
    assert!(size(&sandbox) < LARGEST_CORE, "{} bytes", size(&sandbox));
}

#[test]
#[ignore = "needs gcore"]
fn gcore_of_a_running_program() {
    let sandbox = Sandbox::new();
    let running = Running::start(allow_tracing(&mut sandbox.command(ENDLESS_FIB)));
    let_fib_get_hot(&running);
    let pid = running.child.id().to_string();
    Running::start(Command::new("gcore").arg("-o").arg(sandbox.path("core")).arg(&pid)).finish().exits(0);
    drop(running);
    std::fs::rename(sandbox.path(&format!("core.{pid}")), sandbox.path("core")).unwrap();
    assert_eq!(check_fib_is_running(&sandbox)["fault"], Value::Null);
    sandbox.vm("dump --core core").exits(0).says("user event on the application thread").says("(hot): identical");
    assert!(size(&sandbox) < LARGEST_CORE + HEAP_RESERVE, "{} bytes", size(&sandbox));
}

/// The path of each field that is not null.
fn fields(value: &Value, path: &str) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::Array(items) => items.iter().flat_map(|item| fields(item, path)).collect(),
        Value::Object(map) => map.iter().flat_map(|(name, field)| fields(field, &format!("{path}.{name}"))).collect(),
        _ => vec![path.into()],
    }
}

#[test]
#[ignore = "needs `kernel.core_pattern=core`"]
fn the_json_keeps_every_field_of_its_version() {
    let report = report(&crash("run programs/surprise.bc --crash-in deopt --crash-kind panic"));
    let sample: Value = serde_json::from_str(include_str!("../formats/core-1.json")).unwrap();
    let (present, mut missing) = (fields(&report, ""), fields(&sample, ""));
    missing.retain(|field| !present.contains(field));
    assert!(report["version"] == sample["version"] && missing.is_empty(), "{missing:?}");
}

/// The sample has the pages of a kernel's core that the reader needs, and beside it what its own `vm` read there.
#[test]
fn a_core_of_layout_1_reads_as_it_did() {
    let printed = Sandbox::new().vm("core tests/formats/layout-1.core --json").exits(0).stdout;
    let report: Value = serde_json::from_str(&printed).unwrap();
    let expected: Value = serde_json::from_str(include_str!("../formats/layout-1.core.json")).unwrap();
    assert_eq!(report["fault"], expected["fault"]);
    assert_eq!(column(&report["threads"], "problem"), column(&expected["threads"], "problem"));
    for field in ["kind", "method", "bci", "source", "tier", "body", "offset"] {
        assert_eq!(column(&report["threads"][0]["frames"], field), column(&expected["threads"][0]["frames"], field));
    }
    for field in ["method", "level", "osr", "inlined", "options", "address", "bytes"] {
        assert_eq!(column(&report["bodies"], field), column(&expected["bodies"], field));
    }
}

/// `fib.bc` has no linear memory, which is all that a core may lack of what the process has written.
#[test]
fn nothing_of_the_heap_is_kept_out_of_cores_however_malloc_is_tuned() {
    let sandbox = Sandbox::new();
    let running = Running::start(sandbox.command(ENDLESS_FIB).env("GLIBC_TUNABLES", "glibc.malloc.hugetlb=2"));
    let_fib_get_hot(&running);
    let mappings = std::fs::read_to_string(format!("/proc/{}/smaps", running.child.id())).unwrap();
    let mut written = None;
    let mut kept_out = Vec::new();
    for line in mappings.lines() {
        if let Some(amount) = line.strip_prefix("Anonymous:") {
            written = Some(amount.trim());
        } else if line.starts_with("VmFlags:") && line.contains(" dd") {
            kept_out.push(written.unwrap());
        }
    }
    assert!(!kept_out.is_empty() && kept_out.iter().all(|&amount| amount == "0 kB"), "{kept_out:?}");
}

#[test]
#[ignore = "needs `kernel.core_pattern=core`"]
fn a_truncated_core_gives_what_is_left() {
    let sandbox = crash("run programs/surprise.bc --crash-in deopt");
    let (whole, mut outcomes) = (size(&sandbox), std::collections::BTreeSet::new());
    for len in std::iter::successors(Some(whole - 4096), |len| Some(len * 2 / 3)).take_while(|&len| len > 4) {
        open_core(&sandbox).set_len(len).unwrap();
        let run = sandbox.vm("core core").says("truncated");
        assert_eq!(sandbox.vm("dump --core core -o x.xml").says("truncated").status, run.status);
        outcomes.insert((run.status.code(), run.stdout.contains("fault: SIGSEGV"), run.stdout.contains("Shop.order")));
    }
    assert_eq!(Vec::from_iter(outcomes), [(Some(0), true, false), (Some(0), true, true), (Some(1), false, false)]);
}

#[test]
#[ignore = "needs `kernel.core_pattern=core`"]
fn damaged_headers_never_crash_the_reader() {
    let sandbox = crash("run programs/surprise.bc --crash-in deopt");
    let (core, mut random, mut headers) = (open_core(&sandbox), fastrand::Rng::with_seed(1), [0; 4096]);
    core.read_exact_at(&mut headers, 0).unwrap();
    for _ in 0..60 {
        let mut damaged = headers;
        (0..20).for_each(|_| damaged[random.usize(4..headers.len())] = random.u8(..));
        core.write_all_at(&damaged, 0).unwrap();
        for line in ["core core", "dump --core core -o x.xml --trace none"] {
            let run = sandbox.vm(line);
            assert!(matches!(run.status.code(), Some(0 | 1)), "{run:?}");
        }
    }
}

#[test]
#[ignore = "needs `kernel.core_pattern=core`"]
fn a_core_of_another_layout_or_program_is_refused() {
    let sandbox = crash("run programs/hello.bc --crash-in host");
    let (core, magic) = (std::fs::read(sandbox.path("core")).unwrap(), b"\x7fReprise root");
    for (index, _) in core.chunks(8).enumerate().filter(|(index, _)| core[8 * index..].starts_with(magic)) {
        open_core(&sandbox).write_all_at(&99_u64.to_le_bytes(), 8 * index as u64 + 24).unwrap();
    }
    sandbox.vm("core core").exits(1).says("layout version 99");

    let sandbox = Sandbox::new();
    collect(&sandbox, start(Command::new("sh").args(["-c", "kill -ABRT $$"]).current_dir(sandbox.path(""))));
    sandbox.vm("core core").exits(1).says("no Reprise VM ran in this process (sh -c");
}

#[test]
fn what_is_no_core_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("empty", "").write("core.zst", [0x28, 0xb5, 0x2f, 0xfd, 0]);
    for file in ["empty", "programs/fib.bc", &shlex::try_quote(common::VM).unwrap()] {
        sandbox.vm(&format!("core {file}")).exits(1).says("not an ELF core file");
    }
    sandbox.vm("core core.zst").exits(1).says("compressed");
    sandbox.vm("core missing").exits(1).says("missing: No such file");
    sandbox.vm("core programs").exits(1).says("programs: Is a directory");
}
