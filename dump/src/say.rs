//! The VM's own words, as against the program's.

use nix::errno::Errno;
use reprise_bytecode::printable;
use reprise_stack::{Identity, Role, watchdog};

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
    while !bytes.is_empty() {
        match nix::unistd::write(std::io::stderr(), bytes) {
            Ok(written) if written > 0 => bytes = &bytes[written..],
            Err(Errno::EINTR) => {}
            Ok(_) | Err(_) => return,
        }
    }
}
