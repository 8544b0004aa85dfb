//! Edits that take instructions away.

use super::search::Search;
use super::signatures::make_param;
use crate::reduce::draft::{Draft, Line, Method, for_each_reg, parts_of};
use anyhow::Result;
use reprise_bytecode::{Callee, Counted, Inst, MethodId, Operand, Reg};
use std::ops::Range;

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
        if swept == self.best || self.attempt(|draft| *draft = swept)? {
            return Ok(());
        }
        // What matters to the judge may be a method that nothing calls.
        self.attempt_removing(|draft| draft.methods.len(), Draft::drop_unused_items_among)
    }

    pub fn empty_methods(&mut self) -> Result<()> {
        self.attempt_everywhere(|_, method| {
            if method.lines.len() > 1 {
                *method =
                    Method { marks: method.marks.clone(), ..Method::stub(&method.param_types(), &method.results) };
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
            self.attempt_in_chunks(facts.of(id).len(), |draft, lines| {
                for index in lines {
                    if let [next] = facts.of(id)[index].went_to[..] {
                        always_go_to(&mut draft.method_mut(id).lines[index], next);
                    }
                }
            })?;
            self.attempt_in(id, |method| {
                method.drop_unreached();
                let is_idle = |(index, line): (usize, &Line)| line.inst == Inst::Br { target: index as u32 + 1 };
                let idle: Vec<bool> = method.lines.iter().enumerate().map(is_idle).collect();
                method.retain(|index| !idle[index]);
            })?;
        }
        Ok(())
    }

    /// Replaces a method by the stores and results of its calls, where that is shorter than it and all that it calls.
    pub fn use_stand_ins(&mut self) -> Result<()> {
        for id in self.best.method_ids() {
            let is_compiled = self.best.setup.body.is_some_and(|body| body.method == id);
            if is_compiled || self.best.entry == Some(id) || self.progress.is_late() {
                continue;
            }
            let Some(scenes) = self.scenes_of(id) else { continue };
            let mut candidate = self.best.clone();
            candidate.stand_in(id, &scenes, None);
            let [before, after] = [&self.best, &candidate].map(|draft| {
                let mut swept = draft.clone();
                swept.drop_unused_items();
                swept.instructions()
            });
            if after < before {
                self.attempt(|draft| *draft = candidate)?;
            }
        }
        Ok(())
    }

    pub fn delete_lines(&mut self, id: MethodId) -> Result<()> {
        self.attempt_removing(
            |draft| draft.method(id).lines.len(),
            |draft, lines| {
                let method = draft.method_mut(id);
                let whole = method.clone();
                method.retain(|index| !lines.contains(&index));
                // The last line comes back as a `ret`, which is progress only from something else.
                if method.lines.len() == whole.lines.len() && matches!(whole.lines[lines.start].inst, Inst::Ret { .. })
                {
                    *method = whole;
                }
            },
        )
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
        if self.use_known_results(id, index, &line)? {
            return Ok(true);
        }
        let callee = self.facts().and_then(|facts| facts.of(id)[index].callee);
        for simpler in simpler(&line, callee) {
            if self.attempt_in(id, |method| method.lines[index] = Line { origin: line.origin, ..simpler })? {
                self.attempt_in(id, Method::drop_unreached)?;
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
                && self.attempt(|draft| make_param(draft, id, index, dst, value))?
            {
                return Ok(true);
            }
            let is_constant = matches!(line.inst, Inst::Move { src: Operand::Const(_), .. });
            let constants = |method: &mut Method| {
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
    if !matches!(line.inst, Inst::BrIf { .. } | Inst::BrTable { .. }) {
        return;
    }
    let times = match line.inst.targets().iter().position(|&target| target as usize == next) {
        Some(number) => line.count_to(number),
        None => line.count(Counted::NOT_TAKEN),
    };
    *line = Line { origin: line.origin, ..Line::jump(next, times) };
}

/// Deletes a copy, and lets the users of `dst` have `src`.
fn substitute(method: &mut Method, index: usize, dst: Reg, src: Operand) {
    if let Operand::Reg(src) = src {
        for line in &mut method.lines {
            for_each_reg(&mut line.inst, |reg| *reg = if *reg == dst { src } else { *reg });
        }
    } else {
        for line in &mut method.lines[index + 1..] {
            for operand in parts_of(&mut line.inst).1.into_iter().filter(|operand| **operand == Operand::Reg(dst)) {
                *operand = src;
            }
            if line.inst.defs().contains(&dst) {
                break;
            }
        }
    }
    method.retain(|other| other != index);
}

/// What might stand in for an instruction. `callee` is what it was seen to call.
fn simpler(line: &Line, callee: Option<MethodId>) -> Vec<Line> {
    let mut lines = Vec::new();
    if line.inst.handler().is_some() {
        let mut unhandled = line.clone();
        unhandled.drop_handler();
        lines.push(unhandled);
    }
    match &line.inst {
        Inst::BrIf { target, .. } => lines.push(Line::jump(*target as usize, line.count_to(0))),
        Inst::BrTable { targets, .. } if targets.len() == 1 => {
            lines.push(Line::jump(targets[0] as usize, line.count_to(0)));
        }
        Inst::BrTable { targets, .. } => {
            let length = targets.len();
            lines.extend([0..length / 2, length / 2..length, 1..length, 0..length - 1].map(|kept| cases(line, kept)));
        }
        Inst::Call(call) => {
            if let (Callee::Indirect { .. }, Some(callee)) = (call.callee, callee) {
                let mut direct = line.clone();
                direct.inst =
                    Inst::Call(Box::new(reprise_bytecode::Call { callee: Callee::Direct(callee), ..*call.clone() }));
                lines.push(direct);
            }
        }
        Inst::Move { .. } | Inst::Catch(_) => {}
        other => {
            if let &[dst] = other.defs() {
                other.for_each_use(|reg| lines.push(Inst::Move { dst, src: Operand::Reg(reg) }.into()));
            }
        }
    }
    lines
}

/// A `br_table` with only these of its cases.
fn cases(line: &Line, kept: Range<usize>) -> Line {
    let mut fewer = line.clone();
    if let Inst::BrTable { targets, .. } = &mut fewer.inst {
        *targets = targets[kept.clone()].into();
    }
    fewer.counts = (0..).zip(kept).map(|(new, old)| (Counted::case(new), line.count_to(old))).collect();
    fewer
}
