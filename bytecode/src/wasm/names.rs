//! Gives each method, global, tag, class and field a name of its own.

use crate::{Class, DebugInfo, Declarations, IndexSpaces, Method, MethodName, RefType};
use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;
use wasmparser::{Name, NameMap, NameSectionReader};

/// A name from the name section replaces the one that an import or an export gave.
pub(super) fn assign(declared: &mut Declarations, spaces: &IndexSpaces, section: Option<NameSectionReader>) {
    // The specification lets no error in a custom section make a module invalid.
    for names in section.into_iter().flatten().map_while(Result::ok) {
        match names {
            Name::Function(map) => rename(&mut declared.methods, map, |method| method.name.given_mut()),
            Name::Global(map) => rename(&mut declared.globals, map, |global| &mut global.name),
            Name::Tag(map) => {
                for naming in map.into_iter().map_while(Result::ok) {
                    if let Some(tag) = spaces.tags.get(naming.index as usize) {
                        declared.tags[tag.index()].name = naming.name.to_owned();
                    }
                }
            }
            Name::Type(map) => {
                for naming in map.into_iter().map_while(Result::ok) {
                    if let Some(class) = class_at(declared, spaces, naming.index)
                        && !Class::is_reserved(naming.name)
                    {
                        class.name = naming.name.to_owned();
                    }
                }
            }
            Name::Field(maps) => {
                for map in maps.into_iter().map_while(Result::ok) {
                    if let Some(class) = class_at(declared, spaces, map.index)
                        && !class.is_array
                    {
                        rename(&mut class.fields, map.names, |field| &mut field.name);
                    }
                }
            }
            _ => {}
        }
    }
    make_unique(declared.classes.iter_mut().map(|class| &mut class.name), "class");
    name_fields(declared);
    make_unique(declared.methods.iter_mut().map(|method| method.name.given_mut()), "func");
    make_unique(declared.globals.iter_mut().map(|global| &mut global.name), "global");
    make_unique(declared.tags.iter_mut().map(|tag| &mut tag.name), "tag");
}

fn class_at<'a>(declared: &'a mut Declarations, spaces: &IndexSpaces, type_index: u32) -> Option<&'a mut Class> {
    let RefType::Class(class) = spaces.types.get(type_index as usize)? else { return None };
    declared.classes.get_mut(class.index())
}

/// An inherited field keeps the name that it has in the supertype, which comes earlier.
fn name_fields(declared: &mut Declarations) {
    for number in 0..declared.classes.len() {
        let (earlier, rest) = declared.classes.split_at_mut(number);
        let class = &mut rest[0];
        if class.is_array {
            continue;
        }
        let supertype = declared.class_tree.supertype(number as u32);
        let inherited = supertype.map_or(&[][..], |supertype| &earlier[supertype as usize].fields);
        let mut taken = HashSet::new();
        for (index, field) in class.fields.iter_mut().enumerate() {
            field.name = match inherited.get(index) {
                Some(inherited) => inherited.name.clone(),
                None if field.name.is_empty() => format!("field{index}"),
                None => field.name.replace('.', "_"),
            };
            while !taken.insert(field.name.clone()) {
                field.name = format!("{}_{index}", field.name);
            }
        }
    }
}

pub(super) fn has_functions(section: Option<NameSectionReader>) -> bool {
    section.into_iter().flatten().map_while(Result::ok).any(|names| matches!(names, Name::Function(_)))
}

/// `bodies` are where the last of the methods stand in the module. Those before them are imports.
pub(super) fn take_from_dwarf(methods: &mut [Method], module: &Arc<Vec<u8>>, bodies: &[Range<usize>]) {
    let given: Vec<String> = methods.iter().map(|method| method.name.given().into()).collect();
    let imports = methods.len() - bodies.len();
    let starts: Vec<u32> = bodies.iter().map(|body| body.start as u32).collect();
    let module = module.clone();
    let look_up = move || {
        let mut names = given.clone();
        for (name, symbol) in names[imports..].iter_mut().zip(DebugInfo::symbols(&module, &starts)) {
            if let Some(symbol) = symbol {
                *name = symbol;
            }
        }
        make_unique(names.iter_mut(), "func");
        names
    };
    MethodName::defer(methods.iter_mut().map(|method| &mut method.name), look_up);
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
