//! The operations on references and objects: their names, types and effects. The bytecode and the IR share them.

use crate::describe::Numbers;
use crate::{ClassId, Declarations, Effects, Field, MethodId, RefType, Region, Space, Type};
use serde::{Deserialize, Serialize};
use std::sync::LazyLock;

/// Each comment begins with the operands. Whatever looks inside an object traps on null.
///
/// Cores hold the number of each variant, so a new one goes at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[rustfmt::skip]
pub enum ObjectOp {
    /// `(fields..)`
    StructNew(ClassId),
    /// `(struct)`. Only a narrow field is ever read as signed.
    StructGet { class: ClassId, field: u32, is_signed: bool },
    /// `(struct, value)`
    StructSet { class: ClassId, field: u32 },
    /// `(value, length)`: an array with that value in every element.
    ArrayNew(ClassId),
    /// `(elements..)`
    ArrayOf { class: ClassId, length: u32 },
    /// `(from, length)`: an array with bytes of a data segment.
    ArrayNewData { class: ClassId, segment: u32 },
    /// `(from, length)`: an array with entries of an element segment.
    ArrayNewElem { class: ClassId, segment: u32 },
    /// `(array, index)`
    ArrayGet { class: ClassId, is_signed: bool },
    /// `(array, index, value)`
    ArraySet(ClassId),
    /// `(array)`
    ArrayLen,
    /// `(array, to, value, count)`
    ArrayFill(ClassId),
    /// `(array, to, source, from, count)`
    ArrayCopy { class: ClassId, source: ClassId },
    /// `(array, to, from, count)`
    ArrayInitData { class: ClassId, segment: u32 },
    /// `(array, to, from, count)`
    ArrayInitElem { class: ClassId, segment: u32 },
    /// `(reference)`: whether it has that type. To test for the bottom type or null is to test for null.
    Test { ty: RefType, or_null: bool },
    /// `(reference)`: the same reference, if that test holds. Otherwise it traps.
    Cast { ty: RefType, or_null: bool },
    /// `(reference)`: traps if it is null.
    CheckNotNull { top: RefType },
    /// `(a, b)`: whether they are the same object, the same `i31`, or both null.
    Eq,
    /// `(number)`: its low 31 bits, as a reference.
    I31New,
    /// `(reference)`
    I31Get { is_signed: bool },
    /// `()`: a typed reference to a method.
    Method(MethodId),
}

use ObjectOp::*;
use Type::I32;

impl ObjectOp {
    pub fn is_null(of: RefType) -> ObjectOp {
        Test { ty: of.bottom(), or_null: true }
    }

    pub fn mnemonic(self) -> &'static str {
        match self {
            StructNew(_) => "struct.new",
            StructGet { is_signed: false, .. } => "struct.get",
            StructGet { is_signed: true, .. } => "struct.get_s",
            StructSet { .. } => "struct.set",
            ArrayNew(_) => "array.new",
            ArrayOf { .. } => "array.of",
            ArrayNewData { .. } => "array.new_data",
            ArrayNewElem { .. } => "array.new_elem",
            ArrayGet { is_signed: false, .. } => "array.get",
            ArrayGet { is_signed: true, .. } => "array.get_s",
            ArraySet(_) => "array.set",
            ArrayLen => "array.len",
            ArrayFill(_) => "array.fill",
            ArrayCopy { .. } => "array.copy",
            ArrayInitData { .. } => "array.init_data",
            ArrayInitElem { .. } => "array.init_elem",
            Test { ty: RefType::None | RefType::NoFunc, or_null: true } => "ref.is_null",
            Test { or_null: false, .. } => "ref.test",
            Test { or_null: true, .. } => "ref.test_or_null",
            Cast { or_null: false, .. } => "ref.cast",
            Cast { or_null: true, .. } => "ref.cast_or_null",
            CheckNotNull { .. } => "ref.check",
            Eq => "ref.eq",
            I31New => "i31.new",
            I31Get { is_signed: true } => "i31.get",
            I31Get { is_signed: false } => "i31.get_u",
            Method(_) => "ref.method",
        }
    }

    /// One for each mnemonic. The parser fills in a copy.
    pub(crate) fn blanks() -> &'static [ObjectOp] {
        static BLANKS: LazyLock<Vec<ObjectOp>> = LazyLock::new(ObjectOp::make_blanks);
        &BLANKS
    }

    pub(crate) fn blank(mnemonic: &str) -> Option<ObjectOp> {
        ObjectOp::blanks().iter().copied().find(|blank| blank.mnemonic() == mnemonic)
    }

    fn make_blanks() -> Vec<ObjectOp> {
        let class = ClassId(0);
        let mut blanks = vec![
            StructNew(class),
            StructSet { class, field: 0 },
            ArrayNew(class),
            ArrayOf { class, length: 0 },
            ArrayNewData { class, segment: 0 },
            ArrayNewElem { class, segment: 0 },
            ArraySet(class),
            ArrayLen,
            ArrayFill(class),
            ArrayCopy { class, source: class },
            ArrayInitData { class, segment: 0 },
            ArrayInitElem { class, segment: 0 },
            ObjectOp::is_null(RefType::Any),
            CheckNotNull { top: RefType::Any },
            Eq,
            I31New,
            Method(MethodId(0)),
        ];
        for is_signed in [false, true] {
            blanks.push(StructGet { class, field: 0, is_signed });
            blanks.push(ArrayGet { class, is_signed });
            blanks.push(I31Get { is_signed });
        }
        for or_null in [false, true] {
            blanks.push(Test { ty: RefType::Any, or_null });
            blanks.push(Cast { ty: RefType::Any, or_null });
        }
        blanks
    }

    pub fn effects(self) -> Effects {
        let read = Effects::reading(Region::Objects).trapping_if(true);
        let write = Effects::writing(Region::Objects).trapping_if(true);
        match self {
            StructNew(_) | ArrayNew(_) | ArrayOf { .. } => Effects::ALLOCATE,
            ArrayNewData { .. } | ArrayNewElem { .. } => Effects { reads: Region::Segments, ..Effects::ALLOCATE },
            StructGet { .. } | ArrayGet { .. } => read,
            StructSet { .. } | ArraySet(_) | ArrayFill(_) => write,
            ArrayCopy { .. } => Effects { reads: Region::Objects, ..write },
            ArrayInitData { .. } | ArrayInitElem { .. } => Effects { reads: Region::Segments, ..write },
            // An object's type and length never change.
            ArrayLen | Cast { .. } | CheckNotNull { .. } | I31Get { .. } => Effects::TRAP,
            Test { .. } | Eq | I31New | Method(_) => Effects::NONE,
        }
    }

    /// As [`ObjectOp::effects`], but with the one field that it reads or writes. A `const` field is in no region.
    pub fn exact_effects(self, declared: &Declarations) -> Effects {
        let mut effects = self.effects();
        let (Some((class, index)), Some(field)) = (self.first_declaration(declared), self.field(declared)) else {
            return effects;
        };
        let region = if field.is_mutable { Region::Field(class, index) } else { Region::Nothing };
        if effects.writes == Region::Objects {
            effects.writes = region;
        } else if effects.reads == Region::Objects {
            effects.reads = region;
        }
        effects
    }

    /// The highest class that has the field which it reads or writes, and the field's index.
    pub fn first_declaration(self, declared: &Declarations) -> Option<(ClassId, u32)> {
        let mut class = self.class()?;
        let index = if let StructGet { field, .. } | StructSet { field, .. } = self { field } else { 0 };
        while let Some(supertype) = declared.class_tree.supertype(class.0).map(ClassId)
            && (index as usize) < declared.class(supertype).fields.len()
        {
            class = supertype;
        }
        Some((class, index))
    }

    /// The kinds of the items that it names, in the order of the text.
    pub fn spaces(self) -> &'static [Space] {
        match self {
            StructNew(_) | StructGet { .. } | StructSet { .. } => &[Space::Class],
            ArrayNew(_) | ArrayOf { .. } | ArrayGet { .. } | ArraySet(_) | ArrayFill(_) => &[Space::Class],
            ArrayNewData { .. } | ArrayInitData { .. } => &[Space::Class, Space::Data],
            ArrayNewElem { .. } | ArrayInitElem { .. } => &[Space::Class, Space::Element],
            ArrayCopy { .. } => &[Space::Class, Space::Class],
            Test { ty, .. } | Cast { ty, .. } | CheckNotNull { top: ty } => match ty {
                RefType::Class(_) => &[Space::Class],
                RefType::Method(_) => &[Space::Signature],
                _ => &[],
            },
            Method(_) => &[Space::Method],
            ArrayLen | Eq | I31New | I31Get { .. } => &[],
        }
    }

    pub fn items(mut self) -> Vec<(Space, u32)> {
        self.spaces().iter().copied().zip(self.numbers().map(|number| *number)).collect()
    }

    /// The class of the object that it makes or looks into, if it names one.
    pub fn class(self) -> Option<ClassId> {
        match self {
            StructNew(class) | StructGet { class, .. } | StructSet { class, .. } => Some(class),
            ArrayNew(class) | ArrayOf { class, .. } | ArrayNewData { class, .. } | ArrayNewElem { class, .. } => {
                Some(class)
            }
            ArrayGet { class, .. } | ArraySet(class) | ArrayFill(class) | ArrayCopy { class, .. } => Some(class),
            ArrayInitData { class, .. } | ArrayInitElem { class, .. } => Some(class),
            ArrayLen | Test { .. } | Cast { .. } | CheckNotNull { .. } | Eq | I31New | I31Get { .. } | Method(_) => {
                None
            }
        }
    }

    /// The one field that it reads or writes, or an array's element. Nothing, if its class has no such field.
    pub fn field(self, declared: &Declarations) -> Option<&Field> {
        let fields = &declared.class(self.class()?).fields;
        match self {
            StructNew(_) => None,
            StructGet { field, .. } | StructSet { field, .. } => fields.get(field as usize),
            _ => fields.first(),
        }
    }

    /// Whether it stores one traced reference into an object that may be old, so that a write barrier must follow.
    pub fn needs_barrier(self, declared: &Declarations) -> bool {
        matches!(self, StructSet { .. } | ArraySet(_)) && self.value_type(declared).is_traced()
    }

    /// Any type will do for a field that does not exist, since the verifier refuses it anyway.
    fn value_type(self, declared: &Declarations) -> Type {
        self.field(declared).map_or(I32, |field| field.storage.ty())
    }

    pub fn operand_types(self, declared: &Declarations) -> Vec<Type> {
        let value = self.value_type(declared);
        match self {
            StructNew(class) => declared.class(class).fields.iter().map(|field| field.storage.ty()).collect(),
            StructGet { class, .. } => vec![class.into()],
            StructSet { class, .. } => vec![class.into(), value],
            ArrayNew(_) => vec![value, I32],
            ArrayOf { length, .. } => vec![value; usize::min(length as usize, crate::limits::WEIGHT)],
            ArrayNewData { .. } | ArrayNewElem { .. } => vec![I32, I32],
            ArrayGet { class, .. } => vec![class.into(), I32],
            ArraySet(class) => vec![class.into(), I32, value],
            ArrayLen => vec![Type::Ref(RefType::Array)],
            ArrayFill(class) => vec![class.into(), I32, value, I32],
            ArrayCopy { class, source } => vec![class.into(), I32, source.into(), I32, I32],
            ArrayInitData { class, .. } | ArrayInitElem { class, .. } => vec![class.into(), I32, I32, I32],
            Test { ty, .. } | Cast { ty, .. } | CheckNotNull { top: ty } => vec![Type::Ref(ty.top())],
            Eq => vec![Type::Ref(RefType::Eq); 2],
            I31New => vec![I32],
            I31Get { .. } => vec![Type::Ref(RefType::I31)],
            Method(_) => vec![],
        }
    }

    pub fn result_type(self, declared: &Declarations) -> Option<Type> {
        match self {
            StructNew(class) | ArrayNew(class) | ArrayOf { class, .. } => Some(class.into()),
            ArrayNewData { class, .. } | ArrayNewElem { class, .. } => Some(class.into()),
            StructGet { .. } | ArrayGet { .. } => Some(self.value_type(declared)),
            ArrayLen | Test { .. } | Eq | I31Get { .. } => Some(I32),
            Cast { ty, .. } => Some(Type::Ref(ty)),
            I31New => Some(Type::Ref(RefType::I31)),
            Method(method) => Some(Type::Ref(RefType::Method(declared.method(method).signature))),
            StructSet { .. } | ArraySet(_) | ArrayFill(_) | ArrayCopy { .. } => None,
            ArrayInitData { .. } | ArrayInitElem { .. } | CheckNotNull { .. } => None,
        }
    }

    /// What stands between the mnemonic and the operands, in text.
    pub fn names(self, declared: &Declarations) -> Vec<String> {
        let mut names = Vec::new();
        for (space, number) in self.items() {
            names.push(declared.item_name(space, number).into_owned());
        }
        match self {
            StructGet { .. } | StructSet { .. } => {
                names[0] = format!("{}.{}", names[0], self.field(declared).map_or("", |field| &field.name));
            }
            Test { ty, .. } | Cast { ty, .. } if names.is_empty() && self != ObjectOp::is_null(ty) => {
                names.push(ty.to_string());
            }
            _ => {}
        }
        names
    }
}

impl Numbers for ObjectOp {
    fn numbers(&mut self) -> impl Iterator<Item = &mut u32> {
        let numbers = match self {
            StructNew(class) | StructGet { class, .. } | StructSet { class, .. } => [Some(&mut class.0), None],
            ArrayNew(class) | ArrayOf { class, .. } => [Some(&mut class.0), None],
            ArrayGet { class, .. } | ArraySet(class) | ArrayFill(class) => [Some(&mut class.0), None],
            ArrayNewData { class, segment } | ArrayInitData { class, segment } => [Some(&mut class.0), Some(segment)],
            ArrayNewElem { class, segment } | ArrayInitElem { class, segment } => [Some(&mut class.0), Some(segment)],
            ArrayCopy { class, source } => [Some(&mut class.0), Some(&mut source.0)],
            Test { ty, .. } | Cast { ty, .. } | CheckNotNull { top: ty } => {
                [ty.item_mut().map(|(_, number)| number), None]
            }
            Method(method) => [Some(&mut method.0), None],
            ArrayLen | Eq | I31New | I31Get { .. } => [None, None],
        };
        numbers.into_iter().flatten()
    }
}

impl From<ClassId> for Type {
    fn from(class: ClassId) -> Type {
        Type::Ref(RefType::Class(class))
    }
}
