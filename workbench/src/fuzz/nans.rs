//! Tiers may rightly differ in the sign and payload of a NaN that arithmetic makes. So each such NaN is replaced at
//! once by one fixed NaN. It is still a NaN, and comparisons and conversions still meet it.

use super::edit;
use reprise_bytecode::{BinaryOp, Code, Inst, Operand, Program, Reg, Shape, Type, Value, VectorOp};

/// These only move bits, so they are exact in every tier.
const EXACT: [&str; 8] = ["abs", "neg", "copysign", "from_bits", "splat", "replace", "pmin", "pmax"];

pub fn make_alike(program: &Program) -> Result<Program, reprise_bytecode::Error> {
    edit::rebuild(program, program.parts().clone(), |_, code| fix_method(code))
}

fn fix_method(code: &mut Code) {
    let mut is_number = None;
    let mut nan_lanes = None;
    for shape in code.insts.iter().filter_map(float_result).collect::<Vec<Shape>>() {
        if shape.ty() == Type::V128 {
            nan_lanes.get_or_insert_with(|| edit::add_register(code, "nan_lanes", Type::V128));
        } else {
            is_number.get_or_insert_with(|| edit::add_register(code, "is_number", Type::I32));
        }
    }
    edit::expand(code, |_, inst| {
        let Some(shape) = float_result(&inst) else { return vec![inst] };
        let dst = inst.defs()[0];
        let spare = if shape.ty() == Type::V128 { nan_lanes } else { is_number };
        let spare = spare.expect("it was added for this instruction");
        let [test, replace] = match shape {
            Shape::F32 => fix_number(dst, spare, BinaryOp::F32Eq, f32::NAN.into()),
            Shape::F64 => fix_number(dst, spare, BinaryOp::F64Eq, f64::NAN.into()),
            Shape::F32x4 => fix_lanes(dst, spare, VectorOp::F32x4Ne),
            _ => fix_lanes(dst, spare, VectorOp::F64x2Ne),
        };
        vec![inst, test, replace]
    });
}

/// The shape of the result, if the instruction may make a NaN.
fn float_result(inst: &Inst) -> Option<Shape> {
    let of_type = |ty: Type| match ty {
        Type::F32 => Some(Shape::F32),
        Type::F64 => Some(Shape::F64),
        Type::I32 | Type::I64 | Type::V128 => None,
    };
    let operation = inst.mnemonic().split('.').next().unwrap_or_default();
    match *inst {
        _ if EXACT.contains(&operation) => None,
        Inst::Unary { op, .. } => of_type(op.result()),
        Inst::Binary { op, .. } => of_type(op.result()),
        Inst::Vector { op, .. } if matches!(op.result(), Shape::F32x4 | Shape::F64x2) => Some(op.result()),
        _ => None,
    }
}

fn fix_number(dst: Reg, is_number: Reg, equals: BinaryOp, nan: Value) -> [Inst; 2] {
    let value = Operand::Reg(dst);
    [
        Inst::Binary { op: equals, dst: is_number, a: value, b: value },
        Inst::Select { dst, operands: Box::new([Operand::Reg(is_number), value, Operand::Const(nan)]) },
    ]
}

/// A lane of all ones is a NaN.
fn fix_lanes(dst: Reg, nan_lanes: Reg, differs: VectorOp) -> [Inst; 2] {
    let value = Operand::Reg(dst);
    [
        Inst::Vector { op: differs, dst: nan_lanes, args: Box::new([value, value]) },
        Inst::Vector { op: VectorOp::V128Or, dst, args: Box::new([value, Operand::Reg(nan_lanes)]) },
    ]
}
