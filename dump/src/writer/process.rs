//! What a dump says of the process as a whole.

use reprise_jit::Architecture;
use reprise_stack::archive::Build;
use std::io;
use std::ops::Range;
use std::time::SystemTime;

pub struct Process {
    pub pid: u32,
    /// When it was as the dump shows it.
    pub time: SystemTime,
    pub build: Build,
    pub architecture: Architecture,
    pub seen_from: SeenFrom,
    /// In order of address.
    pub mapped_files: Vec<MappedFile>,
}

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum SeenFrom {
    Agent,
    Core,
    Process,
}

#[derive(Clone)]
pub struct MappedFile {
    pub addresses: Range<u64>,
    pub path: String,
    /// Such as `rw-p`. A core does not tell.
    pub permissions: String,
}

impl Process {
    pub(crate) fn this() -> Process {
        Process {
            pid: std::process::id(),
            time: SystemTime::now(),
            build: Build::this(),
            architecture: Architecture::HOST,
            seen_from: SeenFrom::Agent,
            mapped_files: Vec::new(),
        }
    }

    /// The first mapping of the executable or library that holds `address`. `addr2line` takes offsets from there.
    pub(super) fn module_at(&self, address: u64) -> Option<&MappedFile> {
        let holder = self.mapped_files.iter().find(|file| file.addresses.contains(&address))?;
        self.mapped_files.iter().find(|file| file.path == holder.path)
    }
}

/// `process` is a number, or `self`.
pub fn mapped_files(process: impl std::fmt::Display) -> io::Result<Vec<MappedFile>> {
    let maps = std::fs::read(format!("/proc/{process}/maps"))?;
    Ok(String::from_utf8_lossy(&maps).lines().filter_map(mapped_file).collect())
}

/// Reads a line such as `7f2a1000-7f2a3000 r-xp 00001000 08:01 1234 /usr/lib/libc.so.6`.
fn mapped_file(line: &str) -> Option<MappedFile> {
    let mut words = line.split(' ');
    let (start, end) = words.next()?.split_once('-')?;
    let start = u64::from_str_radix(start, 16).ok()?;
    let end = u64::from_str_radix(end, 16).ok()?;
    Some(MappedFile { addresses: start..end, permissions: words.next()?.into(), path: line[line.find('/')?..].into() })
}
