//! Interned sets of options.

use crate::tuning::Options;
use std::sync::Mutex;

struct Interned {
    options: Options,
    /// Printed beforehand, for those who read it from a signal handler or a core file.
    changes: String,
}

/// Only grows, and is read without a lock, so the dump agent can use it whatever the crashed thread held.
static SETS: boxcar::Vec<Interned> = boxcar::Vec::new();
static ADDING: Mutex<()> = Mutex::new(());

/// The options that were in force for a request, in four bytes. They never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Snapshot(u32);

impl Snapshot {
    pub fn of(options: &Options) -> Snapshot {
        let _only_one = ADDING.lock();
        Snapshot::without_lock(options)
    }

    /// For the dump agent. If another thread adds the same options meanwhile, they get two snapshots.
    pub fn without_lock(options: &Options) -> Snapshot {
        if let Some((index, _)) = SETS.iter().find(|(_, set)| set.options == *options) {
            return Snapshot(index as u32);
        }
        let changes = options.difference(&Options::default());
        Snapshot(SETS.push(Interned { options: options.clone(), changes }) as u32)
    }

    /// The settings that differ from the built-in defaults, as `name=value` with commas between.
    pub fn changes(self) -> &'static str {
        &SETS[self.0 as usize].changes
    }

    pub fn id(self) -> u32 {
        self.0
    }
}

impl std::ops::Deref for Snapshot {
    type Target = Options;

    fn deref(&self) -> &Options {
        &SETS[self.0 as usize].options
    }
}
