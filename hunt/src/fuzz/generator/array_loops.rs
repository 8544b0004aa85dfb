//! Loops that do the same to each element of arrays in memory, as a C compiler leaves them. Most can be vectorised.

use super::writer::{Writer, emit};
use reprise_bytecode::{BinaryOp, LoadOp, Type};

/// Arrays begin below this, where the memory has values that are worth computing with.
const HIGHEST_START: u32 = 2500;
/// About what one element costs.
const ELEMENT_COST: u64 = 8;

/// What is done to each element. In `lines`, `{0}` and `{1}` stand for its addresses in the two arrays.
struct Work {
    lines: Vec<String>,
    bytes: u32,
}

impl Writer<'_> {
    pub fn array_loop(&mut self) {
        let unrolled = self.pick(&[1, 1, 2, 3, 4]);
        let elements = self.rng.u32(33..70);
        if !self.can_afford(u64::from(elements) * ELEMENT_COST) {
            return;
        }
        let work = self.work_on_element();
        let step = unrolled * work.bytes;
        let end = elements / unrolled * step;

        // The second array is far from the first, or just touches it, or overlaps it.
        let start = self.rng.u32(..HIGHEST_START);
        let distance = self.pick(&[1200, 1200, end, end - step, end - step - 1, 64, 0, work.bytes]);
        let mut starts = [start, start + distance];
        self.rng.shuffle(&mut starts);
        let bases = [self.temporary(Type::I32), self.temporary(Type::I32)];
        let pointers = [self.temporary(Type::I32), self.temporary(Type::I32)];
        let counter = self.temporary(Type::I32);
        for (base, start) in bases.iter().zip(starts) {
            emit!(self, "{base} = and {}, {}", self.round(), self.pick(&[0, 1, 4]));
            emit!(self, "{base} = add {base}, {start}");
        }

        let header = self.label();
        emit!(self, "{counter} = 0");
        self.place(&header);
        self.trips *= u64::from(elements / unrolled);
        for (pointer, base) in pointers.iter().zip(&bases) {
            emit!(self, "{pointer} = add {base}, {counter}");
        }
        for element in 0..unrolled {
            let [first, second] = pointers.each_ref().map(|pointer| format!("[{pointer} + {}]", element * work.bytes));
            for line in &work.lines {
                self.line(&line.replace("{0}", &first).replace("{1}", &second));
            }
        }
        emit!(self, "{counter} = add {counter}, {step}");
        let (test, limit) = self.pick(&[("ne", end), ("lt", end), ("ltu", end - 1), ("le", end - 1), ("leu", end)]);
        emit!(self, "c = {test} {counter}, {limit}");
        emit!(self, "br_if c, {header}");
        self.trips /= u64::from(elements / unrolled);

        for start in starts {
            let last = start + end - self.rng.u32(..2 * step);
            self.assign(Type::I64, &format!("load.i64 [{last}]"));
        }
    }

    fn work_on_element(&mut self) -> Work {
        let load = self.pick_where(LoadOp::ALL, |mix, op| mix.has(op.ty()) && op.ty() != Type::V128);
        let ty = load.ty();
        let bytes = load.bytes() as u32;
        let value = self.temporary(ty);
        let other = self.temporary(ty);
        let condition = self.temporary(Type::I32);
        let mut lines = vec![format!("{value} = {} {{0}}", load.mnemonic())];
        for _ in 0..self.rng.u8(1..4) {
            let operand = match self.rng.u8(..5) {
                0 => self.constant(ty),
                1 => self.reg(ty),
                2 => {
                    lines.push(format!("{other} = {} [{}]", load.mnemonic(), self.rng.u32(..HIGHEST_START)));
                    other.clone()
                }
                _ => {
                    lines.push(format!("{other} = {} {{1}}", load.mnemonic()));
                    other.clone()
                }
            };
            let cannot_trap: Vec<BinaryOp> =
                BinaryOp::ALL.iter().copied().filter(|op| op.operand() == ty && !op.can_trap()).collect();
            let op = self.pick(&cannot_trap);
            if op.is_comparison() && (ty != Type::I32 || self.one_in(2)) {
                lines.push(format!("{condition} = {} {value}, {operand}", op.mnemonic()));
                lines.push(format!("{value} = select {condition}, {value}, {operand}"));
            } else {
                lines.push(format!("{value} = {} {value}, {operand}", op.mnemonic()));
            }
        }
        if !ty.is_float() && self.one_in(3) {
            let total = self.reg(ty);
            lines.push(format!("{total} = {} {total}, {value}", self.pick(&["add", "add", "or", "xor", "sub"])));
        } else {
            let bits =
                if ty.is_float() || bytes * 8 == width_of(ty) { String::new() } else { format!(".{}", 8 * bytes) };
            lines.push(format!("store.{ty}{bits} {{1}}, {value}"));
        }
        Work { lines, bytes }
    }
}

fn width_of(integer: Type) -> u32 {
    if integer == Type::I32 { i32::BITS } else { i64::BITS }
}
