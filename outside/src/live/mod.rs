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
use super::native::NativeThread;
use super::threads::threads_to_dump;
use memory::Copier;
use reprise_abi::Span;
use reprise_bytecode::printable;
use reprise_dump::say;
use reprise_dump::writer::{MappedFile, Process, SeenFrom, Thread, mapped_files};
use reprise_stack::arch::Cpu;
use reprise_stack::archive::Build;
use std::io;
use std::time::{Duration, SystemTime};

/// A process as it was at one moment.
pub struct Copied {
    pub memory: Copier,
    pub process: Process,
    pub threads: Vec<Thread>,
    /// How long it stood still.
    pub pause: Duration,
}

/// What is found while the process stands still.
struct Moment {
    threads: Vec<Thread>,
    build: Build,
    time: SystemTime,
}

pub fn copy_from(pid: u32, bodies: Bodies) -> Result<Copied, Error> {
    let mapped_files = mapped_files(pid).map_err(explain)?;
    let mut copier = Copier::open(pid).map_err(explain)?;
    let Root { address, layout, .. } = find_root(pid, &copier, &mapped_files)?;

    let (moment, pause) = pause::while_stopped(pid, |natives| {
        copier.start_again(layout);
        let moment = copy_moment(&copier, address, natives, bodies);
        // SIGKILL ends even a process that stands still. Whatever was found then, or found wanting, means nothing.
        if copier.is_still_there(address) { moment } else { Err(Error::Ended) }
    })?;
    if copier.is_at_its_limit() {
        say(format_args!(
            "the process's tables are too large or too damaged to copy whole; the dump has what was copied"
        ));
    }

    let Moment { threads, build, time } = moment;
    copier.allow_more_time();
    copy::dwarf(&copier, &threads);
    let architecture = Cpu::HOST.architecture;
    let process = Process { pid, time, build, architecture, seen_from: SeenFrom::Process, mapped_files };
    Ok(Copied { memory: copier.finish(), process, threads, pause })
}

/// `root` is the address of the root descriptor.
fn copy_moment(copier: &Copier, root: u64, natives: &[NativeThread], bodies: Bodies) -> Result<Moment, Error> {
    let root = Root::find(copier, std::iter::once(Span { start: root, len: 1 }))?;
    let threads = threads_to_dump(copier, &root, natives)?;
    let build = root.build();
    copy::all_but_dwarf(copier, &threads, bodies);
    Ok(Moment { threads, build, time: SystemTime::now() })
}

/// This only reads, so a process that is no VM never notices.
fn find_root<'a>(pid: u32, copier: &'a Copier, mapped_files: &[MappedFile]) -> Result<Root<'a, Copier>, Error> {
    let is_code = |path: &str| mapped_files.iter().any(|file| file.path == path && file.permissions.contains('x'));
    let statics = mapped_files.iter().filter(|file| file.permissions == "rw-p" && is_code(&file.path));
    let places =
        statics.map(|file| Span { start: file.addresses.start, len: file.addresses.end - file.addresses.start });
    match Root::find(copier, places) {
        Err(Error::Foreign { .. }) if status::has_ended(pid) => Err(Error::Ended),
        Err(Error::Foreign { .. }) => Err(Error::NoVm { command: command(pid) }),
        found => found,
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
