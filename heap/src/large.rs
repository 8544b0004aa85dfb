//! Large arrays. Copying them would cost more than it gains, so each has pages of its own and never moves. They count
//! as old from the start. A full collection marks those that it reaches, and frees the others.

use crate::cards;
use crate::memory::{GRAIN, Memory};
use crate::zones;
use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

#[derive(Default)]
pub struct LargeArrays {
    /// By place.
    arrays: BTreeMap<u32, LargeArray>,
    bytes: u64,
}

struct LargeArray {
    /// In whole grains.
    bytes: u32,
    is_marked: bool,
}

impl LargeArrays {
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// In order.
    pub fn all(&self) -> Vec<Range<u32>> {
        self.arrays.iter().map(|(&start, array)| start..start + array.bytes).collect()
    }

    /// Its bytes are zero. The lesser arrays are kept at the zone's far end, where they do not split the room for a huge one.
    pub fn allocate(&mut self, memory: &mut Memory, bytes: u64) -> io::Result<u32> {
        const HUGE: u64 = 32 << 20;
        let bytes = bytes.next_multiple_of(GRAIN.into());
        let mut gaps = self.gaps();
        gaps.retain(|gap| gap.len() as u64 >= bytes);
        let start = if bytes >= HUGE {
            gaps.first().map(|gap| gap.start)
        } else {
            gaps.last().map(|gap| gap.end - bytes as u32)
        };
        let start = start.ok_or(io::ErrorKind::OutOfMemory)?;
        memory.open(start..start + bytes as u32)?;
        self.arrays.insert(start, LargeArray { bytes: bytes as u32, is_marked: false });
        self.bytes += bytes;
        Ok(start)
    }

    fn gaps(&self) -> Vec<Range<u32>> {
        let mut gaps = Vec::new();
        let mut start = zones::LARGE.start;
        for array in self.all() {
            gaps.push(start..array.start);
            start = array.end;
        }
        gaps.push(start..zones::LARGE.end);
        gaps
    }

    /// Returns whether it was marked already, or `None` if no array begins there.
    pub fn mark(&mut self, reference: u32) -> Option<bool> {
        let array = self.arrays.get_mut(&reference)?;
        Some(std::mem::replace(&mut array.is_marked, true))
    }

    /// Frees those that are not marked, and unmarks the others.
    pub fn sweep(&mut self, memory: &mut Memory) {
        self.arrays.retain(|&start, array| {
            let places = start..start + array.bytes;
            cards::clear(memory, places.clone());
            if !array.is_marked {
                memory.close(places);
                self.bytes -= u64::from(array.bytes);
            }
            std::mem::take(&mut array.is_marked)
        });
    }
}
