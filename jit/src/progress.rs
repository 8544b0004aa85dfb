//! What each thread's compilation has reached, for whoever examines the thread after a crash.
#![expect(unsafe_code)]

use crate::phase::Phase;
use crate::request::Request;
use crate::{backend_log, fault};
use cranelift_codegen::timing::{self, Profiler};
use cranelift_codegen::{CompiledCode, Context};
use reprise_bytecode::MethodId;
use reprise_ir::Graph;
use std::any::Any;
use std::cell::Cell;
use std::ops::{Deref, DerefMut};
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicPtr, AtomicU32, AtomicU64};

/// Whoever reads another process relies on the first four fields.
#[repr(C)]
pub struct Progress {
    /// A [`Phase::code`], or zero between compilations.
    phase: AtomicU32,
    method: AtomicU32,
    level: AtomicU32,
    /// The address of the request as plain data, or zero.
    published: AtomicU64,
    pub(crate) request: AtomicPtr<Request>,
    pub(crate) graph: AtomicPtr<Graph>,
    pub(crate) clif: AtomicPtr<Context>,
    pub(crate) allocation: AtomicPtr<regalloc2::Ctx>,
    pub(crate) code: AtomicPtr<CompiledCode>,
}

thread_local! {
    static PROGRESS: Progress = const {
        Progress {
            phase: AtomicU32::new(0),
            method: AtomicU32::new(0),
            level: AtomicU32::new(0),
            published: AtomicU64::new(0),
            request: AtomicPtr::new(null_mut()),
            graph: AtomicPtr::new(null_mut()),
            clif: AtomicPtr::new(null_mut()),
            allocation: AtomicPtr::new(null_mut()),
            code: AtomicPtr::new(null_mut()),
        }
    };
    static WATCHING: Cell<bool> = const { Cell::new(false) };
}

impl Progress {
    pub const PUBLISHED_OFFSET: usize = std::mem::offset_of!(Progress, published);

    /// This thread's. It lives as long as the thread.
    pub fn current() -> *const Progress {
        PROGRESS.with(std::ptr::from_ref)
    }

    /// The first call on a thread registers a thread-local destructor, for which glibc calls `malloc`. So a thread
    /// that must compile while malloc's lock is held calls this beforehand.
    pub fn watch_passes() {
        if !WATCHING.replace(true) {
            timing::set_thread_profiler(Box::new(PassWatcher));
        }
    }

    pub fn phase(&self) -> Option<Phase> {
        Phase::from_code(self.phase.load(SeqCst))
    }

    /// Means nothing between compilations.
    pub fn method(&self) -> MethodId {
        MethodId(self.method.load(SeqCst))
    }

    pub fn published(&self) -> u64 {
        self.published.load(SeqCst)
    }

    /// Says where the request that this thread is about to compile can be read.
    pub fn set_published(address: u64) {
        PROGRESS.with(|progress| progress.published.store(address, SeqCst));
    }

    /// Forgets the compilation, which has ended or was left without unwinding.
    pub fn reset() {
        PROGRESS.with(|progress| {
            progress.phase.store(0, SeqCst);
            progress.request.store(null_mut(), SeqCst);
            progress.graph.store(null_mut(), SeqCst);
            progress.clif.store(null_mut(), SeqCst);
            progress.allocation.store(null_mut(), SeqCst);
            progress.code.store(null_mut(), SeqCst);
        });
        fault::disarm();
        backend_log::stop();
    }
}

/// Marks this thread as compiling. The caller sees to a [`Progress::reset`] before the request goes.
pub(crate) fn begin(request: &Request) {
    Progress::watch_passes();
    PROGRESS.with(|progress| {
        progress.method.store(request.method_number(request.root().method).0, SeqCst);
        progress.level.store(request.level as u32, SeqCst);
        progress.request.store(std::ptr::from_ref(request).cast_mut(), SeqCst);
    });
    enter(Phase::Build);
}

/// A box that a field of the progress points at, for as long as it lives.
///
/// It holds a raw pointer, and each borrow is made from that. A pointer taken from a local or a `Box` would become
/// invalid at the next `&mut` to it.
pub(crate) struct Tracked<T> {
    value: NonNull<T>,
    field: fn(&Progress) -> &AtomicPtr<T>,
}

impl<T> Tracked<T> {
    pub fn new(value: T, field: fn(&Progress) -> &AtomicPtr<T>) -> Tracked<T> {
        let value = NonNull::from(Box::leak(Box::new(value)));
        PROGRESS.with(|progress| field(progress).store(value.as_ptr(), SeqCst));
        Tracked { value, field }
    }
}

impl<T> Deref for Tracked<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: this owns the value.
        unsafe { self.value.as_ref() }
    }
}

impl<T> DerefMut for Tracked<T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this owns the value, and nothing else reads it while this thread runs.
        unsafe { self.value.as_mut() }
    }
}

impl<T> Drop for Tracked<T> {
    fn drop(&mut self) {
        PROGRESS.with(|progress| (self.field)(progress).store(null_mut(), SeqCst));
        // SAFETY: it came from a box, and the only other pointer to it is gone.
        drop(unsafe { Box::from_raw(self.value.as_ptr()) });
    }
}

pub(crate) fn enter(phase: Phase) {
    PROGRESS.with(|progress| progress.phase.store(phase.code(), SeqCst));
}

/// Cranelift tells its profiler when each pass starts, which is our only view into its back end.
struct PassWatcher;

impl Profiler for PassWatcher {
    fn start_pass(&self, pass: timing::Pass) -> Box<dyn Any> {
        match pass {
            timing::Pass::vcode_lower => enter(Phase::Lower),
            timing::Pass::regalloc => enter(Phase::Regalloc),
            timing::Pass::vcode_emit => enter(Phase::Emit),
            _ => {}
        }
        backend_log::pass_started(pass);
        fault::cranelift_pass_started(pass);
        Box::new(())
    }
}
