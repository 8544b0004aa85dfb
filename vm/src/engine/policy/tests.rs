use super::*;
use crate::engine::history::CurrentBody;
use reprise_abi::Level;
use std::ops::Range;
use std::sync::LazyLock;

static TUNING: LazyLock<Tuning> = LazyLock::new(Tuning::default);

const SIZE: u64 = 20;
const LOOP: Entrance = Entrance::Loop(Bci(7));

fn auto() -> Policy<'static> {
    Policy { tuning: &TUNING, tier: Tier::Auto, stress: false, shares_core: false }
}

/// The heat at which a method of [`SIZE`] is compiled.
fn price() -> u64 {
    u64::from(TUNING.compile_heat) + SIZE * u64::from(TUNING.compile_heat_per_size)
}

fn facts(history: &History, heat: u64, calls: u32) -> Facts<'_> {
    Facts { size: SIZE, activity: Activity { heat, calls }, history }
}

fn with_body(entrance: Entrance, level: Level) -> History {
    let mut history = History::default();
    history.bodies.insert(entrance, CurrentBody { number: 0, address: 0, level, failed_guards: 0 });
    history
}

#[test]
fn a_method_is_compiled_when_its_heat_pays_for_it() {
    let fresh = History::default();
    assert_eq!(auto().hot_body(facts(&fresh, price() - 1, 1000), Tick::Onward), None);
    assert_eq!(auto().hot_body(facts(&fresh, price(), 1000), Tick::Onward), Some(Entrance::Call));
    assert_eq!(auto().hot_body(Facts { size: SIZE + 1, ..facts(&fresh, price(), 1000) }, Tick::Onward), None);
}

#[test]
fn on_one_core_a_method_stays_longer_in_baseline_code_but_not_in_the_interpreter() {
    let policy = Policy { shares_core: true, ..auto() };
    let fresh = History::default();
    let in_baseline = |heat| facts(&fresh, heat, 1000);
    let dearer = price() * u64::from(TUNING.one_core_factor);
    assert_eq!(policy.hot_body(in_baseline(dearer - 1), Tick::Onward), None);
    assert_eq!(policy.hot_body(in_baseline(dearer), Tick::Onward), Some(Entrance::Call));
    let policy = Policy { tuning: &Tuning { baseline: false, ..Tuning::default() }, ..policy };
    assert_eq!(policy.hot_body(facts(&fresh, price(), 1000), Tick::Onward), Some(Entrance::Call));
}

#[test]
fn heat_that_has_bought_a_body_buys_no_other() {
    let history = History { settled: Activity { heat: price(), calls: 1 }, ..with_body(LOOP, Level::Hot) };
    assert_eq!(auto().hot_body(facts(&history, 2 * price() - 1, 1), Tick::Loop(Bci(9))), None);
    assert_eq!(auto().hot_body(facts(&history, 2 * price(), 1), Tick::Loop(Bci(9))), Some(Entrance::Loop(Bci(9))));
}

#[test]
fn nothing_is_asked_for_twice_or_in_vain_or_in_a_fixed_tier() {
    let queued = History { queued: [LOOP].into(), ..History::default() };
    let given_up = History { given_up: true, ..History::default() };
    for history in [queued, given_up, with_body(Entrance::Call, Level::Hot)] {
        assert_eq!(auto().hot_body(facts(&history, price(), 1000), Tick::Onward), None);
    }
    for tier in [Tier::Interp, Tier::Warm, Tier::Profiling, Tier::Hot] {
        let policy = Policy { tier, ..auto() };
        assert_eq!(policy.hot_body(facts(&History::default(), price(), 1000), Tick::Onward), None);
        assert_eq!(policy.tick_mask(), u32::MAX);
    }
}

#[test]
fn a_long_call_gets_an_osr_body_at_its_next_back_edge() {
    let fresh = History::default();
    let long = u64::from(TUNING.osr_heat) + 1;
    for method in [facts(&fresh, price(), 1), facts(&fresh, 3 * long, 3)] {
        assert_eq!(auto().hot_body(method, Tick::Onward), None);
        assert_eq!(auto().hot_body(method, Tick::Loop(Bci(7))), Some(LOOP));
    }
    assert_eq!(auto().hot_body(facts(&fresh, 3 * long, 4), Tick::Loop(Bci(7))), Some(Entrance::Call));
}

#[test]
fn a_huge_method_without_a_loop_is_compiled_for_calls() {
    let fresh = History::default();
    let size = 2 * u64::from(TUNING.osr_heat);
    let method = Facts { size, ..facts(&fresh, 10_000 * size, 10_000) };
    assert_eq!(auto().hot_body(method, Tick::Onward), Some(Entrance::Call));
}

#[test]
fn osr_bodies_first_stop_speculating_and_then_stop_coming() {
    let after = |osr_compilations| History { osr_compilations, ..History::default() };
    assert!(auto().may_speculate(&after(TUNING.osr_limit), LOOP));
    assert!(!auto().may_speculate(&after(TUNING.osr_limit + 1), LOOP));
    assert!(auto().may_speculate(&after(TUNING.osr_limit + 1), Entrance::Call));
    let spent = after(2 * TUNING.osr_limit);
    assert_eq!(auto().hot_body(facts(&spent, price(), 1), Tick::Loop(Bci(7))), Some(Entrance::Call));
}

#[test]
fn osr_enters_the_outermost_loop_that_goes_round_often_and_has_no_body() {
    let often = TUNING.osr_outer_trips;
    let around =
        [(5, often), (3, often), (1, often - 1)].map(|(header, trips)| BackEdge { header: Bci(header), trips });
    assert_eq!(auto().osr_header(facts(&History::default(), 0, 1), Bci(7), &around), Bci(3));
    assert_eq!(auto().osr_header(facts(&with_body(Entrance::Loop(Bci(3)), Level::Hot), 0, 1), Bci(7), &around), Bci(5));
    assert_eq!(auto().osr_header(facts(&History::default(), 0, 2), Bci(7), &around), Bci(7));
}

#[test]
fn a_method_that_enters_by_osr_in_call_after_call_gets_a_body_for_calls() {
    let limit = TUNING.osr_entries;
    let history = History { osr_entries: limit, ..with_body(LOOP, Level::Hot) };
    assert_eq!(auto().after_osr_entry(facts(&history, 0, limit)), Some(Action::Optimise(Entrance::Call)));
    assert_eq!(auto().after_osr_entry(facts(&history, 0, limit - 1)), None);
}

#[test]
fn hot_calls_brings_a_hot_body_before_the_heat_does() {
    let policy = Policy { tuning: &Tuning { hot_calls: 100, ..Tuning::default() }, ..auto() };
    let history = with_body(Entrance::Call, Level::Profiling);
    assert_eq!(policy.hot_body(facts(&history, 1000, 99), Tick::Onward), None);
    assert_eq!(policy.hot_body(facts(&history, 1000, 100), Tick::Onward), Some(Entrance::Call));
}

#[test]
fn a_little_heat_buys_a_baseline_body_for_calls_or_for_a_long_call() {
    let little = u64::from(TUNING.baseline_heat) + SIZE * u64::from(TUNING.baseline_heat_per_size);
    let fresh = History::default();
    assert_eq!(auto().baseline_body(facts(&fresh, little - 1, 9), Tick::Onward), None);
    let queued = History { queued: [Entrance::Call].into(), ..History::default() };
    assert_eq!(auto().baseline_body(facts(&queued, little, 9), Tick::Onward), None);
    assert_eq!(auto().baseline_body(facts(&fresh, little, 9), Tick::Loop(Bci(7))), Some(Entrance::Call));
    assert_eq!(auto().baseline_body(facts(&fresh, little, 1), Tick::Loop(Bci(7))), Some(LOOP));

    let called = History { heat_at_baseline: little, ..with_body(Entrance::Call, Level::Profiling) };
    assert_eq!(auto().baseline_body(facts(&called, 2 * little - 1, 9), Tick::Loop(Bci(7))), None);
    assert_eq!(auto().baseline_body(facts(&called, 2 * little, 9), Tick::Loop(Bci(7))), Some(LOOP));
}

#[test]
fn baseline_code_gives_way_to_a_hot_body() {
    let much = price();
    let history = with_body(Entrance::Call, Level::Profiling);
    assert_eq!(auto().hot_body(facts(&history, much - 1, 1000), Tick::Onward), None);
    assert_eq!(auto().hot_body(facts(&history, much, 1000), Tick::Onward), Some(Entrance::Call));
}

#[test]
fn a_body_becomes_invalid_once_and_recompilation_ends() {
    let limit = TUNING.deopt_limit;
    assert_eq!([limit - 1, limit, limit + 1].map(|failures| auto().invalidates(failures)), [false, true, false]);
    let fresh = History::default();
    assert_eq!(auto().after_failed_guard(&fresh, LOOP, limit), Some(Action::Baseline(LOOP)));
    assert_eq!(auto().after_failed_guard(&fresh, LOOP, limit + 1), None);
    let given_up = History { given_up: true, ..fresh };
    assert_eq!(auto().after_failed_guard(&given_up, LOOP, limit + 1), Some(Action::Retire(LOOP)));
    let after = |invalidations| History { invalidations, ..History::default() };
    assert!(auto().may_speculate(&after(TUNING.recompile_limit - 1), Entrance::Call));
    assert!(!auto().may_speculate(&after(TUNING.recompile_limit), Entrance::Call));
}

#[test]
fn a_refusal_matters_after_much_more_heat_or_in_a_forced_tier() {
    let much = u64::from(TUNING.refusal_heat);
    assert!(!auto().refusal_matters(much - 1));
    assert!(auto().refusal_matters(much));
    assert!(Policy { tier: Tier::Warm, ..auto() }.refusal_matters(0));
}

#[test]
fn a_call_whose_osr_bodies_come_too_late_waits_for_one_that_leaves_nothing_out() {
    let is_awaited = |requests: &[(u32, Range<u32>)]| {
        let mut history = History::default();
        for (call, this_loop) in requests {
            history.ask_for_osr(*call, Bci(this_loop.start)..Bci(this_loop.end));
        }
        assert!(!auto().waits_for_osr(&history, Entrance::Call));
        assert_ne!(auto().waits_for_osr(&history, LOOP), auto().may_speculate(&history, LOOP));
        auto().waits_for_osr(&history, LOOP)
    };
    assert!(is_awaited(&[(1, 0..5), (1, 5..10), (1, 30..35)]));
    assert!(!is_awaited(&[(1, 0..5), (1, 5..10)]));
    assert!(!is_awaited(&[(1, 0..5), (1, 5..10), (2, 30..35)]), "a later call may yet enter those bodies");
    assert!(!is_awaited(&[(1, 0..90), (1, 5..80), (1, 30..70)]), "the first two loops have not ended");
}
