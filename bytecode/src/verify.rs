//! The verifier. Only it makes [`Verified`] code, and that type is what lets the interpreter and the compiler index
//! registers, globals, tables and methods without checks.

use crate::limits::{self, check};
use crate::types::Commas;
use crate::{
    Bci, Builtin, Callee, Code, Declarations, Export, Inst, Limits, MethodId, Operand, Parts, Reg, Signature, TableId,
    TagId, Type, V128, VectorOp, handlers, word_types,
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
    let verifier = Verifier { declared, code: &code, results: &signature.results };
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
    declared: &'a Declarations,
    code: &'a Code,
    results: &'a [Type],
}

impl Verifier<'_> {
    fn inst(&self, inst: &Inst) -> Checked {
        let declared = self.declared;
        inst.targets().iter().try_for_each(|&target| self.target(target))?;
        match *inst {
            Inst::Move { dst, src } => self.reads(src, self.type_of(dst)?),
            Inst::Unary { op, dst, a } => self.reads(a, op.operand()).and(self.writes(dst, op.result())),
            Inst::Binary { op, dst, a, b } => {
                self.reads(a, op.operand()).and(self.reads(b, op.operand())).and(self.writes(dst, op.result()))
            }
            Inst::Vector { op, dst, ref args } => self.vector(op, args).and(self.writes(dst, op.result().ty())),
            Inst::Select { dst, ref operands } => {
                let ty = self.type_of(dst)?;
                self.reads_all(&operands[..], &[Type::I32, ty, ty])
            }
            Inst::Load { op, dst, address, .. } => {
                self.memory().and(self.reads(address, Type::I32)).and(self.writes(dst, op.ty()))
            }
            Inst::Store { op, address, value, .. } => {
                self.memory().and(self.reads(address, Type::I32)).and(self.reads(value, op.ty()))
            }
            Inst::GlobalGet { dst, global } => {
                self.writes(dst, item(&declared.globals, global.index(), "global")?.initial.ty())
            }
            Inst::GlobalSet { global, value } => {
                self.reads(value, item(&declared.globals, global.index(), "global")?.initial.ty())
            }
            Inst::Ref { dst, method } => {
                item(&declared.methods, method.index(), "method").and(self.writes(dst, Type::I32))
            }
            Inst::Builtin { op, items, dst, ref args } => {
                for (&space, index) in op.names().iter().zip(items) {
                    declared.item_name(space, index).ok_or_else(|| format!("there is no {space} number {index}"))?;
                }
                if op.mnemonic().starts_with("memory.") {
                    self.memory()?;
                }
                if op == Builtin::TableCopy {
                    let [to, from] = items.map(|table| declared.tables[table as usize].opaque);
                    require(to || !from, "an opaque table cannot be copied to a table of methods")?;
                }
                self.reads_all(args, &[Type::I32; 3][..op.operands()])?;
                self.writes_all(dst.as_slice(), if op.has_result() { &[Type::I32] } else { &[] })
            }
            Inst::Call(ref call) => {
                let signature = match call.callee {
                    Callee::Direct(method) => item(&declared.methods, method.index(), "method")?.signature,
                    Callee::Indirect { table, index, signature } => {
                        self.callable(table).and(self.reads(index, Type::I32)).map(|()| signature)?
                    }
                };
                let signature = item(&declared.signatures, signature.index(), "signature")?;
                self.reads_all(&call.args, &signature.params)?;
                if call.is_tail() {
                    require(signature.results == self.results, "a tail call must give this method's results")?;
                    return self.writes_all(&call.dsts, &[]);
                }
                self.writes_all(&call.dsts, &signature.results)
            }
            Inst::Throw(ref throw) => {
                self.tag(throw.tag)?;
                self.reads_all(&throw.args, declared.thrown_types(throw.tag))
            }
            Inst::Catch(ref catch) => {
                self.tag(catch.tag)?;
                require(catch.tag.is_some() || catch.handler.is_none(), "`catch_all` passes nothing on")?;
                self.writes_all(&catch.dsts, &declared.caught_types(catch.tag, catch.gives_reference))
            }
            Inst::BrIf { cond, .. } => self.reads(cond, Type::I32),
            Inst::BrTable { index, ref targets } => {
                require(!targets.is_empty(), "`br_table` needs a label").and(self.reads(index, Type::I32))
            }
            Inst::Ret { ref values } => self.reads_all(values, self.results),
            Inst::Br { .. } | Inst::Unreachable => Ok(()),
        }
    }

    fn vector(&self, op: VectorOp, args: &[Operand]) -> Checked {
        self.reads_all(args, &op.operand_types().collect::<Vec<Type>>())?;
        let immediate = V128::of_immediate(&args[op.inputs().len()..]).ok_or("a lane must be named by a constant")?;
        require(op.accepts(immediate), "there is no such lane")
    }

    fn target(&self, target: Bci) -> Checked {
        require((target as usize) < self.code.insts.len(), "this branches past the last instruction")
    }

    fn tag(&self, tag: Option<TagId>) -> Checked {
        if let Some(tag) = tag {
            item(&self.declared.tags, tag.index(), "tag")?;
        }
        Ok(())
    }

    fn memory(&self) -> Checked {
        require(self.declared.memory.is_some(), "the program has no memory: declare one, as in `memory 1`")
    }

    fn callable(&self, table: TableId) -> Checked {
        require(
            !item(&self.declared.tables, table.index(), "table")?.opaque,
            "an opaque table holds no methods to call",
        )
    }

    fn type_of(&self, reg: Reg) -> Checked<Type> {
        item(&self.code.regs, reg.index(), "register").copied()
    }

    #[inline]
    fn reads(&self, operand: Operand, expected: Type) -> Checked {
        let found = match operand {
            Operand::Reg(reg) => self.type_of(reg)?,
            Operand::Const(value) => value.ty(),
        };
        if found == expected { Ok(()) } else { Err(format!("expected {expected}, found {found}")) }
    }

    fn writes(&self, dst: Reg, ty: Type) -> Checked {
        self.reads(Operand::Reg(dst), ty)
    }

    fn reads_all(&self, operands: &[Operand], types: &[Type]) -> Checked {
        if operands.len() != types.len() {
            return Err(format!("expected the operands ({}), found {}", Commas(types), operands.len()));
        }
        operands.iter().zip(types).try_for_each(|(&operand, &ty)| self.reads(operand, ty))
    }

    fn writes_all(&self, dsts: &[Reg], types: &[Type]) -> Checked {
        if dsts.len() != types.len() {
            return Err(format!("expected registers for the results ({}), found {}", Commas(types), dsts.len()));
        }
        dsts.iter().zip(types).try_for_each(|(&dst, &ty)| self.writes(dst, ty))
    }
}
