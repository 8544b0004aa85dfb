//! The rule that keeps a `const` global the same for as long as a method runs which does not set it.

use super::Verified;
use super::invalid::Invalid;
use crate::{Entry, Inst, MethodId, Parts, Space, Type};
use std::collections::BTreeMap;

/// Only a reference may be set, and only by a method that no instruction and no segment names. Returns those methods.
pub(crate) fn check(parts: &Parts, all: &[Option<Verified>]) -> Result<Vec<MethodId>, Invalid> {
    let declared = &parts.declarations;
    let lines = || {
        let methods = declared.method_ids().zip(all).filter_map(|(id, code)| Some((id, code.as_ref()?)));
        methods.flat_map(|(id, code)| code.insts.iter().zip(&code.lines).map(move |(inst, &line)| (id, inst, line)))
    };
    let mut setters: BTreeMap<MethodId, Invalid> = BTreeMap::new();
    for (method, inst, line) in lines() {
        let Inst::GlobalSet { global, .. } = inst else { continue };
        let global = &declared.globals[global.index()];
        if !global.is_const {
            continue;
        }
        let is_const = format!("`{}` is `const`", global.name);
        if !matches!(global.initial.ty(), Type::Ref(_)) {
            return Err(Invalid { message: format!("{is_const}, so it keeps its first value"), line: Some(line) });
        }
        let message =
            format!("{is_const}, so only a method that nothing calls or refers to may set it, such as `start`");
        setters.entry(method).or_insert(Invalid { message, line: Some(line) });
    }
    if setters.is_empty() {
        return Ok(Vec::new());
    }

    let mut named = Vec::new();
    for (_, inst, _) in lines() {
        inst.for_each_item(|space, number| named.extend((space == Space::Method).then_some(MethodId(number))));
    }
    for entry in parts.elements.iter().flat_map(|element| &element.items) {
        if let Entry::Method(method) = *entry {
            named.push(method);
        }
    }
    match named.iter().find_map(|method| setters.remove(method)) {
        Some(invalid) => Err(invalid),
        None => Ok(setters.into_keys().collect()),
    }
}
