//! A pass's name is also an option of `-O`, a place of `--crash-in` and a stage in traces and verdicts. If something else
//! had that name, the pass would silently take it over. So such a pass does not compile.
//!
//! All of this runs at compile time, where there are no iterators.

use super::rule::CONDITIONS;
use crate::tuning::Tuning;
use reprise_jit::PASSES;
use reprise_jit::tuning::{BackendOptions, PassOptions};

const PLACES_AND_STAGES: &[&str] = &[
    "allocator-log",
    "baseline",
    "body",
    "build",
    "bytecode",
    "constant-phis",
    "deopt",
    "disassembly",
    "dump",
    "egraph",
    "emit",
    "host",
    "ilgen",
    "inlined",
    "install",
    "interp",
    "lower",
    "optimize",
    "osr",
    "plan",
    "profile",
    "regalloc",
    "stack-maps",
    "unreachable-code",
];

const _: () = {
    let mut names = [""; PASSES.len()];
    let mut index = 0;
    while index < PASSES.len() {
        let name = PASSES[index].name;
        assert!(!is_taken(name), "a pass has the name of an option or of a step of the compiler: give it another");
        assert!(!is_among(name, &names), "two passes have one name");
        names[index] = name;
        index += 1;
    }
};

const fn is_taken(name: &str) -> bool {
    is_among(name, BackendOptions::FIELDS)
        || is_among(name, PassOptions::FIELDS)
        || is_among(name, Tuning::FIELDS)
        || is_among(name, &CONDITIONS)
        || is_among(name, PLACES_AND_STAGES)
}

const fn is_among(name: &str, mut names: &[&str]) -> bool {
    while let [first, rest @ ..] = names {
        if is_same_name(name.as_bytes(), first.as_bytes()) {
            return true;
        }
        names = rest;
    }
    false
}

/// `-O` takes `-` and `_` for one another.
const fn is_same_name(a: &[u8], b: &[u8]) -> bool {
    match (a, b) {
        ([b'-' | b'_', a @ ..], [b'-' | b'_', b @ ..]) => is_same_name(a, b),
        ([first_of_a, a @ ..], [first_of_b, b @ ..]) => *first_of_a == *first_of_b && is_same_name(a, b),
        _ => a.is_empty() && b.is_empty(),
    }
}

#[test]
fn the_names_of_all_other_things_are_taken() {
    use reprise_jit::fault::Place;
    use strum::IntoEnumIterator;

    for name in ["licm", "verify", "hot-calls", "methods", "egraph"] {
        assert!(is_taken(name), "{name}");
    }
    for place in Place::iter().filter(|place| !matches!(place, Place::Inline | Place::Pass(_))) {
        assert!(is_taken(&place.to_string()), "{place}");
    }
    assert!(!is_taken("hoist") && !is_taken("lic") && !is_taken("licm-too"));
}
