//! The opcodes of Arm's instructions for floats and vectors. They have their registers where all others do.

use crate::assembler::{FloatOp, Size};
use reprise_bytecode::VectorOp;

pub const FSQRT: u32 = 0x1e21_c000;
/// It has no `Rd`, and sets the flags.
pub const FCMP: u32 = 0x1e20_2000;
pub const FCVT_TO_64: u32 = 0x1e22_c000;
pub const FCVT_TO_32: u32 = 0x1e62_4000;
/// These two read 64 bits of a general register.
pub const SCVTF: u32 = 0x9e22_0000;
pub const FMOV_FROM_GENERAL: u32 = 0x9e67_0000;

/// The bit that makes an instruction one for floats of this size.
pub fn precision(size: Size) -> u32 {
    if size == Size::Bits64 { 1 << 22 } else { 0 }
}

pub fn arithmetic(op: FloatOp) -> u32 {
    match op {
        FloatOp::Mul => 0x1e20_0800,
        FloatOp::Div => 0x1e20_1800,
        FloatOp::Add => 0x1e20_2800,
        FloatOp::Sub => 0x1e20_3800,
    }
}

/// For the common operations on two vectors.
#[rustfmt::skip]
pub fn vector(op: VectorOp) -> Option<u32> {
    use VectorOp::*;
    Some(match op {
        V128And => 0x4e20_1c00,   V128Or => 0x4ea0_1c00,    V128Xor => 0x6e20_1c00,
        I8x16Add => 0x4e20_8400,  I16x8Add => 0x4e60_8400,  I32x4Add => 0x4ea0_8400,  I64x2Add => 0x4ee0_8400,
        I8x16Sub => 0x6e20_8400,  I16x8Sub => 0x6e60_8400,  I32x4Sub => 0x6ea0_8400,  I64x2Sub => 0x6ee0_8400,
        I8x16Eq => 0x6e20_8c00,   I16x8Eq => 0x6e60_8c00,   I32x4Eq => 0x6ea0_8c00,
        I8x16GtS => 0x4e20_3400,  I16x8GtS => 0x4e60_3400,  I32x4GtS => 0x4ea0_3400,
        F32x4Add => 0x4e20_d400,  F64x2Add => 0x4e60_d400,  F32x4Mul => 0x6e20_dc00,  F64x2Mul => 0x6e60_dc00,
        F32x4Sub => 0x4ea0_d400,  F64x2Sub => 0x4ee0_d400,  F32x4Div => 0x6e20_fc00,  F64x2Div => 0x6e60_fc00,
        _ => return None,
    })
}

/// For a shift of a vector by a constant. One field holds both the size of the lanes and the count.
pub fn vector_shift(op: VectorOp, count: u32) -> Option<u32> {
    use VectorOp::*;
    const SHL: u32 = 0x4f00_5400;
    const SSHR: u32 = 0x4f00_0400;
    const USHR: u32 = 0x6f00_0400;
    let lane_bits = u128::BITS / op.result().lanes() as u32;
    let (opcode, field) = match op {
        I16x8Shl | I32x4Shl => (SHL, lane_bits + count),
        // A shift to the right cannot be by zero.
        I16x8ShrS | I32x4ShrS | I16x8ShrU | I32x4ShrU if count == 0 => (SHL, lane_bits),
        I16x8ShrS | I32x4ShrS => (SSHR, 2 * lane_bits - count),
        I16x8ShrU | I32x4ShrU => (USHR, 2 * lane_bits - count),
        _ => return None,
    };
    Some(opcode | field << 16)
}
