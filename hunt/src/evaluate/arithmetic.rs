//! Operations on numbers, by the instruction table's own meanings, and as under `exact-nans`.

use super::state::Bits;
use reprise_abi::Trap;
use reprise_bytecode::nans::exact_lanes;
use reprise_bytecode::{BinaryOp, Type, UnaryOp, V128, Value, VectorOp};

pub fn unary(op: UnaryOp, a: Bits) -> Result<Bits, Trap> {
    let result = op.evaluate(Value::from_bits(op.operand(), a as u64))?;
    let result = if op.is_float_arithmetic() { result.exact() } else { result };
    Ok(result.bits().into())
}

pub fn binary(op: BinaryOp, a: Bits, b: Bits) -> Result<Bits, Trap> {
    let a = Value::from_bits(op.operand(), a as u64);
    let b = Value::from_bits(op.operand(), b as u64);
    let result = op.evaluate(a, b)?;
    let result = if op.is_float_arithmetic() { result.exact() } else { result };
    Ok(result.bits().into())
}

/// `args` are the inputs, and then the constants of the immediate.
pub fn vector(op: VectorOp, args: &[Bits]) -> Bits {
    let (inputs, immediate) = args.split_at(op.inputs().len());
    let mut all = inputs.to_vec();
    all.push(immediate.iter().rev().fold(0, |high, &low| high << 64 | low));
    all.resize(all.len().max(3), 0);
    let [a, b, c] = [0, 1, 2].map(|index| V128(all[index].to_le_bytes()));
    let mut result = op.meaning()(&a, &b, &c);
    if op.is_float_arithmetic() {
        result = exact_lanes(op.result())(&result, &result, &result);
    }
    let bits = Bits::from_le_bytes(result.0);
    match op.result().ty() {
        Type::V128 => bits,
        number => Value::from_bits(number, bits as u64).bits().into(),
    }
}
