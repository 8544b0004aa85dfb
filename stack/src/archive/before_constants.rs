//! The program's record in layout 5, in which no global was `const`, and what it is in today's terms.

use super::records::ProgramRecord;
use reprise_bytecode::{
    Class, Declarations, Global, Hierarchy, IndexSpaces, Limits, Method, Segment, Signature, SignatureId, Table, Tag,
    V128, Value,
};
use reprise_jit::Numbering;
use serde::Deserialize;
use std::borrow::Cow;

#[derive(Deserialize)]
pub struct OldGlobal {
    name: String,
    initial: Value,
    initial_vector: V128,
}

impl From<OldGlobal> for Global {
    fn from(OldGlobal { name, initial, initial_vector }: OldGlobal) -> Global {
        Global { name, initial, initial_vector, is_const: false }
    }
}

/// Its declarations come first, field by field.
#[derive(Deserialize)]
pub struct FifthProgramRecord {
    signatures: Vec<Signature>,
    distinct: Vec<SignatureId>,
    methods: Vec<Method>,
    globals: Vec<OldGlobal>,
    tables: Vec<Table>,
    tags: Vec<Tag>,
    memory: Option<Limits>,
    data: Vec<String>,
    elements: Vec<Segment>,
    classes: Vec<Class>,
    class_tree: Hierarchy,
    signature_tree: Hierarchy,
    has_late_names: bool,
    index_spaces: Option<IndexSpaces>,
    numbering: Option<Numbering>,
    target: String,
}

impl From<FifthProgramRecord> for ProgramRecord<'_> {
    fn from(old: FifthProgramRecord) -> Self {
        let declarations = Declarations {
            signatures: old.signatures,
            distinct: old.distinct,
            methods: old.methods,
            globals: old.globals.into_iter().map(Global::from).collect(),
            tables: old.tables,
            tags: old.tags,
            memory: old.memory,
            data: old.data,
            elements: old.elements,
            classes: old.classes,
            class_tree: old.class_tree,
            signature_tree: old.signature_tree,
        };
        ProgramRecord {
            declarations: Cow::Owned(declarations),
            has_late_names: old.has_late_names,
            index_spaces: old.index_spaces.map(Cow::Owned),
            numbering: old.numbering.map(Cow::Owned),
            target: old.target,
        }
    }
}
