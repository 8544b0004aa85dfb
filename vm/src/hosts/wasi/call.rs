//! One call in progress: its arguments, which are taken in order, and the memory that they point into.

use super::errno::{Code, Outcome};
use crate::hosts::caller::Caller;
use crate::value::Value;
use cap_primitives::fs::FollowSymlinks;
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// The name that WASI was imported by. The older one has other numbers in `fd_seek`, and two other layouts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Version {
    Unstable,
    Preview1,
}

/// The most buffers that one read or write uses. It is then short, as the specification allows.
const MOST_BUFFERS: u32 = 1024;

/// Bytes of the memory that are known to be in bounds. A function takes all of its places before it acts, so a bad
/// pointer changes nothing.
pub type Place = Range<usize>;

pub struct Call<'a, 'm> {
    pub version: Version,
    pub caller: &'a mut Caller<'m>,
    args: std::slice::Iter<'a, Value>,
}

impl<'a, 'm> Call<'a, 'm> {
    pub fn new(version: Version, caller: &'a mut Caller<'m>, args: &'a [Value]) -> Call<'a, 'm> {
        Call { version, caller, args: args.iter() }
    }

    pub fn long(&mut self) -> u64 {
        self.args.next().expect("linking has checked the signature").bits()
    }

    pub fn int(&mut self) -> u32 {
        self.long() as u32
    }

    /// Takes the flag that says whether a symlink at the end of a path is followed.
    pub fn follow(&mut self) -> FollowSymlinks {
        if self.int() & 1 != 0 { FollowSymlinks::Yes } else { FollowSymlinks::No }
    }

    pub fn place(&mut self, address: u32, len: usize) -> Outcome<Place> {
        let place = address as usize..address as usize + len;
        if place.end > self.caller.memory().len() {
            return Err(Code::FAULT.into());
        }
        Ok(place)
    }

    /// Takes the address of `len` bytes.
    pub fn pointer(&mut self, len: usize) -> Outcome<Place> {
        let address = self.int();
        self.place(address, len)
    }

    /// Takes an address and a length.
    pub fn buffer(&mut self) -> Outcome<Place> {
        let address = self.int();
        let len = self.int();
        self.place(address, len as usize)
    }

    /// Takes an address and a length.
    pub fn path(&mut self) -> Outcome<PathBuf> {
        let place = self.buffer()?;
        if place.len() >= libc::PATH_MAX as usize {
            return Err(Code::NAMETOOLONG.into());
        }
        Ok(OsStr::from_bytes(self.read(place)).into())
    }

    /// Takes the address and the length of a list of buffers. Leaves out the empty ones, and any past 4 GiB in all.
    pub fn buffers(&mut self) -> Outcome<Vec<Place>> {
        let address = self.int();
        let count = self.int().min(MOST_BUFFERS);
        let list = self.place(address, 8 * count as usize)?;
        let mut room = u32::MAX as usize;
        let mut buffers = Vec::new();
        for entry in self.read(list).to_vec().chunks(8) {
            let whole = self.place(number(&entry[..4]) as u32, number(&entry[4..]) as usize)?;
            let len = whole.len().min(room);
            if len > 0 {
                buffers.push(whole.start..whole.start + len);
                room -= len;
            }
        }
        Ok(buffers)
    }

    pub fn read(&mut self, place: Place) -> &[u8] {
        self.caller.will_read(&place);
        &self.caller.memory()[place]
    }

    /// A place that the function is going to fill.
    pub fn fill(&mut self, place: Place) -> &mut [u8] {
        self.caller.has_written(place.clone());
        &mut self.caller.memory()[place]
    }

    /// Fills a place of up to eight bytes with a number.
    pub fn put(&mut self, place: Place, number: u64) {
        let len = place.len();
        self.fill(place).copy_from_slice(&number.to_le_bytes()[..len]);
    }

    /// Fills a place with 64-bit words. Every record of WASI's is a whole number of them.
    pub fn put_words(&mut self, place: Place, words: &[u64]) {
        for (bytes, word) in self.fill(place).chunks_mut(8).zip(words) {
            bytes.copy_from_slice(&word.to_le_bytes());
        }
    }

    /// Copies as many bytes as fit, and returns how many that is.
    pub fn put_bytes(&mut self, place: Place, bytes: &[u8]) -> usize {
        let len = place.len().min(bytes.len());
        self.fill(place.start..place.start + len).copy_from_slice(&bytes[..len]);
        len
    }
}

/// The little-endian number in up to eight bytes.
pub fn number(bytes: &[u8]) -> u64 {
    let mut word = [0; 8];
    word[..bytes.len()].copy_from_slice(bytes);
    u64::from_le_bytes(word)
}
