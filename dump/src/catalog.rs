//! One VM's methods and installed bodies, kept so that they can be read at any moment without a lock.
#![expect(unsafe_code)]

use crate::malloc_reserve;
use crate::walk::{Live, Symbols};
use reprise_abi::{BodyRecord, Image, MethodRecord, Span};
use reprise_bytecode::{MethodId, Origin, Program};
use reprise_jit::tuning::Options;
use reprise_jit::{Body, Request};
use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Release;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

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
    /// Its code has moved to the code cache.
    pub body: Body,
    pub code: Span,
    /// Of the code as it was compiled.
    pub hash: u128,
    pub provenance: Provenance,
    /// The number of the body that it replaced. Bodies are numbered from 0 in order of installation.
    pub replaced: Option<usize>,
}

type Refresh = Box<dyn Fn(&Request) -> Option<Request> + Send + Sync>;
type Observer = Box<dyn FnMut(&Installed) + Send>;

#[repr(C)]
pub struct Catalog {
    image: UnsafeCell<Image>,
    pub program: Arc<Program>,
    pub source: String,
    /// The options before any rule for a method, a level or a phase.
    pub defaults: Options,
    /// Rebuilds a request from the VM's present options and profiles, to show why a replay must not.
    pub refresh: OnceLock<Refresh>,
    methods: Box<[UnsafeCell<MethodRecord>]>,
    records: Box<[UnsafeCell<MaybeUninit<BodyRecord>>]>,
    installed: boxcar::Vec<Installed>,
    adding: Mutex<Vec<Observer>>,
}

// SAFETY: a cell is written under `adding` before the release store that shows it, or by atomic stores.
unsafe impl Sync for Catalog {}

impl Catalog {
    /// `image` gives the addresses of the VM's stacks and trampolines.
    pub fn new(
        program: Arc<Program>,
        source: String,
        defaults: Options,
        image: Image,
        most_bodies: usize,
    ) -> Arc<Catalog> {
        let record = |method: &reprise_bytecode::Method| {
            let name = Span::of(method.name.as_bytes());
            UnsafeCell::new(MethodRecord { name, lines: Span::default(), is_host: method.import.is_some().into() })
        };
        let methods: Box<[UnsafeCell<MethodRecord>]> = program.declarations().methods.iter().map(record).collect();
        // SAFETY: the items are `MaybeUninit`. Their pages are not touched until bodies come.
        let records = unsafe { Box::new_uninit_slice(most_bodies).assume_init() };
        let image = UnsafeCell::new(Image {
            methods: Span::of(&methods),
            bodies: Span::of(&records[..0]),
            source: Span::of(source.as_bytes()),
            lines_are_offsets: (program.parts().origin == Origin::ByteOffsets).into(),
            ..image
        });
        let (refresh, installed, adding) = Default::default();
        Arc::new(Catalog { image, program, source, defaults, refresh, methods, records, installed, adding })
    }

    /// The address of the image.
    pub fn address(&self) -> u64 {
        self.image.get() as u64
    }

    pub fn symbols(&self) -> Symbols<'static, Live> {
        Symbols::new(&Live, self.address()).expect("the image is in this process")
    }

    /// Lets stack traces show the method's source lines.
    pub fn publish_lines(&self, method: MethodId) {
        let Some(code) = self.program.code(method) else { return };
        malloc_reserve::include(&code.lines);
        let (lines, record) = (Span::of(&code.lines), self.methods[method.index()].get());
        // SAFETY: the fields are aligned, and all writers store the same values atomically.
        unsafe {
            AtomicU64::from_ptr(&raw mut (*record).lines.start).store(lines.start, Release);
            AtomicU64::from_ptr(&raw mut (*record).lines.len).store(lines.len, Release);
        }
    }

    /// Adds a body above all others in the code cache, and returns its number.
    pub fn add(&self, installed: Installed) -> usize {
        installed.body.scopes.iter().for_each(|scope| self.publish_lines(scope.method));
        let options = installed.request.options.changes();
        let mut observers = self.adding.lock().unwrap_or_else(PoisonError::into_inner);
        let number = self.installed.push(installed);
        let Installed { request, body, code, provenance, .. } = &self.installed[number];
        malloc_reserve::include(&body.positions);
        malloc_reserve::include(&body.scopes);
        malloc_reserve::include(options.as_bytes());
        let record = BodyRecord {
            code: *code,
            positions: Span::of(&body.positions),
            scopes: Span::of(&body.scopes),
            traps: Span::of(&body.traps),
            options: Span::of(options.as_bytes()),
            method: request.root().method.0,
            level: request.level as u32,
            is_osr: request.osr.is_some().into(),
            is_aot: (*provenance == Provenance::Aot).into(),
        };
        // SAFETY: no reader looks at this record before the length covers it.
        unsafe {
            self.records[number].get().write(MaybeUninit::new(record));
            AtomicU64::from_ptr(&raw mut (*self.image.get()).bodies.len).store(number as u64 + 1, Release);
        }
        observers.iter_mut().for_each(|observer| observer(&self.installed[number]));
        number
    }

    /// Shows `observer` the bodies so far, and each later one before it first runs.
    pub fn observe(&self, mut observer: impl FnMut(&Installed) + Send + 'static) {
        let mut observers = self.adding.lock().unwrap_or_else(PoisonError::into_inner);
        self.bodies().for_each(|(_, installed)| observer(installed));
        observers.push(Box::new(observer));
    }

    pub fn body(&self, number: usize) -> Option<&Installed> {
        self.installed.get(number)
    }

    pub fn bodies(&self) -> impl Iterator<Item = (usize, &Installed)> {
        self.installed.iter()
    }

    /// The number of the body whose code holds `pc`.
    pub fn body_at(&self, pc: u64) -> Option<usize> {
        let (mut low, mut high) = (0, self.installed.count());
        while low < high {
            let middle = low.midpoint(high);
            match self.body(middle)?.code {
                code if code.contains(pc) => return Some(middle),
                code if code.start < pc => low = middle + 1,
                _ => high = middle,
            }
        }
        None
    }
}
