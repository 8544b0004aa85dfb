//! Draws numbers for a program. Its conditions turn at its own constants, so many values are near those.

use super::edges;
use crate::edit::EditableMethod;
use crate::evaluate::Bits;
use fastrand::Rng;
use reprise_bytecode::profile::{Key, Observed};
use reprise_bytecode::{Operand, Type, Value, limits};

/// The integers that some methods name, also as offsets and in their profiles.
pub struct Numbers(Vec<u64>);

impl Numbers {
    pub fn of<'a>(methods: impl Iterator<Item = &'a EditableMethod>) -> Numbers {
        let mut numbers = vec![0];
        for line in methods.flat_map(|method| &method.lines) {
            numbers.extend(line.inst.offset().map(u64::from));
            line.inst.for_each_operand(|operand| match operand {
                Operand::Const(value) if value.ty() == Type::I32 => numbers.push(value.bits() as i32 as u64),
                Operand::Const(value) if value.ty() == Type::I64 => numbers.push(value.bits()),
                Operand::Const(_) | Operand::Reg(_) => {}
            });
            for (counted, _) in &line.counts {
                if let (Observed::Operand(_), Key::Seen(bits)) = (counted.kind.row().observes, counted.key) {
                    numbers.extend([bits; 3]);
                }
            }
        }
        Numbers(numbers)
    }

    /// A vector may be any, and a reference is null.
    pub fn draw(&self, ty: Type, rng: &mut Rng) -> Bits {
        if ty == Type::V128 {
            return Bits::from_le_bytes(edges::vector(rng).0);
        }
        let own = self.0[rng.usize(..self.0.len())];
        let bits = match rng.u8(..16) {
            _ if !matches!(ty, Type::I32 | Type::I64) => edges::value(ty, rng).bits(),
            0..3 => rng.u64(..3),
            3..7 => rng.u64(..20),
            7 | 8 => own,
            9 => own.wrapping_add_signed(rng.i64(-2..=2)),
            // Added to that constant, it wraps round to a small number.
            10 => rng.u64(..8).wrapping_sub(own),
            11 if ty == Type::I32 => limits::PAGE_BYTES as u64 - rng.u64(..20) - own % 256,
            // Only its high half tells it from a small number, or from the constant.
            11 => own.wrapping_add(1 << rng.u32(32..64)),
            _ => edges::value(ty, rng).bits(),
        };
        Value::from_bits(ty, bits).bits().into()
    }
}
