//! Parses the instructions on references and objects: `RESULT = MNEMONIC NAMES, OPERANDS`.

use super::body::{Body, Destination};
use super::lexer::{Line, Token};
use crate::describe::Numbers;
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
        let args = self.operands(word, operands, &op.operand_types(declared))?.into();
        let mut dst = None;
        if let Some(ty) = op.result_type(declared) {
            dst = Some(self.assign_one(word, dsts, ty)?);
        }
        Ok(Inst::Object { op, dst, args })
    }

    /// Completes the operation from the first tokens, and returns the others.
    fn read_names<'t>(
        &mut self,
        op: &mut ObjectOp,
        word: Token,
        tokens: &'t [Token<'a>],
    ) -> Result<&'t [Token<'a>], Error> {
        let first = |example: &str| {
            tokens
                .first()
                .copied()
                .ok_or_else(|| word.error(format!("this is written as in `{} {example}`", word.text)))
        };
        let tests_for_null = *op == ObjectOp::is_null(RefType::Any);
        let names = match op {
            ObjectOp::StructGet { class, field, .. } | ObjectOp::StructSet { class, field } => {
                (*class, *field) = self.field(first("Node.next, node")?)?;
                1
            }
            ObjectOp::Test { ty, .. } if tests_for_null => {
                *ty = self.referent(first("node")?).bottom();
                0
            }
            ObjectOp::CheckNotNull { top } => {
                *top = self.referent(first("node")?).top();
                0
            }
            ObjectOp::Test { ty, .. } | ObjectOp::Cast { ty, .. } => {
                *ty = self.file.ref_type(first("Circle, shape")?)?;
                1
            }
            _ => {
                let spaces = op.spaces();
                for (index, (&space, number)) in spaces.iter().zip(op.numbers()).enumerate() {
                    let missing = || word.error(format!("`{}` needs the name of a {space}", word.text));
                    *number = self.file.item(space, *tokens.get(index).ok_or_else(missing)?)?;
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
