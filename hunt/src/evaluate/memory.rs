//! The program's memory. Only what has been written takes room, so a state is cheap to make and to copy.

use fixedbitset::FixedBitSet;
use reprise_abi::Trap;
use reprise_bytecode::limits::PAGE_BYTES;
use std::ops::Range;

/// A value of any type, in the low bits. The others are zero.
pub type Bits = u128;

const CHUNK: usize = 4096;

/// Accesses are noted in lines of this many bytes.
pub const LINE: usize = 16;

#[derive(Clone, Default)]
pub struct Memory {
    pub pages: u32,
    chunks: Vec<Option<Box<[u8; CHUNK]>>>,
    /// Accesses are noted while there is one.
    pub touched: Option<Touched>,
    pub last_access: Range<usize>,
}

/// By what a program can see of it.
impl PartialEq for Memory {
    fn eq(&self, other: &Memory) -> bool {
        let chunks = usize::max(self.chunks.len(), other.chunks.len());
        let is_same = |index| match (self.chunk(index), other.chunk(index)) {
            (None, None) => true,
            (ours, theirs) => ours.unwrap_or(&[0; CHUNK]) == theirs.unwrap_or(&[0; CHUNK]),
        };
        self.pages == other.pages && (0..chunks).all(is_same)
    }
}

/// By line.
#[derive(Clone, Default)]
pub struct Touched {
    pub read: FixedBitSet,
    pub written: FixedBitSet,
}

impl Memory {
    pub fn with_pages(pages: u32) -> Memory {
        Memory { pages, ..Memory::default() }
    }

    pub fn len(&self) -> usize {
        self.pages as usize * PAGE_BYTES
    }

    pub fn place(&self, address: u64, len: usize) -> Result<Range<usize>, Trap> {
        let end = (address as usize).saturating_add(len);
        if end <= self.len() { Ok(address as usize..end) } else { Err(Trap::MemoryOutOfBounds) }
    }

    pub fn note_read(&mut self, place: &Range<usize>) {
        if let Some(touched) = &mut self.touched {
            note(&mut touched.read, place);
        }
    }

    pub fn read(&mut self, address: u64, into: &mut [u8]) -> Result<(), Trap> {
        let place = self.place(address, into.len())?;
        self.note_read(&place);
        self.copy_out(place.start, into);
        self.last_access = place;
        Ok(())
    }

    /// These bytes, without counting as an access.
    pub fn peek(&self, place: Range<usize>) -> Vec<u8> {
        let mut bytes = vec![0; place.len()];
        self.copy_out(place.start, &mut bytes);
        bytes
    }

    /// The same as one value.
    pub fn peek_bits(&self, address: usize, len: usize) -> Bits {
        let mut bytes = [0; size_of::<Bits>()];
        self.copy_out(address, &mut bytes[..len]);
        Bits::from_le_bytes(bytes)
    }

    fn chunk(&self, index: usize) -> Option<&[u8; CHUNK]> {
        self.chunks.get(index)?.as_deref()
    }

    fn copy_out(&self, mut address: usize, mut into: &mut [u8]) {
        while !into.is_empty() {
            let offset = address % CHUNK;
            let (piece, rest) = into.split_at_mut(into.len().min(CHUNK - offset));
            match self.chunk(address / CHUNK) {
                Some(chunk) => piece.copy_from_slice(&chunk[offset..offset + piece.len()]),
                None => piece.fill(0),
            }
            address += piece.len();
            into = rest;
        }
    }

    /// Each run of bytes that is not as it was `before`, after its address.
    pub fn changes_since(&self, before: &Memory) -> Vec<(usize, Vec<u8>)> {
        let mut changes: Vec<(usize, Vec<u8>)> = Vec::new();
        for (index, chunk) in self.chunks.iter().enumerate() {
            let Some(new) = chunk else { continue };
            let start = index * CHUNK;
            let old = before.peek(start..start + CHUNK);
            if old == new[..] {
                continue;
            }
            for offset in (0..CHUNK).filter(|&offset| old[offset] != new[offset]) {
                match changes.last_mut() {
                    Some((at, bytes)) if *at + bytes.len() == start + offset => bytes.push(new[offset]),
                    _ => changes.push((start + offset, vec![new[offset]])),
                }
            }
        }
        changes
    }

    pub fn write(&mut self, address: u64, mut bytes: &[u8]) -> Result<(), Trap> {
        let place = self.place(address, bytes.len())?;
        if let Some(touched) = &mut self.touched {
            note(&mut touched.written, &place);
        }
        let mut address = place.start;
        self.last_access = place;
        while !bytes.is_empty() {
            let offset = address % CHUNK;
            let (piece, rest) = bytes.split_at(bytes.len().min(CHUNK - offset));
            if self.chunks.len() <= address / CHUNK {
                self.chunks.resize(address / CHUNK + 1, None);
            }
            let chunk = self.chunks[address / CHUNK].get_or_insert_with(|| Box::new([0; CHUNK]));
            chunk[offset..offset + piece.len()].copy_from_slice(piece);
            address += piece.len();
            bytes = rest;
        }
        Ok(())
    }
}

fn note(lines: &mut FixedBitSet, place: &Range<usize>) {
    for line in place.start / LINE..place.end.div_ceil(LINE) {
        lines.grow_and_insert(line);
    }
}
