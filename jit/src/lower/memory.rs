//! Accesses to the program's memory, which guard pages check, to the context, and to frames.

use super::regions::LastAccess;
use super::signatures::clif_type;
use super::{Lowering, Values};
use crate::locations::ALSO_OUT_OF_BOUNDS;
use cranelift_codegen::ir::{
    self as clif, InstBuilder, InstructionData, MemFlagsData, Opcode, StackSlotData, StackSlotKind, TrapCode, types,
};
use reprise_abi::{FIXED_CONTEXT, Helper, REGISTER_ARGS, offset};
use reprise_bytecode::{Builtin, GlobalId, LoadOp, Reg, StoreOp, Type, limits};

impl Lowering<'_> {
    pub(super) fn read_context(&mut self, ty: clif::Type, offset: i32) -> clif::Value {
        let ctx = self.ctx();
        self.builder.ins().load(ty, self.regions.state_for(ty), ctx, offset)
    }

    pub(super) fn read_global(&mut self, global: GlobalId) -> clif::Value {
        let ty = clif_type(self.request.declarations.global_type(global));
        self.read_context(ty, offset::global(self.request.global_number(global)))
    }

    pub(super) fn write_context(&mut self, offset: i32, value: clif::Value) {
        let flags = self.regions.state_for(self.type_of(value));
        let ctx = self.ctx();
        self.builder.ins().store(flags, value, ctx, offset);
    }

    /// `base + index * size`
    pub(super) fn element(&mut self, base: clif::Value, index: clif::Value, size: usize) -> clif::Value {
        assert!(size.is_power_of_two());
        let index = self.builder.ins().uextend(types::I64, index);
        let distance = self.builder.ins().ishl_imm_u(index, i64::from(size.ilog2()));
        self.builder.ins().iadd(base, distance)
    }

    /// A base and a displacement for `address + offset`. The sum is below 8 GiB, all of which is reserved.
    fn address(&mut self, address: clif::Value, offset: u32) -> (clif::Value, i32) {
        let mut displacement = i64::from(offset);
        let base = if let Some(InstructionData::UnaryImm { opcode: Opcode::Iconst, imm }) = self.producer(address) {
            displacement += imm.bits();
            self.ctx()
        } else if self.request.has_fixed_context() {
            displacement += FIXED_CONTEXT as i64;
            self.builder.ins().uextend(types::I64, address)
        } else {
            let address = self.builder.ins().uextend(types::I64, address);
            self.builder.ins().iadd(self.ctx_argument, address)
        };
        match i32::try_from(displacement) {
            Ok(displacement) => (base, displacement),
            Err(_) => (self.builder.ins().iadd_imm_u(base, displacement), 0),
        }
    }

    pub(super) fn load(&mut self, op: LoadOp, address: clif::Value, offset: u32) -> clif::Value {
        let (base, offset) = self.address(address, offset);
        self.load_with(op, self.regions.heap, base, offset)
    }

    pub(super) fn load_with(&mut self, op: LoadOp, flags: MemFlagsData, base: clif::Value, offset: i32) -> clif::Value {
        self.last_access = LastAccess::Other;
        let ty = clif_type(op.ty());
        let ins = self.builder.ins();
        match (op.bytes(), op.is_signed()) {
            (bytes, _) if bytes == ty.bytes() as usize => ins.load(ty, flags, base, offset),
            (1, true) => ins.sload8(ty, flags, base, offset),
            (1, false) => ins.uload8(ty, flags, base, offset),
            (2, true) => ins.sload16(ty, flags, base, offset),
            (2, false) => ins.uload16(ty, flags, base, offset),
            (_, true) => ins.sload32(flags, base, offset),
            (_, false) => ins.uload32(flags, base, offset),
        }
    }

    pub(super) fn store(&mut self, op: StoreOp, address: clif::Value, offset: u32, value: clif::Value) {
        let (base, offset) = self.address(address, offset);
        if op.bytes() > 1 && self.request.target.architecture.isa().tears_stores {
            let ty = if op.ty() == Type::V128 { clif_type(op.ty()) } else { int_of_bytes(op.bytes()) };
            self.builder.ins().load(ty, self.regions.heap, base, offset);
            self.last_access = LastAccess::Other;
        }
        let flags = self.flags_for_store(self.regions.heap, ALSO_OUT_OF_BOUNDS);
        self.store_with(op, flags, base, offset, value);
    }

    pub(super) fn store_with(
        &mut self,
        op: StoreOp,
        flags: MemFlagsData,
        base: clif::Value,
        offset: i32,
        value: clif::Value,
    ) {
        let ins = self.builder.ins();
        match op.bytes() {
            bytes if bytes == clif_type(op.ty()).bytes() as usize => ins.store(flags, value, base, offset),
            1 => ins.istore8(flags, value, base, offset),
            2 => ins.istore16(flags, value, base, offset),
            _ => ins.istore32(flags, value, base, offset),
        };
    }

    pub(super) fn flags_for_store(&mut self, usual: MemFlagsData, other_code: TrapCode) -> MemFlagsData {
        if self.last_access == LastAccess::StoreWithUsualCode {
            self.last_access = LastAccess::Other;
            usual.with_trap_code(Some(other_code))
        } else {
            self.last_access = LastAccess::StoreWithUsualCode;
            usual
        }
    }

    /// The runtime carries these out. The items that one names go in the last two registers.
    pub(super) fn builtin(&mut self, op: Builtin, items: [u32; 2], mut args: Values) -> Option<clif::Value> {
        if op == Builtin::MemorySize {
            let bytes = self.read_context(types::I64, offset::MEMORY_BYTES);
            let pages = self.builder.ins().ushr_imm_u(bytes, i64::from(limits::PAGE_BYTES.ilog2()));
            return Some(self.builder.ins().ireduce(types::I32, pages));
        }
        for (index, &space) in op.names().iter().enumerate() {
            let item = self.int32(self.request.item_number(space, items[index]));
            args.resize(REGISTER_ARGS - items.len() + index + 1, item);
        }
        self.call_helper(Helper::Builtin(op), &args, op.has_result().then_some(types::I32))
    }

    pub(super) fn read_interpreted_frame(&mut self, reg: Reg, ty: Type) -> clif::Value {
        let registers = self.arguments[0];
        let ty = clif_type(ty);
        let offset = size_of::<u64>() * self.request.root().code.word_of(reg);
        self.builder.ins().load(ty, self.regions.state_for(ty), registers, offset as i32)
    }

    pub(super) fn read_slot(&mut self, reg: Reg, ty: Type) -> clif::Value {
        let address = self.slot_address(reg, ty);
        self.builder.ins().load(clif_type(ty), self.regions.state_for(clif_type(ty)), address, 0)
    }

    pub(super) fn write_slot(&mut self, reg: Reg, ty: Type, value: clif::Value) {
        let address = self.slot_address(reg, ty);
        self.builder.ins().store(self.regions.state_for(clif_type(ty)), value, address, 0);
    }

    fn slot_address(&mut self, reg: Reg, ty: Type) -> clif::Value {
        if let Some(address) = self.reference_slot(reg) {
            return address;
        }
        let bytes = clif_type(ty).bytes();
        let data = StackSlotData::new(StackSlotKind::ExplicitSlot, bytes, bytes.ilog2() as u8);
        let slot = *self.slots.entry(reg).or_insert_with(|| self.builder.create_sized_stack_slot(data));
        self.builder.ins().stack_addr(types::I64, slot, 0)
    }
}

fn int_of_bytes(bytes: usize) -> clif::Type {
    clif::Type::int_with_byte_size(bytes as u16).expect("a store has the size of an integer")
}
