//! The bodies that `methods=PATTERN` asks for.

use super::examined::Examined;
use reprise_bytecode::{Declarations, MethodId, Pattern};
use reprise_stack::archive::Damage;
use reprise_stack::walk::{Memory, Symbols};
use std::collections::BTreeSet;
use std::sync::Arc;

/// Of a longer list of methods, a remark names only the first.
const NAMES_SHOWN: usize = 3;

#[derive(Default)]
pub struct Choice {
    /// Their numbers, in order.
    pub bodies: Vec<u32>,
    /// What to tell a user who would otherwise look in vain for a method's own body.
    pub remark: Option<String>,
}

/// The methods of one body.
struct Contents {
    number: u32,
    own: MethodId,
    inlined: Vec<MethodId>,
}

/// Every body of the methods that match. For one that has no body of its own, every body that it is inlined in.
pub fn choose<M: Memory>(examined: &Examined<M>, symbols: &Symbols<M>, pattern: &Pattern) -> Result<Choice, Damage> {
    let mut all = Vec::new();
    for number in 0..u32::MAX {
        let Some(body) = symbols.body(number) else { break };
        let inlined = examined.methods_of_body(number).into_iter().flatten().skip(1).collect();
        all.push(Contents { number, own: MethodId(body.method), inlined });
    }
    let declarations = &*declarations(examined, &all)?;
    let matches =
        |method: MethodId| method.index() < declarations.methods.len() && pattern.matches(declarations, method);
    let compiled: BTreeSet<MethodId> = all.iter().map(|body| body.own).collect();

    let mut bodies = Vec::new();
    let mut only_inlined = BTreeSet::new();
    let mut holders = BTreeSet::new();
    for Contents { number, own, mut inlined } in all {
        if matches(own) {
            bodies.push(number);
            continue;
        }
        inlined.retain(|&method| !compiled.contains(&method) && matches(method));
        if !inlined.is_empty() {
            bodies.push(number);
            holders.insert(own);
            only_inlined.extend(inlined);
        }
    }

    let remark = if bodies.is_empty() {
        Some(format!("`methods={pattern}` adds nothing to the dump: it was never compiled or inlined"))
    } else if !only_inlined.is_empty() {
        let verb = if only_inlined.len() == 1 { "was" } else { "were" };
        let inlined = names(symbols, &only_inlined);
        let holders = names(symbols, &holders);
        Some(format!("{inlined} {verb} only inlined, so the dump has the bodies of {holders}"))
    } else {
        None
    };
    Ok(Choice { bodies, remark })
}

/// Those of the first request that can be read. Without a body there are none.
fn declarations(examined: &Examined<impl Memory>, bodies: &[Contents]) -> Result<Arc<Declarations>, Damage> {
    let mut found = Ok(Arc::default());
    for body in bodies {
        found = examined.request_of_body(body.number).map(|request| request.declarations);
        if found.is_ok() {
            break;
        }
    }
    found
}

/// `a, b, c and 4 more`
fn names(symbols: &Symbols<impl Memory>, methods: &BTreeSet<MethodId>) -> String {
    let shown: Vec<String> = methods.iter().take(NAMES_SHOWN).map(|&method| symbols.name(method.into())).collect();
    let mut text = shown.join(", ");
    if methods.len() > shown.len() {
        text += &format!(" and {} more", methods.len() - shown.len());
    }
    text
}
