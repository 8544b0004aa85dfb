//! The options that a compilation's listings were made with.

use crate::summary::Record;
use reprise_dump::format::{Dump, Node};
use reprise_jit::tuning::Options;
use serde::Serialize;

#[derive(Serialize)]
pub struct Setting {
    name: String,
    value: String,
    /// What the request froze. It is another value only in a live re-run.
    frozen: String,
    /// The value for the VM as a whole, after the `-O` that have no condition.
    general: String,
    /// The value without any `-O`. It is missing where only an older build could tell.
    default: Option<String>,
    meaning: &'static str,
}

/// The options as the dump names them, whether this build knows them or not.
pub fn settings(dump: &Dump, record: &Record) -> Vec<Setting> {
    let built_in = Options::default().settings();
    let frozen = record.request.child("options");
    let live = record.recompilation.and_then(|rerun| rerun.child("options"));
    let mut settings = Vec::new();
    for (name, general) in listed(dump.root.child("defaults")) {
        let value_in = |options| listed(options).find(|&(other, _)| other == name).map_or(general, |(_, value)| value);
        let known = built_in.iter().find(|setting| setting.name == name);
        settings.push(Setting {
            name: name.into(),
            value: value_in(live.or(frozen)).into(),
            frozen: value_in(frozen).into(),
            general: general.into(),
            default: known.filter(|_| !record.is_version_1()).map(|setting| setting.value.clone()),
            meaning: known.map_or("", |setting| setting.meaning),
        });
    }
    settings
}

/// Each name, with its value.
fn listed(parent: Option<&Node>) -> impl Iterator<Item = (&str, &str)> {
    let options = parent.into_iter().flat_map(|parent| parent.all("option"));
    options.filter_map(|node| Some((node.get("name")?, node.get("value")?)))
}
