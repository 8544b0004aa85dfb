//! What a sweep tries each operand with.

use crate::evaluate::Bits;
use crate::fuzz::edges;
use crate::fuzz::small::caller::{self, LONG_ARRAY, SHORT_ARRAY};
use crate::fuzz::small::rows::Row;
use fastrand::Rng;
use reprise_bytecode::{Declarations, Inst, Shape, Type, limits};

const VECTORS: usize = 10;

/// For the operand with this index. A reference is given as the caller's pick.
pub fn values_of(row: &Row, index: usize, declared: &Declarations, rng: &mut Rng) -> Vec<Bits> {
    match row.operands[index] {
        Type::Ref(to) => (0..caller::picks(declared, to) as Bits).collect(),
        Type::I32 if row.has_places() => places(row, rng).into_iter().map(Bits::from).collect(),
        Type::V128 => {
            let shape = if let Inst::Vector { op, .. } = row.inst { op.inputs()[index] } else { Shape::V128 };
            let mut vectors = vec![0, Bits::MAX];
            vectors.resize_with(VECTORS, || Bits::from_le_bytes(edges::vector_of(shape, rng).0));
            // A compiler holds a constant vector as two halves.
            vectors.extend([vectors[2] << 64, vectors[3] >> 64]);
            vectors
        }
        ty => edges::all(ty).into_iter().chain([edges::value(ty, rng).bits()]).map(Bits::from).collect(),
    }
}

/// Around the ends of all that the prelude and the caller make, and where a size in bytes overflows.
fn places(row: &Row, rng: &mut Rng) -> Vec<u32> {
    let mut places: Vec<u32> = (0..=SHORT_ARRAY + 4).collect();
    places.extend([11, 16, 17, 33, LONG_ARRAY - 1, LONG_ARRAY, LONG_ARRAY + 1, 128, rng.u32(..200), 0x181]);
    if row.inst.effects().uses_memory() {
        places.extend([0, 1, 2, 3, 4, 7, 8, 15, 16, rng.u32(..140)].map(|short| limits::PAGE_BYTES as u32 - short));
    }
    places.extend([1 << 28, 1 << 29, 1 << 30, 1 << 31, (1 << 31) - 1, u32::MAX - 3, u32::MAX]);
    places
}
