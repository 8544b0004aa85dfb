//! `vm run --profile` and `--perf-map`. How many samples a run gets is never checked against a clock.

use crate::common::{Finished, Running, Sandbox, eventually};
use nix::sys::signal::Signal;
use std::io::Write;
use std::process::Stdio;

/// `Work.spin` takes nearly all the time. `main` then goes on with the given lines.
fn spinning_then(ending: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let spin = "method Work.spin(n: i64) -> i64
    x: i64 = 1
next:
    x = mul x, 6364136223846793005
    x = add x, n
    n = sub n, 1
    more = gt n, 0
    br_if more, next
    ret x
";
    sandbox.write("spin.bc", format!("{spin}\nmethod main(n: i64)\n    x = call Work.spin(n)\n{ending}\n"));
    sandbox
}

/// Each stack with its count. They must add up to what the summary says.
#[track_caller]
fn stacks(sandbox: &Sandbox, run: &Finished) -> Vec<(String, u64)> {
    let line = |line: &str| line.rsplit_once(' ').map(|(stack, count)| (stack.into(), count.parse().unwrap())).unwrap();
    let stacks: Vec<(String, u64)> = sandbox.read("p.folded").lines().map(line).collect();
    let summary = format!("p.folded: {} samples", samples(&stacks, ""));
    assert!(run.stderr.contains(&summary), "no `{summary}` in {}", run.stderr);
    stacks
}

fn samples(stacks: &[(String, u64)], part: &str) -> u64 {
    stacks.iter().filter(|(stack, _)| stack.contains(part)).map(|(_, count)| count).sum()
}

fn wait_for_read(running: &Running) {
    let call = || std::fs::read_to_string(format!("/proc/{}/syscall", running.child.id())).unwrap();
    eventually("a read of standard input", || crate::common::is_call_on(&call(), libc::SYS_read, 0).then_some(()));
}

#[test]
fn frames_are_marked_with_their_tier() {
    let sandbox = spinning_then("");
    for tier in ["interp", "warm", "profiling", "hot"] {
        let run = sandbox.vm(&format!("run spin.bc --tier {tier} --profile p.folded -- 50000000")).exits(0);
        let stacks = stacks(&sandbox, &run);
        let (hottest, _) = stacks.iter().max_by_key(|(_, count)| count).unwrap();
        assert_eq!(*hottest, format!("main_[{tier}];Work.spin_[{tier}]"));
        assert!(run.stderr.lines().nth(2).unwrap().contains("Work.spin"), "{}", run.stderr);
        assert_eq!(run.says(" 0 unknown").stdout, "");
    }
}

#[test]
fn no_sample_is_unknown_while_code_keeps_changing_tier() {
    let sandbox = Sandbox::new();
    for program in ["surprise.bc --stress -- 100000", "sort.bc", "fib.bc -- 32"] {
        let plain = sandbox.vm(&format!("run programs/{program}")).exits(0);
        let run = sandbox.vm(&format!("run --profile p.folded --profile-rate 20000 programs/{program}")).exits(0);
        let stacks = stacks(&sandbox, &run);
        assert!(samples(&stacks, "main_[") > 0 && samples(&stacks, "[unknown") == 0, "{program}: {stacks:?}");
        assert_eq!(run.stdout, plain.stdout);
    }
}

#[test]
fn the_rate_decides_how_many_samples_there_are() {
    let sandbox = spinning_then("");
    let [slow, fast] = [50, 5000].map(|rate| {
        let run = sandbox.vm(&format!("run spin.bc --profile p.folded --profile-rate {rate} -- 100000000")).exits(0);
        samples(&stacks(&sandbox, &run), "")
    });
    assert!(fast > 10 * slow, "{slow} and {fast}");
}

#[test]
fn a_flame_graph_is_xml_whatever_the_names() {
    let sandbox = Sandbox::new();
    let spin = "(func $\"<a>;&\\01\" (param i32) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))))";
    sandbox.write("<&.wat", format!("(module {spin} (func (export \"_start\") (call 0 (i32.const 100000000))))"));
    sandbox.vm("run '<&.wat' --tier warm --profile p.svg").exits(0);
    let text = sandbox.read("p.svg");
    let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
    let svg = roxmltree::Document::parse_with_options(&text, options).unwrap();
    let titles = svg.descendants().filter(|node| node.has_tag_name("title"));
    assert_eq!(titles.filter(|title| title.text().unwrap().starts_with("<a>,&␁_[warm] (")).count(), 1, "{text}");
}

#[test]
fn a_run_without_samples_still_has_a_profile() {
    let sandbox = Sandbox::new();
    sandbox.vm("run programs/hello.bc --profile p.svg --profile-rate 1").exits(0).says("0 samples");
    roxmltree::Document::parse(&sandbox.read("p.svg")).unwrap();
}

#[test]
fn a_deep_stack_keeps_its_innermost_frames() {
    let down = "    x = call down(n, 100000)
method down(n: i64, depth: i64) -> i64
    deeper = gt depth, 0
    br_if deeper, on
    n = call Work.spin(n)
    ret n
on:
    depth = sub depth, 1
    n = call down(n, depth)
    ret n";
    let sandbox = spinning_then(down);
    let run = sandbox.vm("run spin.bc --tier warm --profile p.folded --profile-rate 5000 -- 20000000").exits(0);
    let stacks = stacks(&sandbox, &run);
    let expected = format!("[unknown: too-deep];{}Work.spin_[warm]", "down_[warm];".repeat(511));
    assert!(samples(&stacks, &expected) > 0, "{stacks:?}");
    run.says(&format!(" {} unknown", samples(&stacks, "[unknown")));
}

#[test]
fn a_trap_or_an_exit_leaves_a_profile() {
    let overflow = "    call main(0)";
    for (ending, status) in [("    n = sub n, n\n    x = div x, n", 3), (overflow, 3), ("    call exit(7)", 7)] {
        let sandbox = spinning_then(ending);
        let plain = sandbox.vm("run spin.bc --tier warm -- 20000000").exits(status);
        let run = sandbox.vm("run spin.bc --tier warm --profile p.folded --profile-rate 10000 -- 20000000");
        assert!(samples(&stacks(&sandbox, &run), "Work.spin") > 0);
        run.exits(status).says(&plain.stderr);
    }
}

#[test]
fn crashes_are_dumped_as_without_the_profiler() {
    for place in ["body:Shop.price", "host", "interp:Shop.price", "osr", "deopt", "regalloc --crash-kind panic"] {
        let [plain, profiled] = ["", "--profile p.folded --profile-rate 20000"].map(|flags| {
            let sandbox = Sandbox::new();
            let run = sandbox.vm(&format!("run programs/surprise.bc --sync --crash-in {place} {flags}"));
            let dump = sandbox.dump();
            (run.status, dump.all("frame", "source"), dump.all("frame", "kind"), dump.results())
        });
        assert!(plain.0.code().is_none() && plain == profiled, "{place}: {plain:?} {profiled:?}");
    }
}

#[test]
fn the_profile_outlives_a_crash() {
    for kind in ["segv", "heap"] {
        let sandbox = spinning_then("    call print_i32(1)");
        let flags = format!("--tier warm --crash-in host --crash-kind {kind} --profile p.folded --profile-rate 20000");
        let run = sandbox.vm(&format!("run spin.bc {flags} -- 10000000"));
        assert_eq!((run.status.code(), sandbox.dump().results()), (None, vec!["identical".into()]));
        assert!(samples(&stacks(&sandbox, &run), "Work.spin") > 0);
    }
}

#[test]
fn a_user_dump_has_the_programs_stack() {
    let sandbox = spinning_then("    call dump()\n    x = call Work.spin(n)");
    let flags = "--tier warm --dump events=user --profile p.folded --profile-rate 20000";
    let run = sandbox.vm(&format!("run spin.bc {flags} -- 10000000")).exits(0);
    assert_eq!(sandbox.dump().all("frame", "method"), ["dump", "main"]);
    assert_eq!(sandbox.dump().results(), ["identical"]);
    assert!(samples(&stacks(&sandbox, &run), "Work.spin") > 0);
}

#[test]
fn a_blocking_read_neither_fails_nor_counts() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("run programs/mean.bc --profile p.folded");
    let mut running = Running::start(command.stdin(Stdio::piped()));
    wait_for_read(&running);
    let path = format!("/proc/{}/status", running.child.id());
    let sleeps = || -> u64 {
        let status = std::fs::read_to_string(&path).unwrap();
        status.lines().find_map(|line| line.strip_prefix("voluntary_ctxt_switches:")).unwrap().trim().parse().unwrap()
    };
    let first = sleeps();
    eventually("300 ticks", || (sleeps() > first + 300).then_some(()));
    running.child.stdin.as_mut().unwrap().write_all(b"3 4").unwrap();
    let run = running.finish().exits(0).prints("7\n3.5\n");
    assert!(samples(&stacks(&sandbox, &run), "") < 150, "{}", run.stderr);
}

#[test]
fn an_interrupted_run_leaves_a_profile() {
    let sandbox = spinning_then("    byte = call read_byte()");
    let mut command = sandbox.command("run spin.bc --profile p.folded -- 50000000");
    let mut running = Running::start(command.stdin(Stdio::piped()));
    let _open = running.child.stdin.take();
    wait_for_read(&running);
    running.signal(Signal::SIGTERM);
    let run = running.finish().dies_by(libc::SIGTERM);
    assert!(samples(&stacks(&sandbox, &run), "Work.spin") > 0);
}

#[test]
fn a_profile_with_nowhere_to_go_is_refused_before_the_run() {
    let sandbox = Sandbox::new();
    sandbox.write("old.svg", "kept");
    let refused = |flags: &str, status| {
        let run = sandbox.vm(&format!("run programs/hello.bc {flags}")).exits(status);
        assert_eq!(run.stdout, "");
        run
    };
    refused("--profile p.txt", 2).says(".svg or .folded");
    refused("--profile missing/p.svg", 1).says("cannot write missing/p.svg");
    refused("--profile p.svg --profile-rate 0", 2);
    refused("--profile-rate 10", 2).says("--profile");
    refused("--profile old.svg --invoke nothing", 2);
    assert_eq!(sandbox.read("old.svg"), "kept");
}

#[test]
fn the_perf_map_names_the_code_that_crashed() {
    let sandbox = Sandbox::new();
    let running = Running::start(&mut sandbox.command("run programs/surprise.bc --perf-map --crash-in osr"));
    let path = format!("/tmp/perf-{}.map", running.child.id());
    running.finish().dies_by(libc::SIGSEGV);
    let map = std::fs::read_to_string(&path).unwrap();
    std::fs::remove_file(path).unwrap();
    let number = |hex: &str| u64::from_str_radix(hex.trim_start_matches("0x"), 16).unwrap();
    let pc = number(&sandbox.dump().first("event", "pc"));
    let lines = map.lines().map(|line| line.splitn(3, ' ').collect::<Vec<&str>>());
    let at_pc: Vec<&str> =
        lines.filter(|line| pc.wrapping_sub(number(line[0])) < number(line[1])).map(|line| line[2]).collect();
    assert_eq!(at_pc, ["Shop.takings_[profiling] (OSR at 1)"], "{map}");
}

#[test]
fn a_flame_graph_is_well_formed_whatever_a_method_or_a_file_is_called() {
    let module = r#"(module (func $"a\u{ffff}\01<&]]>\"b" (export "_start") (local i32)
        (loop (br_if 0 (i32.ne (local.tee 0 (i32.add (local.get 0) (i32.const 1))) (i32.const 5000000))))))"#;
    let sandbox = Sandbox::new();
    sandbox.write("<&\u{fffe}.wat", module);
    sandbox.vm("run '<&\u{fffe}.wat' --tier interp --profile p.svg --profile-rate 20000").exits(0);
    let svg = sandbox.read("p.svg");
    let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
    let document = roxmltree::Document::parse_with_options(&svg, options).unwrap();
    for text in ["a\u{fffd}␁<&]]>\"b_[interp]", "<&\u{fffd}.wat"] {
        assert!(document.descendants().any(|node| node.text().is_some_and(|found| found.contains(text))), "{text}");
    }
}

#[test]
fn a_graph_of_a_few_samples_says_that_they_are_too_few() {
    let sandbox = spinning_then("");
    for rate in [100, 20_000] {
        let run = sandbox.vm(&format!("run spin.bc --tier interp --profile p.svg --profile-rate {rate} -- 20000000"));
        let samples: u64 = run.stderr.split(' ').nth(3).unwrap().parse().unwrap();
        let warnings = [&run.stderr, &sandbox.read("p.svg")].map(|text| text.contains("too few to go by"));
        assert_eq!(warnings, [(1..30).contains(&samples); 2], "{}", run.stderr);
    }
}

/// Beside `Work.spin`, each program does next to nothing. But the ticks go on while it waits, and cost time.
#[test]
fn waiting_for_a_dump_or_for_the_compiler_is_no_methods_heat() {
    let slow_dump = "--dump events=trap,step-time=1 --crash-in dump/event --crash-kind hang";
    let branch = |label| format!("c = lt x, 0\nbr_if c, L{label}\nx = rotl x, 1\nL{label}:\n");
    let slow_compile = format!("call slow(1)\nmethod slow(x: i64)\n{}ret", (0..2900).map(branch).collect::<String>());
    for (ending, flags) in [("unreachable", slow_dump), (&slow_compile, "-O verify=true")] {
        let sandbox = spinning_then(ending);
        let line = "run spin.bc --tier hot -O inline=false --profile p.folded --profile-rate 20000";
        let run = sandbox.vm(&format!("{line} {flags} -- 100000000"));
        let stacks = stacks(&sandbox, &run);
        let spinning = samples(&stacks, "Work.spin");
        assert!(samples(&stacks, "main") - spinning < spinning / 20, "{stacks:?}");
    }
}

#[test]
fn time_in_the_collector_lies_under_the_method_that_allocates() {
    let sandbox = Sandbox::new();
    for tier in ["interp", "profiling", "hot"] {
        let flags = format!("--tier {tier} -O collect-every=50 --profile p.folded --profile-rate 20000");
        let run = sandbox.vm(&format!("run programs/list.bc {flags} -- 20000")).exits(0).says(" 0 unknown");
        let stacks = stacks(&sandbox, &run);
        let (hottest, _) = stacks.iter().max_by_key(|(_, count)| count).unwrap();
        let expected =
            format!("main_[{tier}];List.serve_[{tier}];List.append_[{tier}];vm.allocate_[host];vm.collect_[gc]");
        assert_eq!(*hottest, expected);
        assert_eq!(samples(&stacks, "vm.collect"), samples(&stacks, &expected), "{stacks:?}");
    }
}
