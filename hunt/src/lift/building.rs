//! The lines with which a test builds the objects that its stretch needs.
//!
//! A reference in an object is followed only if the stretch reads it, and any other becomes null. An object comes after
//! those that it refers to. In a cycle one cannot, and is stored afterwards:
//!
//! ```text
//!   a <--> b          b = struct.new Node, null
//!                     a = struct.new Node, b
//!                     struct.set Node.next, b, a
//! ```
//!
//! That always works, since no cycle consists of `const` fields alone.

use crate::edit::{EditableMethod, Line, TestCase, constant};
use crate::evaluate::{Accesses, Bits, Heap, Member, Shape};
use reprise_abi::heap::{NULL, is_object};
use reprise_bytecode::{
    Bci, Catch, Caught, ClassId, Declarations, Inst, MethodId, ObjectOp, Operand, RefType, Reg, TagId, Throw, Type,
    limits,
};
use std::collections::{BTreeMap, BTreeSet};

/// So many elements are spelled out one by one.
const FEW_ELEMENTS: usize = 8;
/// A longer array of numbers comes from a segment only if it is `const`.
const MOST_SEGMENT_BYTES: u64 = 64 << 10;

pub struct Builder<'a> {
    declared: &'a Declarations,
    /// As it is at the start of the stretch.
    heap: &'a Heap,
    accesses: &'a Accesses,
    case: &'a mut TestCase,
    method: &'a mut EditableMethod,
    /// By object.
    pub built: BTreeMap<u32, Reg>,
    /// By object: the members that are to refer to it once it is built.
    waiting: BTreeMap<u32, Vec<Member>>,
}

impl<'a> Builder<'a> {
    pub fn new(
        declared: &'a Declarations,
        heap: &'a Heap,
        accesses: &'a Accesses,
        case: &'a mut TestCase,
        method: &'a mut EditableMethod,
    ) -> Builder<'a> {
        Builder { declared, heap, accesses, case, method, built: BTreeMap::new(), waiting: BTreeMap::new() }
    }

    /// Builds all that the stretch reaches from these references. The `youngest` comes as late as it can.
    pub fn build_all(&mut self, roots: impl Iterator<Item = u32>, youngest: Option<u32>) {
        let mut found = Vec::new();
        let mut seen = BTreeSet::new();
        let mut pending = Vec::from_iter(roots);
        while let Some(object) = pending.pop() {
            if let Some(shape) = self.shape(object)
                && seen.insert(object)
            {
                found.push(object);
                pending.extend(self.needed(object, shape).into_iter().filter_map(|member| self.target(member)));
            }
        }
        found.reverse();
        found.sort_by_key(|&object| Some(object) == youngest);
        for object in found {
            self.build(object);
        }
    }

    /// An operand with this value. An object that has not been built, such as a value of the host's, becomes null.
    pub fn operand(&mut self, ty: Type, bits: Bits) -> Operand {
        let reference = bits as u32;
        let Type::Ref(_) = ty else {
            let mut lines = Vec::new();
            let operand = self.method.operand(ty, bits, &mut lines);
            self.method.lines.extend(lines);
            return operand;
        };
        if reference == NULL {
            constant(ty, 0)
        } else if !ty.is_traced() {
            let method = MethodId::from_reference(reference).expect("it is not null");
            Operand::Reg(self.emit(ObjectOp::Method(method), &[]))
        } else if !is_object(reference) {
            let number = reference as i32 >> 1;
            Operand::Reg(self.emit(ObjectOp::I31New, &[Operand::Const(number.into())]))
        } else {
            self.built.get(&reference).map_or(constant(ty, 0), |&reg| Operand::Reg(reg))
        }
    }

    fn shape(&self, reference: u32) -> Option<Shape> {
        self.heap.shape(self.declared, reference)
    }

    /// The members that are not left zero. A struct keeps all its numbers, since wrong code may read the wrong one.
    fn needed(&self, object: u32, shape: Shape) -> Vec<Member> {
        let is_struct = matches!(shape, Shape::Struct(_));
        let is_needed = |&member: &Member| {
            let is_number = !matches!(member.storage.ty(), Type::Ref(_));
            (self.accesses.has_read(member) || (is_struct && is_number)) && self.heap.peek(member) != 0
        };
        shape.members(self.declared, object).filter(is_needed).collect()
    }

    /// The object that it refers to, if any.
    fn target(&self, member: Member) -> Option<u32> {
        let reference = self.heap.peek(member) as u32;
        (member.storage.ty().is_traced() && self.shape(reference).is_some()).then_some(reference)
    }

    fn build(&mut self, object: u32) {
        if self.built.contains_key(&object) {
            return;
        }
        let shape = self.shape(object).expect("it is an object");
        let mut members = Vec::new();
        for member in self.needed(object, shape) {
            match self.target(member) {
                Some(target) if !member.is_mutable => self.build(target),
                Some(target) if !self.built.contains_key(&target) => {
                    self.waiting.entry(target).or_default().push(member);
                    continue;
                }
                Some(_) | None => {}
            }
            members.push(member);
        }
        let mut to_store = Vec::new();
        let reg = match shape {
            Shape::Struct(class) => {
                let values = self.values(object, shape, &members);
                self.emit(ObjectOp::StructNew(class), &values)
            }
            Shape::Array { class, length } => self.array(object, class, length, members, &mut to_store),
            Shape::Exception(tag) => {
                let payload = self.values(object, shape, &members);
                self.exception(tag, payload)
            }
        };
        self.built.insert(object, reg);
        to_store.extend(self.waiting.remove(&object).unwrap_or_default());
        for member in to_store {
            self.store_when_possible(member);
        }
    }

    /// One for each member, which is zero unless it is among the `known`.
    fn values(&mut self, object: u32, shape: Shape, known: &[Member]) -> Vec<Operand> {
        let zero = |member: Member| constant(member.storage.ty(), 0);
        let mut values: Vec<Operand> = shape.members(self.declared, object).map(zero).collect();
        for &member in known {
            values[member.index as usize] = self.value(member);
        }
        values
    }

    fn value(&mut self, member: Member) -> Operand {
        self.operand(member.storage.ty(), self.heap.peek(member))
    }

    /// Leaves the elements that it could not begin with `to_store`.
    fn array(
        &mut self,
        object: u32,
        class: ClassId,
        length: u32,
        known: Vec<Member>,
        to_store: &mut Vec<Member>,
    ) -> Reg {
        let shape = Shape::Array { class, length };
        let element = &self.declared.class(class).fields[0];
        let ty = element.storage.ty();
        let has_references = matches!(ty, Type::Ref(_));
        let most_listed = if has_references && !element.is_mutable { limits::FIELDS } else { FEW_ELEMENTS };
        if length as usize <= most_listed {
            let values = self.values(object, shape, &known);
            return self.emit(ObjectOp::ArrayOf { class, length }, &values);
        }
        let count = constant(Type::I32, length.into());
        let is_dense = known.len() > FEW_ELEMENTS && shape.bytes(self.declared) <= MOST_SEGMENT_BYTES;
        if !has_references && (is_dense || !element.is_mutable) {
            let first = shape.member(self.declared, object, 0).place as usize;
            let bytes = self.heap.memory.peek(first..first + (length * element.storage.bytes()) as usize);
            let segment = self.case.add_data(None, bytes);
            return self.emit(ObjectOp::ArrayNewData { class, segment }, &[constant(Type::I32, 0), count]);
        }
        let mut value = constant(ty, 0);
        if element.is_mutable {
            *to_store = known;
        } else if let Some(&any) = known.first() {
            // It is too long for `array.of`, so most likely all its elements are the same.
            value = self.value(any);
        }
        self.emit(ObjectOp::ArrayNew(class), &[value, count])
    }

    /// Only a `catch` can make one.
    fn exception(&mut self, tag: TagId, args: Vec<Operand>) -> Reg {
        let reg = self.method.new_reg(Type::Ref(RefType::Exn));
        let handler = Some(Bci::new(self.method.lines.len() + 1));
        self.method.push(Inst::Throw(Box::new(Throw { tag: Some(tag), args, handler })));
        let catch = Catch { tag: None, gives: Caught::Reference, dsts: vec![reg], handler: None };
        self.method.push(Inst::Catch(Box::new(catch)));
        reg
    }

    /// An object that waits for its `const` fields may find that what it refers to has been built before it.
    fn store_when_possible(&mut self, member: Member) {
        let Some(&holder) = self.built.get(&member.object) else {
            return self.waiting.entry(member.object).or_default().push(member);
        };
        let holder = Operand::Reg(holder);
        let value = self.value(member);
        let line = match self.shape(member.object) {
            Some(Shape::Struct(class)) => {
                Line::object(ObjectOp::StructSet { class, field: member.index }, None, &[holder, value])
            }
            Some(Shape::Array { class, .. }) => {
                let index = constant(Type::I32, member.index.into());
                Line::object(ObjectOp::ArraySet(class), None, &[holder, index, value])
            }
            Some(Shape::Exception(_)) | None => unreachable!("only structs and arrays have mutable members"),
        };
        self.method.push(line);
    }

    fn emit(&mut self, op: ObjectOp, args: &[Operand]) -> Reg {
        self.method.compute(self.declared, op, args)
    }
}
