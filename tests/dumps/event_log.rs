//! The log of the JIT's events and of collections: in dumps, and under `--verbose`.

use crate::common::sharing::{counter, stat};
use crate::common::{Sandbox, Xml};

/// Calls `work` through a table, and then takes a switch. Both change their ways at 60,000.
const FICKLE: &str = "
type Step(i32) -> i32
table steps = up, down

method up(n: i32) -> i32
    n = add n, 1
    ret n

method down(n: i32) -> i32
    n = sub n, 1
    ret n

method main()
    local n: i32, sum: i32
again:
    late = ge n, 60000
    sum = call_indirect steps[late](sum) as Step
    n = add n, 1
    more = lt n, 60100
    br_if more, again
    call print_i32(sum)
";

fn dump_at_end(sandbox: &Sandbox, run: &str) -> Xml {
    sandbox.vm(&format!("run {run} --sync --dump events=vmstop")).exits(0);
    sandbox.dump()
}

/// An attribute of each entry of this kind.
fn of_kind(dump: &Xml, kind: &str, attribute: &str) -> Vec<String> {
    let entries = dump.all("entry", "kind").into_iter().zip(dump.all("entry", attribute));
    entries.filter(|(other, _)| other == kind).map(|(_, value)| value).collect()
}

#[test]
fn a_dump_tells_the_story_of_a_failed_speculation_in_order() {
    let dump = dump_at_end(&Sandbox::new(), "programs/surprise.bc");
    let mut kinds = dump.all("entry", "kind").into_iter();
    let story =
        "interpreted queued compiling installed osr-entry guard-failed invalidated queued installed replaced osr-entry";
    for wanted in story.split(' ') {
        assert!(kinds.any(|kind| kind == wanted), "no {wanted} in its turn in {:?}", dump.all("entry", "kind"));
    }
    let guard =
        ["method", "bci", "source", "reason", "count"].map(|name| of_kind(&dump, "guard-failed", name).concat());
    assert_eq!(guard, ["Shop.price", "3", "programs/surprise.bc:13", "unseen-block", "50"]);
    assert_eq!(of_kind(&dump, "invalidated", "body"), of_kind(&dump, "guard-failed", "body"));

    let mut times = dump.all("entry", "time");
    times.push(dump.first("log", "now"));
    assert!(times.iter().map(|time| time.parse::<u64>().unwrap()).is_sorted(), "{times:?}");
    assert_eq!(dump.first("log", "missing"), "0");
}

#[test]
fn a_failed_guard_says_which_callee_it_met() {
    let sandbox = Sandbox::new();
    sandbox.write("a.bc", FICKLE);
    assert_eq!(of_kind(&dump_at_end(&sandbox, "a.bc"), "guard-failed", "callee"), ["down"]);
    sandbox.vm("run a.bc --sync --verbose").exits(0).says("unseen-target in main at 1 (a.bc:17): down");
}

#[test]
fn a_failed_guard_says_which_case_it_met_in_an_inlined_method() {
    let arm = "n = mul n, 3\nn = add n, 1\n".repeat(5);
    let program = format!(
        "method pick(n: i32, case: i32) -> i32\nbr_table case, usual, other, odd\nother:\n{arm}odd:\n{arm}usual:\nret n\n\
         method main()\nlocal n: i32, sum: i32\nagain:\nlate = ge n, 60000\ncase = mul late, 2\nx = call pick(n, case)\n\
         sum = add sum, x\nn = add n, 1\nmore = lt n, 60010\nbr_if more, again\ncall print_i32(sum)"
    );
    let sandbox = Sandbox::new();
    sandbox.write("a.bc", program);
    let dump = dump_at_end(&sandbox, "a.bc --compile-only main -O inline-tiny=40");
    let guard = ["method", "case", "count"].map(|name| of_kind(&dump, "guard-failed", name).concat());
    assert_eq!(guard, ["pick", "2", "10"]);
}

#[test]
fn the_log_is_bounded_and_keeps_the_latest() {
    let kinds = |dump: &Xml| dump.all("entry", "kind").into_iter().filter(|kind| kind != "interpreted").collect();
    let whole: Vec<String> = kinds(&dump_at_end(&Sandbox::new(), "programs/chain.bc --tier warm"));
    let cut = dump_at_end(&Sandbox::new(), "programs/chain.bc --tier warm -O log-size=5");
    assert_eq!(kinds(&cut), whole[whole.len() - 5..]);
    assert_eq!(cut.first("log", "missing"), (whole.len() - 5).to_string());
}

#[test]
fn a_crash_in_the_compiler_is_the_last_event_of_its_dump() {
    let sandbox = Sandbox::new();
    sandbox.vm("run programs/fib.bc --tier warm --crash-in regalloc:Fib.fib").dies_by(libc::SIGSEGV);
    let dump = sandbox.dump();
    let last = ["kind", "method", "level", "thread"].map(|name| dump.all("entry", name).pop().unwrap());
    assert_eq!(last, ["compiling", "Fib.fib", "warm", &dump.first("event", "thread")]);
    sandbox.vm(&format!("view {}", dump.name)).prints("begins: warm code for Fib.fib");
}

#[test]
fn a_refusal_is_logged_with_its_reason() {
    let dump = dump_at_end(&Sandbox::new(), "programs/fib.bc 5 --tier warm -O compile-size=5");
    assert_eq!(of_kind(&dump, "refused", "reason"), ["too-large"; 2]);
    assert_eq!(of_kind(&dump, "refused", "method"), ["main", "Fib.fib"]);
}

#[test]
fn verbose_lines_have_times_and_repeats_are_counted_to_the_end() {
    for (options, rest) in [("deopt-limit=50", "49"), ("deopt-limit=1000000", "74999")] {
        let run = Sandbox::new().vm(&format!("run programs/surprise.bc --sync --verbose -O {options}")).exits(0);
        let time = |line: &str| line.strip_prefix("vm:").unwrap().split_once(" ms ").unwrap().0.trim().parse().unwrap();
        assert!(run.stderr.lines().map(time).is_sorted_by(|a: &f64, b| a <= b), "{}", run.stderr);
        let deopts: Vec<&str> = run.stderr.lines().filter(|line| line.contains("deopt:")).collect();
        let [first, repeats] = deopts[..] else { panic!("{}", run.stderr) };
        assert!(first.ends_with("in Shop.price at 3 (programs/surprise.bc:13)"), "{first}");
        assert!(repeats.ends_with(&format!(":13), {rest} more times")), "{repeats}");
    }
}

#[test]
fn thousands_of_collections_push_out_no_event_of_the_jit() {
    let sandbox = Sandbox::new();
    let dump = dump_at_end(&sandbox, "programs/list.bc 100000 -O collect-every=40 --stats stats.json");
    assert_eq!(dump.first("log", "missing"), "0");
    assert!(!of_kind(&dump, "installed", "body").is_empty());

    let total = counter(&sandbox.read("stats.json"), "collections");
    assert!(total > 2000, "{total}");
    let numbers: Vec<String> = (total - 255..=total).map(|number| number.to_string()).collect();
    assert_eq!(dump.all("collection", "number"), numbers);
    assert_eq!(dump.first("collections", "missing"), (total - 256).to_string());
    sandbox.vm(&format!("view {}", dump.name)).exits(0).prints(&format!("Collections: {total}, the last at"));
}

#[test]
fn the_log_the_verbose_lines_and_the_statistics_agree_on_collections() {
    let sandbox = Sandbox::new();
    let run =
        sandbox.vm("run programs/list.bc 100 -O collect-every=10 --verbose --stats - --dump events=vmstop").exits(0);
    let dump = sandbox.dump();
    let [kinds, before, after] = ["kind", "before", "after"].map(|name| dump.all("collection", name));
    assert_eq!(kinds, ["young", "full"].repeat(10));
    for index in 0..kinds.len() {
        let line =
            format!("collection {}: {}, {} bytes to {}, in ", index + 1, kinds[index], before[index], after[index]);
        assert!(run.stderr.contains(&line), "no `{line}` in {}", run.stderr);
    }
    // The list has 12 bytes, and each node 16.
    assert_eq!(after[0], (12 + 8 * 16).to_string());
    assert_eq!(stat(&run, "allocated_bytes"), 12 + 100 * 16);
    assert_eq!([stat(&run, "collections"), stat(&run, "full_collections")], [20, 10]);
    let pauses = dump.all("collection", "pause").into_iter().map(|pause| pause.parse::<u64>().unwrap());
    assert_eq!(pauses.max().unwrap() / 1000, stat(&run, "longest_pause_microseconds"));
}

#[test]
fn a_run_without_collections_has_none_in_its_dump() {
    assert!(dump_at_end(&Sandbox::new(), "programs/list.bc 100").all("collections", "missing").is_empty());
}
