//! How a child `vm` speaks to the tool that started it: through files in a folder. A program can print anything, so
//! nothing on its own streams is ever taken for the VM's word.

use super::scratch::create_for_tool;
use reprise_vm::StateDigest;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The lines that would otherwise go to standard error.
const MESSAGES: &str = "messages.txt";
/// A [`Report`]. A crash leaves none.
const REPORT: &str = "report.json";
/// How many rewrites each pass made, if the tool asked.
const REWRITES: &str = "rewrites.json";
/// A script's verdicts, one on each line.
const VERDICTS: &str = "verdicts.json";

/// `vm compare --against` reads those of older builds too, so a new field needs a default.
#[derive(Serialize, Deserialize)]
pub struct Report {
    pub conclusion: Conclusion,
    /// The run's statistics, by name.
    pub stats: BTreeMap<String, serde_json::Value>,
    /// The processor time of the program's own thread, from its first instruction to its last.
    pub computing: Duration,
}

#[derive(Serialize, Deserialize)]
pub enum Conclusion {
    /// It returned, or called `exit`.
    Ended,
    Trapped {
        message: String,
        stack: Vec<String>,
        /// What the trap has left behind, unless that may depend on the tier.
        state: Option<StateDigest>,
    },
    /// The VM could not do what it was asked.
    Refused { message: String, status: i32 },
}

impl Report {
    pub fn count(&self, statistic: &str) -> u64 {
        self.stats.get(statistic).and_then(serde_json::Value::as_u64).unwrap_or(0)
    }

    pub fn bodies(&self) -> u64 {
        self.count("warm_bodies") + self.count("profiling_bodies") + self.count("hot_bodies")
    }
}

pub struct Channel {
    pub folder: PathBuf,
}

/// The child's end.
impl Channel {
    /// From here on, what the VM says goes into the channel.
    pub fn connect(folder: &Path) -> io::Result<Channel> {
        reprise_dump::say_to(create_for_tool(&folder.join(MESSAGES))?.into());
        Ok(Channel { folder: folder.into() })
    }

    pub fn send(&self, report: &Report) -> io::Result<()> {
        std::fs::write(self.folder.join(REPORT), serde_json::to_vec(report)?)
    }

    pub fn send_rewrites(&self, by_pass: &BTreeMap<&str, u64>) -> io::Result<()> {
        std::fs::write(self.folder.join(REWRITES), serde_json::to_vec(by_pass)?)
    }

    pub fn create_verdicts(&self) -> io::Result<File> {
        create_for_tool(&self.folder.join(VERDICTS))
    }
}

/// The tool's end.
impl Channel {
    pub fn messages(&self) -> String {
        let bytes = std::fs::read(self.folder.join(MESSAGES)).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into()
    }

    pub fn rewrites(&self) -> BTreeMap<String, u64> {
        let json = std::fs::read(self.folder.join(REWRITES)).unwrap_or_default();
        serde_json::from_slice(&json).unwrap_or_default()
    }

    pub fn verdicts(&self) -> Vec<u8> {
        std::fs::read(self.folder.join(VERDICTS)).unwrap_or_default()
    }

    pub fn report(&self) -> Option<Report> {
        let json = std::fs::read(self.folder.join(REPORT)).ok()?;
        serde_json::from_slice(&json).ok()
    }
}
