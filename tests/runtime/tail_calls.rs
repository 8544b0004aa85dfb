//! Tail calls, as far as the cases in `tests/cases/tail-calls` cannot show it.

use crate::common::Sandbox;

/// Three methods call each other in a ring, 30,000 times. Each has a loop for OSR and stress guards to act on, and a
/// branch that is first taken late.
fn ring() -> String {
    let method = |(name, next): (&str, &str)| {
        format!(
            "method {name}(left: i32, sum: i64) -> i64
                turns: i32 = 2
            again:
                sum = add sum, 1
                turns = sub turns, 1
                br_if turns, again
                br_unless left, done
                left = sub left, 1
                return_call {next}(left, sum)
            done:
                ret sum\n"
        )
    };
    let methods = [("a", "b"), ("b", "c"), ("c", "a")].map(method).concat();
    methods + "method main() -> i64\n sum = call a(30_000, 0)\n ret sum"
}

/// The stack has room for about a thousand frames.
#[test]
fn a_ring_of_tail_calls_takes_constant_stack_in_any_mix_of_tiers() {
    let sandbox = Sandbox::new();
    sandbox.write("ring.bc", ring());
    for compiled in ["a", "b", "a|b", "main", "main|b", "*"] {
        for flags in ["--tier warm", "--tier hot", "--sync", "--stress", "--tier hot -O stress=1"] {
            let run = sandbox.vm(&format!("run ring.bc -O stack=64 --compile-only '{compiled}' {flags}")).exits(0);
            assert_eq!(run.stdout, "60002\n", "{compiled} {flags}");
        }
    }
    sandbox.write("calls.bc", ring().replace("return_call", "sum = call"));
    sandbox.vm("run calls.bc -O stack=64").exits(3).says("call stack exhausted");
}

#[test]
fn a_trace_has_only_the_methods_that_are_still_active() {
    let sandbox = Sandbox::new();
    for flags in ["--tier interp", "--tier warm", "--tier hot", "--sync", "--stress"] {
        let run = sandbox.vm(&format!("run tests/cases/tail-calls/wrong-type.bc {flags}")).exits(3);
        let expected = "vm: trap: indirect call type mismatch\n    \
            at choose (tests/cases/tail-calls/wrong-type.bc:15)\n    \
            at main (tests/cases/tail-calls/wrong-type.bc:24)\n";
        assert_eq!(run.stderr, expected, "{flags}");
    }
}

#[test]
fn a_traced_method_ends_before_its_callee_begins() {
    let program = "
        method last(n: i32) -> i32
            ret n
        method first() -> i32
            return_call last(7)
        method main() -> i32
            n = call first()
            return_call last(n)";
    let sandbox = Sandbox::new();
    sandbox.write("p.bc", program);
    for tier in ["interp", "warm", "profiling", "hot"] {
        let trace = sandbox.vm(&format!("run p.bc --trace-methods '*' --tier {tier}")).exits(0).stderr;
        let expected = "> main()\n  > first()\n  < first makes a tail call\n  > last(7)\n  < last = 7\n\
            < main makes a tail call\n> last(7)\n< last = 7\n";
        assert_eq!(trace, expected, "{tier}");
    }
}

#[test]
fn a_tail_call_must_give_its_methods_results() {
    let program = "method other() -> i64\n ret 1\nmethod main() -> i32\n return_call other()";
    Sandbox::new().write("p.bc", program).vm("run p.bc").exits(1).says("a tail call must give this method's results");
}
