//! Clocks, random numbers, and the end of the program.

use super::Wasi;
use super::call::Call;
use super::errno::{Code, Failure, Outcome};
use crate::Error;
use rustix::time::{ClockId, Timespec};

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
    Ok(getrandom::fill(call.fill(buffer)).map_err(std::io::Error::from)?)
}

pub fn exit(_: &mut Wasi, call: &mut Call) -> Outcome {
    Err(Failure::Halt(Error::Exit(call.int() as i32)))
}
