//! Interned sets of options.

use crate::tuning::Options;
use std::sync::Mutex;

/// Only grows, and is read without a lock, so the dump agent can use it whatever the crashed thread held.
static SETS: boxcar::Vec<(Options, String)> = boxcar::Vec::new();
static ADDING: Mutex<()> = Mutex::new(());

/// The options that were in force for a request, in four bytes. They never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Snapshot(u32);

impl Snapshot {
    pub fn of(options: &Options) -> Snapshot {
        let _only_one = ADDING.lock();
        let known = SETS.iter().find(|(_, (set, _))| set == options).map(|(index, _)| index);
        Snapshot(known.unwrap_or_else(|| SETS.push((options.clone(), options.difference(&Options::default())))) as u32)
    }

    /// The settings that differ from the built-in defaults, as `name=value` with commas between.
    pub fn changes(self) -> &'static str {
        &SETS[self.0 as usize].1
    }

    pub fn id(self) -> u32 {
        self.0
    }
}

impl std::ops::Deref for Snapshot {
    type Target = Options;

    fn deref(&self) -> &Options {
        &SETS[self.0 as usize].0
    }
}
