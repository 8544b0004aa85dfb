//! `vm explore`, and the source text that a page may take. `viewer/browser-tests` has what needs a browser.

use crate::common::page::data;
use crate::common::{Running, Sandbox, eventually, in_project};
use nix::sys::signal::Signal;
use serde_json::Value;
use std::fs::File;
use std::time::{Duration, SystemTime};

const SECRET: &str = "only on this disk";

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn surprise() -> String {
    std::fs::read_to_string(in_project("programs/surprise.bc")).unwrap()
}

fn headline(sandbox: &Sandbox) -> String {
    data(sandbox, "summary")["stops"][0]["headline"].as_str().unwrap().into()
}

#[test]
fn the_page_has_the_run_and_the_run_is_as_it_would_have_been() {
    let sandbox = Sandbox::new();
    let run = sandbox.write("a.bc", surprise()).vm("explore a.bc --sync -o a.html").exits(0);
    assert_eq!(
        [run.stdout, run.stderr],
        ["4078962500\n", "vm: the page holds source text from a.bc\nvm: page written to a.html\n"]
    );
    assert!(sandbox.dumps().is_empty());

    let summary = data(&sandbox, "summary");
    assert!(list(&summary["compilations"]).iter().all(|brief| brief["result"] == "identical"), "{summary}");
    let timeline = data(&sandbox, "timeline");
    let lane = list(&timeline["lanes"]).iter().find(|lane| lane["method"] == "Shop.takings").unwrap();
    let tiers: Vec<&str> = list(&lane["stretches"]).iter().map(|stretch| stretch["tier"].as_str().unwrap()).collect();
    assert_eq!((tiers[0], tiers.iter().filter(|&&tier| tier == "hot").count()), ("interp", 2));
    assert_eq!(list(&timeline["jobs"]).len(), list(&summary["compilations"]).len());

    // The guard is in the lane of its body's method, and its site leads to the first line that was left out.
    let guard = list(&timeline["moments"]).iter().find(|moment| moment["kind"] == "guard-failed").unwrap();
    assert_eq!(guard["lane"], lane["index"]);
    let index = list(&summary["compilations"]).iter().position(|brief| brief["body"] == guard["body"]).unwrap();
    let compilation = data(&sandbox, &format!("compilation-{index}"));
    let mut place = &compilation["origins"]["sites"][guard["site"].to_string()];
    let mut lines = Vec::new();
    while let Some(number) = place.as_u64() {
        lines.push(compilation["origins"]["places"][number as usize]["line"].as_u64().unwrap());
        place = &compilation["origins"]["places"][number as usize]["caller"];
    }
    assert_eq!(lines, [13, 28, 38]);
    assert_eq!(compilation["notes"], serde_json::json!([]));
}

#[test]
fn every_sample_in_a_body_is_at_one_of_its_instructions() {
    let sandbox = Sandbox::new();
    sandbox.vm("explore programs/fib.bc --tier warm -o a.html -- 35").exits(0);
    let summary = data(&sandbox, "summary");
    let index = list(&summary["compilations"]).iter().position(|brief| brief["method"] == "Fib.fib").unwrap();
    let compilation = data(&sandbox, &format!("compilation-{index}"));
    let assembly = list(&list(&compilation["listings"]).last().unwrap()["lines"]);
    let mut total = 0;
    for sample in list(&compilation["heat"]) {
        assert!(assembly.iter().any(|line| line[1] == sample[0]), "{sample}");
        total += sample[1].as_u64().unwrap();
    }
    assert!(total > 0 && summary["compilations"][index]["samples"] == total, "{summary}");
}

#[test]
fn a_trap_and_a_crash_have_a_page_and_keep_their_status() {
    let sandbox = Sandbox::new();
    sandbox.vm("explore programs/trap.bc --tier warm -o a.html").exits(3).says("trap");
    assert!(headline(&sandbox).starts_with("Trap") && sandbox.dumps().is_empty());
    for place in ["Fib.fib", "regalloc:Fib.fib"] {
        let sandbox = Sandbox::new();
        let run = sandbox.vm(&format!("explore programs/fib.bc --tier warm --crash-in {place} -o a.html"));
        run.exits(128 + libc::SIGSEGV).says(&headline(&sandbox)).says(&sandbox.dump().name);
        sandbox.vm(&format!("replay {}", sandbox.dump().name)).exits(0);
    }
}

#[test]
fn an_interrupted_run_has_a_page() {
    for signal in [Signal::SIGINT, Signal::SIGTERM] {
        let sandbox = Sandbox::new();
        let running = Running::start(&mut sandbox.command("explore programs/fib.bc --sync -v -o a.html -- 70"));
        eventually("a hot body", || running.output()[1].contains("hot Fib.fib").then_some(()));
        running.signal(signal);
        running.finish().exits(128 + signal as i32).says("page written");
        assert_eq!(headline(&sandbox), format!("The program was stopped by {signal}"));
        assert!(!list(&data(&sandbox, "timeline")["jobs"]).is_empty());
    }
}

#[test]
fn what_is_wrong_is_said_before_the_run_and_loses_nothing() {
    const OLD_PAGE: &str = "<!doctype html><title>jitdump</title>";
    let sandbox = Sandbox::new();
    sandbox.write("a.bc", surprise()).write("bad.bc", "method main(").write("a.html", OLD_PAGE);
    for (line, status, message) in [
        ("a.bc -o ./a.bc", 2, "would overwrite the input"),
        ("a.bc -o no/a.html", 1, "cannot write no/a.html"),
        ("a.bc -o a.html --source no", 1, "--source no"),
        ("a.bc -o a.html --source a.bc", 1, "not a folder"),
        ("-o a.html", 2, "name a program"),
        ("a.bc", 2, "--output"),
        ("bad.bc -o a.html", 1, "bad.bc"),
        ("a.bc -o a.html -- 1 2", 2, "takes 1 argument"),
    ] {
        assert_eq!(sandbox.vm(&format!("explore {line}")).exits(status).says(message).stdout, "");
    }
    assert_eq!([sandbox.read("a.bc"), sandbox.read("a.html")], [surprise(), OLD_PAGE.into()]);
    sandbox.vm("explore programs/hello.bc -o a.html").exits(0).says("nothing ran for long enough");
}

#[test]
fn a_page_takes_source_only_from_its_folders_whatever_a_dump_names() {
    let text = format!("{}; {SECRET}\n", surprise());
    let outside = Sandbox::new();
    outside.write("a.bc", &text);
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path(".hidden")).unwrap();
    sandbox.write("a.bc", &text).write(".hidden/a.bc", &text).write("short.bc", SECRET);
    std::os::unix::fs::symlink(outside.path("a.bc"), sandbox.path("link.bc")).unwrap();
    nix::unistd::mkfifo(&sandbox.path("pipe.bc"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    sandbox.vm("run a.bc --sync --dump events=vmstop,methods=*,trace=brief").exits(0);
    let dump = sandbox.dump().text;
    assert!(!dump.contains(SECRET));

    let shows = |name: &str, flags: &str| {
        sandbox.write("b.xml", dump.replace("<file name=\"a.bc\"", &format!("<file name=\"{name}\"")));
        let view = sandbox.vm(&format!("view b.xml -o a.html {flags}")).exits(0);
        let is_shown = sandbox.read("a.html").contains(SECRET);
        assert_eq!(view.stderr.contains("--source"), !is_shown, "{}", view.stderr);
        is_shown
    };
    let absolute = outside.path("a.bc").display().to_string();
    let climbing = format!("../{}/a.bc", outside.path("").file_name().unwrap().display());
    for name in [&absolute, &climbing, "link.bc", ".hidden/a.bc", "pipe.bc", "short.bc", "/built/elsewhere/a.bc"] {
        assert!(!shows(name, ""), "{name}");
    }
    let given = format!("--source {}", outside.path("").display());
    for (name, flags) in [("a.bc", ""), (&absolute, &given), ("link.bc", &given), ("/built/elsewhere/a.bc", &given)] {
        assert!(shows(name, flags), "{name}");
    }
}

/// What the page of `a.xml` makes of the first source file.
fn state_of_source(sandbox: &Sandbox, flags: &str) -> String {
    let view = sandbox.vm(&format!("view a.xml -o a.html {flags}")).exits(0);
    let file = &data(sandbox, "files")[0];
    let state = file["state"].as_str().unwrap();
    assert_eq!(list(&file["lines"]).is_empty(), state == "changed" || state == "missing");
    assert_eq!(view.stderr.contains("changed since"), state == "changed" || state == "doubtful", "{}", view.stderr);
    state.into()
}

const DUMP_ALL: &str = "--tier hot --dump events=vmstop,methods=*,trace=brief,file=a.xml";

#[test]
fn a_program_in_text_has_changed_if_its_instructions_or_their_lines_have() {
    const WAT: &str = "(module (global i32 (i32.const 1)) (global (mut i32) (i32.const 2)) (table 1 funcref)
        (elem (i32.const 0) 1) (func) (func (param i32) (result i32)
          (i32.mul (local.get 0) (global.get 1)))
        (func (export \"_start\")
          (global.set 1 (call_indirect (param i32) (result i32) (call 1 (i32.const 199)) (i32.const 0)))))";
    for (name, text, comment) in [("a.bc", surprise(), "; new"), ("a.wat", WAT.into(), ";; new")] {
        let sandbox = Sandbox::new();
        sandbox.write(name, &text).vm(&format!("run {name} {DUMP_ALL}")).exits(0);
        for (edited, state) in [
            (text.clone(), "same"),
            (format!("{text}\n{comment}\n"), "same"),
            (format!("{comment}\n{text}"), "changed"),
            (text.replace("199", "198"), "changed"),
            (text.replace("mul", "mull"), "changed"),
            (String::new(), "changed"),
        ] {
            assert_eq!(state_of_source(sandbox.write(name, &edited), ""), state, "{edited}");
        }
        std::fs::create_dir(sandbox.path("old")).unwrap();
        assert_eq!(state_of_source(sandbox.write(&format!("old/{name}"), &text), "--source old"), "same");
    }
}

#[test]
fn the_source_of_a_module_is_judged_by_its_checksum_or_else_by_its_age_and_columns() {
    const HOUR: Duration = Duration::from_secs(3600);
    let text = std::fs::read_to_string(in_project("tests/lines/divides.c")).unwrap();
    let shifted = format!("\n{text}");
    let retyped = text.replace("cake / guests", "cake % guests");
    let with_crlf = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let older = SystemTime::now() - HOUR;
    let newer = SystemTime::now() + HOUR;
    let with_checksums = [
        (&text, newer, "same"),
        (&with_crlf, newer, "same"),
        (&retyped, older, "changed"),
        (&shifted, older, "changed"),
    ];
    let without = [
        (&text, older, "same"),
        (&retyped, newer, "doubtful"),
        (&shifted, newer, "changed"),
        (&shifted, older, "doubtful"),
    ];
    for (module, cases) in [("dwarf5", with_checksums), ("O2", without)] {
        let sandbox = Sandbox::new();
        std::fs::copy(in_project(&format!("tests/lines/divides-{module}.wasm")), sandbox.path("a.wasm")).unwrap();
        sandbox.vm(&format!("run a.wasm {DUMP_ALL} -- 0")).exits(0);
        for (source, written, state) in cases {
            sandbox.write("divides.c", source);
            File::open(sandbox.path("divides.c")).unwrap().set_modified(written).unwrap();
            assert_eq!(state_of_source(&sandbox, "--source ."), state, "{module}: {source}");
        }
    }
}

#[test]
fn machine_code_has_the_site_that_it_comes_from_or_none() {
    const PROGRAM: &str = "
method main(n: i64) -> i64
    local i: i64, total: i64
    first = xor n, 0x1234
next:
    scaled = mul i, 8
    mixed = xor scaled, first
    factor = mul n, 7777
    total = add total, factor
    total = rotl total, mixed
    i = add i, 1
    more = lt i, n
    br_if more, next
    ret total
";
    for tier in ["profiling", "warm"] {
        let sandbox = Sandbox::new();
        sandbox.write("a.bc", PROGRAM).vm(&format!("explore a.bc --tier {tier} -o a.html -- 9")).exits(0);
        let compilation = data(&sandbox, "compilation-0");
        let assembly = list(&list(&compilation["listings"]).last().unwrap()["lines"]);
        let site_of = |text: &str| {
            let line = assembly.iter().find(|line| line[2].as_str().unwrap().contains(text));
            line.unwrap_or_else(|| panic!("no {text} in {assembly:?}"))[0].as_u64()
        };
        let in_prologue = assembly[0][0].as_u64();
        assert_eq!([in_prologue, site_of("0x1234"), site_of("0x1e61")], [None, Some(0), Some(3)], "{tier}");
        if tier == "warm" && crate::common::arch::NAME == "x86_64" {
            // Cranelift makes this of the multiplication by 8. On Arm it becomes a part of the `xor`.
            assert_eq!(site_of("shl"), Some(1));
        }
    }
}

#[test]
fn source_with_a_byte_order_mark_and_crlf_is_shown_the_same() {
    let files = |text: String| {
        let sandbox = Sandbox::new();
        sandbox.write("a.bc", text).vm("explore a.bc --sync -o a.html").exits(0);
        data(&sandbox, "files")
    };
    let plain = files(surprise());
    assert_eq!(plain[0]["lines"][9], serde_json::json!([10, "    price = mul quantity, unit"]));
    assert_eq!(files(format!("\u{feff}{}", surprise().replace('\n', "\r\n"))), plain);
}
