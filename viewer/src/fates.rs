//! What became of a run's bodies: which guards failed, which bodies became invalid, and what replaced them.
//! Times are in milliseconds.

use crate::log::{self, Entry, milliseconds};
use crate::names::short;
use reprise_abi::{JitEventKind, Site};
use reprise_dump::format::Dump;
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;

#[derive(Serialize)]
pub struct Fates {
    /// Those that failed most come first.
    guards: Vec<FailedGuard>,
    /// In order of time.
    invalid: Vec<InvalidBody>,
    /// For each body that was replaced, the one that took its place.
    successors: BTreeMap<usize, usize>,
}

/// All the failures at one site of one body.
#[derive(Serialize)]
struct FailedGuard {
    body: usize,
    site: Site,
    /// `Shop.price at 3`, which may be inlined in the body.
    place: String,
    source: Option<String>,
    failures: u64,
    /// What it met, in words, and how often. The commonest comes first.
    causes: Vec<(String, u64)>,
    first: f64,
    last: f64,
}

#[derive(Serialize)]
struct InvalidBody {
    body: usize,
    method: String,
    time: f64,
    failures: u64,
}

impl Fates {
    pub fn of(dump: &Dump) -> Fates {
        let mut guards = BTreeMap::new();
        let mut invalid = Vec::new();
        let mut successors = successors_in_requests(dump);
        for entry in log::entries(dump) {
            let Some(body) = entry.body else { continue };
            match (entry.kind, entry.site) {
                (JitEventKind::GuardFailed, Some(site)) => {
                    guards.entry((body, site)).or_insert_with(|| FailedGuard::new(&entry, body, site)).add(&entry);
                }
                (JitEventKind::Invalidated, _) => invalid.push(InvalidBody {
                    body,
                    method: short(&entry.method),
                    time: milliseconds(entry.time),
                    failures: entry.node.required("failures").unwrap_or(0),
                }),
                (JitEventKind::Replaced, _) => successors.extend(entry.node.required("by").map(|by| (body, by))),
                _ => {}
            }
        }
        let mut guards: Vec<FailedGuard> = guards.into_values().collect();
        guards.sort_by_key(|guard| Reverse(guard.failures));
        for guard in &mut guards {
            guard.causes.sort_by_key(|&(_, times)| Reverse(times));
        }
        Fates { guards, invalid, successors }
    }
}

/// The log may have lost a replacement that a request still tells of.
fn successors_in_requests(dump: &Dump) -> BTreeMap<usize, usize> {
    let bodies = dump.requests().filter_map(|request| request.child("body"));
    bodies.filter_map(|body| Some((body.required("replaced").ok()?, body.required("number").ok()?))).collect()
}

impl FailedGuard {
    fn new(entry: &Entry, body: usize, site: Site) -> FailedGuard {
        FailedGuard {
            body,
            site,
            place: format!("{} at {}", short(&entry.method), entry.get("bci")),
            source: entry.node.get("source").map(String::from),
            failures: 0,
            causes: Vec::new(),
            first: milliseconds(entry.time),
            last: 0.0,
        }
    }

    fn add(&mut self, entry: &Entry) {
        self.failures += entry.count;
        self.last = self.last.max(milliseconds(entry.last_time));
        let cause = entry.what_it_met();
        match self.causes.iter_mut().find(|(known, _)| *known == cause) {
            Some((_, times)) => *times += entry.count,
            None => self.causes.push((cause, entry.count)),
        }
    }
}
