//! A few methods of a program, printed as a program of their own.

use super::literal::Name;
use super::{CodePrinter, printer};
use crate::{Code, Declarations, Inst, MethodId, Space};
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
    /// `also` are methods to declare even if no instruction names them.
    pub fn new(declared: &'a Declarations, code: Vec<(MethodId, &'a Code)>, also: &[MethodId]) -> Slice<'a> {
        let mut items = BTreeSet::from_iter(also.iter().map(|method| (Space::Method, method.0)));
        for &(method, code) in &code {
            items.insert((Space::Method, method.0));
            items.extend(code.profile.iter().filter_map(|count| Some((Space::Method, count.of.method()?.0))));
            for inst in &code.insts {
                inst.for_each_item(|space, number| _ = items.insert((space, number)));
            }
        }
        let mut slice = Slice { declared, code, items };
        for method in slice.numbers(Space::Method) {
            slice.items.insert((Space::Signature, declared.method(MethodId(method)).signature.0));
        }
        slice
    }

    /// The numbers that its items of this kind have in the whole program, in order.
    pub fn numbers(&self, space: Space) -> Vec<u32> {
        self.items.range((space, 0)..=(space, u32::MAX)).map(|&(_, number)| number).collect()
    }
}

impl Display for Slice<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let declared = self.declared;
        printer::head(f, declared, |space| self.numbers(space))?;
        let each = |space| self.numbers(space).into_iter();
        each(Space::Data).try_for_each(|id| writeln!(f, "data {}", Name(&declared.data[id as usize])))?;
        each(Space::Element).try_for_each(|id| writeln!(f, "elem {} =", Name(&declared.elements[id as usize])))?;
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
