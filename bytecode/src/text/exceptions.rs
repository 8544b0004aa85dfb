//! Parses the instructions that throw and catch.

use super::body::{Body, Destination};
use super::lexer::{Line, Token};
use crate::{Bci, Catch, Caught, Code, Error, Inst, ObjectOp, Operand, RefType, Reg, Throw, Type, UnaryOp, Value};
use fixedbitset::FixedBitSet;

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

/// An exception that has got a number is never freed. So where a method does nothing with such a number but to copy it,
/// test it for zero and throw it again, as a `finally` does, this makes it a reference.
pub(super) fn replace_numbers(code: &mut Code, parameters: usize) {
    let mut caught = Vec::new();
    let mut used_as_numbers: Vec<Reg> = (0..parameters).map(Reg::new).collect();
    let mut copies = vec![Vec::new(); code.regs.len()];
    for inst in &code.insts {
        match *inst {
            Inst::Move { dst, src: Operand::Reg(src) } => {
                copies[dst.index()].push(src);
                copies[src.index()].push(dst);
            }
            Inst::Move { src, .. } if src.is_zero() => {}
            Inst::Throw(ref throw) if throw.tag.is_none() => {}
            Inst::BrIf { .. } => {}
            Inst::Unary { op: UnaryOp::I32Eqz, dst, .. } => used_as_numbers.push(dst),
            Inst::Catch(ref catch) if let (Caught::Number, [payload @ .., number]) = (catch.gives, &catch.dsts[..]) => {
                used_as_numbers.extend(payload);
                caught.push(*number);
            }
            _ => {
                used_as_numbers.extend(inst.defs());
                inst.for_each_use(|reg| used_as_numbers.push(reg));
            }
        }
    }

    let stays_number = with_copies(used_as_numbers, &copies);
    caught.retain(|reg| !stays_number.contains(reg.index()));
    let replaced = with_copies(caught, &copies);
    for index in replaced.ones() {
        code.regs[index] = EXCEPTION;
    }
    for inst in &mut code.insts {
        let writes_replaced = inst.defs().last().is_some_and(|reg| replaced.contains(reg.index()));
        match inst {
            Inst::Catch(catch) if writes_replaced => catch.gives = Caught::Reference,
            Inst::Move { src: Operand::Const(zero), .. } if writes_replaced => *zero = Value::from_bits(EXCEPTION, 0),
            &mut Inst::Unary { dst, a: a @ Operand::Reg(reg), .. } if replaced.contains(reg.index()) => {
                *inst = Inst::Object { op: ObjectOp::is_null(RefType::Exn), dst: Some(dst), args: Box::new([a]) };
            }
            _ => {}
        }
    }
}

/// These registers, and all that a chain of copies connects them with.
fn with_copies(mut pending: Vec<Reg>, copies: &[Vec<Reg>]) -> FixedBitSet {
    let mut found = FixedBitSet::with_capacity(copies.len());
    while let Some(reg) = pending.pop() {
        if !found.put(reg.index()) {
            pending.extend(&copies[reg.index()]);
        }
    }
    found
}
