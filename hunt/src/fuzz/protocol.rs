//! What the fuzzer and a worker tell each other. It goes through two files, so a pass may print whatever it likes.

use super::decisions::Feature;
use super::plan::Job;
use super::small::file_tests::Parent;
use super::specimen::Unloadable;
use super::suspect::{Complaint, Suspect};
use super::tally::Tally;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;

/// The fuzzer writes a [`Batch`] to the first, and the worker adds one [`Event`] after another to the second.
pub const BATCH_FILE: &str = "batch";
pub const EVENTS_FILE: &str = "events";

#[derive(Serialize, Deserialize)]
pub struct Batch {
    pub jobs: Vec<Job>,
    /// The hashes of the features that the corpus has.
    pub known: HashSet<u64>,
    /// Whether the worker says what it is about to do. That is slow, but it tells where a crash was.
    pub is_careful: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Event {
    /// A run begins.
    Running(Box<Suspect>),
    /// Its call with this index begins, or after the last its bodies are looked into.
    Calling(Option<usize>),
    Done(Box<Trial>),
}

/// What has come of one job.
#[derive(Default, Serialize, Deserialize)]
pub struct Trial {
    pub tally: Tally,
    /// A mutant, if it has these new features.
    pub novelty: Option<(Parent, Vec<Feature>)>,
    pub outcome: Outcome,
}

#[derive(Default, Serialize, Deserialize)]
pub enum Outcome {
    #[default]
    Agreed,
    /// So far, but this run is to be made again by `vm run`, whose bodies are then replayed from a dump.
    ToReplay(Box<Suspect>),
    /// The user's flags do not go with this program, as when a pattern matches none of its methods.
    Refused(String),
    Unloadable(Unloadable),
    /// The worker goes no further, since the run may have spoilt its process.
    Suspected(Box<Suspect>, Complaint),
}
