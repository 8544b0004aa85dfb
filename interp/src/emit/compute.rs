//! Emits the instructions that compute, load, store and move values.

use super::Emitter;
use super::source::{Source, carrier, specialise, with_carrier};
use super::vector::HIGH;
use crate::operands::Slot;
use crate::uops::{Binary, Get, InMemory, Load, Move, Select, Set, Store, Unary};
use reprise_bytecode::meaning::{self, Scalar};
use reprise_bytecode::{BinaryOp, LoadOp, Operand, Reg, StoreOp, UnaryOp};
use std::marker::PhantomData;

impl Emitter<'_> {
    pub(super) fn binary(&mut self, op: BinaryOp, dst: Reg, a: Operand, b: Operand) {
        let a = self.source(a);
        let b = self.source(b);
        // The pairs have the accumulator first and the constant last, so that order makes more of them.
        let better_exchanged = matches!((a, b), (Source::Imm(_), _) | (Source::Slot(_), Source::Acc));
        match mirrored(op) {
            Some(mirrored) if better_exchanged => self.binary_row(mirrored, dst, b, a),
            _ => self.binary_row(op, dst, a, b),
        }
    }

    fn binary_uop<O: meaning::Binary>(&mut self, op: O, dst: Reg, a: Source, b: Source) {
        let dst = self.destination(self.slot(dst));
        specialise!(a: O::In, b: O::In => self.code.push(Binary { op, a, b, dst }));
    }

    pub(super) fn unary_uop<O: meaning::Unary>(&mut self, op: O, dst: Reg, a: Source) {
        let dst = self.destination(self.slot(dst));
        specialise!(a: O::In => self.code.push(Unary { op, a, dst }));
    }

    pub(super) fn select(&mut self, dst: Reg, [condition, a, b]: [Operand; 3]) {
        with_carrier!(T = self.bytecode.regs[dst.index()] => {
            self.select_uop::<T>(self.slot(dst), condition, self.source(a), self.source(b));
        });
        if let (Some(a), Some(b)) = (self.high_word(a), self.high_word(b)) {
            self.select_uop::<u64>(self.slot(dst) + HIGH, condition, a, b);
        }
    }

    fn select_uop<T: Scalar>(&mut self, dst: u32, condition: Operand, a: Source, b: Source) {
        let condition = self.source(condition);
        let dst = self.destination(dst);
        specialise!(condition: u32, a: T, b: T => self.code.push(Select { condition, a, b, dst }));
    }

    pub(super) fn load(&mut self, op: LoadOp, dst: Reg, address: Operand, offset: u32) {
        self.load_row(op, self.slot(dst), address, offset);
        if self.is_vector(dst) {
            self.load_uop::<u64, u64>(self.slot(dst) + HIGH, address, offset.saturating_add(HIGH));
        }
    }

    fn load_uop<M: InMemory, T: Scalar>(&mut self, dst: u32, address: Operand, offset: u32) {
        let in_memory = PhantomData::<M>;
        let address = self.source(address);
        let dst: Slot<T> = self.destination(dst);
        specialise!(address: u32 => self.code.push(Load { in_memory, address, offset, dst }));
    }

    pub(super) fn store(&mut self, op: StoreOp, address: Operand, offset: u32, value: Operand) {
        self.store_row(op, address, offset, self.source(value));
        if let Some(high) = self.high_word(value) {
            self.store_uop::<u64, u64>(address, offset.saturating_add(HIGH), high);
        }
    }

    fn store_uop<M: InMemory, T: Scalar>(&mut self, address: Operand, offset: u32, value: Source) {
        let in_memory = PhantomData::<M>;
        let address = self.source(address);
        specialise!(address: u32, value: T => self.code.push(Store { in_memory, address, offset, value }));
    }

    /// Copies an operand to the slot at the offset `dst`.
    pub(super) fn copy(&mut self, dst: u32, operand: Operand) {
        self.checkpoint_if_due();
        let src = self.source(operand);
        with_carrier!(T = self.bytecode.type_of(operand) => self.move_uop::<T>(dst, src));
        if let Some(high) = self.high_word(operand) {
            self.move_uop::<u64>(dst + HIGH, high);
        }
    }

    pub(super) fn move_uop<T: Scalar>(&mut self, dst: u32, src: Source) {
        let dst = self.destination(dst);
        specialise!(src: T => self.code.push(Move { src, dst }));
    }

    /// Reads the context at `offset`.
    pub(super) fn get(&mut self, dst: Reg, offset: i32) {
        self.checkpoint_if_due();
        with_carrier!(T = self.bytecode.regs[dst.index()] => self.get_uop::<T>(self.slot(dst), offset));
        if self.is_vector(dst) {
            self.get_uop::<u64>(self.slot(dst) + HIGH, offset + HIGH as i32);
        }
    }

    pub(super) fn get_uop<T: Scalar>(&mut self, dst: u32, offset: i32) {
        let dst: Slot<T> = self.destination(dst);
        self.code.push(Get { offset, dst });
    }

    /// Writes the context at `offset`.
    pub(super) fn set(&mut self, offset: i32, operand: Operand) {
        self.checkpoint_if_due();
        with_carrier!(T = self.bytecode.type_of(operand) => self.set_uop::<T>(offset, self.source(operand)));
        if let Some(high) = self.high_word(operand) {
            self.set_uop::<u64>(offset + HIGH as i32, high);
        }
    }

    pub(super) fn set_uop<T: Scalar>(&mut self, offset: i32, value: Source) {
        specialise!(value: T => self.code.push(Set { offset, value }));
    }
}

/// For an operation that is in some pair, the one that gives the same result with its operands exchanged.
fn mirrored(op: BinaryOp) -> Option<BinaryOp> {
    use BinaryOp::*;
    match op {
        I32Add | I32Mul | I32And | I32Or | I32Xor | I32Eq | I32Ne | F64Add | F64Mul => Some(op),
        I32LtU => Some(I32GtU),
        I32GtU => Some(I32LtU),
        I32GtS => Some(I32LtS),
        _ => None,
    }
}

/// Makes a `match` with an arm for each row of the instruction table, which names the row's types.
macro_rules! rows {
    (
        unary { $($unary:ident $_1:literal $_2:ident -> $_3:ident;)* }
        binary { $($binary:ident $_4:literal $_5:ident -> $_6:ident;)* }
        load { $($load:ident $_7:literal $loaded:ident -> $load_type:ident;)* }
        store { $($store:ident $_8:literal $store_type:ident -> $stored:ident;)* }
        $($other_rows:tt)*
    ) => {
        impl Emitter<'_> {
            pub(super) fn unary_row(&mut self, op: UnaryOp, dst: Reg, a: Source) {
                match op {
                    $(UnaryOp::$unary => self.unary_uop(meaning::$unary, dst, a),)*
                }
            }

            fn binary_row(&mut self, op: BinaryOp, dst: Reg, a: Source, b: Source) {
                match op {
                    $(BinaryOp::$binary => self.binary_uop(meaning::$binary, dst, a, b),)*
                }
            }

            fn load_row(&mut self, op: LoadOp, dst: u32, address: Operand, offset: u32) {
                match op {
                    $(LoadOp::$load => self.load_uop::<$loaded, carrier!($load_type)>(dst, address, offset),)*
                }
            }

            fn store_row(&mut self, op: StoreOp, address: Operand, offset: u32, value: Source) {
                match op {
                    $(StoreOp::$store => self.store_uop::<$stored, carrier!($store_type)>(address, offset, value),)*
                }
            }
        }
    };
}

reprise_bytecode::with_instruction_table!(rows);
