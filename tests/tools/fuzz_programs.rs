//! The programs that `vm fuzz` draws.

use reprise_bytecode::{Inst, text};
use reprise_hunt::fuzz::specimen::{Source, draw, rng};
use std::collections::BTreeSet;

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
fn the_generator_writes_every_operation_on_references() {
    let is_about_references = |mnemonic: &&str| {
        ["struct.", "array.", "ref.", "i31."].iter().any(|start| mnemonic.starts_with(start))
            || mnemonic.ends_with("_ref")
    };
    let mut missing: BTreeSet<&str> = Inst::mnemonics().filter(is_about_references).collect();
    for number in 1..=100 {
        let text = draw(Source::Generator { with_objects: true }, &mut rng(1, number)).unwrap();
        for word in text.split_whitespace() {
            missing.remove(word);
        }
    }
    assert!(missing.is_empty(), "{missing:?}");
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
