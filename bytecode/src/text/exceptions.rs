//! Parses the instructions that throw and catch.

use super::body::{Body, Destination};
use super::lexer::{Line, Token};
use crate::{Bci, Catch, Caught, Error, Inst, RefType, Throw, Type};

const EXCEPTION: Type = Type::Ref(RefType::Exn);

impl<'a> Body<'_, 'a> {
    /// `throw TAG(PAYLOAD)` or `throw_ref REFERENCE`, and then perhaps `catch LABEL`.
    pub(super) fn throw(&mut self, word: Token, line: &mut Line<'a>) -> Result<Inst, Error> {
        let name = line.next();
        let mut tag = None;
        let args = if word.text == "throw_ref" {
            let is_reference = match self.type_of(name) {
                Some(ty) => matches!(ty, Type::Ref(_)),
                None => self.file.literal(name).is_err(),
            };
            vec![self.operand(name, if is_reference { EXCEPTION } else { Type::I32 })?]
        } else {
            let id = *tag.insert(self.file.tags.find(name, "tag")?);
            let tokens = line.parenthesised(|line| Ok(line.next()))?;
            self.operands(name, &tokens, &self.file.declared.tags[id.index()].payload)?
        };
        let handler = self.handler("catch", line)?;
        Ok(Inst::Throw(Box::new(Throw { tag, args, handler })))
    }

    /// `catch TAG` or `catch_ref TAG`, and then perhaps `else LABEL`; or `catch_all` or `catch_all_ref`.
    pub(super) fn catch(&mut self, word: Token, line: &mut Line<'a>, dsts: &[Destination<'a>]) -> Result<Inst, Error> {
        let mut tag = None;
        let mut handler = None;
        if !word.text.starts_with("catch_all") {
            tag = Some(self.file.tags.find(line.next(), "tag")?);
            handler = self.handler("else", line)?;
        }
        let gives = match dsts.last().and_then(|&(name, written)| written.or(self.type_of(name))) {
            _ if !word.text.ends_with("_ref") => Caught::Nothing,
            Some(ty) => Caught::for_type(ty),
            None if self.file.catches_numbers() => Caught::Number,
            None => Caught::Reference,
        };
        let types = self.file.declared.caught_types(tag, gives);
        let dsts = self.assign(word, dsts, &types)?;
        Ok(Inst::Catch(Box::new(Catch { tag, gives, dsts, handler })))
    }

    /// `KEYWORD LABEL`, if that comes next.
    pub(super) fn handler(&mut self, keyword: &str, line: &mut Line<'a>) -> Result<Option<Bci>, Error> {
        if !line.eat(keyword) {
            return Ok(None);
        }
        Ok(Some(self.label(line.next())?))
    }
}
