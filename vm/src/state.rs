//! A digest of all that a program has beside its frames. It is the same in every tier, wherever the objects lie.

use reprise_abi::heap::{self, FIRST_ELEMENT, Kind, LENGTH, is_object};
use reprise_bytecode::{ClassId, Declarations, Storage};
use reprise_heap::Heap;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StateDigest {
    memory: u64,
    globals: u64,
    tables: u64,
    /// Of those that the globals and the tables lead to.
    objects: u64,
}

/// Gives each object a number in the place of its address, in the order in which they are met.
#[derive(Default)]
struct Numbering {
    numbers: FxHashMap<u32, u32>,
    objects: Vec<u32>,
}

impl StateDigest {
    /// `globals` has the bits of each, and `tables` the entries.
    pub(crate) fn new(
        declared: &Declarations,
        memory: &[u8],
        globals: &[u128],
        tables: &[Vec<u32>],
        heap: Option<&Heap>,
    ) -> StateDigest {
        let mut numbering = Numbering::default();
        let mut of_globals = Vec::new();
        for (global, &bits) in declared.globals.iter().zip(globals) {
            if global.initial.ty().is_traced() {
                of_globals.extend(numbering.name(bits as u32).to_le_bytes());
            } else {
                of_globals.extend(bits.to_le_bytes());
            }
        }
        let mut of_tables = Vec::new();
        for (table, entries) in declared.tables.iter().zip(tables) {
            of_tables.extend(entries.len().to_le_bytes());
            for &entry in entries {
                let entry = if table.entries.ty().is_traced() { numbering.name(entry) } else { entry };
                of_tables.extend(entry.to_le_bytes());
            }
        }
        let of_objects = heap.map(|heap| numbering.contents(declared, heap)).unwrap_or_default();
        StateDigest {
            memory: xxh3_64(memory),
            globals: xxh3_64(&of_globals),
            tables: xxh3_64(&of_tables),
            objects: xxh3_64(&of_objects),
        }
    }

    /// The first part that is not the same, as in `the memory differs`.
    pub fn difference(&self, other: &StateDigest) -> Option<&'static str> {
        if self.memory != other.memory {
            Some("the memory differs")
        } else if self.globals != other.globals {
            Some("a global differs")
        } else if self.tables != other.tables {
            Some("a table differs")
        } else if self.objects != other.objects {
            Some("an object differs")
        } else {
            None
        }
    }
}

impl Numbering {
    /// Null and an `i31` stand for themselves. An object's name is even and not zero, so it is neither.
    fn name(&mut self, reference: u32) -> u32 {
        if !is_object(reference) {
            return reference;
        }
        *self.numbers.entry(reference).or_insert_with(|| {
            self.objects.push(reference);
            2 * self.objects.len() as u32
        })
    }

    /// What all the objects hold, without the gaps between fields. An exception shows only its tag.
    fn contents(&mut self, declared: &Declarations, heap: &Heap) -> Vec<u8> {
        let mut contents = Vec::new();
        let mut next = 0;
        while let Some(&object) = self.objects.get(next) {
            next += 1;
            let header = heap.layout_of(object).header;
            contents.extend(header.0.to_le_bytes());
            let class = ClassId(header.number());
            match header.kind() {
                Kind::Struct => {
                    for field in &declared.class(class).fields {
                        self.add_values(heap, object + heap::field_offset(field), field.storage, 1, &mut contents);
                    }
                }
                Kind::Array => {
                    let length = heap.memory.read(object + LENGTH);
                    contents.extend(length.to_le_bytes());
                    let element = declared.class(class).element();
                    self.add_values(heap, object + FIRST_ELEMENT, element, length, &mut contents);
                }
                Kind::External | Kind::Exception => {}
            }
        }
        contents
    }

    fn add_values(&mut self, heap: &Heap, first: u32, storage: Storage, count: u32, contents: &mut Vec<u8>) {
        let places = first..first + count * storage.bytes();
        if !storage.ty().is_traced() {
            return contents.extend(heap.memory.bytes(places));
        }
        for place in places.step_by(size_of::<u32>()) {
            contents.extend(self.name(heap.memory.read(place)).to_le_bytes());
        }
    }
}
