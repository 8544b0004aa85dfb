//! Drops the items that nothing refers to, and numbers the rest anew.

use super::case::{TestCase, declare_signatures};
use super::method::Line;
use reprise_bytecode::{Counted, Entries, Entry, Export, Hierarchy, Operand, SignatureId, Space, Storage, Type, Value};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// Is shown each place that holds the number of an item.
type Visit<'a> = &'a mut dyn FnMut(Space, &mut u32);

const SPACES: [Space; 8] = [
    Space::Method,
    Space::Signature,
    Space::Global,
    Space::Table,
    Space::Tag,
    Space::Data,
    Space::Element,
    Space::Class,
];

impl TestCase {
    pub fn drop_unused_items(&mut self) {
        self.drop_unused_items_among(0..self.methods.len());
    }

    /// Methods with other numbers than these stay, even if nothing calls them.
    pub fn drop_unused_items_among(&mut self, methods: Range<usize>) {
        declare_signatures(&mut self.declarations, &self.methods);
        let used = self.used_items(methods);
        let mut counts: BTreeMap<Space, u32> = BTreeMap::new();
        let mut numbers = BTreeMap::new();
        for &(space, old) in &used {
            let count = counts.entry(space).or_default();
            numbers.insert((space, old), *count);
            *count += 1;
        }

        let declared = &mut self.declarations;
        keep(&mut declared.methods, Space::Method, &used);
        keep(&mut self.methods, Space::Method, &used);
        keep(&mut declared.globals, Space::Global, &used);
        keep(&mut declared.tables, Space::Table, &used);
        keep(&mut declared.tags, Space::Tag, &used);
        keep(&mut declared.data, Space::Data, &used);
        keep(&mut self.data, Space::Data, &used);
        keep(&mut declared.elements, Space::Element, &used);
        keep(&mut self.elements, Space::Element, &used);
        keep(&mut declared.signatures, Space::Signature, &used);
        keep(&mut declared.classes, Space::Class, &used);
        declared.signature_tree = what_is_left(&declared.signature_tree, Space::Signature, &numbers);
        declared.class_tree = what_is_left(&declared.class_tree, Space::Class, &numbers);
        let distinct = declared.distinct.iter().filter_map(|id| numbers.get(&(Space::Signature, id.0)));
        declared.distinct = distinct.copied().map(SignatureId).collect();

        self.visit_all(&mut |space, number| *number = numbers[&(space, *number)]);
        if self.data.iter().all(|data| data.at.is_none())
            && !self.lines_mut().any(|line| line.inst.effects().uses_memory())
        {
            self.declarations.memory = None;
        }
    }

    fn used_items(&mut self, methods: Range<usize>) -> BTreeSet<(Space, u32)> {
        let mut used = BTreeSet::new();
        let others = (0..self.methods.len()).filter(|method| !methods.contains(method));
        let mut work: Vec<(Space, u32)> = others.map(|method| (Space::Method, method as u32)).collect();
        self.visit_roots(&mut |space, number| work.push((space, *number)));
        for (number, data) in (0..).zip(&self.data) {
            if data.at.is_some() && !data.bytes.is_empty() {
                work.push((Space::Data, number));
            }
        }
        while let Some((space, number)) = work.pop() {
            if !used.insert((space, number)) {
                continue;
            }
            self.visit_item(space, number as usize, &mut |space, number| work.push((space, *number)));
            if let Some(supertype) = self.declarations.hierarchy(space).and_then(|tree| tree.supertype(number)) {
                work.push((space, supertype));
            }
            if space == Space::Table {
                for (index, element) in (0..).zip(&self.elements) {
                    let has_items = element.items.iter().any(|&item| item != Entry::Null);
                    if has_items && element.at.is_some_and(|(table, _)| table.0 == number) {
                        work.push((Space::Element, index));
                    }
                }
            }
        }
        used
    }

    /// Every place but those in the hierarchies and the list of distinct signatures.
    pub(super) fn visit_all(&mut self, visit: Visit) {
        self.visit_roots(visit);
        for space in SPACES {
            for index in 0..self.declarations.count(space) {
                self.visit_item(space, index, visit);
            }
        }
    }

    fn visit_roots(&mut self, visit: Visit) {
        let compiled = self.setup.body.as_mut().map(|body| &mut body.method);
        for method in [self.entry.as_mut(), self.start.as_mut(), compiled].into_iter().flatten() {
            visit(Space::Method, &mut method.0);
        }
        for (_, export) in &mut self.exports {
            match export {
                Export::Method(method) => visit(Space::Method, &mut method.0),
                Export::Global(global) => visit(Space::Global, &mut global.0),
            }
        }
    }

    fn visit_item(&mut self, space: Space, index: usize, visit: Visit) {
        let declared = &mut self.declarations;
        match space {
            Space::Method => self.visit_method(index, visit),
            Space::Signature => {
                let signature = &mut declared.signatures[index];
                signature.params.iter_mut().chain(&mut signature.results).for_each(|ty| visit_type(ty, visit));
            }
            Space::Global => visit_value(&mut declared.globals[index].initial, visit),
            Space::Table => {
                if let Entries::References(to) = &mut declared.tables[index].entries
                    && let Some((space, number)) = to.item_mut()
                {
                    visit(space, number);
                }
            }
            Space::Tag => declared.tags[index].payload.iter_mut().for_each(|ty| visit_type(ty, visit)),
            Space::Data => {}
            Space::Element => self.visit_element(index, visit),
            Space::Class => {
                for field in &mut declared.classes[index].fields {
                    if let Storage::Value(ty) = &mut field.storage {
                        visit_type(ty, visit);
                    }
                }
            }
        }
    }

    fn visit_method(&mut self, index: usize, visit: Visit) {
        visit(Space::Signature, &mut self.declarations.methods[index].signature.0);
        let Some(method) = &mut self.methods[index] else { return };
        for ty in method.regs.iter_mut().map(|(ty, _)| ty).chain(&mut method.results) {
            visit_type(ty, visit);
        }
        for line in &mut method.lines {
            visit_line(line, visit);
        }
    }

    fn visit_element(&mut self, index: usize, visit: Visit) {
        visit_type(&mut self.declarations.elements[index].entry, visit);
        let element = &mut self.elements[index];
        if let Some((table, _)) = &mut element.at {
            visit(Space::Table, &mut table.0);
        }
        for item in &mut element.items {
            match item {
                Entry::Null => {}
                Entry::Method(method) => visit(Space::Method, &mut method.0),
                Entry::Global(global) => visit(Space::Global, &mut global.0),
            }
        }
    }
}

fn keep<T>(items: &mut Vec<T>, space: Space, used: &BTreeSet<(Space, u32)>) {
    let mut numbers = 0..;
    items.retain(|_| numbers.next().is_some_and(|number| used.contains(&(space, number))));
}

/// The types that have new `numbers` keep their order and their supertypes, so they are still in preorder.
fn what_is_left(tree: &Hierarchy, space: Space, numbers: &BTreeMap<(Space, u32), u32>) -> Hierarchy {
    let mut supertypes = Vec::new();
    for (&(_, old), _) in numbers.range((space, 0)..=(space, u32::MAX)) {
        supertypes.push(tree.supertype(old).map(|supertype| numbers[&(space, supertype)]));
    }
    Hierarchy::try_from(supertypes).expect("they are in preorder")
}

fn visit_type(ty: &mut Type, visit: Visit) {
    if let Type::Ref(to) = ty
        && let Some((space, number)) = to.item_mut()
    {
        visit(space, number);
    }
}

fn visit_value(value: &mut Value, visit: Visit) {
    let mut ty = value.ty();
    visit_type(&mut ty, visit);
    *value = Value::from_bits(ty, value.bits());
}

fn visit_line(line: &mut Line, visit: Visit) {
    for (counted, _) in &mut line.counts {
        if let Some((space, mut number)) = counted.item() {
            visit(space, &mut number);
            *counted = Counted::seen(counted.kind, number.into());
        }
    }
    for (space, number) in line.inst.items_mut() {
        visit(space, number);
    }
    for operand in line.inst.operands_mut() {
        if let Operand::Const(value) = operand {
            visit_value(value, visit);
        }
    }
}
