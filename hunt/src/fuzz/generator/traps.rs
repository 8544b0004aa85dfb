//! Operations that trap, but only in the last rounds. A trap ends the run, and by then it meets compiled code.
//!
//! Most have no branch before them: only an operand changes. So the trap is in a hot body, and perhaps inlined.

use super::writer::{Family, Writer, emit};
use reprise_bytecode::{LoadOp, StoreOp, Type, limits};

/// No call through a table has this signature.
pub const STRANGER: &str = "type Strange() distinct\nmethod stranger() as Strange\n    ret\n";

impl Writer<'_> {
    pub fn trap(&mut self) {
        let round = self.rng.u32(self.mix.first_trapping_round()..self.mix.rounds);
        emit!(self, "c = ge {}, {round}", self.round());
        match self.rng.u8(..8) {
            0 | 1 => self.bad_division(),
            2 if self.mix.has(Type::F64) => self.bad_conversion(),
            2..5 => self.bad_access(),
            5 | 6 => self.bad_call(),
            _ => {
                let past = self.label();
                emit!(self, "br_unless c, {past}");
                let always_trap = ["unreachable", "k = div.i32 1, 0", "w = rem.i64 1, 0", "k = load.i32 [0xfffffffe]"];
                emit!(self, "{}", self.pick(&always_trap));
                self.place(&past);
            }
        }
    }

    /// An operation must trap even if nothing needs its result.
    fn perhaps_unused(&mut self, ty: Type, expression: &str) {
        if self.one_in(2) {
            self.assign(ty, expression);
        } else {
            emit!(self, "unused_{ty} = {expression}");
        }
    }

    /// By zero, or of the least number by -1, which only `div` traps on.
    fn bad_division(&mut self) {
        let ty = self.integer_type();
        let least = if ty == Type::I32 { i32::MIN.into() } else { i64::MIN };
        let a = self.special(&format!("a_{ty}"), ty, String::new());
        let b = self.special(&format!("b_{ty}"), ty, String::new());
        emit!(self, "{a} = select c, {least}, {}", self.reg(ty));
        emit!(self, "{b} = select c, {}, 7", self.pick(&[0, -1]));
        let mnemonic = self.pick(&["div", "div", "rem", "divu", "remu"]);
        self.perhaps_unused(ty, &format!("{mnemonic} {a}, {b}"));
    }

    fn bad_conversion(&mut self) {
        let ty = self.pick(&[Type::F32, Type::F64]);
        let a = self.special(&format!("a_{ty}"), ty, String::new());
        emit!(self, "{a} = select c, {}, 2.5", self.constant(ty));
        let (mnemonic, result) =
            self.pick(&[("to_i32", Type::I32), ("to_u32", Type::I32), ("to_i64", Type::I64), ("to_u64", Type::I64)]);
        self.perhaps_unused(result, &format!("{mnemonic} {a}"));
    }

    /// At the very end of the memory, or where adding the offset would wrap.
    fn bad_access(&mut self) {
        if self.one_in(4) {
            emit!(self, "k = -{}", self.rng.u8(1..8));
        } else {
            emit!(self, "k = memory.size");
            emit!(self, "k = mul k, {}", limits::PAGE_BYTES);
            emit!(self, "k = sub k, {}", self.rng.u8(..12));
        }
        emit!(self, "k = select c, k, 8");
        let offset = self.rng.u8(..8);
        let load = self.pick(LoadOp::ALL);
        let store = self.pick(StoreOp::ALL);
        match self.rng.u8(..4) {
            0 | 1 if self.mix.has(load.ty()) => {
                self.perhaps_unused(load.ty(), &format!("{} [k + {offset}]", load.mnemonic()));
            }
            2 if self.mix.has(store.ty()) => {
                emit!(self, "{} [k + {offset}], {}", store.mnemonic(), self.operand(store.ty()));
            }
            _ => {
                let start = self.pick(&["copy k, 0", "copy 0, k", "fill k, 9"]);
                emit!(self, "memory.{start}, {}", self.rng.u8(..24));
            }
        }
    }

    /// Of a null entry, of an entry with another type, or past the end of the table.
    fn bad_call(&mut self) {
        let Some(Family { signature, members, table: Some(table), cost }) = self.family(|_| true) else { return };
        self.cost += self.trips * cost;
        emit!(self, "c = select c, {}, 0", members.len() + self.rng.usize(..=3));
        let args = self.operands(&signature.params);
        self.assign_results(signature, &format!("call_indirect t{table}[c]({args}) as T{table}"));
    }
}
