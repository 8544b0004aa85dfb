use super::*;
use crate::tier::Tier;
use reprise_bytecode::profile::{FrozenProfile, Key, ProfileKind};

/// Each kind of profile, two targets that share a bucket, and a divisor that changes only in its high half.
const PROGRAM: &str = "
    type Step(i32) -> i32
    table steps = up, down, up, up, twice
    method up(x: i32) -> i32
        x = add x, 1
        ret x
    method down(x: i32) -> i32
        x = sub x, 1
        ret x
    method first_filler()
        ret
    method second_filler()
        ret
    method twice(x: i32) -> i32
        x = mul x, 2
        ret x
    method main()
        local i: i32, x: i32
    again:
        which = remu i, 5
        br_table which, step, skip, step, odd, step
    odd:
        bit = and i, 1
        br_unless bit, step
        br skip
    step:
        x = call_indirect steps[which](x) as Step
    skip:
        five: i32 = 5
        fifth = div i, five
        wide = to_i64 fifth
        wide = shl wide, 32
        wide = or wide, 1
        wide = remu 7, wide
        i = add i, 1
        more = lt i, 1000
        br_if more, again";

/// The counters of every method after a run, and how many baseline bodies it made.
fn profiles(tier: Tier) -> (Vec<FrozenProfile>, usize) {
    let mut config = Config::default();
    config.tier = tier;
    let program = Arc::new(reprise_bytecode::text::parse(PROGRAM).unwrap());
    let runtime = Runtime::new(program.clone(), "test", config, Hosts::default()).unwrap();
    runtime.start(None).unwrap();
    runtime.call(program.entry().unwrap(), &[]).unwrap();
    let engine = &runtime.engine;
    let profiles = program.declarations().method_ids().map(|id| engine.method(id).frozen_profile()).collect();
    let bodies = (0..).map_while(|number| engine.catalog.body(number));
    (profiles, bodies.filter(|body| body.request.is_baseline()).count())
}

#[test]
fn baseline_code_counts_as_the_interpreter_does() {
    let (interpreted, _) = profiles(Tier::Interp);
    let (compiled, baseline_bodies) = profiles(Tier::Profiling);
    assert_eq!(compiled, interpreted);
    assert_eq!(baseline_bodies, 3);

    let divisors = compiled[5].iter().filter(|count| count.of.kind == ProfileKind::Divisor);
    let divisors: Vec<(Key, u32)> = divisors.map(|count| (count.of.key, count.times)).collect();
    assert_eq!(divisors, [(Key::Seen(5), 1000), (Key::Seen(199 << 32 | 1), 1000), (Key::Missed, 199)]);
}
