//! Reads the requests of a version 1 dump as version 2 has them.

use super::node::Node;
use reprise_abi::ProfileLayout;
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

/// Version 1 had no count of missed targets, and did not say why a callee has no unit. If anything could be inlined
/// at all, the reason is taken to be the callee's size.
pub fn complete(node: &Node, request: &mut Request, program: &Program) -> Result<(), String> {
    if node.get("version") != Some("1") {
        return Ok(());
    }
    for unit in request.units.iter_mut().filter(|unit| !unit.profile.is_empty()) {
        let profile = ProfileLayout::add_missed_counters(&unit.code, &unit.profile);
        unit.profile = profile.ok_or("a profile does not fit its method")?.into();
    }
    let options = &request.options.passes;
    if options.inline_depth.0 > 0 && options.inline_budget > 0 {
        let least_size = options.inline_size.saturating_add(1);
        let without_unit = program.declarations().method_ids().filter(|&method| request.unit(method).is_none());
        request.oversized = without_unit.map(|method| Oversized { method, least_size }).collect();
    }
    Ok(())
}
