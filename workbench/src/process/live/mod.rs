//! Copies what a dump needs from a VM that is running.
//!
//! ```text
//!   the VM:   running ............ | standing still | running ...................
//!   we:       look for the root    | copy           | copy DWARF, write the dump
//! ```

mod copy;
mod memory;
mod pause;
mod status;

pub use copy::Bodies;

use super::descriptor::{Root, until_zero};
use super::error::Error;
use super::threads::threads_to_dump;
use memory::CopiedMemory;
use reprise_abi::Span;
use reprise_bytecode::printable;
use reprise_dump::writer::{MappedFile, Process, SeenFrom, Thread, mapped_files};
use std::io;
use std::time::{Duration, SystemTime};

/// A process as it was at one moment.
pub struct Copied {
    pub memory: CopiedMemory,
    pub process: Process,
    pub threads: Vec<Thread>,
    /// How long it stood still.
    pub pause: Duration,
}

pub fn copy_from(pid: u32, bodies: Bodies) -> Result<Copied, Error> {
    let mapped_files = mapped_files(pid).map_err(explain)?;
    let mut memory = CopiedMemory::open(pid).map_err(explain)?;
    let root_place = find_root(pid, &mut memory, &mapped_files)?;

    let (copied, pause) = pause::while_stopped(pid, move |natives| {
        memory.forget();
        let root = Root::find(&memory, [root_place].into_iter()).map_err(|_| Error::Ended)?;
        let threads = threads_to_dump(&memory, &root, natives);
        let build = root.build();
        copy::all_but_dwarf(&memory, threads.as_deref().unwrap_or_default(), bodies);
        // SIGKILL ends even a process that stands still.
        if !memory.is_still_there(root_place.start) {
            return Err(Error::Ended);
        }
        let process = Process { pid, time: SystemTime::now(), build, seen_from: SeenFrom::Process, mapped_files };
        Ok(Copied { threads: threads?, memory, process, pause: Duration::ZERO })
    })?;

    let mut copied = Copied { pause, ..copied? };
    copy::dwarf(&copied.memory, &copied.threads);
    copied.memory.seal();
    Ok(copied)
}

/// This only reads, so a process that is no VM never notices.
fn find_root(pid: u32, memory: &mut CopiedMemory, mapped_files: &[MappedFile]) -> Result<Span, Error> {
    let is_code = |path: &str| mapped_files.iter().any(|file| file.path == path && file.permissions.contains('x'));
    let statics = mapped_files.iter().filter(|file| file.permissions == "rw-p" && is_code(&file.path));
    let places =
        statics.map(|file| Span { start: file.addresses.start, len: file.addresses.end - file.addresses.start });
    match Root::find(&*memory, places) {
        Ok(root) => {
            let place = Span { start: root.address, len: 1 };
            memory.layout = root.layout;
            Ok(place)
        }
        Err(Error::Foreign { .. }) if status::has_ended(pid) => Err(Error::Ended),
        Err(Error::Foreign { .. }) => Err(Error::NoVm { command: command(pid) }),
        Err(other) => Err(other),
    }
}

fn command(pid: u32) -> Option<String> {
    let line = std::fs::read(format!("/proc/{pid}/cmdline")).ok()?;
    Some(printable(&until_zero(&line))).filter(|name| !name.is_empty())
}

fn explain(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::NotFound => Error::NoProcess,
        io::ErrorKind::PermissionDenied => Error::Forbidden,
        _ if error.raw_os_error() == Some(libc::ESRCH) => Error::Ended,
        _ => error.into(),
    }
}
