//! `vm compare`. Its times are not tested, but only that it reports them.

use crate::common::{Finished, Sandbox};
use reprise_workbench::compare::ratio::{Judgement, Ratios};
use std::time::Duration;

/// The two numbers in a row of the table: without the options, and with them.
#[track_caller]
fn row(run: &Finished, name: &str) -> [u64; 2] {
    let line = run.stdout.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    let mut numbers = line.split_whitespace().map(|word| word.parse().unwrap());
    [numbers.next().unwrap(), numbers.next().unwrap()]
}

#[test]
fn the_counts_repeat_exactly_and_are_those_of_a_plain_run() {
    let sandbox = Sandbox::new();
    let line = "compare programs/fib.bc --tier hot -O inline=false --runs 2 -- 18";
    let first = sandbox.vm(line).exits(0).prints("behaviour: the same").prints(" ratio ").prints("of 2 pairs");
    let second = sandbox.vm(line).exits(0);
    let [without, with] = row(&first, "executed operations");
    assert!(0 < without && without != with, "{first:#?}");
    assert_eq!(row(&second, "executed operations"), [without, with]);

    let code_bytes = |flags: &str| {
        sandbox.vm(&format!("run programs/fib.bc --tier hot --stats s.json {flags} -- 18")).exits(0);
        serde_json::from_str::<serde_json::Value>(&sandbox.read("s.json")).unwrap()["code_bytes"].as_u64().unwrap()
    };
    assert_eq!(row(&first, "code bytes"), [code_bytes(""), code_bytes("-O inline=false")]);
}

#[test]
fn base_options_hold_on_both_sides() {
    let run =
        Sandbox::new().vm("compare programs/fib.bc --tier hot --base inline=false -O inline-depth=0 --runs 1 -- 9");
    let [without, with] = row(&run.exits(0), "code bytes");
    assert_eq!(without, with);
}

#[test]
fn other_behaviour_fails_and_the_interpreter_tells_which_side_is_wrong() {
    let sandbox = Sandbox::new();
    let line = "compare programs/surprise.bc --tier hot --miscompile-in inline:Shop.order";
    let broken = sandbox.vm(&format!("{line} --base inline=false -O inline=true")).exits(1);
    broken.prints("behaviour: differs").prints("the run trapped").prints("agrees with the baseline");
    sandbox.vm(&format!("{line} -O inline=false")).exits(1).prints("The baseline differs from the interpreter");

    let line = "compare programs/fib.bc --crash-in lower:Fib.fib --tier warm --base compile-limit=0 -O compile-limit=9";
    sandbox.vm(&format!("{line} -- 9")).exits(1).prints("died by SIGSEGV");
    assert!(sandbox.dumps().is_empty());
}

#[test]
fn the_users_folder_stays_as_it_was() {
    let sandbox = Sandbox::new();
    sandbox.write("log", "old").vm("compare tests/modules/appends.wat --dir . -O inline=false --runs 1").exits(0);
    assert_eq!(sandbox.read("log"), "old");

    std::fs::File::create(sandbox.path("large")).unwrap().set_len(1 << 30).unwrap();
    sandbox.vm("compare tests/modules/appends.wat --dir . -O inline=false").exits(1).says("too large to copy");
}

#[test]
fn what_cannot_be_compared_is_explained() {
    let sandbox = Sandbox::new();
    sandbox.vm("compare programs/hello.bc").exits(2).says("name the options");
    sandbox.vm("compare programs/hello.bc -O colour=red").exits(2).says("no option `colour`");
    sandbox.vm("compare missing.bc -O inline=false").exits(1).says("missing.bc");
    sandbox.vm("compare programs/fib.bc --crash-in interp -O inline=false").exits(1).says("with and without");
}

fn against_100_ms(milliseconds: &[u64]) -> Ratios {
    let with: Vec<Duration> = milliseconds.iter().copied().map(Duration::from_millis).collect();
    Ratios::new(&vec![Duration::from_millis(100); with.len()], &with)
}

#[test]
fn the_spread_and_the_median_are_those_of_the_pairs() {
    let ratios = against_100_ms(&[200, 25, 100, 50]);
    assert_eq!([ratios.lowest(), ratios.median(), ratios.highest()], [0.25, 0.75, 2.0]);
}

#[test]
fn a_side_must_win_more_pairs_than_chance_explains() {
    assert_eq!(against_100_ms(&[99; 5]).judge(), Judgement::Unclear);
    assert_eq!(against_100_ms(&[99; 6]).judge(), Judgement::Faster);
    assert_eq!(against_100_ms(&[100; 9]).judge(), Judgement::Unclear);
    assert_eq!(against_100_ms(&[1, 101, 101, 101, 101, 101, 101, 101, 101]).judge(), Judgement::Slower);
    assert_eq!(against_100_ms(&[1, 1, 101, 101, 101, 101, 101, 101, 101]).judge(), Judgement::Unclear);
}
