//! The heap as a whole: allocation, and the two kinds of collection that it may set off.

use crate::bad_reference::BadReference;
use crate::cards::{self, CARD_BYTES, Starts};
use crate::evacuate::Evacuation;
use crate::large::LargeArrays;
use crate::layout::{Layout, Layouts};
use crate::memory::{GRAIN, Memory};
use crate::mutator::{Collection, Generation, Mutator};
use crate::policy::{Policy, Settings};
use crate::space::Space;
use crate::verify::verify;
use crate::zones;
use reprise_abi::arch::HUGE_PAGE;
use reprise_abi::heap::{FIRST_ELEMENT, Header, HeapView, LARGE_BYTES, LENGTH, OVERRUN_BYTES, YOUNG_END};
use std::io;
use std::ops::Range;
use std::time::Instant;

pub struct Heap {
    pub memory: Memory,
    layouts: Layouts,
    policy: Policy,
    nursery: Space,
    old: Space,
    /// Of `old`.
    starts: Starts,
    /// It is empty, but during a full collection.
    other_old: Space,
    large: LargeArrays,
    /// Not counting what is in the nursery now.
    allocated_bytes: u64,
}

#[derive(Debug)]
pub enum Failure {
    /// The heap is as good as before.
    OutOfMemory,
    /// The heap is of no more use.
    BadReference(BadReference),
}

impl From<BadReference> for Failure {
    fn from(bad: BadReference) -> Failure {
        Failure::BadReference(bad)
    }
}

impl From<io::Error> for Failure {
    fn from(_: io::Error) -> Failure {
        Failure::OutOfMemory
    }
}

impl Heap {
    pub fn new(layouts: Layouts, settings: Settings) -> io::Result<Heap> {
        let policy = Policy::new(settings);
        let mut memory = Memory::reserve()?;
        let mut step = GRAIN;
        if !policy.is_careful() && policy.nursery_bytes as usize >= HUGE_PAGE {
            memory.prefer_huge_pages(zones::NURSERY.start..zones::LARGE.start);
            step = HUGE_PAGE as u32;
        }
        let [old, other_old] = zones::OLD.map(|zone| Space::new(zone, step));
        let nursery = Space::new(zones::NURSERY, step);
        let starts = Starts::new(old.start);
        Ok(Heap {
            memory,
            layouts,
            policy,
            nursery,
            old,
            starts,
            other_old,
            large: LargeArrays::default(),
            allocated_bytes: 0,
        })
    }

    /// What guest code needs to allocate by itself. With no room, each allocation comes here.
    pub fn lend(&mut self) -> HeapView {
        let top = self.nursery.top;
        let mut room = self.room_in_nursery();
        if self.policy.wants_every_allocation() || self.nursery.make_room(&mut self.memory, room).is_err() {
            room = 0;
        }
        HeapView { base: self.memory.base(), top, limit: top + room, no_header: 0 }
    }

    /// Learns what guest code has allocated since.
    pub fn take_back(&mut self, view: HeapView) {
        self.nursery.top = view.top;
    }

    pub fn allocated_bytes(&self) -> u64 {
        self.allocated_bytes + u64::from(self.nursery.bytes())
    }

    #[inline]
    pub fn layout_of(&self, object: u32) -> &Layout {
        self.layouts.of(&self.memory, object)
    }

    /// No field and no length is this far from its header.
    pub fn most_fixed_bytes(&self) -> u32 {
        self.layouts.0.iter().map(|layout| layout.fixed_bytes).fold(FIRST_ELEMENT, u32::max)
    }

    /// The write barrier, for references that Rust code has stored at these places.
    pub fn remember(&mut self, places: Range<u32>) {
        if places.start >= YOUNG_END && !places.is_empty() {
            cards::mark(&mut self.memory, places);
        }
    }

    /// As if every reference in every old object had just been stored.
    pub fn remember_all(&mut self) {
        self.remember(self.old.objects());
        for array in self.large.all() {
            self.remember(array);
        }
    }

    /// An object that is zero, but for its header and any length. Every other object may have moved.
    pub fn allocate(&mut self, header: Header, length: u32, mutator: &mut dyn Mutator) -> Result<u32, Failure> {
        let layout = self.layouts.get(header).expect("code allocates only the program's own classes");
        let has_length = layout.element_bytes > 0;
        let has_references = layout.elements_are_references;
        let bytes = layout.bytes(length);
        if bytes > self.policy.settings.most_bytes {
            return Err(Failure::OutOfMemory);
        }
        self.collect_if_forced(bytes, mutator)?;
        let object = if bytes > LARGE_BYTES.into() {
            self.allocate_large(bytes, mutator)?
        } else {
            self.allocate_young(bytes as u32, mutator)?
        };
        self.memory.write(object, header.0);
        if has_length {
            self.memory.write(object + LENGTH, length);
        }
        // Code fills a new object in without barriers, and a large array is old already.
        if has_references {
            self.remember(object..object + bytes as u32);
        }
        Ok(object)
    }

    /// Makes room at the nursery's top for small objects of this many bytes in all. Every object may have moved.
    pub fn reserve(&mut self, bytes: u32, mutator: &mut dyn Mutator) -> Result<(), Failure> {
        self.collect_if_forced(bytes.into(), mutator)?;
        self.make_young_room(bytes, mutator)
    }

    fn collect_if_forced(&mut self, bytes: u64, mutator: &mut dyn Mutator) -> Result<(), Failure> {
        if self.policy.forces_collection() {
            // The second alone would move all, but only the first relies on the barrier.
            self.collect(Generation::Young, mutator)?;
            self.collect_for(bytes, mutator)?;
        }
        Ok(())
    }

    fn allocate_young(&mut self, bytes: u32, mutator: &mut dyn Mutator) -> Result<u32, Failure> {
        self.make_young_room(bytes, mutator)?;
        let object = self.nursery.allocate(bytes);
        self.memory.bytes_mut(object..object + bytes).fill(0);
        Ok(object)
    }

    fn make_young_room(&mut self, bytes: u32, mutator: &mut dyn Mutator) -> Result<(), Failure> {
        if bytes > self.room_in_nursery() && self.nursery.bytes() > 0 {
            self.collect(Generation::Young, mutator)?;
        }
        // The old generation grows only in a young collection, so this is the time to look at its size.
        if self.nursery.bytes() == 0 && self.wants_full(0) {
            self.collect_for(bytes.into(), mutator)?;
        }
        Ok(self.nursery.make_room(&mut self.memory, bytes)?)
    }

    fn allocate_large(&mut self, bytes: u64, mutator: &mut dyn Mutator) -> Result<u32, Failure> {
        let mut array = None;
        if !self.wants_full(bytes) {
            array = self.large.allocate(&mut self.memory, bytes).ok();
        }
        if array.is_none() {
            self.collect_for(bytes, mutator)?;
            array = self.large.allocate(&mut self.memory, bytes).ok();
        }
        let array = array.ok_or(Failure::OutOfMemory)?;
        self.allocated_bytes += bytes;
        Ok(array)
    }

    /// The last bytes of its size are left for overruns, so that it opens no more pages than that.
    fn room_in_nursery(&self) -> u32 {
        self.policy.nursery_beside(self.old_generation()).saturating_sub(self.nursery.bytes() + OVERRUN_BYTES)
    }

    fn old_generation(&self) -> u64 {
        u64::from(self.old.bytes()) + self.large.bytes()
    }

    fn wants_full(&self, more_bytes: u64) -> bool {
        self.policy.wants_full(self.old.bytes(), self.old_generation() + more_bytes, self.allocated_bytes())
    }

    /// Collects everything, and then fails if there is still no room for this many bytes.
    fn collect_for(&mut self, bytes: u64, mutator: &mut dyn Mutator) -> Result<(), Failure> {
        self.collect(Generation::Full, mutator)?;
        if self.policy.is_too_much(self.old.bytes(), self.old_generation() + bytes) {
            Err(Failure::OutOfMemory)
        } else {
            Ok(())
        }
    }

    fn collect(&mut self, generation: Generation, mutator: &mut dyn Mutator) -> Result<(), Failure> {
        mutator.will_collect();
        let began = Instant::now();
        if self.policy.settings.verify {
            let spaces = [self.nursery.objects(), self.old.objects()];
            verify(&mut self.memory, &self.layouts, spaces, self.large.all(), mutator)?;
        }
        let bytes_before = self.old_generation() + u64::from(self.nursery.bytes());
        match generation {
            Generation::Young => self.collect_young(mutator)?,
            Generation::Full => self.collect_all(mutator)?,
        }
        self.empty_nursery();
        let bytes_after = self.old_generation();
        mutator.collected(Collection { generation, bytes_before, bytes_after, pause: began.elapsed() });
        Ok(())
    }

    /// Whatever survives once is old.
    fn collect_young(&mut self, mutator: &mut dyn Mutator) -> Result<(), Failure> {
        self.old.make_room(&mut self.memory, self.nursery.bytes())?;
        let before = self.old.bytes();
        let roots = self.evacuation(Generation::Young, 0..0).run(mutator)?;
        let cards = self.old_generation() / u64::from(CARD_BYTES);
        // Cards are looked at many at a time.
        self.policy.after_young(self.old.bytes() - before, roots as u64 + cards / 16);
        Ok(())
    }

    fn collect_all(&mut self, mutator: &mut dyn Mutator) -> Result<(), Failure> {
        let before = self.old_generation();
        let from = self.old.objects();
        self.other_old.make_room(&mut self.memory, self.old.bytes() + self.nursery.bytes())?;
        std::mem::swap(&mut self.old, &mut self.other_old);
        self.starts = Starts::new(self.old.start);
        self.evacuation(Generation::Full, from.clone()).run(mutator)?;

        cards::clear(&mut self.memory, from);
        self.other_old.move_on(&mut self.memory);
        self.large.sweep(&mut self.memory);
        self.policy.after_full(before, self.old_generation(), self.allocated_bytes());
        self.policy.is_exhausted = self.policy.is_too_much(self.old.bytes(), self.old_generation());
        Ok(())
    }

    /// It copies to the end of `self.old`.
    fn evacuation(&mut self, generation: Generation, old: Range<u32>) -> Evacuation<'_> {
        Evacuation {
            generation,
            memory: &mut self.memory,
            layouts: &self.layouts,
            nursery: self.nursery.objects(),
            old,
            to: &mut self.old,
            starts: &mut self.starts,
            large: &mut self.large,
            large_to_scan: Vec::new(),
        }
    }

    fn empty_nursery(&mut self) {
        self.allocated_bytes += u64::from(self.nursery.bytes());
        if self.policy.is_careful() {
            self.nursery.move_on(&mut self.memory);
        } else {
            let room = self.policy.nursery_bytes.saturating_sub(OVERRUN_BYTES);
            self.nursery.reuse(&mut self.memory, room);
        }
    }
}
