//! Shows the collector the program's roots: its frames in every tier, its globals and tables, and what Rust code holds.
#![expect(unsafe_op_in_unsafe_fn)]

use super::exception_object::traced_words;
use super::frames::{CompiledFrame, GuestFrame, GuestFrames};
use super::objects::RuntimeRoots;
use crate::engine::Engine;
use crate::tables::Tables;
use reprise_abi::heap::NULL;
use reprise_abi::{InterpretedFrame, offset};
use reprise_bytecode::{Bci, GlobalId, MethodId, Reg, TableId};
use reprise_heap::{BadReference, Collection, Generation, Mutator, Visit};
use reprise_stack::sampler;

/// The program, while it waits for the collector.
pub struct Stopped<'a> {
    engine: &'a Engine,
    pub(super) roots: &'a mut RuntimeRoots,
    tables: &'a mut Tables,
    /// The one at which the collector has given up, if it has.
    pub(super) bad_root: Option<Root<'a>>,
}

/// A place outside the heap that holds a reference. `depth` counts the guest's frames from the innermost.
#[derive(Clone, Copy)]
pub(super) enum Root<'a> {
    Register {
        depth: u32,
        method: MethodId,
        bci: Bci,
        reg: Reg,
    },
    Slot {
        depth: u32,
        frame: CompiledFrame<'a>,
        slot: u32,
    },
    Global(GlobalId),
    Table {
        table: TableId,
        index: u32,
    },
    /// An exception or a handle that Rust code keeps.
    Runtime,
}

type Visited = Result<usize, BadReference>;

impl<'a> Stopped<'a> {
    /// # Safety
    /// As for [`GuestFrames`], and each frame is at a safepoint.
    pub unsafe fn new(engine: &'a Engine, roots: &'a mut RuntimeRoots, tables: &'a mut Tables) -> Stopped<'a> {
        Stopped { engine, roots, tables, bad_root: None }
    }

    /// The collector has no frame, so the profiler and a dump must be told when it runs.
    pub(super) fn set_collecting(&self, is_collecting: bool) {
        sampler::set_collecting(is_collecting);
        self.engine.catalog.evidence.set_collecting(is_collecting);
    }

    unsafe fn visit_frames(&mut self, visit: Visit) -> Visited {
        let mut count = 0;
        let mut frames = GuestFrames::new(&self.engine.catalog, self.engine.space.ctx());
        let mut depth = 0;
        while let Some(frame) = frames.next() {
            count += 1 + match frame {
                GuestFrame::Interpreted { frame, .. } => self.visit_interpreted(frame, depth, visit)?,
                GuestFrame::Compiled(frame) => self.visit_compiled(frame, depth, visit)?,
            };
            depth += 1;
        }
        Ok(count)
    }

    /// A register that is dead becomes null, so that it stays valid.
    unsafe fn visit_interpreted(&mut self, frame: *mut InterpretedFrame, depth: u32, visit: Visit) -> Visited {
        let method = MethodId((*frame).record.callee);
        let code = &self.engine.method(method).code;
        let bci = (*frame).bci;
        let live = self.roots.of_method(method, code).at(bci);
        for &reg in code.traced_registers() {
            let slot = frame.add(1).cast::<u64>().add(code.word_of(reg)).cast::<u32>();
            if live.binary_search(&reg).is_ok() {
                visit(&mut *slot).inspect_err(|_| self.bad_root = Some(Root::Register { depth, method, bci, reg }))?;
            } else {
                *slot = NULL;
            }
        }
        Ok(code.traced_registers().len())
    }

    unsafe fn visit_compiled(&mut self, frame: CompiledFrame<'a>, depth: u32, visit: Visit) -> Visited {
        let mut count = 0;
        for slot in frame.installed.body.stack_maps.at(frame.return_offset()) {
            visit(&mut *frame.address_of(slot))
                .inspect_err(|_| self.bad_root = Some(Root::Slot { depth, frame, slot }))?;
            count += 1;
        }
        Ok(count)
    }

    unsafe fn visit_globals_and_tables(&mut self, visit: Visit) -> Visited {
        let mut count = self.roots.globals.len();
        for &global in &self.roots.globals {
            let reference = &mut *self.engine.space.ctx().at(offset::global(global));
            visit(reference).inspect_err(|_| self.bad_root = Some(Root::Global(global)))?;
        }
        for &table in &self.roots.tables {
            let entries = &mut self.tables.entries[table.index()];
            for (index, entry) in (0..).zip(entries.iter_mut()) {
                visit(entry).inspect_err(|_| self.bad_root = Some(Root::Table { table, index }))?;
            }
            count += entries.len();
        }
        Ok(count)
    }

    fn visit_runtime(&mut self, generation: Generation, visit: Visit) -> Visited {
        let RuntimeRoots { in_flight, numbered, handles, .. } = self.roots;
        if let Some(exception) = in_flight {
            for word in traced_words(self.engine.program.declarations(), exception.tag) {
                let mut reference = exception.payload[word] as u32;
                visit(&mut reference)?;
                exception.payload[word] = reference.into();
            }
        }
        let first = if generation == Generation::Young { numbered.old } else { 0 };
        let exceptions = &mut numbered.exceptions[first..];
        exceptions.iter_mut().try_for_each(&mut *visit)?;
        Ok(exceptions.len() + handles.visit(generation, visit)?)
    }
}

impl Mutator for Stopped<'_> {
    fn will_collect(&mut self) {
        self.set_collecting(true);
    }

    fn visit_roots(&mut self, generation: Generation, visit: Visit) -> Visited {
        // SAFETY: by the contract of `new`.
        let in_program = unsafe { self.visit_frames(visit)? + self.visit_globals_and_tables(visit)? };
        let in_runtime = self.visit_runtime(generation, visit).inspect_err(|_| self.bad_root = Some(Root::Runtime))?;
        Ok(in_program + in_runtime)
    }

    fn collected(&mut self, collection: Collection) {
        if self.engine.config.tuning.verify_heap {
            // SAFETY: by the contract of `new`.
            unsafe { self.roots.poisons.spread(self.engine) };
        }
        self.roots.numbered.old = self.roots.numbered.exceptions.len();
        self.roots.handles.collected(collection.generation);
        self.engine.note_collection(collection);
        self.set_collecting(false);
    }
}
