//! The classes of a program with objects, and the globals, segments and table that hold its references.
//!
//! Class N is called `classN` and the signature of family N `sigN`, so a type prints as the text needs it.

use super::layout::{elder, globals, stem};
use super::mix::Mix;
use super::writer::commas;
use fastrand::Rng;
use reprise_bytecode::{Class, ClassId, Entries, Field, Limits, RefType, SignatureId, Storage, Table, Type};

/// The one table of references has at least this many entries, and each segment just so many.
pub const ENTRIES: u32 = 4;
pub const TABLE: &str = "references";

pub fn segment(ty: Type) -> String {
    format!("segment_{}", stem(ty))
}

/// Whether a store into it needs a barrier.
pub fn takes_references(field: &Field) -> bool {
    field.is_mutable && field.storage.ty().is_traced()
}

/// Gives the mix its classes, and the types of its references.
pub fn draw(mix: &mut Mix, rng: &mut Rng) {
    let structs = rng.usize(1..=5);
    let arrays = rng.usize(2..=4);
    let mut supertypes = tree(0, structs, rng);
    supertypes.extend(tree(structs, arrays - 1, rng));
    // The array of numbers.
    supertypes.push(None);
    for index in 0..structs + arrays {
        let class = Class { name: format!("class{index}"), is_array: index >= structs, fields: Vec::new() };
        mix.declared.classes.push(class);
        mix.references.push(ClassId::new(index).into());
    }
    mix.declared.class_tree = supertypes.try_into().expect("they are in preorder");
    draw_other_references(mix, rng);

    for id in mix.classes() {
        let is_first_of_its_kind = id.index() == 0 || id.index() == structs;
        mix.declared.classes[id.index()] = with_fields(mix, id, is_first_of_its_kind, rng);
        let rarity = if is_first_of_its_kind { 4 } else { 12 };
        if id.index() >= structs && rng.u8(..rarity) == 0 {
            mix.large.push(id);
        }
    }
    let Type::Ref(entry) = mix.draw_reference(rng) else { unreachable!("it is a reference") };
    let limits = Limits { min: ENTRIES, max: Some(3 * ENTRIES) };
    mix.declared.tables.push(Table { name: TABLE.into(), limits, entries: Entries::References(entry) });
}

/// The supertypes of so many classes, in preorder.
fn tree(first: usize, count: usize, rng: &mut Rng) -> Vec<Option<u32>> {
    let mut supertypes = Vec::new();
    let mut path = Vec::new();
    for index in first..first + count {
        path.truncate(rng.usize(..=path.len() + 1));
        supertypes.push(path.last().copied());
        path.push(index as u32);
    }
    supertypes
}

/// Only a few, so that the values of one statement often reach another.
fn draw_other_references(mix: &mut Mix, rng: &mut Rng) {
    mix.references.push(Type::Ref(if rng.bool() { RefType::Any } else { RefType::Eq }));
    if mix.exceptions {
        mix.references.push(Type::Ref(RefType::Exn));
    }
    let rarities = [
        (RefType::I31, 5),
        (RefType::Struct, 6),
        (RefType::Array, 6),
        (RefType::Func, 6),
        (RefType::Method(SignatureId(0)), 2),
        (RefType::Method(SignatureId(1)), 4),
    ];
    for (to, rarity) in rarities {
        if rng.u8(..rarity) == 0 {
            mix.references.push(Type::Ref(to));
        }
    }
}

/// The first struct and the first array can be given references after they are made. That array can hold those structs.
/// The last array holds numbers.
fn with_fields(mix: &Mix, id: ClassId, is_first: bool, rng: &mut Rng) -> Class {
    let mut class = mix.declared.class(id).clone();
    if let Some(supertype) = mix.declared.class_tree.supertype(id.0) {
        class.fields.clone_from(&mix.declared.class(ClassId(supertype)).fields);
        for field in &mut class.fields {
            if !field.is_mutable && matches!(field.storage, Storage::Value(Type::Ref(_))) {
                field.storage = Storage::Value(mix.draw_subtype(field.storage.ty(), rng));
            }
        }
    }
    let mut added = Vec::new();
    if is_first && class.is_array {
        added.push((Storage::Value(mix.draw_supertype(ClassId(0).into(), rng)), true));
    } else if id.index() + 1 == mix.declared.classes.len() {
        added.push((storage(mix.draw_number(rng), rng), true));
    } else if is_first {
        added.push((Storage::Value(mix.draw_reference_where(Type::is_traced, rng)), true));
    }
    let wanted = match rng.u8(..12) {
        _ if class.is_array => 1 - class.fields.len(),
        0 => rng.usize(..20),
        _ => rng.usize(..5),
    };
    while added.len() < wanted {
        added.push((storage(mix.draw_type(rng), rng), rng.u8(..5) > 0));
    }
    rng.shuffle(&mut added);
    for (storage, is_mutable) in added {
        class.push(format!("f{}", class.fields.len()), storage, is_mutable);
    }
    class
}

/// For that type, or else for a narrow integer.
fn storage(ty: Type, rng: &mut Rng) -> Storage {
    match rng.u8(..10) {
        0 => Storage::I8,
        1 => Storage::I16,
        _ => Storage::Value(ty),
    }
}

pub fn declarations(mix: &Mix) -> String {
    let mut text = String::new();
    for id in mix.classes() {
        let class = mix.declared.class(id);
        let keyword = if class.is_array { "array" } else { "struct" };
        let fields = commas(class.fields.iter().map(|field| field_text(class, field)));
        let supertype = mix.declared.class_tree.supertype(id.0);
        let extends = supertype.map_or(String::new(), |supertype| format!(" extends class{supertype}"));
        text += &format!("{keyword} {}({fields}){extends}\n", class.name);
        text += &format!("global const {}: {}\n", elder(id), Type::from(id));
    }
    for &ty in &mix.references {
        let [first, second] = globals(ty);
        text += &format!("global {first}: {ty}\nglobal {second}: {ty}\n");
        text += &format!("elem {} of {ty} = global {first}, null, global {second}, global {first}\n", segment(ty));
    }
    for Table { name, limits, entries } in &mix.declared.tables {
        text += &format!("table {name} {} max {} of {}\n", limits.min, limits.max.unwrap_or(limits.min), entries.ty());
    }
    text
}

fn field_text(class: &Class, field: &Field) -> String {
    let constness = if field.is_mutable { "" } else { "const " };
    let name = if class.is_array { String::new() } else { format!("{}: ", field.name) };
    match field.storage {
        Storage::I8 => format!("{constness}{name}i8"),
        Storage::I16 => format!("{constness}{name}i16"),
        Storage::Value(ty) => format!("{constness}{name}{ty}"),
    }
}
