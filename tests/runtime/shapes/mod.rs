//! No shape of method makes the compiler's cost run away.

mod generate;

use crate::common::Sandbox;
use generate::{SHAPES, program};
use reprise_dump::format::Dump;

/// Runs a method of this shape compiled, and returns what the trace says of Cranelift's optimiser.
#[track_caller]
fn verdict(name: &str, size: usize) -> String {
    let (_, shape) = SHAPES.into_iter().find(|&(other, _)| other == name).unwrap();
    let sandbox = Sandbox::new();
    sandbox.write("shape.bc", program(&shape(size)));
    let expected = sandbox.vm("run shape.bc --tier interp").exits(0).stdout;
    let dump = "--dump events=vmstop,methods=f,trace=brief";
    let run = sandbox.vm(&format!("run shape.bc --tier hot --stats - {dump}")).exits(0);
    assert_eq!(run.says("\"methods_interpreted\": 0").stdout, expected, "{name}");
    let dump = sandbox.dump();
    assert_eq!(dump.results(), ["identical"]);
    assert_eq!(dump.first("decision", "action"), "egraph");
    dump.first("decision", "reason")
}

#[test]
fn a_small_method_of_any_shape_is_optimised() {
    for (name, _) in SHAPES {
        assert_eq!(verdict(name, 100), "opt-level", "{name}");
    }
}

#[test]
fn a_costly_method_is_compiled_frugally() {
    assert_eq!(verdict("live", 1000), "too-many-live");
    assert_eq!(verdict("calls", 2000), "too-many-live");
    assert_eq!(verdict("nest", 1000), "loops-too-deep");
    assert_eq!(verdict("checks", 7000), "too-many-blocks");
}

#[test]
fn what_the_optimiser_makes_is_not_used_if_it_keeps_too_many_values_live() {
    for name in ["repeats", "invariants"] {
        let (_, shape) = SHAPES.into_iter().find(|&(other, _)| other == name).unwrap();
        for (size, is_used) in [(100, true), (1000, false)] {
            let sandbox = Sandbox::new();
            let run = sandbox.write("shape.bc", program(&shape(size))).vm("run shape.bc --tier hot --trace-jit f");
            assert_eq!(!run.exits(0).stderr.contains("; not used: it keeps more values live"), is_used, "{name}");
        }
        assert_eq!(verdict(name, 1000), "opt-level");
    }
}

#[test]
fn the_clif_that_the_reducer_examines_is_also_made_without_the_optimiser_then() {
    let (_, repeats) = SHAPES.into_iter().find(|&(name, _)| name == "repeats").unwrap();
    for (size, is_used) in [(100, true), (1000, false)] {
        let sandbox = Sandbox::new();
        sandbox.write("shape.bc", program(&repeats(size)));
        sandbox.vm("run shape.bc --tier hot --dump events=vmstop,methods=f,trace=brief,file=f.xml").exits(0);
        let dump = Dump::open(&sandbox.path("f.xml")).unwrap();
        let request = dump.compilation(dump.requests().next().unwrap()).unwrap().request;
        let clif = reprise_jit::preview_clif(&request).unwrap();
        let made = clif.lowered.to_string().matches("imul").count();
        let kept = clif.optimised.to_string().matches("imul").count();
        assert_eq!(kept < made, is_used, "{kept} of {made} products");
    }
}

#[test]
fn a_switch_of_many_cases_with_registers_of_their_own_is_optimised_when_few_cases_run() {
    const CASES: usize = 2560;
    let labels: Vec<String> = (0..CASES).map(|case| format!("L{case}")).collect();
    let arm = |case: usize| {
        let temporaries: String =
            (0..20).map(|k| format!("t{case}_{k} = add x, {k}\nx = xor x, t{case}_{k}\n")).collect();
        format!("L{case}:\nc = gt x, i\nbr_if c, end\n{temporaries}br_if c, end\nx = add x, 1\nbr end\n")
    };
    let code = format!("c = to_i32 i\nc = and c, 7\nbr_table c, {}\n", labels.join(", "));
    let sandbox = Sandbox::new();
    sandbox.write("switch.bc", program(&(code + &(0..CASES).map(arm).collect::<String>())));
    let eager = "--sync -O tick-period=1,compile-heat=100,compile-heat-per-size=0,baseline=false";
    let run = sandbox.vm(&format!("run switch.bc {eager} --dump events=vmstop,methods=f,trace=brief")).exits(0);
    assert_eq!(run.stdout, sandbox.vm("run switch.bc --tier interp").stdout);
    assert_eq!(sandbox.dump().first("decision", "reason"), "opt-level");
}
