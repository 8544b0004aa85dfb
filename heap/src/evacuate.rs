//! The work of a collection: Cheney's algorithm. It copies every object that can be reached out of the *from-spaces*.
//!
//! The copies that have not been looked into yet are the list of work, so there is no recursion, and a chain of any
//! length takes no stack.
//!
//! ```text
//!   from-space   | a: moved to a' | dead | b: moved to b' | c | dead |
//!                                                           ^
//!   to-space     | a' | b' |                                '-- b' still refers to this
//!                     ^    ^
//!                  scan    top          left of `scan`, all references have been brought up to date
//! ```
//!
//! An object that has been copied has its new place where its header was. So a second reference to it finds the same copy.

use crate::bad_reference::{BadReference, Holder, Problem};
use crate::cards::{self, Starts};
use crate::large::LargeArrays;
use crate::layout::{ANYWHERE, Layouts};
use crate::memory::Memory;
use crate::mutator::{Generation, Mutator};
use crate::space::Space;
use reprise_abi::heap::{Header, YOUNG_END, is_object};
use reprise_bytecode::ALIGNMENT;
use std::ops::Range;

pub struct Evacuation<'a> {
    pub generation: Generation,
    pub memory: &'a mut Memory,
    pub layouts: &'a Layouts,
    /// The from-spaces. In a young collection the second is empty.
    pub nursery: Range<u32>,
    pub old: Range<u32>,
    /// It has room for all of those.
    pub to: &'a mut Space,
    pub starts: &'a mut Starts,
    pub large: &'a mut LargeArrays,
    /// The large arrays that have been marked, and not looked into yet.
    pub large_to_scan: Vec<u32>,
}

impl Evacuation<'_> {
    /// Returns how many frames and roots there were.
    pub fn run(mut self, mutator: &mut dyn Mutator) -> Result<usize, BadReference> {
        let mut scan = self.to.top;
        if self.generation == Generation::Young {
            self.scan_marked_cards()?;
        }
        let roots = mutator.visit_roots(self.generation, &mut |root| {
            *root = self.forward(*root).map_err(|problem| BadReference { problem, reference: *root, holder: None })?;
            Ok(())
        })?;
        loop {
            if scan < self.to.top {
                scan = self.scan(scan, ANYWHERE)?;
            } else if let Some(array) = self.large_to_scan.pop() {
                self.scan(array, ANYWHERE)?;
            } else {
                return Ok(roots);
            }
        }
    }

    /// To a young collection, the old objects' references to young ones are roots too.
    fn scan_marked_cards(&mut self) -> Result<(), BadReference> {
        for card in cards::take_marked(self.memory, self.to.objects()) {
            let mut object = self.starts.object_at(card.start);
            while object < card.end {
                object = self.scan(object, card.clone())?;
            }
        }
        for array in self.large.all() {
            for card in cards::take_marked(self.memory, array.clone()) {
                self.scan(array.start, card)?;
            }
        }
        Ok(())
    }

    /// Brings an object's references up to date. Returns where the object ends.
    #[inline(always)]
    fn scan(&mut self, object: u32, within: Range<u32>) -> Result<u32, BadReference> {
        let layout = self.layouts.of(self.memory, object);
        for place in layout.places(self.memory, object, within) {
            let reference = self.memory.read(place);
            match self.forward(reference) {
                Ok(same) if same == reference => {}
                Ok(moved) => self.memory.write(place, moved),
                Err(problem) => {
                    let holder = Holder { object, header: layout.header, offset: place - object };
                    return Err(BadReference { problem, reference, holder: Some(holder) });
                }
            }
        }
        Ok(object + layout.bytes_of(self.memory, object) as u32)
    }

    /// What a reference is to be after the collection.
    #[inline(always)]
    fn forward(&mut self, reference: u32) -> Result<u32, Problem> {
        if !is_object(reference) {
            return Ok(reference);
        }
        if self.nursery.contains(&reference) {
            return self.copy(reference, self.nursery.end);
        }
        if self.old.contains(&reference) {
            return self.copy(reference, self.old.end);
        }
        match self.generation {
            Generation::Young if reference < YOUNG_END => Err(Problem::Stale),
            Generation::Young => Ok(reference),
            Generation::Full => self.mark_large(reference),
        }
    }

    /// The checks cost little, and keep a bad reference from spoiling the heap before anybody can look at it.
    #[inline(always)]
    fn copy(&mut self, object: u32, end_of_space: u32) -> Result<u32, Problem> {
        let first_word = self.memory.read(object);
        let has_moved = first_word.is_multiple_of(ALIGNMENT);
        if has_moved && self.to.objects().contains(&first_word) {
            return Ok(first_word);
        }
        let layout = self.layouts.get(Header(first_word)).ok_or(Problem::NoObject)?;
        let bytes = layout.bytes_of(self.memory, object);
        if bytes > u64::from(end_of_space - object) {
            return Err(Problem::NoObject);
        }

        let copy = self.to.allocate(bytes as u32);
        self.memory.copy_object(object, copy, bytes as u32);
        self.memory.write(object, copy);
        self.starts.add(copy..self.to.top);
        Ok(copy)
    }

    fn mark_large(&mut self, array: u32) -> Result<u32, Problem> {
        let was_marked = self.large.mark(array).ok_or(Problem::Stale)?;
        if !was_marked {
            self.large_to_scan.push(array);
        }
        Ok(array)
    }
}
