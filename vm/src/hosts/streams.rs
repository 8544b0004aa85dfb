//! Reading, writing and waiting, as on a blocking stream even if somebody has made it non-blocking. Nothing is
//! buffered here, so neither a trap nor a crash can lose any output.

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::{Errno, Result};
use std::io::IoSlice;
use std::os::fd::BorrowedFd;
use std::time::Instant;

/// Waits until one of `streams` is ready or the deadline has passed, and returns whether one is ready.
///
/// The profiler interrupts this thousands of times a second. A wait for "the time that was left" would lose a little
/// at each interruption, and might never end.
pub fn wait(streams: &mut [PollFd], deadline: Option<Instant>) -> Result<bool> {
    loop {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let left = left.map(|left| Timespec { tv_sec: left.as_secs() as i64, tv_nsec: left.subsec_nanos().into() });
        match rustix::event::poll(streams, left.as_ref()) {
            Err(Errno::INTR) => {}
            ready => return Ok(ready? > 0),
        }
    }
}

/// Whether a read (`IN`) or a write (`OUT`) could begin without waiting.
pub fn is_ready(stream: BorrowedFd, direction: PollFlags) -> Result<bool> {
    wait(&mut [PollFd::new(&stream, direction)], Some(Instant::now()))
}

/// Makes one read. Zero bytes mean the end.
pub fn read(stream: BorrowedFd, buffer: &mut [u8]) -> Result<usize> {
    patiently(stream, PollFlags::IN, || rustix::io::read(stream, &mut *buffer))
}

/// Makes one write, which may be short.
pub fn write(stream: BorrowedFd, pieces: &[IoSlice]) -> Result<usize> {
    patiently(stream, PollFlags::OUT, || rustix::io::writev(stream, pieces))
}

fn patiently(stream: BorrowedFd, direction: PollFlags, mut transfer: impl FnMut() -> Result<usize>) -> Result<usize> {
    loop {
        match transfer() {
            Err(Errno::INTR) => {}
            Err(Errno::AGAIN) => _ = wait(&mut [PollFd::new(&stream, direction)], None)?,
            done => return done,
        }
    }
}
