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
    pub requests: Vec<Rerun>,
}
