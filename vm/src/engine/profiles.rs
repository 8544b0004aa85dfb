//! The profile that a request gets: what this run has seen of a method, and what earlier runs saw.
//!
//! A body from the AOT cache counts nothing. Without the profiles that were stored with it, its replacement would know
//! only what has happened since its guards began to fail.

use super::shared::Shared;
use crate::locks::lock;
use reprise_bytecode::{FrozenProfile, MethodId};
use std::collections::HashMap;
use std::sync::Mutex;

#[derive(Default)]
pub struct Profiles {
    earlier: Mutex<HashMap<MethodId, Vec<FrozenProfile>>>,
}

impl Profiles {
    /// Adds what an earlier run saw.
    pub fn inherit(&self, method: MethodId, profile: FrozenProfile) {
        if !profile.is_empty() {
            lock(&self.earlier).entry(method).or_default().push(profile);
        }
    }

    /// The method's counts, each raised to the highest that an earlier run had. A profile that the program states takes
    /// the place of both.
    pub fn freeze(&self, shared: &Shared, method: MethodId) -> FrozenProfile {
        let Some(code) = shared.program.code(method) else { return FrozenProfile::default() };
        if !code.profile.is_empty() {
            return code.profile.clone().into();
        }
        let live = shared.known_method(method).map(|method| method.frozen_profile()).unwrap_or_default();
        let Some(earlier) = lock(&self.earlier).get(&method).cloned() else {
            return live;
        };
        let mut counts = live.to_vec();
        for profile in earlier {
            // A profile from before an edit may fit by chance. That can cost speed, but never correctness.
            if profile.iter().all(|count| count.fits(&code.insts, shared.program.declarations())) {
                counts.extend(profile.iter());
            }
        }
        // The last count of each thing holds.
        counts.sort_by_key(|count| count.times);
        counts.into()
    }
}
