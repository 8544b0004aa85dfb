//! What a compilation had made when its thread stopped, for a dump to show.
#![expect(unsafe_code)]

use crate::backend;
use crate::phase::Phase;
use crate::progress::Progress;
use crate::request::Request;
use crate::trace::lines;
use cranelift_codegen::{CompiledCode, Context};
use reprise_ir::{Graph, StoppedGraph};
use std::fmt::{self, Display, from_fn};
use std::sync::atomic::Ordering::SeqCst;

pub struct StoppedCompilation<'a> {
    pub phase: Phase,
    pub request: &'a Request,
    graph: Option<&'a Graph>,
    clif: Option<&'a Context>,
    allocation: Option<&'a regalloc2::Ctx>,
    code: Option<&'a CompiledCode>,
}

impl<'a> StoppedCompilation<'a> {
    /// `None` between compilations.
    ///
    /// # Safety
    /// The compiling thread must stay stopped while the result is in use.
    ///
    /// The request and the machine code are never written, so they are whole. But the thread may have stopped under
    /// a `&mut` to the IR or the allocation. Rust promises nothing about reading those: as in a debugger, one sees
    /// whatever has reached memory. So any use of them must be ready to crash, and must only describe them.
    pub unsafe fn of(progress: &'a Progress) -> Option<StoppedCompilation<'a>> {
        // SAFETY: `Observer` and `Tracked` clear each pointer before its target goes, and the thread is stopped.
        unsafe {
            Some(StoppedCompilation {
                phase: progress.phase()?,
                request: progress.request.load(SeqCst).as_ref()?,
                graph: progress.graph.load(SeqCst).as_ref(),
                clif: progress.clif.load(SeqCst).as_ref(),
                allocation: progress.allocation.load(SeqCst).as_ref(),
                code: progress.code.load(SeqCst).as_ref(),
            })
        }
    }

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
            Some(code) => lines(&self.request.target.architecture.disassemble(code.code_buffer(), &[])).fmt(f),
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
