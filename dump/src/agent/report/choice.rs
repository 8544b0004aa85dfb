//! The bodies that `methods=PATTERN` asks for.

use reprise_bytecode::{MethodId, Pattern};
use reprise_stack::{Catalog, Installed};
use std::collections::BTreeSet;

/// Of a longer list of methods, a remark names only the first.
const NAMES_SHOWN: usize = 3;

#[derive(Default)]
pub struct Choice {
    /// Their numbers, in order.
    pub bodies: Vec<usize>,
    /// What to tell a user who would otherwise look in vain for a method's own body.
    pub remark: Option<String>,
}

/// Every body of the methods that match. For one that has no body of its own, every body that it is inlined in.
pub fn choose(catalog: &Catalog, pattern: &Pattern) -> Choice {
    let declarations = catalog.program.declarations();
    let own_method = |body: &Installed| body.request.root().method;
    let compiled: BTreeSet<MethodId> = catalog.bodies().map(|(_, body)| own_method(body)).collect();

    let mut bodies = Vec::new();
    let mut only_inlined = BTreeSet::new();
    let mut holders = BTreeSet::new();
    for (number, body) in catalog.bodies() {
        if pattern.matches(declarations, own_method(body)) {
            bodies.push(number);
            continue;
        }
        let is_wanted = |method: &MethodId| !compiled.contains(method) && pattern.matches(declarations, *method);
        let wanted: Vec<MethodId> = body.inlined_methods().filter(is_wanted).collect();
        if !wanted.is_empty() {
            bodies.push(number);
            holders.insert(own_method(body));
            only_inlined.extend(wanted);
        }
    }

    let remark = if bodies.is_empty() {
        Some(format!("`methods={pattern}` adds nothing to the dump: it was never compiled or inlined"))
    } else if !only_inlined.is_empty() {
        let verb = if only_inlined.len() == 1 { "was" } else { "were" };
        let inlined = names(catalog, &only_inlined);
        let holders = names(catalog, &holders);
        Some(format!("{inlined} {verb} only inlined, so the dump has the bodies of {holders}"))
    } else {
        None
    };
    Choice { bodies, remark }
}

/// `a, b, c and 4 more`
fn names(catalog: &Catalog, methods: &BTreeSet<MethodId>) -> String {
    let declarations = catalog.program.declarations();
    let shown: Vec<_> = methods.iter().take(NAMES_SHOWN).map(|&method| declarations.display_name(method)).collect();
    let mut text = shown.join(", ");
    if methods.len() > shown.len() {
        text += &format!(" and {} more", methods.len() - shown.len());
    }
    text
}
