//! Values at the edges: where a sign flips, a carry appears, a count wraps or a conversion stops fitting.

use fastrand::Rng;
use reprise_bytecode::{Shape, Type, V128, Value};

/// The bits of every edge of a type of number.
pub fn all(ty: Type) -> Vec<u64> {
    match ty {
        Type::I32 => all_integers(32),
        Type::I64 => all_integers(64),
        Type::F32 => all_floats(|float| (float as f32).to_bits().into()),
        Type::F64 => all_floats(f64::to_bits),
        Type::V128 | Type::Ref(_) => vec![0],
    }
}

/// Around the widths, which are where shifts wrap, and around the sizes that a machine's immediates have.
fn all_integers(width: u32) -> Vec<u64> {
    let mut edges: Vec<i64> = vec![0, 1, -1, 2, -2, 3, 7, 8, 10, -10, 16, 31, 32, 33, 63, 64, 0x0123_4567_89ab_cdef];
    for bits in [8, 16, 32, 64].into_iter().filter(|&bits| bits <= width) {
        let least = -1_i64 << (bits - 1);
        let most = !least;
        edges.extend([most, most.wrapping_add(1), least, least.wrapping_sub(1)]);
        edges.push((u64::MAX >> (64 - bits)) as i64);
    }
    edges.push(1 << (width / 2));
    let mut edges: Vec<u64> = edges.into_iter().map(|edge| edge as u64 & u64::MAX >> (64 - width)).collect();
    edges.sort_unstable();
    edges.dedup();
    edges
}

fn all_floats(to_bits: fn(f64) -> u64) -> Vec<u64> {
    const PLAIN: [f64; 10] = [0.0, -0.0, 0.5, -0.5, 1.0, 1.5, 2.5, -2.5, 3.0, -2_147_483_649.0];
    let mut edges = PLAIN.map(to_bits).to_vec();
    // A conversion stops fitting at each of these. Beside infinity lie the largest float and a signalling NaN.
    for limit in [31, 32, 63, 64].map(|power| 2_f64.powi(power)).into_iter().chain([-1.0, f64::INFINITY]) {
        edges.extend([to_bits(limit) - 1, to_bits(limit)]);
    }
    for limit in [-(2_f64.powi(31)), -(2_f64.powi(63)), f64::NEG_INFINITY] {
        edges.extend([to_bits(limit), to_bits(limit) + 1]);
    }
    edges.extend([1, to_bits(f64::NAN)]);
    edges
}

/// Each lane is one of [`all`] the edges of its type.
pub fn vector_of(shape: Shape, rng: &mut Rng) -> V128 {
    let edges = match shape {
        Shape::F32x4 => all(Type::F32),
        Shape::F64x2 => all(Type::F64),
        Shape::I8x16 | Shape::I16x8 | Shape::I32x4 | Shape::I64x2 => all_integers(128 / shape.lanes() as u32),
        Shape::V128 | Shape::I32 | Shape::I64 | Shape::F32 | Shape::F64 => return vector(rng),
    };
    let mut bytes = [0; 16];
    for lane in bytes.chunks_mut(16 / shape.lanes()) {
        lane.copy_from_slice(&edges[rng.usize(..edges.len())].to_le_bytes()[..lane.len()]);
    }
    V128(bytes)
}

/// What a shuffle picks. It moves whole lanes of some width, since the machine has instructions of its own for those.
pub fn shuffle(rng: &mut Rng) -> V128 {
    let width: u8 = [1, 2, 4, 8][rng.usize(..4)];
    let reach = [16, 32][rng.usize(..2)];
    let mut picks = [0; 16];
    for lane in picks.chunks_mut(width.into()) {
        let first = width * rng.u8(..reach / width);
        for (pick, byte) in lane.iter_mut().zip(first..) {
            *pick = byte;
        }
    }
    V128(picks)
}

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
