//! An exception as Rust holds it while it is in flight, and as the object that a `catch_ref` gives.
//!
//! ```text
//!   | header, with the tag | length | a word of the payload | ... | method, bci | method, bci | ...
//!                                                                  '------- the origin -------'
//! ```

use reprise_abi::heap::{FIRST_ELEMENT, Header, LENGTH};
use reprise_bytecode::{Bci, Declarations, MethodId, TagId, word_types};
use reprise_heap::{Layout, Memory};

const WORD: u32 = size_of::<u64>() as u32;

pub struct Exception {
    pub tag: TagId,
    /// As a call would pass it.
    pub payload: Vec<u64>,
    /// The innermost calls at its first throw, as far out as the one that caught it. Only an exception that the program
    /// gets a reference to can be thrown again, so only that has any.
    pub origin: Vec<(MethodId, Bci)>,
}

pub fn layout(declared: &Declarations, tag: TagId) -> Layout {
    let references = traced_words(declared, tag).map(|word| FIRST_ELEMENT + WORD * word as u32).collect();
    Layout {
        header: Header::of_exception(declared, tag),
        fixed_bytes: FIRST_ELEMENT + WORD * payload_words(declared, tag),
        references,
        element_bytes: WORD,
        elements_are_references: false,
    }
}

/// Which words of the payload are traced references.
pub fn traced_words(declared: &Declarations, tag: TagId) -> impl Iterator<Item = usize> {
    let payload = &declared.tags[tag.index()].payload;
    let of_each_word = payload.iter().flat_map(|ty| ty.words().iter().map(|_| ty.is_traced()));
    of_each_word.enumerate().filter_map(|(word, is_traced)| is_traced.then_some(word))
}

fn payload_words(declared: &Declarations, tag: TagId) -> u32 {
    word_types(&declared.tags[tag.index()].payload).count() as u32
}

impl Exception {
    /// Fills in an object that has just been made for it.
    pub fn write(&self, memory: &mut Memory, object: u32) {
        let calls = self.origin.iter().map(|&(method, bci)| u64::from(bci.0) << 32 | u64::from(method.0));
        for (index, word) in (0..).zip(self.payload.iter().copied().chain(calls)) {
            let place = object + FIRST_ELEMENT + WORD * index;
            memory.bytes_mut(place..place + WORD).copy_from_slice(&word.to_le_bytes());
        }
    }

    pub fn read(declared: &Declarations, memory: &Memory, object: u32) -> Exception {
        let tag = TagId(Header(memory.read(object)).number() - Header::of_exception(declared, TagId(0)).number());
        let first = object + FIRST_ELEMENT;
        let words = payload_words(declared, tag);
        let (all, _) = memory.bytes(first..first + WORD * (words + memory.read(object + LENGTH))).as_chunks();
        let mut payload: Vec<u64> = all.iter().map(|&bytes| u64::from_le_bytes(bytes)).collect();
        let calls = payload.split_off(words as usize);
        let origin = calls.iter().map(|&call| (MethodId(call as u32), Bci((call >> 32) as u32))).collect();
        Exception { tag, payload, origin }
    }
}

/// The exceptions that the program has numbers for. A number can be anywhere, so they are roots for good.
#[derive(Default)]
pub struct Numbered {
    pub exceptions: Vec<u32>,
    /// This many of them are old.
    pub old: usize,
}

impl Numbered {
    /// Numbers are the multiples of this, so that a count or an address is unlikely to pass for one.
    const STEP: u32 = 0x9e37_79b1;
    const INVERSE: u32 = 0x0e8b_2f51;

    pub fn add(&mut self, exception: u32) -> u32 {
        const _: () = assert!(Numbered::STEP.wrapping_mul(Numbered::INVERSE) == 1);
        self.exceptions.push(exception);
        (self.exceptions.len() as u32).wrapping_mul(Numbered::STEP)
    }

    pub fn get(&self, number: u32) -> Option<u32> {
        let index = number.wrapping_mul(Numbered::INVERSE).checked_sub(1)?;
        self.exceptions.get(index as usize).copied()
    }
}
