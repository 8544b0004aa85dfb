//! Values at the edges: where a sign flips, a carry appears, a count wraps or a conversion stops fitting.

use fastrand::Rng;
use reprise_bytecode::{Type, V128, Value};

/// A vector's is zero, the only one that can be an operand.
pub fn value(ty: Type, rng: &mut Rng) -> Value {
    match ty {
        Type::I32 => Value::from_bits(ty, integer(32, rng)),
        Type::I64 => Value::from_bits(ty, integer(64, rng)),
        Type::F32 => {
            let bits = (float(rng) as f32).to_bits();
            Value::from_bits(ty, nudged(bits.into(), rng))
        }
        Type::F64 => {
            let bits = float(rng).to_bits();
            Value::from_bits(ty, nudged(bits, rng))
        }
        Type::V128 | Type::Ref(_) => Value::from_bits(ty, 0),
    }
}

/// Its lanes are all of one shape, and each is at an edge.
pub fn vector(rng: &mut Rng) -> V128 {
    let (ty, width) = [(Type::I64, 1), (Type::I64, 2), (Type::I32, 4), (Type::I64, 8), (Type::F32, 4), (Type::F64, 8)]
        [rng.usize(..6)];
    let mut bytes = [0; 16];
    for lane in bytes.chunks_mut(width) {
        let bits = if width < 4 { integer(8 * width as u32, rng) } else { value(ty, rng).bits() };
        lane.copy_from_slice(&bits.to_le_bytes()[..width]);
    }
    V128(bytes)
}

fn integer(width: u32, rng: &mut Rng) -> u64 {
    let power: u64 = match rng.u8(..8) {
        0 => return rng.u64(..),
        1 => return rng.u64(..70),
        2 | 3 => return rng.i64(-1..=2) as u64,
        4 => 1 << (width - 1),
        5 => 1 << ([7, 8, 15, 16, 31, 32][rng.usize(..6)] % width),
        _ => 1 << rng.u32(..width),
    };
    let near = power.wrapping_add_signed(rng.i64(-1..=1));
    if rng.u8(..4) == 0 { near.wrapping_neg() } else { near }
}

fn float(rng: &mut Rng) -> f64 {
    const SPECIAL: [f64; 10] = [0.0, 0.0, 0.5, 1.0, 1.5, 2.5, 1e30, f64::MAX, f64::INFINITY, f64::NAN];
    let magnitude = match rng.u8(..4) {
        0 => rng.f64() * 1000.0,
        1 => 2_f64.powi([23, 24, 31, 32, 52, 53, 63, 64][rng.usize(..8)]),
        _ => SPECIAL[rng.usize(..SPECIAL.len())],
    };
    if rng.u8(..3) == 0 { -magnitude } else { magnitude }
}

/// Sometimes the next float up or down. Next to zero that is a subnormal, and next to infinity a signalling NaN.
fn nudged(bits: u64, rng: &mut Rng) -> u64 {
    if rng.u8(..4) == 0 { bits.wrapping_add_signed(rng.i64(-1..=1)) } else { bits }
}
