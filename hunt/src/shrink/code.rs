//! Edits that take instructions away.

use super::search::Search;
use super::signatures::make_param;
use crate::edit::{EditableMethod, Line, TestCase, is_conditional_branch};
use anyhow::Result;
use reprise_bytecode::{Bci, Call, Callee, Counted, Inst, MethodId, Operand, Reg};

impl Search<'_> {
    /// What nothing needs any more. Each is an edit of its own, since a bug may need dead code.
    pub fn sweep(&mut self) -> Result<()> {
        self.attempt_everywhere(|_, method| method.drop_unreached())?;
        self.attempt_everywhere(|_, method| method.drop_unread())?;
        self.drop_items()?;
        self.attempt_everywhere(|_, method| method.drop_unused_regs())
    }

    pub fn drop_items(&mut self) -> Result<()> {
        let mut swept = self.best.clone();
        swept.drop_unused_items();
        if swept == self.best || self.attempt(|case| *case = swept)? {
            return Ok(());
        }
        // What matters to the judge may be a method that nothing calls.
        self.attempt_removing(|case| case.methods.len(), TestCase::drop_unused_items_among)
    }

    pub fn empty_methods(&mut self) -> Result<()> {
        self.attempt_everywhere(|_, method| {
            if method.lines.len() > 1 {
                method.empty();
            }
        })
    }

    /// Takes away the code that did not run, and then the branches that always went one way.
    pub fn follow_the_run(&mut self) -> Result<()> {
        let Some(facts) = self.facts() else { return Ok(()) };
        self.attempt_everywhere(|id, method| {
            let length = method.lines.len();
            let whole = method.clone();
            method.trap_unless(|line| facts.of(id)[line].has_run);
            method.drop_unreached();
            if method.lines.len() == length {
                *method = whole;
            }
        })?;
        for id in self.best.method_ids() {
            let Some(facts) = self.facts() else { break };
            self.attempt_in_chunks(facts.of(id).len(), |case, lines| {
                for index in lines {
                    if let [next] = facts.of(id)[index].went_to[..] {
                        always_go_to(&mut case.method_mut(id).lines[index], next);
                    }
                }
            })?;
            self.attempt_in(id, |method| {
                method.drop_unreached();
                let is_idle = |(index, line): (usize, &Line)| line.inst == Inst::Br { target: Bci::new(index + 1) };
                let idle: Vec<bool> = method.lines.iter().enumerate().map(is_idle).collect();
                method.retain(|index| !idle[index]);
            })?;
        }
        Ok(())
    }

    /// Replaces a method by the stores and results of its calls, where that is shorter than it and all that it calls.
    pub fn use_mocks(&mut self) -> Result<()> {
        for id in self.best.method_ids() {
            let is_compiled = self.best.setup.body.is_some_and(|body| body.method == id);
            if is_compiled || self.best.entry == Some(id) || self.progress.is_late() {
                continue;
            }
            let Some(calls) = self.recorded_calls(id) else { continue };
            let mut candidate = self.best.clone();
            candidate.mock(id, &calls, None);
            let [before, after] = [&self.best, &candidate].map(|case| {
                let mut swept = case.clone();
                swept.drop_unused_items();
                swept.instructions()
            });
            if after < before {
                self.attempt(|case| *case = candidate)?;
            }
        }
        Ok(())
    }

    pub fn delete_lines(&mut self, id: MethodId) -> Result<()> {
        self.attempt_removing(|case| case.method(id).lines.len(), |case, lines| case.method_mut(id).delete(lines))
    }

    pub fn simplify_lines(&mut self, id: MethodId) -> Result<()> {
        let mut index = 0;
        while index < self.best.method(id).lines.len() && !self.progress.is_late() {
            // What has taken the line's place may be simplified further.
            if !self.simplify_line(id, index)? {
                index += 1;
            }
        }
        Ok(())
    }

    fn simplify_line(&mut self, id: MethodId, index: usize) -> Result<bool> {
        let line = self.best.method(id).lines[index].clone();
        if let Inst::Move { dst, src } = line.inst
            && self.attempt_in(id, |method| substitute(method, index, dst, src))?
        {
            return Ok(true);
        }
        if self.use_known_results(id, index, &line)? || self.allocate_instead_of_calling(id, index)? {
            return Ok(true);
        }
        let callees = match self.facts() {
            Some(facts) => Vec::from_iter(facts.of(id)[index].callee),
            None => line.profiled_targets().collect(),
        };
        for simpler in [simpler(&line, &callees), self.other_objects(id, index)].concat() {
            if self.attempt_in(id, |method| method.lines[index] = Line { origin: line.origin, ..simpler })? {
                self.attempt_in(id, EditableMethod::drop_unreached)?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A result can come from the caller, where the compiler cannot see it, or else be a constant.
    fn use_known_results(&mut self, id: MethodId, index: usize, line: &Line) -> Result<bool> {
        let defs = line.inst.defs();
        if defs.is_empty() || matches!(line.inst, Inst::Catch(_)) {
            return Ok(false);
        }
        let known = match self.facts() {
            Some(facts) => Vec::from_iter(facts.of(id)[index].results.clone().into_iter().flatten()),
            None => vec![vec![0; defs.len()]],
        };
        for values in known {
            if self.best.entry != Some(id)
                && let (&[dst], &[value]) = (defs, &values[..])
                && self.attempt(|case| make_param(case, id, index, dst, value))?
            {
                return Ok(true);
            }
            let is_constant = matches!(line.inst, Inst::Move { src: Operand::Const(_), .. });
            let constants = |method: &mut EditableMethod| {
                let lines = defs.iter().zip(values).map(|(&dst, bits)| Line::constant(dst, method.type_of(dst), bits));
                method.replace(index, lines.collect());
            };
            if !is_constant && self.attempt_in(id, constants)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Makes a branch a jump that keeps the count of that way.
fn always_go_to(line: &mut Line, next: usize) {
    if !is_conditional_branch(&line.inst) {
        return;
    }
    let way = line.inst.targets().iter().position(|&target| target.index() == next);
    let times = way.map_or(line.count_to_next(), |way| line.count_to(way));
    *line = Line { origin: line.origin, ..Line::jump(next, times) };
}

/// Deletes a copy, and lets the users of `dst` have `src`.
fn substitute(method: &mut EditableMethod, index: usize, dst: Reg, src: Operand) {
    if let Operand::Reg(src) = src {
        for line in &mut method.lines {
            line.inst.for_each_reg_mut(|reg| *reg = if *reg == dst { src } else { *reg });
        }
    } else {
        for line in &mut method.lines[index + 1..] {
            for operand in line.inst.operands_mut().into_iter().filter(|operand| **operand == Operand::Reg(dst)) {
                *operand = src;
            }
            if line.inst.defs().contains(&dst) {
                break;
            }
        }
    }
    method.retain(|other| other != index);
}

/// What might stand in for an instruction. `callees` are what it was seen to call.
fn simpler(line: &Line, callees: &[MethodId]) -> Vec<Line> {
    let mut lines = Vec::new();
    if line.inst.handler().is_some() {
        let mut unhandled = line.clone();
        unhandled.inst.set_handler(None);
        lines.push(unhandled);
    } else if let &[target] = line.inst.targets() {
        lines.push(Line::jump(target.index(), line.count_to(0)));
    } else if let Inst::BrTable { index, targets } = &line.inst {
        let length = targets.len();
        for kept in [0..length / 2, length / 2..length, 1..length, 0..length - 1] {
            let inst = Inst::BrTable { index: *index, targets: targets[kept.clone()].into() };
            let counts = (0..).zip(kept).map(|(new, old)| (Counted::case(new), line.count_to(old))).collect();
            lines.push(Line { counts, ..inst.into() });
        }
    }
    if let Inst::Call(call) = &line.inst {
        for callee in callees.iter().copied().map(Callee::Direct).filter(|&callee| callee != call.callee) {
            lines.push(Line { inst: Inst::Call(Box::new(Call { callee, ..*call.clone() })), ..line.clone() });
        }
    } else if let &[dst] = line.inst.defs() {
        line.inst.for_each_use(|reg| lines.push(Inst::Move { dst, src: Operand::Reg(reg) }.into()));
    }
    lines.retain(|simpler| simpler.inst != line.inst);
    lines
}
