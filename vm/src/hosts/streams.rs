//! The standard streams. Output is never buffered here, so neither a trap nor a crash can lose any.

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use std::io::{self, ErrorKind, IoSlice};
use std::os::fd::{AsFd, BorrowedFd};

/// Makes a read of standard input, waiting even if somebody has made the stream non-blocking.
pub fn await_input<T>(mut read: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match read() {
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                _ = poll(&mut [PollFd::new(io::stdin().as_fd(), PollFlags::POLLIN)], PollTimeout::NONE)
            }
            done => return done,
        }
    }
}

/// Writes everything, waiting even if somebody has made the stream non-blocking.
pub fn write_all(stream: BorrowedFd, mut pieces: &mut [IoSlice]) -> Result<(), Errno> {
    IoSlice::advance_slices(&mut pieces, 0);
    while !pieces.is_empty() {
        match nix::sys::uio::writev(stream, pieces) {
            Ok(written) => IoSlice::advance_slices(&mut pieces, written),
            Err(Errno::EINTR) => {}
            Err(Errno::EAGAIN) => _ = poll(&mut [PollFd::new(stream, PollFlags::POLLOUT)], PollTimeout::NONE),
            Err(other) => return Err(other),
        }
    }
    Ok(())
}
