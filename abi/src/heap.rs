//! What code knows of the heap: how a reference and an object look, how to allocate, and the write barrier.
//!
//! A reference is 32 bits. An object's is its distance from the heap's base, which the context holds.
//!
//! ```text
//!   null     0000000000000000000000000000000 0
//!   i31      the number                      1
//!   object   its place, a multiple of 4    0 0
//!
//!   a struct   | header | field | field | ...
//!   an array   | header | length | element | element | ...
//!   a header   | the class's number | kind | 1 |
//! ```
//!
//! **Null** needs no test. The heap begins with inaccessible pages, so an access through null faults.
//!
//! **To allocate**, code moves [`HeapView::top`] up, and writes the header and every field. If that would pass
//! [`HeapView::limit`] it calls the runtime instead, and any object may have moved when that returns.
//!
//! **The write barrier** lets the collector find the young objects that old ones refer to. The heap is divided into
//! *cards*, and below the base lies a byte for each. Whoever stores a young reference into an object sets the byte for
//! the place of that store:
//!
//! ```text
//!   if value < YOUNG_END { base[CARDS + (place >> CARD_SHIFT)] = 1 }
//! ```

use reprise_bytecode::{
    ALIGNMENT, Class, ClassId, Declarations, Field, ObjectOp, RefType, Space, Storage, TagId, limits,
};
use std::ops::RangeInclusive;

pub const NULL: u32 = 0;
pub const I31_TAG: u32 = 1;

/// No object lies below this, and no field is further than this from its header.
pub const NULL_GUARD: u32 = 1 << 20;
/// Every young object lies below this, and every old one above.
pub const YOUNG_END: u32 = 128 << 20;
/// The runtime puts an array of more bytes where it never moves. No struct has that many.
pub const LARGE_BYTES: u32 = 256 << 10;
/// Code may write this far past the end of the object that it is making.
pub const OVERRUN_BYTES: u32 = 16;

pub const CARD_SHIFT: u32 = 8;
/// From the base to the byte for the first card.
pub const CARDS: i32 = -(1 << (32 - CARD_SHIFT));

/// Offsets in an object.
pub const FIRST_FIELD: u32 = 4;
pub const LENGTH: u32 = 4;
pub const FIRST_ELEMENT: u32 = 8;

const _: () = assert!(FIRST_FIELD + 16 * limits::FIELDS as u32 <= LARGE_BYTES && LARGE_BYTES <= NULL_GUARD);

/// The context's part of the heap. All zeroes stand for a heap that has not been made yet.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct HeapView {
    pub base: u64,
    /// The place of the next object.
    pub top: u32,
    pub limit: u32,
    /// Always zero. A test of a type reads this if its reference has no header to read.
    pub no_header: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Struct,
    Array,
    /// A value of the host's.
    External,
    Exception,
}

/// The first word of an object. Its lowest bit is set, which tells it from the place that an object has moved to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header(pub u32);

impl Header {
    const NUMBER_SHIFT: u32 = 3;
    /// The bits that say which kind it is, and that it is a header.
    const KIND_MASK: u32 = 0b111;

    /// The numbers after those of the classes are the runtime's own.
    pub fn new(number: u32, kind: Kind) -> Header {
        Header(number << Header::NUMBER_SHIFT | (kind as u32) << 1 | 1)
    }

    /// `number` is the one that the running program knows the class by.
    pub fn of(class: &Class, number: u32) -> Header {
        Header::new(number, if class.is_array { Kind::Array } else { Kind::Struct })
    }

    /// After the classes' numbers comes one for the host's values, and then one for each tag.
    pub fn of_exception(declared: &Declarations, tag: TagId) -> Header {
        Header::new(declared.classes.len() as u32 + 1 + tag.0, Kind::Exception)
    }

    #[inline]
    pub fn number(self) -> u32 {
        self.0 >> Header::NUMBER_SHIFT
    }

    /// If it is the header of a struct or an array.
    pub fn class(self) -> Option<ClassId> {
        let is_header = self.0 & 1 != 0;
        (is_header && matches!(self.kind(), Kind::Struct | Kind::Array)).then(|| ClassId(self.number()))
    }

    pub fn kind(self) -> Kind {
        [Kind::Struct, Kind::Array, Kind::External, Kind::Exception][(self.0 >> 1 & 3) as usize]
    }
}

#[inline]
pub fn is_object(reference: u32) -> bool {
    reference != NULL && reference & I31_TAG == 0
}

pub fn field_offset(field: &Field) -> u32 {
    FIRST_FIELD + field.offset
}

pub fn struct_bytes(class: &Class) -> u32 {
    (FIRST_FIELD + class.field_bytes()).next_multiple_of(ALIGNMENT)
}

pub fn array_bytes(element: Storage, length: u32) -> u64 {
    (u64::from(FIRST_ELEMENT) + u64::from(length) * u64::from(element.bytes())).next_multiple_of(ALIGNMENT.into())
}

/// What `struct.new` or `array.of` makes: an object of a known size, with a value for each place.
pub struct Literal {
    pub bytes: u32,
    /// Of an array.
    pub length: Option<u32>,
    /// For each operand: its offset in the object, and how it is stored.
    pub places: Vec<(u32, Storage)>,
}

impl Literal {
    pub fn of(op: ObjectOp, class: &Class) -> Literal {
        let ObjectOp::ArrayOf { length, .. } = op else {
            let places = class.fields.iter().map(|field| (field_offset(field), field.storage)).collect();
            return Literal { bytes: struct_bytes(class), length: None, places };
        };
        let element = class.element();
        let places = (0..length).map(|index| (FIRST_ELEMENT + index * element.bytes(), element)).collect();
        Literal { bytes: array_bytes(element, length) as u32, length: Some(length), places }
    }
}

/// How to tell whether a reference that is not null has some type.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub enum TypeTest {
    Never,
    Always,
    I31,
    /// It is an object, and its header is in the range.
    Header(Range),
    /// It is an `i31`, or else as for `Header`.
    I31OrHeader(Range),
    /// It is a method, and the signature in its cell is in the range.
    Signature(Range),
}

/// Has each word for which `(word & mask) - first` is at most `span`, without a sign.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Range {
    pub mask: u32,
    pub first: u32,
    pub span: u32,
}

impl Range {
    pub fn of(words: RangeInclusive<u32>) -> Range {
        Range { mask: u32::MAX, first: *words.start(), span: words.end().wrapping_sub(*words.start()) }
    }

    /// The headers of the kinds from `first` to `last`.
    fn of_kinds(first: Kind, last: Kind) -> Range {
        Range { mask: Header::KIND_MASK, ..Range::of(Header::new(0, first).0..=Header::new(0, last).0) }
    }

    #[inline]
    pub fn has(self, word: u32) -> bool {
        (word & self.mask).wrapping_sub(self.first) <= self.span
    }
}

impl TypeTest {
    /// `number_of` gives the number that the running program knows a class or a signature by.
    pub fn of(ty: RefType, declared: &Declarations, number_of: impl Fn(Space, u32) -> u32) -> TypeTest {
        match ty {
            RefType::None | RefType::NoFunc => TypeTest::Never,
            RefType::Any | RefType::Func => TypeTest::Always,
            RefType::I31 => TypeTest::I31,
            RefType::Eq => TypeTest::I31OrHeader(Range::of_kinds(Kind::Struct, Kind::Array)),
            RefType::Struct => TypeTest::Header(Range::of_kinds(Kind::Struct, Kind::Struct)),
            RefType::Array => TypeTest::Header(Range::of_kinds(Kind::Array, Kind::Array)),
            RefType::Exn => TypeTest::Header(Range::of_kinds(Kind::Exception, Kind::Exception)),
            RefType::Class(class) => {
                let (first, last) = declared.class_tree.subtypes(class.0).into_inner();
                let header = |id: u32| Header::of(declared.class(class), number_of(Space::Class, id)).0;
                TypeTest::Header(Range::of(header(first)..=header(last)))
            }
            RefType::Method(signature) => {
                let (first, last) = declared.signature_tree.subtypes(signature.0).into_inner();
                TypeTest::Signature(Range::of(number_of(Space::Signature, first)..=number_of(Space::Signature, last)))
            }
        }
    }
}
