//! The parts of the heap's address space. The crate's first page has a picture.

use reprise_abi::heap::{NULL_GUARD, YOUNG_END};
use std::ops::Range;

pub const MIB: u32 = 1 << 20;

pub const NURSERY: Range<u32> = 2 * MIB..YOUNG_END;
pub const OLD: [Range<u32>; 2] = [YOUNG_END..1344 * MIB, 1344 * MIB..2560 * MIB];
pub const LARGE: Range<u32> = 2560 * MIB..4032 * MIB;
/// No object ever lies here, so an access through such a reference is sure to fault.
pub const NEVER_USED: Range<u32> = 4032 * MIB..4095 * MIB;

const _: () = assert!(NULL_GUARD <= NURSERY.start);
