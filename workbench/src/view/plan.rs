//! What the compiler decided, and the counts that it decided by. Both are read from the trace and not worked out
//! again, since the dump may be from another build.

use super::listing::split_site;
use reprise_abi::Site;
use reprise_bytecode::MethodId;
use reprise_jit::Request;
use serde::Serialize;

#[derive(Serialize)]
pub struct Decision {
    site: Site,
    /// Its number among the transformations, if it was made.
    number: Option<u32>,
    action: String,
    /// `Fib.fib in Fib.fib at 3`
    subject: String,
    reason: String,
}

/// Reads lines like `@0003 #2 inline Fib.fib in Fib.fib at 3: hot-site`.
pub fn decisions(text: &str) -> Vec<Decision> {
    let decision = |line: &str| {
        let (site, rest) = split_site(line);
        let (number, rest) = rest.split_once(' ')?;
        let (action, rest) = rest.split_once(' ')?;
        let (subject, reason) = rest.rsplit_once(": ")?;
        Some(Decision {
            site: site?,
            number: number.strip_prefix('#').and_then(|number| number.parse().ok()),
            action: action.into(),
            subject: subject.into(),
            reason: reason.into(),
        })
    };
    text.lines().filter_map(decision).collect()
}

/// The profile of the compiled method, or of one inlined copy of a method.
#[derive(Serialize)]
pub struct Profile {
    method: String,
    calls: u64,
    /// Where control went from each site that ran, and how often.
    sites: Vec<(Site, Vec<(String, u32)>)>,
}

/// Reads lines like `Fib.fib: 1920 calls`, each followed by lines like `@0001    1    br_if [960, 960]`.
pub fn profiles(text: &str, request: Option<&Request>) -> Vec<Profile> {
    let mut profiles: Vec<Profile> = Vec::new();
    for line in text.lines() {
        if let Some((method, calls)) = line.strip_suffix(" calls").and_then(|line| line.rsplit_once(": ")) {
            profiles.push(Profile { method: method.into(), calls: calls.parse().unwrap_or(0), sites: Vec::new() });
        } else if let ((Some(site), rest), Some(profile)) = (split_site(line), profiles.last_mut()) {
            profile.sites.extend(ways(rest, request).map(|ways| (site, ways)));
        }
    }
    profiles
}

/// Names the counters, as [`reprise_abi::ProfileLayout`] lays them out.
fn ways(line: &str, request: Option<&Request>) -> Option<Vec<(String, u32)>> {
    let (inst, counters) = line.strip_suffix(']')?.split_once(" [")?;
    let counters: Vec<u32> = counters.split(", ").map(|count| count.parse().ok()).collect::<Option<_>>()?;
    let mut ways: Vec<(String, u32)> = match inst.rsplit(' ').next()? {
        "br_table" => (0..).map(|entry| format!("entry {entry}")).zip(counters).collect(),
        "call_indirect" => counters.as_chunks().0.iter().map(|&[to, count]| (target(to, request), count)).collect(),
        _ => return Some(["taken", "not taken"].map(String::from).into_iter().zip(counters).collect()),
    };
    ways.retain(|&(_, count)| count > 0);
    ways.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    Some(ways)
}

fn target(reference: u32, request: Option<&Request>) -> String {
    let named = request.and_then(|request| {
        let (declared, number) = (&request.declarations, MethodId::from_reference(reference)?);
        let method = declared.method_ids().find(|&method| request.method_number(method) == number)?;
        Some(declared.display_name(method).into_owned())
    });
    named.unwrap_or_else(|| format!("reference {reference}"))
}
