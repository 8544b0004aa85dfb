//! The value of a `v128`.

use crate::{Type, Value};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[repr(transparent)]
pub struct V128(pub [u8; 16]);

impl V128 {
    #[inline]
    pub fn from_words([low, high]: [u64; 2]) -> V128 {
        V128((u128::from(high) << 64 | u128::from(low)).to_le_bytes())
    }

    #[inline]
    pub fn words(self) -> [u64; 2] {
        let bits = u128::from_le_bytes(self.0);
        [bits as u64, (bits >> 64) as u64]
    }

    /// As a call passes it, and as an instruction holds it.
    pub fn halves(self) -> [Value; 2] {
        self.words().map(|word| Value::from_bits(Type::I64, word))
    }
}
