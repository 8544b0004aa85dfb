//! Method entry and exit, as an embedding program sees them.

use crate::value::{self, Value};
use reprise_bytecode as bytecode;
use std::sync::Arc;

/// Observes the program's methods, on the thread that runs them. The events are the same in every tier.
///
/// Hooks that are attached during a call also see the exits of the methods that were active by then.
pub trait Hooks: Send + Sync {
    fn enter(&self, method: &str, args: &[Value]);

    /// There are no `results` if a trap, an exception or an exit ends the method, or if it makes a tail call.
    fn exit(&self, method: &str, results: Option<&[Value]>);
}

/// A place for [`Hooks`], which any thread may fill or empty at any time. Clones share it.
#[derive(Clone, Default)]
pub struct HookSlot(pub(crate) reprise_vm::HookSlot);

impl HookSlot {
    /// Replaces any hooks that were attached.
    pub fn attach(&self, hooks: Arc<dyn Hooks>) {
        self.0.attach(Arc::new(Converting(hooks)));
    }

    pub fn detach(&self) {
        self.0.detach();
    }
}

/// Hands the VM's events on, with the API's values.
struct Converting(Arc<dyn Hooks>);

impl reprise_vm::Hooks for Converting {
    fn enter(&self, method: &str, args: &[bytecode::Value]) {
        self.0.enter(method, &value::from_bytecode(args));
    }

    fn exit(&self, method: &str, results: Option<&[bytecode::Value]>) {
        let results = results.map(value::from_bytecode);
        self.0.exit(method, results.as_deref());
    }
}
