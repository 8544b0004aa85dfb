//! Fields, elements, the write barrier and casts. `reprise_abi::heap` has the layouts.
//!
//! The address of an object is made anew for each access, from the heap's base and the reference. So none is ever
//! live across a safepoint, where the collector could not update it.

use super::{Lowering, Values};
use crate::locations::{ALSO_NULL_STRUCT, CAST_OF_NULL, code_of};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, TrapCode, types};
use reprise_abi::heap::{self, CARD_SHIFT, CARDS, FIRST_ELEMENT, I31_TAG, LENGTH, Range, TypeTest, YOUNG_END};
use reprise_abi::{ArrayHelper, Helper, Trap, offset};
use reprise_bytecode::{Field, ObjectOp, RefType, Type};
use reprise_ir::Inst;

impl<'a> Lowering<'a> {
    pub(super) fn object(&mut self, inst: Inst, op: ObjectOp, args: &[clif::Value]) -> Option<clif::Value> {
        match op {
            ObjectOp::StructNew(class) | ObjectOp::ArrayOf { class, .. } => Some(self.new_literal(inst, op, class)),
            ObjectOp::ArrayNew(class) => Some(self.new_array(inst, class, args[1])),
            ObjectOp::StructGet { is_signed, .. } => {
                let field = self.field(op);
                let address = self.address_of(args[0]);
                let flags = self.trapping_with(code_of(Trap::NullStruct));
                Some(self.load_with(field.storage.load_op(is_signed), flags, address, heap::field_offset(field) as i32))
            }
            ObjectOp::StructSet { .. } => {
                let field = self.field(op);
                let address = self.address_of(args[0]);
                let flags = self.flags_for_store(self.trapping_with(code_of(Trap::NullStruct)), ALSO_NULL_STRUCT);
                self.store_with(field.storage.store_op(), flags, address, heap::field_offset(field) as i32, args[1]);
                None
            }
            ObjectOp::ArrayGet { .. } | ObjectOp::ArraySet(_) => {
                let length = self.length(args[0]);
                let is_outside = self.builder.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, args[1], length);
                self.builder.ins().trapnz(is_outside, code_of(Trap::ArrayOutOfBounds));
                self.access_element(op, args)
            }
            ObjectOp::ArrayLen => Some(self.length(args[0])),
            ObjectOp::ArrayFill(_) => {
                self.fill(args[0], args[1], args[3], args[2]);
                None
            }
            ObjectOp::ArrayCopy { .. }
            | ObjectOp::ArrayInitData { .. }
            | ObjectOp::ArrayInitElem { .. }
            | ObjectOp::ArrayNewData { .. }
            | ObjectOp::ArrayNewElem { .. } => {
                let (helper, items) = ArrayHelper::with_items(op).expect("the runtime does these");
                let mut args = Values::from_slice(args);
                for (space, index) in items {
                    args.push(self.int32(self.request.item_number(space, index)));
                }
                self.call_helper(Helper::Array(helper), &args, op.effects().may_collect.then_some(types::I32))
            }
            ObjectOp::Test { ty, or_null } => {
                let holds = self.test(inst, args[0], ty, or_null);
                Some(self.builder.ins().uextend(types::I32, holds))
            }
            ObjectOp::Cast { ty, or_null } => {
                self.cast(inst, args[0], ty, or_null);
                None
            }
            ObjectOp::CheckNotNull { .. } => {
                self.builder.ins().trapz(args[0], code_of(Trap::NullReference));
                None
            }
            ObjectOp::Eq => {
                let same = self.builder.ins().icmp(IntCC::Equal, args[0], args[1]);
                Some(self.builder.ins().uextend(types::I32, same))
            }
            ObjectOp::I31New => {
                let doubled = self.builder.ins().ishl_imm_u(args[0], 1);
                Some(self.builder.ins().bor_imm_u(doubled, i64::from(I31_TAG)))
            }
            ObjectOp::I31Get { is_signed } => {
                self.builder.ins().trapz(args[0], code_of(Trap::NullI31));
                let ins = self.builder.ins();
                Some(if is_signed { ins.sshr_imm_u(args[0], 1) } else { ins.ushr_imm_u(args[0], 1) })
            }
            ObjectOp::Method(method) => Some(self.int32(self.request.method_number(method).reference())),
        }
    }

    /// It has no branch: for an old value it leaves the card as it is.
    pub(super) fn barrier(&mut self, store: ObjectOp, args: &[clif::Value]) {
        let place = match *args {
            [array, index, _] => {
                let distance = self.builder.ins().imul_imm_u(index, size_of::<u32>() as i64);
                let place = self.builder.ins().iadd(array, distance);
                self.builder.ins().iadd_imm_u(place, i64::from(FIRST_ELEMENT))
            }
            _ => {
                let offset = heap::field_offset(self.field(store));
                self.builder.ins().iadd_imm_u(args[0], i64::from(offset))
            }
        };
        let card = self.builder.ins().ushr_imm_u(place, i64::from(CARD_SHIFT));
        let address = self.address_of(card);
        let is_young =
            self.builder.ins().icmp_imm_u(IntCC::UnsignedLessThan, args[args.len() - 1], i64::from(YOUNG_END));
        let old = self.builder.ins().load(types::I8, self.regions.collector, address, CARDS);
        let new = self.builder.ins().bor(old, is_young);
        self.builder.ins().store(self.regions.collector, new, address, CARDS);
    }

    pub(super) fn address_of(&mut self, place: clif::Value) -> clif::Value {
        let ctx = self.ctx();
        let base = self.builder.ins().load(types::I64, self.regions.heap_base, ctx, offset::HEAP_BASE);
        let place = self.builder.ins().uextend(types::I64, place);
        self.builder.ins().iadd(base, place)
    }

    pub(super) fn fill(&mut self, array: clif::Value, to: clif::Value, count: clif::Value, value: clif::Value) {
        let args = self.hand_over(&[array, to, count, value], reprise_abi::REGISTER_ARGS);
        self.call_helper(Helper::Array(ArrayHelper::Fill), &args, None);
    }

    fn field(&self, op: ObjectOp) -> &'a Field {
        op.field(&self.request.declarations).expect("the operation has a field")
    }

    fn trapping_with(&self, code: TrapCode) -> MemFlagsData {
        self.regions.objects.with_trap_code(Some(code))
    }

    fn length(&mut self, array: clif::Value) -> clif::Value {
        let address = self.address_of(array);
        let flags = self.trapping_with(code_of(Trap::NullArray)).with_alias_region(self.regions.shapes.alias_region());
        self.builder.ins().load(types::I32, flags, address, LENGTH as i32)
    }

    /// `array.get` or `array.set`, without the checks.
    pub(super) fn access_element(&mut self, op: ObjectOp, args: &[clif::Value]) -> Option<clif::Value> {
        let storage = self.field(op).storage;
        let array = self.address_of(args[0]);
        let address = self.element(array, args[1], storage.bytes() as usize);
        if let ObjectOp::ArrayGet { is_signed, .. } = op {
            return Some(self.load_with(
                storage.load_op(is_signed),
                self.regions.objects,
                address,
                FIRST_ELEMENT as i32,
            ));
        }
        self.store_with(storage.store_op(), self.regions.objects, address, FIRST_ELEMENT as i32, args[2]);
        None
    }

    /// Whether the declared type of the instruction's first argument has room for an `i31`.
    fn may_take_i31(&self, inst: Inst) -> bool {
        let declared = self.graph.declared_type(self.graph.args(inst)[0]);
        self.request.declarations.fits(Type::Ref(RefType::I31), declared)
    }

    fn test(&mut self, inst: Inst, reference: clif::Value, ty: RefType, or_null: bool) -> clif::Value {
        let holds = match self.request.type_test(ty) {
            TypeTest::Never if or_null => return self.builder.ins().icmp_imm_u(IntCC::Equal, reference, 0),
            TypeTest::Never => self.builder.ins().iconst(types::I8, 0),
            TypeTest::Always => self.builder.ins().icmp_imm_u(IntCC::NotEqual, reference, 0),
            TypeTest::I31 => self.is_i31(reference),
            TypeTest::Header(range) => self.has_header(inst, reference, range),
            TypeTest::I31OrHeader(range) => {
                let is_i31 = self.is_i31(reference);
                let has_header = self.has_header(inst, reference, range);
                self.builder.ins().bor(is_i31, has_header)
            }
            TypeTest::Signature(range) => self.has_signature(reference, range),
        };
        if !or_null {
            return holds;
        }
        let is_null = self.builder.ins().icmp_imm_u(IntCC::Equal, reference, 0);
        self.builder.ins().bor(holds, is_null)
    }

    fn cast(&mut self, inst: Inst, reference: clif::Value, ty: RefType, or_null: bool) {
        let TypeTest::Header(range) = self.request.type_test(ty) else {
            let holds = self.test(inst, reference, ty, or_null);
            self.builder.ins().trapz(holds, code_of(Trap::BadCast));
            return;
        };
        if !or_null {
            return self.check_header(inst, reference, range);
        }
        let is_cold = self.is_cold();
        let not_null = self.builder.create_block();
        let onward = self.builder.create_block();
        let is_null = self.builder.ins().icmp_imm_u(IntCC::Equal, reference, 0);
        self.builder.ins().brif(is_null, onward, &[], not_null, &[]);
        self.begin(not_null, is_cold);
        self.check_header(inst, reference, range);
        self.builder.ins().jump(onward, &[]);
        self.begin(onward, is_cold);
    }

    fn check_header(&mut self, inst: Inst, reference: clif::Value, range: Range) {
        if self.may_take_i31(inst) {
            let is_i31 = self.is_i31(reference);
            self.builder.ins().trapnz(is_i31, code_of(Trap::BadCast));
        }
        let address = self.address_of(reference);
        let header =
            self.builder.ins().load(types::I32, self.regions.shapes.with_trap_code(Some(CAST_OF_NULL)), address, 0);
        let holds = self.is_in_range(header, range);
        self.builder.ins().trapz(holds, code_of(Trap::BadCast));
    }

    fn is_i31(&mut self, reference: clif::Value) -> clif::Value {
        let tag = self.builder.ins().band_imm_u(reference, i64::from(I31_TAG));
        self.builder.ins().icmp_imm_u(IntCC::NotEqual, tag, 0)
    }

    /// For null and an `i31`, it reads a word that is no header.
    fn has_header(&mut self, inst: Inst, reference: clif::Value, range: Range) -> clif::Value {
        let mut is_object = reference;
        if self.may_take_i31(inst) {
            // With its tag as its sign, an `i31` is negative and null is zero.
            let rotated = self.builder.ins().rotr_imm_u(reference, 1);
            is_object = self.builder.ins().icmp_imm_u(IntCC::SignedGreaterThan, rotated, 0);
        }
        let object = self.address_of(reference);
        let ctx = self.ctx();
        let no_header = self.builder.ins().iadd_imm_s(ctx, i64::from(offset::NO_HEADER));
        let address = self.builder.ins().select(is_object, object, no_header);
        let header = self.builder.ins().load(types::I32, self.regions.shapes, address, 0);
        self.is_in_range(header, range)
    }

    pub(super) fn is_in_range(&mut self, mut word: clif::Value, Range { mask, first, span }: Range) -> clif::Value {
        if mask != u32::MAX {
            word = self.builder.ins().band_imm_u(word, i64::from(mask));
        }
        let first = self.int32(first);
        if span == 0 {
            return self.builder.ins().icmp(IntCC::Equal, word, first);
        }
        let distance = self.builder.ins().isub(word, first);
        self.builder.ins().icmp_imm_u(IntCC::UnsignedLessThanOrEqual, distance, i64::from(span))
    }
}
