//! Turns the sections of a validated module into declarations.

use super::locals::LocalNames;
use super::module::Module;
use super::setup::Setup;
use super::supplied::{Supplied, Supplier};
use super::{constant, names, scope, types};
use crate::{
    Data, Declarations, Element, Entries, Entry, Error, Export, Global, GlobalId, Import, Limits, Method, MethodId,
    MethodName, Parts, References, Segment, SignatureId, Table, TableId, Tag, TagId, Type, Value,
};
use std::collections::HashMap;
use std::sync::Arc;
use wasmparser::{
    ConstExpr, DataKind, ElementItems, ElementKind, ExternalKind, KnownCustom, MemoryType, Operator, Payload, RefType,
    TableInit, TableType, TagType, TypeRef,
};

pub(super) fn read(bytes: &Arc<Vec<u8>>, references: References, supplier: Supplier) -> Result<(Parts, Module), Error> {
    let mut reader = Reader::default();
    reader.module.indices.references = references;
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
    let Reader { mut declared, mut parts, mut module, setup, .. } = reader;
    let names_methods = names::has_functions(name_section.clone());
    names::assign(&mut declared, &module.indices, name_section);
    if module.has_dwarf && !names_methods {
        names::take_from_dwarf(&mut declared.methods, bytes, &module.bodies);
    }
    module.setup = setup.finish(&mut declared, &mut parts, &module.indices)?;
    Ok((Parts { declarations: Arc::new(declared), ..parts }, module))
}

#[derive(Default)]
struct Reader<'a> {
    declared: Declarations,
    parts: Parts,
    module: Module,
    setup: Setup<'a>,
    /// By their two names.
    imported_tags: HashMap<(String, String), (TagId, SignatureId)>,
}

impl<'a> Reader<'a> {
    fn section(&mut self, payload: Payload<'a>, supplier: Supplier) -> Result<(), Error> {
        match payload {
            Payload::TypeSection(section) => types::read(section, &mut self.declared, &mut self.module.indices)?,
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    self.import(import?, supplier)?;
                }
            }
            Payload::FunctionSection(functions) => {
                for ty in functions {
                    let signature = self.module.indices.signature(ty?);
                    self.declared.methods.push(Method { name: MethodName::default(), signature, import: None });
                }
            }
            Payload::TableSection(tables) => {
                for table in tables {
                    let wasmparser::Table { ty, init } = table?;
                    if let TableInit::Expr(expression) = init {
                        self.setup.tables.push((TableId::new(self.declared.tables.len()), expression));
                    }
                    self.declared.tables.push(self.table(ty));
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
                    let wasmparser::Global { ty, init_expr } = global?;
                    let id = self.add_global(self.module.indices.value_type(ty.content_type), init_expr)?;
                    self.declared.globals[id.index()].is_const = !ty.mutable;
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    self.export(export?);
                }
            }
            Payload::StartSection { func, .. } => self.parts.start = Some(MethodId(func)),
            Payload::ElementSection(elements) => {
                for segment in elements {
                    self.add_element(segment?)?;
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

    /// A reference is null until the setup method has run.
    fn add_global(&mut self, ty: Type, expression: ConstExpr<'a>) -> Result<GlobalId, Error> {
        let id = GlobalId::new(self.declared.globals.len());
        if !matches!(ty, Type::Ref(_)) {
            self.declared.globals.push(constant::global(&expression, &self.declared.globals)?);
            return Ok(id);
        }
        let initial = Value::from_bits(ty, 0);
        self.declared.globals.push(Global::new(String::new(), initial));
        if !matches!(only_operator(&expression)?, Some(Operator::RefNull { .. })) {
            self.setup.globals.push((id, expression));
        }
        Ok(id)
    }

    /// A function is linked when the program is run. Anything else becomes the module's own.
    fn import(&mut self, import: wasmparser::Import, supplier: Supplier) -> Result<(), Error> {
        let wasmparser::Import { module, name, ty } = import;
        let incompatible = || Error::new(format!("incompatible import type: `{module}.{name}`"));
        match ty {
            TypeRef::Func(ty) | TypeRef::FuncExact(ty) => {
                let signature = self.module.indices.signature(ty);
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
                    Supplied::Table(limits) if table.entries.are_methods() && is_within(limits, table.limits) => {
                        table.limits = limits
                    }
                    _ => return Err(incompatible()),
                }
                self.declared.tables.push(table);
            }
            TypeRef::Global(global) => {
                let ty = self.module.indices.value_type(global.content_type);
                let is_constant_number = !global.mutable && !global.content_type.is_reference_type();
                let initial = match supplier(module, name)? {
                    Supplied::Fresh => Value::from_bits(ty, 0),
                    Supplied::Constant(value) if is_constant_number && value.ty() == ty => value,
                    _ => return Err(incompatible()),
                };
                self.declared.globals.push(Global::new(name.into(), initial));
            }
            TypeRef::Tag(ty) => {
                let Supplied::Fresh = supplier(module, name)? else { return Err(incompatible()) };
                let signature = self.module.indices.signature(ty.func_type_idx);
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
        let signature = self.module.indices.signature(ty.func_type_idx);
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
        let entries = match self.module.indices.reference_to(ty.element_type.heap_type()) {
            Type::Ref(to) => Entries::References(to),
            _ if ty.element_type == RefType::FUNCREF => Entries::Methods,
            _ => Entries::Opaque,
        };
        Table { name: format!("table{}", self.declared.tables.len()), limits: limits(ty.initial, ty.maximum), entries }
    }

    fn add_element(&mut self, segment: wasmparser::Element<'a>) -> Result<(), Error> {
        let mut element = Element { at: None, items: Vec::new() };
        if let ElementKind::Active { table_index, offset_expr } = &segment.kind {
            element.at = Some((TableId(table_index.unwrap_or(0)), self.number(offset_expr)?));
        }
        let mut entry = self.module.indices.reference_to(RefType::FUNCREF.heap_type());
        match segment.items {
            ElementItems::Functions(functions) => {
                for index in functions {
                    element.items.push(Entry::Method(MethodId(index?)));
                }
            }
            ElementItems::Expressions(ty, expressions) => {
                entry = self.module.indices.reference_to(ty.heap_type());
                for expression in expressions {
                    element.items.push(self.entry(entry, expression?)?);
                }
            }
        }
        if let ElementKind::Declared = segment.kind {
            element.items.clear();
        }
        self.declared.elements.push(Segment { name: format!("elem{}", self.parts.elements.len()), entry });
        self.parts.elements.push(element);
        Ok(())
    }

    /// An object waits for its segment in a global of its own.
    fn entry(&mut self, ty: Type, expression: ConstExpr<'a>) -> Result<Entry, Error> {
        if ty == Type::I32 {
            return Ok(MethodId::from_reference(self.number(&expression)?).into());
        }
        Ok(match only_operator(&expression)? {
            Some(Operator::RefNull { .. }) => Entry::Null,
            Some(Operator::RefFunc { function_index }) => Entry::Method(MethodId(function_index)),
            _ => Entry::Global(self.add_global(ty, expression)?),
        })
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

fn only_operator<'a>(expression: &ConstExpr<'a>) -> Result<Option<Operator<'a>>, Error> {
    let mut operators = expression.get_operators_reader();
    let first = operators.read()?;
    Ok(if operators.is_end_then_eof() { Some(first) } else { None })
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
