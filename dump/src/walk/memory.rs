//! Memory that may not be there.
#![expect(unsafe_code)]

use super::Problem;
use crate::crash::x86_64;
use reprise_abi::{Plain, Span};
use std::mem::MaybeUninit;

/// The address space of a live process or of a core file.
pub trait Memory {
    /// Returns false unless every byte could be read.
    fn read_bytes(&self, address: u64, into: &mut [u8]) -> bool;

    fn read<T: Plain>(&self, address: u64) -> Option<T> {
        let mut value = MaybeUninit::<T>::zeroed();
        // SAFETY: the bytes are initialised, and any bytes make a valid `Plain` value.
        unsafe {
            let bytes = std::slice::from_raw_parts_mut(value.as_mut_ptr().cast(), size_of::<T>());
            self.read_bytes(address, bytes).then(|| value.assume_init())
        }
    }

    fn item<T: Plain>(&self, list: Span, index: u64) -> Option<T> {
        (index < list.len).then(|| self.read(list.start.wrapping_add(index.wrapping_mul(T::SIZE))))?
    }

    /// The last item of a sorted list that is `not_after` what is sought, with its index. It reads at most 64 items.
    fn search<T: Plain>(&self, list: Span, not_after: impl Fn(&T) -> bool) -> Option<(u64, T)> {
        self.try_search(list, not_after).ok().flatten()
    }

    /// As [`Memory::search`], where a list that cannot be read must not pass for one without such an item.
    fn try_search<T: Plain>(&self, list: Span, not_after: impl Fn(&T) -> bool) -> Result<Option<(u64, T)>, Problem> {
        let (mut low, mut high, mut found) = (0, list.len, None);
        while low < high {
            let middle = low.midpoint(high);
            let item = self.item(list, middle).ok_or(Problem::Unreadable)?;
            if not_after(&item) {
                (low, found) = (middle + 1, Some((middle, item)));
            } else {
                high = middle;
            }
        }
        Ok(found)
    }

    /// The bytes of a span, unless it claims more than any name or body has.
    fn bytes(&self, span: Span) -> Option<Vec<u8>> {
        const MOST: u64 = 256 << 20;
        let mut bytes = vec![0; Some(span.len).filter(|&len| len <= MOST)? as usize];
        self.read_bytes(span.start, &mut bytes).then_some(bytes)
    }
}

/// This process. A read of an unmapped address fails, since our signal handler knows the one instruction that reads.
pub struct Live;

impl Memory for Live {
    fn read_bytes(&self, address: u64, into: &mut [u8]) -> bool {
        crate::crash::signal::install();
        // SAFETY: it writes only to `into`, and a fault on the source makes it return false.
        unsafe { x86_64::probe(into.as_mut_ptr(), address, into.len()) }
    }
}
