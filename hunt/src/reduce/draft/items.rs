//! Drops the methods, globals, tables, tags and segments that nothing refers to, and numbers the rest anew.

use super::method::Line;
use super::program::Draft;
use reprise_bytecode::{Builtin, Callee, Counted, Export, Inst, Space};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Method,
    Global,
    Table,
    Tag,
    Data,
    Element,
}

/// Is shown each place that holds the number of an item.
type Visit<'a> = &'a mut dyn FnMut(Kind, &mut u32);

impl Draft {
    pub fn drop_unused_items(&mut self) {
        self.drop_unused_items_among(0..self.methods.len());
    }

    /// Methods with other numbers than these stay, even if nothing calls them.
    pub fn drop_unused_items_among(&mut self, methods: Range<usize>) {
        let used = self.used_items(methods);
        let is_used = |kind: Kind| {
            let used = &used;
            let mut numbers = 0..;
            move || numbers.next().is_some_and(|number| used.contains(&(kind, number)))
        };
        let declared = &mut self.declarations;
        keep(&mut declared.methods, is_used(Kind::Method));
        keep(&mut self.methods, is_used(Kind::Method));
        keep(&mut declared.globals, is_used(Kind::Global));
        keep(&mut declared.tables, is_used(Kind::Table));
        keep(&mut declared.tags, is_used(Kind::Tag));
        keep(&mut declared.data, is_used(Kind::Data));
        keep(&mut self.data, is_used(Kind::Data));
        keep(&mut declared.elements, is_used(Kind::Element));
        keep(&mut self.elements, is_used(Kind::Element));

        let mut counts: BTreeMap<Kind, u32> = BTreeMap::new();
        let mut numbers = BTreeMap::new();
        for &(kind, old) in &used {
            let count = counts.entry(kind).or_default();
            numbers.insert((kind, old), *count);
            *count += 1;
        }
        let mut renumber = |kind: Kind, number: &mut u32| *number = numbers[&(kind, *number)];
        self.visit_roots(&mut renumber);
        for line in self.lines_mut() {
            visit_line(line, &mut renumber);
        }
        for element in 0..self.elements.len() {
            self.visit_element(element, &mut renumber);
        }
        if self.data.iter().all(|data| data.at.is_none()) && !self.lines_mut().any(|line| uses_memory(&line.inst)) {
            self.declarations.memory = None;
        }
    }

    fn used_items(&mut self, methods: Range<usize>) -> BTreeSet<(Kind, u32)> {
        let mut used = BTreeSet::new();
        let others = (0..self.methods.len()).filter(|method| !methods.contains(method));
        let mut work: Vec<(Kind, u32)> = others.map(|method| (Kind::Method, method as u32)).collect();
        self.visit_roots(&mut |kind, number| work.push((kind, *number)));
        for (number, data) in (0..).zip(&self.data) {
            if data.at.is_some() && !data.bytes.is_empty() {
                work.push((Kind::Data, number));
            }
        }
        while let Some((kind, number)) = work.pop() {
            if !used.insert((kind, number)) {
                continue;
            }
            let mut found = |kind: Kind, number: &mut u32| work.push((kind, *number));
            match kind {
                Kind::Method => {
                    for line in self.methods[number as usize].iter_mut().flat_map(|method| &mut method.lines) {
                        visit_line(line, &mut found);
                    }
                }
                Kind::Element => self.visit_element(number as usize, &mut found),
                Kind::Table => {
                    for (mut index, element) in (0..).zip(&self.elements) {
                        let has_items = element.items.iter().any(Option::is_some);
                        if has_items && element.at.is_some_and(|(table, _)| table.0 == number) {
                            found(Kind::Element, &mut index);
                        }
                    }
                }
                Kind::Global | Kind::Tag | Kind::Data => {}
            }
        }
        used
    }

    fn visit_roots(&mut self, visit: Visit) {
        let compiled = self.setup.body.as_mut().map(|body| &mut body.method);
        for method in [self.entry.as_mut(), self.start.as_mut(), compiled].into_iter().flatten() {
            visit(Kind::Method, &mut method.0);
        }
        for (_, export) in &mut self.exports {
            match export {
                Export::Method(method) => visit(Kind::Method, &mut method.0),
                Export::Global(global) => visit(Kind::Global, &mut global.0),
            }
        }
    }

    fn visit_element(&mut self, element: usize, visit: Visit) {
        let element = &mut self.elements[element];
        if let Some((table, _)) = &mut element.at {
            visit(Kind::Table, &mut table.0);
        }
        for method in element.items.iter_mut().flatten() {
            visit(Kind::Method, &mut method.0);
        }
    }
}

fn keep<T>(items: &mut Vec<T>, mut is_next_used: impl FnMut() -> bool) {
    items.retain(|_| is_next_used());
}

fn visit_line(line: &mut Line, visit: Visit) {
    for (counted, _) in &mut line.counts {
        if let Some(mut method) = counted.method() {
            visit(Kind::Method, &mut method.0);
            *counted = Counted::seen(counted.kind, method.0.into());
        }
    }
    match &mut line.inst {
        Inst::GlobalGet { global, .. } | Inst::GlobalSet { global, .. } => visit(Kind::Global, &mut global.0),
        Inst::Ref { method, .. } => visit(Kind::Method, &mut method.0),
        Inst::Call(call) => match &mut call.callee {
            Callee::Direct(method) => visit(Kind::Method, &mut method.0),
            Callee::Indirect { table, .. } => visit(Kind::Table, &mut table.0),
        },
        Inst::Throw(throw) => throw.tag.iter_mut().for_each(|tag| visit(Kind::Tag, &mut tag.0)),
        Inst::Catch(catch) => catch.tag.iter_mut().for_each(|tag| visit(Kind::Tag, &mut tag.0)),
        Inst::Builtin { op, items, .. } => {
            for (space, item) in op.names().iter().zip(items) {
                let kind = match space {
                    Space::Table => Kind::Table,
                    Space::Data => Kind::Data,
                    Space::Element => Kind::Element,
                    Space::Method | Space::Signature | Space::Global | Space::Tag => continue,
                };
                visit(kind, item);
            }
        }
        Inst::Move { .. } | Inst::Unary { .. } | Inst::Binary { .. } | Inst::Vector { .. } | Inst::Select { .. } => {}
        Inst::Load { .. } | Inst::Store { .. } | Inst::Ret { .. } | Inst::Unreachable => {}
        Inst::Br { .. } | Inst::BrIf { .. } | Inst::BrTable { .. } => {}
    }
}

fn uses_memory(inst: &Inst) -> bool {
    use Builtin::{MemoryCopy, MemoryFill, MemoryGrow, MemoryInit, MemorySize};
    matches!(
        inst,
        Inst::Load { .. }
            | Inst::Store { .. }
            | Inst::Builtin { op: MemorySize | MemoryGrow | MemoryCopy | MemoryFill | MemoryInit, .. }
    )
}
