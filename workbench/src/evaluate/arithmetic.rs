//! Operations on numbers, by the instruction table's own meanings.

use super::state::Bits;
use reprise_abi::Trap;
use reprise_bytecode::{BinaryOp, Shape, Type, UnaryOp, V128, Value, VectorOp};

/// The operations that only move a float's bits, and so must keep those of a NaN.
const EXACT: [&str; 9] = ["abs", "neg", "copysign", "from_bits", "splat", "extract", "replace", "pmin", "pmax"];

/// Tiers may differ in the sign and payload of a NaN that arithmetic makes. A program that behaves otherwise when
/// those are altered proves nothing about a compiler.
#[derive(Default)]
pub struct Nans {
    pub were_made: bool,
    pub are_altered: bool,
}

impl Nans {
    pub fn unary(&mut self, op: UnaryOp, a: Bits) -> Result<Bits, Trap> {
        let result = op.evaluate(Value::from_bits(op.operand(), a as u64))?;
        Ok(self.made(op.mnemonic(), op.result(), result.bits()).into())
    }

    pub fn binary(&mut self, op: BinaryOp, a: Bits, b: Bits) -> Result<Bits, Trap> {
        let a = Value::from_bits(op.operand(), a as u64);
        let b = Value::from_bits(op.operand(), b as u64);
        Ok(self.made(op.mnemonic(), op.result(), op.evaluate(a, b)?.bits()).into())
    }

    /// `args` are the inputs, and then the constants of the immediate.
    pub fn vector(&mut self, op: VectorOp, args: &[Bits]) -> Bits {
        let (inputs, immediate) = args.split_at(op.inputs().len());
        let mut all = inputs.to_vec();
        all.push(immediate.iter().rev().fold(0, |high, &low| high << 64 | low));
        all.resize(all.len().max(3), 0);
        let [a, b, c] = [0, 1, 2].map(|index| V128(all[index].to_le_bytes()));
        let result = Bits::from_le_bytes(op.meaning()(&a, &b, &c).0);

        let (lane_type, width) = match op.result() {
            Shape::F32x4 => (Type::F32, 32),
            Shape::F64x2 => (Type::F64, 64),
            other if other.ty() == Type::V128 => return result,
            other => return Value::from_bits(other.ty(), result as u64).bits().into(),
        };
        let mut lanes = 0;
        for shift in (0..Bits::BITS).step_by(width) {
            let lane = Value::from_bits(lane_type, (result >> shift) as u64).bits();
            lanes |= Bits::from(self.made(op.mnemonic(), lane_type, lane)) << shift;
        }
        lanes
    }

    #[inline]
    fn made(&mut self, mnemonic: &str, ty: Type, bits: u64) -> u64 {
        // All but the exponent and the bit that makes a NaN quiet.
        let free_bits = match ty {
            Type::F32 if f32::from_bits(bits as u32).is_nan() => 0x803f_ffff,
            Type::F64 if f64::from_bits(bits).is_nan() => 0x8007_ffff_ffff_ffff,
            _ => return bits,
        };
        if EXACT.iter().any(|exact| mnemonic.split('.').next() == Some(exact)) {
            return bits;
        }
        self.were_made = true;
        if !self.are_altered {
            return bits;
        }
        // A NaN that has been altered comes through the next operation as it is, and must not be altered back.
        if bits & 0xffff == ALTERED { bits } else { (bits ^ free_bits) & !0xffff | ALTERED }
    }
}

const ALTERED: u64 = 0xa5c3;
