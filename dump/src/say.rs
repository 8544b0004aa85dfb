//! The VM's own words, as against the program's.

use nix::errno::Errno;
use reprise_bytecode::printable;
use reprise_stack::{Identity, Role, watchdog};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::OnceLock;

/// Where the lines go instead of standard error.
static CHANNEL: OnceLock<OwnedFd> = OnceLock::new();

/// Sends all later lines to `channel`, for a tool that must not take them for the program's. The first call holds.
pub fn say_to(channel: OwnedFd) {
    CHANNEL.get_or_init(|| channel);
}

/// Writes a line to standard error, without the standard library's lock. If that fails there is nowhere to say so.
pub fn say(message: std::fmt::Arguments) {
    let line = format!("vm: {}\n", printable(&message.to_string()));
    if Identity::current().role == Some(Role::Diagnostic) {
        // A dump must end even if nobody reads, so here the watchdog stays on.
        write(line.as_bytes());
    } else {
        watchdog::excused(|| write(line.as_bytes()));
    }
}

fn write(mut bytes: &[u8]) {
    let stderr = std::io::stderr();
    let out = CHANNEL.get().map_or(stderr.as_fd(), AsFd::as_fd);
    while !bytes.is_empty() {
        match nix::unistd::write(out, bytes) {
            Ok(written) if written > 0 => bytes = &bytes[written..],
            Err(Errno::EINTR) => {}
            Ok(_) | Err(_) => return,
        }
    }
}
