//! A few methods of a program, printed as a program of their own.

use super::literal::Name;
use super::{CodePrinter, VERSION, printer};
use crate::{Callee, Code, Declarations, GlobalId, Inst, MethodId, SignatureId, Space, TableId, TagId};
use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

/// Some methods and the items that they refer to. Other methods become stubs, and segments become empty: a slice
/// holds nothing of the program's memory.
///
/// Parsing a slice numbers its items from zero, in the order of these sets.
pub struct Slice<'a> {
    declared: &'a Declarations,
    code: Vec<(MethodId, &'a Code)>,
    pub methods: BTreeSet<MethodId>,
    pub signatures: BTreeSet<SignatureId>,
    pub globals: BTreeSet<GlobalId>,
    pub tables: BTreeSet<TableId>,
    pub tags: BTreeSet<TagId>,
    pub data: BTreeSet<u32>,
    pub elements: BTreeSet<u32>,
}

impl<'a> Slice<'a> {
    /// `also` are methods to declare even if no instruction names them.
    pub fn new(declared: &'a Declarations, code: Vec<(MethodId, &'a Code)>, also: &[MethodId]) -> Slice<'a> {
        let methods = code.iter().map(|&(method, _)| method).chain(also.iter().copied()).collect();
        let (signatures, globals, tables, tags, data, elements) = Default::default();
        let mut slice =
            Slice { declared, code: code.clone(), methods, signatures, globals, tables, tags, data, elements };
        code.iter().flat_map(|(_, code)| &code.insts).for_each(|inst| slice.include(inst));
        slice.methods.extend(code.iter().flat_map(|(_, code)| &code.profile).filter_map(|count| count.of.method()));
        slice.signatures.extend(slice.methods.iter().map(|&method| declared.method(method).signature));
        slice
    }

    fn include(&mut self, inst: &Inst) {
        match *inst {
            Inst::GlobalGet { global, .. } | Inst::GlobalSet { global, .. } => self.globals.extend([global]),
            Inst::Ref { method, .. } => self.methods.extend([method]),
            Inst::Call(ref call) => match call.callee {
                Callee::Direct(method) => self.methods.extend([method]),
                Callee::Indirect { table, signature, .. } => {
                    self.tables.insert(table);
                    self.signatures.insert(signature);
                }
            },
            Inst::Throw(ref throw) => self.tags.extend(throw.tag),
            Inst::Catch(ref catch) => self.tags.extend(catch.tag),
            Inst::Builtin { op, items, .. } => {
                for (space, item) in op.names().iter().zip(items) {
                    match space {
                        Space::Table => self.tables.insert(TableId(item)),
                        Space::Data => self.data.insert(item),
                        Space::Element => self.elements.insert(item),
                    };
                }
            }
            _ => {}
        }
    }
}

impl Display for Slice<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let declared = self.declared;
        writeln!(f, "version {VERSION}")?;
        self.signatures.iter().try_for_each(|&id| printer::signature(f, declared, id))?;
        printer::memory(f, declared)?;
        self.globals.iter().try_for_each(|&id| printer::global(f, declared, id))?;
        self.tables.iter().try_for_each(|&id| printer::table(f, declared, id))?;
        self.tags.iter().try_for_each(|&id| printer::tag(f, declared, id))?;
        self.data.iter().try_for_each(|&id| writeln!(f, "data {}", Name(&declared.data[id as usize])))?;
        self.elements.iter().try_for_each(|&id| writeln!(f, "elem {} =", Name(&declared.elements[id as usize])))?;
        self.methods.iter().try_for_each(|&id| match self.code.iter().find(|(method, _)| *method == id) {
            Some((_, code)) => CodePrinter::new(declared, id, code).fmt(f),
            None if declared.method(id).import.is_some() => printer::import(f, declared, id),
            None => {
                let regs = declared.signature(id).params.clone();
                CodePrinter::new(declared, id, &Code { regs, insts: vec![Inst::Unreachable], ..Code::default() }).fmt(f)
            }
        })
    }
}
