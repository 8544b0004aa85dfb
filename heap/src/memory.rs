//! The heap's address space, as bytes. All of the crate's unsafe code is here.
//!
//! Every 32-bit place lies within the reservation, so a wrong one can spoil an object or fault, but reaches no other
//! memory. That is why the methods are not `unsafe`. Only a bug of the VM's makes such a place, and the fault is its crash.
#![expect(unsafe_code)]

use nix::sys::mman::{MapFlags, MmapAdvise, ProtFlags, madvise, mmap_anonymous, mprotect, munmap};
use reprise_abi::arch::{HUGE_PAGE, LARGEST_PAGE};
use reprise_abi::heap::{CARD_SHIFT, CARDS, NULL_GUARD, OVERRUN_BYTES};
use std::ffi::c_void;
use std::io;
use std::num::NonZero;
use std::ops::Range;
use std::ptr::NonNull;

/// Memory is opened and closed in multiples of this, which is a multiple of every system's page.
pub const GRAIN: u32 = LARGEST_PAGE as u32;

const CARD_TABLE_BYTES: usize = CARDS.unsigned_abs() as usize;
/// There is room to start at a huge page, and for the fields of an object at the very end.
pub const RESERVED_BYTES: usize = HUGE_PAGE + CARD_TABLE_BYTES + (1 << 32) + NULL_GUARD as usize;

pub struct Memory {
    reservation: NonNull<c_void>,
    base: NonNull<u8>,
}

impl Memory {
    /// Only the card table is accessible. Nothing of it goes into a core file.
    pub(crate) fn reserve() -> io::Result<Memory> {
        let length = NonZero::new(RESERVED_BYTES).expect("it is not empty");
        let flags = MapFlags::MAP_PRIVATE | MapFlags::MAP_NORESERVE;
        // SAFETY: a new mapping takes the place of no other, and all the rest is about its own pages.
        unsafe {
            let reservation = mmap_anonymous(None, length, ProtFlags::PROT_NONE, flags)?;
            let cards = reservation.byte_add(reservation.cast::<u8>().align_offset(HUGE_PAGE));
            let memory = Memory { reservation, base: cards.byte_add(CARD_TABLE_BYTES).cast() };
            let _ = madvise(reservation, RESERVED_BYTES, MmapAdvise::MADV_DONTDUMP);
            mprotect(cards, CARD_TABLE_BYTES, ProtFlags::PROT_READ | ProtFlags::PROT_WRITE)?;
            Ok(memory)
        }
    }

    pub fn base(&self) -> u64 {
        self.base.as_ptr() as u64
    }

    #[inline(always)]
    fn at(&self, place: u32) -> NonNull<u8> {
        // SAFETY: it is within the reservation.
        unsafe { self.base.add(place as usize) }
    }

    /// Makes whole grains accessible. They hold zeroes, unless they were open already.
    pub(crate) fn open(&mut self, places: Range<u32>) -> io::Result<()> {
        // SAFETY: the pages are ours.
        Ok(unsafe {
            mprotect(self.at(places.start).cast(), places.len(), ProtFlags::PROT_READ | ProtFlags::PROT_WRITE)
        }?)
    }

    /// Gives whole grains back to the system. If it refuses to close them, they are zero all the same.
    pub(crate) fn close(&mut self, places: Range<u32>) {
        let start = self.at(places.start).cast();
        // SAFETY: the pages are ours, and `&mut self` shows that no slice of them is lent out.
        unsafe {
            if madvise(start, places.len(), MmapAdvise::MADV_DONTNEED).is_err() {
                self.bytes_mut(places.clone()).fill(0);
            }
            let _ = mprotect(start, places.len(), ProtFlags::PROT_NONE);
        }
    }

    /// Advice that the system does not take costs speed, and nothing else.
    pub(crate) fn prefer_huge_pages(&mut self, places: Range<u32>) {
        // SAFETY: it does not change what the pages hold.
        let _ = unsafe { madvise(self.at(places.start).cast(), places.len(), MmapAdvise::MADV_HUGEPAGE) };
    }

    #[inline(always)]
    pub fn read(&self, place: u32) -> u32 {
        // SAFETY: see the top of the file.
        unsafe { self.at(place).cast::<u32>().read_unaligned() }
    }

    #[inline(always)]
    pub fn write(&mut self, place: u32, word: u32) {
        // SAFETY: see the top of the file.
        unsafe { self.at(place).cast::<u32>().write_unaligned(word) }
    }

    pub fn bytes(&self, places: Range<u32>) -> &[u8] {
        // SAFETY: see the top of the file. Guest code does not run while Rust has a slice.
        unsafe { std::slice::from_raw_parts(self.at(places.start).as_ptr(), places.len()) }
    }

    pub fn bytes_mut(&mut self, places: Range<u32>) -> &mut [u8] {
        // SAFETY: likewise.
        unsafe { std::slice::from_raw_parts_mut(self.at(places.start).as_ptr(), places.len()) }
    }

    /// The two may overlap.
    pub fn copy(&mut self, from: u32, to: u32, bytes: u32) {
        assert!(from.max(to).checked_add(bytes).is_some());
        // SAFETY: see the top of the file.
        unsafe { self.at(from).copy_to(self.at(to), bytes as usize) }
    }

    /// Most objects are too small to pay for a call of `memmove`. This copies whole pieces, and so may overrun.
    #[inline(always)]
    pub(crate) fn copy_object(&mut self, from: u32, to: u32, bytes: u32) {
        type Piece = [u8; OVERRUN_BYTES as usize];
        const SMALL: u32 = 2 * OVERRUN_BYTES;
        if bytes > SMALL {
            return self.copy(from, to, bytes);
        }
        // SAFETY: see the top of the file.
        unsafe {
            self.at(to).cast::<Piece>().write(self.at(from).cast::<Piece>().read());
            if bytes > OVERRUN_BYTES {
                self.at(to).cast::<Piece>().add(1).write(self.at(from).cast::<Piece>().add(1).read());
            }
        }
    }

    /// The bytes of the cards that these places touch.
    pub(crate) fn cards(&mut self, places: Range<u32>) -> &mut [u8] {
        let cards = (places.start >> CARD_SHIFT) as usize..places.end.div_ceil(1 << CARD_SHIFT) as usize;
        // SAFETY: the table is open, and lies just below the base.
        let table =
            unsafe { std::slice::from_raw_parts_mut(self.base.sub(CARD_TABLE_BYTES).as_ptr(), CARD_TABLE_BYTES) };
        &mut table[cards]
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and it lends out nothing that outlives it.
        let _ = unsafe { munmap(self.reservation, RESERVED_BYTES) };
    }
}
