//! Adds to the log, from any of a VM's threads.
#![expect(unsafe_code)]

use crate::identity::{Identity, thread_id};
use crate::root::Role;
use region::{Allocation, Protection};
use reprise_abi::{CollectionEvent, JitEvent, JitEventKind, LogHeader, LogRecord, Span};
use reprise_bytecode::MethodId;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, fence};
use std::time::{Duration, Instant};

/// A repeated event is looked for among this many of the latest records.
const LOOK_BACK: u64 = 16;

/// The ring of collections is smaller than that of the JIT's events by this factor, to keep dumps short.
const EVENTS_PER_COLLECTION: usize = 4;

/// A [`JitEvent`] or a [`CollectionEvent`] as it is stored.
type EventWords = [u64; 4];

/// A [`LogRecord`] that threads may share.
#[repr(C)]
struct SharedRecord {
    stamp: AtomicU64,
    time: AtomicU64,
    last_time: AtomicU64,
    count: AtomicU64,
    event: [AtomicU64; 4],
}

/// A [`LogHeader`] that threads may share.
#[repr(C)]
struct SharedHeader {
    records_start: AtomicU64,
    records_len: AtomicU64,
    first_runs: Span,
    begun: AtomicU64,
}

const _: () = assert!(size_of::<SharedRecord>() == size_of::<LogRecord>());
const _: () = assert!(size_of::<SharedHeader>() == size_of::<LogHeader>());

/// Pages of its own, which cost nothing until records come. `calloc` would touch them all at once.
struct Pages(Allocation);

// SAFETY: the pages are used only as atomics.
unsafe impl Send for Pages {}
// SAFETY: likewise.
unsafe impl Sync for Pages {}

struct Ring {
    header: Box<SharedHeader>,
    capacity: usize,
    /// Made at the first event, which many runs never have.
    pages: OnceLock<Option<Pages>>,
}

pub struct Log {
    events: Ring,
    collections: Ring,
    first_runs: Box<[AtomicU64]>,
    started: Instant,
}

/// An event on the current thread, with nothing but its method.
pub fn event(kind: JitEventKind, method: MethodId) -> JitEvent {
    const NONE: u32 = JitEvent::NONE;
    let thread = if Identity::current().role == Some(Role::Compile) { thread_id() } else { NONE };
    JitEvent {
        kind: kind as u32,
        thread,
        method: method.0,
        bci: NONE,
        body: NONE,
        site: NONE,
        variety: NONE,
        number: NONE,
    }
}

impl Log {
    /// It keeps the latest `capacity` records, and at least one.
    pub fn new(capacity: usize, methods: usize) -> Log {
        // SAFETY: zero is a valid atomic integer.
        let first_runs: Box<[AtomicU64]> = unsafe { Box::new_zeroed_slice(methods).assume_init() };
        Log {
            events: Ring::new(capacity, Span::of(&first_runs)),
            collections: Ring::new(capacity / EVENTS_PER_COLLECTION, Span::default()),
            first_runs,
            started: Instant::now(),
        }
    }

    /// That of its [`LogHeader`], which stays where it is.
    pub fn address(&self) -> u64 {
        self.events.address()
    }

    pub fn address_of_collections(&self) -> u64 {
        self.collections.address()
    }

    /// The moment that its times count from.
    pub fn started(&self) -> Instant {
        self.started
    }

    pub fn now(&self) -> Duration {
        self.started.elapsed()
    }

    /// Never zero.
    fn nanoseconds(&self) -> u64 {
        (self.now().as_nanos() as u64).max(1)
    }

    pub fn note_first_run(&self, method: MethodId) {
        self.first_runs[method.index()].store(self.nanoseconds(), Relaxed);
    }

    pub fn add(&self, event: JitEvent) {
        self.events.add(self.nanoseconds(), zerocopy::transmute!(event));
    }

    /// For an event that may come a million times, and would push all others out. Only one thread may call this.
    pub fn add_or_count(&self, event: JitEvent) {
        let Some(record) = self.events.recent(zerocopy::transmute!(event)) else {
            return self.add(event);
        };
        record.last_time.store(self.nanoseconds(), Relaxed);
        record.count.store(record.count.load(Relaxed) + 1, Relaxed);
    }

    /// It has just ended.
    pub fn add_collection(&self, collection: CollectionEvent) {
        self.collections.add(self.nanoseconds(), zerocopy::transmute!(collection));
    }
}

impl Ring {
    fn new(capacity: usize, first_runs: Span) -> Ring {
        let header = Box::new(SharedHeader {
            records_start: AtomicU64::new(0),
            records_len: AtomicU64::new(0),
            first_runs,
            begun: AtomicU64::new(0),
        });
        Ring { header, capacity: capacity.max(1), pages: OnceLock::new() }
    }

    fn address(&self) -> u64 {
        std::ptr::from_ref(&*self.header) as u64
    }

    fn add(&self, now: u64, words: EventWords) {
        let Some(records) = self.records() else { return };
        let number = self.header.begun.fetch_add(1, Relaxed);
        let record = &records[number as usize % records.len()];
        record.stamp.store(0, Relaxed);
        fence(Release);
        record.time.store(now, Relaxed);
        record.last_time.store(now, Relaxed);
        record.count.store(1, Relaxed);
        for (slot, word) in record.event.iter().zip(words) {
            slot.store(word, Relaxed);
        }
        record.stamp.store(number + 1, Release);
    }

    fn recent(&self, wanted: EventWords) -> Option<&SharedRecord> {
        let records = self.records()?;
        let begun = self.header.begun.load(Relaxed);
        for number in (begun.saturating_sub(LOOK_BACK)..begun).rev() {
            let record = &records[number as usize % records.len()];
            let is_whole = record.stamp.load(Acquire) == number + 1;
            if is_whole && record.event.each_ref().map(|word| word.load(Relaxed)) == wanted {
                return Some(record);
            }
        }
        None
    }

    /// A process that is out of address space runs on without a log.
    fn records(&self) -> Option<&[SharedRecord]> {
        let Pages(pages) = self.pages.get_or_init(|| self.make_pages()).as_ref()?;
        // SAFETY: the pages have room for so many, and began as zeroes, which are valid atomic integers.
        Some(unsafe { std::slice::from_raw_parts(pages.as_ptr(), self.capacity) })
    }

    fn make_pages(&self) -> Option<Pages> {
        let pages = region::alloc(self.capacity * size_of::<SharedRecord>(), Protection::READ_WRITE).ok()?;
        self.header.records_start.store(pages.as_ptr::<u8>() as u64, Relaxed);
        self.header.records_len.store(self.capacity as u64, Release);
        Some(Pages(pages))
    }
}
