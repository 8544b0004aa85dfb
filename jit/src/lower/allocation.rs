//! Allocation. The usual way has no call:
//!
//! ```text
//!         object = top
//!         end = object + bytes
//!         if end > limit:  object = call allocate      out of line, and a safepoint
//!         else:            top = end
//!         write the header and the fields
//! ```

use super::Lowering;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, types};
use reprise_abi::heap::{FIRST_ELEMENT, LARGE_BYTES, LENGTH, Literal, OVERRUN_BYTES};
use reprise_abi::{Helper, offset};
use reprise_bytecode::{ALIGNMENT, ClassId, ObjectOp, V128};
use reprise_ir::Inst;

/// The blocks of one allocation.
struct Ways {
    /// It calls the runtime.
    slow: clif::Block,
    /// Its parameter is the object.
    done: clif::Block,
    is_cold: bool,
}

impl Lowering<'_> {
    /// `struct.new` or `array.of`.
    pub(super) fn new_literal(&mut self, inst: Inst, op: ObjectOp, class: ClassId) -> clif::Value {
        let literal = Literal::of(op, self.request.declarations.class(class));
        let length = literal.length.map(|length| self.int32(length));
        // Many guards make objects on their way out, and the call alone is the least code.
        let object = if self.is_cold() {
            self.call_allocate(class, length)
        } else {
            let ways = self.ways();
            let bytes = self.int32(literal.bytes);
            let (object, _) = self.bump(&ways, bytes);
            let object = self.join_slow_way(ways, object, class, length);
            self.write_head(object, class, length);
            object
        };
        self.write_operands(inst, object, literal);
        object
    }

    /// Afterwards the nursery has room for these bytes, whatever its limit says.
    pub(super) fn reserve(&mut self, bytes: u32, objects: u32) {
        let is_cold = self.is_cold();
        let slow = self.builder.create_block();
        let done = self.builder.create_block();
        let bytes = self.int32(bytes);
        let (_, end) = self.next_object(bytes);
        let is_full = self.is_past_limit(end);
        self.builder.ins().brif(is_full, slow, &[], done, &[]);

        self.builder.seal_block(slow);
        self.begin(slow, true);
        let objects = self.int32(objects);
        self.call_helper(Helper::Reserve, &[bytes, objects], None);
        self.builder.ins().jump(done, &[]);
        self.builder.seal_block(done);
        self.begin(done, is_cold);
    }

    pub(super) fn new_reserved(&mut self, inst: Inst, op: ObjectOp) -> clif::Value {
        let class = op.class().expect("it makes an object");
        let literal = Literal::of(op, self.request.declarations.class(class));
        let bytes = self.int32(literal.bytes);
        let (object, end) = self.next_object(bytes);
        self.set_top(end);
        let length = literal.length.map(|length| self.int32(length));
        self.write_head(object, class, length);
        self.write_operands(inst, object, literal);
        object
    }

    /// No store into a new object needs a barrier.
    fn write_operands(&mut self, inst: Inst, object: clif::Value, literal: Literal) {
        let address = self.address_of(object);
        for ((offset, storage), value) in literal.places.into_iter().zip(self.graph.args(inst)) {
            let value = self.value(value);
            self.store_with(storage.store_op(), self.regions.objects, address, offset as i32, value);
        }
    }

    pub(super) fn new_array(&mut self, inst: Inst, class: ClassId, length: clif::Value) -> clif::Value {
        let element_bytes = self.request.declarations.class(class).element().bytes();
        let ways = self.ways();
        let most = (LARGE_BYTES - FIRST_ELEMENT) / element_bytes;
        let is_large = self.builder.ins().icmp_imm_u(IntCC::UnsignedGreaterThan, length, i64::from(most));
        self.go_slow_if(&ways, is_large);

        let elements = self.builder.ins().imul_imm_u(length, i64::from(element_bytes));
        let padded = self.builder.ins().iadd_imm_u(elements, i64::from(FIRST_ELEMENT + ALIGNMENT - 1));
        let bytes = self.builder.ins().band_imm_u(padded, i64::from(!(ALIGNMENT - 1)));
        let (array, end) = self.bump(&ways, bytes);
        self.write_head(array, class, Some(length));
        self.clear_elements(array, end, ways.is_cold);
        let array = self.join_slow_way(ways, array, class, Some(length));

        let value = self.graph.args(inst)[0];
        if self.graph.as_constant(value).is_none_or(|constant| constant.bits() != 0) {
            let value = self.value(value);
            let first = self.int32(0);
            self.fill(array, first, length, value);
        }
        array
    }

    fn ways(&mut self) -> Ways {
        let slow = self.builder.create_block();
        let done = self.builder.create_block();
        self.builder.append_block_param(done, types::I32);
        Ways { slow, done, is_cold: self.is_cold() }
    }

    fn go_slow_if(&mut self, ways: &Ways, condition: clif::Value) {
        let onward = self.builder.create_block();
        self.builder.ins().brif(condition, ways.slow, &[], onward, &[]);
        self.builder.seal_block(onward);
        self.begin(onward, ways.is_cold);
    }

    /// Returns the object, and where it ends.
    fn bump(&mut self, ways: &Ways, bytes: clif::Value) -> (clif::Value, clif::Value) {
        let (object, end) = self.next_object(bytes);
        let is_full = self.is_past_limit(end);
        self.go_slow_if(ways, is_full);
        self.set_top(end);
        (object, end)
    }

    /// Where an object of this size would begin and end.
    fn next_object(&mut self, bytes: clif::Value) -> (clif::Value, clif::Value) {
        let ctx = self.ctx();
        let object = self.builder.ins().load(types::I32, self.regions.collector, ctx, offset::HEAP_TOP);
        (object, self.builder.ins().iadd(object, bytes))
    }

    fn is_past_limit(&mut self, end: clif::Value) -> clif::Value {
        let ctx = self.ctx();
        let limit = self.builder.ins().load(types::I32, self.regions.links, ctx, offset::HEAP_LIMIT);
        self.builder.ins().icmp(IntCC::UnsignedGreaterThan, end, limit)
    }

    fn set_top(&mut self, end: clif::Value) {
        let ctx = self.ctx();
        self.builder.ins().store(self.regions.collector, end, ctx, offset::HEAP_TOP);
    }

    fn call_allocate(&mut self, class: ClassId, length: Option<clif::Value>) -> clif::Value {
        let header = self.int32(self.request.header(class).0);
        let length = length.unwrap_or_else(|| self.int32(0));
        self.call_helper(Helper::Allocate, &[header, length], Some(types::I32)).expect("it has a result")
    }

    fn write_head(&mut self, object: clif::Value, class: ClassId, length: Option<clif::Value>) {
        let address = self.address_of(object);
        let header = self.int32(self.request.header(class).0);
        self.builder.ins().store(self.regions.shapes, header, address, 0);
        if let Some(length) = length {
            self.builder.ins().store(self.regions.shapes, length, address, LENGTH as i32);
        }
    }

    /// A vector at a time, and at least one. That may overrun the array, but nothing lies there yet.
    fn clear_elements(&mut self, array: clif::Value, end: clif::Value, is_cold: bool) {
        let again = self.builder.create_block();
        let onward = self.builder.create_block();
        let place = self.builder.append_block_param(again, types::I32);
        let first = self.builder.ins().iadd_imm_u(array, i64::from(FIRST_ELEMENT));
        self.builder.ins().jump(again, &[first.into()]);

        self.begin(again, is_cold);
        let address = self.address_of(place);
        let zeroes = self.vector_constant(V128::default());
        self.builder.ins().store(self.regions.objects, zeroes, address, 0);
        let next = self.builder.ins().iadd_imm_u(place, i64::from(OVERRUN_BYTES));
        let has_more = self.builder.ins().icmp(IntCC::UnsignedLessThan, next, end);
        self.builder.ins().brif(has_more, again, &[next.into()], onward, &[]);
        self.begin(onward, is_cold);
    }

    /// Ends the fast way, which has made `object`. Returns the object of whichever way was taken.
    fn join_slow_way(
        &mut self,
        ways: Ways,
        object: clif::Value,
        class: ClassId,
        length: Option<clif::Value>,
    ) -> clif::Value {
        self.builder.ins().jump(ways.done, &[object.into()]);

        self.builder.seal_block(ways.slow);
        self.begin(ways.slow, true);
        let object = self.call_allocate(class, length);
        self.builder.ins().jump(ways.done, &[object.into()]);

        self.builder.seal_block(ways.done);
        self.begin(ways.done, ways.is_cold);
        self.builder.block_params(ways.done)[0]
    }
}
