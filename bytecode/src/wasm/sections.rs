//! Turns the sections of a validated module into declarations.

use super::{Module, unsupported, validate, value_type};
use crate::{
    Data, Declarations, Element, Error, Export, Global, GlobalId, Import, Limits, Method, MethodId, Parts, Signature,
    SignatureId, Table, TableId, Value,
};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use wasmparser::{
    ConstExpr, DataKind, ElementItems, ElementKind, ExternalKind, KnownCustom, Name, NameMap, Operator, Payload,
    RefType, TypeRef, ValType,
};

pub(super) fn read(bytes: &[u8]) -> Result<(Parts, Module), Error> {
    let mut reader = Reader::default();
    let mut parser = wasmparser::Parser::new(0);
    parser.set_features(validate::FEATURES);
    let mut name_section = None;
    for payload in parser.parse_all(bytes) {
        match payload? {
            Payload::CustomSection(section) => {
                if let KnownCustom::Name(names) = section.as_known() {
                    name_section = Some(names);
                }
            }
            payload => reader.section(payload)?,
        }
    }
    let Reader { mut declared, parts, module, .. } = reader;
    // The specification lets no error in a custom section make a module invalid.
    for names in name_section.into_iter().flatten().map_while(Result::ok) {
        match names {
            Name::Function(map) => rename(&mut declared.methods, map, |method| &mut method.name),
            Name::Global(map) => rename(&mut declared.globals, map, |global| &mut global.name),
            _ => {}
        }
    }
    make_unique(declared.methods.iter_mut().map(|method| &mut method.name), "func");
    make_unique(declared.globals.iter_mut().map(|global| &mut global.name), "global");
    Ok((Parts { declarations: Arc::new(declared), ..parts }, module))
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

#[derive(Default)]
struct Reader {
    declared: Declarations,
    parts: Parts,
    module: Module,
    /// References are `i32`s to us, yet `call_indirect` must tell `(i32)` from `(funcref)`: those get two ids.
    signature_ids: HashMap<wasmparser::FuncType, SignatureId>,
    signatures: HashSet<Signature>,
}

impl Reader {
    fn section(&mut self, payload: Payload) -> Result<(), Error> {
        let Reader { declared, parts, module, .. } = self;
        match payload {
            Payload::TypeSection(types) => {
                for ty in types.into_iter_err_on_gc_types() {
                    let ty = ty?;
                    let convert = |types: &[ValType]| types.iter().copied().map(value_type).collect();
                    let signature = Signature { params: convert(ty.params()), results: convert(ty.results()) };
                    module.types.push(*self.signature_ids.entry(ty).or_insert_with(|| {
                        let id = SignatureId::new(declared.signatures.len());
                        if !self.signatures.insert(signature.clone()) {
                            declared.distinct.push(id);
                        }
                        declared.signatures.push(signature);
                        id
                    }));
                }
            }
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    let wasmparser::Import { module: from, name, ty } = import?;
                    let signature = match ty {
                        TypeRef::Func(ty) | TypeRef::FuncExact(ty) => module.types[ty as usize],
                        TypeRef::Memory(_) => return Err(unsupported(&format!("imported memories ({from}.{name})"))),
                        TypeRef::Table(_) => return Err(unsupported(&format!("imported tables ({from}.{name})"))),
                        TypeRef::Global(_) => return Err(unsupported(&format!("imported globals ({from}.{name})"))),
                        TypeRef::Tag(_) => return Err(unsupported("exceptions")),
                    };
                    let import = Some(Import { module: from.into(), field: name.into() });
                    declared.methods.push(Method { name: name.into(), signature, import });
                    module.imports += 1;
                }
            }
            Payload::FunctionSection(functions) => {
                for ty in functions {
                    declared.methods.push(Method {
                        name: String::new(),
                        signature: module.types[ty? as usize],
                        import: None,
                    });
                }
            }
            Payload::TableSection(tables) => {
                for (index, table) in tables.into_iter().enumerate() {
                    let ty = table?.ty;
                    let (limits, opaque) = (limits(ty.initial, ty.maximum), ty.element_type != RefType::FUNCREF);
                    declared.tables.push(Table { name: format!("table{index}"), limits, opaque });
                }
            }
            Payload::MemorySection(memories) => {
                declared.memory = memories.into_iter().next().transpose()?.map(|ty| limits(ty.initial, ty.maximum));
            }
            Payload::GlobalSection(globals) => {
                for global in globals {
                    declared.globals.push(Global { name: String::new(), initial: constant(&global?.init_expr)? });
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    let wasmparser::Export { name, kind, index } = export?;
                    let (export, unnamed) = match kind {
                        ExternalKind::Func => {
                            (Export::Method(MethodId(index)), &mut declared.methods[index as usize].name)
                        }
                        ExternalKind::Global => {
                            (Export::Global(GlobalId(index)), &mut declared.globals[index as usize].name)
                        }
                        _ => continue,
                    };
                    if unnamed.is_empty() {
                        name.clone_into(unnamed);
                    }
                    parts.exports.push((name.into(), export));
                }
            }
            Payload::StartSection { func, .. } => parts.start = Some(MethodId(func)),
            Payload::ElementSection(elements) => {
                for (index, segment) in elements.into_iter().enumerate() {
                    declared.elements.push(format!("elem{index}"));
                    parts.elements.push(element(segment?)?);
                }
            }
            Payload::DataSection(data) => {
                for (index, segment) in data.into_iter().enumerate() {
                    let segment = segment?;
                    let at = match segment.kind {
                        DataKind::Passive => None,
                        DataKind::Active { offset_expr, .. } => Some(constant(&offset_expr)?.bits() as u32),
                    };
                    declared.data.push(format!("data{index}"));
                    parts.data.push(Data { at, bytes: segment.data.to_vec() });
                }
            }
            Payload::CodeSectionEntry(body) => {
                module.bodies.push(body.range().start as usize..body.range().end as usize)
            }
            _ => {}
        }
        Ok(())
    }
}

fn limits(min: u64, max: Option<u64>) -> Limits {
    Limits { min: min as u32, max: max.map(|max| max as u32) }
}

fn element(segment: wasmparser::Element) -> Result<Element, Error> {
    let at = match segment.kind {
        ElementKind::Declared => return Ok(Element { at: None, items: Vec::new() }),
        ElementKind::Passive => None,
        ElementKind::Active { table_index, offset_expr } => {
            Some((TableId(table_index.unwrap_or(0)), constant(&offset_expr)?.bits() as u32))
        }
    };
    let items: Result<Vec<Option<MethodId>>, Error> = match segment.items {
        ElementItems::Functions(functions) => functions.into_iter().map(|index| Ok(Some(MethodId(index?)))).collect(),
        ElementItems::Expressions(_, expressions) => {
            expressions.into_iter().map(|item| Ok(MethodId::from_reference(constant(&item?)?.bits() as u32))).collect()
        }
    };
    Ok(Element { at, items: items? })
}

fn constant(expression: &ConstExpr) -> Result<Value, Error> {
    match expression.get_operators_reader().read()? {
        Operator::RefFunc { function_index } => Ok((MethodId(function_index).reference() as i32).into()),
        operator => super::translate::constant(&operator).ok_or_else(|| unsupported("extended constant expressions")),
    }
}
