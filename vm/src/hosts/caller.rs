//! The shape of a host function.

use crate::Error;
use crate::handles::{Handles, Held};
use crate::value::Value;
use std::ops::Range;
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub type HostFunction = Box<dyn FnMut(&mut Caller, &[Value]) -> Result<Vec<Value>, Error>>;

/// What a host function may use of the program that calls it.
pub struct Caller<'a> {
    memory: &'a mut [u8],
    handles: &'a Handles,
    /// Only while the call is being recorded.
    touched: Option<&'a mut Touched>,
}

/// The parts of the memory that one call has used.
#[derive(Default)]
pub(super) struct Touched {
    pub read: Vec<Range<usize>>,
    pub hash_of_read: u64,
    pub written: Vec<Range<usize>>,
}

impl<'a> Caller<'a> {
    pub(super) fn new(memory: &'a mut [u8], handles: &'a Handles) -> Caller<'a> {
        Caller { memory, handles, touched: None }
    }

    /// The same caller, which notes what is done to its memory.
    pub(super) fn noting<'b>(&'b mut self, touched: &'b mut Touched) -> Caller<'b> {
        Caller { memory: self.memory, handles: self.handles, touched: Some(touched) }
    }

    /// Keeps a reference good after this function has returned.
    pub fn hold(&self, value: Value) -> Result<Held, Error> {
        self.handles.hold(value)
    }

    /// The program's whole memory.
    pub fn memory(&mut self) -> &mut [u8] {
        self.memory
    }

    /// The VM's own host functions say what they read before they write anything, so that a tape can hold them.
    pub(super) fn will_read(&mut self, place: &Range<usize>) {
        if let Some(touched) = &mut self.touched {
            touched.hash_of_read = xxh3_64_with_seed(&self.memory[place.clone()], touched.hash_of_read);
            touched.read.push(place.clone());
        }
    }

    pub(super) fn has_written(&mut self, place: Range<usize>) {
        if let Some(touched) = &mut self.touched {
            touched.written.push(place);
        }
    }

    /// `len` bytes from `address`, if all are in bounds.
    pub(super) fn bytes(&mut self, address: u32, len: u64) -> Option<&[u8]> {
        let place = address as usize..address as usize + len as usize;
        self.memory.get(place.clone())?;
        self.will_read(&place);
        Some(&self.memory[place])
    }
}

/// What [`Touched::hash_of_read`] would be after reading these places, if they are in bounds.
pub(super) fn hash_of(memory: &[u8], places: &[Range<usize>]) -> Option<u64> {
    let mut hash = 0;
    for place in places {
        hash = xxh3_64_with_seed(memory.get(place.clone())?, hash);
    }
    Some(hash)
}
