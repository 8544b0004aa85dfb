//! One VM's methods and installed bodies, kept so that they can be read at any moment without a lock.
//!
//! Each body is listed twice: as an [`Installed`] for Rust code in this process, and as a plain [`BodyRecord`] and
//! [`BodyOrigin`] that point into it, for the walker and the writer of dumps, which may be reading a core file.
#![expect(unsafe_code)]

use crate::archive::{Archive, Published};
use crate::bad_reference::Evidence;
use crate::log::{self, Log};
use crate::memory::Live;
use crate::signal;
use crate::walk::Symbols;
use reprise_abi::{BodyOrigin, BodyRecord, Image, JitEvent, JitEventKind, MethodRecord, Span};
use reprise_bytecode::{Method, MethodId, Origin, Program, Sources};
use reprise_jit::tuning::Options;
use reprise_jit::{Body, Request, Snapshot};
use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

/// Where a body's code came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Provenance {
    Jit,
    Aot,
    Server,
}

/// A body in the code cache, with what rebuilds it. Bodies are never removed, so one that was replaced can still be
/// walked and replayed.
pub struct Installed {
    pub request: Request,
    /// The same, as plain data.
    pub published: Published,
    /// Its code has moved to the code cache.
    pub body: Body,
    pub code: Span,
    /// Of the code as it was compiled.
    pub hash: u128,
    pub provenance: Provenance,
    /// The number of the body that it replaced. Bodies are numbered from 0 in order of installation.
    pub replaced: Option<usize>,
}

impl Installed {
    fn record(&self) -> BodyRecord {
        BodyRecord {
            code: self.code,
            positions: Span::of(&self.body.positions),
            scopes: Span::of(&self.body.scopes),
            traps: Span::of(&self.body.traps),
            options: Span::of(self.request.options.changes().as_bytes()),
            method: self.request.root().method.0,
            level: self.request.level as u32,
            is_osr: self.request.osr.is_some().into(),
            is_aot: (self.provenance == Provenance::Aot).into(),
        }
    }

    fn origin(&self) -> BodyOrigin {
        BodyOrigin {
            request: self.published.address(),
            hash: self.hash.to_le_bytes(),
            replaced: self.replaced.map_or(0, |number| number as u32 + 1),
            is_remote: (self.provenance == Provenance::Server).into(),
            maps_hash: self.body.stack_maps.hash(),
        }
    }
}

type Refresh = Box<dyn Fn(&Request) -> Option<Request> + Send + Sync>;
type Observer = Box<dyn FnMut(&Installed) + Send>;

#[repr(C)]
pub struct Catalog {
    /// It comes first, so that one address is that of both.
    image: UnsafeCell<Image>,
    pub program: Arc<Program>,
    pub source: String,
    /// The options before any rule for a method, a level or a phase.
    pub defaults: Options,
    /// Rebuilds a request from the VM's present options and profiles, to show why a replay must not. It must take no
    /// lock, since a crashed thread may hold any.
    pub refresh: OnceLock<Refresh>,
    pub log: Log,
    pub evidence: Evidence,
    methods: Box<[UnsafeCell<MethodRecord>]>,
    /// Whether their records have the names that come late. Until then a core reader looks those up itself.
    has_all_names: AtomicBool,
    records: Box<[UnsafeCell<MaybeUninit<BodyRecord>>]>,
    origins: Box<[UnsafeCell<MaybeUninit<BodyOrigin>>]>,
    archive: Archive,
    installed: boxcar::Vec<Installed>,
    /// Whoever adds a body holds this lock.
    observers: Mutex<Vec<Observer>>,
    sources: Mutex<Sources>,
}

// SAFETY: a cell is written under the lock before the release store that shows it, or by atomic stores.
unsafe impl Sync for Catalog {}

fn method_record(method: &Method) -> UnsafeCell<MethodRecord> {
    let name = if method.name.is_known() { Span::of(method.name.as_bytes()) } else { Span::default() };
    UnsafeCell::new(MethodRecord { name, lines: Span::default(), is_host: method.import.is_some().into() })
}

/// Fills in an empty span. Its length comes last, so a reader finds it empty or whole.
///
/// # Safety
/// `field` is in a record of the catalog, and whoever else writes it writes the same by this function.
unsafe fn publish(field: *mut Span, span: Span) {
    // SAFETY: the words are aligned, and by this function's contract all stores to them are atomic.
    unsafe {
        AtomicU64::from_ptr(&raw mut (*field).start).store(span.start, Release);
        AtomicU64::from_ptr(&raw mut (*field).len).store(span.len, Release);
    }
}

impl Catalog {
    /// `image` gives the addresses of the VM's stacks and trampolines.
    pub fn new(
        program: Arc<Program>,
        source: String,
        defaults: Options,
        image: Image,
        most_bodies: usize,
        most_events: usize,
    ) -> Arc<Catalog> {
        let methods: Box<[_]> = program.declarations().methods.iter().map(method_record).collect();
        // SAFETY: the items are `MaybeUninit`. Their pages are not touched until bodies come.
        let records = unsafe { Box::new_uninit_slice(most_bodies).assume_init() };
        // SAFETY: likewise.
        let origins = unsafe { Box::new_uninit_slice(most_bodies).assume_init() };
        let log = Log::new(most_events, methods.len());
        let evidence = Evidence::default();
        let image = Image {
            evidence: evidence.address(),
            log: log.address(),
            collections: log.address_of_collections(),
            methods: Span::of(&methods),
            bodies: Span::of(&records[..0]),
            origins: Span::of(&origins).start,
            defaults: Span::of(Snapshot::of(&defaults).changes().as_bytes()),
            source: Span::of(source.as_bytes()),
            lines_are_offsets: (program.parts().origin == Origin::ByteOffsets).into(),
            module_with_dwarf: program.module_with_dwarf().map(|bytes| Span::of(bytes)).unwrap_or_default(),
            ..image
        };
        Arc::new(Catalog {
            image: UnsafeCell::new(image),
            has_all_names: program.declarations().methods.iter().all(|method| method.name.is_known()).into(),
            sources: Mutex::new(Sources::new(program.clone(), &source)),
            archive: Archive::new(program.clone()),
            program,
            source,
            defaults,
            refresh: OnceLock::new(),
            log,
            evidence,
            methods,
            records,
            origins,
            installed: boxcar::Vec::new(),
            observers: Mutex::default(),
        })
    }

    /// The address of the catalog and of its image.
    pub fn address(&self) -> u64 {
        std::ptr::from_ref(self) as u64
    }

    /// The reverse of [`Catalog::address`], which takes zero for none.
    ///
    /// # Safety
    /// The catalog lives for `'a`, as it does while a thread that is attached to it stands still.
    pub unsafe fn at<'a>(address: u64) -> Option<&'a Catalog> {
        // SAFETY: by this function's contract.
        unsafe { (address as *const Catalog).as_ref() }
    }

    pub fn symbols(&self) -> Symbols<'static, Live> {
        signal::install();
        if !self.has_all_names.load(Acquire) {
            for (record, method) in self.methods.iter().zip(&self.program.declarations().methods) {
                // SAFETY: all writers store the same name.
                unsafe { publish(&raw mut (*record.get()).name, Span::of(method.name.as_bytes())) };
            }
            self.has_all_names.store(true, Release);
        }
        Symbols::new(&Live::HANDLED, self.address()).expect("the image is in this process")
    }

    /// A reader of source lines that shares nothing, for a thread that must take no lock.
    pub fn sources(&self) -> Sources {
        Sources::new(self.program.clone(), &self.source)
    }

    /// The reader that all other threads share, so that DWARF is parsed once.
    pub fn shared_sources(&self) -> MutexGuard<'_, Sources> {
        self.sources.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Lets stack traces show the method's source lines.
    pub fn publish_lines(&self, method: MethodId) {
        let Some(code) = self.program.code(method) else { return };
        let record = self.methods[method.index()].get();
        // SAFETY: all writers store the same lines.
        unsafe { publish(&raw mut (*record).lines, Span::of(&code.lines)) };
    }

    /// Lets a dump find the request, and the source lines of all that its body may hold.
    pub fn publish_request(&self, request: &Request) -> Published {
        for unit in &request.units {
            self.publish_lines(unit.method);
        }
        self.archive.publish(request)
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Observer>> {
        self.observers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds a body above all others in the code cache, and returns its number.
    pub fn add(&self, installed: Installed) -> usize {
        let mut observers = self.lock();
        let number = self.installed.push(installed);
        let installed = &self.installed[number];
        // SAFETY: no reader looks at these records before the length covers them.
        unsafe {
            self.records[number].get().write(MaybeUninit::new(installed.record()));
            self.origins[number].get().write(MaybeUninit::new(installed.origin()));
            AtomicU64::from_ptr(&raw mut (*self.image.get()).bodies.len).store(number as u64 + 1, Release);
        }
        self.log_installation(number, installed);
        for observer in observers.iter_mut() {
            observer(installed);
        }
        number
    }

    fn log_installation(&self, number: usize, Installed { request, body, replaced, .. }: &Installed) {
        let bci = request.osr.map_or(JitEvent::NONE, |header| header.0);
        let event = |kind| JitEvent { bci, ..log::event(kind, request.root().method) };
        let guards = body.exits.len() as u32;
        self.log.add(JitEvent { body: number as u32, number: guards, ..event(JitEventKind::Installed) });
        if let Some(old) = *replaced {
            self.log.add(JitEvent { body: old as u32, number: number as u32, ..event(JitEventKind::Replaced) });
        }
    }

    /// Shows `observer` the bodies so far, and each later one before it first runs.
    pub fn observe(&self, mut observer: impl FnMut(&Installed) + Send + 'static) {
        let mut observers = self.lock();
        for (_, installed) in self.bodies() {
            observer(installed);
        }
        observers.push(Box::new(observer));
    }

    pub fn body(&self, number: usize) -> Option<&Installed> {
        self.installed.get(number)
    }

    /// Each body with its number.
    pub fn bodies(&self) -> impl Iterator<Item = (usize, &Installed)> {
        self.installed.iter()
    }

    /// The body whose code holds `pc`, with its number.
    pub fn body_at(&self, pc: u64) -> Option<(usize, &Installed)> {
        let mut candidates = 0..self.installed.count();
        while !candidates.is_empty() {
            let middle = candidates.start.midpoint(candidates.end);
            let installed = self.body(middle)?;
            if installed.code.contains(pc) {
                return Some((middle, installed));
            } else if installed.code.start < pc {
                candidates.start = middle + 1;
            } else {
                candidates.end = middle;
            }
        }
        None
    }
}
