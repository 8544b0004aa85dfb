//! Parses the instructions on references and objects: `RESULT = MNEMONIC NAMES, OPERANDS`.

use super::body::{Body, Destination};
use super::lexer::{Line, Token};
use super::object_hints::form;
use crate::describe::Numbers;
use crate::types::Commas;
use crate::{ClassId, Error, Inst, ObjectOp, RefType, Type, suggestion, verify};

impl<'a> Body<'_, 'a> {
    /// `op` is a blank that has the mnemonic.
    pub(super) fn object(
        &mut self,
        mut op: ObjectOp,
        word: Token,
        line: &mut Line<'a>,
        dsts: &[Destination<'a>],
    ) -> Result<Inst, Error> {
        let tokens = line.rest(|line| Ok(line.next()))?;
        if !line.at_end() {
            return Err(line.peek().unexpected("`,`"));
        }
        let operands = self.read_names(&mut op, word, &tokens)?;
        let declared = &self.file.declared;
        verify::operation(declared, op).map_err(|message| tokens.first().unwrap_or(&word).error(message))?;
        let types = op.operand_types(declared);
        if operands.len() != types.len() {
            return Err(self.wrong_count(op, word));
        }
        let args = self.operands(word, operands, &types)?.into();
        let mut dst = None;
        if let Some(ty) = op.result_type(declared) {
            dst = Some(self.assign_one(word, dsts, ty)?);
        }
        Ok(Inst::Object { op, dst, args })
    }

    fn wrong_count(&self, op: ObjectOp, word: Token) -> Error {
        let ObjectOp::StructNew(class) = op else {
            return word.error(format!("this is written as in `{} {}`", word.text, form(op)));
        };
        let class = self.file.declared.class(class);
        let fields = class.fields.iter().map(|field| format!("{}: {}", field.name, self.file.show(field.storage.ty())));
        word.error(format!("`{}` is made with a value for each of its fields ({})", class.name, Commas(fields)))
    }

    /// Completes the operation from the first tokens, and returns the others.
    fn read_names<'t>(
        &mut self,
        op: &mut ObjectOp,
        word: Token,
        tokens: &'t [Token<'a>],
    ) -> Result<&'t [Token<'a>], Error> {
        let example = form(*op);
        let token = |index: usize| {
            tokens
                .get(index)
                .copied()
                .ok_or_else(|| word.error(format!("this is written as in `{} {example}`", word.text)))
        };
        let tests_for_null = *op == ObjectOp::is_null(RefType::Any);
        let names = match op {
            ObjectOp::StructGet { class, field, .. } | ObjectOp::StructSet { class, field } => {
                (*class, *field) = self.field(token(0)?)?;
                1
            }
            ObjectOp::Test { ty, .. } if tests_for_null => {
                *ty = self.referent(token(0)?).bottom();
                0
            }
            ObjectOp::CheckNotNull { top } => {
                *top = self.referent(token(0)?).top();
                0
            }
            ObjectOp::Test { ty, .. } | ObjectOp::Cast { ty, .. } => {
                *ty = self.file.ref_type(token(0)?)?;
                1
            }
            _ => {
                let spaces = op.spaces();
                for (index, (&space, number)) in spaces.iter().zip(op.numbers()).enumerate() {
                    *number = self.file.item(space, token(index)?)?;
                }
                spaces.len()
            }
        };
        if let ObjectOp::ArrayOf { length, .. } = op {
            *length = (tokens.len() - names) as u32;
        }
        Ok(&tokens[names..])
    }

    /// What a register refers to. Anything else is left for the check of the operands.
    pub(super) fn referent(&self, token: Token) -> RefType {
        match self.type_of(token) {
            Some(Type::Ref(to)) => to,
            _ => RefType::Any,
        }
    }

    /// `CLASS.FIELD`
    fn field(&self, token: Token) -> Result<(ClassId, u32), Error> {
        let name = token.name()?;
        let (class_name, field_name) =
            name.rsplit_once('.').ok_or_else(|| token.unexpected("a struct and its field, as in `Node.next`"))?;
        let Some(class) = self.file.classes.by_name(class_name) else {
            let hint = suggestion(class_name, self.file.classes.all());
            return Err(token.error(format!("there is no struct `{class_name}`{hint}")));
        };
        let names = self.file.declared.class(class).fields.iter().map(|field| &*field.name);
        match names.clone().position(|name| name == field_name) {
            Some(field) => Ok((class, field as u32)),
            None => {
                Err(token.error(format!("`{class_name}` has no field `{field_name}`{}", suggestion(field_name, names))))
            }
        }
    }
}
