//! A miscompile for homework, whose place and method cannot be read from a command line or from a dump.
//!
//! Every method is marked with the same code, which is a hash of one place and one method's name, xor the index of an
//! instruction. The compiler takes out the hash of each place and method that it comes to. Only for the right pair is a
//! small index left, and there it goes wrong. A place that is about a whole method has the index 0.

use reprise_bytecode::Bci;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// It prints as 12 hexadecimal digits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct HiddenCode {
    /// So that two students with the same bug have different codes.
    salt: u16,
    hash: u32,
}

impl HiddenCode {
    pub fn new(salt: u16, place: impl fmt::Display, method: &str, bci: Bci) -> HiddenCode {
        let hash = xxh3_64_with_seed(format!("{place}:{method}").as_bytes(), salt.into());
        HiddenCode { salt, hash: hash as u32 ^ bci.0 }
    }

    /// The index that it would stand for, if it were for this place and method.
    pub fn instruction(self, place: impl fmt::Display, method: &str) -> Bci {
        Bci(self.hash ^ HiddenCode::new(self.salt, place, method, Bci::ENTRY).hash)
    }
}

impl fmt::Display for HiddenCode {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:04x}{:08x}", self.salt, self.hash)
    }
}

impl FromStr for HiddenCode {
    type Err = strum::ParseError;

    fn from_str(digits: &str) -> Result<HiddenCode, strum::ParseError> {
        match u64::from_str_radix(digits, 16) {
            Ok(bits) if digits.len() == 12 => Ok(HiddenCode { salt: (bits >> 32) as u16, hash: bits as u32 }),
            _ => Err(strum::ParseError::VariantNotFound),
        }
    }
}
