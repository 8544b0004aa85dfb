//! Seeded random programs do the same in every tier, under stress, and after a trip through the printer.

#[path = "../common/mod.rs"]
mod common;
mod generator;
mod leaving;

use common::Sandbox;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use std::cell::{Cell, RefCell};

/// Thresholds that a short run crosses, so that it has profiling bodies, speculation and recompilation too.
const EAGER: &str = "--sync -O tick-period=2,compile-heat=300,compile-heat-per-size=1,profiling-size=999,hot-calls=8 \
                     -O profiling-period=4,deopt-limit=2,prune-size=0,osr-heat=500,baseline=false";

/// With these too, a run goes through baseline bodies on its way up, and back to them.
const BASELINE: &str = "-O baseline=true,baseline-heat=30,baseline-heat-per-size=0";

#[test]
fn all_tiers_agree() {
    let seed = std::env::var("REPRISE_SEED").map_or(1, |seed| seed.parse().unwrap());
    let (cases, rng_seed) = (80, RngSeed::Fixed(seed));
    let config = ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() };
    let counted = ["osr_entries", "deoptimisations", "inlined_calls", "profiling_bodies", "baseline_bodies"]
        .map(|name| (name, Cell::new(0)));
    let endings = [Cell::new(0), Cell::new(0)];

    let passes = RefCell::new(reprise_jit::PASSES.iter().cycle());

    let agreement = TestRunner::new(config).run(&generator::program(), |program| {
        let sandbox = Sandbox::new();
        let expected = sandbox.write("random.bc", program.to_string()).vm("run random.bc --tier interp");
        prop_assert!(matches!(expected.status.code(), Some(0 | 3)), "{expected:?}");
        endings[usize::from(expected.status.success())].update(|count| count + 1);
        // No pass may count on another. Each program goes without a different one.
        let without_a_pass = format!("{EAGER} -O {}=false", passes.borrow_mut().next().unwrap().name);
        let frugal = format!("{EAGER} -O frugal-blocks=0,fixed-context=false");
        let baseline = format!("{EAGER} {BASELINE}");
        let forced = ["--tier warm", "--tier profiling", "--tier hot", "--stress"];
        for flags in forced.into_iter().chain([EAGER, &without_a_pass, &frugal, &baseline]) {
            let run = sandbox.vm(&format!("run random.bc -O verify=true --stats stats.json {flags}"));
            prop_assert_eq!(
                (run.status, &run.stdout, &run.stderr),
                (expected.status, &expected.stdout, &expected.stderr),
                "{}",
                flags
            );
            let stats: serde_json::Value = serde_json::from_str(&sandbox.read("stats.json")).unwrap();
            counted.iter().for_each(|(name, total)| total.update(|total| total + stats[name].as_u64().unwrap()));
        }
        sandbox.vm("import random.bc -o printed.bc").exits(0);
        let run = sandbox.vm(&format!("run printed.bc {EAGER} --dump events=vmstop,methods=*,trace=none"));
        prop_assert_eq!(run.stdout, expected.stdout);
        let dump = sandbox.dump();
        prop_assert!(dump.results().iter().all(|result| result == "identical"));
        let replay = sandbox.vm(&format!("replay {}", dump.name));
        prop_assert!(dump.results().is_empty() || replay.status.success(), "{replay:?}");
        Ok(())
    });
    agreement.unwrap_or_else(|failure| panic!("{failure}"));

    let [trapped, finished] = endings.map(Cell::into_inner);
    assert!(trapped > 0 && finished > cases / 2, "{trapped} trapped and {finished} finished");
    counted.into_iter().for_each(|(name, total)| assert!(total.get() > cases.into(), "only {total:?} {name}"));
}
