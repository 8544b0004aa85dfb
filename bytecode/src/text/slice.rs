//! A few methods of a program, printed as a program of their own.

use super::literal::Name;
use super::{CodePrinter, printer};
use crate::{Code, Declarations, Inst, MethodId, Space, Type};
use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

/// Some methods and the items that they refer to. Other methods become stubs, and segments become empty: a slice
/// holds nothing of the program's memory.
///
/// Parsing a slice numbers its items from zero, in the order of [`Slice::numbers`].
pub struct Slice<'a> {
    declared: &'a Declarations,
    code: Vec<(MethodId, &'a Code)>,
    items: BTreeSet<(Space, u32)>,
}

impl<'a> Slice<'a> {
    /// `also` are items to declare even if no instruction names them.
    pub fn new(declared: &'a Declarations, code: Vec<(MethodId, &'a Code)>, also: &[(Space, u32)]) -> Slice<'a> {
        let mut pending = Vec::new();
        let mut named = also.to_vec();
        let mut items = BTreeSet::new();
        for &(method, code) in &code {
            pending.push((Space::Method, method.0));
            named.extend(code.profile.iter().filter_map(|count| count.of.item()));
            pending.extend(named_by(&code.regs));
            for inst in &code.insts {
                inst.for_each_item(|space, number| named.push((space, number)));
            }
        }
        for (space, number) in named {
            pending.push((space, number));
            // A cast or an indirect call compares with the number of the last subtype.
            if let Some(hierarchy) = declared.hierarchy(space) {
                pending.push((space, *hierarchy.subtypes(number).end()));
            }
        }
        while let Some((space, number)) = pending.pop() {
            if items.insert((space, number)) {
                pending.extend(named_by(&declared.types_in(space, number)));
                if let Some(supertype) = declared.hierarchy(space).and_then(|hierarchy| hierarchy.supertype(number)) {
                    pending.push((space, supertype));
                }
            }
        }
        Slice { declared, code, items }
    }

    /// The number in the slice of an item that it has.
    pub fn index_of(&self, space: Space, number: u32) -> usize {
        self.items.range((space, 0)..(space, number)).count()
    }

    /// The numbers that its items of this kind have in the whole program, in order.
    pub fn numbers(&self, space: Space) -> Vec<u32> {
        self.items.range((space, 0)..=(space, u32::MAX)).map(|&(_, number)| number).collect()
    }
}

fn named_by(types: &[Type]) -> impl Iterator<Item = (Space, u32)> {
    types.iter().filter_map(|ty| if let Type::Ref(to) = ty { to.item() } else { None })
}

impl Display for Slice<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let declared = self.declared;
        printer::head(f, declared, |space| self.numbers(space))?;
        let each = |space| self.numbers(space).into_iter();
        each(Space::Data).try_for_each(|id| writeln!(f, "data {}", Name(&declared.data[id as usize])))?;
        for id in each(Space::Element) {
            printer::segment(f, declared, &declared.elements[id as usize])?;
            writeln!(f, " =")?;
        }
        each(Space::Method).map(MethodId).try_for_each(|id| match self.code.iter().find(|(method, _)| *method == id) {
            Some((_, code)) => CodePrinter::new(declared, id, code).fmt(f),
            None if declared.method(id).import.is_some() => printer::import(f, declared, id),
            None => {
                let regs = declared.signature(id).params.clone();
                CodePrinter::new(declared, id, &Code { regs, insts: vec![Inst::Unreachable], ..Code::default() }).fmt(f)
            }
        })
    }
}
