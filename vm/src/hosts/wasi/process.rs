//! What a process has beside its files: arguments, environment, clocks, random numbers and an end.

use super::Wasi;
use super::call::Call;
use super::errno::{Code, Failure, Outcome};
use crate::Error;
use rustix::time::{ClockId, Timespec};

/// The arguments or the environment.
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

pub fn clock(id: u32) -> Outcome<ClockId> {
    match id {
        0 => Ok(ClockId::Realtime),
        1 => Ok(ClockId::Monotonic),
        2 => Ok(ClockId::ProcessCPUTime),
        3 => Ok(ClockId::ThreadCPUTime),
        _ => Err(Code::INVAL.into()),
    }
}

/// WASI has no times before 1970 or after 2554.
pub fn nanoseconds(Timespec { tv_sec, tv_nsec }: Timespec) -> u64 {
    let exact = i128::from(tv_sec) * 1_000_000_000 + i128::from(tv_nsec);
    exact.clamp(0, u64::MAX.into()) as u64
}

pub fn clock_resolution(_: &mut Wasi, call: &mut Call) -> Outcome {
    let clock = clock(call.int())?;
    let result = call.pointer(8)?;
    call.put(result, nanoseconds(rustix::time::clock_getres(clock)));
    Ok(())
}

pub fn clock_time(_: &mut Wasi, call: &mut Call) -> Outcome {
    let clock = clock(call.int())?;
    let _precision = call.long();
    let result = call.pointer(8)?;
    call.put(result, nanoseconds(rustix::time::clock_gettime(clock)));
    Ok(())
}

pub fn random(_: &mut Wasi, call: &mut Call) -> Outcome {
    let buffer = call.buffer()?;
    Ok(getrandom::fill(&mut call.memory[buffer]).map_err(std::io::Error::from)?)
}

pub fn exit(_: &mut Wasi, call: &mut Call) -> Outcome {
    Err(Failure::Halt(Error::Exit(call.int() as i32)))
}
