//! Accesses to the program's memory, which guard pages check, and to the context.

use super::{Generator, ir_type};
use cranelift_codegen::ir::{self, AliasRegionData, Function, InstBuilder, MemFlagsData, Value, types};
use reprise_abi::{Helper, REGISTER_ARGS, offset};
use reprise_bytecode::{Builtin, LoadOp, Operand, StoreOp, limits};

/// The flags for each kind of memory. The optimiser knows that a store to one leaves the others alone.
#[derive(Clone, Copy)]
pub(super) struct Regions {
    pub heap: MemFlagsData,
    /// The context, globals and interpreted frames.
    pub state: MemFlagsData,
    /// Tables and cells, which only a call can change.
    pub links: MemFlagsData,
}

impl Regions {
    pub fn new(function: &mut Function) -> Regions {
        let mut region = |user_id: u32, name: &'static str| {
            Some(function.dfg.alias_regions.insert(AliasRegionData { user_id, description: name.into() }))
        };
        Regions {
            heap: MemFlagsData::new().with_alias_region(region(0, "heap")),
            state: MemFlagsData::trusted().with_alias_region(region(1, "state")),
            links: MemFlagsData::trusted().with_alias_region(region(2, "links")),
        }
    }
}

impl Generator<'_> {
    pub(super) fn read_state(&mut self, ty: ir::Type, offset: i32) -> Value {
        self.builder.ins().load(ty, self.regions.state, self.ctx, offset)
    }

    pub(super) fn write_state(&mut self, offset: i32, value: Value) {
        self.builder.ins().store(self.regions.state, value, self.ctx, offset);
    }

    /// A base and a displacement for `address + offset`. The sum is below 8 GiB, all of which is reserved.
    fn address(&mut self, address: Operand, offset: u32) -> (Value, i32) {
        let (base, offset) = match address {
            Operand::Const(address) => (self.ctx, address.bits() + u64::from(offset)),
            Operand::Reg(_) => {
                let address = self.value(address);
                let address = self.builder.ins().uextend(types::I64, address);
                (self.builder.ins().iadd(self.ctx, address), u64::from(offset))
            }
        };
        i32::try_from(offset)
            .map_or_else(|_| (self.builder.ins().iadd_imm_u(base, offset as i64), 0), |offset| (base, offset))
    }

    pub(super) fn load(&mut self, op: LoadOp, address: Operand, offset: u32) -> Value {
        let (base, offset) = self.address(address, offset);
        let (ins, ty, flags) = (self.builder.ins(), ir_type(op.ty()), self.regions.heap);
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

    pub(super) fn store(&mut self, op: StoreOp, address: Operand, offset: u32, value: Operand) {
        let ((base, offset), value) = (self.address(address, offset), self.value(value));
        let (ins, flags) = (self.builder.ins(), self.regions.heap);
        match op.bytes() {
            bytes if bytes == ir_type(op.ty()).bytes() as usize => ins.store(flags, value, base, offset),
            1 => ins.istore8(flags, value, base, offset),
            2 => ins.istore16(flags, value, base, offset),
            _ => ins.istore32(flags, value, base, offset),
        };
    }

    pub(super) fn builtin(&mut self, op: Builtin, items: [u32; 2], args: &[Operand]) -> Option<Value> {
        let short = 1..=u64::from(self.request.options.inline_copy.min(1024));
        match (op, args) {
            (Builtin::MemorySize, _) => {
                let bytes = self.read_state(types::I64, offset::MEMORY_BYTES);
                let pages = self.builder.ins().ushr_imm_u(bytes, i64::from(limits::PAGE_BYTES.ilog2()));
                return Some(self.builder.ins().ireduce(types::I32, pages));
            }
            (Builtin::MemoryCopy, &[to, from, Operand::Const(count)]) if short.contains(&count.bits()) => {
                self.write_pieces(to, count.bits() as u32, |this, ty, offset| {
                    let (base, offset) = this.address(from, offset);
                    this.builder.ins().load(ty, this.regions.heap, base, offset)
                });
                return None;
            }
            (Builtin::MemoryFill, &[to, Operand::Const(byte), Operand::Const(count)])
                if short.contains(&count.bits()) =>
            {
                self.write_pieces(to, count.bits() as u32, |this, ty, _| this.repeated(ty, byte.bits() as u8));
                return None;
            }
            _ => {}
        }
        let mut args = self.values(args);
        for (index, (&space, item)) in (REGISTER_ARGS - items.len()..).zip(op.names().iter().zip(items)) {
            let item = self.int32(self.request.item_number(space, item));
            args.resize(index + 1, item);
        }
        self.call_helper(Helper::Builtin(op), &args, op.has_result().then_some(types::I32))
    }

    /// Writes `count` bytes in equal pieces, of which the last may overlap. All are made before any is stored, and
    /// the highest is stored first: so a copy may overlap its source, and a trap leaves the memory untouched.
    fn write_pieces(&mut self, to: Operand, count: u32, mut piece: impl FnMut(&mut Self, ir::Type, u32) -> Value) {
        let widths = [types::I8X16, types::I64, types::I32, types::I16, types::I8];
        let ty = widths.into_iter().find(|ty| ty.bytes() <= count).expect("the count is not zero");
        let offsets = (0..count.div_ceil(ty.bytes())).rev().map(|index| (index * ty.bytes()).min(count - ty.bytes()));
        let pieces: Vec<(u32, Value)> = offsets.map(|offset| (offset, piece(self, ty, offset))).collect();
        for (offset, value) in pieces {
            let (base, offset) = self.address(to, offset);
            self.builder.ins().store(self.regions.heap, value, base, offset);
        }
    }

    fn repeated(&mut self, ty: ir::Type, byte: u8) -> Value {
        if ty.is_vector() {
            let constant = self.builder.func.dfg.constants.insert([byte; 16].as_slice().into());
            return self.builder.ins().vconst(ty, constant);
        }
        self.builder.ins().iconst(ty, (u64::from_le_bytes([byte; 8]) >> (64 - ty.bits())) as i64)
    }
}
