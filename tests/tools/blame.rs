//! `vm bisect` and `vm reduce` name the same step for the same bug.

use crate::common::Sandbox;
use reprise_jit::fault::Miscompile;

const PROGRAM: &str = "programs/surprise.bc";
const ARGUMENTS: &str = "-- 60000";

/// The step that both tools name for the run.
#[track_caller]
fn agreed_step(run: &str) -> String {
    let [by_bisect, by_reduce] = ["bisect", "reduce -o case.bc"].map(|tool| {
        let printed = Sandbox::new().vm(&format!("{tool} {run}")).exits(0).stdout;
        let (_, step) = printed.rsplit_once(", in step ").unwrap_or_else(|| panic!("{tool} {run}:\n{printed}"));
        step.trim().to_owned()
    });
    assert_eq!(by_bisect, by_reduce, "{run}");
    by_bisect
}

#[test]
fn each_kind_of_miscompile_is_blamed_on_the_step_that_it_is_planted_in() {
    for place in Miscompile::places() {
        let (method, step) = match place {
            Miscompile::Ilgen => ("Shop.price", "build"),
            Miscompile::Inline => ("Shop.order", "inline"),
            Miscompile::Guard | Miscompile::Deopt => ("Shop.price", "prune"),
            Miscompile::Clif => ("Shop.price", "ilgen"),
            Miscompile::Optimize => ("Shop.price", "egraph"),
            Miscompile::Emit => ("Shop.price", "back-end"),
            // They need a program with `objects`, and are tested there.
            Miscompile::StackMap | Miscompile::Barrier => continue,
            Miscompile::Hidden(_) | Miscompile::IlgenAt(_) | Miscompile::ClifAt(_) | Miscompile::OptimizeAt(_) => {
                unreachable!("it is not about a whole method")
            }
        };
        let run = format!("{PROGRAM} -O baseline=false --miscompile-in {place}:{method} {ARGUMENTS}");
        assert_eq!(agreed_step(&run), step, "{place}");
    }
}
