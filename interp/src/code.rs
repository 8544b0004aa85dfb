//! The buffer that holds a method's uops.
#![expect(unsafe_code)]

use crate::machine::{Dispatch, Handler, Uop, handler};
use crate::pairs::CommonUop;
use crate::uops::Target;
use std::cell::Cell;

/// A place in the code, in bytes from its start.
pub type Offset = u32;

const WORD_BYTES: usize = size_of::<u32>();

pub struct Code {
    words: Vec<Cell<u32>>,
    /// The last uop and where it starts, if it could be the first of a pair.
    last: Option<(CommonUop, Offset)>,
    uops: usize,
}

impl Code {
    pub fn with_room_for(instructions: usize) -> Code {
        Code { words: Vec::with_capacity(6 * instructions + 16), last: None, uops: 0 }
    }

    pub fn end(&self) -> Offset {
        (self.words.len() * WORD_BYTES) as Offset
    }

    /// How many uops there are so far.
    pub fn uops(&self) -> usize {
        self.uops
    }

    pub fn address(&self, offset: Offset) -> *const u8 {
        self.words.as_ptr().cast::<u8>().wrapping_add(offset as usize)
    }

    /// Appends a uop, and returns where its struct is.
    #[inline(always)]
    pub fn push<S: Uop>(&mut self, uop: S) -> Offset {
        const { assert!(align_of::<S>() <= WORD_BYTES && size_of::<S>().is_multiple_of(WORD_BYTES)) };
        let at = self.begin_uop(handler::<S, Dispatch>, CommonUop::of::<S>(), size_of::<S>());
        // SAFETY: `begin_uop` has made room for it.
        unsafe { self.write(at, uop) };
        at
    }

    /// Appends an entry of a switch, and returns where it is.
    pub fn push_target(&mut self, target: Target) -> Offset {
        let at = self.grow(size_of::<Target>());
        // SAFETY: the room was just made.
        unsafe { self.write(at, target) };
        at
    }

    /// # Safety
    /// A [`Target`] was written at `at`.
    pub unsafe fn target(&self, at: Offset) -> &Target {
        // SAFETY: by this function's contract.
        unsafe { &*self.address(at).cast() }
    }

    /// Gives back the room that was not needed. The code does not move after this.
    pub fn finish(&mut self) {
        let in_reach = self.words.len() * WORD_BYTES <= i32::MAX as usize;
        assert!(in_reach, "the limit on a method's weight keeps its branches in reach");
        self.words.shrink_to_fit();
    }

    /// Appends a handler and room for its operands. If the uop before makes a pair with this one, its handler is
    /// replaced by the one that runs both.
    fn begin_uop(&mut self, handler: Handler, common: Option<CommonUop>, operand_bytes: usize) -> Offset {
        let start = self.grow(size_of::<Handler>() + operand_bytes);
        // SAFETY: the room was just made.
        unsafe { self.write(start, handler) };

        if let Some((first, first_start)) = self.last
            && let Some(second) = common
            && let Some(pair) = first.paired_with(second)
        {
            // SAFETY: a uop starts with its handler.
            unsafe { self.write(first_start, pair) };
        }
        self.last = common.map(|common| (common, start));
        self.uops += 1;
        start + size_of::<Handler>() as Offset
    }

    #[inline]
    fn grow(&mut self, bytes: usize) -> Offset {
        let start = self.end();
        self.words.resize(self.words.len() + bytes / WORD_BYTES, Cell::new(0));
        start
    }

    /// # Safety
    /// There is room for a `T` at `at`.
    #[inline(always)]
    unsafe fn write<T>(&mut self, at: Offset, value: T) {
        // SAFETY: by this function's contract.
        unsafe { self.words.as_mut_ptr().byte_add(at as usize).cast::<T>().write_unaligned(value) };
    }
}
