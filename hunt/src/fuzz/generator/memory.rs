//! The statements that work on the memory and the globals. Their accesses overlap as often as they can.

use super::layout::globals;
use super::writer::{Writer, emit};
use reprise_bytecode::{LoadOp, StoreOp, Type};

/// A pointer is at most this, and a copy at most `LONGEST_COPY` long, so all stays in the scratch area.
const POINTER_MASK: u32 = 31;
const LONGEST_COPY: u32 = 140;

impl Writer<'_> {
    /// One of two registers, or a constant.
    fn pointer(&mut self) -> String {
        if self.one_in(8) {
            return self.rng.u32(..=POINTER_MASK).to_string();
        }
        let name = self.pick(&["p", "p", "q"]);
        let setup = format!("{name} = global.get round\n{name} = and {name}, {}", self.rng.u32(..=POINTER_MASK));
        let pointer = self.special(name, Type::I32, setup);
        if self.one_in(10) {
            emit!(self, "{pointer} = and {}, {}", self.reg(Type::I32), self.pick(&[3, 12, POINTER_MASK]));
        }
        pointer
    }

    fn address(&mut self) -> String {
        let offset = if self.one_in(4) { self.rng.u8(..16) } else { self.pick(&[0, 0, 4, 8]) };
        format!("[{} + {offset}]", self.pointer())
    }

    fn load_op(&mut self) -> LoadOp {
        self.pick_where(LoadOp::ALL, |mix, op| mix.has(op.ty()))
    }

    fn store_op(&mut self) -> StoreOp {
        self.pick_where(StoreOp::ALL, |mix, op| mix.has(op.ty()))
    }

    /// Comes back to one place again and again, with other accesses and other statements in between.
    pub fn accesses(&mut self) {
        let ty = self.mix.draw_number(&mut self.rng);
        let place = self.address();
        for _ in 0..self.rng.u8(1..=6) {
            match self.rng.u8(..10) {
                0..3 => self.assign(ty, &format!("load.{ty} {place}")),
                3 | 4 => emit!(self, "store.{ty} {place}, {}", self.operand(ty)),
                5 | 6 => {
                    let op = self.load_op();
                    let address = if self.one_in(2) { place.clone() } else { self.address() };
                    self.assign(op.ty(), &format!("{} {address}", op.mnemonic()));
                }
                7 | 8 => {
                    let op = self.store_op();
                    let address = if self.one_in(2) { place.clone() } else { self.address() };
                    emit!(self, "{} {address}, {}", op.mnemonic(), self.operand(op.ty()));
                }
                _ => self.block(1),
            }
        }
    }

    /// Stores part of a value, and reads the same bytes back.
    pub fn narrow_round_trip(&mut self) {
        let ty = self.integer_type();
        let bits = self.pick(&[8, 16]);
        let place = self.address();
        emit!(self, "store.{ty}.{bits} {place}, {}", self.reg(ty));
        let sign = self.pick(&["s", "u"]);
        self.assign(ty, &format!("load.{ty}.{sign}{bits} {place}"));
    }

    pub fn one_store(&mut self) {
        let op = self.store_op();
        emit!(self, "{} {}, {}", op.mnemonic(), self.address(), self.operand(op.ty()));
    }

    /// An access to an array: its address is a small index plus a constant. Some of those sums wrap round.
    pub fn indexed(&mut self) {
        const NEVER_NEGATIVE: [(&str, i32); 4] = [("and", 31), ("and", 24), ("shru", 27), ("remu", 23)];
        const MAYBE_NEGATIVE: [(&str, i32); 3] = [("shr", 27), ("rem", 23), ("or", -32)];
        const SCALED: [(&str, i32); 6] = [("shl", 1), ("mul", 3), ("xor", 9), ("or", 5), ("add", 7), ("add", -7)];
        let (mnemonic, constant) = if self.one_in(3) { self.pick(&MAYBE_NEGATIVE) } else { self.pick(&NEVER_NEGATIVE) };
        if self.one_in(5) {
            emit!(self, "k = load.i32.{} {}", self.pick(&["u8", "s8"]), self.address());
        } else {
            emit!(self, "k = {mnemonic} {}, {constant}", self.reg(Type::I32));
            if self.one_in(2) {
                let (mnemonic, constant) = self.pick(&SCALED);
                emit!(self, "k = {mnemonic} k, {constant}");
            }
        }
        emit!(self, "k = add k, {}", self.rng.u8(128..140));
        let offset = self.pick(&[0, 0, 4]);
        if self.one_in(3) {
            let op = self.store_op();
            emit!(self, "{} [k + {offset}], {}", op.mnemonic(), self.operand(op.ty()));
        } else {
            let op = self.load_op();
            self.assign(op.ty(), &format!("{} [k + {offset}]", op.mnemonic()));
        }
    }

    /// Either single accesses, or what C does with its stack pointer: change it, and later put it back.
    pub fn globals(&mut self) {
        let ty = self.any_type();
        let global = self.pick(&globals(ty));
        match self.rng.u8(..3) {
            0 => self.assign(ty, &format!("global.get {global}")),
            1 => emit!(self, "global.set {global}, {}", self.operand(ty)),
            _ => {
                let saved = self.reg(ty);
                emit!(self, "{saved} = global.get {global}");
                if self.one_in(2) {
                    emit!(self, "global.set {global}, {}", self.operand(ty));
                }
                self.block(2);
                emit!(self, "global.set {global}, {saved}");
            }
        }
    }

    pub fn bulk(&mut self) {
        let to = self.pointer();
        let length = match self.rng.u8(..4) {
            0 => {
                emit!(self, "k = and {}, 63", self.reg(Type::I32));
                "k".into()
            }
            1 => self.rng.u32(..=LONGEST_COPY).to_string(),
            _ => self.rng.u32(..20).to_string(),
        };
        match self.rng.u8(..12) {
            0 => self.assign(Type::I32, "memory.size"),
            1 => {
                let pages = self.pick(&[0, 1, 9]);
                self.assign(Type::I32, &format!("memory.grow {pages}"));
            }
            2 => emit!(self, "memory.init spare, {to}, {}, {length}", self.pointer()),
            3..7 => emit!(self, "memory.fill {to}, {}, {length}", self.operand(Type::I32)),
            _ => emit!(self, "memory.copy {to}, {}, {length}", self.pointer()),
        }
    }
}
