//! Edits of the classes and the signatures, which the code follows.

use super::case::{TestCase, intern, unused_name};
use super::method::{Line, constant};
use reprise_bytecode::{Class, ClassId, Hierarchy, Inst, MethodId, ObjectOp, Operand, Reg, Space, Type};

impl TestCase {
    /// Adds a struct without fields.
    pub fn add_class(&mut self, name: &str) -> ClassId {
        let classes = &mut self.declarations.classes;
        let name = unused_name(name, classes.iter().map(|class| &*class.name));
        classes.push(Class { name, ..Class::default() });
        ClassId::new(classes.len() - 1)
    }

    /// A line that makes an object of zeroes, or an array without elements.
    pub fn blank_object(&self, class: ClassId, dst: Reg) -> Line {
        let op = if self.declarations.class(class).is_array {
            ObjectOp::ArrayOf { class, length: 0 }
        } else {
            ObjectOp::StructNew(class)
        };
        let zeroes: Vec<Operand> = op.operand_types(&self.declarations).into_iter().map(|ty| constant(ty, 0)).collect();
        Line::object(op, Some(dst), &zeroes)
    }

    /// Each field that no instruction names, with the struct that first declares it. A struct's are in order.
    pub fn unnamed_fields(&self) -> Vec<(ClassId, u32)> {
        let declared = &self.declarations;
        let mut named = Vec::new();
        for line in self.methods.iter().flatten().flat_map(|method| &method.lines) {
            if let Inst::Object {
                op: ObjectOp::StructGet { class, field, .. } | ObjectOp::StructSet { class, field },
                ..
            } = line.inst
            {
                named.push((class, field));
            }
        }
        let mut unnamed = Vec::new();
        for (number, class) in (0..).zip(&declared.classes).filter(|(_, class)| !class.is_array) {
            let supertype = declared.class_tree.supertype(number);
            let inherited = supertype.map_or(0, |supertype| declared.class(ClassId(supertype)).fields.len());
            let heirs = declared.class_tree.subtypes(number);
            for field in inherited as u32..class.fields.len() as u32 {
                if !named.iter().any(|&(class, other)| other == field && heirs.contains(&class.0)) {
                    unnamed.push((ClassId(number), field));
                }
            }
        }
        unnamed
    }

    /// Takes one of the [`TestCase::unnamed_fields`] from its struct and all that extend it.
    pub fn drop_field(&mut self, owner: ClassId, index: u32) {
        let heirs = self.declarations.class_tree.subtypes(owner.0);
        for heir in heirs.clone() {
            let class = &mut self.declarations.classes[heir as usize];
            let mut fields = std::mem::take(&mut class.fields);
            fields.remove(index as usize);
            for field in fields {
                class.push(field.name, field.storage, field.is_mutable);
            }
        }
        for line in self.lines_mut() {
            let Inst::Object { op, args, .. } = &mut line.inst else { continue };
            if !op.class().is_some_and(|class| heirs.contains(&class.0)) {
                continue;
            }
            match op {
                ObjectOp::StructGet { field, .. } | ObjectOp::StructSet { field, .. } if *field > index => *field -= 1,
                ObjectOp::StructNew(_) => {
                    *args = [&args[..index as usize], &args[index as usize + 1..]].concat().into()
                }
                _ => {}
            }
        }
    }

    /// Lets a class with the same number of fields stand wherever this one is named.
    pub fn replace_class(&mut self, old: ClassId, new: ClassId) {
        self.visit_all(&mut |space, number| {
            if space == Space::Class && *number == old.0 {
                *number = new.0;
            }
        });
    }

    /// The class keeps its fields and its subtypes, but extends nothing. That gives classes other numbers.
    pub fn detach_class(&mut self, class: ClassId) {
        let declared = &mut self.declarations;
        let all = 0..declared.classes.len() as u32;
        let mut supertypes: Vec<Option<u32>> = all.map(|each| declared.class_tree.supertype(each)).collect();
        supertypes[class.index()] = None;
        let (tree, numbers) = Hierarchy::number(&supertypes);
        declared.class_tree = tree;
        for (old, class) in declared.classes.clone().into_iter().enumerate() {
            declared.classes[numbers[old] as usize] = class;
        }
        self.visit_all(&mut |space, number| {
            if space == Space::Class {
                *number = numbers[*number as usize];
            }
        });
    }

    /// Gives the method the type that its parameters and results alone would give it.
    pub fn make_signature_plain(&mut self, id: MethodId) {
        let declared = &mut self.declarations;
        let signature = declared.signature(id).clone();
        declared.methods[id.index()].signature = intern(declared, signature);
    }

    /// The classes that a register of this type can hold. Each comes before its subtypes.
    pub fn classes_for(&self, ty: Type) -> impl Iterator<Item = ClassId> {
        let all = (0..self.declarations.classes.len()).map(ClassId::new);
        all.filter(move |&class| self.declarations.fits(class.into(), ty))
    }
}
