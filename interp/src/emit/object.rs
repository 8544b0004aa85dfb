//! Emits the instructions on references and objects. The interpreter always asks the runtime to allocate.

use super::source::{Source, specialise};
use super::vector::HIGH;
use super::{Emitter, constant};
use crate::operands::Slot;
use crate::uops::{Cast, Element, Field, GetMember, InMemory, Member, SetMember, Test};
use reprise_abi::heap::{self, Header, I31_TAG, LENGTH, Literal, TypeTest};
use reprise_abi::{ArrayHelper, Helper, Trap};
use reprise_bytecode::meaning::Scalar;
use reprise_bytecode::{BinaryOp, ClassId, ObjectOp, Operand, RefType, Reg, Storage, Type};
use std::marker::PhantomData;

/// A field or an element, before it is known which word of it a uop is for.
#[derive(Clone, Copy)]
enum Where {
    Field {
        object: Holder,
        offset: u32,
        if_null: Trap,
    },
    /// The two are slots.
    Element {
        array: u32,
        index: u32,
        element_bytes: u32,
    },
}

#[derive(Clone, Copy)]
enum Holder {
    Operand(Operand),
    /// The object that is being made, which waits in the first spare slot.
    New,
}

/// `with_member!(self, member = place, plus => expression)` evaluates it with `member` as the uop's operand for a place.
macro_rules! with_member {
    ($emitter:ident, $member:ident = $place:expr, $plus:expr => $expression:expr) => {
        match $place {
            Where::Field { object, offset, if_null } => {
                let object = $emitter.holder(object);
                specialise!(object: u32 => {
                    let $member = Field { object, offset: offset + $plus, if_null };
                    $expression
                })
            }
            Where::Element { array, index, element_bytes } => {
                let $member = Element { array: Slot::at(array), index: Slot::at(index), element_bytes, offset: $plus };
                $expression
            }
        }
    };
}

impl Emitter<'_> {
    pub(super) fn object(&mut self, op: ObjectOp, dst: Option<Reg>, args: &[Operand]) {
        let result = || dst.expect("the operation has a result");
        let storage = || op.field(self.declared).expect("the operation has a field").storage;
        match op {
            ObjectOp::StructNew(class) | ObjectOp::ArrayOf { class, .. } => self.literal(op, class, result(), args),
            ObjectOp::ArrayNew(class) => self.new_array(class, result(), args[0], args[1]),
            ObjectOp::StructGet { is_signed, .. } | ObjectOp::ArrayGet { is_signed, .. } => {
                let storage = storage();
                let place = self.place(op, args);
                self.get_member(result(), place, storage, is_signed);
            }
            ObjectOp::StructSet { .. } | ObjectOp::ArraySet(_) => {
                let storage = storage();
                let place = self.place(op, args);
                self.set_member(place, storage, args[args.len() - 1]);
            }
            ObjectOp::ArrayLen => {
                let place = Where::Field { object: Holder::Operand(args[0]), offset: LENGTH, if_null: Trap::NullArray };
                self.get_member(result(), place, Storage::Value(Type::I32), false);
            }
            ObjectOp::ArrayFill(_) => {
                self.call_helper(Helper::Array(ArrayHelper::Fill), &[args[0], args[1], args[3], args[2]]);
            }
            ObjectOp::ArrayCopy { .. }
            | ObjectOp::ArrayInitData { .. }
            | ObjectOp::ArrayInitElem { .. }
            | ObjectOp::ArrayNewData { .. }
            | ObjectOp::ArrayNewElem { .. } => {
                let (helper, items) = ArrayHelper::with_items(op).expect("the runtime does these");
                let mut args = args.to_vec();
                args.extend(items.iter().map(|&(_, number)| constant(number)));
                self.call_helper(Helper::Array(helper), &args);
                self.take_results(dst.as_slice());
            }
            ObjectOp::Test { ty, or_null } => self.test(self.slot(result()), args[0], ty, or_null, None),
            ObjectOp::Cast { ty, or_null } => self.test(self.slot(result()), args[0], ty, or_null, Some(Trap::BadCast)),
            ObjectOp::CheckNotNull { top } => self.test(self.spare(0), args[0], top, false, Some(Trap::NullReference)),
            ObjectOp::Eq => self.binary(BinaryOp::I32Eq, result(), args[0], args[1]),
            ObjectOp::I31New => {
                self.binary(BinaryOp::I32Shl, result(), args[0], constant(1));
                self.binary(BinaryOp::I32Or, result(), Operand::Reg(result()), constant(I31_TAG));
            }
            ObjectOp::I31Get { is_signed } => {
                self.test(self.slot(result()), args[0], RefType::Any, false, Some(Trap::NullI31));
                let shift = if is_signed { BinaryOp::I32ShrS } else { BinaryOp::I32ShrU };
                self.binary(shift, result(), Operand::Reg(result()), constant(1));
            }
            ObjectOp::Method(method) => self.copy(self.slot(result()), constant(method.reference())),
        }
    }

    /// `dst` may be one of the operands, so it is written last.
    fn literal(&mut self, op: ObjectOp, class: ClassId, dst: Reg, values: &[Operand]) {
        let Literal { length, places, .. } = Literal::of(op, self.declared.class(class));
        self.allocate(class, constant(length.unwrap_or(0)));
        for ((offset, storage), &value) in places.into_iter().zip(values) {
            self.checkpoint_if_due();
            self.set_member(Where::Field { object: Holder::New, offset, if_null: Trap::NullStruct }, storage, value);
        }
        self.move_uop::<u32>(self.slot(dst), self.holder(Holder::New));
    }

    fn new_array(&mut self, class: ClassId, dst: Reg, value: Operand, length: Operand) {
        self.allocate(class, length);
        if !value.is_zero() {
            self.move_uop::<u32>(self.argument_slot(0), Source::Acc);
            self.call_helper_from(1, Helper::Array(ArrayHelper::Fill), &[constant(0), length, value]);
        }
        self.move_uop::<u32>(self.slot(dst), self.holder(Holder::New));
    }

    fn allocate(&mut self, class: ClassId, length: Operand) {
        let header = Header::of(self.declared.class(class), class.0);
        self.call_helper(Helper::Allocate, &[constant(header.0), length]);
        self.move_uop::<u32>(self.spare(0), Source::Acc);
    }

    fn holder(&self, holder: Holder) -> Source {
        match holder {
            Holder::Operand(operand) => self.source(operand),
            Holder::New => Source::Slot(self.spare(0)),
        }
    }

    fn place(&mut self, op: ObjectOp, args: &[Operand]) -> Where {
        let field = op.field(self.declared).expect("the operation has a field");
        if let ObjectOp::StructGet { .. } | ObjectOp::StructSet { .. } = op {
            return Where::Field {
                object: Holder::Operand(args[0]),
                offset: heap::field_offset(field),
                if_null: Trap::NullStruct,
            };
        }
        Where::Element {
            array: self.in_slot(args[0], 0),
            index: self.in_slot(args[1], 1),
            element_bytes: field.storage.bytes(),
        }
    }

    /// A constant is put in the spare slot with this index.
    fn in_slot(&mut self, operand: Operand, spare: usize) -> u32 {
        if let Operand::Reg(reg) = operand {
            return self.slot(reg);
        }
        self.copy(self.spare(spare), operand);
        self.spare(spare)
    }

    fn get_member(&mut self, dst: Reg, place: Where, storage: Storage, is_signed: bool) {
        let dst = self.slot(dst);
        match storage {
            Storage::I8 if is_signed => self.get_word::<i8, u32>(dst, place, 0),
            Storage::I8 => self.get_word::<u8, u32>(dst, place, 0),
            Storage::I16 if is_signed => self.get_word::<i16, u32>(dst, place, 0),
            Storage::I16 => self.get_word::<u16, u32>(dst, place, 0),
            Storage::Value(Type::I32 | Type::F32 | Type::Ref(_)) => self.get_word::<u32, u32>(dst, place, 0),
            Storage::Value(Type::I64) => self.get_word::<u64, u64>(dst, place, 0),
            Storage::Value(Type::F64) => self.get_word::<u64, f64>(dst, place, 0),
            Storage::Value(Type::V128) => {
                self.get_word::<u64, u64>(dst, place, 0);
                self.get_word::<u64, u64>(dst + HIGH, place, HIGH);
            }
        }
    }

    fn get_word<M: InMemory, T: Scalar>(&mut self, dst: u32, place: Where, plus: u32) {
        with_member!(self, member = place, plus => {
            let dst: Slot<T> = self.destination(dst);
            self.code.push(GetMember { in_memory: PhantomData::<M>, member, dst });
        });
    }

    fn set_member(&mut self, place: Where, storage: Storage, value: Operand) {
        let low = self.source(value);
        match storage {
            Storage::I8 => self.set_word::<false, u8, u32>(place, 0, low),
            Storage::I16 => self.set_word::<false, u16, u32>(place, 0, low),
            Storage::Value(ty) if ty.is_traced() => self.set_word::<true, u32, u32>(place, 0, low),
            Storage::Value(Type::I32 | Type::F32 | Type::Ref(_)) => self.set_word::<false, u32, u32>(place, 0, low),
            Storage::Value(Type::I64 | Type::V128) => self.set_word::<false, u64, u64>(place, 0, low),
            Storage::Value(Type::F64) => self.set_word::<false, u64, f64>(place, 0, low),
        }
        if let Some(high) = self.high_word(value) {
            self.set_word::<false, u64, u64>(place, HIGH, high);
        }
    }

    fn set_word<const BARRIER: bool, M: InMemory, T: Scalar>(&mut self, place: Where, plus: u32, value: Source) {
        with_member!(self, member = place, plus => self.set_uop_for::<BARRIER, M, T>(member, value));
    }

    fn set_uop_for<const BARRIER: bool, M: InMemory, T: Scalar>(&mut self, member: impl Member, value: Source) {
        specialise!(value: T => self.code.push(SetMember::<BARRIER, M, _, _> { in_memory: PhantomData, member, value }));
    }

    /// With a trap, it is a cast.
    fn test(&mut self, dst: u32, reference: Operand, ty: RefType, or_null: bool, trap: Option<Trap>) {
        let test = TypeTest::of(ty, self.declared, |_, number| number);
        let reference = self.source(reference);
        let dst = self.destination(dst);
        specialise!(reference: u32 => {
            let test = Test { reference, test, of_null: or_null.into(), dst };
            match trap {
                Some(otherwise) => self.code.push(Cast { test, otherwise }),
                None => self.code.push(test),
            }
        });
    }
}
