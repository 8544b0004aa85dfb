//! Linux perf's own jitdump, which has nothing to do with our dumps. It holds each body's code and lines, and
//! `perf inject --jit` makes an ELF file of each.
//!
//! ```text
//!   | FileHeader | RecordHeader, Lines, Line, path, Line, path ... | RecordHeader, Load, name, code | ...
//! ```
//!
//! The format is that of `tools/perf/Documentation/jitdump-specification.txt` in Linux.
#![expect(unsafe_code)]

use super::description::{Stretch, TRAMPOLINES, stretches, symbol};
use anyhow::Context;
use nix::sys::mman::{MapFlags, ProtFlags, mmap};
use nix::time::{ClockId, clock_gettime};
use reprise_abi::Span;
use reprise_harness::output::{self, Kind};
use reprise_stack::Catalog;
use reprise_stack::arch::Cpu;
use reprise_stack::signal::live_memory;
use reprise_stack::walk::Memory;
use std::fs::File;
use std::io::{self, Write};
use std::num::NonZero;
use std::path::Path;
use std::time::Duration;
use zerocopy::{Immutable, IntoBytes};

const MAGIC: u32 = u32::from_be_bytes(*b"JiTD");
const LOAD: u32 = 0;
const LINES: u32 = 2;

#[derive(IntoBytes, Immutable)]
#[repr(C)]
struct FileHeader {
    magic: u32,
    version: u32,
    size: u32,
    machine: u32,
    padding: u32,
    pid: u32,
    time: u64,
    flags: u64,
}

#[derive(IntoBytes, Immutable)]
#[repr(C)]
struct RecordHeader {
    kind: u32,
    /// Of the whole record.
    size: u32,
    time: u64,
}

#[derive(IntoBytes, Immutable)]
#[repr(C)]
struct Load {
    pid: u32,
    thread: u32,
    mapped_at: u64,
    address: u64,
    size: u64,
    number: u64,
}

#[derive(IntoBytes, Immutable)]
#[repr(C)]
struct Lines {
    address: u64,
    count: u64,
}

#[derive(IntoBytes, Immutable)]
#[repr(C)]
struct Line {
    address: u64,
    line: u32,
    discriminator: u32,
}

/// Writes each body's records as it is installed, so that the file is whole however the process ends.
pub fn keep(catalog: &Catalog) -> anyhow::Result<()> {
    // perf knows the file by this name.
    let path = format!("jit-{}.dump", std::process::id());
    let cannot_write = || format!("cannot write {path}");
    let file = output::create_growing(path.as_ref(), Kind::PerfJitdump)?;
    let mut dump = JitDump::begin(file).with_context(cannot_write)?;
    dump.add(TRAMPOLINES, catalog.symbols().image.thunks, &[]).with_context(cannot_write)?;
    let sources = catalog.sources();
    let mut has_failed = false;
    catalog.observe(move |installed| {
        if !has_failed && let Err(error) = dump.add(&symbol(installed), installed.code, &stretches(installed, &sources))
        {
            reprise_dump::say(format_args!("cannot write {path}: {error}"));
            has_failed = true;
        }
    });
    Ok(())
}

struct JitDump {
    file: File,
    loaded: u64,
}

impl JitDump {
    fn begin(mut file: File) -> io::Result<JitDump> {
        let header = FileHeader {
            magic: MAGIC,
            version: 1,
            size: size_of::<FileHeader>() as u32,
            machine: Cpu::HOST.elf_machine.into(),
            padding: 0,
            pid: std::process::id(),
            time: now()?,
            flags: 0,
        };
        file.write_all(header.as_bytes())?;
        // `perf record` notes executable mappings, and that is how `perf inject` finds the file.
        let protection = ProtFlags::PROT_READ | ProtFlags::PROT_EXEC;
        // SAFETY: it is a new mapping at an address of the kernel's choice, and nothing uses it.
        unsafe { mmap(None, NonZero::<usize>::MIN, protection, MapFlags::MAP_PRIVATE, &file, 0) }?;
        Ok(JitDump { file, loaded: 0 })
    }

    fn add(&mut self, name: &str, code: Span, stretches: &[Stretch]) -> io::Result<()> {
        if let Some(lines) = lines_record(code, stretches) {
            self.write(LINES, &lines)?;
        }
        let load = Load {
            pid: std::process::id(),
            thread: std::process::id(),
            mapped_at: code.start,
            address: code.start,
            size: code.len,
            number: self.loaded,
        };
        self.loaded += 1;
        let bytes = live_memory().bytes(code).ok_or_else(|| io::Error::other("the code cannot be read"))?;
        self.write(LOAD, &[load.as_bytes(), name.as_bytes(), b"\0", &bytes].concat())
    }

    fn write(&mut self, kind: u32, contents: &[u8]) -> io::Result<()> {
        let header = RecordHeader { kind, size: (size_of::<RecordHeader>() + contents.len()) as u32, time: now()? };
        self.file.write_all(&[header.as_bytes(), contents].concat())
    }
}

/// `None` if no stretch has a line.
fn lines_record(code: Span, stretches: &[Stretch]) -> Option<Vec<u8>> {
    let mut rows: Vec<_> =
        stretches.iter().filter_map(|stretch| Some((stretch.offsets.start, stretch.innermost_place()?))).collect();
    rows.dedup_by_key(|(_, place)| (&place.file, place.line));
    // perf ends the table at its last row.
    let &(_, last) = rows.last()?;
    rows.push((code.len, last));

    let mut record = Lines { address: code.start, count: rows.len() as u64 }.as_bytes().to_vec();
    for (offset, place) in rows {
        let path = Path::new(&place.folder).join(&place.file);
        let path = std::path::absolute(&path).unwrap_or(path);
        record.extend(Line { address: code.start + offset, line: place.line, discriminator: 0 }.as_bytes());
        record.extend(path.as_os_str().as_encoded_bytes());
        record.push(0);
    }
    Some(record)
}

/// In nanoseconds, by the clock of `perf record -k mono`.
fn now() -> io::Result<u64> {
    Ok(Duration::from(clock_gettime(ClockId::CLOCK_MONOTONIC)?).as_nanos() as u64)
}
