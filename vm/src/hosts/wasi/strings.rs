//! The arguments and the environment.

use super::call::Call;
use super::errno::Outcome;

pub struct Strings {
    /// All of them, each with a zero at its end.
    text: Vec<u8>,
    starts: Vec<usize>,
}

impl Strings {
    pub fn new(strings: &[Vec<u8>]) -> Strings {
        let mut all = Strings { text: Vec::new(), starts: Vec::new() };
        for string in strings {
            all.starts.push(all.text.len());
            all.text.extend(string);
            all.text.push(0);
        }
        all
    }

    pub fn sizes(&self, call: &mut Call) -> Outcome {
        let count = call.pointer(4)?;
        let bytes = call.pointer(4)?;
        call.put(count, self.starts.len() as u64);
        call.put(bytes, self.text.len() as u64);
        Ok(())
    }

    pub fn get(&self, call: &mut Call) -> Outcome {
        let pointers = call.pointer(4 * self.starts.len())?;
        let text = call.pointer(self.text.len())?;
        for (pointer, start) in pointers.step_by(4).zip(&self.starts) {
            call.put(pointer..pointer + 4, (text.start + start) as u64);
        }
        call.put_bytes(text, &self.text);
        Ok(())
    }
}
