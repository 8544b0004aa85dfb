//! `vm reduce`: what it writes is small, fails `vm test` until the crash is gone, and is read by Cranelift's own parser.

use crate::common::{Finished, Sandbox};
use reprise_bytecode::text;

/// Crashes the compiler, and reduces the dump to `case.bc`.
#[track_caller]
fn reduce(sandbox: &Sandbox, run: &str, flags: &str) -> Finished {
    assert_eq!(sandbox.vm(&format!("run --sync {run}")).status.code(), None, "it should die by a signal");
    sandbox.vm(&format!("reduce {} -o case.bc {flags}", sandbox.dump().name))
}

/// Checks that `case.bc` is a test that fails, and passes without its fault. Returns its instructions.
#[track_caller]
fn failing_case(sandbox: &Sandbox) -> Vec<&'static str> {
    sandbox.vm("test case.bc").exits(1).prints("0 passed, 1 failed, 0 skipped");
    let case = sandbox.read("case.bc");
    let (before, fault) = case.split_once("--crash-in ").unwrap();
    let after = fault.split_once("--crash-kind ").unwrap().1.trim_start_matches(|c: char| !c.is_whitespace());
    sandbox.write("mended.bc", format!("{before}{after}"));
    sandbox.vm("test mended.bc").exits(0).prints("1 passed, 0 failed, 0 skipped");
    let program = text::parse(&sandbox.read("case.bc")).unwrap();
    let code = program.declarations().method_ids().filter_map(|method| program.code(method));
    code.flat_map(|code| &code.insts).map(|inst| inst.mnemonic()).collect()
}

/// An interpreter's loop of over 1,000 instructions, with one division in it.
fn large_method() -> String {
    let labels: Vec<String> = (0..200).map(|case| format!("case{case}")).collect();
    let case = |(number, label): (usize, &String)| {
        let op = if number == 137 { "div" } else { ["add", "xor", "mul"][number % 3] };
        format!("{label}:\n x = load.i32 [{number}]\n x = or x, 1\n a = {op} a, x\n store.i32 [pc], a\n br next\n")
    };
    format!(
        "memory 1\nmethod Big.run(a: i32) -> i32\n local pc: i32\n\
         next:\n pc = add pc, 1\n br_table pc, {}, done\n{}done:\n ret a\n\
         method main()\n a = call Big.run(5)\n call print_i32(a)\n",
        labels.join(", "),
        labels.iter().enumerate().map(case).collect::<String>()
    )
}

#[test]
fn a_thousand_instructions_shrink_to_the_one_that_matters() {
    let sandbox = Sandbox::new();
    sandbox.write("big.bc", large_method());
    let flags = "big.bc --tier hot -O licm=false --trace-methods Big.run --crash-in lower/div:Big.run";
    reduce(&sandbox, flags, "").exits(0).prints("1003 instructions down to 2");
    assert_eq!(failing_case(&sandbox), ["div", "ret"]);
    let case = sandbox.read("case.bc");
    for needless in ["licm", "trace", "memory", "hot"] {
        assert!(!case.contains(needless), "{case}");
    }
}

#[test]
fn the_case_fails_in_the_same_phase_and_in_the_same_way() {
    for (phase, kind, signal) in [
        ("inline", "ill", "SIGILL"),
        ("fold", "trap", "SIGTRAP"),
        ("baseline", "segv", "SIGSEGV"),
        ("ilgen", "panic", "SIGABRT"),
        ("optimize", "fpe", "SIGFPE"),
        ("lower", "stack-overflow", "SIGSEGV"),
        ("regalloc", "heap", "SIGABRT"),
        ("emit", "bus", "SIGBUS"),
        ("install", "hang", "SIGABRT"),
    ] {
        let sandbox = Sandbox::new();
        let crash = format!("--crash-in {phase}/sub:Fib.fib --crash-kind {kind} --dump step-time=1");
        reduce(&sandbox, &format!("programs/fib.bc {crash} -- 22"), "").exits(0);
        assert_eq!(failing_case(&sandbox), ["sub", "ret"], "{phase}");
        sandbox.vm("test case.bc").prints(&format!("+; signal: {signal}\n")).prints(&format!("in {phase} while"));
    }
}

#[test]
fn code_that_never_ends_is_only_compiled() {
    for code in ["again:\nbr again", "call main()"] {
        let sandbox = Sandbox::new();
        sandbox.write("p.bc", format!("method main()\n{code}"));
        reduce(&sandbox, "p.bc --tier hot --crash-in fold:main", "--timeout 0").exits(0);
        failing_case(&sandbox);
    }
}

#[test]
fn an_osr_body_keeps_the_inlinee_that_it_needs() {
    let sandbox = Sandbox::new();
    reduce(&sandbox, "programs/surprise.bc --crash-in lower/rem:Shop.takings", "").exits(0).says("OSR");
    assert_eq!(failing_case(&sandbox), ["rem", "ret", "call", "ret"]);
}

#[test]
fn an_inlinee_that_is_enough_stands_alone() {
    let sandbox = Sandbox::new();
    reduce(&sandbox, "programs/surprise.bc --crash-in inline/rem:Shop.order", "").exits(0).says("Shop.takings");
    assert_eq!(failing_case(&sandbox), ["rem", "ret"]);
}

/// `Far.remainder` is inlined only because the profile has seen the call go there.
const THROUGH_A_TABLE: &str = r#"
type Step(i64) -> i64
table steps = Far.remainder

method Far.remainder(n: i64) -> i64
    n = rem n, 7
    ret n

method "odd, 'name'\n; expect: 1"(rounds: i64)
next:
    r = call_indirect steps[0](rounds) as Step
    rounds = sub rounds, 1
    more = gt rounds, 0
    br_if more, next

method main()
    call "odd, 'name'\n; expect: 1"(100_000)
"#;

#[test]
fn a_guarded_call_becomes_direct_and_a_name_stays_text() {
    let sandbox = Sandbox::new();
    reduce(sandbox.write("p.bc", THROUGH_A_TABLE), "p.bc --crash-in 'lower/rem:odd*'", "").exits(0);
    assert_eq!(failing_case(&sandbox), ["rem", "ret", "call", "ret"]);
}

#[test]
fn a_request_that_is_still_for_osr_makes_a_case_that_enters_by_osr() {
    let sandbox = Sandbox::new();
    reduce(&sandbox, "programs/surprise.bc --crash-in emit:Shop.takings", "--timeout 0").exits(0).says("out of time");
    failing_case(&sandbox);
    let case = sandbox.read("case.bc");
    let flags = case.lines().find_map(|line| line.strip_prefix("; flags: ")).unwrap();
    sandbox.vm(&format!("run case.bc {flags}")).dies_by(libc::SIGSEGV).says("Shop.takings (hot, OSR at 2)");
}

#[test]
fn a_request_that_still_needs_its_profile_makes_a_case_that_states_it() {
    let sandbox = Sandbox::new();
    reduce(sandbox.write("p.bc", THROUGH_A_TABLE), "p.bc --crash-in 'lower/rem:odd*'", "--timeout 0").exits(0);
    assert!(failing_case(&sandbox).contains(&"call_indirect"));

    let case = sandbox.read("case.bc");
    let without_profile: String =
        case.split_inclusive('\n').filter(|line| !line.trim().starts_with("profile ")).collect();
    assert_ne!(without_profile, case);
    sandbox.write("case.bc", without_profile).vm("test case.bc").exits(0);
}

#[test]
fn a_crash_that_needs_a_real_call_imports_the_callee() {
    let sandbox = Sandbox::new();
    let long = "x = mul x, 3\n".repeat(40);
    sandbox.write("p.bc", format!("method main()\ncall long(1)\nmethod long(x: i32)\n{long}"));
    reduce(&sandbox, "p.bc --tier hot -O inline-size=5 --crash-in lower/call:main", "--timeout 0").exits(0);
    assert_eq!(failing_case(&sandbox), ["call", "ret"]);
    assert!(sandbox.read("case.bc").contains("import long("));
}

#[test]
fn a_request_that_no_run_can_make_is_written_as_a_dump() {
    let sandbox = Sandbox::new();
    sandbox.write("p.wat", r#"(module (import "host" "f" (func $f)) (func $main (export "_start") (call $f)))"#);
    let run = reduce(&sandbox, "p.wat --unknown-imports zero --tier warm --crash-in lower:main", "--timeout 0");
    run.exits(1).prints("it is not a test");
    sandbox.vm("test case.bc").exits(1).prints("remove this file when `vm replay`");
    sandbox.vm("replay case.xml").exits(0).prints("crash-reproduced");
}

#[test]
fn cranelift_reads_the_exported_function_with_its_flags_and_target() {
    let sandbox = Sandbox::new();
    reduce(&sandbox, "programs/surprise.bc --crash-in regalloc/rem:Shop.takings", "").exits(0).prints("case.clif");
    let text = sandbox.read("case.clif");
    let file = cranelift_reader::parse_test(&text, Default::default()).unwrap();
    let isa = file.isa_spec.unique_isa().unwrap();
    assert_eq!((isa.name(), isa.flags().preserve_frame_pointers()), (crate::common::arch::NAME_IN_CRANELIFT, true));
    let features = isa.isa_flags().into_iter().filter(|flag| flag.as_bool() == Some(true)).map(|flag| flag.name);
    assert_eq!(features.collect::<Vec<&str>>().join(" "), sandbox.dump().first("request", "target"));
    let [(function, _)] = &file.functions[..] else { panic!("expected one function:\n{text}") };
    assert!(function.display().to_string().contains("srem"));
}

#[test]
fn what_cannot_be_reduced_is_explained_and_nothing_is_written() {
    let sandbox = Sandbox::new();
    reduce(&sandbox, "programs/fib.bc --crash-in Fib.fib -- 22", "").exits(1).says("no crash of the compiler");
    sandbox.write("other.xml", "<other/>").vm("reduce other.xml -o case.bc").exits(1).says("not a jitdump");
    sandbox.vm("reduce missing.xml -o case.bc").exits(1).says("missing.xml");
    sandbox.vm("reduce missing.xml -o case.txt").exits(2).says(".bc");

    sandbox.vm("run programs/fib.bc --tier warm --crash-in emit --dump file=crash.xml").dies_by(libc::SIGSEGV);
    let dump = sandbox.read("crash.xml");
    sandbox.write("fixed.xml", dump.replace(r#" faults="emit=segv""#, ""));
    sandbox.vm("reduce fixed.xml -o case.bc").exits(1).says("nothing to reduce");
    sandbox.write("moved.xml", dump.replace("emit=segv", "lower=segv"));
    sandbox.vm("reduce moved.xml -o case.bc").exits(1).says("in another way");
    assert!(!sandbox.path("case.bc").exists() && !sandbox.path("case.clif").exists());
}
