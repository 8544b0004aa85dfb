//! Operations that trap, but only in the last rounds. A trap ends the run, and by then it meets compiled code.
//!
//! Most have no branch before them: only an operand changes. So the trap is in a hot body, and perhaps inlined.

use super::layout::elder;
use super::writer::{Family, Writer, emit};
use reprise_bytecode::{LoadOp, RefType, SignatureId, StoreOp, Type, limits};

/// No call through a table has this signature.
pub const STRANGER: &str = "type Strange() distinct\nmethod stranger() as Strange\n    ret\n";

impl Writer<'_> {
    /// Leaves in `c` whether it is time to trap.
    fn time_to_trap(&mut self) {
        let round = self.rng.u32(self.mix.first_trapping_round()..self.mix.rounds);
        emit!(self, "c = ge {}, {round}", self.round());
    }

    pub fn trap(&mut self) {
        self.time_to_trap();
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
            emit!(self, "{} = {expression}", self.temporary(ty));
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
        self.assign_results(signature, &format!("call_indirect t{table}[c]({args}) as sig{table}"));
    }

    pub fn object_trap(&mut self) {
        match self.rng.u8(..8) {
            0 | 1 => self.null_struct(),
            2..5 => self.bad_element(),
            5 | 6 => self.bad_cast(),
            _ => self.null_call(),
        }
    }

    /// A register that has this reference, until it is time to trap.
    fn null_at_last(&mut self, reference: &str, ty: Type) -> String {
        let doomed = self.temporary(ty);
        self.time_to_trap();
        emit!(self, "{doomed} = select c, null, {reference}");
        doomed
    }

    fn null_struct(&mut self) {
        let Some(class) = self.class_where(|class| !class.is_array) else { return };
        let object = self.object(class);
        let object = self.null_at_last(&object, class.into());
        match self.rng.choice(&self.class(class).fields) {
            Some(field) if field.is_mutable && self.one_in(2) => self.set_field(class, field, &object),
            Some(field) if !self.one_in(4) => {
                let expression = self.field_of(class, field, &object);
                self.perhaps_unused(field.storage.ty(), &expression);
            }
            _ => emit!(self, "ref.check {object}"),
        }
    }

    /// Of null, just past the end, or so far that the offset wraps.
    fn bad_element(&mut self) {
        let Some(class) = self.class_where(|class| class.is_array) else { return };
        let name = &self.class(class).name;
        let element = &self.class(class).fields[0];
        let mut array = self.temporary(class.into());
        let index = self.temporary(Type::I32);
        emit!(self, "{array} = global.get {}", elder(class));
        if self.one_in(3) {
            array = self.null_at_last(&array, class.into());
        } else {
            emit!(self, "k = array.len {array}");
            self.time_to_trap();
            emit!(self, "{index} = select c, {}, 0", self.pick(&["k", "k", "-1", "0x40000000"]));
        }
        match self.rng.u8(..6) {
            0 | 1 if element.is_mutable => self.set_element(class, &array, &index),
            2 if element.is_mutable => {
                emit!(self, "array.fill {name}, {array}, {index}, {}, 1", self.operand(element.storage.ty()));
            }
            3 if element.is_mutable => emit!(self, "array.copy {name}, {name}, {array}, 0, {array}, {index}, 1"),
            _ => {
                let expression = self.element_of(class, &array, &index);
                self.perhaps_unused(element.storage.ty(), &expression);
            }
        }
    }

    /// Of whatever a register has by then, or of a null `i31`.
    fn bad_cast(&mut self) {
        if self.one_in(4) {
            let ty = Type::Ref(RefType::I31);
            let small = self.temporary(ty);
            emit!(self, "{small} = i31.new {}", self.operand(Type::I32));
            let small = self.null_at_last(&small, ty);
            return self.perhaps_unused(Type::I32, &format!("i31.get {small}"));
        }
        let Some(class) = self.class_where(|_| true) else { return };
        let object = self.object(class);
        let doomed = self.temporary(Type::Ref(RefType::Any));
        self.time_to_trap();
        emit!(self, "{doomed} = select c, {}, {object}", self.reference_within(RefType::Any));
        let or_null = self.pick(&["", "_or_null"]);
        self.perhaps_unused(class.into(), &format!("ref.cast{or_null} {}, {doomed}", self.class(class).name));
    }

    fn null_call(&mut self) {
        let Some(family @ Family { signature, table: Some(number), .. }) = self.family(|_| true) else { return };
        self.cost += self.trips * family.cost;
        let method = self.method_reference(family, *number);
        let method = self.null_at_last(&method, Type::Ref(RefType::Method(SignatureId::new(*number))));
        let args = self.operands(&signature.params);
        self.assign_results(signature, &format!("call_ref {method}({args})"));
    }
}
