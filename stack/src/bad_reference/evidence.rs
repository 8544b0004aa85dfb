//! The plain data about a VM's heap, and how it is written and read.
//!
//! ```text
//!   Image --> HeapRecord --> the finding, once there is one
//!                 '--------> losses[] --> a point, for each poison
//! ```

use super::finding::{Finding, Point};
use crate::archive::{Piece, read_piece};
use crate::memory::Memory;
use reprise_abi::heap::NULL_GUARD;
use reprise_abi::{Image, Span};
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};
use zerocopy::{FromBytes, IntoBytes};

/// Only the application thread writes it, and it is read only while that thread stands still.
#[derive(Clone, Copy, Default, FromBytes, IntoBytes)]
#[repr(C)]
pub struct HeapRecord {
    /// The addresses that an access through a reference can form. It is empty until there is a heap.
    heap: Span,
    /// Nonzero with `verify-heap`.
    is_verified: u64,
    /// Nonzero during a collection.
    is_collecting: u64,
    first_poison: u32,
    /// From one poison to the next. It is more than any field's offset, so an address tells which poison it came from.
    stride: u32,
    /// For each poison, the address of a piece with its [`Point`].
    losses: Span,
    /// The address of a piece with the [`Finding`], or zero.
    finding: u64,
}

#[derive(Default)]
pub struct Evidence(Mutex<Box<Kept>>);

/// The record, and all that it points to.
#[derive(Default)]
struct Kept {
    record: HeapRecord,
    most_poisons: usize,
    losses: Vec<u64>,
    pieces: Vec<Piece>,
}

impl Kept {
    fn keep(&mut self, piece: Piece) -> u64 {
        let address = piece.address();
        self.pieces.push(piece);
        address
    }
}

impl Evidence {
    fn lock(&self) -> MutexGuard<'_, Box<Kept>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn address(&self) -> u64 {
        std::ptr::from_ref(&self.lock().record) as u64
    }

    /// No object ever lies in `unused`, and all fields lie within `most_fixed_bytes` of their header.
    pub fn describe_heap(&self, base: u64, is_verified: bool, unused: Range<u32>, most_fixed_bytes: u32) {
        let mut kept = self.lock();
        let stride = most_fixed_bytes.next_power_of_two();
        kept.most_poisons = unused.len() / stride as usize;
        kept.record = HeapRecord {
            heap: Span { start: base, len: (1 << u32::BITS) + u64::from(NULL_GUARD) },
            is_verified: is_verified.into(),
            first_poison: unused.start,
            stride,
            ..HeapRecord::default()
        };
    }

    pub fn set_collecting(&self, is_collecting: bool) {
        self.lock().record.is_collecting = is_collecting.into();
    }

    /// A reference that stands for this slot and safepoint, unless all are taken.
    pub fn new_poison(&self, loss: Point) -> Option<u32> {
        let mut kept = self.lock();
        let index = kept.losses.len();
        if index == kept.most_poisons {
            return None;
        }
        let address = kept.keep(Piece::of(&loss));
        kept.losses.push(address);
        kept.record.losses = Span::of(&kept.losses);
        Some(kept.record.first_poison + index as u32 * kept.record.stride)
    }

    /// For a thread that is about to abort.
    pub fn publish(&self, finding: &Finding) {
        let mut kept = self.lock();
        kept.record.finding = kept.keep(Piece::of(finding));
    }
}

impl HeapRecord {
    /// A signal handler may call this, and all that does not decode a piece.
    pub fn read(memory: &impl Memory, image: &Image) -> Option<HeapRecord> {
        if image.evidence == 0 { None } else { memory.read(image.evidence) }
    }

    pub fn is_verified(&self) -> bool {
        self.is_verified != 0
    }

    pub fn is_collecting(&self) -> bool {
        self.is_collecting != 0
    }

    /// The place in the heap of an address that faulted, unless it is elsewhere or an access through null.
    pub fn place_of_fault(&self, address: u64) -> Option<u64> {
        let place = address.wrapping_sub(self.heap.start);
        if self.heap.contains(address) && place >= NULL_GUARD.into() { Some(place) } else { None }
    }

    pub fn finding(&self, memory: &impl Memory) -> Option<Finding> {
        if self.finding == 0 { None } else { read_piece(memory, self.finding, "the finding").ok() }
    }

    /// Where the poison was written, if the place is that of a poison or of one of its fields.
    pub fn loss(&self, memory: &impl Memory, place: u64) -> Option<Point> {
        let index = place.checked_sub(self.first_poison.into())?.checked_div(self.stride.into())?;
        read_piece(memory, memory.item(self.losses, index)?, "a loss").ok()
    }
}

#[test]
fn each_field_of_a_poison_leads_to_its_own_slot_until_the_poisons_run_out() {
    use reprise_bytecode::{Bci, MethodId};

    let evidence = Evidence::default();
    evidence.describe_heap(1 << 40, true, 4096..4096 + 3 * 32, 20);
    let poison = |slot| evidence.new_poison(Point { method: MethodId(0), bci: Bci(0), code: None, slot: Some(slot) });
    assert_eq!([8, 12, 16, 20].map(poison), [Some(4096), Some(4128), Some(4160), None]);

    // No read here faults, so it needs no handler.
    let memory = crate::memory::Live::HANDLED;
    let record = HeapRecord::read(&memory, &Image { evidence: evidence.address(), ..Image::default() }).unwrap();
    let slot_at = |place| record.loss(&memory, place)?.slot;
    assert_eq!([4095, 4096, 4115, 4128, 4179, 4192].map(slot_at), [None, Some(8), Some(8), Some(12), Some(16), None]);
}
