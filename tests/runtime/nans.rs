//! Under `exact-nans`, each NaN that arithmetic makes has the same bits in every tier.

use crate::common::Sandbox;
use reprise_bytecode::{BinaryOp, Shape, Type, UnaryOp, VectorOp};
use std::fmt::Write;

const EVERY_WAY: [&str; 6] = [
    "--tier interp",
    "--tier warm",
    "--tier profiling",
    "--tier hot",
    "--tier hot -O opt-level=none",
    "--tier hot -O frugal-live=0",
];

const THE_NAN_32: &str = "2143289344";
const THE_NAN_64: &str = "9221120237041090560";
const TWO_OF_THE_NAN_32: &str = "9205357640488583168";

/// Applies each row of arithmetic to NaNs with signs and payloads, as registers and as constants, and prints the bits.
fn scalar_rows() -> (String, Vec<&'static str>) {
    let unary = UnaryOp::ALL.iter().filter(|op| op.is_float_arithmetic());
    let binary = BinaryOp::ALL.iter().filter(|op| op.is_float_arithmetic());
    let rows = unary.map(|op| (op.mnemonic(), op.operand(), op.result(), "a"));
    let rows = rows.chain(binary.map(|op| (op.mnemonic(), op.operand(), op.result(), "a, b")));
    let (mut text, mut main, mut expected) = (String::new(), String::from("method main()\n"), Vec::new());
    for (number, (mnemonic, from, to, operands)) in rows.enumerate() {
        let (print, bits) = if to == Type::F32 { ("print_i32", THE_NAN_32) } else { ("print_i64", THE_NAN_64) };
        writeln!(text, "method m{number}(a: {from}, b: {from})\nx = {mnemonic} {operands}").unwrap();
        writeln!(text, "bits = to_bits x\ncall {print}(bits)").unwrap();
        writeln!(main, "call m{number}(-nan.0x1, nan.0x2)").unwrap();
        expected.push(bits);
    }
    (text + &main, expected)
}

fn vector_rows() -> (String, Vec<&'static str>) {
    let (mut text, mut expected) = (String::from("method main()\n"), Vec::new());
    text += "F32x4 = const.v128 f32x4(-nan.0x1, nan.0x2, -nan, nan.0x3)\nF64x2 = const.v128 f64x2(-nan.0x1, nan.0x2)\n";
    for op in VectorOp::ALL.iter().filter(|op| op.is_float_arithmetic()) {
        let operands: Vec<String> = op.inputs().iter().map(|shape| format!("{shape:?}")).collect();
        writeln!(text, "x = {} {}", op.mnemonic(), operands.join(", ")).unwrap();
        text += "bits = extract.i64x2 x, 0\ncall print_i64(bits)\n";
        expected.push(if op.result() == Shape::F32x4 { TWO_OF_THE_NAN_32 } else { THE_NAN_64 });
    }
    (text, expected)
}

#[track_caller]
fn prints_in_every_way(program: &str, expected: &[&str]) {
    let sandbox = Sandbox::new();
    sandbox.write("p.bc", program);
    for flags in EVERY_WAY {
        let run = sandbox.vm(&format!("run p.bc -O exact-nans=true {flags}")).exits(0);
        assert_eq!(run.stdout.lines().collect::<Vec<&str>>(), expected, "{flags}");
    }
}

#[test]
fn every_row_of_arithmetic_makes_the_one_nan() {
    for (program, expected) in [scalar_rows(), vector_rows()] {
        prints_in_every_way(&program, &expected);
    }
}

#[test]
fn every_other_row_that_gives_floats_moves_bits_or_takes_integers() {
    let keeps_bits = ["abs", "neg", "copysign", "splat", "extract", "replace", "pmin", "pmax"];
    let is_float = |ty: Type| matches!(ty, Type::F32 | Type::F64);
    let has_floats = |shape: &Shape| matches!(shape, Shape::F32x4 | Shape::F64x2) || is_float(shape.ty());
    let mut rows = Vec::new();
    for op in UnaryOp::ALL.iter().filter(|op| is_float(op.operand()) && is_float(op.result())) {
        rows.push((op.mnemonic(), op.is_float_arithmetic()));
    }
    for op in BinaryOp::ALL.iter().filter(|op| is_float(op.result())) {
        rows.push((op.mnemonic(), op.is_float_arithmetic()));
    }
    for op in VectorOp::ALL.iter().filter(|op| op.inputs().iter().any(has_floats) && has_floats(&op.result())) {
        rows.push((op.mnemonic(), op.is_float_arithmetic()));
    }
    for (mnemonic, is_arithmetic) in rows {
        assert_ne!(keeps_bits.contains(&mnemonic.split('.').next().unwrap()), is_arithmetic, "{mnemonic}");
    }
}

#[test]
fn a_nan_is_exact_wherever_it_goes_and_what_only_moves_bits_keeps_them() {
    let program = "
        memory 1
        global kept: f64
        method show(x: f64)
            bits = to_bits x
            call print_i64(bits)
        method f(zero: f64, odd: f64)
            made = div zero, zero
            store.f64 [8], made
            bits = load.i64 [8]
            call print_i64(bits)
            global.set kept, made
            x = global.get kept
            call show(x)
            x = copysign 1.0, made
            call show(x)
            x = neg odd
            call show(x)
            lanes = splat.f64x2 odd
            lanes = add.f64x2 lanes, lanes
            lanes = add.f32x4 lanes, lanes
            bits = extract.i64x2 lanes, 0
            call print_i64(bits)
        method main()
            call f(0.0, -nan.0x1)";
    let one = "4607182418800017408";
    let signalling = "9218868437227405313";
    prints_in_every_way(program, &[THE_NAN_64, THE_NAN_64, one, signalling, "9205357638345293824"]);
}

#[test]
fn the_tools_that_compare_tiers_do_not_blame_the_compiler_for_a_nan() {
    let sandbox = Sandbox::new();
    let module = "tests/modules/nan-in-a-vector.wat";
    sandbox.vm(&format!("test {module}")).exits(0).prints("5 passed");
    sandbox.vm(&format!("bisect {module} --tier hot")).exits(0).prints("nothing differs");
    sandbox.vm(&format!("reduce {module} --tier hot -o case.bc")).exits(1).prints("nothing differs");
    let compared = sandbox.vm(&format!("compare {module} --tier hot -O compile-limit=0 --runs 1"));
    let compared = compared.exits(0).prints("behaviour: the same");
    // On Arm the tiers make the same NaN here of their own accord.
    if crate::common::arch::NAME == "x86_64" {
        compared.says("both sides have `exact-nans=true`");
        sandbox.vm(&format!("test {module} -O exact-nans=false")).exits(1);
    }
}

#[test]
fn the_option_takes_no_condition() {
    Sandbox::new().vm("run programs/fib.bc -O exact-nans=true,methods=Fib.fib").exits(2).says("takes no condition");
}
