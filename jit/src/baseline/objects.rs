//! The templates for references and objects. `reprise_abi::heap` has the layouts.
//!
//! A reference always lives in its slot, so a stack map only has to say which slots are live.

use super::emitter::{Emitter, constant, size_of_bytes};
use crate::assembler::Register::{A, B, Context};
use crate::assembler::{Address, Condition, Input, IntegerOp, Label, Sign, Size, Word};
use reprise_abi::heap::{self, CARD_SHIFT, CARDS, FIRST_ELEMENT, I31_TAG, LENGTH, Literal, Range, TypeTest, YOUNG_END};
use reprise_abi::{ArrayHelper, Helper, Trap, offset};
use reprise_bytecode::{BinaryOp, ClassId, ObjectOp, Operand, RefType, Reg, Storage};

impl Emitter<'_> {
    pub fn object(&mut self, op: ObjectOp, dst: Option<Reg>, args: &[Operand]) {
        let result = || dst.expect("the operation has a result");
        match op {
            ObjectOp::StructNew(class) | ObjectOp::ArrayOf { class, .. } => self.new_literal(op, class, result(), args),
            ObjectOp::ArrayNew(class) => self.new_array(class, result(), args[0], args[1]),
            ObjectOp::StructGet { is_signed, .. } | ObjectOp::ArrayGet { is_signed, .. } => {
                let (from, storage) = self.member(op, args);
                if storage.is_narrow() {
                    let sign = if is_signed { Sign::Signed } else { Sign::Unsigned };
                    self.extend(sign, result(), size_of(storage), from.into());
                } else {
                    self.assign(result(), from);
                }
            }
            ObjectOp::StructSet { .. } | ObjectOp::ArraySet(_) => {
                let value = args[args.len() - 1];
                let (to, storage) = self.member(op, args);
                self.asm.copy(size_of(storage), to.into(), self.input(value));
                if self.has_barriers && op.needs_barrier(&self.request.declarations) {
                    self.barrier(to, value);
                }
            }
            ObjectOp::ArrayLen => {
                self.find_object(args[0], Trap::NullArray);
                self.assign(result(), B.at(LENGTH as i32));
            }
            ObjectOp::ArrayFill(_) => {
                let words = self.words(&[args[0], args[1], args[3], args[2]]);
                self.call_helper(Helper::Array(ArrayHelper::Fill), &words);
            }
            ObjectOp::ArrayCopy { .. }
            | ObjectOp::ArrayInitData { .. }
            | ObjectOp::ArrayInitElem { .. }
            | ObjectOp::ArrayNewData { .. }
            | ObjectOp::ArrayNewElem { .. } => {
                let (helper, items) = ArrayHelper::with_items(op).expect("the runtime does these");
                let mut words = self.words(args);
                words.extend(items.iter().map(|&(space, index)| Word::from(self.request.item_number(space, index))));
                let return_offset = self.call_helper(Helper::Array(helper), &words);
                self.take_results(return_offset, dst.as_slice());
            }
            ObjectOp::Test { ty: RefType::None | RefType::NoFunc, or_null: true } => {
                self.binary(BinaryOp::I32Eq, result(), args[0], Operand::Const(0_i32.into()));
            }
            ObjectOp::Test { ty, or_null } => self.test(result(), args[0], ty, or_null),
            ObjectOp::Cast { ty, or_null } => {
                let otherwise = self.trap_label(Trap::BadCast);
                self.check_type(args[0], ty, or_null, otherwise);
                self.assign(result(), self.input(args[0]));
            }
            ObjectOp::CheckNotNull { .. } => self.check_not_null(args[0], Trap::NullReference),
            ObjectOp::Eq => self.binary(BinaryOp::I32Eq, result(), args[0], args[1]),
            ObjectOp::I31New => {
                self.copy(A, args[0]);
                self.asm.integer(IntegerOp::Shl, Size::Bits32, A, constant(1));
                self.asm.integer(IntegerOp::Or, Size::Bits32, A, constant(I31_TAG));
                self.assign(result(), A);
            }
            ObjectOp::I31Get { is_signed } => {
                self.check_not_null(args[0], Trap::NullI31);
                self.asm.integer(
                    if is_signed { IntegerOp::ShrS } else { IntegerOp::ShrU },
                    Size::Bits32,
                    A,
                    constant(1),
                );
                self.assign(result(), A);
            }
            ObjectOp::Method(method) => self.assign(result(), constant(self.request.method_number(method).reference())),
        }
    }

    /// `struct.new` or `array.of`. `dst` may be one of the operands, so it is written last.
    fn new_literal(&mut self, op: ObjectOp, class: ClassId, dst: Reg, values: &[Operand]) {
        let Literal { bytes, length, places } = Literal::of(op, self.request.declarations.class(class));
        let has_room = self.asm.label();
        let allocated = self.asm.label();
        self.asm.copy(Size::Bits32, A.into(), Context.at(offset::HEAP_TOP).into());
        self.asm.take_address(B, A.at(bytes as i32));
        self.asm.compare(Size::Bits32, B.into(), Context.at(offset::HEAP_LIMIT).into());
        self.asm.jump_if(Condition::LeU, has_room);
        self.allocate(class, length.unwrap_or(0).into());
        self.asm.jump(allocated);
        self.asm.bind(has_room);
        self.asm.copy(Size::Bits32, Context.at(offset::HEAP_TOP).into(), B.into());
        self.asm.bind(allocated);

        self.address_of_a();
        self.asm.copy(Size::Bits32, B.at(0).into(), constant(self.request.header(class).0));
        if let Some(length) = length {
            self.asm.copy(Size::Bits32, B.at(LENGTH as i32).into(), constant(length));
        }
        for ((offset, storage), &value) in places.into_iter().zip(values) {
            self.asm.copy(size_of(storage), B.at(offset as i32).into(), self.input(value));
        }
        self.assign(dst, A);
    }

    fn new_array(&mut self, class: ClassId, dst: Reg, value: Operand, length: Operand) {
        self.allocate(class, Word::of(Size::Bits32, self.input(length)));
        if value.is_zero() {
            return self.assign(dst, A);
        }
        let array = self.frame.spare(0);
        self.asm.copy(Size::Bits32, array.into(), A.into());
        let mut words = vec![Word::of(Size::Bits32, array), 0.into()];
        words.extend(self.words(&[length, value]));
        self.call_helper(Helper::Array(ArrayHelper::Fill), &words);
        self.assign(dst, array);
    }

    /// Asks the runtime, and leaves the object in `A`.
    fn allocate(&mut self, class: ClassId, length: Word) {
        let return_offset = self.call_helper(Helper::Allocate, &[self.request.header(class).0.into(), length]);
        self.add_stack_map(return_offset);
    }

    /// Checks the operands of an access, and returns where its field or element is.
    fn member(&mut self, op: ObjectOp, args: &[Operand]) -> (Address, Storage) {
        let field = op.field(&self.request.declarations).expect("the operation has a field");
        if let ObjectOp::StructGet { .. } | ObjectOp::StructSet { .. } = op {
            self.find_object(args[0], Trap::NullStruct);
            return (B.at(heap::field_offset(field) as i32), field.storage);
        }
        self.find_object(args[0], Trap::NullArray);
        self.copy(A, args[1]);
        self.asm.compare(Size::Bits32, A.into(), B.at(LENGTH as i32).into());
        self.trap_if(Condition::GeU, Trap::ArrayOutOfBounds);
        self.asm.integer(IntegerOp::Shl, Size::Bits32, A, constant(field.storage.bytes().ilog2()));
        (B.at(FIRST_ELEMENT as i32).indexed(A, 1), field.storage)
    }

    /// Leaves its address in `B`.
    fn find_object(&mut self, reference: Operand, if_null: Trap) {
        self.check_not_null(reference, if_null);
        self.address_of_a();
    }

    /// Leaves the reference in `A`.
    fn check_not_null(&mut self, reference: Operand, trap: Trap) {
        self.copy(A, reference);
        self.asm.compare(Size::Bits32, A.into(), constant(0));
        self.trap_if(Condition::Eq, trap);
    }

    /// From a place in `A` to an address in `B`.
    fn address_of_a(&mut self) {
        self.asm.copy(Size::Bits64, B.into(), heap_base());
        self.asm.integer(IntegerOp::Add, Size::Bits64, B, A.into());
    }

    fn barrier(&mut self, stored_at: Address, value: Operand) {
        self.asm.take_address(B, stored_at);
        self.compare(value, constant(YOUNG_END));
        let is_old = self.asm.skip_if(Condition::GeU);
        self.asm.integer(IntegerOp::Sub, Size::Bits64, B, heap_base());
        self.asm.integer(IntegerOp::ShrU, Size::Bits64, B, constant(CARD_SHIFT));
        self.asm.integer(IntegerOp::Add, Size::Bits64, B, heap_base());
        self.asm.copy(Size::Bits8, B.at(CARDS).into(), constant(1));
        self.asm.end_skip(is_old);
    }

    fn test(&mut self, dst: Reg, reference: Operand, ty: RefType, or_null: bool) {
        let otherwise = self.asm.label();
        let done = self.asm.label();
        self.check_type(reference, ty, or_null, otherwise);
        self.assign(dst, constant(1));
        self.asm.jump(done);
        self.asm.bind(otherwise);
        self.assign(dst, constant(0));
        self.asm.bind(done);
    }

    /// Goes on if the reference has the type.
    fn check_type(&mut self, reference: Operand, ty: RefType, or_null: bool, otherwise: Label) {
        let holds = self.asm.label();
        self.copy(A, reference);
        self.asm.compare(Size::Bits32, A.into(), constant(0));
        self.asm.jump_if(Condition::Eq, if or_null { holds } else { otherwise });
        match self.request.type_test(ty) {
            TypeTest::Never => self.asm.jump(otherwise),
            TypeTest::Always => {}
            TypeTest::I31 => {
                self.jump_if_i31(holds);
                self.asm.jump(otherwise);
            }
            TypeTest::Header(range) => {
                self.jump_if_i31(otherwise);
                self.address_of_a();
                self.check_range(B.at(0), range, otherwise);
            }
            TypeTest::I31OrHeader(range) => {
                self.jump_if_i31(holds);
                self.address_of_a();
                self.check_range(B.at(0), range, otherwise);
            }
            TypeTest::Signature(range) => self.check_signature(range, otherwise),
        }
        self.asm.bind(holds);
    }

    /// Into `A`: the header of the object, or zero if the reference is to none. It overwrites `B`.
    pub fn read_any_header(&mut self, reference: Operand) {
        let is_i31 = self.asm.label();
        let done = self.asm.label();
        self.copy(A, reference);
        self.asm.compare(Size::Bits32, A.into(), constant(0));
        self.asm.jump_if(Condition::Eq, done);
        self.jump_if_i31(is_i31);
        self.address_of_a();
        self.asm.copy(Size::Bits32, A.into(), B.at(0).into());
        self.asm.jump(done);
        self.asm.bind(is_i31);
        self.asm.copy(Size::Bits32, A.into(), constant(0));
        self.asm.bind(done);
    }

    fn jump_if_i31(&mut self, to: Label) {
        self.asm.copy(Size::Bits32, B.into(), A.into());
        self.asm.integer(IntegerOp::And, Size::Bits32, B, constant(I31_TAG));
        self.asm.compare(Size::Bits32, B.into(), constant(0));
        self.asm.jump_if(Condition::Ne, to);
    }

    /// It overwrites `B`.
    pub fn check_range(&mut self, word: Address, Range { mask, first, span }: Range, otherwise: Label) {
        self.asm.copy(Size::Bits32, B.into(), word.into());
        if mask != u32::MAX {
            self.asm.integer(IntegerOp::And, Size::Bits32, B, constant(mask));
        }
        self.asm.integer(IntegerOp::Sub, Size::Bits32, B, constant(first));
        self.asm.compare(Size::Bits32, B.into(), constant(span));
        self.asm.jump_if(Condition::GtU, otherwise);
    }
}

fn size_of(storage: Storage) -> Size {
    size_of_bytes(storage.bytes() as usize)
}

fn heap_base() -> Input {
    Context.at(offset::HEAP_BASE).into()
}
