//! `vm test` itself: that it can fail, and what it says then.

use crate::common::{Sandbox, Xml};

const PRINTS_TWO: &str = "method main()\n    call print_i32(1)\n    call print_i32(2)\n";

#[test]
fn a_failure_shows_a_diff_and_a_crash_or_a_hang_fails_its_case_alone() {
    let sandbox = Sandbox::new();
    sandbox.write("a.bc", format!("; expect: 1\n; expect: <3>\n{PRINTS_TWO}"));
    sandbox.write("b.bc", format!("; flags: --crash-in host\n; expect: 1\n; expect: 2\n{PRINTS_TWO}"));
    sandbox.write("c.bc", "; status: 0\nmethod main()\nagain: br again");
    sandbox.write("d.bc", format!("; expect: 1\n; expect: 2\n{PRINTS_TWO}")).write("e.bc", PRINTS_TWO);
    let run = sandbox.vm("test --tier warm --timeout 3 --junit junit.xml a.bc b.bc c.bc d.bc e.bc").exits(1);
    let run = run.prints("FAIL a.bc [warm]").prints("-; expect: <3>").prints("+; expect: 2");
    let run = run.prints("+; signal: SIGSEGV").prints("did not end within 3 s");
    assert_eq!(run.stdout.lines().last(), Some("1 passed, 3 failed, 1 skipped"));
    assert!(sandbox.dumps().is_empty());

    let junit = Xml { name: "junit.xml".into(), text: sandbox.read("junit.xml") };
    assert_eq!(["tests", "failures", "skipped"].map(|count| junit.first("testsuite", count)), ["5", "3", "1"]);
    assert!(junit.texts("failure")[0].contains("-; expect: <3>"));
}

#[test]
fn a_wrong_trap_status_phase_or_dump_fails() {
    let fault = "; flags: --crash-in emit --dump-dir out\n; signal: SIGSEGV\n";
    let cases = [
        ("; trap: unreachable\n".to_owned(), "; trap: integer overflow\n".to_owned(), "unreachable"),
        ("; status: 3\n".into(), "; status: 3\n; trap: integer overflow\n".into(), "unreachable"),
        ("; status: 3\n; trap: unreachable\n".into(), "; status: 4\n".into(), "unreachable"),
        (
            "; expect: 1\t2\n".into(),
            "; expect: 1 2\n".into(),
            "call write_i64(1)\ncall write_byte(9)\ncall write_i64(2)",
        ),
        ("; status: 4\n".into(), "; status: 0\n".into(), "call exit(4)"),
        (format!("{fault}; dump: crash-reproduced\n"), format!("{fault}; dump: identical\n"), ""),
        (
            format!("{fault}; phase: emit\n; dump: crash-reproduced\n"),
            format!("{fault}; phase: lower\n; dump: crash-reproduced\n"),
            "",
        ),
        ("; error: there is no instruction `frob`\n".into(), "; error: there is no label\n".into(), "frob"),
    ];
    let sandbox = Sandbox::new();
    for (right, wrong, body) in cases {
        for (header, status) in [(right, 0), (wrong, 1)] {
            sandbox.write("t.bc", format!("{header}method main()\n{body}")).vm("test --tier hot t.bc").exits(status);
        }
    }
}

#[test]
fn refresh_rewrites_the_expectations_and_nothing_else() {
    let sandbox = Sandbox::new();
    let prose = "; Status: draft\n; phase: print first\n; Error: none";
    let file = |results: &str| format!("\u{feff}; größe\n{results}{prose}\n{PRINTS_TWO}").replace('\n', "\r\n");
    sandbox
        .write("t.bc", file("; expect: 5\n; trap: unreachable\n"))
        .vm("test --refresh t.bc")
        .exits(0)
        .prints("5 passed");
    assert_eq!(sandbox.read("t.bc"), file("; expect: 1\n; expect: 2\n"));
    sandbox.write("new.bc", "method main()").vm("test --refresh new.bc").exits(0).prints("5 passed");
    assert_eq!(sandbox.read("new.bc"), "; status: 0\nmethod main()");
    let typo = "; expect: 6\nmethod main()\nfrob";
    sandbox.write("typo.bc", typo).vm("test --refresh typo.bc").exits(1).says("it does not run");
    assert_eq!(sandbox.read("typo.bc"), typo);
}

#[test]
fn a_mistake_in_a_test_does_not_pass_in_silence() {
    let sandbox = Sandbox::new();
    for header in ["; Expect: 3", ";; expected: 3", "; flags: --tier hot\n; expect: 1\n; expect: 2", "frob"] {
        sandbox
            .write("t.bc", format!("{header}\n{PRINTS_TWO}"))
            .vm("test --tier interp t.bc")
            .exits(1)
            .prints("1 failed");
    }
    sandbox.write("t.bc", PRINTS_TWO).vm("test t.bc").exits(0).prints("skipped 5: t.bc has no line such as");
}

#[test]
fn a_script_counts_its_assertions() {
    let script = r#"(module (func (export "half") (param f32) (result f32) (f32.div (local.get 0) (f32.const 2))))
        (assert_return (invoke "half" (f32.const 3)) (f32.const 1.5))
        (assert_return (invoke "half" (f32.const 3)) (f32.const nan:arithmetic))
        (assert_return (invoke "half" (f32.const -0)) (f32.const 0))
        (assert_trap (invoke "half" (f32.const 0)) "unreachable")
        (assert_invalid (module (func)) "type mismatch")
        (assert_unlinkable (module) "unknown import")
        (module (func (export "wide") (result v128) (v128.const f32x4 1 2 3 nan)))
        (assert_return (invoke "wide") (either (v128.const i64x2 0 0) (v128.const f32x4 1 2 3 nan:canonical)))
        (assert_return (invoke "wide") (v128.const f32x4 1 2 nan:arithmetic nan))
        (assert_return (invoke "wide") (either (v128.const i8x16 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 -1) (i32.const 0)))
        (module (memory i64 1) (func (export "far")))
        (assert_return (invoke "far"))"#;
    let run = Sandbox::new().write("s.wast", script).vm("test --tier hot s.wast").exits(1);
    let run = run.prints("line 3: expected (f32.const nan:arithmetic), seen (f32.const 1.5)");
    let run = run.prints("line 10: expected (v128.const f32x4 1.0 2.0 nan:arithmetic nan), seen");
    run.prints("feature: 64-bit memories").prints("2 passed, 7 failed, 1 skipped");
    Sandbox::new().write("s.wast", "(module").vm("test --tier hot s.wast").exits(1).prints("s.wast:1:8");
}

#[test]
fn what_editors_leave_in_a_folder_is_no_test_but_a_broken_link_to_a_test_fails() {
    let sandbox = Sandbox::new();
    let dangle = |name| std::os::unix::fs::symlink("nowhere", sandbox.path(name)).unwrap();
    std::fs::create_dir(sandbox.path("cases")).unwrap();
    sandbox.write("cases/a.bc", "; status: 0\nmethod main()").write("cases/._a.bc", b"\0\x05\x16\x07");
    ["cases/.#a.bc", "cases/notes.txt"].into_iter().for_each(dangle);
    sandbox.vm("test --tier interp cases").exits(0).prints("1 passed, 0 failed, 0 skipped");
    dangle("cases/b.bc");
    sandbox.vm("test --tier interp cases").exits(1).prints("b.bc").prints("1 passed, 1 failed");
}

#[test]
fn a_path_without_tests_is_an_error() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("empty")).unwrap();
    sandbox.vm("test empty").exits(1).says("there is no .bc file");
    sandbox.vm("test missing.bc").exits(1).says("missing.bc");
}

#[test]
fn wrong_code_fails_even_if_the_program_could_end_before_it_is_installed() {
    let eager = "-O tick-period=1,compile-heat=0,compile-heat-per-size=0";
    let program = format!(
        "; flags: --miscompile-in ilgen:one {eager}\n; expect: 1\n\
         method one() -> i32\n ret 1\n\
         method main()\n n = call one()\n n = call one()\n n = call one()\n call print_i32(n)\n"
    );
    Sandbox::new().write("t.bc", program).vm("test --tier auto t.bc").exits(1).prints("+; expect: 2");
}

#[test]
fn options_reach_programs_and_scripts_and_a_file_has_the_last_word() {
    let sandbox = Sandbox::new();
    let miscompiled = sandbox.read("programs/surprise.bc") + "\n; flags: --miscompile-in inline:Shop.order\n";
    sandbox.write("t.bc", &miscompiled).vm("test --tier hot t.bc").exits(1);
    sandbox.vm("test --tier hot -O inline=false t.bc").exits(0);
    sandbox
        .write("t.bc", miscompiled + "; flags: -O inline=true\n")
        .vm("test --tier hot -O inline=false t.bc")
        .exits(1);

    let script = r#"(module (func $down (export "down") (param i32)
          (if (local.get 0) (then (call $down (i32.sub (local.get 0) (i32.const 1)))))))
        (assert_return (invoke "down" (i32.const 50000)))"#;
    sandbox.write("s.wast", script).vm("test --tier interp s.wast").exits(0);
    sandbox.vm("test --tier interp -O stack=512 s.wast").exits(1).prints("stack");
    sandbox.vm("test -O colour=red t.bc").exits(2).says("no option `colour`");
}

#[test]
fn a_module_must_do_what_it_does_in_the_interpreter() {
    let sandbox = Sandbox::new();
    let module = sandbox.read("tests/modules/prints-jvm.wat");
    let buffer = wast::parser::ParseBuffer::new(&module).unwrap();
    sandbox.write("m.wasm", wast::parser::parse::<wast::Wat>(&buffer).unwrap().encode().unwrap());
    sandbox.write("m.wat", &module).vm("test m.wat m.wasm").exits(0).prints("10 passed, 0 failed, 0 skipped");

    let run = sandbox.write("m.wat", format!(";; flags: --miscompile-in ilgen:digit\n{module}")).vm("test m.wat");
    let run = run.exits(1).prints("FAIL m.wat [warm]").prints("is `jvm: 2`, but the interpreter's is `jvm: 1`");
    run.prints("3 passed, 2 failed");
    sandbox.write("m.wat", "(module (func").vm("test m.wat").exits(1).prints("0 passed, 5 failed");
}

#[test]
fn a_module_takes_arguments_and_may_state_its_results() {
    let sandbox = Sandbox::new();
    let module = r#"(module (func (export "main") (param i32) (result i32) (i32.add (local.get 0) (i32.const 1))))"#;
    sandbox.write("m.wat", module).vm("test m.wat").exits(1).prints("takes 1 argument");
    sandbox.vm("test --args 41 m.wat").exits(0);
    sandbox.write("m.wat", format!(";; args: 41\n;; expect: 0\n{module}")).vm("test m.wat").exits(1);
    sandbox.vm("test --refresh m.wat").exits(0);
    assert_eq!(sandbox.read("m.wat"), format!(";; args: 41\n;; expect: 42\n{module}"));
}

#[test]
fn each_run_writes_a_copy_of_the_users_folder() {
    let sandbox = Sandbox::new();
    std::fs::create_dir_all(sandbox.path("cases/data")).unwrap();
    sandbox.write("cases/data/log", "old").vm("test --dir cases/data tests/modules/appends.wat").exits(0);
    let module =
        format!(";; flags: --dir data --miscompile-in ilgen:digit\n{}", sandbox.read("tests/modules/appends.wat"));
    sandbox.write("cases/m.wat", module).vm("test cases").exits(1).prints("data/log differs").prints("3 passed");
    assert_eq!(sandbox.read("cases/data/log"), "old");
}

/// Writes `text` and a newline to a stream, and exits with `status`.
fn imitator(stream: u32, text: &str, status: u32) -> String {
    let length = text.len() + 1;
    let text = text.replace('"', "\\\"");
    format!(
        r#"(module
          (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
          (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
          (memory (export "memory") 1)
          (data (i32.const 0) "\10\00\00\00\{length:02x}") (data (i32.const 16) "{text}\n")
          (func $say (export "say") (drop (call $write (i32.const {stream}) (i32.const 0) (i32.const 1) (i32.const 8))))
          (func (export "_start") (call $say) (call $exit (i32.const {status}))))"#
    )
}

#[test]
fn a_programs_words_are_not_taken_for_the_vms() {
    let sandbox = Sandbox::new();
    for (claim, text, status) in [("trap: unreachable", "vm: trap: unreachable", 3), ("error: no", "error: no", 1)] {
        let module = imitator(2, text, status);
        sandbox.write("m.wat", format!(";; {claim}\n{module}")).vm("test --tier interp m.wat").exits(1);
        sandbox.write("m.wat", format!(";; status: {status}\n{module}")).vm("test --tier interp m.wat").exits(0);
    }
    let script = imitator(1, "\"Passed\" and then no JSON", 0) + r#"(invoke "say") (assert_trap (invoke "say") "x")"#;
    sandbox.write("s.wast", script).vm("test --tier interp s.wast").exits(1).prints("0 passed, 1 failed");
}

#[test]
fn junit_has_only_what_jenkins_allows_and_keeps_any_text_as_text() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("v1.2")).unwrap();
    sandbox.write("v1.2/<a&\"\u{1}\u{ffff}>.bc", format!("; expect: ]]>\u{1b}\u{ffff}\n{PRINTS_TWO}"));
    sandbox.write("v1.2/b.bc", PRINTS_TWO).vm("test --tier warm --junit junit.xml ./v1.2").exits(1);
    let junit = Xml { name: "junit.xml".into(), text: sandbox.read("junit.xml") };
    assert_eq!(junit.all("testcase", "classname"), ["v1_2.<a&\"␁\u{fffd}>_bc", "v1_2.b_bc"]);
    assert!(junit.texts("failure")[0].contains("expect: ]]>␛\u{fffd}"));

    for element in roxmltree::Document::parse(&junit.text).unwrap().descendants().filter(|node| node.is_element()) {
        let allowed: &[&str] = match element.tag_name().name() {
            "testsuites" => &["name", "time", "tests", "failures", "errors"],
            "testsuite" => &["name", "time", "tests", "failures", "errors", "skipped"],
            "testcase" => &["name", "time", "classname"],
            "failure" | "skipped" => &["type", "message"],
            other => panic!("Jenkins knows no <{other}>"),
        };
        assert!(element.attributes().all(|attribute| allowed.contains(&attribute.name())), "{element:?}");
    }
}

#[test]
fn a_test_may_expect_every_body_to_replay() {
    let sandbox = Sandbox::new();
    let test = "; tiers: hot\n; replay: identical\nmethod main()\n";
    sandbox.write("p.bc", test).vm("test p.bc").exits(0).prints("1 passed");
    sandbox.write("p.bc", format!("; flags: --crash-in dump\n{test}"));
    sandbox.vm("test p.bc").exits(1).prints("+; replay: the VM's re-run of main (hot) is different-failure");
}
