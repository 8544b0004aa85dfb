//! Catches what Cranelift's back end tells only to a logger: VCode before register allocation, and the allocator's
//! own account. A process has only one logger, so these two are shown only if its owner has called [`claim_logger`].
#![expect(unsafe_code)]

use crate::trace::{Stage, Trace};
use cranelift_codegen::timing;
use log::{LevelFilter, Metadata, Record};
use std::cell::Cell;
use std::fmt::Write;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicUsize, fence};

const LOWERING: &str = "cranelift_codegen::machinst::compile";

struct Listener<'a> {
    trace: &'a mut dyn Trace,
    allocator_log: String,
}

static LISTENERS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static LISTENER: Cell<Option<NonNull<Listener<'static>>>> = const { Cell::new(None) };
}

/// Makes ours the logger of the process, unless it has one. The `vm` command does this. A library must not: the
/// program that embeds it may want to set a logger later.
pub fn claim_logger() {
    let _ = log::set_logger(&LOGGER);
}

/// Runs the back end with its log going to `trace`.
pub(crate) fn listen<T>(trace: &mut dyn Trace, backend: impl FnOnce() -> T) -> T {
    let logger_is_ours = std::ptr::addr_eq(log::logger(), &raw const LOGGER);
    if !logger_is_ours || !trace.wants(Stage::Lower) {
        return backend();
    }
    let mut listener = Listener { trace, allocator_log: String::new() };
    LISTENER.set(Some(NonNull::from(&mut listener).cast()));
    LISTENERS.fetch_add(1, SeqCst);
    log::set_max_level(LevelFilter::Trace);
    let result = backend();
    stop();
    result
}

pub(crate) fn stop() {
    if LISTENER.take().is_some() {
        LISTENERS.fetch_sub(1, SeqCst);
        lower_level(LevelFilter::Off, 0);
    }
}

/// The level is the whole process's, so it falls only while no more than `ours` listen. There is no lock, since a
/// dump may need this after any thread has stopped anywhere.
fn lower_level(level: LevelFilter, ours: usize) {
    if LISTENERS.load(SeqCst) == ours {
        log::set_max_level(level);
        fence(SeqCst);
        if LISTENERS.load(SeqCst) > ours {
            log::set_max_level(LevelFilter::Trace);
        }
    }
}

fn with_listener(action: impl FnOnce(&mut Listener)) {
    if let Some(mut listener) = LISTENER.get() {
        // SAFETY: `listen` does not touch the listener while it is set, and `stop` runs before it goes: in `listen`,
        // or in `Progress::reset` if the back end never returned.
        action(unsafe { listener.as_mut() });
    }
}

pub(crate) fn pass_started(pass: timing::Pass) {
    with_listener(|listener| match pass {
        timing::Pass::regalloc => lower_level(LevelFilter::Info, 1),
        timing::Pass::vcode_emit => listener.trace.show(Stage::AllocatorLog, &listener.allocator_log),
        _ => {}
    });
}

/// Not of size zero, so that its address is its own.
struct Logger(#[expect(dead_code)] u8);

static LOGGER: Logger = Logger(0);

impl log::Log for Logger {
    fn enabled(&self, metadata: &Metadata) -> bool {
        let from_allocator = metadata.target().starts_with("regalloc2") && metadata.level() <= log::Level::Info;
        LISTENER.get().is_some() && (from_allocator || metadata.target() == LOWERING)
    }

    fn log(&self, record: &Record) {
        if !self.enabled(record.metadata()) {
            return;
        }
        with_listener(|listener| {
            if record.target() != LOWERING {
                let _ = writeln!(listener.allocator_log, "{}", record.args());
            } else if let Some(vcode) = record.args().to_string().strip_prefix("vcode from lowering: \n") {
                listener.trace.show(Stage::Lower, vcode);
            }
        });
    }

    fn flush(&self) {}
}
