//! A replay as one JSON document. Scripts read this, so a field is only ever added.

use super::result::Rerun;
use serde::Serialize;
use std::collections::BTreeMap;

pub const VERSION: u32 = 1;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Document<'a> {
    pub version: u32,
    pub build: String,
    pub cpu: &'a str,
    pub passed: bool,
    /// How many requests had each result.
    pub results: BTreeMap<&'a str, usize>,
    pub old_size: u64,
    pub new_size: u64,
    pub dumps: &'a [DumpEntry],
}

#[derive(Default, Serialize)]
pub struct DumpEntry {
    pub path: String,
    pub build: Option<String>,
    pub cpu: Option<String>,
    pub torn: Option<String>,
    /// Why it could not be read.
    pub error: Option<String>,
    /// Whether `--accept` has rewritten it.
    pub accepted: bool,
    /// Why `--accept` has not.
    pub refusal: Option<String>,
    pub requests: Vec<Rerun>,
    /// Whether it is torn before its first request.
    #[serde(skip)]
    pub is_lost: bool,
}

impl DumpEntry {
    /// What is wrong with the file as a whole.
    pub fn problem(&self) -> Option<String> {
        if let Some(refusal) = &self.refusal {
            Some(format!("not accepted: {refusal}"))
        } else if self.is_lost {
            Some("it is torn before its first request".into())
        } else {
            self.error.clone()
        }
    }

    pub fn is_faithful(&self) -> bool {
        self.requests.iter().all(Rerun::is_faithful)
    }

    pub fn passed(&self) -> bool {
        self.problem().is_none() && (self.accepted || self.is_faithful())
    }
}
