//! The lines with which a test prints the objects that its stretch has made or changed.
//!
//! The evaluator knows what shape they should have, so the lines need no loop. They cast each object to the class that
//! it should be of, and print its members, the nearest objects first. An object that is met again is compared.

use crate::edit::{EditableMethod, TestCase, constant};
use crate::evaluate::{Bits, Heap, Member, Shape};
use reprise_abi::heap::{NULL, is_object};
use reprise_bytecode::{Declarations, ObjectOp, Operand, RefType, Reg, Type};
use std::collections::{BTreeMap, VecDeque};

/// No more members are printed in all, and of one array.
const MOST_MEMBERS: usize = 2_000;
const MOST_ELEMENTS: usize = 256;

pub struct ObjectPrinter<'a> {
    declared: &'a Declarations,
    /// As it should be at the end of the stretch.
    heap: &'a Heap,
    case: &'a mut TestCase,
    method: &'a mut EditableMethod,
    /// By object: a register of its class that holds it.
    known: BTreeMap<u32, Reg>,
    pending: VecDeque<Member>,
}

impl<'a> ObjectPrinter<'a> {
    /// The objects that were `built` before the stretch are known from the start.
    pub fn new(
        declared: &'a Declarations,
        heap: &'a Heap,
        case: &'a mut TestCase,
        method: &'a mut EditableMethod,
        built: BTreeMap<u32, Reg>,
    ) -> ObjectPrinter<'a> {
        ObjectPrinter { declared, heap, case, method, known: built, pending: VecDeque::new() }
    }

    /// Prints a register that should hold `bits`.
    pub fn show(&mut self, reg: Reg, bits: Bits) {
        let reference = bits as u32;
        if !self.method.type_of(reg).is_traced() || reference == NULL {
            return self.case.print(self.method, reg);
        }
        if !is_object(reference) {
            let i31 = self.cast(reg, RefType::I31);
            return self.print(ObjectOp::I31Get { is_signed: true }, &[i31]);
        }
        let shape = self.heap.shape(self.declared, reference);
        let (Some(shape), Some(class)) = (shape, shape.and_then(Shape::class)) else {
            return self.case.print(self.method, reg);
        };
        let object = self.cast(reg, RefType::Class(class));
        if let Some(&same) = self.known.get(&reference) {
            return self.print(ObjectOp::Eq, &[object, same]);
        }
        self.known.insert(reference, object);
        let members = shape.members(self.declared, reference);
        if let Shape::Array { .. } = shape {
            self.print(ObjectOp::ArrayLen, &[object]);
            self.pending.extend(members.take(MOST_ELEMENTS));
        } else {
            // Without this, nothing might show that it is an object at all.
            self.case.print(self.method, object);
            self.pending.extend(members);
        }
    }

    /// The stretch has written this member of an object that was built. Wrong code may have hit a number beside it.
    pub fn show_written(&mut self, object: u32, index: u32) {
        let Some(shape) = self.heap.shape(self.declared, object) else { return };
        for near in index.saturating_sub(1)..u32::min(index + 2, shape.member_count(self.declared)) {
            let member = shape.member(self.declared, object, near);
            let is_wanted = near == index || !matches!(member.storage.ty(), Type::Ref(_));
            let is_new = self.pending.iter().rev().take(2).all(|other| other.place != member.place);
            if is_wanted && is_new && self.known.contains_key(&object) {
                self.pending.push_back(member);
            }
        }
    }

    /// Prints the members of all that has been shown.
    pub fn finish(mut self) {
        for _ in 0..MOST_MEMBERS {
            let Some(member) = self.pending.pop_front() else { break };
            let object = Operand::Reg(self.known[&member.object]);
            let value = match self.heap.shape(self.declared, member.object) {
                Some(Shape::Struct(class)) => {
                    let op = ObjectOp::StructGet { class, field: member.index, is_signed: false };
                    self.method.compute(self.declared, op, &[object])
                }
                Some(Shape::Array { class, .. }) => {
                    let index = constant(Type::I32, member.index.into());
                    self.method.compute(self.declared, ObjectOp::ArrayGet { class, is_signed: false }, &[object, index])
                }
                Some(Shape::Exception(_)) | None => continue,
            };
            self.show(value, self.heap.peek(member));
        }
    }

    fn cast(&mut self, reg: Reg, ty: RefType) -> Reg {
        if self.method.type_of(reg) == Type::Ref(ty) {
            return reg;
        }
        self.method.compute(self.declared, ObjectOp::Cast { ty, or_null: false }, &[Operand::Reg(reg)])
    }

    fn print(&mut self, op: ObjectOp, regs: &[Reg]) {
        let args: Vec<Operand> = regs.iter().copied().map(Operand::Reg).collect();
        let result = self.method.compute(self.declared, op, &args);
        self.case.print(self.method, result);
    }
}
