//! Drops the methods, globals, tables, tags and segments that nothing refers to, and numbers the rest anew.

use super::case::TestCase;
use super::method::Line;
use reprise_bytecode::{Counted, Entry, Export, Space};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// Is shown each place that holds the number of an item.
type Visit<'a> = &'a mut dyn FnMut(Space, &mut u32);

impl TestCase {
    pub fn drop_unused_items(&mut self) {
        self.drop_unused_items_among(0..self.methods.len());
    }

    /// Methods with other numbers than these stay, even if nothing calls them.
    pub fn drop_unused_items_among(&mut self, methods: Range<usize>) {
        let used = self.used_items(methods);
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

        let mut counts: BTreeMap<Space, u32> = BTreeMap::new();
        let mut numbers = BTreeMap::new();
        for &(space, old) in &used {
            let count = counts.entry(space).or_default();
            numbers.insert((space, old), *count);
            *count += 1;
        }
        let mut renumber = |space: Space, number: &mut u32| *number = numbers[&(space, *number)];
        self.visit_roots(&mut renumber);
        for line in self.lines_mut() {
            visit_line(line, &mut renumber);
        }
        for element in 0..self.elements.len() {
            self.visit_element(element, &mut renumber);
        }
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
            let mut found = |space: Space, number: &mut u32| work.push((space, *number));
            match space {
                Space::Class => {} // TODO(objects)
                Space::Method => {
                    for line in self.methods[number as usize].iter_mut().flat_map(|method| &mut method.lines) {
                        visit_line(line, &mut found);
                    }
                }
                Space::Element => self.visit_element(number as usize, &mut found),
                Space::Table => {
                    for (mut index, element) in (0..).zip(&self.elements) {
                        let has_items = element.items.iter().any(|&item| item != Entry::Null);
                        if has_items && element.at.is_some_and(|(table, _)| table.0 == number) {
                            found(Space::Element, &mut index);
                        }
                    }
                }
                Space::Signature | Space::Global | Space::Tag | Space::Data => {}
            }
        }
        used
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

    fn visit_element(&mut self, element: usize, visit: Visit) {
        let element = &mut self.elements[element];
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

fn visit_line(line: &mut Line, visit: Visit) {
    for (counted, _) in &mut line.counts {
        if let Some(mut method) = counted.method() {
            visit(Space::Method, &mut method.0);
            *counted = Counted::seen(counted.kind, method.0.into());
        }
    }
    for (space, number) in line.inst.items_mut() {
        // Every signature stays, with its number.
        if space != Space::Signature {
            visit(space, number);
        }
    }
}
