//! The programs that `vm fuzz` draws.

use reprise_bytecode::text;
use reprise_hunt::fuzz::specimen::{Source, draw, rng};

#[test]
fn programs_are_valid_and_print_as_they_parse() {
    for number in 1..=100 {
        let drawn = draw(Source::of(number), &mut rng(1, number));
        let text = drawn.unwrap_or_else(|unloadable| panic!("program {number}: {}", unloadable.problem));
        let printed_again = text::print(&text::parse(&text).unwrap()).to_string();
        assert!(printed_again.lines().eq(text.lines()), "program {number}");
    }
}

#[test]
fn the_seed_and_the_number_decide_the_program() {
    for source in (1..=8).map(Source::of) {
        let program = |seed, number| draw(source, &mut rng(seed, number)).unwrap();
        assert_eq!(program(1, 2), program(1, 2));
        assert_ne!(program(1, 2), program(1, 3));
        assert_ne!(program(1, 2), program(2, 2));
    }
}
