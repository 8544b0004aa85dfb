//! The program's record up to layout 4, which knew no references, and what it is in today's terms.

use super::before_constants::OldGlobal;
use super::records::ProgramRecord;
use reprise_bytecode::{
    Declarations, Entries, IndexSpaces, Limits, Method, RefType, References, Segment, Signature, SignatureId, Table,
    Tag, TagId, Type,
};
use reprise_jit::Numbering;
use serde::Deserialize;
use std::borrow::Cow;

#[derive(Deserialize)]
pub struct OldProgramRecord {
    declarations: OldDeclarations,
    has_late_names: bool,
    index_spaces: Option<(Vec<SignatureId>, Vec<TagId>)>,
    numbering: Option<[Vec<u32>; 7]>,
    target: String,
}

#[derive(Deserialize)]
struct OldDeclarations {
    signatures: Vec<Signature>,
    distinct: Vec<SignatureId>,
    methods: Vec<Method>,
    globals: Vec<OldGlobal>,
    tables: Vec<OldTable>,
    tags: Vec<Tag>,
    memory: Option<Limits>,
    data: Vec<String>,
    elements: Vec<String>,
}

#[derive(Deserialize)]
struct OldTable {
    name: String,
    limits: Limits,
    opaque: bool,
}

impl From<OldProgramRecord> for ProgramRecord<'_> {
    fn from(old: OldProgramRecord) -> Self {
        let index_spaces = old.index_spaces.map(|(signatures, tags)| IndexSpaces {
            types: signatures.into_iter().map(RefType::Method).collect(),
            tags,
            references: References::None,
        });
        let numbering = old.numbering.map(|[methods, signatures, globals, tables, tags, data, elements]| Numbering {
            methods,
            signatures,
            globals,
            tables,
            tags,
            data,
            elements,
            classes: Vec::new(),
        });
        ProgramRecord {
            declarations: Cow::Owned(old.declarations.into()),
            has_late_names: old.has_late_names,
            index_spaces: index_spaces.map(Cow::Owned),
            numbering: numbering.map(Cow::Owned),
            target: old.target,
        }
    }
}

impl From<OldDeclarations> for Declarations {
    fn from(old: OldDeclarations) -> Declarations {
        let OldDeclarations { signatures, distinct, methods, globals, tables, tags, memory, data, elements } = old;
        let tables = tables.into_iter().map(Table::from).collect();
        let elements = elements.into_iter().map(|name| Segment { name, entry: Type::I32 }).collect();
        Declarations {
            signatures,
            distinct,
            methods,
            globals: globals.into_iter().map(OldGlobal::into).collect(),
            tables,
            tags,
            memory,
            data,
            elements,
            ..Declarations::default()
        }
    }
}

impl From<OldTable> for Table {
    fn from(OldTable { name, limits, opaque }: OldTable) -> Table {
        Table { name, limits, entries: if opaque { Entries::Opaque } else { Entries::Methods } }
    }
}
