//! All of a program's state as a method begins to run. A run writes it for `vm reduce`, which goes on from there.
//!
//! Like a tape it lives only as long as one command, so its format has no version.

use crate::tables::Tables;
use reprise_abi::Level;
use reprise_abi::heap::{NULL_GUARD, is_object};
use reprise_bytecode::{Bci, FrozenProfile, MethodId};
use reprise_heap::Heap;
use reprise_jit::Marks;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

#[derive(Serialize, Deserialize)]
pub struct Moment {
    pub method: MethodId,
    /// The loop header at which an OSR body takes over.
    pub osr: Option<Bci>,
    /// The arguments, or at an OSR entry all the registers.
    pub words: Vec<u64>,
    pub store: Contents,
    pub globals: Vec<[u64; 2]>,
    /// What the words, the globals and the tables refer to. There is none if that is too much.
    pub objects: Option<ObjectGraph>,
    /// How many calls on the tape are past.
    pub host_calls: u64,
    /// The body that is entered. There is none at the start of a run.
    pub body: Option<BodyInputs>,
}

/// Copies of the objects that can be reached, packed in the order in which they were found. It has the heap's layouts
/// but none of its addresses: a reference is [`ObjectGraph::FIRST`] plus an offset in `bytes`.
#[derive(Default, Serialize, Deserialize)]
pub struct ObjectGraph {
    pub bytes: Vec<u8>,
}

/// Of the memory, the tables and the segments.
#[derive(Serialize, Deserialize)]
pub struct Contents {
    pub pages: u32,
    /// Each stretch of the memory that is not all zeroes, after its address.
    pub memory: Vec<(u32, Vec<u8>)>,
    pub tables: Tables,
}

/// What it takes beside the program to compile a body again.
#[derive(Serialize, Deserialize)]
pub struct BodyInputs {
    pub level: Level,
    /// Those that are not the defaults, as `NAME=VALUE,...`.
    pub options: String,
    /// The compiled method, then those that it has inlined.
    pub methods: Vec<MethodInputs>,
}

#[derive(Serialize, Deserialize)]
pub struct MethodInputs {
    pub method: MethodId,
    pub profile: FrozenProfile,
    pub marks: Marks,
}

impl Moment {
    pub fn read(path: &Path) -> io::Result<Moment> {
        postcard::from_bytes(&std::fs::read(path)?).map_err(io::Error::other)
    }

    /// It holds the program's memory, so it is private. It never takes the place of another file.
    pub(crate) fn write(&self, path: &Path) -> io::Result<()> {
        let mut file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
        file.write_all(&postcard::to_stdvec(self).map_err(io::Error::other)?)
    }
}

impl ObjectGraph {
    pub const FIRST: u32 = NULL_GUARD;
    /// `vm reduce` copies the graph for each stretch that it tries.
    pub const MOST_BYTES: usize = 64 << 20;

    /// Makes the `roots` refer to the copies. Gives nothing if those would take more than [`ObjectGraph::MOST_BYTES`].
    pub(crate) fn copy_of<'r>(heap: &Heap, roots: impl Iterator<Item = &'r mut u32>) -> Option<ObjectGraph> {
        let mut copier = Copier { heap, bytes: Vec::new(), copies: HashMap::new(), unscanned: Vec::new() };
        for root in roots {
            *root = copier.copy(*root)?;
        }
        while let Some((object, start)) = copier.unscanned.pop() {
            for place in heap.layout_of(object).places(&heap.memory, object, 0..u32::MAX) {
                let copy = copier.copy(heap.memory.read(place))?;
                let offset = start + (place - object) as usize;
                copier.bytes[offset..offset + size_of::<u32>()].copy_from_slice(&copy.to_le_bytes());
            }
        }
        Some(ObjectGraph { bytes: copier.bytes })
    }
}

struct Copier<'a> {
    heap: &'a Heap,
    bytes: Vec<u8>,
    /// By the reference to the original.
    copies: HashMap<u32, u32>,
    /// The originals whose copies still refer to originals, each with the offset of its copy.
    unscanned: Vec<(u32, usize)>,
}

impl Copier<'_> {
    fn copy(&mut self, reference: u32) -> Option<u32> {
        if !is_object(reference) {
            return Some(reference);
        }
        if let Some(&copy) = self.copies.get(&reference) {
            return Some(copy);
        }
        let start = self.bytes.len();
        let size = self.heap.layout_of(reference).bytes_of(&self.heap.memory, reference);
        if start + size as usize > ObjectGraph::MOST_BYTES {
            return None;
        }
        self.bytes.extend(self.heap.memory.bytes(reference..reference + size as u32));
        let copy = ObjectGraph::FIRST + start as u32;
        self.copies.insert(reference, copy);
        self.unscanned.push((reference, start));
        Some(copy)
    }
}
