//! The program's objects. They have the layouts of `reprise_abi::heap`, so that CLIF can work on them too. None is ever
//! moved or freed, so a wrong stack map or a missed barrier changes nothing here.

use super::memory::{Bits, Memory};
use fixedbitset::FixedBitSet;
use reprise_abi::heap::{self, FIRST_ELEMENT, Header, Kind, LENGTH, is_object};
use reprise_bytecode::limits::PAGE_BYTES;
use reprise_bytecode::{ALIGNMENT, ClassId, Declarations, Storage, TagId, word_types};
use reprise_vm::moment::ObjectGraph;
use std::collections::BTreeSet;
use std::ops::Range;

/// The evaluator gives up when its objects, dead or alive, would pass this place.
pub const HEAP_END: u32 = 256 << 20;

/// Of an exception's payload.
const WORD: u32 = size_of::<u64>() as u32;

/// No more are noted of the writes, or of the stored objects.
const MOST_NOTED: usize = 1_000;

#[derive(Clone)]
pub struct Heap {
    pub memory: Memory,
    /// The place of the next object.
    pub top: u32,
    /// Accesses are noted while there is one.
    pub accesses: Option<Accesses>,
}

/// What has been done with the *old* objects, which were there when the noting began.
#[derive(Clone, Default)]
pub struct Accesses {
    old_end: u32,
    /// By place, in units of the alignment.
    read: FixedBitSet,
    /// How many of those there are.
    pub words_read: usize,
    /// Each is an object, and the index of its member.
    pub written: BTreeSet<(u32, u32)>,
    /// The old objects that were stored in others, in order.
    pub stored: Vec<u32>,
    pub allocations: usize,
}

/// What an object is.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Struct(ClassId),
    Array { class: ClassId, length: u32 },
    Exception(TagId),
}

/// A field, an element, or a value of a payload.
#[derive(Clone, Copy)]
pub struct Member {
    pub object: u32,
    pub index: u32,
    pub place: u32,
    pub storage: Storage,
    pub is_mutable: bool,
}

impl Shape {
    pub fn class(self) -> Option<ClassId> {
        match self {
            Shape::Struct(class) | Shape::Array { class, .. } => Some(class),
            Shape::Exception(_) => None,
        }
    }

    pub fn member_count(self, declared: &Declarations) -> u32 {
        match self {
            Shape::Struct(class) => declared.class(class).fields.len() as u32,
            Shape::Array { length, .. } => length,
            Shape::Exception(tag) => declared.tags[tag.index()].payload.len() as u32,
        }
    }

    pub fn member(self, declared: &Declarations, object: u32, index: u32) -> Member {
        let (offset, storage, is_mutable) = match self {
            Shape::Struct(class) => {
                let field = &declared.class(class).fields[index as usize];
                (heap::field_offset(field), field.storage, field.is_mutable)
            }
            Shape::Array { class, .. } => {
                let element = &declared.class(class).fields[0];
                (FIRST_ELEMENT + index * element.storage.bytes(), element.storage, element.is_mutable)
            }
            Shape::Exception(tag) => {
                let payload = &declared.tags[tag.index()].payload;
                let words_before = word_types(&payload[..index as usize]).count() as u32;
                (FIRST_ELEMENT + WORD * words_before, Storage::Value(payload[index as usize]), false)
            }
        };
        Member { object, index, place: object.wrapping_add(offset), storage, is_mutable }
    }

    pub fn members(self, declared: &Declarations, object: u32) -> impl Iterator<Item = Member> {
        (0..self.member_count(declared)).map(move |index| self.member(declared, object, index))
    }

    fn header(self, declared: &Declarations) -> Header {
        match self {
            Shape::Struct(class) | Shape::Array { class, .. } => Header::of(declared.class(class), class.0),
            Shape::Exception(tag) => Header::of_exception(declared, tag),
        }
    }

    /// A value of the host's has none, and nor has a word that is no header.
    pub fn of(declared: &Declarations, header: Header, length: u32) -> Option<Shape> {
        let number = header.number() as usize;
        let class = ClassId::new(number);
        let shape = match header.kind() {
            Kind::Struct | Kind::Array if number >= declared.classes.len() => return None,
            Kind::Struct => Shape::Struct(class),
            Kind::Array => Shape::Array { class, length },
            Kind::External => return None,
            Kind::Exception => {
                let tag = header.number().checked_sub(Header::of_exception(declared, TagId(0)).number())?;
                declared.tags.get(tag as usize)?;
                Shape::Exception(TagId(tag))
            }
        };
        (shape.header(declared) == header).then_some(shape)
    }

    pub fn bytes(self, declared: &Declarations) -> u64 {
        match self {
            Shape::Struct(class) => heap::struct_bytes(declared.class(class)).into(),
            Shape::Array { class, length } => heap::array_bytes(declared.class(class).element(), length),
            Shape::Exception(tag) => {
                let words = word_types(&declared.tags[tag.index()].payload).count() as u32;
                (FIRST_ELEMENT + WORD * words).into()
            }
        }
    }
}

impl Member {
    fn words(self) -> Range<usize> {
        let end = self.place.saturating_add(self.storage.bytes());
        (self.place / ALIGNMENT) as usize..end.div_ceil(ALIGNMENT) as usize
    }
}

impl Accesses {
    pub fn has_read(&self, member: Member) -> bool {
        self.read.contains(member.words().start)
    }
}

impl Heap {
    /// At first it has just these objects.
    pub fn new(graph: &ObjectGraph) -> Heap {
        let mut memory = Memory::with_pages(HEAP_END / PAGE_BYTES as u32);
        memory.write(ObjectGraph::FIRST.into(), &graph.bytes).expect("a graph is smaller than the heap");
        Heap { memory, top: ObjectGraph::FIRST + graph.bytes.len() as u32, accesses: None }
    }

    pub fn begin_noting(&mut self) {
        self.accesses = Some(Accesses { old_end: self.top, ..Accesses::default() });
    }

    /// Its members are zero. There is none if the heap is full.
    pub fn allocate(&mut self, declared: &Declarations, shape: Shape) -> Option<u32> {
        let object = self.top;
        let end = u64::from(object) + shape.bytes(declared);
        if end > HEAP_END.into() {
            return None;
        }
        self.top = end as u32;
        self.memory.write(object.into(), &shape.header(declared).0.to_le_bytes()).ok()?;
        if let Shape::Array { length, .. } = shape {
            self.memory.write((object + LENGTH).into(), &length.to_le_bytes()).ok()?;
        }
        if let Some(accesses) = &mut self.accesses {
            accesses.allocations += 1;
        }
        Some(object)
    }

    pub fn header(&self, object: u32) -> Header {
        Header(self.memory.peek_bits(object as usize, size_of::<u32>()) as u32)
    }

    /// Wrong code may pass anything for a reference.
    pub fn shape(&self, declared: &Declarations, reference: u32) -> Option<Shape> {
        if !is_object(reference) || reference >= self.top {
            return None;
        }
        let length = self.memory.peek_bits((reference + LENGTH) as usize, size_of::<u32>()) as u32;
        let shape = Shape::of(declared, self.header(reference), length)?;
        (u64::from(reference) + shape.bytes(declared) <= self.top.into()).then_some(shape)
    }

    /// Its value, without counting as an access.
    pub fn peek(&self, member: Member) -> Bits {
        self.memory.peek_bits(member.place as usize, member.storage.bytes() as usize)
    }

    pub fn get(&mut self, member: Member) -> Bits {
        if let Some(accesses) = &mut self.accesses
            && member.object < accesses.old_end
            && !accesses.has_read(member)
        {
            accesses.words_read += member.words().len();
            for word in member.words() {
                accesses.read.grow_and_insert(word);
            }
        }
        self.peek(member)
    }

    /// The member is of an object that has a [`Heap::shape`].
    pub fn set(&mut self, member: Member, value: Bits) {
        if let Some(accesses) = &mut self.accesses {
            if member.object < accesses.old_end && accesses.written.len() < MOST_NOTED {
                accesses.written.insert((member.object, member.index));
            }
            let stored = value as u32;
            let is_old_object = member.storage.ty().is_traced() && is_object(stored) && stored < accesses.old_end;
            if is_old_object
                && member.object < accesses.old_end
                && accesses.stored.len() < MOST_NOTED
                && !accesses.stored.contains(&stored)
            {
                accesses.stored.push(stored);
            }
        }
        let bytes = &value.to_le_bytes()[..member.storage.bytes() as usize];
        self.memory.write(member.place.into(), bytes).expect("the object is in the heap");
    }
}
