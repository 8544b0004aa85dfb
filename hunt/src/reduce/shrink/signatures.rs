//! Edits of a method's parameters and results, which its direct callers follow.

use super::search::Search;
use crate::reduce::draft::{Draft, constant};
use anyhow::Result;
use reprise_bytecode::{Callee, Inst, MethodId, Reg};
use std::ops::Range;

impl Search<'_> {
    pub fn simplify_signature(&mut self, id: MethodId) -> Result<()> {
        self.attempt_removing(
            |draft| draft.method(id).results.len(),
            |draft, results| drop_results(draft, id, results),
        )?;
        self.attempt_in(id, |method| method.drop_unread())?;
        self.attempt(|draft| {
            let is_read = draft.method(id).read_regs();
            keep_params(draft, id, |param| is_read[param]);
        })?;
        self.attempt_removing(
            |draft| draft.method(id).params,
            |draft, params| keep_params(draft, id, |param| !params.contains(&param)),
        )
    }
}

fn drop_results(draft: &mut Draft, id: MethodId, results: Range<usize>) {
    let method = draft.method_mut(id);
    method.results.drain(results.clone());
    for line in &mut method.lines {
        if let Inst::Ret { values } = &mut line.inst {
            *values = [&values[..results.start], &values[results.end..]].concat().into();
        }
    }
    for call in draft.calls_to(id).filter(|call| !call.is_tail()) {
        call.dsts.drain(results.clone());
    }
}

/// The others become registers that start at zero.
fn keep_params(draft: &mut Draft, id: MethodId, keep: impl Fn(usize) -> bool) {
    let kept: Vec<usize> = (0..draft.method(id).params).filter(|&param| keep(param)).collect();
    draft.method_mut(id).set_params(&kept.iter().copied().map(Reg::new).collect::<Vec<Reg>>());
    for call in draft.calls_to(id) {
        call.args = kept.iter().map(|&param| call.args[param]).collect();
    }
    if draft.entry == Some(id) {
        draft.default_args = kept.iter().filter_map(|&param| draft.default_args.get(param).cloned()).collect();
    }
}

/// Deletes the line that assigns `reg`, and lets the callers pass this value for it instead.
pub fn make_param(draft: &mut Draft, id: MethodId, line: usize, reg: Reg, bits: u128) {
    let method = draft.method_mut(id);
    let ty = method.type_of(reg);
    let position = reg.index().min(method.params);
    method.retain(|other| other != line);
    if position == method.params {
        let params: Vec<Reg> = (0..method.params).map(Reg::new).chain([reg]).collect();
        method.set_params(&params);
    }
    for caller in draft.methods.iter_mut().flatten() {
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
