//! The profile that a request gets: what this run has seen of a method, and what earlier runs saw.
//!
//! A body from the AOT cache counts nothing. Without the profiles that were stored with it, its replacement would know
//! only what has happened since its guards began to fail.

use super::shared::Shared;
use crate::locks::lock;
use reprise_abi::ProfileLayout;
use reprise_bytecode::MethodId;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

#[derive(Default)]
pub struct Profiles {
    earlier: Mutex<HashMap<MethodId, Vec<Arc<[u32]>>>>,
}

impl Profiles {
    /// Adds what an earlier run saw.
    pub fn inherit(&self, method: MethodId, profile: Arc<[u32]>) {
        if !profile.is_empty() {
            lock(&self.earlier).entry(method).or_default().push(profile);
        }
    }

    /// A copy of the method's counters, each raised to the highest that an earlier run had. Empty if it never ran.
    /// A profile that the program states takes the place of both.
    pub fn freeze(&self, shared: &Shared, method: MethodId) -> Arc<[u32]> {
        if let Some(stated) = shared.program.code(method).and_then(|code| ProfileLayout::stated(code)) {
            return stated.into();
        }
        let live = match shared.known_method(method) {
            Some(method) => method.frozen_profile(),
            None => Arc::default(),
        };
        let Some(mut profiles) = lock(&self.earlier).get(&method).cloned() else {
            return live;
        };
        profiles.push(live);
        // A profile from before an edit may fit by chance. That can cost speed, but never correctness.
        let counters = shared.program.code(method).map_or(0, |code| ProfileLayout::new(code).counters());
        profiles.retain(|profile| profile.len() == counters);
        if profiles.is_empty() {
            return Arc::default();
        }
        let mut highest = vec![0; counters];
        for profile in profiles {
            for (highest, &count) in highest.iter_mut().zip(profile.iter()) {
                *highest = count.max(*highest);
            }
        }
        highest.into()
    }
}
