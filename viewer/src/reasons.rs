//! What the compiler decided, and the counts that it decided by. Both are read from the dump and not worked out
//! again, since it may be from another build.

use crate::names::short;
use reprise_abi::Site;
use reprise_dump::format::Node;
use serde::Serialize;
use std::collections::HashSet;

#[derive(Serialize)]
pub struct Decision {
    pub site: Site,
    /// Its number among the rewrites, if it was made.
    number: Option<u32>,
    pub pass: String,
    action: String,
    /// `Fib.fib in Fib.fib at 3`
    subject: String,
    reason: String,
    /// The option behind it, as in `inline-tiny=12`.
    option: String,
    /// The counts and sizes that it rested on.
    pub facts: Vec<Fact>,
}

#[derive(Serialize)]
pub struct Fact {
    pub name: String,
    pub value: u64,
    pub estimated: bool,
}

/// The profile of the compiled method, or of one inlined copy of a method.
#[derive(Serialize)]
pub struct Profile {
    method: String,
    calls: u64,
    sites: Vec<(Site, Ways)>,
}

/// What one site did or saw, and how often.
type Ways = Vec<(String, u64)>;

impl Profile {
    /// The calls, each way, and each site's ways together.
    pub fn counts(&self) -> HashSet<u64> {
        let mut counts = HashSet::from([self.calls]);
        for (_, ways) in &self.sites {
            let times = ways.iter().map(|&(_, times)| times);
            counts.insert(times.clone().sum());
            counts.extend(times);
        }
        counts
    }
}

/// Reads a `<decisions>` element.
pub fn decisions(parent: &Node) -> Vec<Decision> {
    parent.all("decision").filter_map(decision).collect()
}

fn decision(node: &Node) -> Option<Decision> {
    let place = format!("in {} at {}", short(&node.method()?), node.get("bci")?);
    let subject = match node.get("callee") {
        Some(callee) => format!("{} {place}", short(callee)),
        None => place,
    };
    let option = node.get("option").unwrap_or_default();
    let option = match node.get("value") {
        Some(value) => format!("{option}={value}"),
        None => option.into(),
    };
    Some(Decision {
        site: Site(node.hexadecimal("site")?),
        number: node.required("number").ok(),
        pass: node.get("pass")?.into(),
        action: node.get("action")?.into(),
        subject,
        reason: node.get("reason")?.into(),
        option,
        facts: node.all("fact").filter_map(fact).collect(),
    })
}

fn fact(node: &Node) -> Option<Fact> {
    Some(Fact { name: node.get("name")?.into(), value: node.required("value").ok()?, estimated: false })
}

/// Reads a `<profiles>` element.
pub fn profiles(parent: &Node) -> Vec<Profile> {
    parent.all("profile").map(profile).collect()
}

fn profile(node: &Node) -> Profile {
    let mut sites: Vec<(Site, Ways)> = Vec::new();
    for count in node.all("count") {
        let Some(site) = count.hexadecimal("site").map(Site) else { continue };
        let Some(way) = way(count) else { continue };
        match sites.last_mut() {
            Some((latest, ways)) if *latest == site => ways.push(way),
            _ => sites.push((site, vec![way])),
        }
    }
    Profile { method: short(&node.method().unwrap_or_default()), calls: node.required("calls").unwrap_or(0), sites }
}

fn way(count: &Node) -> Option<(String, u64)> {
    let words = count.get("way")?;
    let way = match words.strip_prefix("to ") {
        Some(callee) => format!("to {}", short(callee)),
        None => words.into(),
    };
    Some((way, count.required("times").ok()?))
}
