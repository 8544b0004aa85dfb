//! The code that a test needs around what it tests: lines that print, and mocks, which do what a callee was seen to do.

use super::case::TestCase;
use super::method::{EditableMethod, Line, constant};
use reprise_bytecode::{
    Bci, BinaryOp, Builtin, Data, GlobalId, Inst, LoadOp, MethodId, ObjectOp, Operand, Reg, StandardHost, StoreOp,
    Type, UnaryOp, VectorOp,
};
use std::ops::Range;

/// A mock copies more bytes than this from a segment.
const MOST_STORED_BYTES: usize = 32;

/// What a callee did in one call.
#[derive(Clone, Default, PartialEq)]
pub struct RecordedCall {
    /// A host function has looked at these bytes.
    pub read: Vec<Range<usize>>,
    pub written: Vec<(usize, Vec<u8>)>,
    pub globals: Vec<(GlobalId, u128)>,
    /// There are none if the run ended in the call.
    pub results: Option<Vec<u128>>,
}

fn address(address: usize) -> Operand {
    constant(Type::I32, address as u128)
}

impl TestCase {
    /// Lines for `method` that print a register. Of a reference they print whether it is null.
    pub fn printing(&mut self, method: &mut EditableMethod, reg: Reg) -> Vec<Line> {
        let value = Operand::Reg(reg);
        let mut print = |host, value| Line::call(self.host(host), vec![value], Vec::new());
        match method.type_of(reg) {
            Type::Ref(to) => {
                let dst = method.new_reg(Type::I32);
                let test = Line::object(ObjectOp::is_null(to), Some(dst), &[value]);
                vec![test, print(StandardHost::PrintI32, Operand::Reg(dst))]
            }
            Type::I32 => vec![print(StandardHost::PrintI32, value)],
            Type::I64 => vec![print(StandardHost::PrintI64, value)],
            Type::F64 => vec![print(StandardHost::PrintF64, value)],
            Type::F32 => {
                let dst = method.new_reg(Type::F64);
                let widen = Inst::Unary { op: UnaryOp::F64PromoteF32, dst, a: value };
                vec![widen.into(), print(StandardHost::PrintF64, Operand::Reg(dst))]
            }
            Type::V128 => {
                let dst = method.new_reg(Type::I64);
                let mut lines = Vec::new();
                for lane in 0..2 {
                    let args = [value, constant(Type::I32, lane)].into();
                    lines.push(Inst::Vector { op: VectorOp::I64x2ExtractLane, dst, args }.into());
                    lines.push(print(StandardHost::PrintI64, Operand::Reg(dst)));
                }
                lines
            }
        }
    }

    pub fn print(&mut self, method: &mut EditableMethod, reg: Reg) {
        let lines = self.printing(method, reg);
        method.lines.extend(lines);
    }

    /// Adds the method `digest(from, to)`, which prints a hash of those bytes.
    pub fn add_digest(&mut self) -> MethodId {
        const PRIME: u128 = 0x100_0000_01b3;
        let mut digest = EditableMethod::new(&[Type::I32, Type::I32], &[]);
        let [from, to] = [Reg(0), Reg(1)];
        let byte = digest.new_reg(Type::I64);
        let hash = digest.new_reg(Type::I64);
        let more = digest.new_reg(Type::I32);
        let binary = |op, dst, a, b| Inst::Binary { op, dst, a: Operand::Reg(a), b };
        digest.push(Inst::Load { op: LoadOp::I64Load8U, dst: byte, address: Operand::Reg(from), offset: 0 });
        digest.push(binary(BinaryOp::I64Xor, hash, hash, Operand::Reg(byte)));
        digest.push(binary(BinaryOp::I64Mul, hash, hash, constant(Type::I64, PRIME)));
        digest.push(binary(BinaryOp::I32Add, from, from, constant(Type::I32, 1)));
        digest.push(binary(BinaryOp::I32Ne, more, from, Operand::Reg(to)));
        digest.push(Inst::BrIf { cond: Operand::Reg(more), when: true, target: Bci::ENTRY });
        self.print(&mut digest, hash);
        digest.push(digest.return_zeroes());
        self.add_method("digest", digest)
    }

    /// Makes a method repeat these calls, one each time. With a `digest` it also shows what it is given.
    pub fn mock(&mut self, id: MethodId, calls: &[RecordedCall], digest: Option<MethodId>) {
        let old = self.method_mut(id);
        let mut method = EditableMethod::new(&old.param_types(), &old.results);
        if digest.is_some() {
            for param in 0..method.params {
                self.print(&mut method, Reg::new(param));
            }
        }
        if calls.iter().all(|call| *call == calls[0]) {
            self.play(&mut method, &calls[0], digest);
        } else {
            let switch = self.count_calls(id, &mut method);
            let mut starts = Vec::new();
            for (index, call) in calls.iter().enumerate() {
                if index > 0 && *call == calls[index - 1] {
                    starts.push(starts[index - 1]);
                } else {
                    starts.push(Bci::new(method.lines.len()));
                    self.play(&mut method, call, digest);
                }
            }
            if let Inst::BrTable { targets, .. } = &mut method.lines[switch].inst {
                *targets = starts.into();
            }
        }
        self.declarations.methods[id.index()].import = None;
        self.methods[id.index()] = Some(method);
    }

    /// Returns the place of a `br_table` on the number of the call, which has no targets yet.
    fn count_calls(&mut self, id: MethodId, method: &mut EditableMethod) -> usize {
        let global = self.add_counter(&format!("{}.calls", self.name(id)));
        let calls = method.new_reg(Type::I32);
        let next = method.new_reg(Type::I32);
        method.push(Inst::GlobalGet { dst: calls, global });
        method.push(Inst::Binary {
            op: BinaryOp::I32Add,
            dst: next,
            a: Operand::Reg(calls),
            b: constant(Type::I32, 1),
        });
        method.push(Inst::GlobalSet { global, value: Operand::Reg(next) });
        method.push(Inst::BrTable { index: Operand::Reg(calls), targets: Box::new([]) });
        method.lines.len() - 1
    }

    fn play(&mut self, method: &mut EditableMethod, call: &RecordedCall, digest: Option<MethodId>) {
        let mut lines = Vec::new();
        if let Some(digest) = digest {
            for place in call.read.iter().filter(|place| !place.is_empty()) {
                lines.push(Line::call(digest, vec![address(place.start), address(place.end)], Vec::new()));
            }
        }
        for (at, bytes) in &call.written {
            self.store(*at, bytes, &mut lines);
        }
        for &(global, bits) in &call.globals {
            let value = method.operand(self.declarations.globals[global.index()].initial.ty(), bits, &mut lines);
            lines.push(Inst::GlobalSet { global, value }.into());
        }
        let mut values = Vec::new();
        for (ty, &bits) in method.results.clone().into_iter().zip(call.results.iter().flatten()) {
            values.push(method.operand(ty, bits, &mut lines));
        }
        method.lines.extend(lines);
        method.push(if call.results.is_some() { Inst::Ret { values: values.into() } } else { Inst::Unreachable });
    }

    fn store(&mut self, mut at: usize, mut bytes: &[u8], lines: &mut Vec<Line>) {
        if bytes.len() > MOST_STORED_BYTES {
            let items = [self.add_data(None, bytes.into()), 0];
            let args = [address(at), address(0), address(bytes.len())].into();
            lines.push(Inst::Builtin { op: Builtin::MemoryInit, items, dst: None, args }.into());
            return;
        }
        for op in [StoreOp::I64Store, StoreOp::I32Store, StoreOp::I32Store16, StoreOp::I32Store8] {
            while let Some((piece, rest)) = bytes.split_at_checked(op.bytes()) {
                let bits = piece.iter().rev().fold(0, |high, &low| high << 8 | u128::from(low));
                lines.push(Inst::Store { op, address: address(at), offset: 0, value: constant(op.ty(), bits) }.into());
                at += piece.len();
                bytes = rest;
            }
        }
    }

    /// Returns the segment's number.
    pub fn add_data(&mut self, at: Option<u32>, bytes: Vec<u8>) -> u32 {
        let names = &mut self.declarations.data;
        let number = names.len();
        // The user's own names could clash, but seldom do; checking each of thousands against all would be slow.
        names.push(format!("bytes.{number}"));
        self.data.push(Data { at, bytes });
        number as u32
    }
}
