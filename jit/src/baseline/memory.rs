//! The templates for loads and stores. They check nothing: an access out of bounds faults, and that is its trap.

use super::emitter::{Emitter, size_of_type};
use super::frame::CONTEXT;
use crate::arch::assembler::Gpr::*;
use crate::arch::assembler::{Arithmetic, Place, Size};
use reprise_abi::Trap;
use reprise_bytecode::{LoadOp, Operand, Reg, StoreOp};

impl Emitter<'_> {
    pub fn load(&mut self, op: LoadOp, dst: Reg, address: Operand, offset: u32) {
        let place = self.address(address, offset);
        let work = self.workplace(dst);
        self.may_trap(Trap::MemoryOutOfBounds);
        if op.is_signed() {
            self.asm.load_signed(size_of_type(op.ty()), work, size_of_bytes(op.bytes()), place);
        } else {
            self.asm.load_unsigned(work, size_of_bytes(op.bytes()), place);
        }
        self.assign(dst, work);
    }

    pub fn store(&mut self, op: StoreOp, address: Operand, offset: u32, value: Operand) {
        let place = self.address(address, offset);
        let value = self.in_register(value, Rcx);
        self.may_trap(Trap::MemoryOutOfBounds);
        self.asm.store(size_of_bytes(op.bytes()), place, value);
    }

    /// The result may depend on `rax` or `rdx`.
    fn address(&mut self, address: Operand, offset: u32) -> Place {
        let index = self.in_register(address, Rax);
        if let Ok(displacement) = i32::try_from(offset) {
            return CONTEXT.element(index, 1, displacement);
        }
        self.asm.load_constant(Rdx, offset.into());
        self.asm.arithmetic(Arithmetic::Add, Size::Bits64, Rdx, index);
        CONTEXT.element(Rdx, 1, 0)
    }
}

fn size_of_bytes(bytes: usize) -> Size {
    [Size::Bits8, Size::Bits16, Size::Bits32, Size::Bits64][bytes.ilog2() as usize]
}
