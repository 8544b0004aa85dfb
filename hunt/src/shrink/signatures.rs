//! Edits of a method's parameters and results, which its direct callers follow.

use super::search::Search;
use crate::edit::{TestCase, constant};
use anyhow::Result;
use reprise_bytecode::{Callee, Inst, MethodId, Reg};
use std::ops::Range;

impl Search<'_> {
    pub fn simplify_signature(&mut self, id: MethodId) -> Result<()> {
        self.attempt_removing(|case| case.method(id).results.len(), |case, results| drop_results(case, id, results))?;
        self.attempt_in(id, |method| method.drop_unread())?;
        self.attempt(|case| {
            let is_read = case.method(id).read_regs();
            keep_params(case, id, |param| is_read[param]);
        })?;
        self.attempt_removing(
            |case| case.method(id).params,
            |case, params| keep_params(case, id, |param| !params.contains(&param)),
        )
    }
}

fn drop_results(case: &mut TestCase, id: MethodId, results: Range<usize>) {
    let method = case.method_mut(id);
    method.results.drain(results.clone());
    for line in &mut method.lines {
        if let Inst::Ret { values } = &mut line.inst {
            *values = [&values[..results.start], &values[results.end..]].concat().into();
        }
    }
    for call in case.calls_to(id).filter(|call| !call.is_tail()) {
        call.dsts.drain(results.clone());
    }
}

/// The others become registers that start at zero.
fn keep_params(case: &mut TestCase, id: MethodId, keep: impl Fn(usize) -> bool) {
    let kept: Vec<usize> = (0..case.method(id).params).filter(|&param| keep(param)).collect();
    case.method_mut(id).set_params(&kept.iter().copied().map(Reg::new).collect::<Vec<Reg>>());
    for call in case.calls_to(id) {
        call.args = kept.iter().map(|&param| call.args[param]).collect();
    }
    if case.entry == Some(id) {
        case.default_args = kept.iter().filter_map(|&param| case.default_args.get(param).cloned()).collect();
    }
}

/// Deletes the line that assigns `reg`, and lets the callers pass this value for it instead.
pub fn make_param(case: &mut TestCase, id: MethodId, line: usize, reg: Reg, bits: u128) {
    let method = case.method_mut(id);
    let ty = method.type_of(reg);
    let position = reg.index().min(method.params);
    method.retain(|other| other != line);
    if position == method.params {
        let params: Vec<Reg> = (0..method.params).map(Reg::new).chain([reg]).collect();
        method.set_params(&params);
    }
    for caller in case.methods.iter_mut().flatten() {
        for index in (0..caller.lines.len()).rev() {
            if !matches!(&caller.lines[index].inst, Inst::Call(call) if call.callee == Callee::Direct(id)) {
                continue;
            }
            let mut before = Vec::new();
            let arg = caller.operand(ty, bits, &mut before);
            if let Inst::Call(call) = &mut caller.lines[index].inst {
                call.args.resize(call.args.len().max(position + 1), constant(ty, 0));
                call.args[position] = arg;
            }
            caller.insert_before(index, before);
        }
    }
}
