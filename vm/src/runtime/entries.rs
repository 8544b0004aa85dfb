//! The ways into a body under `-O entry-limit`, and the [`Moment`] of the last entry. No ordinary run comes here.
#![expect(unsafe_op_in_unsafe_fn)]

use super::instance::Instance;
use crate::engine::Admission;
use crate::error::Error;
use crate::moment::{BodyInputs, MethodInputs, Moment, ObjectGraph};
use reprise_abi::Trap;
use reprise_abi::heap::NULL;
use reprise_bytecode::{Bci, GlobalId, MethodId, live_at};
use reprise_interp::Methods;
use reprise_jit::tuning::Options;
use reprise_stack::Installed;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

impl Instance {
    /// Whether the program may enter the body at `address`. `words` gives what the body would find there. If the run
    /// is to leave the moment of this entry, it ends here.
    ///
    /// # Safety
    /// As for `natives`.
    pub unsafe fn may_enter(&self, address: u64, words: impl FnOnce() -> Vec<u64>) -> bool {
        let Some(meter) = &self.engine.meter else { return true };
        let number = match meter.admit(address) {
            Admission::Allowed => return true,
            Admission::Refused if self.engine.config.tuning.exit_at_entry_limit => {
                self.halt.set(Some(Error::Exit(0)));
                self.ctx.raise(Trap::Host)
            }
            Admission::Refused => return false,
            Admission::Last(number) => number,
        };
        let Some(path) = &self.engine.config.moment_file else { return true };
        let installed = self.engine.catalog.body(number).expect("bodies are never removed");
        let request = &installed.request;
        let ending = self.leave_moment(path, request.root().method, request.osr, words(), Some(inputs_of(installed)));
        self.halt.set(Some(ending));
        self.ctx.raise(Trap::Host)
    }

    /// The method's body has had all its entries. Calls that came by the runtime to ask would fill the native stack
    /// long before the interpreter's own.
    pub fn stop_asking_to_enter(&self, method: MethodId) {
        self.engine.space.cell(method.into()).interpreted.store(self.prepared(method).entry(), Relaxed);
    }

    /// Returns what the run then ends with.
    pub fn leave_moment(
        &self,
        path: &Path,
        method: MethodId,
        osr: Option<Bci>,
        words: Vec<u64>,
        body: Option<BodyInputs>,
    ) -> Error {
        let mut globals = Vec::new();
        for index in 0..self.engine.program.declarations().globals.len() {
            globals.push(self.global_words(GlobalId::new(index)));
        }
        let store = self.store.borrow_mut().contents();
        let host_calls = self.hosts.borrow().calls();
        let mut moment = Moment { method, osr, words, store, globals, objects: None, host_calls, body };
        moment.objects = self.copy_objects(&mut moment);
        match moment.write(path) {
            Ok(()) => Error::Exit(0),
            Err(error) => Error::Load(format!("cannot write {}: {error}", path.display())),
        }
    }

    /// Makes the moment's references refer to the copies.
    fn copy_objects(&self, moment: &mut Moment) -> Option<ObjectGraph> {
        let objects = self.objects.borrow();
        let (Some(heap), Some(code)) = (&objects.heap, self.engine.program.code(moment.method)) else {
            return Some(ObjectGraph::default());
        };
        // A dead register may hold anything.
        let live = live_at(code, moment.osr.unwrap_or(Bci::ENTRY));
        let mut registers = Vec::new();
        for reg in code.traced_registers() {
            let index = code.word_of(*reg);
            if let Some(&word) = moment.words.get(index) {
                registers.push((index, if live.contains(reg) { word as u32 } else { NULL }));
            }
        }
        let mut globals = Vec::new();
        for global in &objects.roots.globals {
            globals.push((global.index(), moment.globals[global.index()][0] as u32));
        }
        let mut roots = Vec::from_iter(registers.iter_mut().chain(&mut globals).map(|(_, reference)| reference));
        for (table, entries) in self.engine.program.declarations().tables.iter().zip(&mut moment.store.tables.entries) {
            if table.entries.ty().is_traced() {
                roots.extend(entries);
            }
        }

        let graph = ObjectGraph::copy_of(heap, roots.into_iter())?;
        for (index, reference) in registers {
            moment.words[index] = reference.into();
        }
        for (index, reference) in globals {
            moment.globals[index] = [reference.into(), 0];
        }
        Some(graph)
    }
}

fn inputs_of(Installed { request, body, .. }: &Installed) -> BodyInputs {
    let mut methods = Vec::new();
    for unit in request.units.iter().filter(|unit| body.has_code_of(unit.method)) {
        methods.push(MethodInputs { method: unit.method, profile: unit.profile.clone(), marks: unit.marks.clone() });
    }
    BodyInputs { level: request.level, options: request.options.difference(&Options::default()), methods }
}
