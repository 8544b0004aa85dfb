//! Reads a version 1 dump as later versions have it.

use super::node::Node;
use reprise_bytecode::Program;
use reprise_jit::{Oversized, Request};

/// Marks the requests for [`complete`], since they are read one at a time and only when they are needed.
pub fn prepare(root: &mut Node) {
    for child in &mut root.children {
        match child.name.as_str() {
            "defaults" => limit_depth(child),
            "request" => {
                child.attributes.push(("version".into(), "1".into()));
                child.children.iter_mut().filter(|node| node.name == "options").for_each(limit_depth);
            }
            _ => {}
        }
    }
}

/// Version 1 took any `inline-depth`, and went no deeper than 32.
fn limit_depth(options: &mut Node) {
    for option in options.children.iter_mut().filter(|option| option.get("name") == Some("inline-depth")) {
        for (_, value) in option.attributes.iter_mut().filter(|(name, _)| name == "value") {
            if let Ok(depth) = value.parse::<u32>() {
                *value = depth.min(32).to_string();
            }
        }
    }
}

pub fn has_written(request: &Node) -> bool {
    request.get("version") == Some("1")
}

/// Version 1 did not say why a callee has no unit. If anything could be inlined at all, the reason is taken to be the
/// callee's size.
pub fn complete(node: &Node, request: &mut Request, program: &Program) {
    let options = &request.options.passes;
    if has_written(node) && options.inline_depth.0 > 0 && options.inline_budget > 0 {
        let least_size = options.inline_size.saturating_add(1);
        let without_unit = program.declarations().method_ids().filter(|&method| request.unit(method).is_none());
        request.oversized = without_unit.map(|method| Oversized { method, least_size }).collect();
    }
}

/// Version 1 had a re-run's decisions and profiles only as listings. This adds them as data. `read_request` is asked
/// only if a profile refers to methods.
pub fn add_reasons(root: &mut Node, read_request: impl Fn(&Node) -> Option<Request>) {
    for index in 0..root.children.len() {
        let rerun = &root.children[index];
        let listing = |name| rerun.all("pass").find(|pass| pass.get("name") == Some(name));
        let mut added = Vec::new();
        if let Some(pass) = listing("profile") {
            let mut request = None;
            if pass.text.contains("call_indirect") {
                let node = root.all("request").find(|request| request.get("id") == rerun.get("request"));
                request = node.and_then(&read_request);
            }
            added.push(profiles(&pass.text, request.as_ref()));
        }
        if let Some(pass) = listing("plan") {
            added.push(Node::new("decisions").children(pass.text.lines().filter_map(decision)));
        }
        root.children[index].children.extend(added);
    }
}

/// Reads a line like `@0003 #2 inline Fib.fib in Fib.fib at 3: hot-site`.
fn decision(line: &str) -> Option<Node> {
    let (site, rest) = line.strip_prefix('@')?.split_once(' ')?;
    let (number, rest) = rest.split_once(' ')?;
    let (action, rest) = rest.split_once(' ')?;
    let (rest, reason) = rest.rsplit_once(": ")?;
    let (rest, bci) = rest.rsplit_once(" at ")?;
    let (callee, method) = if action == "inline" || action == "guard" {
        let (callee, method) = rest.split_once(" in ")?;
        (Some(callee), method)
    } else {
        (None, rest.strip_prefix("in ")?)
    };
    let pass = match action {
        "guard" | "prune-targets" => "guard-targets",
        "prune-cases" => "prune",
        same => same,
    };
    let node = Node::new("decision").with_some("number", number.strip_prefix('#')).with("pass", pass);
    let node = node.with("action", action).with_some("callee", callee).with("site", site).with_method(Some(method));
    Some(node.with("bci", bci).with("reason", reason).with_some("option", option_behind(reason)))
}

fn option_behind(reason: &str) -> Option<&'static str> {
    Some(match reason {
        "opt-level" => "opt-level",
        "never-ran" | "smaller-than-guard" => "prune-size",
        "rarely-ran" => "cold-ratio",
        "common-target" | "rare-target" => "guard-share",
        "tiny" => "inline-tiny",
        "hot-site" | "too-rare" => "inline-gain",
        "over-limit" => "transform-limit",
        "no-speculation" => "speculate",
        "too-large" => "inline-size",
        "too-deep" => "inline-depth",
        "too-recursive" => "inline-recursion",
        "over-budget" => "inline-budget",
        _ => return None,
    })
}

/// Reads lines like `Fib.fib: 1920 calls`, each followed by lines like `@0001    1    br_if [960, 960]`.
fn profiles(listing: &str, request: Option<&Request>) -> Node {
    let mut profiles = Vec::new();
    for line in listing.lines() {
        if let Some(heading) = line.strip_suffix(" calls")
            && let Some((method, calls)) = heading.rsplit_once(": ")
        {
            profiles.push(Node::new("profile").with_method(Some(method)).with("calls", calls));
        } else if let Some(profile) = profiles.last_mut() {
            profile.children.extend(counts(line, request).unwrap_or_default());
        }
    }
    Node::new("profiles").children(profiles)
}

fn counts(line: &str, request: Option<&Request>) -> Option<Vec<Node>> {
    let (site, rest) = line.strip_prefix('@')?.split_once(' ')?;
    let (inst, counters) = rest.strip_suffix(']')?.split_once(" [")?;
    let counters: Vec<u32> = counters.split(", ").map(|count| count.parse().ok()).collect::<Option<_>>()?;
    let mut ways: Vec<(String, u32)> = match inst.rsplit(' ').next()? {
        "br_table" => (0..).map(|index| format!("case {index}")).zip(counters).collect(),
        "call_indirect" => counters.as_chunks().0.iter().map(|&[to, times]| (way_to(to, request), times)).collect(),
        _ => ["taken", "not_taken"].map(String::from).into_iter().zip(counters).collect(),
    };
    ways.retain(|&(_, times)| times > 0);
    let node = |(way, times)| Node::new("count").with("site", site).with("way", way).with("times", times);
    Some(ways.into_iter().map(node).collect())
}

fn way_to(reference: u32, request: Option<&Request>) -> String {
    if let Some(request) = request
        && let Some(method) = request.referenced_method(reference)
    {
        return format!("to {}", request.declarations.display_name(method));
    }
    format!("to reference {reference}")
}
