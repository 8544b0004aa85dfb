//! All that can influence a compilation.

use crate::fault::{Fault, Miscompile};
use crate::{Snapshot, Target, plan};
use reprise_abi::{Level, ProfileLayout};
use reprise_bytecode::{Bci, Callee, Declarations, GlobalId, Inst, MethodId, SignatureId, Space, TableId, Verified};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct Request {
    pub declarations: Arc<Declarations>,
    pub numbering: Option<Arc<Numbering>>,
    /// The method to compile, then those that it may inline.
    pub units: Vec<Unit>,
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
    /// A frozen copy of its counters, laid out by [`ProfileLayout`]. Empty if there is no profile.
    pub profile: Arc<[u32]>,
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
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Numbering {
    pub methods: Vec<u32>,
    pub signatures: Vec<u32>,
    pub globals: Vec<u32>,
    pub tables: Vec<u32>,
    pub data: Vec<u32>,
    pub elements: Vec<u32>,
}

impl Request {
    pub fn root(&self) -> &Unit {
        &self.units[0]
    }

    /// The name of the method to compile, as people are shown it.
    pub fn name(&self) -> std::borrow::Cow<'_, str> {
        self.declarations.display_name(self.root().method)
    }

    /// Adds the units that a compilation of this request will ask for. `source` gives a method's present state.
    pub fn gather(&mut self, source: &dyn Fn(MethodId) -> Option<Unit>) {
        if self.level == Level::Hot && self.check_size().is_ok() {
            self.units = plan::units_consulted(self, source);
        }
    }

    /// The methods that the profiles name as targets of indirect calls.
    pub fn profiled_targets(&self) -> Vec<MethodId> {
        let mut targets = Vec::new();
        for unit in self.units.iter().filter(|unit| !unit.profile.is_empty()) {
            let layout = ProfileLayout::new(&unit.code);
            for (bci, inst) in (0..).zip(&unit.code.insts) {
                if matches!(inst, Inst::Call(call) if matches!(call.callee, Callee::Indirect { .. })) {
                    let references = unit.profile.get(layout.range(bci)).unwrap_or_default().iter().step_by(2);
                    targets.extend(references.filter_map(|&reference| self.referenced_method(reference)));
                }
            }
        }
        targets
    }

    /// Checks what a request that was read from outside could get wrong.
    pub fn check(&self) -> Result<(), &'static str> {
        let declared = &self.declarations;
        let root = self.units.first().ok_or("it has no method")?;
        let fits =
            |unit: &Unit| unit.profile.is_empty() || unit.profile.len() == ProfileLayout::new(&unit.code).counters();
        let counts =
            |n: &Numbering| [&n.methods, &n.signatures, &n.globals, &n.tables, &n.data, &n.elements].map(Vec::len);
        let Declarations { methods, signatures, globals, tables, data, elements, .. } = &**declared;
        let expected = [methods.len(), signatures.len(), globals.len(), tables.len(), data.len(), elements.len()];
        let in_range = |n: &Numbering| {
            use reprise_bytecode::limits::{GLOBALS, METHODS, TABLES};
            [(&n.methods, METHODS), (&n.globals, GLOBALS), (&n.tables, TABLES)]
                .iter()
                .all(|(numbers, limit)| numbers.iter().all(|&number| (number as usize) < *limit))
        };
        if !self.units.iter().all(fits) {
            Err("a profile does not fit its method")
        } else if self.numbering.as_deref().is_some_and(|n| counts(n) != expected || !in_range(n)) {
            Err("the numbering does not fit the bytecode")
        } else if self.osr.is_some_and(|bci| !root.code.insts.iter().any(|inst| inst.targets().contains(&bci))) {
            Err("the OSR entry is no branch target")
        } else {
            Ok(())
        }
    }

    /// Liveness, here and in Cranelift, takes memory in proportion to blocks times registers.
    pub(crate) fn check_size(&self) -> Result<(), crate::Error> {
        const MOST: usize = 1 << 27;
        let code = &self.root().code;
        let blocks = code.insts.iter().filter(|inst| inst.ends_block()).count();
        if blocks * code.regs.len() > MOST { Err(crate::Error::TooLarge) } else { Ok(()) }
    }

    fn number(&self, index: u32, list: fn(&Numbering) -> &[u32]) -> u32 {
        self.numbering.as_deref().map_or(index, |numbering| list(numbering)[index as usize])
    }

    /// The id that the running program knows this method by.
    pub fn method_number(&self, method: MethodId) -> MethodId {
        MethodId(self.number(method.0, |numbering| &numbering.methods))
    }

    pub(crate) fn signature_number(&self, signature: SignatureId) -> u32 {
        self.number(signature.0, |numbering| &numbering.signatures)
    }

    pub(crate) fn global_number(&self, global: GlobalId) -> GlobalId {
        GlobalId(self.number(global.0, |numbering| &numbering.globals))
    }

    pub(crate) fn table_number(&self, table: TableId) -> TableId {
        TableId(self.item_number(Space::Table, table.0))
    }

    pub(crate) fn item_number(&self, space: Space, index: u32) -> u32 {
        match space {
            Space::Table => self.number(index, |numbering| &numbering.tables),
            Space::Data => self.number(index, |numbering| &numbering.data),
            Space::Element => self.number(index, |numbering| &numbering.elements),
        }
    }

    /// The method that the running program refers to by `reference`.
    pub(crate) fn referenced_method(&self, reference: u32) -> Option<MethodId> {
        let number = MethodId::from_reference(reference)?;
        match &self.numbering {
            Some(numbering) => numbering.methods.iter().position(|&other| other == number.0).map(MethodId::new),
            None => (number.index() < self.declarations.methods.len()).then_some(number),
        }
    }
}
