//! Standard input for `.bc` programs, which ask for it a byte at a time. What they do not ask for belongs to the next
//! reader. So a file is read in blocks and wound back afterwards, and a pipe, which cannot be, is read in single bytes.

use super::streams;
use crate::Error;
use rustix::fs::SeekFrom;
use rustix::stdio::stdin;

const BLOCK_BYTES: usize = 8 << 10;

#[derive(Default)]
pub struct Input {
    /// As long as one read should be. It is empty until the first.
    buffer: Vec<u8>,
    /// The part of the buffer that has been read and not yet taken.
    ahead: std::ops::Range<usize>,
}

impl Input {
    /// Takes the next byte, if there is one and it is wanted.
    pub fn take_if(&mut self, wanted: fn(u8) -> bool) -> Result<Option<u8>, Error> {
        if self.buffer.is_empty() {
            let can_wind_back = rustix::fs::tell(stdin()).is_ok();
            self.buffer = vec![0; if can_wind_back { BLOCK_BYTES } else { 1 }];
        }
        if self.ahead.is_empty() {
            let unreadable = |error| Error::trap(format!("cannot read standard input: {error}"));
            self.ahead = 0..streams::read(stdin(), &mut self.buffer).map_err(unreadable)?;
        }
        match self.buffer[self.ahead.clone()].first() {
            Some(&byte) if wanted(byte) => {
                self.ahead.start += 1;
                Ok(Some(byte))
            }
            _ => Ok(None),
        }
    }

    /// From a pipe, the space that ended a number stays here for this program's next read.
    pub fn give_back(&mut self) {
        let unused = self.ahead.len() as i64;
        if unused > 0 && rustix::fs::seek(stdin(), SeekFrom::Current(-unused)).is_ok() {
            self.ahead = 0..0;
        }
    }
}
