//! The verifier. Only it makes [`Verified`] code, and that type is what lets the interpreter and the compiler index
//! registers, globals, tables and methods without checks.

mod classes;
pub(crate) mod constants;
mod declarations;
mod invalid;

pub(crate) use classes::{operation, subclass, subsignature};
pub(crate) use declarations::{entry, parts, signature, size};
pub(crate) use invalid::Invalid;

use crate::inst::{Part, Scope};
use crate::limits::{self, check};
use crate::{Builtin, Callee, Code, Declarations, Entries, Flow, Inst, MethodId, Operand, Reg, Type, V128, handlers};
use invalid::{Checked, item, require};
use std::sync::Arc;

/// Code in which every index is in range, every operand has the right type, and control cannot run off the end.
#[derive(Debug, PartialEq)]
pub struct Verified {
    code: Code,
    weight: usize,
    flow: Arc<Flow>,
    /// The registers of type `v128`, in order.
    vectors: Box<[Reg]>,
    traced: Box<[Reg]>,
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

    pub fn flow(&self) -> &Arc<Flow> {
        &self.flow
    }

    /// The registers that may point into the heap, in order.
    pub fn traced_registers(&self) -> &[Reg] {
        &self.traced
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
    let mut vectors = Vec::new();
    let mut traced = Vec::new();
    for (index, &ty) in code.regs.iter().enumerate() {
        declarations::ty(declared, ty)?;
        if ty == Type::V128 {
            vectors.push(Reg::new(index));
        } else if ty.is_traced() {
            traced.push(Reg::new(index));
        }
    }
    let verifier = Verifier { scope: Scope { declared, regs: &code.regs, results: &signature.results }, code: &code };
    for (inst, &line) in code.insts.iter().zip(&code.lines) {
        verifier.inst(inst).map_err(|message| Invalid { message, line: Some(line) })?;
    }
    for count in &code.profile {
        require(count.fits(&code.insts, declared), "the profile does not fit the instructions")?;
    }
    if let Err((bci, problem)) = handlers::check(&code.insts) {
        return Err(Invalid { message: problem.to_owned(), line: Some(code.lines[bci]) });
    }
    if code.insts.last().is_none_or(Inst::falls_through) {
        let message = format!("`{}` runs off its end: it needs a `ret`", declared.method(method).name);
        return Err(Invalid { message, line: code.lines.last().copied() });
    }
    Ok(Verified { flow: Arc::new(Flow::new(&code)), code, weight, vectors: vectors.into(), traced: traced.into() })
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
                Err(format!("expected registers for the results ({}), found {}", declared.show_all(types), dsts.len()))
            }
            Part::Results(dsts, types) => {
                for (&dst, &given) in dsts.iter().zip(types) {
                    self.fits(given, *item(self.scope.regs, dst.index(), "register")?)?;
                }
                Ok(())
            }
            Part::Operands(operands, types) if operands.len() != types.len() => {
                Err(format!("expected the operands ({}), found {}", declared.show_all(types), operands.len()))
            }
            Part::Operands(operands, types) => self.have_types(operands, types),
        }
    }

    #[inline(always)]
    fn have_types(&self, operands: &[Operand], types: &[Type]) -> Checked {
        for (&operand, &expected) in operands.iter().zip(types) {
            let found = match operand {
                Operand::Reg(reg) => *item(self.scope.regs, reg.index(), "register")?,
                Operand::Const(value) => value.ty(),
            };
            if let (Operand::Const(value), Type::Ref(_)) = (operand, found) {
                declarations::constant(self.scope.declared, value)?;
            }
            self.fits(found, expected)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn fits(&self, found: Type, expected: Type) -> Checked {
        if found == expected { Ok(()) } else { classes::fits(self.scope.declared, found, expected) }
    }

    /// The few rules that no description can state.
    fn own_rules(&self, inst: &Inst) -> Checked {
        let declared = self.scope.declared;
        if let Inst::Vector { op, args, .. } = inst {
            let lanes = V128::of_immediate(&args[op.inputs().len()..]).ok_or("a lane must be named by a constant")?;
            require(op.accepts(lanes), "there is no such lane")?;
        }
        if let Inst::Builtin { op: Builtin::TableCopy, items, .. } = inst {
            let [to, from] = items.map(|table| declared.tables[table as usize].entries);
            require(
                to != Entries::Methods || from != Entries::Opaque,
                "an opaque table cannot be copied to a table of methods",
            )?;
            self.fits(from.ty(), to.ty())?;
        }
        if let Inst::Builtin { op: Builtin::TableInit, items: [table, segment], .. } = *inst {
            self.fits(declared.elements[segment as usize].entry, declared.tables[table as usize].entries.ty())?;
        }
        if let Inst::Object { op, .. } = *inst {
            classes::operation(declared, op)?;
        }
        if let Inst::Call(call) = inst {
            if let Callee::Indirect { table, .. } = call.callee {
                let entries = declared.tables[table.index()].entries;
                require(entries != Entries::Opaque, "an opaque table holds no methods to call")?;
                require(entries.are_methods(), "a table of objects holds no methods to call")?;
            }
            let results = &declared.signature_of_callee(call.callee).results;
            require(
                !call.is_tail() || declared.all_fit(results, self.scope.results),
                "a tail call must give this method's results",
            )?;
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
