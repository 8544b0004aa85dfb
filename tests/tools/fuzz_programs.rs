//! The programs that `vm fuzz` draws.

use fastrand::Rng;
use reprise_bytecode::{BinaryOp, Inst, LoadOp, Operand, StoreOp, UnaryOp, VectorOp, text};
use reprise_hunt::fuzz::specimen::{self, Source, Specimen};
use reprise_hunt::fuzz::{is_near_heap_limit, swept_rows};
use reprise_vm::config::Config;
use std::collections::BTreeSet;

fn draw(source: &Source, seed: u64) -> Specimen {
    let drawn = specimen::draw(source, &mut Rng::with_seed(seed));
    drawn.unwrap_or_else(|unloadable| panic!("seed {seed}: {}", unloadable.problem))
}

#[test]
fn programs_are_valid_and_print_as_they_parse() {
    for number in 1..=100 {
        let text = draw(&Source::large(number), number).text;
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
        let text = draw(&Source::Generator { with_objects: true }, number).text;
        for word in text.split_whitespace() {
            missing.remove(word);
        }
    }
    assert!(missing.is_empty(), "{missing:?}");
}

#[test]
fn the_seed_decides_the_program() {
    for source in (1..=8).map(Source::large) {
        assert_eq!(draw(&source, 1).text, draw(&source, 1).text);
        assert_ne!(draw(&source, 1).text, draw(&source, 2).text);
    }
}

#[test]
fn every_instruction_that_goes_straight_on_is_swept() {
    let changes_control = |mnemonic: &&str| {
        ["br", "ret", "throw", "catch", "unreachable"].iter().any(|start| mnemonic.starts_with(start))
    };
    let rows = swept_rows();
    let swept: BTreeSet<&str> = rows.iter().map(|row| row.inst.mnemonic()).collect();
    let missing: Vec<&str> = Inst::mnemonics().filter(|name| !changes_control(name) && !swept.contains(name)).collect();
    assert!(missing.is_empty(), "{missing:?}");

    let count = |is_it: fn(&Inst) -> bool| rows.iter().filter(|row| is_it(&row.inst)).count();
    assert_eq!(count(|inst| matches!(inst, Inst::Unary { .. })), UnaryOp::ALL.len());
    assert_eq!(count(|inst| matches!(inst, Inst::Binary { .. })), BinaryOp::ALL.len());
    assert_eq!(count(|inst| matches!(inst, Inst::Vector { .. })), VectorOp::ALL.len());
    assert_eq!(count(|inst| inst.offset().is_some()), LoadOp::ALL.len() + StoreOp::ALL.len());
}

#[test]
fn every_sweep_is_a_valid_program() {
    for (seed, row) in (0..).zip(swept_rows()) {
        let mnemonic = row.inst.mnemonic();
        assert!(draw(&Source::Sweep(row), seed).calls.len() > 10, "{mnemonic}");
    }
}

#[test]
fn a_sweep_has_each_edge_as_each_operand() {
    let is_it = |inst: &Inst| matches!(inst, Inst::Binary { op: BinaryOp::I64RemS, .. });
    let row = swept_rows().into_iter().find(|row| is_it(&row.inst)).unwrap();
    let Specimen { program, calls, .. } = draw(&Source::Sweep(row), 1);
    let code = program.code(program.find_method("m0").unwrap()).unwrap();
    for edge in [0, -1, 1 << 31, i64::MIN, i64::MAX] {
        let constant = Operand::Const(edge.into());
        assert!(code.insts.iter().any(|inst| is_it(inst) && matches!(*inst, Inst::Binary { a, .. } if a == constant)));
        assert!(code.insts.iter().any(|inst| is_it(inst) && matches!(*inst, Inst::Binary { b, .. } if b == constant)));
    }
    // The first form has two registers. They are the last two arguments.
    assert!(calls.iter().any(|args| args[1] == 0 && args[3..] == [1 << 63, u64::MAX.into()]));
}

#[test]
fn a_sweep_stores_a_result_where_it_has_loaded_an_operand() {
    let is_it = |inst: &Inst| matches!(inst, Inst::Binary { op: BinaryOp::I32Add, .. });
    let row = swept_rows().into_iter().find(|row| is_it(&row.inst)).unwrap();
    let modifies_in_place = |seed: u64| {
        let Specimen { program, .. } = draw(&Source::Sweep(row.clone()), seed);
        let code = program.code(program.find_method("m0").unwrap()).unwrap();
        code.insts.windows(3).any(|three| match three {
            [Inst::Load { address: from, .. }, add, Inst::Store { address: to, .. }] => is_it(add) && from == to,
            _ => false,
        })
    };
    assert!((1..10).any(modifies_in_place));
}

/// An array as large as the heap fits only until a collection finds the small one beside it.
#[test]
fn only_a_call_near_the_heaps_limit_may_run_out_of_memory_in_some_runs() {
    let text = "
        array Bytes(i8)
        global small: ref Bytes
        method run(length: i32)
            empty = array.of Bytes
            global.set small, empty
            large = array.new Bytes, 0, length";
    let program = text::parse(text).unwrap();
    let entry = program.find_method("run").unwrap();
    let calls = vec![vec![4 << 20], vec![(8 << 20) - 16], vec![16 << 20]];
    let specimen = Specimen { text: text.into(), program: program.into(), entry, calls, options: vec![], mutant: None };
    let mut config = Config::default();
    config.set("heap=8").unwrap();
    let is_near = |call| is_near_heap_limit(&specimen, &config, call).unwrap();
    assert_eq!([0, 1, 2].map(is_near), [false, true, false]);
}
