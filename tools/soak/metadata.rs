//! Where a stopped VM keeps what it knows of itself.

use anyhow::Result;
use nix::unistd::Pid;
use reprise_abi::{BodyOrigin, BodyRecord, LogHeader, LogRecord, MethodRecord, Position, Scope, Span, TrapSite};
use reprise_dump::writer::mapped_files;
use reprise_outside::Root;
use reprise_stack::archive::read_pieces;
use reprise_stack::walk::{Memory, Symbols};
use reprise_stack::{Catalog, root};
use std::cell::RefCell;
use std::fs::File;
use std::os::unix::fs::FileExt;

pub struct Metadata {
    /// The threads that work for the VM.
    pub threads: Vec<i32>,
    /// Each kind with its name and its bytes. None is empty.
    pub kinds: Vec<(&'static str, Vec<Span>)>,
}

/// A process's memory, which notes what is read.
struct Watched<'a> {
    file: &'a File,
    reads: RefCell<Vec<Span>>,
}

impl Memory for Watched<'_> {
    fn read_bytes(&self, address: u64, into: &mut [u8]) -> bool {
        let was_read = self.file.read_exact_at(into, address).is_ok();
        if was_read {
            self.reads.borrow_mut().push(Span { start: address, len: into.len() as u64 });
        }
        was_read
    }
}

fn bytes_of<T>(start: u64, count: u64) -> Span {
    Span { start, len: count * size_of::<T>() as u64 }
}

fn list<T>(items: Span) -> Span {
    bytes_of::<T>(items.start, items.len)
}

/// `file` is the process's memory. Gives nothing if no VM is running there.
pub fn find(pid: Pid, file: &File) -> Result<Option<Metadata>> {
    let mut mapped = mapped_files(pid)?;
    mapped.retain(|file| file.permissions == "rw-p");
    let statics =
        mapped.iter().map(|file| Span { start: file.addresses.start, len: file.addresses.end - file.addresses.start });
    let memory = Watched { file, reads: RefCell::default() };
    Ok(Root::find(&memory, statics).ok().and_then(|root| from_root(&memory, &root)))
}

fn from_root(memory: &Watched, root: &Root<Watched>) -> Option<Metadata> {
    let threads: Vec<_> = root.threads().filter(|thread| thread.image != 0).collect();
    let catalog = threads.first()?.image;
    let symbols = Symbols::new(memory, catalog)?;
    let image = symbols.image;
    let methods: Vec<MethodRecord> = memory.items(image.methods)?;
    let bodies: Vec<BodyRecord> = memory.items(image.bodies)?;
    let origins: Vec<BodyOrigin> = memory.items(Span { start: image.origins, len: image.bodies.len })?;
    let log: LogHeader = memory.read(image.log)?;

    let mut requests: Vec<u64> = origins.iter().map(|origin| origin.request).collect();
    requests.extend(threads.iter().map(|thread| thread.request(memory)));
    memory.reads.take();
    read_pieces(memory, &requests);
    let pieces = memory.reads.take();

    // Of the root, only the part before the free slots is in use.
    let root_bytes = std::mem::offset_of!(root::Root, threads) + root.threads().count() * size_of::<root::Thread>();
    let tables = |body: &BodyRecord| {
        [list::<Position>(body.positions), list::<Scope>(body.scopes), list::<TrapSite>(body.traps)]
    };
    let mut kinds = vec![
        ("the root", vec![bytes_of::<u8>(root.address, root_bytes as u64)]),
        ("the catalog and its image", vec![bytes_of::<Catalog>(catalog, 1)]),
        ("the methods' records", vec![list::<MethodRecord>(image.methods)]),
        ("names and lines", methods.iter().flat_map(|method| [method.name, list::<u32>(method.lines)]).collect()),
        (
            "the bodies' records",
            vec![list::<BodyRecord>(image.bodies), bytes_of::<BodyOrigin>(image.origins, image.bodies.len)],
        ),
        ("the bodies' tables", bodies.iter().flat_map(tables).collect()),
        ("the archive", pieces),
        (
            "the log",
            vec![
                bytes_of::<LogHeader>(image.log, 1),
                bytes_of::<LogRecord>(log.records.start, log.begun.min(log.records.len)),
            ],
        ),
    ];
    for (_, spans) in &mut kinds {
        spans.retain(|span| span.len > 0);
    }
    kinds.retain(|(_, spans)| !spans.is_empty());
    Some(Metadata { threads: threads.iter().map(|thread| thread.tid as i32).collect(), kinds })
}
