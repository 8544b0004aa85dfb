//! `vm homework` plants a bug that shows, and nothing that a student sees says where it is.

use crate::common::Sandbox;
use std::collections::BTreeSet;

const PROGRAM: &str = "programs/surprise.bc -- 60000";

struct Homework {
    /// The student's command, after `vm run`.
    line: String,
    place: String,
    method: String,
}

fn set(sandbox: &Sandbox, seed: u64) -> Homework {
    set_in(sandbox, seed, PROGRAM)
}

fn set_in(sandbox: &Sandbox, seed: u64, program: &str) -> Homework {
    let printed = sandbox.vm(&format!("homework --seed {seed} --answer {program}")).exits(0).stdout;
    let (command, answer) = printed.split_once("\nplanted: --miscompile-in ").unwrap();
    let (place, method) = answer.split_once(" (").unwrap().0.split_once(':').unwrap();
    Homework { line: command.strip_prefix("vm run ").unwrap().into(), place: place.into(), method: method.into() }
}

#[test]
fn each_seed_gives_the_wrong_answer_of_the_bug_that_it_stands_for() {
    let sandbox = Sandbox::new();
    let right = sandbox.vm(&format!("run {PROGRAM}")).stdout;
    let mut places = BTreeSet::new();
    for seed in 1..=6 {
        let Homework { line, place, method } = set(&sandbox, seed);
        let hidden = sandbox.vm(&format!("run {line}"));
        let open = sandbox.vm(&format!("run --sync --miscompile-in {place}:{method} {PROGRAM}"));
        assert_ne!(hidden.stdout, right);
        assert_eq!(hidden.stdout, open.stdout);
        assert!(!line.contains(&place) && !line.contains(&method), "{line}");
        places.insert(place);
    }
    assert!(places.len() > 1, "{places:?}");
}

#[test]
fn neither_a_message_nor_a_dump_gives_it_away() {
    let sandbox = Sandbox::new();
    let Homework { line, .. } = set(&sandbox, 1);
    assert_eq!(sandbox.vm(&format!("homework --seed 1 {PROGRAM}")).stdout, format!("vm run {line}\n"));
    assert_eq!(sandbox.vm(&format!("run --tier interp {line}")).exits(0).stderr, "");

    sandbox.vm(&format!("run --dump events=vmstop,methods=* {line}"));
    let dump = sandbox.dump();
    let marks: BTreeSet<String> = dump.all("unit", "miscompile").into_iter().collect();
    assert_eq!(marks.len(), 1, "{marks:?}");
    assert!(line.contains(marks.first().unwrap()) && marks.first().unwrap().starts_with("hidden-"));
    sandbox.vm(&format!("replay {}", dump.name)).exits(0).prints("identical");
}

#[test]
fn bisect_finds_it() {
    let sandbox = Sandbox::new();
    let Homework { line, method, .. } = set(&sandbox, 2);
    sandbox.vm(&format!("bisect {line}")).exits(0).prints(&format!("guilty: {method}, "));
}

#[test]
fn a_program_that_collects_may_get_a_wrong_map_or_a_missed_barrier() {
    const LIST: &str = "programs/list.bc -O nursery=256,verify-heap=true -- 20000";
    let sandbox = Sandbox::new();
    let is_new_kind = |Homework { place, .. }: &Homework| place == "stack-map" || place == "barrier";
    let Homework { line, .. } = (1..=8).map(|seed| set_in(&sandbox, seed, LIST)).find(is_new_kind).unwrap();
    sandbox.vm(&format!("run --dump none {line}")).dies_by(libc::SIGABRT);
}

#[test]
fn mistakes_are_explained() {
    let sandbox = Sandbox::new();
    sandbox.vm("homework programs/fib.bc --seed 1 -- 2").exits(1).says("let it run longer");
    sandbox.vm("run programs/fib.bc --miscompile-in hidden-000000000000 -- 2").exits(0).says("check the code");
    sandbox.vm("run programs/fib.bc --miscompile-in hidden-12 -- 2").exits(2);
}
