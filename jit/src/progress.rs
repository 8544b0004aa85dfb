//! What each thread's compilation has reached, for whoever examines the thread after a crash.
#![expect(unsafe_code)]

use crate::arch::disassemble;
use crate::fault::Kind;
use crate::phase::Phase;
use crate::request::Request;
use crate::{backend, backend_log};
use cranelift_codegen::timing::{self, Profiler};
use cranelift_codegen::{CompiledCode, Context};
use reprise_bytecode::MethodId;
use reprise_ir::{Graph, StoppedGraph};
use std::any::Any;
use std::cell::Cell;
use std::fmt::{self, Display, from_fn};
use std::marker::PhantomData;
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
    request: AtomicPtr<Request>,
    graph: AtomicPtr<Graph>,
    clif: AtomicPtr<Context>,
    allocation: AtomicPtr<regalloc2::Ctx>,
    code: AtomicPtr<CompiledCode>,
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
    /// The injected fault that waits for one of Cranelift's passes.
    static ARMED: Cell<Option<(timing::Pass, Kind)>> = const { Cell::new(None) };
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

    /// What the compilation has made so far.
    ///
    /// # Safety
    /// The compiling thread must stay stopped while the result is in use.
    ///
    /// The request and the machine code are never written, so they are whole. But the thread may have stopped under
    /// a `&mut` to the IR or the allocation. Rust promises nothing about reading those: as in a debugger, one sees
    /// whatever has reached memory. So any use of them must be ready to crash, and must only describe them.
    pub unsafe fn remains(&self) -> Option<Remains<'_>> {
        // SAFETY: `Compiling` and `Lent` clear each pointer before its target goes, and the thread is stopped.
        unsafe {
            Some(Remains {
                phase: self.phase()?,
                request: self.request.load(SeqCst).as_ref()?,
                graph: self.graph.load(SeqCst).as_ref(),
                clif: self.clif.load(SeqCst).as_ref(),
                allocation: self.allocation.load(SeqCst).as_ref(),
                code: self.code.load(SeqCst).as_ref(),
            })
        }
    }

    /// Forgets a compilation that was left without unwinding.
    pub fn reset() {
        PROGRESS.with(|progress| {
            progress.phase.store(0, SeqCst);
            progress.request.store(null_mut(), SeqCst);
            progress.graph.store(null_mut(), SeqCst);
            progress.clif.store(null_mut(), SeqCst);
            progress.allocation.store(null_mut(), SeqCst);
            progress.code.store(null_mut(), SeqCst);
        });
        ARMED.set(None);
        backend_log::stop();
    }
}

/// The state of a compilation that stopped.
pub struct Remains<'a> {
    pub phase: Phase,
    pub request: &'a Request,
    graph: Option<&'a Graph>,
    clif: Option<&'a Context>,
    allocation: Option<&'a regalloc2::Ctx>,
    code: Option<&'a CompiledCode>,
}

impl Remains<'_> {
    pub fn ir(&self) -> Option<StoppedGraph> {
        StoppedGraph::of(self.graph?)
    }

    pub fn clif(&self) -> Option<impl Display> {
        Some(self.clif?.func.display())
    }

    /// What the verifiers find. Wrong IR often crashes only a later phase, so ours is asked in all of them.
    pub fn findings(&self) -> Option<String> {
        if let Some(problem) = self.ir()?.problem() {
            return Some(format!("the IR is invalid {problem}"));
        }
        Some(self.problem_in_clif().unwrap_or_else(|| "no errors".into()))
    }

    /// The CLIF is of interest until it has been lowered.
    fn problem_in_clif(&self) -> Option<String> {
        if self.phase > Phase::Lower {
            return None;
        }
        let function = &self.clif?.func;
        let isa = backend::isa(self.request, false).ok()?;
        Some(cranelift_codegen::verify_function(function, &*isa).err()?.to_string())
    }

    /// The machine code, or else the register allocation. Cranelift keeps its VCode to itself; a re-run shows that.
    pub fn machine_form(&self) -> Option<impl Display> {
        if self.phase < Phase::Regalloc {
            return None;
        }
        let allocation = &self.allocation?.output;
        Some(from_fn(move |f| match self.code {
            Some(code) => disassemble(code.code_buffer(), &[]).iter().try_for_each(|line| writeln!(f, "{line}")),
            None if self.phase == Phase::Regalloc => writeln!(f, "no registers were assigned yet"),
            None => write_allocation(f, allocation),
        }))
    }
}

fn write_allocation(f: &mut fmt::Formatter, allocation: &regalloc2::Output) -> fmt::Result {
    writeln!(f, "{} spill slots", allocation.num_spillslots)?;
    for index in 0..allocation.inst_alloc_offsets.len() {
        writeln!(f, "inst{index}: {:?}", allocation.inst_allocs(regalloc2::Inst::new(index)))?;
    }
    for (point, edit) in &allocation.edits {
        writeln!(f, "{point:?}: {edit:?}")?;
    }
    Ok(())
}

/// Marks this thread as compiling, until dropped.
pub(crate) struct Compiling<'a>(PhantomData<&'a Request>);

impl<'a> Compiling<'a> {
    pub fn begin(request: &'a Request) -> Compiling<'a> {
        Progress::watch_passes();
        PROGRESS.with(|progress| {
            progress.method.store(request.method_number(request.root().method).0, SeqCst);
            progress.level.store(request.level as u32, SeqCst);
            progress.request.store(std::ptr::from_ref(request).cast_mut(), SeqCst);
        });
        enter(Phase::Build);
        Compiling(PhantomData)
    }
}

impl Drop for Compiling<'_> {
    fn drop(&mut self) {
        Progress::reset();
    }
}

/// A box that a field of the progress points at, for as long as it lives.
///
/// It holds a raw pointer, and each borrow is made from that. A pointer taken from a local or a `Box` would become
/// invalid at the next `&mut` to it.
pub(crate) struct Lent<T> {
    value: NonNull<T>,
    field: fn(&Progress) -> &AtomicPtr<T>,
}

impl Lent<Graph> {
    pub fn graph(graph: Graph) -> Lent<Graph> {
        Lent::new(graph, |progress| &progress.graph)
    }
}

impl Lent<Context> {
    pub fn clif() -> Lent<Context> {
        Lent::new(Context::new(), |progress| &progress.clif)
    }
}

impl Lent<regalloc2::Ctx> {
    pub fn allocation() -> Lent<regalloc2::Ctx> {
        Lent::new(regalloc2::Ctx::default(), |progress| &progress.allocation)
    }
}

impl Lent<CompiledCode> {
    pub fn code(code: CompiledCode) -> Lent<CompiledCode> {
        Lent::new(code, |progress| &progress.code)
    }
}

impl<T> Lent<T> {
    pub fn into_inner(self) -> T {
        let this = std::mem::ManuallyDrop::new(self);
        PROGRESS.with(|progress| (this.field)(progress).store(null_mut(), SeqCst));
        // SAFETY: as in `drop`, which does not run.
        *unsafe { Box::from_raw(this.value.as_ptr()) }
    }

    fn new(value: T, field: fn(&Progress) -> &AtomicPtr<T>) -> Lent<T> {
        let value = NonNull::from(Box::leak(Box::new(value)));
        PROGRESS.with(|progress| field(progress).store(value.as_ptr(), SeqCst));
        Lent { value, field }
    }
}

impl<T> Deref for Lent<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: this owns the value.
        unsafe { self.value.as_ref() }
    }
}

impl<T> DerefMut for Lent<T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this owns the value, and nothing else reads it while this thread runs.
        unsafe { self.value.as_mut() }
    }
}

impl<T> Drop for Lent<T> {
    fn drop(&mut self) {
        PROGRESS.with(|progress| (self.field)(progress).store(null_mut(), SeqCst));
        // SAFETY: it came from a box, and the only other pointer to it is gone.
        drop(unsafe { Box::from_raw(self.value.as_ptr()) });
    }
}

pub(crate) fn enter(phase: Phase) {
    PROGRESS.with(|progress| progress.phase.store(phase.code(), SeqCst));
}

pub(crate) fn arm(fault: Option<(timing::Pass, Kind)>) {
    ARMED.set(fault);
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
        if let Some((awaited, kind)) = ARMED.get()
            && awaited == pass
        {
            kind.strike();
        }
        Box::new(())
    }
}
