//! What the collector knows of each type of object: how large it is, and where it has references.

use crate::memory::Memory;
use reprise_abi::heap::{self, FIRST_ELEMENT, Header, LENGTH};
use reprise_bytecode::{ALIGNMENT, Class};
use std::ops::Range;

/// ```text
///   | header | length | fields ... | element | element | ...       only what has elements has a length
///   '--------- fixed_bytes --------'
/// ```
pub struct Layout {
    pub header: Header,
    pub fixed_bytes: u32,
    /// The offsets of the fields that hold traced references.
    pub references: Vec<u32>,
    /// Zero if it has no elements.
    pub element_bytes: u32,
    pub elements_are_references: bool,
}

impl Layout {
    pub fn of_class(class: &Class, number: u32) -> Layout {
        let header = Header::of(class, number);
        if class.is_array {
            let element = class.element();
            return Layout {
                header,
                fixed_bytes: FIRST_ELEMENT,
                references: Vec::new(),
                element_bytes: element.bytes(),
                elements_are_references: element.ty().is_traced(),
            };
        }
        let traced = class.fields.iter().filter(|field| field.storage.ty().is_traced());
        Layout {
            header,
            fixed_bytes: heap::struct_bytes(class),
            references: traced.map(heap::field_offset).collect(),
            element_bytes: 0,
            elements_are_references: false,
        }
    }

    #[inline]
    pub fn bytes(&self, length: u32) -> u64 {
        let elements = u64::from(length) * u64::from(self.element_bytes);
        (u64::from(self.fixed_bytes) + elements).next_multiple_of(ALIGNMENT.into())
    }

    #[inline]
    pub fn bytes_of(&self, memory: &Memory, object: u32) -> u64 {
        if self.element_bytes == 0 { self.fixed_bytes.into() } else { self.bytes(memory.read(object + LENGTH)) }
    }

    /// The places of an object's references. Of its elements, only those `within` some range are given.
    #[inline]
    pub fn places(&self, memory: &Memory, object: u32, within: Range<u32>) -> impl Iterator<Item = u32> + use<'_> {
        let mut elements = 0..0;
        if self.elements_are_references {
            let first = object + self.fixed_bytes;
            let end = first + memory.read(object + LENGTH) * self.element_bytes;
            elements = first.max(within.start)..end.min(within.end);
        }
        let fields = self.references.iter().map(move |offset| object + offset);
        fields.chain(elements.step_by(size_of::<u32>()))
    }
}

pub const ANYWHERE: Range<u32> = 0..u32::MAX;

/// By the number in a header.
pub struct Layouts(pub Vec<Layout>);

impl Layouts {
    /// `None` if the word is no header.
    #[inline]
    pub fn get(&self, header: Header) -> Option<&Layout> {
        self.0.get(header.number() as usize).filter(|layout| layout.header == header)
    }

    /// For an object that is known to be one.
    #[inline]
    pub fn of(&self, memory: &Memory, object: u32) -> &Layout {
        &self.0[Header(memory.read(object)).number() as usize]
    }
}
