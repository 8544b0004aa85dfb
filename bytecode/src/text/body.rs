//! Parses the lines of a method. A register takes its type from its first assignment, and a literal from its place.

use super::items::{Names, Parser};
use super::lexer::{Kind, Line, Token};
use super::{literal, profile, vector};
use crate::inst::{Part, Scope};
use crate::{
    Bci, BinaryOp, Call, CallKind, Callee, Code, Error, Immediate, Inst, MethodId, ObjectOp, Operand, RefType, Reg,
    TableId, Type, UnaryOp, VectorOp, suggestion,
};
use std::convert::Infallible;

pub(super) struct Body<'p, 'a> {
    pub file: &'p mut Parser<'a>,
    pub results: Vec<Type>,
    pub code: Code,
    regs: Names<'a, Reg>,
    /// Where each register is first named.
    pub declared_at: Vec<Token<'a>>,
    pub labels: Names<'a, Bci>,
    /// Until the method ends, branch targets index this.
    pub label_uses: Vec<Token<'a>>,
}

/// A name on the left of `=`, with the type written after it.
pub(super) type Destination<'a> = (Token<'a>, Option<Type>);

impl<'p, 'a> Body<'p, 'a> {
    pub fn new(file: &'p mut Parser<'a>, method: MethodId) -> Body<'p, 'a> {
        Body {
            results: file.declared.signature(method).results.clone(),
            file,
            code: Code::default(),
            regs: Names::default(),
            declared_at: Vec::new(),
            labels: Names::default(),
            label_uses: Vec::new(),
        }
    }

    pub fn line(&mut self, mut line: Line<'a>) -> Result<(), Error> {
        let mut ahead = line;
        let (first, second) = (ahead.next(), ahead.next());
        let typed = ahead.skip_type() && matches!(ahead.peek().text, "=" | ",");
        if second.text == ":" && !typed {
            let here = self.code.end();
            self.code.labels.push((here, self.labels.define(first, here)?));
            let _name_and_colon = (line.next(), line.next());
            return if line.at_end() { Ok(()) } else { self.statement(line) };
        }
        if first.text == "profile" && second.kind == Kind::Number {
            line.next();
            return profile::parse(self.file, &mut self.code, line);
        }
        if first.text == "local" && second.kind != Kind::Punctuation {
            line.next();
            line.list(|line| self.declaration(line))?;
            return line.finish();
        }
        self.statement(line)
    }

    fn statement(&mut self, mut line: Line<'a>) -> Result<(), Error> {
        let mut ahead = line;
        let mut dsts = Vec::new();
        ahead.next();
        if matches!(ahead.peek().text, "=" | "," | ":") {
            dsts = line.list(|line| Ok((line.next(), if line.eat(":") { Some(self.file.ty(line)?) } else { None })))?;
            line.expect("=")?;
        }
        let inst = self.inst(&mut line, &dsts)?;
        self.code.insts.push(inst);
        self.code.lines.push(line.number);
        line.finish()
    }

    fn inst(&mut self, line: &mut Line<'a>, dsts: &[Destination<'a>]) -> Result<Inst, Error> {
        if vector::begins(*line) {
            return self.vector(VectorOp::V128Const, line.peek(), line, dsts);
        }
        let word = line.next();
        let hint = dsts.first().and_then(|&(name, ty)| ty.or(self.type_of(name)));
        let takes_no_operand = Inst::mnemonics_without_operands().contains(&word.text);
        let is_value = self.regs.get(word).is_some() || !takes_no_operand;
        if !dsts.is_empty() && line.at_end() && is_value {
            let ty = self.infer(&[word], hint)?;
            return Ok(Inst::Move { src: self.operand(word, ty)?, dst: self.assign_one(word, dsts, ty)? });
        }
        let inst = match word.text {
            "select" => {
                let [cond, a, b] = operands(word, line)?;
                let ty = self.infer(&[a, b], hint)?;
                let operands = Box::new([self.operand(cond, Type::I32)?, self.operand(a, ty)?, self.operand(b, ty)?]);
                Inst::Select { operands, dst: self.assign_one(word, dsts, ty)? }
            }
            "call" | "call_indirect" | "return_call" | "return_call_indirect" => self.call(word, line, dsts)?,
            "call_ref" | "return_call_ref" => self.call(word, line, dsts)?,
            "throw" | "throw_ref" => self.throw(word, line)?,
            "catch" | "catch_ref" | "catch_all" | "catch_all_ref" => self.catch(word, line, dsts)?,
            "br_table" => {
                let index = self.operand(line.next(), Type::I32)?;
                line.expect(",")?;
                Inst::BrTable { index, targets: line.list(|line| self.label(line.next()))?.into() }
            }
            "ret" => {
                Inst::Ret { values: self.operands(word, &line.rest(|line| Ok(line.next()))?, &self.results)?.into() }
            }
            mnemonic => match Inst::blanks().iter().find(|blank| blank.mnemonic() == mnemonic) {
                Some(blank) => self.regular(blank.clone(), word, line, dsts)?,
                None if let Some(blank) = ObjectOp::blank(mnemonic) => self.object(blank, word, line, dsts)?,
                None => self.arithmetic(word, line, dsts, hint)?,
            },
        };
        if inst.defs().is_empty() && !dsts.is_empty() {
            return Err(word.error(format!("`{}` has no result", word.text)));
        }
        Ok(inst)
    }

    /// Fills in a blank instruction from `ITEMS, OPERANDS, TARGETS`.
    fn regular(
        &mut self,
        mut inst: Inst,
        word: Token,
        line: &mut Line<'a>,
        dsts: &[Destination<'a>],
    ) -> Result<Inst, Error> {
        let items = inst.items_mut().len();
        let operands = inst.operands_mut().len();
        let mut places = 0..;
        let tokens = line.rest(|line| match (places.next() == Some(items), inst.offset_mut()) {
            (true, Some(offset)) => self.address(line, offset),
            _ => Ok(line.next()),
        })?;
        check_count(word, line, tokens.len(), items + operands + inst.targets().len())?;
        let (names, rest) = tokens.split_at(items);
        let (values, labels) = rest.split_at(operands);

        for ((space, number), &name) in inst.items_mut().into_iter().zip(names) {
            *number = self.file.item(space, name)?;
        }
        // The type that an operand must have may depend on its register.
        for (operand, &value) in inst.operands_mut().into_iter().zip(values) {
            *operand = self.regs.get(value).map_or(Operand::Const(0_i32.into()), Operand::Reg);
        }
        let (types, result_types) = self.types_of(&inst);
        for ((operand, &value), ty) in inst.operands_mut().into_iter().zip(values).zip(types) {
            *operand = self.operand(value, ty)?;
        }
        for (target, &label) in inst.targets_mut().iter_mut().zip(labels) {
            *target = self.label(label)?;
        }
        if !result_types.is_empty() {
            inst.defs_mut().copy_from_slice(&self.assign(word, dsts, &result_types)?);
        }
        Ok(inst)
    }

    /// The types that its operands must have, and those of its results.
    fn types_of(&self, inst: &Inst) -> (Vec<Type>, Vec<Type>) {
        let scope = Scope { declared: &self.file.declared, regs: &self.code.regs, results: &self.results };
        let mut operands = Vec::new();
        let mut results = Vec::new();
        let Ok(()) = inst.try_for_each_part::<Infallible>(&scope, |part| {
            match part {
                Part::Operands(_, types) => operands.extend(types),
                Part::Results(_, types) => results.extend(types),
                Part::Effects(_) | Part::Item(..) | Part::Targets(_) => {}
            }
            Ok(())
        });
        (operands, results)
    }

    /// A unary, binary or vector operation.
    fn arithmetic(
        &mut self,
        word: Token<'a>,
        line: &mut Line<'a>,
        dsts: &[Destination<'a>],
        hint: Option<Type>,
    ) -> Result<Inst, Error> {
        if let Some(&op) = VectorOp::ALL.iter().find(|op| op.mnemonic() == word.text) {
            return self.vector(op, word, line, dsts);
        }
        let suffixed = word.text.split_once('.').and_then(|(stem, suffix)| Some((stem, Some(suffix.parse().ok()?))));
        let (stem, written): (&str, Option<Type>) = suffixed.unwrap_or((word.text, None));
        let unsuited = |ty: Type| match VectorOp::ALL.iter().find(|op| op.mnemonic().split('.').next() == Some(stem)) {
            Some(op) if ty == Type::V128 => word.error(format!("a vector needs its shape, as in `{}`", op.mnemonic())),
            _ => word.error(format!("`{stem}` does not apply to {}", self.file.show(ty))),
        };
        let mut unary = UnaryOp::ALL.iter().filter(|op| op.mnemonic() == stem).peekable();
        let mut binary = BinaryOp::ALL.iter().filter(|op| op.mnemonic() == stem).peekable();
        if unary.peek().is_some() {
            let [a] = operands(word, line)?;
            let hint = hint.filter(|&ty| unary.clone().any(|op| op.operand() == ty && op.result() == ty));
            let hint = hint.or(unary.clone().all(|op| op.operand().is_float()).then_some(Type::F64));
            let ty = written.map_or_else(|| self.infer(&[a], hint), Ok)?;
            let &op = unary.find(|op| op.operand() == ty).ok_or_else(|| unsuited(ty))?;
            Ok(Inst::Unary { op, a: self.operand(a, ty)?, dst: self.assign_one(word, dsts, op.result())? })
        } else if binary.peek().is_some() {
            let [a, b] = operands(word, line)?;
            let hint = hint.filter(|_| binary.clone().all(|op| op.operand() == op.result()));
            let hint = hint.or(binary.clone().all(|op| op.operand().is_float()).then_some(Type::F64));
            let ty = written.map_or_else(|| self.infer(&[a, b], hint), Ok)?;
            let &op = binary.find(|op| op.operand() == ty).ok_or_else(|| unsuited(ty))?;
            let (a, b) = (self.operand(a, ty)?, self.operand(b, ty)?);
            Ok(Inst::Binary { op, a, b, dst: self.assign_one(word, dsts, op.result())? })
        } else if word.kind == Kind::Word {
            Err(word.error(format!("there is no instruction `{}`{}", word.text, advice(word, line.peek()))))
        } else {
            Err(word.unexpected("an instruction"))
        }
    }

    /// The inputs, and then any lane or literal.
    fn vector(
        &mut self,
        op: VectorOp,
        word: Token,
        line: &mut Line<'a>,
        dsts: &[Destination<'a>],
    ) -> Result<Inst, Error> {
        let mut args = Vec::new();
        for ty in op.operand_types() {
            if !args.is_empty() {
                line.expect(",")?;
            }
            if op.immediate() == Immediate::Literal && args.len() == op.inputs().len() {
                let literal = vector::read(line, |lane| {
                    self.check_is_no_register(lane, "a lane here", "use `splat` or `replace_lane`")?;
                    Ok(self.file.literal(lane)?.into_owned())
                })?;
                args.extend(literal.halves().map(Operand::Const));
                break;
            }
            args.push(self.operand(line.next(), ty)?);
        }
        Ok(Inst::Vector { op, args: args.into(), dst: self.assign_one(word, dsts, op.result().ty())? })
    }

    /// `call NAME(ARGS)`, `call_indirect TABLE[INDEX](ARGS) as TYPE` or `call_ref METHOD(ARGS) [as TYPE]`, and then
    /// perhaps `catch LABEL`; or a tail call.
    fn call(&mut self, word: Token, line: &mut Line<'a>, dsts: &[Destination<'a>]) -> Result<Inst, Error> {
        let name = line.next();
        let (callee, signature, args);
        if word.text.ends_with("_ref") {
            args = line.parenthesised(|line| Ok(line.next()))?;
            signature = match self.referent(name) {
                _ if line.eat("as") => self.file.types.find(line.next(), "type")?,
                RefType::Method(signature) => signature,
                _ => {
                    return Err(name.unexpected("a register with a typed reference to a method, as `ref.method` gives"));
                }
            };
            let method = self.operand(name, Type::Ref(RefType::Method(signature)))?;
            callee = Callee::Reference { method, signature };
        } else if !word.text.ends_with("_indirect") {
            let method = self.file.method(name)?;
            args = line.parenthesised(|line| Ok(line.next()))?;
            (callee, signature) = (Callee::Direct(method), self.file.declared.method(method).signature);
        } else {
            let table = TableId(self.file.tables.find(name, "table")?);
            line.expect("[")?;
            let index = self.operand(line.next(), Type::I32)?;
            line.expect("]")?;
            args = line.parenthesised(|line| Ok(line.next()))?;
            line.expect("as")?;
            signature = self.file.types.find(line.next(), "type")?;
            callee = Callee::Indirect { table, index, signature };
        }
        let signature = self.file.declared.signatures[signature.index()].clone();
        let args = self.operands(name, &args, &signature.params)?;
        if word.text.starts_with("return_") {
            return Ok(Inst::Call(Box::new(Call { callee, args, dsts: Vec::new(), kind: CallKind::Tail })));
        }
        let kind = self.handler("catch", line)?.into();
        let dsts = self.assign(name, dsts, &signature.results)?;
        Ok(Inst::Call(Box::new(Call { callee, args, dsts, kind })))
    }

    /// `[BASE]` or `[BASE + OFFSET]`. Returns the base.
    fn address(&self, line: &mut Line<'a>, offset: &mut u32) -> Result<Token<'a>, Error> {
        line.expect("[")?;
        let base = line.next();
        self.operand(base, Type::I32)?;
        if line.eat("+") {
            let token = line.next();
            self.check_is_no_register(token, "an offset", "add it to the address on a line above")?;
            *offset = self.file.count(token)?;
        }
        if !line.eat("]") {
            return Err(line.peek().unexpected("`]`, as in `[address]` or `[address + 8]`"));
        }
        Ok(base)
    }

    /// For a place where `what` must be a constant.
    fn check_is_no_register(&self, token: Token, what: &str, advice: &str) -> Result<(), Error> {
        if self.regs.get(token).is_some() && self.file.literal(token).is_err() {
            return Err(token.error(format!("{what} must be a constant, and `{}` is a register: {advice}", token.text)));
        }
        Ok(())
    }

    pub(super) fn label(&mut self, token: Token<'a>) -> Result<Bci, Error> {
        token.name()?;
        self.label_uses.push(token);
        Ok(Bci::new(self.label_uses.len() - 1))
    }

    pub fn has_register(&self, name: &str) -> bool {
        self.regs.by_name(name).is_some()
    }

    pub fn type_of(&self, token: Token) -> Option<Type> {
        self.regs.get(token).map(|reg| self.code.regs[reg.index()])
    }

    /// The type of operands that must agree: a register's, or else `hint`, or else what the literals look like.
    pub fn infer(&self, tokens: &[Token], hint: Option<Type>) -> Result<Type, Error> {
        // References need not agree, as long as each fits where it goes.
        if let Some(ty @ Type::Ref(_)) = hint {
            return Ok(ty);
        }
        if let Some(ty) = tokens.iter().find_map(|&token| self.type_of(token)).or(hint) {
            return Ok(ty);
        }
        tokens.iter().try_fold(Type::I64, |ty, &token| {
            if token.text == "null" && self.file.literal(token).is_err() {
                return Err(token.error("`null` needs the type of a reference, as in `list: ref Node = null`"));
            }
            Ok(if literal::default_type(&self.file.literal(token)?) == Some(Type::F64) { Type::F64 } else { ty })
        })
    }

    pub(super) fn operand(&self, token: Token, ty: Type) -> Result<Operand, Error> {
        match self.regs.get(token).map(|reg| (reg, self.code.regs[reg.index()])) {
            _ if token.text == "null" && matches!(ty, Type::Ref(_)) => self.file.value(token, ty).map(Operand::Const),
            Some((reg, found)) if self.file.declared.fits(found, ty) => Ok(Operand::Reg(reg)),
            Some((_, found)) => Err(token.error(self.mismatch(token.text, found, ty))),
            None => self.file.value(token, ty).map(Operand::Const),
        }
    }

    fn mismatch(&self, name: &str, found: Type, expected: Type) -> String {
        let shown = self.file.show(expected);
        let remedy = match (found, expected) {
            (Type::Ref(found), Type::Ref(expected)) if found.top() != expected.top() => "a method is no object".into(),
            (Type::Ref(_), Type::Ref(_)) => format!("cast it with `ref.cast`, or declare it as `{name}: {shown}`"),
            _ => format!("convert it, or declare it as `{name}: {shown}`"),
        };
        format!("expected {shown}, but `{name}` is {}: {remedy}", self.file.show(found))
    }

    pub(super) fn operands(&self, owner: Token, tokens: &[Token], types: &[Type]) -> Result<Vec<Operand>, Error> {
        if tokens.len() != types.len() {
            return Err(owner.error(format!(
                "`{}` takes ({}), but is given {}",
                owner.text,
                self.file.declared.show_all(types),
                tokens.len()
            )));
        }
        tokens.iter().zip(types).map(|(&token, &ty)| self.operand(token, ty)).collect()
    }

    /// `NAME: TYPE`
    pub fn declaration(&mut self, line: &mut Line<'a>) -> Result<Reg, Error> {
        let name = line.next();
        line.expect(":")?;
        self.declare(name, self.file.ty(line)?)
    }

    fn declare(&mut self, name: Token<'a>, ty: Type) -> Result<Reg, Error> {
        let reg = Reg::new(self.code.regs.len());
        self.code.reg_names.push(self.regs.define(name, reg)?);
        self.code.regs.push(ty);
        self.declared_at.push(name);
        Ok(reg)
    }

    pub(super) fn assign(&mut self, owner: Token, dsts: &[Destination<'a>], types: &[Type]) -> Result<Vec<Reg>, Error> {
        if dsts.len() != types.len() {
            let types = self.file.declared.show_all(types);
            return Err(owner.error(format!(
                "`{}` gives ({types}), but is assigned to {} register(s)",
                owner.text,
                dsts.len()
            )));
        }
        dsts.iter().zip(types).map(|(&dst, &ty)| self.register_for(dst, ty)).collect()
    }

    /// The register that is assigned a value of this type. It is declared if it is new.
    fn register_for(&mut self, (name, written): Destination<'a>, ty: Type) -> Result<Reg, Error> {
        let declared = &self.file.declared;
        for own in [self.type_of(name), written].into_iter().flatten() {
            if !declared.fits(ty, own) {
                let are_references = matches!((own, ty), (Type::Ref(_), Type::Ref(_)));
                let advice =
                    if are_references { ": cast the value, or give the register a supertype of both" } else { "" };
                let message = format!(
                    "`{}` is {}, but is assigned {}{advice}",
                    name.text,
                    self.file.show(own),
                    self.file.show(ty)
                );
                return Err(name.error(message));
            }
        }
        if let Some(reg) = self.regs.get(name) {
            return Ok(reg);
        }
        self.file.check_is_free(name)?;
        self.declare(name, written.unwrap_or(ty))
    }

    pub(super) fn assign_one(&mut self, owner: Token, dsts: &[Destination<'a>], ty: Type) -> Result<Reg, Error> {
        Ok(self.assign(owner, dsts, &[ty])?[0])
    }
}

/// What somebody who knows other languages may have meant by `word`, which is no instruction.
fn advice(word: Token, next: Token) -> String {
    let meant = match word.text {
        _ if next.text == "(" => return format!("; a call is written `call {}(...)`", word.text),
        "jmp" | "jump" | "goto" => "br",
        "mod" => "rem",
        "return" => "ret",
        "new" => "struct.new",
        "ref.func" => "ref.method",
        "ref.i31" => "i31.new",
        "array.new_fixed" => "array.of",
        "ref.null" => return "; write `null`, as in `list: ref Node = null`".into(),
        "try" => return "; a call names its handler, as in `call f(x) catch failed`".into(),
        other => other,
    };
    let similar = suggestion(meant, Inst::mnemonics());
    let may_be_label = next.kind == Kind::End && meant == word.text;
    if may_be_label { format!("; a label ends in a colon, as in `{meant}:`{similar}") } else { similar }
}

/// Exactly `N` tokens with commas between them.
fn operands<'a, const N: usize>(owner: Token, line: &mut Line<'a>) -> Result<[Token<'a>; N], Error> {
    let tokens = line.rest(|line| Ok(line.next()))?;
    check_count(owner, line, tokens.len(), N)?;
    Ok(std::array::from_fn(|index| tokens[index]))
}

/// For a list that has just been read from `line`.
fn check_count(owner: Token, line: &Line, found: usize, expected: usize) -> Result<(), Error> {
    if found < expected && !line.at_end() {
        return Err(line.peek().unexpected("`,`"));
    }
    if found != expected {
        return Err(owner.error(format!("`{}` takes {expected} operand(s)", owner.text)));
    }
    Ok(())
}
