//! What each thread's compilation has reached, for whoever examines the thread after a crash.
#![expect(unsafe_code)]

use crate::fault::{Kind, Place};
use crate::{Request, backend_log};
use cranelift_codegen::ir::Function;
use cranelift_codegen::timing::{self, Profiler};
use std::any::Any;
use std::cell::Cell;
use std::fmt::{Display, from_fn};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicPtr, AtomicU32};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::FromRepr,
)]
#[strum(serialize_all = "lowercase")]
#[repr(u32)]
pub enum Phase {
    Inline = 1,
    Ilgen,
    Optimize,
    Lower,
    Regalloc,
    Emit,
    Install,
}

impl Phase {
    pub(crate) fn place(self) -> Place {
        match self {
            Phase::Inline => Place::Inline,
            Phase::Ilgen => Place::Ilgen,
            Phase::Optimize => Place::Optimize,
            Phase::Lower => Place::Lower,
            Phase::Regalloc => Place::Regalloc,
            Phase::Emit => Place::Emit,
            Phase::Install => Place::Install,
        }
    }
}

/// A core reader relies on the first three fields.
#[repr(C)]
pub struct Progress {
    /// A [`Phase`], or zero between compilations.
    phase: AtomicU32,
    method: AtomicU32,
    level: AtomicU32,
    request: AtomicPtr<Request>,
    pub(crate) il: AtomicPtr<Function>,
    pub(crate) allocation: AtomicPtr<regalloc2::Ctx>,
    pub(crate) code: AtomicPtr<cranelift_codegen::CompiledCode>,
}

thread_local! {
    static PROGRESS: Progress = const {
        Progress {
            phase: AtomicU32::new(0),
            method: AtomicU32::new(0),
            level: AtomicU32::new(0),
            request: AtomicPtr::new(null_mut()),
            il: AtomicPtr::new(null_mut()),
            allocation: AtomicPtr::new(null_mut()),
            code: AtomicPtr::new(null_mut()),
        }
    };
    /// The injected fault that waits for one of Cranelift's passes.
    static ARMED: Cell<Option<(timing::Pass, Kind)>> = const { Cell::new(None) };
    static WATCHING: Cell<bool> = const { Cell::new(false) };
}

impl Progress {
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
        Phase::from_repr(self.phase.load(SeqCst))
    }

    /// What the compilation has made so far.
    ///
    /// # Safety
    /// The compiling thread must stay stopped while the result is in use. Even so it may have stopped in the middle
    /// of a change, so any use of the IL must be ready to crash.
    pub unsafe fn remains(&self) -> Option<Remains<'_>> {
        // SAFETY: `Scope` and `Lent` clear each pointer before its target goes, and the thread is stopped.
        unsafe {
            Some(Remains {
                phase: self.phase()?,
                request: self.request.load(SeqCst).as_ref()?,
                il: self.il.load(SeqCst).as_ref(),
                allocation: self.allocation.load(SeqCst).as_ref(),
                code: self.code.load(SeqCst).as_ref(),
            })
        }
    }

    /// Forgets a compilation that was left without unwinding.
    pub fn reset() {
        PROGRESS.with(|progress| {
            progress.phase.store(0, SeqCst);
            progress.il.store(null_mut(), SeqCst);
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
    il: Option<&'a Function>,
    allocation: Option<&'a regalloc2::Ctx>,
    code: Option<&'a cranelift_codegen::CompiledCode>,
}

impl Remains<'_> {
    pub fn il(&self) -> Option<impl Display> {
        self.il.map(Function::display)
    }

    /// What Cranelift's verifier finds in the IL, which is of interest until it has been lowered.
    pub fn findings(&self) -> Option<String> {
        let il = self.il.filter(|_| self.phase <= Phase::Lower)?;
        let isa = self.request.target.isa(&self.request.options, false).ok()?;
        Some(
            cranelift_codegen::verify_function(il, &*isa)
                .map_or_else(|errors| errors.to_string(), |()| "no errors".into()),
        )
    }

    /// The machine code, or else the register allocation. Cranelift keeps its VCode to itself; a re-run shows that.
    pub fn machine_form(&self) -> Option<impl Display> {
        let allocation = &self.allocation.filter(|_| self.phase >= Phase::Regalloc)?.output;
        Some(from_fn(move |f| match self.code {
            Some(code) => crate::disassemble(code.code_buffer(), &[]).iter().try_for_each(|line| writeln!(f, "{line}")),
            None if self.phase == Phase::Regalloc => writeln!(f, "no registers were assigned yet"),
            None => {
                writeln!(f, "{} spill slots", allocation.num_spillslots)?;
                (0..allocation.inst_alloc_offsets.len()).try_for_each(|index| {
                    writeln!(f, "inst{index}: {:?}", allocation.inst_allocs(regalloc2::Inst::new(index)))
                })?;
                allocation.edits.iter().try_for_each(|(point, edit)| writeln!(f, "{point:?}: {edit:?}"))
            }
        }))
    }
}

/// Marks this thread as compiling, until dropped.
pub(crate) struct Scope<'a>(std::marker::PhantomData<&'a Request>);

impl<'a> Scope<'a> {
    pub fn begin(request: &'a Request) -> Scope<'a> {
        Progress::watch_passes();
        PROGRESS.with(|progress| {
            progress.method.store(request.method_number(request.root().method).0, SeqCst);
            progress.level.store(request.level as u32, SeqCst);
            progress.request.store(std::ptr::from_ref(request).cast_mut(), SeqCst);
        });
        Scope(std::marker::PhantomData)
    }
}

impl Drop for Scope<'_> {
    fn drop(&mut self) {
        Progress::reset();
    }
}

/// Points a field of the progress at a value, until dropped. The value must stay in place that long.
pub(crate) struct Lent<T>(fn(&Progress) -> &AtomicPtr<T>);

impl<T> Lent<T> {
    pub fn new(field: fn(&Progress) -> &AtomicPtr<T>, value: *const T) -> Lent<T> {
        PROGRESS.with(|progress| field(progress).store(value.cast_mut(), SeqCst));
        Lent(field)
    }
}

impl<T> Drop for Lent<T> {
    fn drop(&mut self) {
        PROGRESS.with(|progress| self.0(progress).store(null_mut(), SeqCst));
    }
}

pub(crate) fn enter(phase: Phase) {
    PROGRESS.with(|progress| progress.phase.store(phase as u32, SeqCst));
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
        if let Some((_, kind)) = ARMED.get().filter(|&(awaited, _)| awaited == pass) {
            kind.strike();
        }
        Box::new(())
    }
}
