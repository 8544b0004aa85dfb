//! The verifier. Only it makes [`Verified`] code, and that type is what lets the interpreter and the compiler index
//! registers, globals, tables and methods without checks.

use crate::inst::{Part, Scope};
use crate::limits::{self, check};
use crate::types::Commas;
use crate::{
    Builtin, Callee, Code, Declarations, Export, Inst, Limits, MethodId, Operand, Parts, Reg, Signature, Type, V128,
    handlers, word_types,
};

/// Code in which every index is in range, every operand has the right type, and control cannot run off the end.
#[derive(Debug, PartialEq)]
pub struct Verified {
    code: Code,
    weight: usize,
    /// The registers of type `v128`, in order.
    vectors: Box<[Reg]>,
}

impl Verified {
    /// Verifies one method by itself. `declared` must have passed [`Declarations::verify`].
    pub fn new(declared: &Declarations, method: MethodId, unverified: Code) -> Result<Verified, String> {
        item(&declared.methods, method.index(), "method")?;
        code(declared, method, unverified).map_err(|invalid| invalid.message)
    }

    /// The sum of [`Inst::weight`].
    pub fn weight(&self) -> usize {
        self.weight
    }

    /// Which word of an interpreted frame a register starts at. Each vector before it takes two.
    #[inline]
    pub fn word_of(&self, reg: Reg) -> usize {
        reg.index() + self.vectors.partition_point(|&vector| vector < reg)
    }

    pub fn words_of(&self, reg: Reg) -> std::ops::Range<usize> {
        let first = self.word_of(reg);
        first..first + self.regs[reg.index()].words().len()
    }
}

impl std::ops::Deref for Verified {
    type Target = Code;

    fn deref(&self) -> &Code {
        &self.code
    }
}

#[derive(Debug)]
pub(crate) struct Invalid {
    pub message: String,
    /// The source line of the instruction at fault.
    pub line: Option<u32>,
}

impl From<String> for Invalid {
    fn from(message: String) -> Invalid {
        Invalid { message, line: None }
    }
}

type Checked<T = ()> = Result<T, String>;

fn require(holds: bool, problem: &str) -> Checked {
    if holds { Ok(()) } else { Err(problem.to_owned()) }
}

fn item<'a, T>(items: &'a [T], index: usize, what: &str) -> Checked<&'a T> {
    items.get(index).ok_or_else(|| format!("there is no {what} number {index}"))
}

pub(crate) fn size(what: &str, size: Limits, limit: usize) -> Checked {
    check(what, size.min as usize, limit)?;
    require(size.max.is_none_or(|max| size.min <= max), "the maximum size is below the initial size")
}

pub(crate) fn signature(signature: &Signature) -> Checked {
    check("parameters", word_types(&signature.params).count(), limits::ARITY)?;
    check("results", word_types(&signature.results).count(), limits::ARITY)
}

impl Declarations {
    pub fn verify(&self) -> Result<(), String> {
        check("methods", self.methods.len(), limits::METHODS)?;
        check("globals", self.globals.len(), limits::GLOBALS)?;
        check("tags", self.tags.len(), limits::TAGS)?;
        for tag in &self.tags {
            check("values in a payload", word_types(&tag.payload).count(), limits::ARITY)?;
        }
        check("tables", self.tables.len(), limits::TABLES)?;
        if let Some(memory) = self.memory {
            size("pages of memory", memory, limits::MEMORY_PAGES)?;
        }
        for table in &self.tables {
            size("table entries", table.limits, limits::TABLE_ENTRIES)?;
        }
        self.signatures.iter().try_for_each(signature)?;
        for method in &self.methods {
            item(&self.signatures, method.signature.index(), "signature")?;
        }
        Ok(())
    }
}

pub(crate) fn parts(parts: &Parts) -> Result<(), Invalid> {
    let declared = &*parts.declarations;
    declared.verify()?;
    require(parts.data.len() == declared.data.len(), "each data segment needs one name")?;
    require(parts.elements.len() == declared.elements.len(), "each element segment needs one name")?;
    for element in &parts.elements {
        element.at.map_or(Ok(()), |(table, _)| item(&declared.tables, table.index(), "table").map(drop))?;
        element.items.iter().flatten().try_for_each(|id| item(&declared.methods, id.index(), "method").map(drop))?;
    }
    for (_, export) in &parts.exports {
        match export {
            Export::Method(id) => item(&declared.methods, id.index(), "method").map(drop)?,
            Export::Global(id) => item(&declared.globals, id.index(), "global").map(drop)?,
        }
    }
    if let Some(start) = parts.start {
        item(&declared.methods, start.index(), "method")?;
        require(*declared.signature(start) == Signature::default(), "the start method must take and return nothing")?;
    }
    Ok(())
}

pub(crate) fn methods(declared: &Declarations, all: Vec<Option<Code>>) -> Result<Vec<Option<Verified>>, Invalid> {
    let is_host = declared.methods.iter().map(|method| method.import.is_some());
    require(is_host.eq(all.iter().map(Option::is_none)), "every method, and no host function, must have code")?;
    declared.method_ids().zip(all).map(|(id, body)| body.map(|body| code(declared, id, body)).transpose()).collect()
}

pub(crate) fn code(declared: &Declarations, method: MethodId, code: Code) -> Result<Verified, Invalid> {
    let signature = declared.signature(method);
    check("registers in a method", code.regs.len(), limits::REGISTERS)?;
    let weight = code.insts.iter().map(Inst::weight).sum();
    check("instructions in a method, with their arguments, results and cases", weight, limits::WEIGHT)?;
    require(code.regs.starts_with(&signature.params), "the first registers must be the parameters")?;
    require(code.lines.len() == code.insts.len(), "each instruction needs a source line")?;
    require(code.reg_names.is_empty() || code.reg_names.len() == code.regs.len(), "name all registers or none")?;
    let verifier = Verifier { scope: Scope { declared, regs: &code.regs, results: &signature.results }, code: &code };
    for (inst, &line) in code.insts.iter().zip(&code.lines) {
        verifier.inst(inst).map_err(|message| Invalid { message, line: Some(line) })?;
    }
    for count in &code.profile {
        require(count.fits(&code.insts, declared.methods.len()), "the profile does not fit the instructions")?;
    }
    if let Err((bci, problem)) = handlers::check(&code.insts) {
        return Err(Invalid { message: problem.to_owned(), line: Some(code.lines[bci]) });
    }
    if code.insts.last().is_none_or(Inst::falls_through) {
        let message = format!("`{}` runs off its end: it needs a `ret`", declared.method(method).name);
        return Err(Invalid { message, line: code.lines.last().copied() });
    }
    let vectors = (0..code.regs.len()).filter(|&reg| code.regs[reg] == Type::V128).map(Reg::new).collect();
    Ok(Verified { code, weight, vectors })
}

struct Verifier<'a> {
    scope: Scope<'a>,
    code: &'a Code,
}

impl Verifier<'_> {
    fn inst(&self, inst: &Inst) -> Checked {
        inst.try_for_each_part(
            &self.scope,
            #[inline(always)]
            |part| self.part(part),
        )?;
        self.own_rules(inst)
    }

    /// It is inlined for each part of each shape, where most of it falls away.
    #[inline(always)]
    fn part(&self, part: Part) -> Checked {
        let declared = self.scope.declared;
        match part {
            Part::Effects(effects) if effects.uses_memory() && declared.memory.is_none() => {
                Err("the program has no memory: declare one, as in `memory 1`".into())
            }
            Part::Item(space, number) if number as usize >= declared.count(space) => {
                Err(format!("there is no {space} number {number}"))
            }
            Part::Targets(targets) if targets.iter().any(|&target| target.index() >= self.code.insts.len()) => {
                Err("this branches past the last instruction".into())
            }
            Part::Effects(_) | Part::Item(..) | Part::Targets(_) => Ok(()),
            Part::Results(dsts, types) if dsts.len() != types.len() => {
                Err(format!("expected registers for the results ({}), found {}", Commas(types), dsts.len()))
            }
            Part::Results(dsts, types) => self.have_types(dsts.iter().map(|&dst| Operand::Reg(dst)), types),
            Part::Operands(operands, types) if operands.len() != types.len() => {
                Err(format!("expected the operands ({}), found {}", Commas(types), operands.len()))
            }
            Part::Operands(operands, types) => self.have_types(operands.iter().copied(), types),
        }
    }

    #[inline(always)]
    fn have_types(&self, operands: impl Iterator<Item = Operand>, types: &[Type]) -> Checked {
        for (operand, &expected) in operands.zip(types) {
            let found = match operand {
                Operand::Reg(reg) => *item(self.scope.regs, reg.index(), "register")?,
                Operand::Const(value) => value.ty(),
            };
            if found != expected {
                return Err(format!("expected {expected}, found {found}"));
            }
        }
        Ok(())
    }

    /// The few rules that no description can state.
    fn own_rules(&self, inst: &Inst) -> Checked {
        let declared = self.scope.declared;
        if let Inst::Vector { op, args, .. } = inst {
            let lanes = V128::of_immediate(&args[op.inputs().len()..]).ok_or("a lane must be named by a constant")?;
            require(op.accepts(lanes), "there is no such lane")?;
        }
        if let Inst::Builtin { op: Builtin::TableCopy, items, .. } = inst {
            let [to, from] = items.map(|table| declared.tables[table as usize].opaque);
            require(to || !from, "an opaque table cannot be copied to a table of methods")?;
        }
        if let Inst::Call(call) = inst {
            if let Callee::Indirect { table, .. } = call.callee {
                require(!declared.tables[table.index()].opaque, "an opaque table holds no methods to call")?;
            }
            let results = &declared.signature_of_callee(call.callee).results;
            require(!call.is_tail() || results == self.scope.results, "a tail call must give this method's results")?;
        }
        if let Inst::Catch(catch) = inst {
            require(catch.tag.is_some() || catch.handler.is_none(), "`catch_all` passes nothing on")?;
        }
        if let Inst::BrTable { targets, .. } = inst {
            require(!targets.is_empty(), "`br_table` needs a label")?;
        }
        Ok(())
    }
}
