//! The language of `--dump`: `KEY=VALUE` with commas between.

use super::agent::{Agent, Event};
use reprise_jit::Detail;
use std::fmt;
use std::ops::RangeInclusive;
use std::time::Duration;
use strum::VariantNames;

const KEYS: &[&str] =
    &["events=", "methods=", "file=", "range=", "trace=", "frames=", "step-time=", "time=", "size=", "replay=", "none"];

/// Splits at commas. A pattern may hold some, in a signature or a C++ name, so it goes on until the next `KEY=`.
pub fn split(spec: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut start = 0;
    for (comma, _) in spec.match_indices(',') {
        let part = spec[start..comma].trim();
        let is_in_pattern = part.starts_with("methods=") && !begins_with_key(&spec[comma + 1..]);
        if !is_in_pattern {
            parts.push(part);
            start = comma + 1;
        }
    }
    parts.push(spec[start..].trim());
    parts
}

fn begins_with_key(text: &str) -> bool {
    let Some((key, _)) = text.split_once('=') else { return false };
    key.trim().chars().all(|c| c.is_ascii_lowercase() || c == '-' || c == '_')
}

pub fn names_events(spec: &str) -> bool {
    split(spec).iter().any(|setting| setting.starts_with("events="))
}

pub fn apply(spec: &str, agent: &mut Agent) -> Result<(), String> {
    for setting in split(spec) {
        let (key, value) = setting.split_once('=').unwrap_or((setting, ""));
        set(agent, key, value).map_err(|what| format!("`{setting}`: expected {what}"))?;
    }
    Ok(())
}

/// What should have stood in place of a bad key or value.
type Expected = String;

fn one_of(names: &[&str]) -> Expected {
    format!("one of {}", names.join(", "))
}

fn set(agent: &mut Agent, key: &str, value: &str) -> Result<(), Expected> {
    match key {
        "events" => agent.events = events(value)?,
        "methods" => agent.methods = Some(value.parse().map_err(|_| "a pattern")?),
        "file" if value.is_empty() || value.contains('\0') => return Err("a file name".into()),
        "file" => agent.file = value.into(),
        "range" => agent.range = range(value)?,
        "trace" => agent.trace = value.parse().map_err(|_| one_of(Detail::VARIANTS))?,
        "frames" => agent.frames = number(value)? as usize,
        "step-time" => agent.step_time = seconds(value)?,
        "time" => agent.time = seconds(value)?,
        "size" => agent.size = (number(value)? as usize) << 20,
        "replay" if value == "live" => agent.live = true,
        "replay" if value == "frozen" => agent.live = false,
        "replay" => return Err(one_of(&["frozen", "live"])),
        _ => return Err(one_of(KEYS)),
    }
    Ok(())
}

fn events(text: &str) -> Result<Vec<Event>, Expected> {
    text.split('+').map(|name| name.parse().map_err(|_| one_of(Event::VARIANTS))).collect()
}

fn number(text: &str) -> Result<u32, Expected> {
    text.parse().map_err(|_| "a whole number".into())
}

fn seconds(text: &str) -> Result<Duration, Expected> {
    match text.trim_end_matches('s').parse() {
        Ok(seconds @ 0.001..=1e6) => Ok(Duration::from_secs_f64(seconds)),
        Ok(_) | Err(_) => Err("a number of seconds".into()),
    }
}

/// `N`, `FIRST..LAST` or `FIRST..`. A `LAST` of 0 means none too.
fn range(text: &str) -> Result<RangeInclusive<u64>, Expected> {
    let (first, last) = text.split_once("..").unwrap_or((text, text));
    let first = u64::from(number(first)?);
    let last = if matches!(last, "" | "0") { u64::MAX } else { number(last)?.into() };
    if first > last {
        return Err("FIRST..LAST, in that order".into());
    }
    Ok(first..=last)
}

/// Prints the spec that makes this agent.
impl fmt::Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Agent { events, methods, file, range, trace, frames, step_time, time, size, live, quiet: _ } = self;
        let events: Vec<String> = events.iter().map(Event::to_string).collect();
        write!(f, "events={}", events.join("+"))?;
        if let Some(methods) = methods {
            write!(f, ",methods={methods}")?;
        }
        write!(f, ",file={file},range={}..", range.start())?;
        if *range.end() != u64::MAX {
            write!(f, "{}", range.end())?;
        }
        write!(f, ",trace={trace},frames={frames}")?;
        write!(f, ",step-time={},time={},size={}", step_time.as_secs_f64(), time.as_secs_f64(), size >> 20)?;
        write!(f, ",replay={}", if *live { "live" } else { "frozen" })
    }
}
