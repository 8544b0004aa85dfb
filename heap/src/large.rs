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

    /// Takes the first gap that is wide enough. Its bytes are zero.
    pub fn allocate(&mut self, memory: &mut Memory, bytes: u64) -> io::Result<u32> {
        let bytes = bytes.next_multiple_of(GRAIN.into());
        let mut start = zones::LARGE.start;
        for (&next, array) in &self.arrays {
            if u64::from(next - start) >= bytes {
                break;
            }
            start = next + array.bytes;
        }
        if u64::from(zones::LARGE.end - start) < bytes {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        memory.open(start..start + bytes as u32)?;
        self.arrays.insert(start, LargeArray { bytes: bytes as u32, is_marked: false });
        self.bytes += bytes;
        Ok(start)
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
