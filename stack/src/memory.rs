//! Memory that may not be there.
#![expect(unsafe_code)]

use crate::arch::{self, Cpu};
use crate::layout::Layout;
use reprise_abi::Span;
use zerocopy::{FromBytes, IntoBytes};

/// No name or body is larger, so a span that claims more is damaged.
const LARGEST_SPAN: u64 = 256 << 20;

/// Part of a list could not be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unreadable;

/// An item of a list, and its place there.
#[derive(Clone, Copy)]
pub struct Found<T> {
    pub index: u64,
    pub item: T,
}

/// The address space of a live process or of a core file.
pub trait Memory {
    /// Returns false unless every byte could be read.
    fn read_bytes(&self, address: u64, into: &mut [u8]) -> bool;

    /// That of the build whose memory this is.
    fn layout(&self) -> Layout {
        Layout::Current
    }

    /// The one that it was the memory of.
    fn cpu(&self) -> &'static Cpu {
        Cpu::HOST
    }

    fn read<T: FromBytes + IntoBytes>(&self, address: u64) -> Option<T> {
        let mut value = T::new_zeroed();
        if self.read_bytes(address, value.as_mut_bytes()) { Some(value) } else { None }
    }

    fn item<T: FromBytes + IntoBytes>(&self, list: Span, index: u64) -> Option<T> {
        if index >= list.len {
            return None;
        }
        let offset = index.wrapping_mul(size_of::<T>() as u64);
        self.read(list.start.wrapping_add(offset))
    }

    /// The last item of a sorted list that is `not_after` what is sought. It reads at most 64 items.
    fn search<T: FromBytes + IntoBytes>(
        &self,
        list: Span,
        not_after: impl Fn(&T) -> bool,
    ) -> Result<Option<Found<T>>, Unreadable> {
        let mut candidates = 0..list.len;
        let mut found = None;
        while !candidates.is_empty() {
            let index = candidates.start.midpoint(candidates.end);
            let item = self.item(list, index).ok_or(Unreadable)?;
            if not_after(&item) {
                found = Some(Found { index, item });
                candidates.start = index + 1;
            } else {
                candidates.end = index;
            }
        }
        Ok(found)
    }

    /// A whole list. This allocates, so it is not for signal handlers.
    fn items<T: FromBytes + IntoBytes>(&self, list: Span) -> Option<Vec<T>> {
        if list.len > LARGEST_SPAN / size_of::<T>() as u64 {
            return None;
        }
        let mut items = T::new_vec_zeroed(list.len as usize).ok()?;
        if self.read_bytes(list.start, items.as_mut_bytes()) { Some(items) } else { None }
    }

    fn bytes(&self, span: Span) -> Option<Vec<u8>> {
        self.items(span)
    }
}

/// This process. A read of an unmapped address fails, since our signal handler knows the one instruction that reads.
/// [`crate::signal::live_memory`] gives one.
#[derive(Clone, Copy)]
pub struct Live(());

impl Live {
    /// For code that runs only after the handler has been installed: in a handler, or on an attached thread.
    pub(crate) const HANDLED: Live = Live(());
}

impl Memory for Live {
    fn read_bytes(&self, address: u64, into: &mut [u8]) -> bool {
        // SAFETY: it writes only to `into`, and a fault on the source makes it return false.
        unsafe { arch::probe(into.as_mut_ptr(), address, into.len()) }
    }
}
