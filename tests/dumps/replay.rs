//! `vm replay` on many dumps, with changed options, and on dumps that are not whole.

use crate::common::arch;
use crate::common::{Sandbox, Xml};
use serde_json::Value;

/// Records every compilation of a sample in `file`.
fn record(sandbox: &Sandbox, sample: &str, file: &str) {
    let dump = format!("events=vmstop,methods=*,trace=none,file={file}");
    sandbox.vm(&format!("run programs/{sample}.bc --sync --dump {dump}")).exits(0);
}

fn json(sandbox: &Sandbox, arguments: &str, status: i32) -> Value {
    serde_json::from_str(&sandbox.vm(&format!("replay --json {arguments}")).exits(status).stdout).unwrap()
}

fn recorded(sample: &str) -> (Sandbox, usize) {
    let sandbox = Sandbox::new();
    record(&sandbox, sample, "a.xml");
    let requests = sandbox.read("a.xml").matches("<request ").count();
    assert!(requests >= 2, "{sample} should be compiled more than once");
    (sandbox, requests)
}

#[test]
fn an_unchanged_build_shows_no_difference_in_a_folder() {
    let sandbox = Sandbox::new();
    record(&sandbox, "surprise", "all/a.xml");
    record(&sandbox, "sort", "all/deeper/b.xml");
    sandbox.write("all/junit.xml", "<testsuites/>");
    let requests = (sandbox.read("all/a.xml") + &sandbox.read("all/deeper/b.xml")).matches("<request ").count();
    let diff = sandbox.vm("replay all --diff").exits(0).says("passing over all/junit.xml");
    assert_eq!(diff.stdout, format!("replayed {requests}: {requests} identical\n"));
    sandbox.vm("replay all").exits(0).prints("all/a.xml\nrequest 1: ").prints("all/deeper/b.xml\nrequest 1: ");
}

#[test]
fn a_changed_option_shows_with_sizes_and_assembly() {
    let (sandbox, requests) = recorded("surprise");
    let text = sandbox.vm("replay a.xml --diff=full -O inline-depth=0").exits(1).prints("\n@@ Shop.takings at ").stdout;
    assert!(text.lines().any(|line| line.starts_with('+') && line.contains(&arch::in_own_words("  call r"))), "{text}");
    assert!(text.lines().any(|line| line.starts_with('-') && line.contains(&arch::in_own_words("imul "))), "{text}");

    let report = json(&sandbox, "a.xml --diff -O inline-depth=0", 1);
    let all = report["dumps"][0]["requests"].as_array().unwrap();
    assert_eq!((all.len(), &report["passed"]), (requests, &Value::Bool(false)));
    let changed = all.iter().find(|request| request["result"] == "diverged").unwrap();
    assert!(text.contains(&format!("diverged, {} -> {} bytes", changed["oldSize"], changed["newSize"])), "{text}");
    assert!(text.contains(changed["diff"][0].as_str().unwrap()));
}

/// The first word of each row of the ranking's tables of bodies.
fn ranked(text: &str) -> Vec<&str> {
    let rows = text.lines().filter(|line| line.contains(", request "));
    rows.map(|row| row.split_whitespace().next().unwrap()).collect()
}

#[test]
fn changes_are_ranked_by_what_ran_and_the_offered_command_shows_the_first_in_full() {
    let sandbox = Sandbox::new();
    for sample in ["surprise", "sort", "fib"] {
        sandbox.vm(&format!("record programs/{sample}.bc -o all/{sample}.xml")).exits(0);
    }
    let report = json(&sandbox, "all -O opt-level=none,inline-depth=0", 1);
    let requests = report["dumps"].as_array().unwrap().iter().flat_map(|dump| dump["requests"].as_array().unwrap());
    let changed = requests.filter(|request| request["result"] == "diverged");
    let mut expected: Vec<u64> = changed.map(|request| request["operations"].as_u64().unwrap()).collect();
    expected.sort();
    expected.reverse();

    let ranking = sandbox.vm("replay all --diff --top 2 -O opt-level=none,inline-depth=0").exits(1);
    let ranking = ranking.prints(&format!("and {} more; see", expected.len() - 2)).prints("ran: the IR operations");
    let text = ranking.prints(&format!("{} bodies changed", expected.len())).stdout;
    assert_eq!(ranked(&text), [expected[0].to_string(), expected[1].to_string()], "{text}");
    assert!(text.starts_with("decisions that changed") && text.lines().count() < 24, "{text}");

    let command = text.lines().find_map(|line| line.strip_prefix("the first in full: vm ")).unwrap();
    sandbox.vm(command).exits(1).prints("\n@@").prints("replayed 1: 1 diverged");
}

#[test]
fn a_dump_without_counts_is_ranked_by_its_profiles_and_says_so() {
    let (sandbox, _) = recorded("sort");
    let text = sandbox.vm("replay a.xml --diff -O inline=false").exits(1).prints("ran, in brackets: only").stdout;
    let estimates: Vec<u64> = ranked(&text).iter().map(|ran| ran.trim_matches(['(', ')']).parse().unwrap()).collect();
    assert!(estimates.iter().rev().is_sorted() && estimates[0] > estimates[estimates.len() - 1], "{text}");
}

#[test]
fn baseline_bodies_have_a_table_of_their_own() {
    let (sandbox, _) = recorded("surprise");
    let text = sandbox.vm("replay a.xml --diff -O inline=false,profiling-period=64").exits(1).stdout;
    let (optimised, baseline) = text.split_once("bytes  baseline body\n").unwrap();
    assert!(optimised.contains(" (hot") && !optimised.contains(" (profiling"), "{text}");
    assert!(baseline.contains(" (profiling") && !baseline.contains(" (hot"), "{text}");
    assert!(baseline.contains(" baseline bodies changed: "), "{text}");
}

/// `leaf` is inlined twice, and its first copy has a constant to fold.
const TWO_CALLS: &str = "
method big(x: i32) -> i32
    x = mul x, x
    x = add x, 1
    x = mul x, x
    x = add x, 2
    ret x
method leaf(x: i32) -> i32
    x = mul x, 3
    ret x
method both(x: i32) -> i32
    a = call big(x)
    b = call leaf(5)
    c = call leaf(x)
    a = add a, b
    a = add a, c
    ret a
";

/// The decisions that change in `both`, each as `PASS METHOD CALLEE: OLD -> NEW`. Those that join blocks are left out.
fn changed_in_both(sandbox: &Sandbox, options: &str) -> Vec<String> {
    let report = json(sandbox, &format!("a.xml {options}"), 1);
    let mut changes = Vec::new();
    for change in report["dumps"][0]["requests"][0]["decisions"].as_array().unwrap() {
        let words =
            [&change["pass"], &change["method"], &change["callee"], &change["old"]["reason"], &change["new"]["reason"]];
        let [pass, method, callee, old, new] = words.map(|word| word.as_str().unwrap_or("-"));
        if pass != "merge-blocks" {
            changes.push(format!("{pass} {method} {callee}: {old} -> {new}"));
        }
    }
    changes
}

/// Cranelift would fold what our pass leaves, and the code would be the same.
fn two_calls(options: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .write("a.bc", TWO_CALLS)
        .vm(&format!("record a.bc --invoke both 2 --tier hot -O opt-level=none -o a.xml {options}"))
        .exits(0);
    sandbox
}

#[test]
fn decisions_are_matched_by_place_though_their_numbers_and_sites_shift() {
    let sandbox = two_calls("");
    assert_eq!(changed_in_both(&sandbox, "-O inline-size=3"), ["inline both big: tiny -> too-large"]);
    assert_eq!(changed_in_both(&sandbox, "-O fold=false"), ["fold leaf -: constant-operands -> left-out"]);
    let replay = sandbox.vm("replay a.xml --diff=full -O fold=false").exits(1);
    replay
        .prints("@@ fold: fold in leaf at 0 (inlined at 1)\n-made: constant-operands (fold=true)\n+declined: left-out");
}

#[test]
fn what_was_decided_in_a_copy_goes_with_the_copy() {
    let changes = changed_in_both(&two_calls(""), "-O inline-depth=0");
    let expected = ["big", "leaf", "leaf"].map(|callee| format!("inline both {callee}: tiny -> too-deep"));
    assert_eq!(changes, expected);
}

#[test]
fn the_old_decisions_are_those_that_the_dump_holds() {
    // As if another build, with the same options, had thought otherwise.
    let sandbox = two_calls("-O inline-size=3,record-depth=2");
    let recorded = sandbox.read("a.xml").replace("<option name=\"inline-size\" value=\"3\"/>", "");
    sandbox.write("a.xml", recorded.replace("too-large", "another-builds-reason"));
    assert_eq!(changed_in_both(&sandbox, ""), ["inline both big: another-builds-reason -> tiny"]);
}

#[test]
fn a_change_that_no_decision_explains_is_said_to_be_one() {
    let (sandbox, _) = recorded("sort");
    sandbox.vm("replay a.xml --diff -O regalloc=single-pass").exits(1).prints("no decision changed");
}

#[test]
fn a_dump_without_all_its_decisions_says_what_it_lacks() {
    let sandbox = two_calls("");
    let whole = sandbox.read("a.xml");
    for lacking in [
        whole.replace("decisions>", "unknown>"),
        whole.replace("<decisions>", "<decisions cut=\"true\">"),
        whole.replace("is=\"identical\"", "is=\"diverged\""),
        whole.replace(" action=", " deed="),
    ] {
        let replay = sandbox.write("a.xml", lacking).vm("replay a.xml --diff -O fold=false").exits(1);
        let text = replay.prints("the old decisions of 1 body are missing from a.xml").stdout;
        assert!(!text.contains("no decision changed") && !text.contains("decisions that changed"), "{text}");
    }
    // Up to version 4, decisions do not tell the copies of a method apart.
    sandbox.write("a.xml", whole.replace(" inlinedAt=", " unknown="));
    assert_eq!(changed_in_both(&sandbox, "-O fold=false"), ["fold leaf -: constant-operands -> left-out"]);
}

#[test]
fn junit_has_a_case_for_each_request_and_for_a_file_that_cannot_be_read() {
    let (sandbox, requests) = recorded("surprise");
    let report = || Xml { name: "junit.xml".into(), text: sandbox.read("junit.xml") };
    sandbox.vm("replay a.xml --junit junit.xml").exits(0);
    assert_eq!(report().all("testcase", "classname"), vec!["a_xml"; requests]);
    assert_eq!(report().first("testsuite", "failures"), "0");

    let diverged = json(&sandbox, "a.xml -O inline=false", 1)["results"]["diverged"].as_u64().unwrap();
    let plain = sandbox.write("<b&>.xml", "not XML").vm("replay a.xml <b&>.xml -O inline=false").stdout;
    assert_eq!(sandbox.vm("replay a.xml <b&>.xml -O inline=false --junit junit.xml").exits(1).stdout, plain);
    assert_eq!(report().first("testsuite", "tests"), (requests + 1).to_string());
    assert_eq!(report().first("testsuite", "failures"), (diverged + 1).to_string());
    assert!(report().first("failure", "message").starts_with("diverged, "));
    let failures = report().texts("failure");
    let call = arch::in_own_words("  call r");
    assert!(failures[0].contains("+declined: left-out") && failures[0].contains(&call), "{}", failures[0]);
    assert!(failures.last().unwrap().starts_with("<b&>.xml: this is not a jitdump"));

    let recording = sandbox.read("a.xml");
    sandbox.vm("replay a.xml --junit a.xml").exits(2).says("will not replace a.xml");
    assert_eq!(sandbox.read("a.xml"), recording);
}

#[test]
fn a_callee_that_was_never_recorded_makes_a_replay_incomplete() {
    let sandbox = Sandbox::new();
    sandbox.vm("run programs/surprise.bc --sync -O inline-depth=0 --dump events=vmstop,methods=*,file=a.xml").exits(0);
    sandbox.vm("replay a.xml").exits(0);
    for style in ["", "--diff", "--diff=full"] {
        sandbox.vm(&format!("replay a.xml -O inline-depth=5 {style}")).exits(1).prints("incomplete (");
    }
    assert!(json(&sandbox, "a.xml -O inline-depth=5", 1)["results"]["incomplete"].as_u64() > Some(0));
}

#[test]
fn tracing_is_added_and_is_the_same_on_any_number_of_threads() {
    let (sandbox, requests) = recorded("sort");
    assert!(!sandbox.read("a.xml").contains("<pass "));
    let [one, many] = [1, 8].map(|jobs| sandbox.vm(&format!("replay a.xml a.xml --trace -j {jobs}")).exits(0).stdout);
    assert_eq!(one.matches(": disassembly ===").count(), 2 * requests);
    assert!(one.contains(": lower ===") && one == many);
    assert_eq!(json(&sandbox, "a.xml --trace=brief", 0)["dumps"][0]["requests"][0]["passes"][0]["name"], "bytecode");
}

#[test]
fn crashes_are_reproduced_side_by_side() {
    let sandbox = Sandbox::new();
    for kind in ["segv", "panic", "stack-overflow", "heap"] {
        sandbox.vm(&format!("run programs/fib.bc --sync --crash-in regalloc:Fib.fib --crash-kind {kind} --dump-dir d"));
    }
    sandbox.vm("replay d -j 4").exits(0).prints("replayed 4: 4 crash-reproduced");
}

#[test]
fn a_torn_dump_is_read_as_far_as_it_goes() {
    let (sandbox, _) = recorded("surprise");
    let whole = sandbox.read("a.xml");
    sandbox.write("a.xml", &whole[..whole.find("</request>").unwrap() + 100]);
    sandbox.vm("replay a.xml").exits(0).says("a.xml is torn").prints("replayed 1: 1 identical");
    assert!(json(&sandbox, "a.xml", 0)["dumps"][0]["torn"].is_string());
}

#[test]
fn damage_costs_only_what_is_damaged() {
    let (sandbox, requests) = recorded("surprise");
    sandbox.write("b.xml", sandbox.read("a.xml").replacen("<bytecode>version", "<bytecode>nonsense", 1));
    let totals = format!("replayed {requests}: {} identical, 1 damaged", requests - 1);
    sandbox.vm("replay b.xml").exits(1).prints("its bytecode is invalid").prints(&totals);
    sandbox.write("c.xml", "not XML");
    let replay = sandbox.vm("replay missing.xml c.xml a.xml").exits(1).says("missing.xml: ").says("c.xml: this is not");
    replay.prints(&format!("{requests} identical; 2 of 3 files could not be read"));

    std::fs::create_dir(sandbox.path("all")).unwrap();
    std::os::unix::fs::symlink("nowhere", sandbox.path("all/a.xml")).unwrap();
    let replay = sandbox.write("all/b.xml", sandbox.read("a.xml")).vm("replay all").exits(1).says("a.xml: ");
    replay.prints(&format!("{requests} identical; 1 of 2 files could not be read"));
}

#[test]
fn a_dump_saved_on_windows_replays_alike() {
    let (sandbox, _) = recorded("surprise");
    sandbox.write("b.xml", format!("\u{feff}{}", sandbox.read("a.xml").replace('\n', "\r\n")));
    assert_eq!(sandbox.vm("replay b.xml").exits(0).stdout, sandbox.vm("replay a.xml").stdout);
}

#[test]
fn choices_select_requests_and_wrong_ones_are_refused() {
    let (sandbox, requests) = recorded("surprise");
    sandbox.vm("replay a.xml --request 2").exits(0).prints("request 2: ").prints("replayed 1: ");
    sandbox.vm("replay a.xml --methods *.takings").exits(0).prints("Shop.takings");
    sandbox.vm("replay a.xml --request 99").exits(2).says(&format!("no request 99; they go from 1 to {requests}"));
    sandbox.vm("replay a.xml --methods nothing").exits(2).says("matches `nothing`");
    sandbox.vm("replay a.xml -O colour=red").exits(2).says("no option `colour`");
    sandbox.vm("replay a.xml -O licm=perhaps").exits(2).says("no value for `licm`");
    sandbox.vm("replay a.xml -O hot-calls=1").exits(2).says("threshold of the running VM");
    sandbox.vm("replay a.xml -O licm=false,methods=Shop.*").exits(2).says("`--methods` and `--request` choose");
    sandbox.vm("replay programs").exits(1).says("there is no dump");
}

#[test]
fn a_request_is_compiled_for_the_architecture_that_it_names() {
    let (sandbox, requests) = recorded("surprise");
    let dump = sandbox.read("a.xml");
    let named = format!(" architecture=\"{}\"", std::env::consts::ARCH);
    assert_eq!(dump.matches(&named).count(), requests);
    assert!(dump.contains(&format!(" target=\"{}\"", std::env::consts::ARCH)));

    sandbox.write("unnamed.xml", dump.replace(&named, ""));
    // One that names none is for x86-64.
    sandbox.vm("replay unnamed.xml").exits(if arch::NAME == "x86_64" { 0 } else { 1 });
    sandbox.write("unknown.xml", dump.replace(&named, " architecture=\"vax\""));
    sandbox
        .vm("replay unknown.xml")
        .exits(1)
        .prints("it is for the architecture `vax`, and this build compiles for aarch64, x86_64");
}
