//! The templates for the memory. Loads and stores check nothing: an access out of bounds faults, and that is its trap.

use super::emitter::{Emitter, constant, size_of_bytes};
use crate::assembler::Register::{A, B, Context};
use crate::assembler::{Address, IntegerOp, Sign, Size};
use reprise_abi::{Helper, REGISTER_ARGS, offset};
use reprise_bytecode::{Builtin, LoadOp, Operand, Reg, StoreOp, limits};

impl Emitter<'_> {
    pub fn load(&mut self, op: LoadOp, dst: Reg, address: Operand, offset: u32) {
        let from = self.address(address, offset);
        let from_size = size_of_bytes(op.bytes());
        if from_size == self.size(Operand::Reg(dst)) {
            self.assign(dst, from);
        } else {
            let sign = if op.is_signed() { Sign::Signed } else { Sign::Unsigned };
            self.extend(sign, dst, from_size, from.into());
        }
    }

    pub fn store(&mut self, op: StoreOp, address: Operand, offset: u32, value: Operand) {
        let to = self.address(address, offset);
        if op.bytes() > 1 && self.request.target.architecture.isa().tears_stores {
            let last_byte = to.plus(op.bytes() - 1);
            self.asm.extend(Sign::Unsigned, Size::Bits32, B, Size::Bits8, last_byte.into());
        }
        self.asm.copy(size_of_bytes(op.bytes()), to.into(), self.input(value));
    }

    /// The result may depend on `A`.
    fn address(&mut self, address: Operand, offset: u32) -> Address {
        const WIDEST_ACCESS: u32 = 16;
        let sum = if offset <= i32::MAX as u32 - WIDEST_ACCESS {
            Context.at(offset as i32).indexed(self.in_register(address), 1)
        } else {
            self.copy(A, address);
            self.asm.integer(IntegerOp::Add, Size::Bits64, A, constant(offset));
            Context.at(0).indexed(A, 1)
        };
        Address { may_trap: true, ..sum }
    }

    /// The runtime carries these out. The items that one names go in the last two registers.
    pub fn builtin(&mut self, op: Builtin, items: [u32; 2], dst: Option<Reg>, operands: &[Operand]) {
        if op == Builtin::MemorySize {
            self.asm.copy(Size::Bits64, A.into(), Context.at(offset::MEMORY_BYTES).into());
            self.asm.integer(IntegerOp::ShrU, Size::Bits64, A, constant(limits::PAGE_BYTES.ilog2()));
        } else {
            let mut args = self.words(operands);
            for (index, &space) in op.names().iter().enumerate() {
                let item = self.request.item_number(space, items[index]);
                args.resize(REGISTER_ARGS - items.len() + index + 1, item.into());
            }
            self.call_helper(Helper::Builtin(op), &args);
        }
        if let Some(dst) = dst {
            self.assign(dst, A);
        }
    }
}
