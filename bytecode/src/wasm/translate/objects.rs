//! The operators on references, structs and arrays.

use super::state::Translator;
use crate::{ClassId, Inst, MethodId, ObjectOp, Operand, RefType, References, Type, UnaryOp, Value};
use wasmparser::{HeapType, Operator};

impl Translator<'_> {
    /// Returns whether it is one of them.
    pub(super) fn reference_operator(&mut self, operator: &Operator) -> bool {
        match *operator {
            Operator::RefNull { hty } => self.push(zero(self.spaces.reference_to(hty))),
            Operator::RefIsNull if self.code.type_of(self.top()) == Type::I32 => self.unary(UnaryOp::I32Eqz),
            Operator::RefIsNull => self.object(ObjectOp::is_null(self.referent())),
            Operator::RefFunc { function_index } if self.spaces.references != References::All => {
                self.produce(Type::I32, |dst| Inst::Ref { dst, method: MethodId(function_index) });
            }
            Operator::AnyConvertExtern | Operator::ExternConvertAny => {}
            Operator::RefAsNonNull => {
                let op = ObjectOp::CheckNotNull { top: self.referent().top() };
                self.emit(Inst::Object { op, dst: None, args: Box::new([self.top()]) });
            }
            Operator::StructNewDefault { struct_type_index } => {
                let class = self.class(struct_type_index);
                for field in &self.declared.class(class).fields {
                    self.push(zero(field.storage.ty()));
                }
                self.object(ObjectOp::StructNew(class));
            }
            Operator::ArrayNewDefault { array_type_index } => {
                let class = self.class(array_type_index);
                let args = Box::new([zero(self.declared.class(class).element().ty()), self.pop()]);
                self.produce(class.into(), |dst| Inst::Object { op: ObjectOp::ArrayNew(class), dst: Some(dst), args });
            }
            Operator::BrOnNull { relative_depth } => self.branch_on_null(relative_depth),
            Operator::BrOnNonNull { relative_depth } => {
                self.branch_unless(ObjectOp::is_null(self.referent()), relative_depth);
                self.pop();
            }
            Operator::BrOnCast { relative_depth, to_ref_type, .. } => self.branch_on_cast(relative_depth, to_ref_type),
            Operator::BrOnCastFail { relative_depth, to_ref_type, .. } => {
                self.branch_unless(self.test(to_ref_type.heap_type(), to_ref_type.is_nullable()), relative_depth);
                self.object(self.cast(to_ref_type.heap_type(), to_ref_type.is_nullable()));
            }
            _ => match self.operation(operator) {
                Some(op) => self.object(op),
                None => return false,
            },
        }
        true
    }

    /// For an operator that is one operation of ours.
    fn operation(&self, operator: &Operator) -> Option<ObjectOp> {
        use ObjectOp::*;
        Some(match *operator {
            Operator::StructNew { struct_type_index } => StructNew(self.class(struct_type_index)),
            Operator::StructGet { struct_type_index, field_index }
            | Operator::StructGetU { struct_type_index, field_index } => {
                StructGet { class: self.class(struct_type_index), field: field_index, is_signed: false }
            }
            Operator::StructGetS { struct_type_index, field_index } => {
                StructGet { class: self.class(struct_type_index), field: field_index, is_signed: true }
            }
            Operator::StructSet { struct_type_index, field_index } => {
                StructSet { class: self.class(struct_type_index), field: field_index }
            }
            Operator::ArrayNew { array_type_index } => ArrayNew(self.class(array_type_index)),
            Operator::ArrayNewFixed { array_type_index, array_size } => {
                ArrayOf { class: self.class(array_type_index), length: array_size }
            }
            Operator::ArrayNewData { array_type_index, array_data_index } => {
                ArrayNewData { class: self.class(array_type_index), segment: array_data_index }
            }
            Operator::ArrayNewElem { array_type_index, array_elem_index } => {
                ArrayNewElem { class: self.class(array_type_index), segment: array_elem_index }
            }
            Operator::ArrayGet { array_type_index } | Operator::ArrayGetU { array_type_index } => {
                ArrayGet { class: self.class(array_type_index), is_signed: false }
            }
            Operator::ArrayGetS { array_type_index } => {
                ArrayGet { class: self.class(array_type_index), is_signed: true }
            }
            Operator::ArraySet { array_type_index } => ArraySet(self.class(array_type_index)),
            Operator::ArrayLen => ArrayLen,
            Operator::ArrayFill { array_type_index } => ArrayFill(self.class(array_type_index)),
            Operator::ArrayCopy { array_type_index_dst, array_type_index_src } => {
                ArrayCopy { class: self.class(array_type_index_dst), source: self.class(array_type_index_src) }
            }
            Operator::ArrayInitData { array_type_index, array_data_index } => {
                ArrayInitData { class: self.class(array_type_index), segment: array_data_index }
            }
            Operator::ArrayInitElem { array_type_index, array_elem_index } => {
                ArrayInitElem { class: self.class(array_type_index), segment: array_elem_index }
            }
            Operator::RefTestNonNull { hty } => self.test(hty, false),
            Operator::RefTestNullable { hty } => self.test(hty, true),
            Operator::RefCastNonNull { hty } => self.cast(hty, false),
            Operator::RefCastNullable { hty } => self.cast(hty, true),
            Operator::RefEq => Eq,
            Operator::RefI31 => I31New,
            Operator::I31GetS => I31Get { is_signed: true },
            Operator::I31GetU => I31Get { is_signed: false },
            Operator::RefFunc { function_index } => Method(MethodId(function_index)),
            _ => return None,
        })
    }

    /// Takes its operands from the stack, and leaves any result there.
    fn object(&mut self, op: ObjectOp) {
        let args = self.pop_many(op.operand_types(self.declared).len()).into();
        match op.result_type(self.declared) {
            Some(ty) => self.produce(ty, |dst| Inst::Object { op, dst: Some(dst), args }),
            None => self.emit(Inst::Object { op, dst: None, args }),
        }
    }

    /// Tests the reference on top of the stack, and leaves it there.
    fn condition(&mut self, test: ObjectOp) -> Operand {
        self.push(self.top());
        self.object(test);
        self.pop()
    }

    /// The branch carries the reference.
    fn branch_unless(&mut self, test: ObjectOp, depth: u32) {
        let cond = self.condition(test);
        let target = self.carry(depth);
        self.emit(Inst::BrIf { cond, when: false, target });
    }

    fn branch_on_null(&mut self, depth: u32) {
        let cond = self.condition(ObjectOp::is_null(self.referent()));
        let reference = self.pop();
        let target = self.carry(depth);
        self.emit(Inst::BrIf { cond, when: true, target });
        self.push(reference);
    }

    fn branch_on_cast(&mut self, depth: u32, to: wasmparser::RefType) {
        let cond = self.condition(self.test(to.heap_type(), to.is_nullable()));
        let onward = self.new_label();
        self.emit(Inst::BrIf { cond, when: false, target: onward });

        let reference = self.pop();
        let op = self.cast(to.heap_type(), to.is_nullable());
        let narrowed = self.new_reg(self.spaces.reference_to(to.heap_type()));
        self.emit(Inst::Object { op, dst: Some(narrowed), args: Box::new([reference]) });
        self.push(Operand::Reg(narrowed));
        self.branch(depth);
        self.pop();

        self.bind(onward);
        self.push(reference);
    }

    fn test(&self, ty: HeapType, or_null: bool) -> ObjectOp {
        ObjectOp::Test { ty: self.spaces.ref_type(ty), or_null }
    }

    fn cast(&self, ty: HeapType, or_null: bool) -> ObjectOp {
        ObjectOp::Cast { ty: self.spaces.ref_type(ty), or_null }
    }

    fn class(&self, type_index: u32) -> ClassId {
        let RefType::Class(class) = self.spaces.types[type_index as usize] else {
            unreachable!("validation checks it")
        };
        class
    }

    fn top(&self) -> Operand {
        self.stack[self.stack.len() - 1]
    }

    /// What the top of the stack refers to.
    fn referent(&self) -> RefType {
        let Type::Ref(to) = self.code.type_of(self.top()) else { unreachable!("validation checks it") };
        to
    }
}

fn zero(ty: Type) -> Operand {
    Operand::Const(Value::from_bits(ty, 0))
}
