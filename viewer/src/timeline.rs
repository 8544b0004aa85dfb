//! A run over time: a lane for each method, the compiler's and the collector's work, and the events in words.
//! Times are in milliseconds.

use crate::log::{self, Collection, Entry, milliseconds};
use reprise_abi::{JitEventKind, Site};
use reprise_dump::format::Dump;
use reprise_workbench::recording::{Recording, Sample};
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::HashMap;

const INTERPRETER: &str = "interp";
/// What a sample in the VM or in a host function has for its tier.
const RUNTIME: &str = "runtime";
/// A method that the JIT never took up has a lane if it has one sample in this many, and at least so many samples.
const LEAST_SHARE: u64 = 200;
const LEAST_SAMPLES: u64 = 5;

#[derive(Default, Serialize)]
pub struct Timeline {
    start: f64,
    end: f64,
    /// How many earlier events the log has lost.
    missing: u64,
    samples: u64,
    /// The hottest first.
    lanes: Vec<Lane>,
    jobs: Vec<Job>,
    moments: Vec<Moment>,
    collections: Vec<Collection>,
}

#[derive(Default, Serialize)]
struct Lane {
    index: u32,
    method: String,
    samples: u64,
    /// Each lasts until the next, and the last to the end.
    stretches: Vec<Stretch>,
    /// From when to when it was found running, and in which tier.
    activity: Vec<(f64, f64, &'static str)>,
}

/// A time in which this was the method's newest code.
#[derive(Serialize)]
struct Stretch {
    from: f64,
    tier: String,
    body: Option<usize>,
    osr: Option<u32>,
}

/// One compilation.
#[derive(Serialize)]
struct Job {
    from: f64,
    /// Missing if it had not ended.
    to: Option<f64>,
    /// Compile threads count from 1, and 0 is the program's own thread.
    thread: usize,
    method: String,
    tier: String,
    body: Option<usize>,
}

#[derive(Serialize)]
struct Moment {
    time: f64,
    last: f64,
    count: u64,
    kind: String,
    /// The `index` of its lane. That of a failed guard is of the body's own method.
    lane: u32,
    text: String,
    source: Option<String>,
    body: Option<usize>,
    site: Option<Site>,
    /// The methods that a new body has inlined.
    inlined: Vec<String>,
}

impl Timeline {
    /// There is none for a dump without a log.
    pub fn of(dump: &Dump, recording: Option<&Recording>) -> Option<Timeline> {
        let log = dump.root.child("log")?;
        let mut builder = Builder::default();
        builder.timeline.missing = log.required("missing").unwrap_or(0);
        builder.owners = owners(dump);
        for entry in log::entries(dump) {
            builder.add_entry(&entry);
        }
        if let Some(recording) = recording {
            builder.add_samples(recording);
        }

        let mut timeline = builder.timeline;
        timeline.lanes.sort_by_key(|lane| (Reverse(lane.samples), Reverse(lane.stretches.len())));
        let last_event = timeline.moments.iter().map(|moment| moment.last).fold(0.0, f64::max);
        timeline.collections = log::collections(dump);
        let last_collection = timeline.collections.last().map_or(0.0, |last| last.time + last.pause);
        timeline.end = log::time(log, "now").map_or(0.0, milliseconds).max(last_event).max(last_collection);
        if timeline.missing > 0 {
            let mut logged =
                timeline.moments.iter().filter(|moment| moment.kind != JitEventKind::Interpreted.to_string());
            timeline.start = logged.next().map_or(0.0, |moment| moment.time);
        }
        Some(timeline)
    }
}

/// The method of each body that the log knows, by its index.
fn owners(dump: &Dump) -> HashMap<usize, u32> {
    let of_own_method = log::entries(dump).into_iter().filter(|entry| entry.kind != JitEventKind::GuardFailed);
    of_own_method.filter_map(|entry| Some((entry.body?, entry.index))).collect()
}

#[derive(Default)]
struct Builder {
    timeline: Timeline,
    owners: HashMap<usize, u32>,
    /// Positions in `lanes`, by the method's index.
    lane_of: HashMap<u32, usize>,
    /// The kernel's numbers for the compile threads.
    threads: Vec<u32>,
    /// For each thread, the position in `jobs` of the one that it has begun.
    begun: HashMap<usize, usize>,
}

impl Builder {
    fn lane(&mut self, index: u32, method: &str) -> &mut Lane {
        let lanes = &mut self.timeline.lanes;
        let position = *self.lane_of.entry(index).or_insert_with(|| {
            lanes.push(Lane { index, method: method.into(), ..Lane::default() });
            lanes.len() - 1
        });
        &mut lanes[position]
    }

    fn thread(&mut self, entry: &Entry) -> usize {
        let Ok(id) = entry.node.required("thread") else { return 0 };
        if !self.threads.contains(&id) {
            self.threads.push(id);
        }
        self.threads.iter().take_while(|&&other| other != id).count() + 1
    }

    fn add_entry(&mut self, entry: &Entry) {
        let time = milliseconds(entry.time);
        let owner = entry.body.and_then(|body| self.owners.get(&body)).copied().unwrap_or(entry.index);
        if owner == entry.index {
            self.lane(owner, &entry.method);
        }
        match entry.kind {
            JitEventKind::Interpreted => {
                self.lane(owner, &entry.method).stretches.push(Stretch::interpreted(time));
            }
            JitEventKind::Compiling => {
                let thread = self.thread(entry);
                self.begun.insert(thread, self.timeline.jobs.len());
                let method = entry.method.clone();
                self.timeline.jobs.push(Job {
                    from: time,
                    to: None,
                    thread,
                    method,
                    tier: entry.get("level").into(),
                    body: None,
                });
            }
            JitEventKind::Installed => {
                self.end_job(entry);
                let stretch = Stretch { from: time, tier: entry.get("level").into(), body: entry.body, osr: entry.osr };
                self.lane(owner, &entry.method).stretches.push(stretch);
            }
            JitEventKind::Refused => self.end_job(entry),
            JitEventKind::Queued
            | JitEventKind::Replaced
            | JitEventKind::OsrEntry
            | JitEventKind::GuardFailed
            | JitEventKind::Invalidated => {}
        }
        self.timeline.moments.push(Moment {
            time,
            last: milliseconds(entry.last_time),
            count: entry.count,
            kind: entry.kind.to_string(),
            lane: owner,
            text: entry.words(),
            source: entry.node.get("source").map(String::from),
            body: entry.body,
            site: entry.site,
            inlined: entry.inlined(),
        });
    }

    fn end_job(&mut self, entry: &Entry) {
        let thread = self.thread(entry);
        if let Some(position) = self.begun.remove(&thread) {
            let job = &mut self.timeline.jobs[position];
            job.to = Some(milliseconds(entry.time));
            job.body = entry.body;
        }
    }

    fn add_samples(&mut self, recording: &Recording) {
        self.timeline.samples = recording.total();
        let mut totals: HashMap<u32, u64> = HashMap::new();
        for sample in &recording.samples {
            *totals.entry(sample.method).or_default() += sample.weight;
        }
        for (&index, method) in &recording.methods {
            let samples = totals.get(&index).copied().unwrap_or(0);
            let is_hot = samples >= LEAST_SAMPLES && samples * LEAST_SHARE >= self.timeline.samples;
            if !is_hot && !self.lane_of.contains_key(&index) {
                continue;
            }
            let lane = self.lane(index, &method.name);
            lane.samples = samples;
            if lane.stretches.is_empty() {
                lane.stretches.extend(method.first_run.map(|time| Stretch::interpreted(milliseconds(time))));
            }
        }

        let period = 1000.0 / f64::from(recording.rate.max(1));
        let mut previous = 0.0;
        for sample in &recording.samples {
            let to = milliseconds(sample.time);
            let from = (to - period * sample.weight as f64).max(previous);
            previous = to;
            if let Some(&position) = self.lane_of.get(&sample.method) {
                self.timeline.lanes[position].add_activity(from, to, tier_of(sample), period);
            }
        }
    }
}

fn tier_of(sample: &Sample) -> &'static str {
    match sample.code {
        _ if sample.is_waiting => RUNTIME,
        Some(code) => code.level.into(),
        None => INTERPRETER,
    }
}

impl Stretch {
    fn interpreted(from: f64) -> Stretch {
        Stretch { from, tier: INTERPRETER.into(), body: None, osr: None }
    }
}

impl Lane {
    /// Samples that follow one another become one run.
    fn add_activity(&mut self, from: f64, to: f64, tier: &'static str, period: f64) {
        let rounded = |time: f64| (1000.0 * time).round() / 1000.0;
        match self.activity.last_mut() {
            Some((_, end, latest)) if *latest == tier && from - *end < period / 2.0 => *end = rounded(to),
            _ => self.activity.push((rounded(from), rounded(to), tier)),
        }
    }
}
