//! An ELF core as an address space and a list of threads. It reads only the pages that are asked for.

use crate::command_line::without_secrets;
use crate::descriptor::{Root, until_zero};
use crate::error::Error;
use crate::native::NativeThread;
use crate::parts::read_in_parts;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader};
use object::{LittleEndian as LE, ReadCache};
use reprise_abi::Span;
use reprise_bytecode::printable;
use reprise_dump::writer::MappedFile;
use reprise_stack::arch::{Cpu, GeneralRegisters};
use reprise_stack::walk::{Layout, Memory};
use std::cell::Cell;
use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

/// The file is read and kept in pieces of this size, whatever pages the process had.
const PAGE: u64 = 4096;
const MOST_PAGES_KEPT: usize = 1024;
/// Enough for thousands of threads.
const MOST_NOTE_BYTES: u64 = 64 << 20;

/// Offsets into the kernel's `elf_prstatus`, `elf_prpsinfo` and `siginfo_t`, which are the same on every 64-bit CPU.
const STATUS_SIGNAL: usize = 12;
const STATUS_TID: usize = 32;
const STATUS_REGISTERS: usize = 112;
const INFO_PID: usize = 24;
const INFO_COMMAND: usize = 56;
const SIGNAL_CODE: usize = 8;
const SIGNAL_ADDRESS: usize = 16;

/// By offset in the file.
type Pages = HashMap<u64, Vec<u8>>;

struct Segment {
    /// The part that the file holds.
    memory: Span,
    offset: u64,
    writable: bool,
}

pub struct Core {
    file: File,
    cpu: &'static Cpu,
    /// In order of address.
    segments: Vec<Segment>,
    /// A read takes these out and puts them back. One that is abandoned halfway, as a step of a dump may be, loses only
    /// them, where it would leave a `RefCell` borrowed for good.
    pages: Cell<Pages>,
    pub mapped: Vec<MappedFile>,
    pub threads: Vec<NativeThread>,
    pub pid: Option<u32>,
    pub command: Option<String>,
    bytes: u64,
    /// The size that its headers promise.
    whole_bytes: u64,
    /// Known once the root descriptor has been found.
    layout: Cell<Layout>,
}

fn field<const N: usize>(note: &[u8], offset: usize) -> Option<[u8; N]> {
    note.get(offset..)?.first_chunk().copied()
}

fn word(note: &[u8], offset: usize) -> Option<u64> {
    field(note, offset).map(u64::from_le_bytes)
}

/// By the magic bytes of zstd, gzip, xz and LZ4.
fn is_compressed(magic: [u8; 4]) -> bool {
    matches!(magic, [0x28, 0xb5, 0x2f, 0xfd] | [0x1f, 0x8b, ..] | [0xfd, b'7', b'z', b'X'] | [0x04, 0x22, 0x4d, 0x18])
}

/// Whether [`Core::open`] has more to say of the file than that it is none. A pipe is left unread.
pub fn looks_like_a_core(path: &Path) -> bool {
    let mut magic = [0; 4];
    if path.is_file() {
        let _ = File::open(path).and_then(|file| file.read_at(&mut magic, 0));
    }
    magic == elf::ELFMAG || is_compressed(magic)
}

impl Core {
    pub fn open(path: &Path) -> Result<Core, Error> {
        let file = File::open(path)?;
        let bytes = file.metadata()?.len();
        let mut magic = [0; 4];
        file.read_at(&mut magic, 0)?;
        if is_compressed(magic) {
            return Err(Error::Compressed);
        }
        if magic != elf::ELFMAG {
            return Err(Error::NoCore);
        }
        let data = &ReadCache::new(file.try_clone()?);
        let unreadable = |_| if bytes < size_of::<FileHeader64<LE>>() as u64 { Error::Headers } else { Error::Machine };
        let header = FileHeader64::<LE>::parse(data).map_err(unreadable)?;
        if header.endian().is_ok() && header.e_type(LE) != elf::ET_CORE {
            return Err(Error::NoCore);
        }
        let cpu = Cpu::of_elf_machine(header.e_machine(LE).0).ok_or(Error::Machine)?;

        let (segments, pages, mapped, threads) = Default::default();
        let mut core = Core {
            file,
            cpu,
            segments,
            pages,
            mapped,
            threads,
            pid: None,
            command: None,
            bytes,
            whole_bytes: 0,
            layout: Cell::new(Layout::Current),
        };
        // Damaged headers may name the same bytes again and again. One wrong size must not crowd out the other segments.
        let mut room_for_memory = bytes.saturating_mul(2);
        let mut room_for_notes = MOST_NOTE_BYTES;
        for segment in header.program_headers(LE, data).map_err(|_| Error::Headers)? {
            let (offset, len) = segment.file_range(LE);
            if len > 0 {
                core.whole_bytes = core.whole_bytes.max(offset.saturating_add(len));
            }
            let memory = Span { start: segment.p_vaddr(LE), len: len.min(bytes.saturating_sub(offset)) };
            if segment.p_type(LE) == elf::PT_LOAD && (1..=room_for_memory).contains(&memory.len) {
                room_for_memory -= memory.len;
                core.segments.push(Segment { memory, offset, writable: segment.p_flags(LE).contains(elf::PF_W) });
            }
            if segment.p_type(LE) != elf::PT_NOTE || len > room_for_notes {
                continue;
            }
            room_for_notes -= len;
            // A truncated core keeps the notes before the cut.
            let Ok(Some(mut notes)) = segment.notes(LE, data) else { continue };
            while let Ok(Some(note)) = notes.next() {
                if note.name() == b"CORE" {
                    core.note(note.n_type(LE), note.desc());
                }
            }
        }
        core.segments.sort_by_key(|segment| segment.memory.start);
        Ok(core)
    }

    /// Takes what it can from a note.
    fn note(&mut self, kind: elf::NoteType, note: &[u8]) -> Option<()> {
        match kind {
            elf::NT_PRSTATUS => self.threads.push(NativeThread {
                tid: u32::from_le_bytes(field(note, STATUS_TID)?),
                signal: i16::from_le_bytes(field(note, STATUS_SIGNAL)?).into(),
                address: None,
                registers: GeneralRegisters::in_user_regs(self.cpu, |offset| word(note, STATUS_REGISTERS + offset))?,
            }),
            // It follows the status of its thread. A positive code means that an instruction raised the signal.
            elf::NT_SIGINFO if i32::from_le_bytes(field(note, SIGNAL_CODE)?) > 0 => {
                self.threads.last_mut()?.address = word(note, SIGNAL_ADDRESS);
            }
            elf::NT_PRPSINFO => {
                self.pid = field(note, INFO_PID).map(u32::from_le_bytes);
                self.command = Some(without_secrets(until_zero(note.get(INFO_COMMAND..)?).trim_end()));
            }
            // A count and a page size, then a start, an end and an offset for each mapping, then a path for each.
            elf::NT_FILE => {
                let count = word(note, 0)? as usize;
                let (mappings, paths) = note.get(16..)?.split_at_checked(count.checked_mul(24)?)?;
                for (mapping, path) in mappings.chunks_exact(24).zip(paths.split(|&byte| byte == 0)) {
                    let addresses = word(mapping, 0)?..word(mapping, 8)?;
                    self.mapped.push(MappedFile { addresses, path: until_zero(path), permissions: String::new() });
                }
            }
            _ => {}
        }
        Some(())
    }

    /// What to tell the user, if the file is shorter than its headers promise.
    pub fn truncation(&self) -> Option<String> {
        if self.bytes < self.whole_bytes {
            Some(format!("the core is truncated: it has {} of {} bytes", self.bytes, self.whole_bytes))
        } else {
            None
        }
    }

    /// Finds the root descriptor, and from then on reads the memory by its layout.
    pub fn root(&self) -> Result<Root<'_, Core>, Error> {
        match (Root::find(self, self.statics()), self.truncation()) {
            (Ok(root), _) => {
                self.layout.set(root.layout);
                Ok(root)
            }
            (Err(Error::Foreign { .. } | Error::Idle), Some(truncation)) => Err(Error::Truncated(truncation)),
            (Err(Error::Foreign { .. } | Error::Idle), None) => {
                Err(Error::Foreign { command: self.command.as_deref().map(printable) })
            }
            (Err(other), _) => Err(other),
        }
    }

    /// Where a `static` with a first value can be: in what is writable and, if the core tells, maps a file.
    fn statics(&self) -> impl Iterator<Item = Span> {
        let writable = self.segments.iter().filter(|segment| segment.writable).map(|segment| segment.memory);
        let maps_a_file = |memory: &Span| self.mapped.iter().any(|file| file.addresses.contains(&memory.start));
        writable.filter(move |memory| self.mapped.is_empty() || maps_a_file(memory))
    }

    /// Reads up to the end of one page of the file, or of one segment. Returns how much that was.
    fn read_some(&self, pages: &mut Pages, address: u64, into: &mut [u8]) -> Option<usize> {
        let below = self.segments.partition_point(|segment| segment.memory.start <= address);
        let segment = self.segments[..below].last().filter(|segment| segment.memory.contains(address))?;
        let within = address - segment.memory.start;
        let offset = segment.offset + within;
        let skipped = offset % PAGE;
        let first = offset - skipped;
        if !pages.contains_key(&first) {
            let mut page = vec![0; PAGE.min(self.bytes - first) as usize];
            self.file.read_exact_at(&mut page, first).ok()?;
            if pages.len() == MOST_PAGES_KEPT {
                pages.clear();
            }
            pages.insert(first, page);
        }
        let len = into.len().min((PAGE - skipped).min(segment.memory.len - within) as usize);
        into[..len].copy_from_slice(&pages[&first][skipped as usize..][..len]);
        Some(len)
    }
}

impl Memory for Core {
    fn layout(&self) -> Layout {
        self.layout.get()
    }

    fn cpu(&self) -> &'static Cpu {
        self.cpu
    }

    fn read_bytes(&self, address: u64, into: &mut [u8]) -> bool {
        let mut pages = self.pages.take();
        let is_whole = read_in_parts(address, into, |address, rest| self.read_some(&mut pages, address, rest));
        self.pages.set(pages);
        is_whole
    }
}
