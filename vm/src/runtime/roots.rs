//! Shows the collector the program's roots: its frames in every tier, its globals and tables, and what Rust code holds.
#![expect(unsafe_op_in_unsafe_fn)]

use super::exception_object::traced_words;
use super::frames::{CompiledFrame, GuestFrame, GuestFrames};
use super::objects::RuntimeRoots;
use crate::engine::Engine;
use crate::tables::Tables;
use reprise_abi::heap::NULL;
use reprise_abi::{InterpretedFrame, offset};
use reprise_bytecode::MethodId;
use reprise_heap::{BadReference, Collection, Generation, Mutator, Visit};
use reprise_stack::sampler;

/// The program, while it waits for the collector.
pub struct Stopped<'a> {
    engine: &'a Engine,
    roots: &'a mut RuntimeRoots,
    tables: &'a mut Tables,
}

type Visited = Result<usize, BadReference>;

impl<'a> Stopped<'a> {
    /// # Safety
    /// As for [`GuestFrames`], and each frame is at a safepoint.
    pub unsafe fn new(engine: &'a Engine, roots: &'a mut RuntimeRoots, tables: &'a mut Tables) -> Stopped<'a> {
        Stopped { engine, roots, tables }
    }

    unsafe fn visit_frames(&mut self, visit: Visit) -> Visited {
        let mut count = 0;
        let mut frames = GuestFrames::new(&self.engine.catalog, self.engine.space.ctx());
        while let Some(frame) = frames.next() {
            count += 1 + match frame {
                GuestFrame::Interpreted { frame, .. } => self.visit_interpreted(frame, visit)?,
                GuestFrame::Compiled(frame) => visit_compiled(frame, visit)?,
            };
        }
        Ok(count)
    }

    /// A register that is dead becomes null, so that it stays valid.
    unsafe fn visit_interpreted(&mut self, frame: *mut InterpretedFrame, visit: Visit) -> Visited {
        let method = MethodId((*frame).record.callee);
        let code = &self.engine.method(method).code;
        let live = self.roots.of_method(method, code).at((*frame).bci);
        for reg in code.traced_registers() {
            let slot = frame.add(1).cast::<u64>().add(code.word_of(*reg)).cast::<u32>();
            if live.binary_search(reg).is_ok() {
                visit(&mut *slot)?;
            } else {
                *slot = NULL;
            }
        }
        Ok(code.traced_registers().len())
    }

    unsafe fn visit_globals_and_tables(&mut self, visit: Visit) -> Visited {
        let mut count = self.roots.globals.len();
        for &global in &self.roots.globals {
            visit(&mut *self.engine.space.ctx().at(offset::global(global)))?;
        }
        for table in &self.roots.tables {
            let entries = &mut self.tables.entries[table.index()];
            entries.iter_mut().try_for_each(&mut *visit)?;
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

unsafe fn visit_compiled(frame: CompiledFrame, visit: Visit) -> Visited {
    let mut count = 0;
    for slot in frame.installed.body.stack_maps.at(frame.return_offset()) {
        visit(&mut *((frame.registers.at.fp - u64::from(slot)) as *mut u32))?;
        count += 1;
    }
    Ok(count)
}

impl Mutator for Stopped<'_> {
    fn will_collect(&mut self) {
        sampler::set_collecting(true);
    }

    fn visit_roots(&mut self, generation: Generation, visit: Visit) -> Visited {
        // SAFETY: by the contract of `new`.
        let in_program = unsafe { self.visit_frames(visit)? + self.visit_globals_and_tables(visit)? };
        Ok(in_program + self.visit_runtime(generation, visit)?)
    }

    fn collected(&mut self, collection: Collection) {
        self.roots.numbered.old = self.roots.numbered.exceptions.len();
        self.roots.handles.collected(collection.generation);
        self.engine.note_collection(collection);
        sampler::set_collecting(false);
    }
}
