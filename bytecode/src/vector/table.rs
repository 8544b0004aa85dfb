//! The vector rows of the instruction table. A new one takes a row here, a line in `meaning`, and an arm in the JIT's
//! `lower/vector.rs`. None of them traps or touches the memory: `load.v128` and `store.v128` are rows of `ops`.

/// Hands the table to a macro. A row is: WebAssembly's name, mnemonic, (inputs), any immediate -> result.
#[rustfmt::skip]
macro_rules! with_vector_table { ($consumer:ident) => { $consumer! {
    // Making vectors, and taking them apart.
    V128Const "const.v128" () Literal -> V128;
    I8x16Splat "splat.i8x16" (I32) -> I8x16;                  I16x8Splat "splat.i16x8" (I32) -> I16x8;
    I32x4Splat "splat.i32x4" (I32) -> I32x4;                  I64x2Splat "splat.i64x2" (I64) -> I64x2;
    F32x4Splat "splat.f32x4" (F32) -> F32x4;                  F64x2Splat "splat.f64x2" (F64) -> F64x2;
    I8x16ExtractLaneS "extract.i8x16" (I8x16) Lane -> I32;    I8x16ExtractLaneU "extract_u.i8x16" (I8x16) Lane -> I32;
    I16x8ExtractLaneS "extract.i16x8" (I16x8) Lane -> I32;    I16x8ExtractLaneU "extract_u.i16x8" (I16x8) Lane -> I32;
    I32x4ExtractLane "extract.i32x4" (I32x4) Lane -> I32;     I64x2ExtractLane "extract.i64x2" (I64x2) Lane -> I64;
    F32x4ExtractLane "extract.f32x4" (F32x4) Lane -> F32;     F64x2ExtractLane "extract.f64x2" (F64x2) Lane -> F64;
    I8x16ReplaceLane "replace.i8x16" (I8x16 I32) Lane -> I8x16;
    I16x8ReplaceLane "replace.i16x8" (I16x8 I32) Lane -> I16x8;
    I32x4ReplaceLane "replace.i32x4" (I32x4 I32) Lane -> I32x4;
    I64x2ReplaceLane "replace.i64x2" (I64x2 I64) Lane -> I64x2;
    F32x4ReplaceLane "replace.f32x4" (F32x4 F32) Lane -> F32x4;
    F64x2ReplaceLane "replace.f64x2" (F64x2 F64) Lane -> F64x2;
    I8x16Shuffle "shuffle.i8x16" (I8x16 I8x16) Literal -> I8x16;
    I8x16Swizzle "swizzle.i8x16" (I8x16 I8x16) -> I8x16;

    // All 128 bits at once, and tests of a whole vector.
    V128Not "not.v128" (V128) -> V128;                        V128And "and.v128" (V128 V128) -> V128;
    V128AndNot "and_not.v128" (V128 V128) -> V128;            V128Or "or.v128" (V128 V128) -> V128;
    V128Xor "xor.v128" (V128 V128) -> V128;                   V128Bitselect "bitselect.v128" (V128 V128 V128) -> V128;
    V128AnyTrue "any.v128" (V128) -> I32;
    I8x16AllTrue "all.i8x16" (I8x16) -> I32;                  I16x8AllTrue "all.i16x8" (I16x8) -> I32;
    I32x4AllTrue "all.i32x4" (I32x4) -> I32;                  I64x2AllTrue "all.i64x2" (I64x2) -> I32;
    I8x16Bitmask "signs.i8x16" (I8x16) -> I32;                I16x8Bitmask "signs.i16x8" (I16x8) -> I32;
    I32x4Bitmask "signs.i32x4" (I32x4) -> I32;                I64x2Bitmask "signs.i64x2" (I64x2) -> I32;

    // Comparisons give all ones in each lane where they hold.
    I8x16Eq "eq.i8x16" (I8x16 I8x16) -> I8x16;                I16x8Eq "eq.i16x8" (I16x8 I16x8) -> I16x8;
    I32x4Eq "eq.i32x4" (I32x4 I32x4) -> I32x4;                I64x2Eq "eq.i64x2" (I64x2 I64x2) -> I64x2;
    F32x4Eq "eq.f32x4" (F32x4 F32x4) -> I32x4;                F64x2Eq "eq.f64x2" (F64x2 F64x2) -> I64x2;
    I8x16Ne "ne.i8x16" (I8x16 I8x16) -> I8x16;                I16x8Ne "ne.i16x8" (I16x8 I16x8) -> I16x8;
    I32x4Ne "ne.i32x4" (I32x4 I32x4) -> I32x4;                I64x2Ne "ne.i64x2" (I64x2 I64x2) -> I64x2;
    F32x4Ne "ne.f32x4" (F32x4 F32x4) -> I32x4;                F64x2Ne "ne.f64x2" (F64x2 F64x2) -> I64x2;
    I8x16LtS "lt.i8x16" (I8x16 I8x16) -> I8x16;               I16x8LtS "lt.i16x8" (I16x8 I16x8) -> I16x8;
    I32x4LtS "lt.i32x4" (I32x4 I32x4) -> I32x4;               I64x2LtS "lt.i64x2" (I64x2 I64x2) -> I64x2;
    F32x4Lt "lt.f32x4" (F32x4 F32x4) -> I32x4;                F64x2Lt "lt.f64x2" (F64x2 F64x2) -> I64x2;
    I8x16LtU "ltu.i8x16" (I8x16 I8x16) -> I8x16;              I16x8LtU "ltu.i16x8" (I16x8 I16x8) -> I16x8;
    I32x4LtU "ltu.i32x4" (I32x4 I32x4) -> I32x4;
    I8x16LeS "le.i8x16" (I8x16 I8x16) -> I8x16;               I16x8LeS "le.i16x8" (I16x8 I16x8) -> I16x8;
    I32x4LeS "le.i32x4" (I32x4 I32x4) -> I32x4;               I64x2LeS "le.i64x2" (I64x2 I64x2) -> I64x2;
    F32x4Le "le.f32x4" (F32x4 F32x4) -> I32x4;                F64x2Le "le.f64x2" (F64x2 F64x2) -> I64x2;
    I8x16LeU "leu.i8x16" (I8x16 I8x16) -> I8x16;              I16x8LeU "leu.i16x8" (I16x8 I16x8) -> I16x8;
    I32x4LeU "leu.i32x4" (I32x4 I32x4) -> I32x4;
    I8x16GtS "gt.i8x16" (I8x16 I8x16) -> I8x16;               I16x8GtS "gt.i16x8" (I16x8 I16x8) -> I16x8;
    I32x4GtS "gt.i32x4" (I32x4 I32x4) -> I32x4;               I64x2GtS "gt.i64x2" (I64x2 I64x2) -> I64x2;
    F32x4Gt "gt.f32x4" (F32x4 F32x4) -> I32x4;                F64x2Gt "gt.f64x2" (F64x2 F64x2) -> I64x2;
    I8x16GtU "gtu.i8x16" (I8x16 I8x16) -> I8x16;              I16x8GtU "gtu.i16x8" (I16x8 I16x8) -> I16x8;
    I32x4GtU "gtu.i32x4" (I32x4 I32x4) -> I32x4;
    I8x16GeS "ge.i8x16" (I8x16 I8x16) -> I8x16;               I16x8GeS "ge.i16x8" (I16x8 I16x8) -> I16x8;
    I32x4GeS "ge.i32x4" (I32x4 I32x4) -> I32x4;               I64x2GeS "ge.i64x2" (I64x2 I64x2) -> I64x2;
    F32x4Ge "ge.f32x4" (F32x4 F32x4) -> I32x4;                F64x2Ge "ge.f64x2" (F64x2 F64x2) -> I64x2;
    I8x16GeU "geu.i8x16" (I8x16 I8x16) -> I8x16;              I16x8GeU "geu.i16x8" (I16x8 I16x8) -> I16x8;
    I32x4GeU "geu.i32x4" (I32x4 I32x4) -> I32x4;

    // Arithmetic, lane by lane.
    I8x16Add "add.i8x16" (I8x16 I8x16) -> I8x16;              I16x8Add "add.i16x8" (I16x8 I16x8) -> I16x8;
    I32x4Add "add.i32x4" (I32x4 I32x4) -> I32x4;              I64x2Add "add.i64x2" (I64x2 I64x2) -> I64x2;
    F32x4Add "add.f32x4" (F32x4 F32x4) -> F32x4;              F64x2Add "add.f64x2" (F64x2 F64x2) -> F64x2;
    I8x16Sub "sub.i8x16" (I8x16 I8x16) -> I8x16;              I16x8Sub "sub.i16x8" (I16x8 I16x8) -> I16x8;
    I32x4Sub "sub.i32x4" (I32x4 I32x4) -> I32x4;              I64x2Sub "sub.i64x2" (I64x2 I64x2) -> I64x2;
    F32x4Sub "sub.f32x4" (F32x4 F32x4) -> F32x4;              F64x2Sub "sub.f64x2" (F64x2 F64x2) -> F64x2;
    I16x8Mul "mul.i16x8" (I16x8 I16x8) -> I16x8;              I32x4Mul "mul.i32x4" (I32x4 I32x4) -> I32x4;
    I64x2Mul "mul.i64x2" (I64x2 I64x2) -> I64x2;              F32x4Mul "mul.f32x4" (F32x4 F32x4) -> F32x4;
    F64x2Mul "mul.f64x2" (F64x2 F64x2) -> F64x2;
    F32x4Div "div.f32x4" (F32x4 F32x4) -> F32x4;              F64x2Div "div.f64x2" (F64x2 F64x2) -> F64x2;
    I8x16Neg "neg.i8x16" (I8x16) -> I8x16;                    I16x8Neg "neg.i16x8" (I16x8) -> I16x8;
    I32x4Neg "neg.i32x4" (I32x4) -> I32x4;                    I64x2Neg "neg.i64x2" (I64x2) -> I64x2;
    F32x4Neg "neg.f32x4" (F32x4) -> F32x4;                    F64x2Neg "neg.f64x2" (F64x2) -> F64x2;
    I8x16Abs "abs.i8x16" (I8x16) -> I8x16;                    I16x8Abs "abs.i16x8" (I16x8) -> I16x8;
    I32x4Abs "abs.i32x4" (I32x4) -> I32x4;                    I64x2Abs "abs.i64x2" (I64x2) -> I64x2;
    F32x4Abs "abs.f32x4" (F32x4) -> F32x4;                    F64x2Abs "abs.f64x2" (F64x2) -> F64x2;
    I8x16MinS "min.i8x16" (I8x16 I8x16) -> I8x16;             I16x8MinS "min.i16x8" (I16x8 I16x8) -> I16x8;
    I32x4MinS "min.i32x4" (I32x4 I32x4) -> I32x4;             I8x16MinU "minu.i8x16" (I8x16 I8x16) -> I8x16;
    I16x8MinU "minu.i16x8" (I16x8 I16x8) -> I16x8;            I32x4MinU "minu.i32x4" (I32x4 I32x4) -> I32x4;
    F32x4Min "min.f32x4" (F32x4 F32x4) -> F32x4;              F64x2Min "min.f64x2" (F64x2 F64x2) -> F64x2;
    F32x4PMin "pmin.f32x4" (F32x4 F32x4) -> F32x4;            F64x2PMin "pmin.f64x2" (F64x2 F64x2) -> F64x2;
    I8x16MaxS "max.i8x16" (I8x16 I8x16) -> I8x16;             I16x8MaxS "max.i16x8" (I16x8 I16x8) -> I16x8;
    I32x4MaxS "max.i32x4" (I32x4 I32x4) -> I32x4;             I8x16MaxU "maxu.i8x16" (I8x16 I8x16) -> I8x16;
    I16x8MaxU "maxu.i16x8" (I16x8 I16x8) -> I16x8;            I32x4MaxU "maxu.i32x4" (I32x4 I32x4) -> I32x4;
    F32x4Max "max.f32x4" (F32x4 F32x4) -> F32x4;              F64x2Max "max.f64x2" (F64x2 F64x2) -> F64x2;
    F32x4PMax "pmax.f32x4" (F32x4 F32x4) -> F32x4;            F64x2PMax "pmax.f64x2" (F64x2 F64x2) -> F64x2;
    I8x16AddSatS "add_sat.i8x16" (I8x16 I8x16) -> I8x16;      I16x8AddSatS "add_sat.i16x8" (I16x8 I16x8) -> I16x8;
    I8x16AddSatU "add_sat_u.i8x16" (I8x16 I8x16) -> I8x16;    I16x8AddSatU "add_sat_u.i16x8" (I16x8 I16x8) -> I16x8;
    I8x16SubSatS "sub_sat.i8x16" (I8x16 I8x16) -> I8x16;      I16x8SubSatS "sub_sat.i16x8" (I16x8 I16x8) -> I16x8;
    I8x16SubSatU "sub_sat_u.i8x16" (I8x16 I8x16) -> I8x16;    I16x8SubSatU "sub_sat_u.i16x8" (I16x8 I16x8) -> I16x8;
    I8x16AvgrU "average_u.i8x16" (I8x16 I8x16) -> I8x16;      I16x8AvgrU "average_u.i16x8" (I16x8 I16x8) -> I16x8;
    I8x16Popcnt "popcnt.i8x16" (I8x16) -> I8x16;              I16x8Q15MulrSatS "mul_q15.i16x8" (I16x8 I16x8) -> I16x8;
    I8x16Shl "shl.i8x16" (I8x16 I32) -> I8x16;                I16x8Shl "shl.i16x8" (I16x8 I32) -> I16x8;
    I32x4Shl "shl.i32x4" (I32x4 I32) -> I32x4;                I64x2Shl "shl.i64x2" (I64x2 I32) -> I64x2;
    I8x16ShrS "shr.i8x16" (I8x16 I32) -> I8x16;               I16x8ShrS "shr.i16x8" (I16x8 I32) -> I16x8;
    I32x4ShrS "shr.i32x4" (I32x4 I32) -> I32x4;               I64x2ShrS "shr.i64x2" (I64x2 I32) -> I64x2;
    I8x16ShrU "shru.i8x16" (I8x16 I32) -> I8x16;              I16x8ShrU "shru.i16x8" (I16x8 I32) -> I16x8;
    I32x4ShrU "shru.i32x4" (I32x4 I32) -> I32x4;              I64x2ShrU "shru.i64x2" (I64x2 I32) -> I64x2;
    F32x4Sqrt "sqrt.f32x4" (F32x4) -> F32x4;                  F64x2Sqrt "sqrt.f64x2" (F64x2) -> F64x2;
    F32x4Ceil "ceil.f32x4" (F32x4) -> F32x4;                  F64x2Ceil "ceil.f64x2" (F64x2) -> F64x2;
    F32x4Floor "floor.f32x4" (F32x4) -> F32x4;                F64x2Floor "floor.f64x2" (F64x2) -> F64x2;
    F32x4Trunc "trunc.f32x4" (F32x4) -> F32x4;                F64x2Trunc "trunc.f64x2" (F64x2) -> F64x2;
    F32x4Nearest "nearest.f32x4" (F32x4) -> F32x4;            F64x2Nearest "nearest.f64x2" (F64x2) -> F64x2;
    F32x4RelaxedMadd "mul_add.f32x4" (F32x4 F32x4 F32x4) -> F32x4;
    F64x2RelaxedMadd "mul_add.f64x2" (F64x2 F64x2 F64x2) -> F64x2;
    F32x4RelaxedNmadd "neg_mul_add.f32x4" (F32x4 F32x4 F32x4) -> F32x4;
    F64x2RelaxedNmadd "neg_mul_add.f64x2" (F64x2 F64x2 F64x2) -> F64x2;

    // To lanes of another width or type. The mnemonic ends in the shape of the operands.
    I8x16NarrowI16x8S "narrow.i16x8" (I16x8 I16x8) -> I8x16;  I8x16NarrowI16x8U "narrow_u.i16x8" (I16x8 I16x8) -> I8x16;
    I16x8NarrowI32x4S "narrow.i32x4" (I32x4 I32x4) -> I16x8;  I16x8NarrowI32x4U "narrow_u.i32x4" (I32x4 I32x4) -> I16x8;
    I16x8ExtendLowI8x16S "widen_low.i8x16" (I8x16) -> I16x8;  I16x8ExtendLowI8x16U "widen_low_u.i8x16" (I8x16) -> I16x8;
    I32x4ExtendLowI16x8S "widen_low.i16x8" (I16x8) -> I32x4;  I32x4ExtendLowI16x8U "widen_low_u.i16x8" (I16x8) -> I32x4;
    I64x2ExtendLowI32x4S "widen_low.i32x4" (I32x4) -> I64x2;  I64x2ExtendLowI32x4U "widen_low_u.i32x4" (I32x4) -> I64x2;
    I16x8ExtendHighI8x16S "widen_high.i8x16" (I8x16) -> I16x8;
    I16x8ExtendHighI8x16U "widen_high_u.i8x16" (I8x16) -> I16x8;
    I32x4ExtendHighI16x8S "widen_high.i16x8" (I16x8) -> I32x4;
    I32x4ExtendHighI16x8U "widen_high_u.i16x8" (I16x8) -> I32x4;
    I64x2ExtendHighI32x4S "widen_high.i32x4" (I32x4) -> I64x2;
    I64x2ExtendHighI32x4U "widen_high_u.i32x4" (I32x4) -> I64x2;
    I16x8ExtMulLowI8x16S "mul_low.i8x16" (I8x16 I8x16) -> I16x8;
    I16x8ExtMulLowI8x16U "mul_low_u.i8x16" (I8x16 I8x16) -> I16x8;
    I32x4ExtMulLowI16x8S "mul_low.i16x8" (I16x8 I16x8) -> I32x4;
    I32x4ExtMulLowI16x8U "mul_low_u.i16x8" (I16x8 I16x8) -> I32x4;
    I64x2ExtMulLowI32x4S "mul_low.i32x4" (I32x4 I32x4) -> I64x2;
    I64x2ExtMulLowI32x4U "mul_low_u.i32x4" (I32x4 I32x4) -> I64x2;
    I16x8ExtMulHighI8x16S "mul_high.i8x16" (I8x16 I8x16) -> I16x8;
    I16x8ExtMulHighI8x16U "mul_high_u.i8x16" (I8x16 I8x16) -> I16x8;
    I32x4ExtMulHighI16x8S "mul_high.i16x8" (I16x8 I16x8) -> I32x4;
    I32x4ExtMulHighI16x8U "mul_high_u.i16x8" (I16x8 I16x8) -> I32x4;
    I64x2ExtMulHighI32x4S "mul_high.i32x4" (I32x4 I32x4) -> I64x2;
    I64x2ExtMulHighI32x4U "mul_high_u.i32x4" (I32x4 I32x4) -> I64x2;
    I16x8ExtAddPairwiseI8x16S "add_pairs.i8x16" (I8x16) -> I16x8;
    I16x8ExtAddPairwiseI8x16U "add_pairs_u.i8x16" (I8x16) -> I16x8;
    I32x4ExtAddPairwiseI16x8S "add_pairs.i16x8" (I16x8) -> I32x4;
    I32x4ExtAddPairwiseI16x8U "add_pairs_u.i16x8" (I16x8) -> I32x4;
    I32x4DotI16x8S "dot.i16x8" (I16x8 I16x8) -> I32x4;
    I16x8RelaxedDotI8x16I7x16S "dot.i8x16" (I8x16 I8x16) -> I16x8;
    I32x4RelaxedDotI8x16I7x16AddS "dot_add.i8x16" (I8x16 I8x16 I32x4) -> I32x4;
    I32x4TruncSatF32x4S "sat_i32.f32x4" (F32x4) -> I32x4;     I32x4TruncSatF32x4U "sat_u32.f32x4" (F32x4) -> I32x4;
    I32x4TruncSatF64x2SZero "sat_i32.f64x2" (F64x2) -> I32x4; I32x4TruncSatF64x2UZero "sat_u32.f64x2" (F64x2) -> I32x4;
    F32x4ConvertI32x4S "to_f32.i32x4" (I32x4) -> F32x4;       F32x4ConvertI32x4U "u_to_f32.i32x4" (I32x4) -> F32x4;
    F64x2ConvertLowI32x4S "to_f64.i32x4" (I32x4) -> F64x2;    F64x2ConvertLowI32x4U "u_to_f64.i32x4" (I32x4) -> F64x2;
    F32x4DemoteF64x2Zero "to_f32.f64x2" (F64x2) -> F32x4;     F64x2PromoteLowF32x4 "to_f64.f32x4" (F32x4) -> F64x2;
}}}

pub(crate) use with_vector_table;
