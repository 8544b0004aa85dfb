//! The ways into a body under `-O entry-limit`, and the [`Moment`] of the last entry. No ordinary run comes here.
#![expect(unsafe_op_in_unsafe_fn)]

use super::instance::Instance;
use crate::engine::Admission;
use crate::error::Error;
use crate::moment::{BodyInputs, MethodInputs, Moment};
use reprise_abi::{Trap, offset};
use reprise_bytecode::{Bci, GlobalId, MethodId};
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
            // SAFETY: the program has this global.
            globals.push(unsafe { self.ctx.at::<[u64; 2]>(offset::global(GlobalId::new(index))).read() });
        }
        let store = self.store.borrow_mut().contents();
        let host_calls = self.hosts.borrow().calls();
        match (Moment { method, osr, words, store, globals, host_calls, body }).write(path) {
            Ok(()) => Error::Exit(0),
            Err(error) => Error::Load(format!("cannot write {}: {error}", path.display())),
        }
    }
}

fn inputs_of(Installed { request, body, .. }: &Installed) -> BodyInputs {
    let mut methods = Vec::new();
    for unit in request.units.iter().filter(|unit| body.has_code_of(unit.method)) {
        methods.push(MethodInputs { method: unit.method, profile: unit.profile.clone(), marks: unit.marks.clone() });
    }
    BodyInputs { level: request.level, options: request.options.difference(&Options::default()), methods }
}
