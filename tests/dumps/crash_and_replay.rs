//! The main job: a crash leaves a dump whose re-run is proved to be the same compilation, there and from the file.

use crate::common::Sandbox;
use crate::common::arch;
use libc::{SIGABRT, SIGSEGV};

const COMPILER_PLACES: [&str; 7] = ["inline", "ilgen", "optimize", "lower", "regalloc", "emit", "install"];

#[test]
fn a_crash_in_compiled_code_is_mapped_to_its_bytecode_and_recompiled_identically() {
    let sandbox = Sandbox::new();
    let run = sandbox.vm("run programs/fib.bc --crash-in Fib.fib").dies_by(SIGSEGV);
    let dump = sandbox.dump();
    assert_eq!(run.says("recompiled Fib.fib").says(&format!("vm replay {}", dump.name)).stdout, "");

    let event = ["kind", "signal", "threadKind", "method"].map(|attribute| dump.first("event", attribute));
    assert_eq!(event, ["gpf", "SIGSEGV", "application", "Fib.fib"]);
    assert_eq!([dump.first("frame", "kind"), dump.first("recompilation", "method")], ["compiled", "Fib.fib"]);
    assert_eq!(dump.all("frame", "method").last().unwrap(), "main");
    assert_eq!(dump.first("codeAtPc", "bytecode"), "small = lt n, 2");
    let code = dump.texts("codeAtPc").concat();
    let marked: Vec<&str> = code.lines().filter(|line| line.starts_with("=>")).collect();
    assert!(matches!(marked[..], [line] if line.contains(&arch::in_own_words("mov ["))), "{code}");
    assert_eq!(dump.all("pass", "name"), ["bytecode", "disassembly"]);
    assert_eq!(dump.results(), ["identical"]);

    let sandbox = Sandbox::new();
    sandbox.vm("run programs/fib.bc --tier hot --crash-in Fib.fib").dies_by(SIGSEGV);
    let dump = sandbox.dump();
    assert_eq!(dump.first("codeAtPc", "bytecode"), "small = lt n, 2");
    for pass in ["bytecode", "ilgen", "constant-phis", "lower", "regalloc", "disassembly"] {
        assert!(dump.all("pass", "name").contains(&pass.into()), "no {pass} pass");
    }
    assert_eq!(dump.results()[0], "identical");
}

#[test]
fn a_crash_in_each_phase_of_the_compiler_is_reproduced_there_and_from_the_file_alone() {
    for place in COMPILER_PLACES {
        let sandbox = Sandbox::new();
        // So short a run would end before its first compilation did.
        sandbox.write("fib.bc", sandbox.read("programs/fib.bc"));
        sandbox.vm(&format!("run fib.bc --crash-in {place}:Fib.fib -- 20")).dies_by(SIGSEGV);
        let dump = sandbox.dump();
        assert_eq!([dump.first("event", "phase"), dump.first("event", "threadKind")], [place, "compile"]);
        assert_eq!(dump.first("ilOfCrashedThread", "phase"), place);
        assert_eq!(dump.texts("clif").concat().contains("block0"), place != "inline", "{place}");
        assert_eq!(dump.results(), ["crash-reproduced"], "{place}");

        std::fs::remove_file(sandbox.path("fib.bc")).unwrap();
        sandbox.vm(&format!("replay {}", dump.name)).exits(0).prints("crash-reproduced");
    }
}

#[test]
fn half_built_ir_comes_with_the_verifiers_findings_and_later_ir_with_its_machine_form() {
    let section = |place: &str, element: &str| {
        let sandbox = Sandbox::new();
        sandbox.vm(&format!("run programs/fib.bc --crash-in {place}:Fib.fib --crash-kind panic")).dies_by(SIGABRT);
        sandbox.dump().texts(element).concat()
    };
    assert!(section("ilgen", "verifier").contains("block"));
    assert_eq!(section("lower", "verifier"), "no errors");
    assert!(section("emit", "machine").contains("spill slots"));
    assert!(section("install", "machine").contains(&arch::in_own_words("push rbp")));
}

#[test]
fn the_body_at_the_pc_comes_first_and_then_sixteen_more_from_the_stack() {
    let sandbox = Sandbox::new();
    sandbox.vm("run programs/chain.bc --tier warm --crash-in Chain.link20").dies_by(SIGSEGV);
    let dump = sandbox.dump();
    let innermost: Vec<String> = (4..=20).rev().map(|link| format!("Chain.link{link}")).collect();
    assert_eq!(dump.all("recompilation", "method"), innermost);
    assert_eq!(dump.results(), ["identical"; 17]);
    assert_eq!(dump.all("frame", "method").len(), 21);
}

/// `main` is compiled at start-up, and is still on the stack when later bodies get other options.
const OPTIONS_MOVE_ON: &str = "run programs/chain.bc --tier warm --crash-in Chain.link20 --dump frames=20 \
     -O startup-compilations=3 -O regalloc=single-pass,phase=steady";

#[test]
fn a_body_from_start_up_replays_with_the_options_that_it_had() {
    let sandbox = Sandbox::new();
    sandbox.vm(OPTIONS_MOVE_ON).dies_by(SIGSEGV);
    let dump = sandbox.dump();
    let snapshots = dump.all("options", "snapshot");
    assert_ne!(snapshots.first(), snapshots.last());
    assert_eq!(dump.results(), ["identical"; 21]);
    sandbox.vm(&format!("replay {}", dump.name)).exits(0).prints("21 identical");
}

#[test]
fn the_same_body_diverges_with_the_live_options() {
    let sandbox = Sandbox::new();
    sandbox.vm(&format!("{OPTIONS_MOVE_ON} --dump replay=live")).dies_by(SIGSEGV);
    assert_eq!(sandbox.dump().results(), [vec!["identical"; 18], vec!["diverged"; 3]].concat());
}

#[test]
fn altered_code_options_or_bytecode_diverge() {
    let sandbox = Sandbox::new();
    sandbox.vm("run programs/fib.bc --tier hot --crash-in Fib.fib --dump frames=0").dies_by(SIGSEGV);
    let dump = sandbox.dump();
    let [prologue, damaged] = [arch::PROLOGUE, arch::PROLOGUE ^ 1].map(|code| format!(">{:08x}", code.swap_bytes()));
    let alterations = [
        (&*prologue, &*damaged),
        (r#"name="inline-depth" value="8""#, r#"name="inline-depth" value="0""#),
        ("b = sub n, 2", "b = sub n, 3"),
    ];
    for (old, new) in alterations {
        assert!(dump.text.contains(old), "{old}");
        sandbox.write("altered.xml", dump.text.replace(old, new)).vm("replay altered.xml").exits(1).prints("diverged");
    }
}

#[test]
fn a_dump_from_another_build_or_cpu_is_named_and_replayed() {
    let sandbox = Sandbox::new();
    sandbox.vm("run programs/fib.bc --crash-in Fib.fib").dies_by(SIGSEGV);
    let text =
        sandbox.dump().text.replace(r#"build=""#, r#"build="elsewhere-"#).replace(r#"cpu=""#, r#"cpu="has_wings "#);
    let replay = sandbox.write("foreign.xml", text).vm("replay foreign.xml").exits(0).prints("identical");
    let report = replay.stdout + &replay.stderr;
    assert!(report.contains("elsewhere-") && report.contains("has_wings"), "{report}");
}

#[test]
fn a_fault_at_run_time_shows_as_the_frame_that_it_is_in_whatever_its_kind() {
    for (place, frame) in [("body", "compiled"), ("interp", "interpreted")] {
        let sandbox = Sandbox::new();
        sandbox.vm(&format!("run programs/fib.bc --crash-in {place}:Fib.fib --crash-kind abort")).dies_by(SIGABRT);
        let dump = sandbox.dump();
        assert_eq!([dump.first("event", "phase"), dump.first("frame", "kind")], [place, frame]);
        assert_eq!(dump.texts("nativeCodeAtPc").len(), 1);
    }
}

#[test]
fn a_dump_that_is_torn_before_its_first_request_does_not_pass() {
    let sandbox = Sandbox::new();
    sandbox.vm("run programs/fib.bc --crash-in Fib.fib").dies_by(SIGSEGV);
    let text = sandbox.dump().text;
    sandbox.write("torn.xml", &text[..text.find("<request").unwrap()]).vm("replay torn.xml").exits(1).says("torn");
}

#[test]
fn crash_after_counts_arrivals() {
    let sandbox = Sandbox::new();
    let run = sandbox.vm("run programs/hello.bc --crash-in host:write_i64 --crash-after 3").dies_by(SIGSEGV);
    assert_eq!(run.stdout, "Hello, world!\n3 2 ");
}

#[test]
fn a_fault_that_cannot_fire_is_reported() {
    let sandbox = Sandbox::new();
    sandbox.vm("run programs/fib.bc --crash-in Fib.fob").exits(2).says("no method").says("Fib.fob");
    sandbox.vm("run programs/fib.bc --crash-in Fib.fib -- 3").exits(0).says("never fired").says("try `--tier warm`");
    sandbox.vm("run programs/fib.bc --miscompile-in guard:Fib.fib --sync").exits(0).says("never planted");
    assert_eq!(sandbox.vm("run programs/surprise.bc --miscompile-in guard:Shop.price --sync").exits(0).stderr, "");
    sandbox.vm("run programs/fib.bc --crash-in fib").exits(2).says("did you mean `Fib.fib`?");
    sandbox.vm("run programs/fib.bc --crash-in regaloc:Fib.fib").exits(2).says("`regaloc` is no place");
    sandbox.vm("run --crash-in list").exits(0).prints("regalloc");
    assert!(sandbox.dumps().is_empty());
}

#[test]
#[ignore = "needs xmllint"]
fn xmllint_accepts_the_dump() {
    let sandbox = Sandbox::new();
    sandbox.vm("run programs/fib.bc --crash-in Fib.fib").dies_by(SIGSEGV);
    let xmllint = std::process::Command::new("xmllint").arg("--noout").arg(sandbox.path(&sandbox.dump().name)).status();
    assert!(xmllint.unwrap().success());
}

#[test]
fn a_fault_that_waits_for_an_instruction_passes_over_a_body_that_prunes_it() {
    let sandbox = Sandbox::new();
    let run = sandbox.vm("run programs/surprise.bc --sync --verbose --crash-in lower/div:Shop.takings");
    run.says("hot Shop.takings").says("crash-reproduced (SIGSEGV in lower)");
}
