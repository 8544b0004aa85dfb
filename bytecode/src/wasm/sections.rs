//! Turns the sections of a validated module into declarations.

use super::convert::value_type;
use super::locals::LocalNames;
use super::module::Module;
use super::supplied::{Supplied, Supplier};
use super::{constant, names, scope};
use crate::{
    Data, Declarations, Element, Error, Export, Global, GlobalId, Import, Limits, Method, MethodId, MethodName, Parts,
    Signature, SignatureId, Table, TableId, Tag, TagId, V128, Value,
};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use wasmparser::{
    ConstExpr, DataKind, ElementItems, ElementKind, ExternalKind, FuncType, KnownCustom, MemoryType, Payload, RefType,
    TableType, TagType, TypeRef, ValType,
};

pub(super) fn read(bytes: &Arc<Vec<u8>>, supplier: Supplier) -> Result<(Parts, Module), Error> {
    let mut reader = Reader::default();
    let mut parser = wasmparser::Parser::new(0);
    parser.set_features(scope::FEATURES);
    let mut name_section = None;
    for payload in parser.parse_all(bytes) {
        match payload? {
            Payload::CustomSection(section) => {
                if let KnownCustom::Name(names) = section.as_known() {
                    name_section = Some(names);
                    let start = section.data_offset() as usize;
                    reader.module.local_names = LocalNames::in_section(start..start + section.data().len());
                }
                reader.module.has_dwarf |= section.name() == ".debug_info";
            }
            payload => reader.section(payload, supplier)?,
        }
    }
    let Reader { mut declared, parts, module, .. } = reader;
    let names_methods = names::has_functions(name_section.clone());
    names::assign(&mut declared, &module.indices.tags, name_section);
    if module.has_dwarf && !names_methods {
        names::take_from_dwarf(&mut declared.methods, bytes, &module.bodies);
    }
    Ok((Parts { declarations: Arc::new(declared), ..parts }, module))
}

#[derive(Default)]
struct Reader {
    declared: Declarations,
    parts: Parts,
    module: Module,
    /// References are `i32`s to us, yet `call_indirect` must tell `(i32)` from `(funcref)`: those get two ids.
    signature_ids: HashMap<FuncType, SignatureId>,
    signatures: HashSet<Signature>,
    /// By their two names.
    imported_tags: HashMap<(String, String), (TagId, SignatureId)>,
}

impl Reader {
    fn section(&mut self, payload: Payload, supplier: Supplier) -> Result<(), Error> {
        match payload {
            Payload::TypeSection(types) => {
                for ty in types.into_iter_err_on_gc_types() {
                    let id = self.signature_id(ty?);
                    self.module.indices.types.push(id);
                }
            }
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    self.import(import?, supplier)?;
                }
            }
            Payload::FunctionSection(functions) => {
                for ty in functions {
                    let signature = self.module.indices.types[ty? as usize];
                    self.declared.methods.push(Method { name: MethodName::default(), signature, import: None });
                }
            }
            Payload::TableSection(tables) => {
                for table in tables {
                    self.declared.tables.push(self.table(table?.ty));
                }
            }
            Payload::MemorySection(memories) => {
                for ty in memories {
                    self.declared.memory = Some(memory(ty?)?);
                }
            }
            Payload::TagSection(tags) => {
                for ty in tags {
                    self.add_tag(ty?, "");
                }
            }
            Payload::GlobalSection(globals) => {
                for global in globals {
                    self.declared.globals.push(constant::global(&global?.init_expr, &self.declared.globals)?);
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    self.export(export?);
                }
            }
            Payload::StartSection { func, .. } => self.parts.start = Some(MethodId(func)),
            Payload::ElementSection(elements) => {
                for (index, segment) in elements.into_iter().enumerate() {
                    self.declared.elements.push(format!("elem{index}"));
                    self.parts.elements.push(self.element(segment?)?);
                }
            }
            Payload::DataSection(data) => {
                for (index, segment) in data.into_iter().enumerate() {
                    self.declared.data.push(format!("data{index}"));
                    self.parts.data.push(self.data(segment?)?);
                }
            }
            Payload::CodeSectionEntry(body) => {
                let range = body.range();
                self.module.bodies.push(range.start as usize..range.end as usize);
            }
            _ => {}
        }
        Ok(())
    }

    fn signature_id(&mut self, ty: FuncType) -> SignatureId {
        if let Some(&id) = self.signature_ids.get(&ty) {
            return id;
        }
        let convert = |types: &[ValType]| types.iter().copied().map(value_type).collect();
        let signature = Signature { params: convert(ty.params()), results: convert(ty.results()) };
        let id = SignatureId::new(self.declared.signatures.len());
        if !self.signatures.insert(signature.clone()) {
            self.declared.distinct.push(id);
        }
        self.declared.signatures.push(signature);
        self.signature_ids.insert(ty, id);
        id
    }

    /// A function is linked when the program is run. Anything else becomes the module's own.
    fn import(&mut self, import: wasmparser::Import, supplier: Supplier) -> Result<(), Error> {
        let wasmparser::Import { module, name, ty } = import;
        let incompatible = || Error::new(format!("incompatible import type: `{module}.{name}`"));
        match ty {
            TypeRef::Func(ty) | TypeRef::FuncExact(ty) => {
                let signature = self.module.indices.types[ty as usize];
                let import = Some(Import { module: module.into(), field: name.into() });
                self.declared.methods.push(Method { name: name.into(), signature, import });
                self.module.imports += 1;
            }
            TypeRef::Memory(ty) => {
                let wanted = memory(ty)?;
                self.declared.memory = match supplier(module, name)? {
                    Supplied::Fresh => Some(wanted),
                    Supplied::Memory(limits) if is_within(limits, wanted) => Some(limits),
                    _ => return Err(incompatible()),
                };
            }
            TypeRef::Table(ty) => {
                let mut table = self.table(ty);
                match supplier(module, name)? {
                    Supplied::Fresh => {}
                    Supplied::Table(limits) if !table.opaque && is_within(limits, table.limits) => {
                        table.limits = limits
                    }
                    _ => return Err(incompatible()),
                }
                self.declared.tables.push(table);
            }
            TypeRef::Global(global) => {
                let ty = value_type(global.content_type);
                let is_constant_number = !global.mutable && !global.content_type.is_reference_type();
                let initial = match supplier(module, name)? {
                    Supplied::Fresh => Value::from_bits(ty, 0),
                    Supplied::Constant(value) if is_constant_number && value.ty() == ty => value,
                    _ => return Err(incompatible()),
                };
                self.declared.globals.push(Global { name: name.into(), initial, initial_vector: V128::default() });
            }
            TypeRef::Tag(ty) => {
                let Supplied::Fresh = supplier(module, name)? else { return Err(incompatible()) };
                let signature = self.module.indices.types[ty.func_type_idx as usize];
                let names = (module.to_owned(), name.to_owned());
                match self.imported_tags.get(&names) {
                    Some(&(tag, earlier)) if earlier == signature => self.module.indices.tags.push(tag),
                    Some(_) => return Err(incompatible()),
                    None => {
                        let tag = self.add_tag(ty, name);
                        self.imported_tags.insert(names, (tag, signature));
                    }
                }
            }
        }
        Ok(())
    }

    fn add_tag(&mut self, ty: TagType, name: &str) -> TagId {
        let tag = TagId::new(self.declared.tags.len());
        let signature = self.module.indices.types[ty.func_type_idx as usize];
        let payload = self.declared.signatures[signature.index()].params.clone();
        self.declared.tags.push(Tag { name: name.to_owned(), payload });
        self.module.indices.tags.push(tag);
        tag
    }

    fn export(&mut self, wasmparser::Export { name, kind, index }: wasmparser::Export) {
        let declared = &mut self.declared;
        let (export, own_name) = match kind {
            ExternalKind::Func => (Export::Method(MethodId(index)), declared.methods[index as usize].name.given_mut()),
            ExternalKind::Global => (Export::Global(GlobalId(index)), &mut declared.globals[index as usize].name),
            _ => return,
        };
        if own_name.is_empty() {
            name.clone_into(own_name);
        }
        self.parts.exports.push((name.into(), export));
    }

    fn table(&self, ty: TableType) -> Table {
        Table {
            name: format!("table{}", self.declared.tables.len()),
            limits: limits(ty.initial, ty.maximum),
            opaque: ty.element_type != RefType::FUNCREF,
        }
    }

    fn element(&self, segment: wasmparser::Element) -> Result<Element, Error> {
        let at = match segment.kind {
            ElementKind::Declared => return Ok(Element { at: None, items: Vec::new() }),
            ElementKind::Passive => None,
            ElementKind::Active { table_index, offset_expr } => {
                Some((TableId(table_index.unwrap_or(0)), self.number(&offset_expr)?))
            }
        };
        let mut items = Vec::new();
        match segment.items {
            ElementItems::Functions(functions) => {
                for index in functions {
                    items.push(Some(MethodId(index?)));
                }
            }
            ElementItems::Expressions(_, expressions) => {
                for expression in expressions {
                    items.push(MethodId::from_reference(self.number(&expression?)?));
                }
            }
        }
        Ok(Element { at, items })
    }

    fn data(&self, segment: wasmparser::Data) -> Result<Data, Error> {
        let at = match segment.kind {
            DataKind::Passive => None,
            DataKind::Active { offset_expr, .. } => Some(self.number(&offset_expr)?),
        };
        Ok(Data { at, bytes: segment.data.to_vec() })
    }

    /// An address, an index or a reference.
    fn number(&self, expression: &ConstExpr) -> Result<u32, Error> {
        Ok(constant::evaluate(expression, &self.declared.globals)?.bits() as u32)
    }
}

fn memory(ty: MemoryType) -> Result<Limits, Error> {
    if ty.shared {
        return Err(scope::THREADS.refusal());
    }
    Ok(limits(ty.initial, ty.maximum))
}

fn limits(min: u64, max: Option<u64>) -> Limits {
    Limits { min: min as u32, max: max.map(|max| max as u32) }
}

fn is_within(inner: Limits, outer: Limits) -> bool {
    inner.min >= outer.min && outer.max.is_none_or(|most| inner.max.is_some_and(|max| max <= most))
}
