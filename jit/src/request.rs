//! All that can influence a compilation.

use crate::arch::Target;
use crate::fault::{Fault, Injector, Miscompile};
use crate::snapshot::Snapshot;
use reprise_abi::Level;
use reprise_abi::heap::{Header, Range, TypeTest};
use reprise_bytecode::profile::positional;
use reprise_bytecode::{
    Bci, ClassId, Count, Declarations, FrozenProfile, GlobalId, MethodId, RefType, SignatureId, Space, TableId, TagId,
    Verified, limits,
};
use reprise_ir::{Input, Oversized};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct Request {
    pub declarations: Arc<Declarations>,
    pub numbering: Option<Arc<Numbering>>,
    /// The method to compile, then those that it may inline. [`crate::gather`] finds those.
    pub units: Vec<Unit>,
    /// The callees that have no unit because they are too large.
    pub oversized: Vec<Oversized>,
    pub level: Level,
    /// The loop header that an OSR body starts at.
    pub osr: Option<Bci>,
    /// Whether hooks may be attached while the code runs.
    pub hooks: bool,
    pub options: Snapshot,
    pub target: Target,
}

/// One method, as it was when the request was made.
#[derive(Clone, Debug)]
pub struct Unit {
    pub method: MethodId,
    pub code: Arc<Verified>,
    pub profile: FrozenProfile,
    pub marks: Marks,
}

/// What the user asked for in one method.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Marks {
    /// Whether it reports its entry and exit.
    pub traced: bool,
    pub faults: Vec<Fault>,
    pub miscompile: Option<Miscompile>,
}

/// For declarations that are only a slice of a program: the index that each item has in the whole program.
/// Code depends on those indices, since they place the item in the context.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Numbering {
    pub methods: Vec<u32>,
    pub signatures: Vec<u32>,
    pub globals: Vec<u32>,
    pub tables: Vec<u32>,
    pub tags: Vec<u32>,
    pub data: Vec<u32>,
    pub elements: Vec<u32>,
    pub classes: Vec<u32>,
}

impl Unit {
    pub(crate) fn for_ir(&self) -> reprise_ir::Unit {
        let Unit { method, code, profile, marks } = self;
        reprise_ir::Unit { method: *method, code: code.clone(), profile: profile.clone(), traced: marks.traced }
    }
}

impl Request {
    pub fn root(&self) -> &Unit {
        &self.units[0]
    }

    /// Whether the baseline compiler makes its body.
    pub fn is_baseline(&self) -> bool {
        self.level == Level::Profiling
    }

    pub fn unit(&self, method: MethodId) -> Option<&Unit> {
        self.units.iter().find(|unit| unit.method == method)
    }

    /// The name of the method to compile, as people are shown it.
    pub fn name(&self) -> Cow<'_, str> {
        self.declarations.display_name(self.root().method)
    }

    /// How many of the method's own instructions its profile has seen run.
    pub fn instructions_profiled(&self) -> u64 {
        reprise_ir::Method::new(self.root().for_ir()).work() as u64
    }

    /// The part of it that the passes may know.
    pub(crate) fn input(&self) -> Input<'_> {
        Input {
            declarations: &self.declarations,
            units: self.units.iter().map(Unit::for_ir).collect(),
            oversized: &self.oversized,
            level: self.level,
            osr: self.osr,
            hooks: self.hooks,
            options: &self.options.passes,
        }
    }

    /// The part of it that the passes must not know.
    pub(crate) fn injector(&self) -> Injector<'_> {
        let mut injector = Injector::new(self.root().method, self.level);
        for Unit { method, code, marks, .. } in &self.units {
            for fault in &marks.faults {
                injector.add_crash(fault, *method, code);
            }
            if let Some(how) = marks.miscompile {
                injector.add_miscompile(how, *method, &self.declarations.method(*method).name, code);
            }
        }
        injector
    }

    /// The methods and classes that the profiles name.
    pub fn profiled_items(&self) -> Vec<(Space, u32)> {
        self.units.iter().flat_map(|unit| unit.profile.iter()).filter_map(|count| count.of.item()).collect()
    }

    /// Checks what a request that was read from outside could get wrong.
    pub fn check(&self) -> Result<(), &'static str> {
        if !self.target.architecture.is_built() {
            return Err("it is for another CPU, which takes the feature `cli`");
        }
        let root = self.units.first().ok_or("it has no method")?;
        for unit in &self.units {
            let fits = |count: &Count| count.fits(&unit.code.insts, &self.declarations);
            if !unit.profile.iter().all(fits) {
                return Err("a profile does not fit its method");
            }
        }
        if let Some(numbering) = &self.numbering
            && !numbering.fits(&self.declarations)
        {
            return Err("the numbering does not fit the bytecode");
        }
        if let Some(header) = self.osr
            && !root.code.insts.iter().any(|inst| inst.targets().contains(&header))
        {
            return Err("the OSR entry is no branch target");
        }
        Ok(())
    }

    /// Whether the code takes the context pointer to be [`reprise_abi::FIXED_CONTEXT`].
    pub(crate) fn has_fixed_context(&self) -> bool {
        self.options.backend.fixed_context && self.target.architecture.isa().has_wide_displacements
    }

    /// The id that the running program knows this method by.
    pub fn method_number(&self, method: MethodId) -> MethodId {
        MethodId(self.item_number(Space::Method, method.0))
    }

    /// The numbers of a signature and of its subtypes.
    pub(crate) fn signature_numbers(&self, signature: SignatureId) -> Range {
        let (first, last) = self.declarations.signature_tree.subtypes(signature.0).into_inner();
        Range::of(self.item_number(Space::Signature, first)..=self.item_number(Space::Signature, last))
    }

    pub(crate) fn header(&self, class: ClassId) -> Header {
        Header::of(self.declarations.class(class), self.item_number(Space::Class, class.0))
    }

    pub(crate) fn type_test(&self, ty: RefType) -> TypeTest {
        TypeTest::of(ty, &self.declarations, |space, index| self.item_number(space, index))
    }

    pub(crate) fn global_number(&self, global: GlobalId) -> GlobalId {
        GlobalId(self.item_number(Space::Global, global.0))
    }

    pub(crate) fn table_number(&self, table: TableId) -> TableId {
        TableId(self.item_number(Space::Table, table.0))
    }

    pub(crate) fn tag_number(&self, tag: TagId) -> u32 {
        self.item_number(Space::Tag, tag.0)
    }

    pub(crate) fn item_number(&self, space: Space, index: u32) -> u32 {
        match &self.numbering {
            Some(numbering) => numbering.of(space)[index as usize],
            None => index,
        }
    }

    /// Gives a unit the profile that an old dump or core has as bare numbers.
    pub fn read_positional_profile(&mut self, unit: usize, numbers: &[u32], has_misses: bool) -> Result<(), String> {
        let insts = &self.units[unit].code.insts;
        let profile = positional::read(numbers, insts, has_misses, |reference| self.referenced_method(reference));
        self.units[unit].profile = profile.ok_or("a profile does not fit its method")?;
        Ok(())
    }

    /// The method that the running program refers to by `reference`.
    pub fn referenced_method(&self, reference: u32) -> Option<MethodId> {
        let number = MethodId::from_reference(reference)?;
        match &self.numbering {
            Some(numbering) => numbering.methods.iter().position(|&other| other == number.0).map(MethodId::new),
            None => (number.index() < self.declarations.methods.len()).then_some(number),
        }
    }
}

impl Numbering {
    pub fn of(&self, space: Space) -> &[u32] {
        match space {
            Space::Method => &self.methods,
            Space::Signature => &self.signatures,
            Space::Global => &self.globals,
            Space::Table => &self.tables,
            Space::Tag => &self.tags,
            Space::Data => &self.data,
            Space::Element => &self.elements,
            Space::Class => &self.classes,
        }
    }

    /// Whether it has a number for each item, and each number has its place in the context.
    fn fits(&self, declared: &Declarations) -> bool {
        let fits = |numbers: &[u32], items: usize, limit: usize| {
            numbers.len() == items && numbers.iter().all(|&number| (number as usize) < limit)
        };
        fits(&self.methods, declared.methods.len(), limits::METHODS)
            && fits(&self.signatures, declared.signatures.len(), usize::MAX)
            && fits(&self.globals, declared.globals.len(), limits::GLOBALS)
            && fits(&self.tables, declared.tables.len(), limits::TABLES)
            && fits(&self.tags, declared.tags.len(), limits::TAGS)
            && fits(&self.data, declared.data.len(), usize::MAX)
            && fits(&self.elements, declared.elements.len(), usize::MAX)
            && fits(&self.classes, declared.classes.len(), limits::CLASSES)
    }
}
