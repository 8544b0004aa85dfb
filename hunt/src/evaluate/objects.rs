//! What the operations on references and objects do. The bytecode and the IR share them, and CLIF calls those on many
//! elements. They trap in the same order as the runtime's.

use super::heap::{Member, Shape};
use super::machine::{Machine, Stop};
use super::memory::Bits;
use reprise_abi::heap::{I31_TAG, NULL, TypeTest, is_object};
use reprise_abi::{ArrayHelper, Trap};
use reprise_bytecode::{ClassId, MethodId, ObjectOp, RefType};

/// Only wrong code comes to this.
fn bad_reference() -> Stop {
    Stop::Trap("a reference is not to what its type says".into())
}

fn not_null(reference: u32, if_null: Trap) -> Result<u32, Trap> {
    if reference == NULL { Err(if_null) } else { Ok(reference) }
}

impl<'a> Machine<'a> {
    /// Gives zero for an operation without a result.
    pub(super) fn object(&mut self, op: ObjectOp, args: &[Bits]) -> Result<Bits, Stop> {
        let word = |index: usize| args[index] as u32;
        let result = match op {
            ObjectOp::StructNew(class) => self.make(Shape::Struct(class), args)?,
            ObjectOp::ArrayOf { class, length } => self.make(Shape::Array { class, length }, args)?,
            ObjectOp::ArrayNew(class) => {
                let array = self.make(Shape::Array { class, length: word(1) }, &[])?;
                if args[0] != 0 {
                    self.fill(array, 0, word(1), args[0])?;
                }
                array
            }
            ObjectOp::StructGet { class, field, is_signed } => {
                let field = self.field(word(0), class, field)?;
                return Ok(self.read(field, is_signed));
            }
            ObjectOp::StructSet { class, field } => {
                let field = self.field(word(0), class, field)?;
                self.state.heap.set(field, args[1]);
                0
            }
            ObjectOp::ArrayGet { is_signed, .. } => {
                let element = self.elements(word(0), word(1), 1)?.next().expect("there is one");
                return Ok(self.read(element, is_signed));
            }
            ObjectOp::ArraySet(_) => self.fill(word(0), word(1), 1, args[2])?,
            ObjectOp::ArrayLen => self.array(word(0))?.member_count(self.program.declarations()),
            ObjectOp::ArrayFill(_) => self.fill(word(0), word(1), word(3), args[2])?,
            ObjectOp::ArrayCopy { .. }
            | ObjectOp::ArrayInitData { .. }
            | ObjectOp::ArrayInitElem { .. }
            | ObjectOp::ArrayNewData { .. }
            | ObjectOp::ArrayNewElem { .. } => {
                let (helper, items) = ArrayHelper::with_items(op).expect("the runtime does these");
                let mut words: Vec<u64> = args.iter().map(|&arg| arg as u64).collect();
                words.extend(items.iter().map(|&(_, number)| u64::from(number)));
                self.array_helper(helper, &words)?
            }
            ObjectOp::Test { ty, or_null } => self.has_type(word(0), ty, or_null).into(),
            ObjectOp::Cast { ty, or_null } if self.has_type(word(0), ty, or_null) => word(0),
            ObjectOp::Cast { .. } => return Err(Trap::BadCast.into()),
            ObjectOp::CheckNotNull { .. } => not_null(word(0), Trap::NullReference)?,
            ObjectOp::Eq => (word(0) == word(1)).into(),
            ObjectOp::I31New => word(0) << 1 | I31_TAG,
            ObjectOp::I31Get { is_signed: true } => (not_null(word(0), Trap::NullI31)? as i32 >> 1) as u32,
            ObjectOp::I31Get { is_signed: false } => not_null(word(0), Trap::NullI31)? >> 1,
            ObjectOp::Method(method) => method.reference(),
        };
        Ok(result.into())
    }

    /// Returns the array that it has written. `ArrayHelper` says what the words are.
    pub(super) fn array_helper(&mut self, helper: ArrayHelper, words: &[u64]) -> Result<u32, Stop> {
        let wide = |index: usize| words.get(index).copied().unwrap_or(0);
        let [a, b, c, d, e] = [0, 1, 2, 3, 4].map(|index| wide(index) as u32);
        match helper {
            ArrayHelper::Fill => self.fill(a, b, c, Bits::from(wide(4)) << 64 | Bits::from(wide(3))),
            ArrayHelper::Copy => self.copy(a, b, c, d, e),
            ArrayHelper::InitData => self.init_data(a, b, c, d, e),
            ArrayHelper::InitElem => self.init_elem(a, b, c, d, e),
            ArrayHelper::NewData => self.new_data(a, b, ClassId(c), d),
            ArrayHelper::NewElem => self.new_elem(a, b, ClassId(c), d),
        }
    }

    /// The first members get these values.
    pub(super) fn make(&mut self, shape: Shape, values: &[Bits]) -> Result<u32, Stop> {
        let declared = self.program.declarations();
        let object = self.state.heap.allocate(declared, shape).ok_or(Stop::GaveUp)?;
        for (member, &value) in shape.members(declared, object).zip(values) {
            self.state.heap.set(member, value);
        }
        Ok(object)
    }

    pub(super) fn shape(&self, reference: u32) -> Result<Shape, Stop> {
        self.state.heap.shape(self.program.declarations(), reference).ok_or_else(bad_reference)
    }

    fn has_type(&self, reference: u32, ty: RefType, or_null: bool) -> bool {
        if reference == NULL {
            return or_null;
        }
        let declared = self.program.declarations();
        match TypeTest::of(ty, declared, |_, number| number) {
            TypeTest::Never => false,
            TypeTest::Always => true,
            TypeTest::I31 => !is_object(reference),
            TypeTest::Header(range) => is_object(reference) && range.has(self.state.heap.header(reference).0),
            TypeTest::I31OrHeader(range) => !is_object(reference) || range.has(self.state.heap.header(reference).0),
            TypeTest::Signature(range) => {
                let method = MethodId::from_reference(reference).and_then(|id| declared.methods.get(id.index()));
                method.is_some_and(|method| range.has(method.signature.0))
            }
        }
    }

    fn field(&self, object: u32, class: ClassId, index: u32) -> Result<Member, Stop> {
        let declared = self.program.declarations();
        match self.shape(not_null(object, Trap::NullStruct)?)? {
            shape @ Shape::Struct(found) if declared.class_tree.subtypes(class.0).contains(&found.0) => {
                Ok(shape.member(declared, object, index))
            }
            _ => Err(bad_reference()),
        }
    }

    fn array(&self, array: u32) -> Result<Shape, Stop> {
        match self.shape(not_null(array, Trap::NullArray)?)? {
            shape @ Shape::Array { .. } => Ok(shape),
            Shape::Struct(_) | Shape::Exception(_) => Err(bad_reference()),
        }
    }

    fn elements(&mut self, array: u32, first: u32, count: u32) -> Result<impl Iterator<Item = Member> + use<'a>, Stop> {
        let program = self.program;
        let declared = program.declarations();
        let shape = self.array(array)?;
        if u64::from(first) + u64::from(count) > shape.member_count(declared).into() {
            return Err(Trap::ArrayOutOfBounds.into());
        }
        self.burn(u64::from(count) / 4)?;
        Ok((first..first + count).map(move |index| shape.member(declared, array, index)))
    }

    fn read(&mut self, member: Member, is_signed: bool) -> Bits {
        let bits = self.state.heap.get(member);
        if !is_signed {
            return bits;
        }
        let unused = u32::BITS - 8 * member.storage.bytes();
        (((bits as i32) << unused >> unused) as u32).into()
    }

    fn fill(&mut self, array: u32, to: u32, count: u32, value: Bits) -> Result<u32, Stop> {
        for element in self.elements(array, to, count)? {
            self.state.heap.set(element, value);
        }
        Ok(array)
    }

    fn copy(&mut self, array: u32, to: u32, source: u32, from: u32, count: u32) -> Result<u32, Stop> {
        not_null(source, Trap::NullArray)?;
        let elements = self.elements(array, to, count)?;
        let sources = self.elements(source, from, count)?;
        let values: Vec<Bits> = sources.map(|element| self.state.heap.get(element)).collect();
        for (element, value) in elements.zip(values) {
            self.state.heap.set(element, value);
        }
        Ok(array)
    }

    fn init_data(&mut self, array: u32, to: u32, from: u32, count: u32, segment: u32) -> Result<u32, Stop> {
        let mut elements = self.elements(array, to, count)?.peekable();
        let size = elements.peek().map_or(1, |element| element.storage.bytes());
        let bytes = self.state.tables.data(self.program, segment as usize, from, u64::from(count) * u64::from(size))?;
        for (element, bytes) in elements.zip(bytes.chunks(size as usize)) {
            self.state.heap.set(element, bytes.iter().rev().fold(0, |high, &low| high << 8 | Bits::from(low)));
        }
        Ok(array)
    }

    fn init_elem(&mut self, array: u32, to: u32, from: u32, count: u32, segment: u32) -> Result<u32, Stop> {
        let elements = self.elements(array, to, count)?;
        let entries = self.state.tables.elements(self.program, segment as usize, from, count)?;
        for (element, &entry) in elements.zip(entries) {
            let reference = self.state.reference_in(entry);
            self.state.heap.set(element, reference.into());
        }
        Ok(array)
    }

    fn new_data(&mut self, from: u32, length: u32, class: ClassId, segment: u32) -> Result<u32, Stop> {
        let bytes = u64::from(length) * u64::from(self.program.declarations().class(class).element().bytes());
        self.state.tables.data(self.program, segment as usize, from, bytes)?;
        let array = self.make(Shape::Array { class, length }, &[])?;
        self.init_data(array, 0, from, length, segment)
    }

    fn new_elem(&mut self, from: u32, length: u32, class: ClassId, segment: u32) -> Result<u32, Stop> {
        self.state.tables.elements(self.program, segment as usize, from, length)?;
        let array = self.make(Shape::Array { class, length }, &[])?;
        self.init_elem(array, 0, from, length, segment)
    }
}
