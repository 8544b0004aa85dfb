//! Hooks on method entry and exit.

use crate::locks::lock;
use crate::space::Space;
use crate::value::Value;
use std::sync::{Arc, Mutex, Weak};

/// Observes the program's methods, on the thread that runs them. The events are the same in every tier.
///
/// Hooks that are attached during a call also see the exits of the methods that were active by then. A reference
/// is good until the hook returns.
pub trait Hooks: Send + Sync {
    fn enter(&self, method: &str, args: &[Value]);

    /// There are no `results` if a trap, an exception or an exit ends the method, or if it makes a tail call.
    fn exit(&self, method: &str, results: Option<&[Value]>);
}

/// A place for [`Hooks`], which any thread may fill or empty at any time. Clones share it.
#[derive(Clone, Default)]
pub struct HookSlot(Arc<Mutex<Contents>>);

#[derive(Default)]
struct Contents {
    hooks: Option<Arc<dyn Hooks>>,
    /// How often `hooks` has been set.
    changes: u64,
    /// The VMs whose code tests for hooks.
    watchers: Vec<Weak<Space>>,
}

impl HookSlot {
    /// Replaces any hooks that were attached.
    pub fn attach(&self, hooks: Arc<dyn Hooks>) {
        self.set(Some(hooks));
    }

    pub fn detach(&self) {
        self.set(None);
    }

    fn set(&self, hooks: Option<Arc<dyn Hooks>>) {
        let mut contents = lock(&self.0);
        for space in contents.watchers.iter().filter_map(Weak::upgrade) {
            space.set_hooks(hooks.is_some());
        }
        contents.changes += 1;
        let _replaced = std::mem::replace(&mut contents.hooks, hooks);
        // The old hooks may use this slot as they are dropped.
        drop(contents);
    }

    pub(crate) fn watch(&self, space: &Arc<Space>) {
        let mut contents = lock(&self.0);
        space.set_hooks(contents.hooks.is_some());
        contents.watchers.retain(|space| space.strong_count() > 0);
        contents.watchers.push(Arc::downgrade(space));
    }

    pub(crate) fn changes(&self) -> u64 {
        lock(&self.0).changes
    }

    pub(crate) fn current(&self) -> Option<Arc<dyn Hooks>> {
        lock(&self.0).hooks.clone()
    }
}
