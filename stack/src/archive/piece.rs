//! A value as bytes that tell whether they are still whole.
//!
//! ```text
//!   | length: u64 | checksum: u64 | the value, in postcard's encoding |
//! ```

use crate::memory::Memory;
use reprise_abi::Span;
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64;
use zerocopy::{FromBytes, Immutable, IntoBytes};

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Header {
    len: u64,
    checksum: u64,
}

const HEADER_BYTES: usize = size_of::<Header>();
/// Most pieces are smaller, and so need not grow while they are written.
const USUAL_BYTES: usize = 1000;

/// Why something cannot be read from the archive, as a sentence without its full stop.
pub type Damage = String;

pub struct Piece(Box<[u8]>);

impl Piece {
    pub fn of(value: &impl Serialize) -> Piece {
        let mut room_for_header = Vec::with_capacity(USUAL_BYTES);
        room_for_header.resize(HEADER_BYTES, 0);
        let mut bytes = postcard::to_extend(value, room_for_header).expect("every list in a piece has a length");
        let (header, encoded) = bytes.split_at_mut(HEADER_BYTES);
        header.copy_from_slice(Header { len: encoded.len() as u64, checksum: xxh3_64(encoded) }.as_bytes());
        Piece(bytes.into())
    }

    pub fn address(&self) -> u64 {
        self.0.as_ptr() as u64
    }
}

/// `what` is what a message calls the piece.
pub fn read_encoded(memory: &impl Memory, address: u64, what: &str) -> Result<Vec<u8>, Damage> {
    let missing = || format!("{what} is not in the memory");
    let header: Header = memory.read(address).ok_or_else(missing)?;
    let start = address.wrapping_add(HEADER_BYTES as u64);
    let encoded = memory.bytes(Span { start, len: header.len }).ok_or_else(missing)?;
    if xxh3_64(&encoded) != header.checksum {
        return Err(format!("{what} has been overwritten"));
    }
    Ok(encoded)
}

pub fn read<T: DeserializeOwned>(memory: &impl Memory, address: u64, what: &str) -> Result<T, Damage> {
    let encoded = read_encoded(memory, address, what)?;
    postcard::from_bytes(&encoded).map_err(|error| format!("{what} cannot be decoded: {error}"))
}
