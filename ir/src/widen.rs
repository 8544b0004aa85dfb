//! Turns the pattern of a loop, which is for one element, into vector code for several.
//!
//! An operation can be widened if the table of vector operations has its mnemonic for that shape: `add` becomes
//! `add.i32x4`, and `sqrt` becomes `sqrt.f64x2`. There is no `rotl.i32x4` and no `div.i32x4`.

use crate::cursor::Cursor;
use crate::entities::{Inst, Value};
use crate::graph::Graph;
use crate::lanes::{Pattern, Reduction};
use crate::op::Op;
use crate::twins::Twins;
use reprise_bytecode::{BinaryOp, LoadOp, Shape, StoreOp, Type, UnaryOp, V128, VectorOp};
use std::collections::BTreeMap;

const VECTOR_BYTES: u32 = size_of::<V128>() as u32;

/// How wide each lane is, in bytes. All the pattern's values have such lanes.
#[derive(Clone, Copy)]
pub struct LaneWidth(pub u32);

impl LaneWidth {
    /// The narrowest in which the pattern can be computed, if there is one. `is_invariant` is about its loop.
    pub fn for_pattern(graph: &Graph, pattern: &Pattern, is_invariant: impl Fn(Value) -> bool) -> Option<LaneWidth> {
        let moving = || pattern.streams.values().filter(|stream| stream.moves);
        [1, 2, 4, 8].map(LaneWidth).into_iter().find(|&width| {
            let is_whole = width.0 >= 4;
            let fits_accesses = match width.0 {
                4 => moving().all(|stream| stream.bytes <= 4),
                _ => moving().all(|stream| stream.bytes == width.0),
            };
            let stored = pattern.stores.iter().map(|&store| graph.args(store)[1]);
            let mut results = stored.chain(pattern.reductions.iter().map(|reduction| reduction.param));
            fits_accesses
                && (is_whole || pattern.reductions.is_empty())
                && results.all(|value| width.shape(graph.type_of(value)).is_some())
                && pattern.computed.iter().all(|&inst| width.can_compute(graph, inst, &is_invariant))
        })
    }

    pub fn lanes(self) -> u32 {
        VECTOR_BYTES / self.0
    }

    fn shape(self, ty: Type) -> Option<Shape> {
        match (self.0, ty) {
            (1, Type::I32) => Some(Shape::I8x16),
            (2, Type::I32) => Some(Shape::I16x8),
            (4, Type::I32) => Some(Shape::I32x4),
            (4, Type::F32) => Some(Shape::F32x4),
            (8, Type::I64) => Some(Shape::I64x2),
            (8, Type::F64) => Some(Shape::F64x2),
            _ => None,
        }
    }

    /// The row of the table that does in each lane what `mnemonic` does to a value of this type.
    fn row(self, mnemonic: &str, ty: Type) -> Option<VectorOp> {
        let shapes = [self.shape(ty)?, Shape::V128];
        VectorOp::ALL.iter().copied().find(|op| {
            let (verb, _) = op.mnemonic().split_once('.').unwrap_or_default();
            verb == mnemonic && shapes.contains(&if verb == "splat" { op.result() } else { op.inputs()[0] })
        })
    }

    fn known_row(self, mnemonic: &str, ty: Type) -> VectorOp {
        self.row(mnemonic, ty).expect("the width was chosen so that the row exists")
    }

    fn can_compute(self, graph: &Graph, inst: Inst, is_invariant: impl Fn(Value) -> bool) -> bool {
        use BinaryOp::{I32Add, I32And, I32Mul, I32Or, I32Sub, I32Xor};
        if graph.results(inst).any(|result| self.shape(graph.type_of(result)).is_none()) {
            return false;
        }
        match graph[inst].op {
            Op::Load { .. } => true,
            // Narrow lanes lose the high bits, so the low bits of a result must not depend on those.
            Op::Binary(op @ (I32Add | I32Sub | I32Mul | I32And | I32Or | I32Xor)) => {
                self.row(op.mnemonic(), Type::I32).is_some()
            }
            _ if self.0 < 4 => false,
            Op::Unary(UnaryOp::I32Eqz) => true,
            Op::Select(_) => self.0 == 4,
            Op::Unary(op) => self.row(op.mnemonic(), op.operand()).is_some(),
            // A shift has one count for all lanes.
            Op::Binary(op) => self.row(op.mnemonic(), op.operand()).is_some_and(|row| {
                row.inputs()[1] != Shape::I32 || (op.operand() == Type::I32 && is_invariant(graph.args(inst)[1]))
            }),
            _ => false,
        }
    }

    /// Applies an operation of integers to all lanes of a vector, and `first`.
    pub fn reduce(self, cursor: &mut Cursor, op: BinaryOp, first: Value, vector: Value) -> Value {
        let extract = self.known_row("extract", op.operand());
        let mut total = first;
        for lane in 0..self.lanes() as i32 {
            let lane = cursor.constant(lane);
            let term = cursor.vector(extract, &[vector, lane]);
            total = cursor.binary(op, total, term);
        }
        total
    }
}

/// Writes the code for one vector of elements.
pub struct Widener<'a, 'b> {
    cursor: &'a mut Cursor<'b>,
    width: LaneWidth,
    /// The vector for each value of the pattern.
    vectors: Twins,
    /// For a comparison: the vector with all ones where it holds.
    masks: Twins,
}

impl<'a, 'b> Widener<'a, 'b> {
    pub fn new(cursor: &'a mut Cursor<'b>, width: LaneWidth) -> Widener<'a, 'b> {
        Widener { cursor, width, vectors: Twins::default(), masks: Twins::default() }
    }

    /// For the elements from `first` on, counted from `addresses`. It adds the terms of the reductions to `totals`.
    pub fn widen(mut self, pattern: &Pattern, addresses: &BTreeMap<Inst, Value>, first: u32, totals: &mut [Value]) {
        for &inst in &pattern.computed {
            let vector = match (self.cursor.graph[inst].op, pattern.streams.get(&inst)) {
                (Op::Load { op, .. }, Some(stream)) if stream.moves => {
                    self.load(op, addresses[&inst], first * stream.bytes)
                }
                (Op::Load { op, .. }, _) => {
                    let value = self.cursor.compute(Op::Load { op, offset: 0 }, &[addresses[&inst]]);
                    self.vector_of(value)
                }
                _ => self.compute(inst),
            };
            self.vectors.pair(self.cursor.graph.result(inst), vector);
        }
        for store in &pattern.stores {
            let bytes = pattern.streams[store].bytes;
            self.store(self.cursor.graph.args(*store)[1], bytes, addresses[store], first * bytes);
        }
        for (Reduction { op, terms, .. }, total) in pattern.reductions.iter().zip(totals) {
            for &term in terms {
                let term = self.vector_of(term);
                *total = self.cursor.vector(self.width.known_row(op.mnemonic(), op.operand()), &[*total, term]);
            }
        }
    }

    /// What has no vector yet is invariant, and goes into every lane.
    fn vector_of(&mut self, value: Value) -> Value {
        if self.vectors.value(value) == value {
            let splat = self.width.known_row("splat", self.cursor.graph.type_of(value));
            self.vectors.pair(value, self.cursor.vector(splat, &[value]));
        }
        self.vectors.value(value)
    }

    fn compute(&mut self, inst: Inst) -> Value {
        let args = self.cursor.graph.args(inst);
        let result = self.cursor.graph.result(inst);
        let zero = self.cursor.constant(0);
        match self.cursor.graph[inst].op {
            Op::Unary(UnaryOp::I32Eqz) => self.binary(BinaryOp::I32Eq, args[0], zero, result),
            Op::Unary(op) => {
                let operand = self.vector_of(args[0]);
                self.cursor.vector(self.width.known_row(op.mnemonic(), op.operand()), &[operand])
            }
            Op::Binary(op) => self.binary(op, args[0], args[1], result),
            Op::Select(_) => {
                if self.masks.value(args[0]) == args[0] {
                    self.binary(BinaryOp::I32Ne, args[0], zero, args[0]);
                }
                let operands = [self.vector_of(args[1]), self.vector_of(args[2]), self.masks.value(args[0])];
                self.cursor.vector(VectorOp::V128Bitselect, &operands)
            }
            other => unreachable!("the width was chosen for no `{}`", other.mnemonic()),
        }
    }

    fn binary(&mut self, op: BinaryOp, a: Value, b: Value, result: Value) -> Value {
        let row = self.width.known_row(op.mnemonic(), op.operand());
        let a = self.vector_of(a);
        let b = if row.inputs()[1] == Shape::I32 { b } else { self.vector_of(b) };
        let vector = self.cursor.vector(row, &[a, b]);
        if !op.is_comparison() {
            return vector;
        }
        // All ones are -1, and the comparison of two numbers gives 1.
        self.masks.pair(result, vector);
        self.cursor.vector(VectorOp::I32x4Neg, &[vector])
    }

    /// Elements that are narrower than the lanes are loaded together as one number, and then spread out.
    fn load(&mut self, op: LoadOp, address: Value, offset: u32) -> Value {
        use VectorOp::{I16x8ExtendLowI8x16S, I16x8ExtendLowI8x16U, I32x4ExtendLowI16x8S, I32x4ExtendLowI16x8U};
        let [from_bytes, from_halves] = match op.is_signed() {
            true => [I16x8ExtendLowI8x16S, I32x4ExtendLowI16x8S],
            false => [I16x8ExtendLowI8x16U, I32x4ExtendLowI16x8U],
        };
        let (op, steps): (LoadOp, &[VectorOp]) = match op.bytes() as u32 * self.width.lanes() {
            4 => (LoadOp::I32Load, &[VectorOp::I32x4Splat, from_bytes, from_halves]),
            8 => (LoadOp::I64Load, &[VectorOp::I64x2Splat, from_halves]),
            _ => (LoadOp::V128Load, &[]),
        };
        let mut loaded = self.cursor.compute(Op::Load { op, offset }, &[address]);
        for &step in steps {
            loaded = self.cursor.vector(step, &[loaded]);
        }
        loaded
    }

    /// The other way round: the low bytes of each lane are gathered into one number.
    fn store(&mut self, value: Value, bytes: u32, address: Value, offset: u32) {
        let mut stored = self.vector_of(value);
        let mut op = StoreOp::V128Store;
        if bytes < self.width.0 {
            let (narrow, extract, order): (StoreOp, VectorOp, [u8; 8]) = match bytes {
                1 => (StoreOp::I32Store, VectorOp::I32x4ExtractLane, [0, 4, 8, 12, 0, 0, 0, 0]),
                _ => (StoreOp::I64Store, VectorOp::I64x2ExtractLane, [0, 1, 4, 5, 8, 9, 12, 13]),
            };
            let order = self.cursor.constant(i64::from_le_bytes(order));
            let gathered = self.cursor.vector(VectorOp::I8x16Shuffle, &[stored, stored, order, order]);
            let first = self.cursor.constant(0);
            stored = self.cursor.vector(extract, &[gathered, first]);
            op = narrow;
        }
        self.cursor.graph.insert_before(self.cursor.next, Op::Store { op, offset }, &[address, stored]);
    }
}
