//! A re-run's `<profiles>` and `<decisions>`: what its `profile` and `plan` listings say, as data.

use super::node::Node;
use super::request::spaced;
use reprise_jit::{Decision, Profile};

pub fn profiles_node(profiles: &[Profile]) -> Node {
    Node::new("profiles").children(profiles.iter().map(profile_node))
}

fn profile_node(profile: &Profile) -> Node {
    let counts = profile.counts.iter().map(|count| {
        Node::new("count")
            .with("site", format_args!("{:04x}", count.site.0))
            .with("way", &count.way)
            .with("times", count.times)
    });
    Node::new("profile").with_method(Some(&profile.method_name)).with("calls", profile.calls).children(counts)
}

pub fn decisions_node(decisions: &[Decision]) -> Node {
    Node::new("decisions").children(decisions.iter().map(decision_node))
}

fn decision_node(decision: &Decision) -> Node {
    let facts = decision.facts.iter().map(|fact| Node::new("fact").with("name", fact.name).with("value", fact.value));
    Node::new("decision")
        .with_some("number", decision.number)
        .with("pass", decision.pass)
        .with("action", decision.action)
        .with_some("callee", decision.callee.as_ref().map(|(_, name)| name))
        .with("site", format_args!("{:04x}", decision.site.0))
        .with_method(Some(&decision.method_name))
        .with("bci", decision.bci)
        .with("inlinedAt", spaced(&decision.inlined_at))
        .with("reason", decision.reason)
        .with("option", decision.option)
        .with("value", &decision.option_value)
        .children(facts)
}
