//! Turns a module's type section into classes and signatures.
//!
//! WebAssembly compares types by their structure, and we by their numbers. So entries that the validator finds to be the
//! same type get one number, and the numbers are in the order that `Hierarchy` asks for.

use super::scope::FEATURES;
use crate::{Class, ClassId, Declarations, Error, Hierarchy, IndexSpaces, RefType, Signature, SignatureId, Storage};
use std::collections::{HashMap, HashSet};
use wasmparser::{
    CompositeInnerType, Encoding, FieldType, StorageType, SubType, TypeSectionReader, ValType, Validator,
};

/// The different types of one kind, in the order of the section.
#[derive(Default)]
struct Distinct {
    types: Vec<SubType>,
    supertypes: Vec<Option<u32>>,
}

pub(super) fn read(
    section: TypeSectionReader,
    declared: &mut Declarations,
    spaces: &mut IndexSpaces,
) -> Result<(), Error> {
    let mut validator = Validator::new_with_features(FEATURES);
    validator.version(1, Encoding::Module, &(0..0))?;
    validator.type_section(&section)?;
    let validated = validator.types(0).expect("a module has begun");

    // Until they are numbered, an id in `spaces` is a place in one of these two lists.
    let mut signatures = Distinct::default();
    let mut classes = Distinct::default();
    let mut seen = HashMap::new();
    for group in section {
        for ty in group?.into_types() {
            let identity = validated.core_type_at_in_module(spaces.types.len() as u32);
            let id = *seen.entry(identity).or_insert_with(|| match ty.composite_type.inner {
                CompositeInnerType::Func(_) => RefType::Method(SignatureId(signatures.add(ty, spaces))),
                _ => RefType::Class(ClassId(classes.add(ty, spaces))),
            });
            spaces.types.push(id);
        }
    }

    let (signature_tree, signature_numbers) = Hierarchy::number(&signatures.supertypes);
    let (class_tree, class_numbers) = Hierarchy::number(&classes.supertypes);
    for ty in &mut spaces.types {
        match ty {
            RefType::Method(id) => id.0 = signature_numbers[id.index()],
            RefType::Class(id) => id.0 = class_numbers[id.index()],
            _ => unreachable!("there are only those two"),
        }
    }

    declared.signatures.resize_with(signature_numbers.len(), Signature::default);
    for (ty, number) in signatures.types.iter().zip(signature_numbers) {
        let convert = |types: &[ValType]| types.iter().map(|&ty| spaces.value_type(ty)).collect();
        let ty = ty.unwrap_func();
        declared.signatures[number as usize] =
            Signature { params: convert(ty.params()), results: convert(ty.results()) };
    }
    declared.classes.resize_with(class_numbers.len(), Class::default);
    for (ty, number) in classes.types.iter().zip(class_numbers) {
        declared.classes[number as usize] = class(&ty.composite_type.inner, spaces);
    }
    declared.signature_tree = signature_tree;
    declared.class_tree = class_tree;

    // Two types may look the same to us, as `(i32)` and `(funcref)` do.
    let mut plain = HashSet::new();
    for (number, signature) in (0..).zip(&declared.signatures) {
        if declared.signature_tree.supertype(number).is_some() || !plain.insert(signature) {
            declared.distinct.push(SignatureId(number));
        }
    }
    Ok(())
}

impl Distinct {
    /// Returns its place.
    fn add(&mut self, ty: SubType, spaces: &IndexSpaces) -> u32 {
        let supertype = ty.supertype_idxs.first().and_then(|index| index.as_module_index());
        let place = supertype.and_then(|index| spaces.types[index as usize].item());
        self.supertypes.push(place.map(|(_, place)| place));
        self.types.push(ty);
        self.types.len() as u32 - 1
    }
}

/// It has no names yet.
fn class(ty: &CompositeInnerType, spaces: &IndexSpaces) -> Class {
    let fields: &[FieldType] = match ty {
        CompositeInnerType::Struct(ty) => &ty.fields,
        CompositeInnerType::Array(ty) => std::slice::from_ref(&ty.0),
        CompositeInnerType::Func(_) | CompositeInnerType::Cont(_) => unreachable!("validation refuses stack switching"),
    };
    let mut class = Class { is_array: matches!(ty, CompositeInnerType::Array(_)), ..Class::default() };
    for field in fields {
        let storage = match field.element_type {
            StorageType::I8 => Storage::I8,
            StorageType::I16 => Storage::I16,
            StorageType::Val(ty) => Storage::Value(spaces.value_type(ty)),
        };
        class.push(String::new(), storage, field.mutable);
    }
    class
}
