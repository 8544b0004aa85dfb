//! The baseline tier: its way up to hot code and back, and its dumps.

use crate::common::Sandbox;
use libc::SIGSEGV;

fn stats(line: &str) -> impl Fn(&str) -> u64 + use<> {
    let sandbox = Sandbox::new();
    sandbox.vm(&format!("run --sync --stats stats.json {line}")).exits(0);
    let stats: serde_json::Value = serde_json::from_str(&sandbox.read("stats.json")).unwrap();
    move |name: &str| stats[name].as_u64().unwrap()
}

#[test]
fn a_long_loop_goes_through_baseline_code_into_a_hot_body() {
    let sandbox = Sandbox::new();
    let program = "method main()\nlocal n: i32, sum: i32\nagain:\nsum = add sum, n\nn = add n, 1\n\
                   more = lt n, 60000\nbr_if more, again\ncall print_i32(sum)";
    let run = sandbox.write("sum.bc", program).vm("run sum.bc --sync --verbose --stats stats.json").exits(0);
    run.prints("1799970000").says("#1 profiling main (OSR at 0)").says("#2 hot main (OSR at 0): body 1 replaces 0");
    let stats: serde_json::Value = serde_json::from_str(&sandbox.read("stats.json")).unwrap();
    assert_eq!([&stats["osr_entries"], &stats["deoptimisations"]], [2, 0]);
}

#[test]
fn a_dump_recompiles_baseline_bodies_to_the_same_bytes() {
    let sandbox = Sandbox::new();
    let run = sandbox.vm("run programs/hello.bc --tier profiling --crash-in host:main --dump frames=2");
    run.dies_by(SIGSEGV).says("recompiled main (profiling): identical");
    assert_eq!(sandbox.dump().all("pass", "name"), ["bytecode", "disassembly"]);
    sandbox.vm(&format!("replay {}", sandbox.dumps()[0])).exits(0);
}

#[test]
fn every_method_goes_through_baseline_code() {
    for flags in ["", "-O count-operations=true", "--trace-methods Fib.fib", "--crash-in regalloc:main"] {
        assert_eq!(stats(&format!("programs/fib.bc {flags} -- 18"))("baseline_bodies"), 1, "{flags}");
    }
    for program in ["vectors", "exceptions", "tail-calls"] {
        let stats = stats(&format!("programs/{program}.bc -O baseline-heat=0,baseline-heat-per-size=0,tick-period=1"));
        assert!(stats("baseline_bodies") > 0, "{program}");
        assert_eq!(stats("profiling_bodies"), stats("baseline_bodies"), "{program}");
    }
    for flags in ["-O baseline=false", "--stress"] {
        assert_eq!(stats(&format!("programs/fib.bc {flags} -- 20"))("profiling_bodies"), 0, "{flags}");
    }
}

#[test]
fn a_planted_crash_leaves_the_way_up_the_tiers_as_it_is() {
    let sandbox = Sandbox::new();
    let run = sandbox.vm("run programs/fib.bc --sync --verbose --crash-in Fib.fib");
    run.dies_by(SIGSEGV).says("bytes, baseline in").says("recompiled Fib.fib (profiling): identical");
}

#[test]
fn hot_calls_hastens_the_hot_body() {
    assert_eq!(stats("programs/fib.bc -- 15")("hot_bodies"), 0);
    assert_eq!(stats("programs/fib.bc -O hot-calls=100 -- 15")("hot_bodies"), 1);
}

#[test]
fn what_follows_a_call_with_a_handler_earns_heat_too() {
    let work = "sum = mul sum, 3\n".repeat(300);
    let program = format!(
        "method same(x: i32) -> i32\nret x\nmethod main()\nlocal n: i32, sum: i32\nagain:\n\
         sum = call same(sum) catch failed\n{work}n = add n, 1\nmore = lt n, 4000\nbr_if more, again\nret\n\
         failed:\ncatch_all\nret"
    );
    Sandbox::new().write("p.bc", program).vm("run p.bc --sync --verbose").exits(0).says("hot main (OSR at 0)");
}
