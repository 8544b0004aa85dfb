//! A run over time: a lane for each method, the compiler's and the collector's work, and the events in words.
//! Times are in milliseconds.

use crate::log::{self, Collection, Entry, milliseconds};
use crate::names::short;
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
    /// The method's name, if that is short, or else a short form.
    label: String,
    samples: u64,
    /// In the order that they begin. They overlap where the method has several bodies at once.
    stretches: Vec<Stretch>,
    activity: Vec<Activity>,
}

/// From when to when a method was found running, in which tier, and in which body.
type Activity = (f64, f64, &'static str, Option<usize>);

/// The time of a body, or that of the interpreter.
#[derive(Serialize)]
struct Stretch {
    from: f64,
    to: f64,
    tier: String,
    body: Option<usize>,
    osr: Option<u32>,
    ran: Ran,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Ran {
    /// A sample, an OSR entry, a failed guard or the stack shows that it did.
    Yes,
    /// Nothing does, but calls are not logged.
    Unknown,
    /// It is an OSR body, and every entry into one is logged.
    Never,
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
        let mut last_seen = builder.last_seen;
        last_seen.extend(bodies_on_stack(dump).map(|body| (body, timeline.end)));
        for lane in &mut timeline.lanes {
            lane.end_stretches(&last_seen, timeline.end);
        }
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

fn bodies_on_stack(dump: &Dump) -> impl Iterator<Item = usize> {
    let frames = dump.root.child("stack").into_iter().flat_map(|stack| stack.all("frame"));
    frames.filter_map(|frame| frame.required("body").ok())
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
    /// When each body was last known to run.
    last_seen: HashMap<usize, f64>,
}

impl Builder {
    fn lane(&mut self, index: u32, method: &str) -> &mut Lane {
        let lanes = &mut self.timeline.lanes;
        let position = *self.lane_of.entry(index).or_insert_with(|| {
            lanes.push(Lane { index, method: method.into(), label: short(method), ..Lane::default() });
            lanes.len() - 1
        });
        &mut lanes[position]
    }

    fn note_running(&mut self, body: Option<usize>, time: f64) {
        let Some(body) = body else { return };
        let latest = self.last_seen.entry(body).or_default();
        *latest = latest.max(time);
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
                let method = short(&entry.method);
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
                self.lane(owner, &entry.method).stretches.push(Stretch::installed(entry));
            }
            JitEventKind::Refused => self.end_job(entry),
            JitEventKind::OsrEntry | JitEventKind::GuardFailed => {
                self.note_running(entry.body, milliseconds(entry.last_time));
            }
            JitEventKind::Queued | JitEventKind::Replaced | JitEventKind::Invalidated => {}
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
            let body = sample.code.map(|code| code.body as usize);
            self.note_running(body, to);
            if let Some(&position) = self.lane_of.get(&sample.method) {
                self.timeline.lanes[position].add_activity((from, to, tier_of(sample), body), period);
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
        Stretch { from, to: from, tier: INTERPRETER.into(), body: None, osr: None, ran: Ran::Yes }
    }

    fn installed(entry: &Entry) -> Stretch {
        let from = milliseconds(entry.time);
        let ran = if entry.osr.is_some() { Ran::Never } else { Ran::Unknown };
        Stretch { from, to: from, tier: entry.get("level").into(), body: entry.body, osr: entry.osr, ran }
    }

    fn gives_way_to(&self, later: &Stretch) -> bool {
        let has_same_entrance = later.osr == self.osr;
        let takes_calls = self.body.is_some() && self.osr.is_none();
        if takes_calls {
            return has_same_entrance;
        }
        has_same_entrance || later.ran == Ran::Yes || self.ran == Ran::Never
    }
}

impl Lane {
    /// A body lasts until it gives way to a later one, and beyond that for as long as it still runs.
    fn end_stretches(&mut self, last_seen: &HashMap<usize, f64>, end: f64) {
        for stretch in &mut self.stretches {
            if let Some(&time) = stretch.body.and_then(|body| last_seen.get(&body)) {
                stretch.ran = Ran::Yes;
                stretch.to = time;
            }
        }
        for index in 0..self.stretches.len() {
            let stretch = &self.stretches[index];
            let successor = self.stretches[index + 1..].iter().find(|later| stretch.gives_way_to(later));
            self.stretches[index].to = stretch.to.max(successor.map_or(end, |later| later.from));
        }
    }

    /// Samples that follow one another become one run.
    fn add_activity(&mut self, (from, to, tier, body): Activity, period: f64) {
        let rounded = |time: f64| (1000.0 * time).round() / 1000.0;
        if let Some((_, end, latest_tier, latest_body)) = self.activity.last_mut()
            && *latest_tier == tier
            && *latest_body == body
            && from - *end < period / 2.0
        {
            *end = rounded(to);
        } else {
            self.activity.push((rounded(from), rounded(to), tier, body));
        }
    }
}
