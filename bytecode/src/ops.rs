//! The instruction table. A new operation takes a row here, a line in `meaning`, and an arm in the `numeric.rs` of each
//! compiler. The text, the verifier, the interpreter and the WebAssembly importer follow from the row. Vectors have
//! their rows in `vector/table.rs`.

use crate::{Effects, Region, Space, Type};

/// Hands the table to a macro. A row is named after its WebAssembly operator, if it has one. A mnemonic may stand in
/// several rows: the operand's type selects among them.
#[macro_export]
macro_rules! with_instruction_table {
    ($consumer:ident) => {
        $consumer! {
            // name, mnemonic, operand -> result
            unary {
                I32Eqz "eqz" I32 -> I32;                    I64Eqz "eqz" I64 -> I32;
                I32Clz "clz" I32 -> I32;                    I64Clz "clz" I64 -> I64;
                I32Ctz "ctz" I32 -> I32;                    I64Ctz "ctz" I64 -> I64;
                I32Popcnt "popcnt" I32 -> I32;              I64Popcnt "popcnt" I64 -> I64;
                I32Extend8S "extend8" I32 -> I32;           I64Extend8S "extend8" I64 -> I64;
                I32Extend16S "extend16" I32 -> I32;         I64Extend16S "extend16" I64 -> I64;
                I64Extend32S "extend32" I64 -> I64;
                F32Abs "abs" F32 -> F32;                    F64Abs "abs" F64 -> F64;
                F32Neg "neg" F32 -> F32;                    F64Neg "neg" F64 -> F64;
                F32Sqrt "sqrt" F32 -> F32;                  F64Sqrt "sqrt" F64 -> F64;
                F32Ceil "ceil" F32 -> F32;                  F64Ceil "ceil" F64 -> F64;
                F32Floor "floor" F32 -> F32;                F64Floor "floor" F64 -> F64;
                F32Trunc "trunc" F32 -> F32;                F64Trunc "trunc" F64 -> F64;
                F32Nearest "nearest" F32 -> F32;            F64Nearest "nearest" F64 -> F64;
                I32WrapI64 "to_i32" I64 -> I32;
                I64ExtendI32S "to_i64" I32 -> I64;          I64ExtendI32U "to_u64" I32 -> I64;
                I32TruncF32S "to_i32" F32 -> I32;           I32TruncF64S "to_i32" F64 -> I32;
                I32TruncF32U "to_u32" F32 -> I32;           I32TruncF64U "to_u32" F64 -> I32;
                I64TruncF32S "to_i64" F32 -> I64;           I64TruncF64S "to_i64" F64 -> I64;
                I64TruncF32U "to_u64" F32 -> I64;           I64TruncF64U "to_u64" F64 -> I64;
                I32TruncSatF32S "sat_i32" F32 -> I32;       I32TruncSatF64S "sat_i32" F64 -> I32;
                I32TruncSatF32U "sat_u32" F32 -> I32;       I32TruncSatF64U "sat_u32" F64 -> I32;
                I64TruncSatF32S "sat_i64" F32 -> I64;       I64TruncSatF64S "sat_i64" F64 -> I64;
                I64TruncSatF32U "sat_u64" F32 -> I64;       I64TruncSatF64U "sat_u64" F64 -> I64;
                F32ConvertI32S "to_f32" I32 -> F32;         F32ConvertI64S "to_f32" I64 -> F32;
                F32ConvertI32U "u_to_f32" I32 -> F32;       F32ConvertI64U "u_to_f32" I64 -> F32;
                F64ConvertI32S "to_f64" I32 -> F64;         F64ConvertI64S "to_f64" I64 -> F64;
                F64ConvertI32U "u_to_f64" I32 -> F64;       F64ConvertI64U "u_to_f64" I64 -> F64;
                F32DemoteF64 "to_f32" F64 -> F32;           F64PromoteF32 "to_f64" F32 -> F64;
                I32ReinterpretF32 "to_bits" F32 -> I32;     I64ReinterpretF64 "to_bits" F64 -> I64;
                F32ReinterpretI32 "from_bits" I32 -> F32;   F64ReinterpretI64 "from_bits" I64 -> F64;
            }
            // name, mnemonic, both operands -> result
            binary {
                I32Add "add" I32 -> I32;                    I64Add "add" I64 -> I64;
                I32Sub "sub" I32 -> I32;                    I64Sub "sub" I64 -> I64;
                I32Mul "mul" I32 -> I32;                    I64Mul "mul" I64 -> I64;
                I32DivS "div" I32 -> I32;                   I64DivS "div" I64 -> I64;
                I32DivU "divu" I32 -> I32;                  I64DivU "divu" I64 -> I64;
                I32RemS "rem" I32 -> I32;                   I64RemS "rem" I64 -> I64;
                I32RemU "remu" I32 -> I32;                  I64RemU "remu" I64 -> I64;
                I32And "and" I32 -> I32;                    I64And "and" I64 -> I64;
                I32Or "or" I32 -> I32;                      I64Or "or" I64 -> I64;
                I32Xor "xor" I32 -> I32;                    I64Xor "xor" I64 -> I64;
                I32Shl "shl" I32 -> I32;                    I64Shl "shl" I64 -> I64;
                I32ShrS "shr" I32 -> I32;                   I64ShrS "shr" I64 -> I64;
                I32ShrU "shru" I32 -> I32;                  I64ShrU "shru" I64 -> I64;
                I32Rotl "rotl" I32 -> I32;                  I64Rotl "rotl" I64 -> I64;
                I32Rotr "rotr" I32 -> I32;                  I64Rotr "rotr" I64 -> I64;
                I32Eq "eq" I32 -> I32;                      I64Eq "eq" I64 -> I32;
                I32Ne "ne" I32 -> I32;                      I64Ne "ne" I64 -> I32;
                I32LtS "lt" I32 -> I32;                     I64LtS "lt" I64 -> I32;
                I32LtU "ltu" I32 -> I32;                    I64LtU "ltu" I64 -> I32;
                I32LeS "le" I32 -> I32;                     I64LeS "le" I64 -> I32;
                I32LeU "leu" I32 -> I32;                    I64LeU "leu" I64 -> I32;
                I32GtS "gt" I32 -> I32;                     I64GtS "gt" I64 -> I32;
                I32GtU "gtu" I32 -> I32;                    I64GtU "gtu" I64 -> I32;
                I32GeS "ge" I32 -> I32;                     I64GeS "ge" I64 -> I32;
                I32GeU "geu" I32 -> I32;                    I64GeU "geu" I64 -> I32;
                F32Add "add" F32 -> F32;                    F64Add "add" F64 -> F64;
                F32Sub "sub" F32 -> F32;                    F64Sub "sub" F64 -> F64;
                F32Mul "mul" F32 -> F32;                    F64Mul "mul" F64 -> F64;
                F32Div "div" F32 -> F32;                    F64Div "div" F64 -> F64;
                F32Min "min" F32 -> F32;                    F64Min "min" F64 -> F64;
                F32Max "max" F32 -> F32;                    F64Max "max" F64 -> F64;
                F32Copysign "copysign" F32 -> F32;          F64Copysign "copysign" F64 -> F64;
                F32Eq "eq" F32 -> I32;                      F64Eq "eq" F64 -> I32;
                F32Ne "ne" F32 -> I32;                      F64Ne "ne" F64 -> I32;
                F32Lt "lt" F32 -> I32;                      F64Lt "lt" F64 -> I32;
                F32Le "le" F32 -> I32;                      F64Le "le" F64 -> I32;
                F32Gt "gt" F32 -> I32;                      F64Gt "gt" F64 -> I32;
                F32Ge "ge" F32 -> I32;                      F64Ge "ge" F64 -> I32;
            }
            // name, mnemonic, in memory -> in the register
            load {
                I32Load "load.i32" u32 -> I32;              I64Load "load.i64" u64 -> I64;
                F32Load "load.f32" u32 -> F32;              F64Load "load.f64" u64 -> F64;
                I32Load8S "load.i32.s8" i8 -> I32;          I64Load8S "load.i64.s8" i8 -> I64;
                I32Load8U "load.i32.u8" u8 -> I32;          I64Load8U "load.i64.u8" u8 -> I64;
                I32Load16S "load.i32.s16" i16 -> I32;       I64Load16S "load.i64.s16" i16 -> I64;
                I32Load16U "load.i32.u16" u16 -> I32;       I64Load16U "load.i64.u16" u16 -> I64;
                I64Load32S "load.i64.s32" i32 -> I64;       I64Load32U "load.i64.u32" u32 -> I64;
                V128Load "load.v128" u128 -> V128;
            }
            // name, mnemonic, in the register -> in memory
            store {
                I32Store "store.i32" I32 -> u32;            I64Store "store.i64" I64 -> u64;
                F32Store "store.f32" F32 -> u32;            F64Store "store.f64" F64 -> u64;
                I32Store8 "store.i32.8" I32 -> u8;          I64Store8 "store.i64.8" I64 -> u8;
                I32Store16 "store.i32.16" I32 -> u16;       I64Store16 "store.i64.16" I64 -> u16;
                I64Store32 "store.i64.32" I64 -> u32;       V128Store "store.v128" V128 -> u128;
            }
            // name, mnemonic, what it names, how many operands -> results, reads -> writes, whether it may trap
            builtin {
                MemorySize "memory.size" [] 0 -> 1,             Memory -> Nothing, false;
                MemoryGrow "memory.grow" [] 1 -> 1,             Memory -> Memory, false;    // pages -> old size or -1
                MemoryCopy "memory.copy" [] 3 -> 0,             Memory -> Memory, true;     // to, from, count
                MemoryFill "memory.fill" [] 3 -> 0,             Nothing -> Memory, true;    // to, byte, count
                MemoryInit "memory.init" [Data] 3 -> 0,         Segments -> Memory, true;   // to, from, count
                DataDrop "data.drop" [Data] 0 -> 0,             Nothing -> Segments, false;
                TableSize "table.size" [Table] 0 -> 1,          Tables -> Nothing, false;
                TableGrow "table.grow" [Table] 2 -> 1,          Tables -> Tables, false;    // value, count -> likewise
                TableGet "table.get" [Table] 1 -> 1,            Tables -> Nothing, true;    // index
                TableSet "table.set" [Table] 2 -> 0,            Nothing -> Tables, true;    // index, value
                TableFill "table.fill" [Table] 3 -> 0,          Nothing -> Tables, true;    // to, value, count
                TableCopy "table.copy" [Table Table] 3 -> 0,    Tables -> Tables, true;     // to, from, count
                TableInit "table.init" [Table Element] 3 -> 0,  Segments -> Tables, true;   // to, from, count
                ElemDrop "elem.drop" [Element] 0 -> 0,          Nothing -> Segments, false;
                // These two end an atomic access that must fail.
                TrapUnaligned "trap.unaligned" [] 0 -> 0,       Nothing -> Nothing, true;
                TrapUnshared "trap.unshared" [] 0 -> 0,         Nothing -> Nothing, true;
            }
        }
    };
}

/// Defines an enum of operations, with a method for each column of its rows.
macro_rules! operations {
    ($(#[$doc:meta])* $op:ident { $($name:ident $mnemonic:literal)* }
     $(fn $column:ident() -> $ty:ty { $($value:expr),* })*) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        pub enum $op { $($name,)* }

        impl $op {
            pub const ALL: &[$op] = &[$($op::$name,)*];

            pub const fn mnemonic(self) -> &'static str {
                const COLUMN: &[&str] = &[$($mnemonic,)*];
                COLUMN[self as usize]
            }

            /// The row that has this name, such as `I32Add`.
            pub const fn named(name: &str) -> Option<$op> {
                $(if name.eq_ignore_ascii_case(stringify!($name)) {
                    return Some($op::$name);
                })*
                None
            }

            $(pub const fn $column(self) -> $ty {
                const COLUMN: &[$ty] = &[$($value,)*];
                COLUMN[self as usize]
            })*
        }
    };
}

pub(crate) use operations;

macro_rules! define_operations {
    (
        unary { $($unary:ident $unary_text:literal $unary_in:ident -> $unary_out:ident;)* }
        binary { $($binary:ident $binary_text:literal $binary_in:ident -> $binary_out:ident;)* }
        load { $($load:ident $load_text:literal $load_from:ident -> $load_ty:ident;)* }
        store { $($store:ident $store_text:literal $store_ty:ident -> $store_to:ident;)* }
        builtin { $(
            $builtin:ident $builtin_text:literal [$($space:ident)*] $operands:literal -> $results:literal,
            $reads:ident -> $writes:ident, $may_trap:literal;
        )* }
    ) => {
        operations! {
            UnaryOp { $($unary $unary_text)* }
            fn operand() -> Type { $(Type::$unary_in),* }
            fn result() -> Type { $(Type::$unary_out),* }
        }
        operations! {
            BinaryOp { $($binary $binary_text)* }
            fn operand() -> Type { $(Type::$binary_in),* }
            fn result() -> Type { $(Type::$binary_out),* }
        }
        operations! {
            LoadOp { $($load $load_text)* }
            fn ty() -> Type { $(Type::$load_ty),* }
            fn bytes() -> usize { $(size_of::<$load_from>()),* }
            fn is_signed() -> bool { $($load_from::MIN != 0),* }
        }
        operations! {
            StoreOp { $($store $store_text)* }
            fn ty() -> Type { $(Type::$store_ty),* }
            fn bytes() -> usize { $(size_of::<$store_to>()),* }
        }
        operations! {
            /// An operation on the memory or on a table as a whole, which the runtime carries out for every tier.
            Builtin { $($builtin $builtin_text)* }
            fn names() -> &'static [Space] { $(&[$(Space::$space),*]),* }
            fn operands() -> usize { $($operands),* }
            fn has_result() -> bool { $($results == 1),* }
            fn effects() -> Effects {
                $(Effects { reads: Region::$reads, writes: Region::$writes, may_trap: $may_trap, ..Effects::NONE }),*
            }
        }
    };
}

with_instruction_table!(define_operations);

impl BinaryOp {
    /// Whether it gives 1 or 0.
    pub fn is_comparison(self) -> bool {
        matches!(self.mnemonic(), "eq" | "ne" | "lt" | "ltu" | "le" | "leu" | "gt" | "gtu" | "ge" | "geu")
    }

    /// Or a remainder.
    #[inline]
    pub fn is_integer_division(self) -> bool {
        use BinaryOp::*;
        matches!(self, I32DivS | I32DivU | I32RemS | I32RemU | I64DivS | I64DivU | I64RemS | I64RemU)
    }
}
