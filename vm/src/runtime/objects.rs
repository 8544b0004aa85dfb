//! The heap of one VM, and what the runtime keeps beside it.

use super::exception_object::{self, Exception, Numbered};
use super::poison::Poisons;
use crate::handles::Handles;
use crate::tuning::Tuning;
use reprise_abi::heap::{FIRST_FIELD, Header, Kind};
use reprise_bytecode::{Declarations, GlobalId, MethodId, Roots, TableId, TagId, Verified};
use reprise_heap::{Heap, Layout, Layouts, Settings};
use std::collections::HashMap;
use std::io;

#[derive(Default)]
pub struct Objects {
    /// A program without classes gets one only if it ever allocates.
    pub heap: Option<Heap>,
    pub roots: RuntimeRoots,
    /// How much of the heap's allocation the statistics have.
    pub counted_bytes: u64,
}

/// The references that Rust code holds, and what it knows of where the program holds its own.
#[derive(Default)]
pub struct RuntimeRoots {
    /// The exception that is on its way to a `catch`.
    pub in_flight: Option<Exception>,
    pub numbered: Numbered,
    pub handles: Handles,
    /// Those that are traced.
    pub globals: Vec<GlobalId>,
    pub tables: Vec<TableId>,
    pub poisons: Poisons,
    /// For each method that a collection has met in the interpreter.
    registers: HashMap<MethodId, Roots>,
}

impl RuntimeRoots {
    pub fn of_method(&mut self, method: MethodId, code: &Verified) -> &Roots {
        self.registers.entry(method).or_insert_with(|| Roots::new(code))
    }
}

impl Objects {
    pub fn make_heap(&mut self, declared: &Declarations, tuning: &Tuning) -> io::Result<&mut Heap> {
        if self.heap.is_none() {
            let settings = Settings {
                most_bytes: u64::from(tuning.heap) << 20,
                nursery_bytes: tuning.nursery,
                collect_every: tuning.collect_every,
                sees_every_allocation: tuning.count_allocations,
                verify: tuning.verify_heap,
            };
            self.heap = Some(Heap::new(layouts(declared), settings)?);
            let globals = (0..declared.globals.len()).map(GlobalId::new);
            self.roots.globals = globals.filter(|&global| declared.global_type(global).is_traced()).collect();
            let tables = (0..declared.tables.len()).map(TableId::new);
            self.roots.tables =
                tables.filter(|table| declared.tables[table.index()].entries.ty().is_traced()).collect();
        }
        Ok(self.heap())
    }

    /// For one who has an object, and so knows that there is a heap.
    pub fn heap(&mut self) -> &mut Heap {
        self.heap.as_mut().expect("there is a heap, since there is an object")
    }
}

/// The numbers in headers: the classes', then one for the host's values, and then one for each tag.
fn layouts(declared: &Declarations) -> Layouts {
    let mut layouts = Vec::new();
    for (number, class) in (0..).zip(&declared.classes) {
        layouts.push(Layout::of_class(class, number));
    }
    layouts.push(Layout {
        header: external_header(declared),
        fixed_bytes: FIRST_FIELD + size_of::<u64>() as u32,
        references: Vec::new(),
        element_bytes: 0,
        elements_are_references: false,
    });
    for tag in (0..declared.tags.len()).map(TagId::new) {
        layouts.push(exception_object::layout(declared, tag));
    }
    Layouts(layouts)
}

/// Of an object that holds a number of the host's.
pub fn external_header(declared: &Declarations) -> Header {
    Header::new(declared.classes.len() as u32, Kind::External)
}
