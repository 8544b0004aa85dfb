//! What each vector row computes, in one line of Rust. Rust's types say how wide a lane is and whether it is signed.

use super::{V128, VectorOp};
use crate::meaning::{self as scalar, Binary, Unary};

/// Takes the inputs and then the immediate, and ignores what follows those. A plain number, whether an input or the
/// result, is the first lane of a vector.
pub type VectorMeaning = fn(&V128, &V128, &V128) -> V128;

pub(crate) trait Lane: Copy {
    const COUNT: usize = 16 / size_of::<Self>();
    const ALL_ONES: Self;
    const ZERO: Self;

    fn of(vector: &V128, index: usize) -> Self;
    fn put(self, vector: &mut V128, index: usize);
}

macro_rules! lanes {
    ($($ty:ty),*) => {$(
        impl Lane for $ty {
            const ALL_ONES: $ty = <$ty>::from_le_bytes([0xff; _]);
            const ZERO: $ty = <$ty>::from_le_bytes([0; _]);

            fn of(vector: &V128, index: usize) -> $ty {
                <$ty>::from_le_bytes(vector.0.as_chunks().0[index])
            }

            fn put(self, vector: &mut V128, index: usize) {
                vector.0.as_chunks_mut().0[index] = self.to_le_bytes();
            }
        }
    )*};
}

lanes!(i8, u8, i16, u16, i32, u32, i64, u64, u128, f32, f64);

/// The vector whose first `count` lanes are given. The others are zero.
fn first<R: Lane>(count: usize, lane: impl Fn(usize) -> R) -> V128 {
    let mut vector = V128::default();
    for index in 0..count {
        lane(index).put(&mut vector, index);
    }
    vector
}

fn build<R: Lane>(lane: impl Fn(usize) -> R) -> V128 {
    first(R::COUNT, lane)
}

fn number<R: Lane>(value: R) -> V128 {
    first(1, |_| value)
}

/// Between lanes of different widths, only as many count as the wider kind has.
fn map<T: Lane, R: Lane>(a: &V128, operation: impl Fn(T) -> R) -> V128 {
    first(T::COUNT.min(R::COUNT), |index| operation(T::of(a, index)))
}

fn zip<T: Lane, R: Lane>(a: &V128, b: &V128, operation: impl Fn(T, T) -> R) -> V128 {
    build(|index| operation(T::of(a, index), T::of(b, index)))
}

fn zip3<T: Lane>(a: &V128, b: &V128, c: &V128, operation: impl Fn(T, T, T) -> T) -> V128 {
    build(|index| operation(T::of(a, index), T::of(b, index), T::of(c, index)))
}

fn compare<T: Lane>(a: &V128, b: &V128, holds: impl Fn(T, T) -> bool) -> V128 {
    zip(a, b, |x, y| if holds(x, y) { T::ALL_ONES } else { T::ZERO })
}

/// A scalar row, on each lane.
pub(crate) fn each<O: Unary<In: Lane, Out: Lane>>(a: &V128) -> V128 {
    map(a, |x| O::apply(x).expect("the row cannot trap"))
}

fn each_pair<O: Binary<In: Lane, Out: Lane>>(a: &V128, b: &V128) -> V128 {
    zip(a, b, |x, y| O::apply(x, y).expect("the row cannot trap"))
}

fn replace<T: Lane>(vector: &V128, value: &V128, lane: &V128) -> V128 {
    let mut result = *vector;
    T::of(value, 0).put(&mut result, index(lane));
    result
}

fn index(lane: &V128) -> usize {
    lane.0[0].into()
}

/// A lane of the two vectors in a row.
fn of_both<T: Lane>(a: &V128, b: &V128, index: usize) -> T {
    if index < T::COUNT { T::of(a, index) } else { T::of(b, index - T::COUNT) }
}

/// The high half, moved down.
fn high(a: &V128) -> V128 {
    number(u64::of(a, 1))
}

/// The sum of the products of two neighbouring lanes. It is exact.
fn dot<T: Lane + Into<i64>>(a: &V128, b: &V128, pair: usize) -> i64 {
    let product = |index: usize| T::of(a, index).into() * T::of(b, index).into();
    product(2 * pair) + product(2 * pair + 1)
}

fn saturate_i16(exact: i64) -> i16 {
    exact.clamp(i16::MIN.into(), i16::MAX.into()) as i16
}

/// A line is `Row(types) Row(types) ... = meaning;`. The meaning sees the operands as `a`, `b` and `c`, and the row's
/// types as `T` and `R`.
macro_rules! meanings {
    ($a:ident $b:ident $c:ident $t:ident $r:ident: $($($row:ident($first:ty $(, $second:ty)?))+ = $meaning:expr;)*) => {
        impl VectorOp {
            #[allow(unused_variables, dead_code, clippy::unnecessary_cast, reason = "a line serves several rows")]
            pub fn meaning(self) -> VectorMeaning {
                match self {
                    $($(VectorOp::$row => |$a, $b, $c| {
                        type $t = $first;
                        $(type $r = $second;)?
                        $meaning
                    },)+)*
                }
            }
        }
    };
}

meanings! { a b c T R:
    V128Const(u128) = *a;
    I8x16Splat(u8) I16x8Splat(u16) I32x4Splat(u32) I64x2Splat(u64) F32x4Splat(u32) F64x2Splat(u64) =
        build(|_| T::of(a, 0));
    I8x16ExtractLaneS(i8, i32) I16x8ExtractLaneS(i16, i32) I8x16ExtractLaneU(u8, u32) I16x8ExtractLaneU(u16, u32)
    I32x4ExtractLane(u32, u32) I64x2ExtractLane(u64, u64) F32x4ExtractLane(u32, u32) F64x2ExtractLane(u64, u64) =
        number(T::of(a, index(b)) as R);
    I8x16ReplaceLane(u8) I16x8ReplaceLane(u16) I32x4ReplaceLane(u32) I64x2ReplaceLane(u64)
    F32x4ReplaceLane(u32) F64x2ReplaceLane(u64) = replace::<T>(a, b, c);
    I8x16Shuffle(u8) = map(c, |from: T| of_both::<T>(a, b, from.into()));
    I8x16Swizzle(u8) = map(b, |from: T| if from < 16 { T::of(a, from.into()) } else { 0 });

    V128Not(u128) = map(a, |x: T| !x);
    V128And(u128) = zip(a, b, |x: T, y| x & y);
    V128AndNot(u128) = zip(a, b, |x: T, y| x & !y);
    V128Or(u128) = zip(a, b, |x: T, y| x | y);
    V128Xor(u128) = zip(a, b, |x: T, y| x ^ y);
    V128Bitselect(u128) = zip3(a, b, c, |x: T, y, mask| x & mask | y & !mask);
    V128AnyTrue(u128) = number(u32::from(T::of(a, 0) != 0));
    I8x16AllTrue(u8) I16x8AllTrue(u16) I32x4AllTrue(u32) I64x2AllTrue(u64) =
        number(u32::from((0..T::COUNT).all(|lane| T::of(a, lane) != 0)));
    I8x16Bitmask(i8) I16x8Bitmask(i16) I32x4Bitmask(i32) I64x2Bitmask(i64) =
        number::<u32>((0..T::COUNT).map(|lane| u32::from(T::of(a, lane) < 0) << lane).sum());

    I8x16Eq(i8) I16x8Eq(i16) I32x4Eq(i32) I64x2Eq(i64) F32x4Eq(f32) F64x2Eq(f64) = compare(a, b, |x: T, y| x == y);
    I8x16Ne(i8) I16x8Ne(i16) I32x4Ne(i32) I64x2Ne(i64) F32x4Ne(f32) F64x2Ne(f64) = compare(a, b, |x: T, y| x != y);
    I8x16LtS(i8) I16x8LtS(i16) I32x4LtS(i32) I64x2LtS(i64) F32x4Lt(f32) F64x2Lt(f64)
    I8x16LtU(u8) I16x8LtU(u16) I32x4LtU(u32) = compare(a, b, |x: T, y| x < y);
    I8x16LeS(i8) I16x8LeS(i16) I32x4LeS(i32) I64x2LeS(i64) F32x4Le(f32) F64x2Le(f64)
    I8x16LeU(u8) I16x8LeU(u16) I32x4LeU(u32) = compare(a, b, |x: T, y| x <= y);
    I8x16GtS(i8) I16x8GtS(i16) I32x4GtS(i32) I64x2GtS(i64) F32x4Gt(f32) F64x2Gt(f64)
    I8x16GtU(u8) I16x8GtU(u16) I32x4GtU(u32) = compare(a, b, |x: T, y| x > y);
    I8x16GeS(i8) I16x8GeS(i16) I32x4GeS(i32) I64x2GeS(i64) F32x4Ge(f32) F64x2Ge(f64)
    I8x16GeU(u8) I16x8GeU(u16) I32x4GeU(u32) = compare(a, b, |x: T, y| x >= y);

    I8x16Add(u8) I16x8Add(u16) I32x4Add(u32) I64x2Add(u64) = zip(a, b, T::wrapping_add);
    I8x16Sub(u8) I16x8Sub(u16) I32x4Sub(u32) I64x2Sub(u64) = zip(a, b, T::wrapping_sub);
    I16x8Mul(u16) I32x4Mul(u32) I64x2Mul(u64) = zip(a, b, T::wrapping_mul);
    I8x16Neg(i8) I16x8Neg(i16) I32x4Neg(i32) I64x2Neg(i64) = map(a, T::wrapping_neg);
    I8x16Abs(i8) I16x8Abs(i16) I32x4Abs(i32) I64x2Abs(i64) = map(a, T::wrapping_abs);
    I8x16MinS(i8) I16x8MinS(i16) I32x4MinS(i32) I8x16MinU(u8) I16x8MinU(u16) I32x4MinU(u32) = zip(a, b, T::min);
    I8x16MaxS(i8) I16x8MaxS(i16) I32x4MaxS(i32) I8x16MaxU(u8) I16x8MaxU(u16) I32x4MaxU(u32) = zip(a, b, T::max);
    I8x16AddSatS(i8) I16x8AddSatS(i16) I8x16AddSatU(u8) I16x8AddSatU(u16) = zip(a, b, T::saturating_add);
    I8x16SubSatS(i8) I16x8SubSatS(i16) I8x16SubSatU(u8) I16x8SubSatU(u16) = zip(a, b, T::saturating_sub);
    I8x16AvgrU(u8) I16x8AvgrU(u16) = zip(a, b, |x: T, y| (u32::from(x) + u32::from(y)).div_ceil(2) as T);
    I8x16Popcnt(u8) = map(a, |x: T| x.count_ones() as T);
    I16x8Q15MulrSatS(i16) = zip(a, b, |x: T, y| saturate_i16((i64::from(x) * i64::from(y) + (1 << 14)) >> 15));
    I8x16Shl(u8) I16x8Shl(u16) I32x4Shl(u32) I64x2Shl(u64) = map(a, |x: T| x.wrapping_shl(u32::of(b, 0)));
    I8x16ShrS(i8) I16x8ShrS(i16) I32x4ShrS(i32) I64x2ShrS(i64)
    I8x16ShrU(u8) I16x8ShrU(u16) I32x4ShrU(u32) I64x2ShrU(u64) = map(a, |x: T| x.wrapping_shr(u32::of(b, 0)));

    F32x4Add(scalar::F32Add) F64x2Add(scalar::F64Add) F32x4Sub(scalar::F32Sub) F64x2Sub(scalar::F64Sub)
    F32x4Mul(scalar::F32Mul) F64x2Mul(scalar::F64Mul) F32x4Div(scalar::F32Div) F64x2Div(scalar::F64Div)
    F32x4Min(scalar::F32Min) F64x2Min(scalar::F64Min) F32x4Max(scalar::F32Max) F64x2Max(scalar::F64Max) =
        each_pair::<T>(a, b);
    F32x4Neg(scalar::F32Neg) F64x2Neg(scalar::F64Neg) F32x4Abs(scalar::F32Abs) F64x2Abs(scalar::F64Abs)
    F32x4Sqrt(scalar::F32Sqrt) F64x2Sqrt(scalar::F64Sqrt) F32x4Ceil(scalar::F32Ceil) F64x2Ceil(scalar::F64Ceil)
    F32x4Floor(scalar::F32Floor) F64x2Floor(scalar::F64Floor) F32x4Trunc(scalar::F32Trunc) F64x2Trunc(scalar::F64Trunc)
    F32x4Nearest(scalar::F32Nearest) F64x2Nearest(scalar::F64Nearest) = each::<T>(a);
    F32x4PMin(f32) F64x2PMin(f64) = zip(a, b, |x: T, y| if y < x { y } else { x });
    F32x4PMax(f32) F64x2PMax(f64) = zip(a, b, |x: T, y| if x < y { y } else { x });
    // Rounded twice, since not every CPU can fuse the two.
    F32x4RelaxedMadd(f32) F64x2RelaxedMadd(f64) = zip3(a, b, c, |x: T, y, z| x * y + z);
    F32x4RelaxedNmadd(f32) F64x2RelaxedNmadd(f64) = zip3(a, b, c, |x: T, y, z| z - x * y);

    I8x16NarrowI16x8S(i16, i8) I8x16NarrowI16x8U(i16, u8) I16x8NarrowI32x4S(i32, i16) I16x8NarrowI32x4U(i32, u16) =
        build(|lane| of_both::<T>(a, b, lane).clamp(R::MIN.into(), R::MAX.into()) as R);
    I16x8ExtendHighI8x16S(i8, i16) I32x4ExtendHighI16x8S(i16, i32) I64x2ExtendHighI32x4S(i32, i64)
    I16x8ExtendHighI8x16U(u8, u16) I32x4ExtendHighI16x8U(u16, u32) I64x2ExtendHighI32x4U(u32, u64) =
        map(&high(a), |x: T| x as R);
    I16x8ExtMulLowI8x16S(i8, i16) I32x4ExtMulLowI16x8S(i16, i32) I64x2ExtMulLowI32x4S(i32, i64)
    I16x8ExtMulLowI8x16U(u8, u16) I32x4ExtMulLowI16x8U(u16, u32) I64x2ExtMulLowI32x4U(u32, u64) =
        zip(a, b, |x: T, y| x as R * y as R);
    I16x8ExtMulHighI8x16S(i8, i16) I32x4ExtMulHighI16x8S(i16, i32) I64x2ExtMulHighI32x4S(i32, i64)
    I16x8ExtMulHighI8x16U(u8, u16) I32x4ExtMulHighI16x8U(u16, u32) I64x2ExtMulHighI32x4U(u32, u64) =
        zip(&high(a), &high(b), |x: T, y| x as R * y as R);
    I16x8ExtAddPairwiseI8x16S(i8, i16) I32x4ExtAddPairwiseI16x8S(i16, i32)
    I16x8ExtAddPairwiseI8x16U(u8, u16) I32x4ExtAddPairwiseI16x8U(u16, u32) =
        build(|pair| T::of(a, 2 * pair) as R + T::of(a, 2 * pair + 1) as R);
    I32x4DotI16x8S(i16) = build(|pair| dot::<T>(a, b, pair) as i32);
    I16x8RelaxedDotI8x16I7x16S(i8) = build(|pair| saturate_i16(dot::<T>(a, b, pair)));
    I32x4RelaxedDotI8x16I7x16AddS(i8) = {
        let half = |pair: usize| i32::from(saturate_i16(dot::<T>(a, b, pair)));
        build(|lane| i32::of(c, lane).wrapping_add(half(2 * lane) + half(2 * lane + 1)))
    };

    // The cast does all the work of these: Rust's `as` extends, saturates and rounds just as they do.
    I16x8ExtendLowI8x16S(i8, i16) I32x4ExtendLowI16x8S(i16, i32) I64x2ExtendLowI32x4S(i32, i64)
    I16x8ExtendLowI8x16U(u8, u16) I32x4ExtendLowI16x8U(u16, u32) I64x2ExtendLowI32x4U(u32, u64)
    I32x4TruncSatF32x4S(f32, i32) I32x4TruncSatF64x2SZero(f64, i32)
    I32x4TruncSatF32x4U(f32, u32) I32x4TruncSatF64x2UZero(f64, u32)
    F32x4ConvertI32x4S(i32, f32) F64x2ConvertLowI32x4S(i32, f64)
    F32x4ConvertI32x4U(u32, f32) F64x2ConvertLowI32x4U(u32, f64)
    F32x4DemoteF64x2Zero(f64, f32) F64x2PromoteLowF32x4(f32, f64) = map(a, |x: T| x as R);
}
