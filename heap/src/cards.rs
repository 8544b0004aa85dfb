//! The card table, which tells a young collection where old objects may refer to young ones.
//!
//! ```text
//!   cards      |    0    |    1    |    0    |        the barrier has marked the second
//!   old space  | a  | b      | c | d    | e  |
//!   starts       a    b              d                the object that each card begins in
//! ```

use crate::memory::Memory;
use reprise_abi::heap::CARD_SHIFT;
use std::ops::Range;

pub const CARD_BYTES: u32 = 1 << CARD_SHIFT;

/// What the barrier does for one place, for many.
pub fn mark(memory: &mut Memory, places: Range<u32>) {
    memory.cards(places).fill(1);
}

pub fn is_marked(memory: &mut Memory, place: u32) -> bool {
    memory.cards(place..place + 1)[0] != 0
}

pub fn clear(memory: &mut Memory, places: Range<u32>) {
    memory.cards(places).fill(0);
}

/// Clears the marked cards of these places, which begin at a card's start. Returns the places of each.
pub fn take_marked(memory: &mut Memory, places: Range<u32>) -> Vec<Range<u32>> {
    // Nearly all are clear, so they are looked at in groups.
    const GROUP: usize = 64;
    let mut marked = Vec::new();
    for (index, group) in memory.cards(places.clone()).chunks_mut(GROUP).enumerate() {
        if group.iter().fold(0, |any, card| any | card) == 0 {
            continue;
        }
        for (offset, card) in group.iter_mut().enumerate() {
            if std::mem::take(card) != 0 {
                let start = places.start + (index * GROUP + offset) as u32 * CARD_BYTES;
                marked.push(start..u32::min(start + CARD_BYTES, places.end));
            }
        }
    }
    marked
}

/// For each card of a space, the object that it begins in. A walk over the card's objects starts there.
pub struct Starts {
    space_start: u32,
    objects: Vec<u32>,
}

impl Starts {
    pub fn new(space_start: u32) -> Starts {
        Starts { space_start, objects: Vec::new() }
    }

    /// Objects are added in order.
    #[inline]
    pub fn add(&mut self, object: Range<u32>) {
        while self.space_start + self.objects.len() as u32 * CARD_BYTES < object.end {
            self.objects.push(object.start);
        }
    }

    pub fn object_at(&self, card_start: u32) -> u32 {
        self.objects[((card_start - self.space_start) / CARD_BYTES) as usize]
    }
}
