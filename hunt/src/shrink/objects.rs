//! Edits that make objects fewer and their classes smaller.

use super::search::Search;
use crate::edit::{Line, constant};
use anyhow::Result;
use reprise_bytecode::{ClassId, Inst, MethodId, ObjectOp, Operand, Reg, Type};

/// So many other registers are tried in the place of a reference.
const MOST_STAND_INS: usize = 3;

impl Search<'_> {
    /// What might stand in for an instruction that gives an object: one that is at hand, or a blank one. With those the
    /// objects and the calls that led to it can go.
    pub fn other_objects(&mut self, id: MethodId, index: usize) -> Vec<Line> {
        let seen_class = self.facts().and_then(|facts| facts.of(id)[index].class);
        let method = self.best.method(id);
        let inst = &method.lines[index].inst;
        let &[dst] = inst.defs() else { return Vec::new() };
        let ty = method.type_of(dst);
        if !ty.is_traced() || matches!(inst, Inst::Move { .. } | Inst::Catch(_)) {
            return Vec::new();
        }
        let earlier = method.lines[..index].iter().rev().flat_map(|line| line.inst.defs()).copied();
        let at_hand = earlier.chain((0..method.params).map(Reg::new));
        let fitting = at_hand.filter(|&reg| reg != dst && self.best.declarations.fits(method.type_of(reg), ty));
        let copy = |src| Line::from(Inst::Move { dst, src: Operand::Reg(src) });
        let mut lines: Vec<Line> = fitting.take(MOST_STAND_INS).map(copy).collect();

        if !matches!(inst, Inst::Object { op: ObjectOp::StructNew(_) | ObjectOp::ArrayOf { length: 0, .. }, .. })
            && let Some(class) = seen_class.or_else(|| self.best.classes_for(ty).next())
        {
            lines.push(self.best.blank_object(class, dst));
        }
        lines
    }

    /// Often all that a callee is needed for is that it collects.
    pub fn allocate_instead_of_calling(&mut self, id: MethodId, index: usize) -> Result<bool> {
        let is_call = matches!(self.best.method(id).lines[index].inst, Inst::Call(_));
        let Some(class) = self.best.classes_for(Type::OBJECT).next() else { return Ok(false) };
        if !is_call || self.best.setup.collector.is_empty() {
            return Ok(false);
        }
        self.attempt(|case| {
            let dst = case.method_mut(id).new_reg(class.into());
            let allocation = case.blank_object(class, dst);
            case.method_mut(id).replace(index, vec![allocation]);
        })
    }

    /// Puts null in the place of each reference that an instruction only passes on.
    pub fn pass_nulls(&mut self, id: MethodId, index: usize) -> Result<()> {
        let mut inst = self.best.method(id).lines[index].inst.clone();
        let first = match inst {
            Inst::Call(_) | Inst::Ret { .. } | Inst::Throw(_) => 0,
            Inst::Object { op, .. } if op.effects().may_collect => 0,
            Inst::Object { op: ObjectOp::StructSet { .. } | ObjectOp::ArraySet(_), .. } => 1,
            _ => return Ok(()),
        };
        for (position, operand) in inst.operands_mut().into_iter().enumerate().skip(first) {
            if let Operand::Reg(reg) = *operand
                && let ty @ Type::Ref(_) = self.best.method(id).type_of(reg)
            {
                self.attempt_in(id, |method| *method.lines[index].inst.operands_mut()[position] = constant(ty, 0))?;
            }
        }
        Ok(())
    }

    pub fn simplify_types(&mut self) -> Result<()> {
        self.attempt_removing(
            |case| case.unnamed_fields().len(),
            |case, some| {
                for &(class, field) in case.unnamed_fields()[some].iter().rev() {
                    case.drop_field(class, field);
                }
            },
        )?;
        if !self.best.declarations.distinct.is_empty() {
            self.attempt_in_chunks(self.best.methods.len(), |case, methods| {
                methods.map(MethodId::new).for_each(|id| case.make_signature_plain(id));
            })?;
        }
        self.drop_items()?;
        self.merge_classes()?;
        self.drop_items()?;
        // A class that is detached moves to a higher number, and the next takes its place.
        let mut class = ClassId(0);
        while class.index() < self.best.declarations.classes.len() {
            let extends = self.best.declarations.class_tree.supertype(class.0).is_some();
            if !(extends && self.attempt(|case| case.detach_class(class))?) {
                class.0 += 1;
            }
        }
        Ok(())
    }

    /// Lets an earlier class that looks the same stand for each.
    fn merge_classes(&mut self) -> Result<()> {
        for old in (0..self.best.declarations.classes.len()).rev().map(ClassId::new) {
            let declared = &self.best.declarations;
            let storages =
                |class: ClassId| Vec::from_iter(declared.class(class).fields.iter().map(|field| field.storage));
            let looks_alike = |&new: &ClassId| {
                declared.class(new).is_array == declared.class(old).is_array && storages(new) == storages(old)
            };
            let supertype = declared.class_tree.supertype(old.0).map(ClassId);
            let Some(new) = supertype.into_iter().chain((0..old.0).map(ClassId)).find(looks_alike) else { continue };
            self.attempt(|case| case.replace_class(old, new))?;
        }
        Ok(())
    }
}
