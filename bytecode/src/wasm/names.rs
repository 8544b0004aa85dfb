//! Gives each method, global and tag a name of its own.

use crate::{DebugInfo, Declarations, Method, TagId};
use std::collections::HashSet;
use std::ops::Range;
use wasmparser::{Name, NameMap, NameSectionReader};

/// A name from the name section replaces the one that an import or an export gave.
pub(super) fn assign(declared: &mut Declarations, tags: &[TagId], section: Option<NameSectionReader>) {
    // The specification lets no error in a custom section make a module invalid.
    for names in section.into_iter().flatten().map_while(Result::ok) {
        match names {
            Name::Function(map) => rename(&mut declared.methods, map, |method| &mut method.name),
            Name::Global(map) => rename(&mut declared.globals, map, |global| &mut global.name),
            Name::Tag(map) => {
                for naming in map.into_iter().map_while(Result::ok) {
                    if let Some(tag) = tags.get(naming.index as usize) {
                        declared.tags[tag.index()].name = naming.name.to_owned();
                    }
                }
            }
            _ => {}
        }
    }
    make_unique(declared.methods.iter_mut().map(|method| &mut method.name), "func");
    make_unique(declared.globals.iter_mut().map(|global| &mut global.name), "global");
    make_unique(declared.tags.iter_mut().map(|tag| &mut tag.name), "tag");
}

pub(super) fn has_functions(section: Option<NameSectionReader>) -> bool {
    section.into_iter().flatten().map_while(Result::ok).any(|names| matches!(names, Name::Function(_)))
}

/// `bodies` are where the methods stand in the module.
pub(super) fn take_from_dwarf(methods: &mut [Method], module: &[u8], bodies: &[Range<usize>]) {
    let symbols = DebugInfo::symbols(module, bodies.iter().map(|body| body.start as u32));
    for (method, symbol) in methods.iter_mut().zip(symbols) {
        if let Some(symbol) = symbol {
            method.name = symbol;
        }
    }
}

fn rename<T>(items: &mut [T], names: NameMap, name_of: fn(&mut T) -> &mut String) {
    for naming in names.into_iter().map_while(Result::ok) {
        if let Some(item) = items.get_mut(naming.index as usize) {
            *name_of(item) = naming.name.to_owned();
        }
    }
}

/// Names the nameless after their index, and adds the index to a name that is taken.
fn make_unique<'a>(names: impl ExactSizeIterator<Item = &'a mut String>, prefix: &str) {
    let mut taken: HashSet<&str> = HashSet::with_capacity(names.len());
    for (index, name) in names.enumerate() {
        if name.is_empty() {
            *name = format!("{prefix}{index}");
        }
        while taken.contains(name.as_str()) {
            *name = format!("{name}.{index}");
        }
        taken.insert(name);
    }
}
