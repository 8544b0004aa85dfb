//! `vm passes` and `vm opt`.

use crate::common::Sandbox;

/// It traps if it is run, and its profile says that `rare` never was.
const PROGRAM: &str = "
method twice(n: i64) -> i64
    n = add n, n
    ret n

method main(n: i64) -> i64
    profile 100 calls
    six = call twice(3)
    is_zero = eq n, 0
    br_if is_zero, rare
    profile 100 not_taken
    ret six
rare:
    n = mul n, n
    n = mul n, n
    n = mul n, n
    n = mul n, n
    n = mul n, n
    n = mul n, n
    unreachable
";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("p.bc", PROGRAM);
    sandbox
}

#[test]
fn each_listed_pass_has_a_listing_and_can_be_left_out() {
    let sandbox = sandbox();
    let list = sandbox.vm("passes").exits(0).stdout;
    let names: Vec<&str> = list.lines().map(|line| line.split(' ').next().unwrap()).collect();
    let listed = |flags: &str| -> Vec<String> {
        let trace = sandbox.vm(&format!("opt p.bc --methods main --trace {flags}")).exits(0).stdout;
        trace.lines().filter_map(|line| Some(line.strip_prefix("; ---- after ")?.replace(" ----", ""))).collect()
    };
    assert!(names.contains(&"inline"), "{list}");
    assert_eq!(listed("")[1..], names);
    let without_each: Vec<String> = names.iter().map(|name| format!("-O {name}=false")).collect();
    assert_eq!(listed(&without_each.join(" ")), ["build"]);
}

#[test]
fn it_prints_each_method_after_the_passes_by_the_stated_profile() {
    let ir = sandbox().vm("opt p.bc").exits(0).prints("method twice, hot").prints("method main, hot");
    let ir = ir.prints("ret 6").prints("deopt ").stdout;
    assert!(!ir.contains("call ") && !ir.contains("mul "), "{ir}");
}

#[test]
fn options_the_tier_and_the_pass_choose_what_is_shown() {
    let sandbox = sandbox();
    for flags in ["-O inline=false", "-O inline=false,methods=main", "--tier warm", "--after build", "--after prune"] {
        let ir = sandbox.vm(&format!("opt p.bc --methods main {flags}")).exits(0).prints("call twice(3)").stdout;
        assert_eq!(ir.matches("method ").count(), 1, "{ir}");
    }
    sandbox.vm("opt p.bc --methods main --after inline").exits(0).prints("add 3, 3");
    sandbox.vm("opt p.bc --decisions").exits(0).prints("inline twice in main at 0: tiny");
}

#[test]
fn the_stack_maps_follow_the_ir_of_a_method_that_has_any() {
    let sandbox = sandbox();
    let opt = sandbox.vm("opt programs/list.bc --methods List.append --tier warm").exits(0).stdout;
    let (_, maps) = opt.split_once("; ---- stack maps ----\n").unwrap();
    assert!(maps.contains("slot ") && maps.contains(" safepoint "), "{maps}");
    let trace = sandbox.vm("run programs/list.bc --tier warm --trace-jit List.append").exits(0).stderr;
    assert!(trace.contains(&maps.replace("; ", "")), "{maps}");
    assert!(!sandbox.vm("opt p.bc").exits(0).stdout.contains("stack maps"));
}

#[test]
fn a_wrong_choice_is_refused() {
    let sandbox = sandbox();
    sandbox.vm("opt p.bc --after colouring").exits(2).says("there is no pass `colouring`");
    sandbox.vm("opt p.bc --after fold -O fold=false").exits(2).says("is left out");
    sandbox.vm("opt p.bc --methods twise").exits(2).says("did you mean `twice`");
    sandbox.vm("opt missing.bc").exits(1).says("missing.bc");
}
