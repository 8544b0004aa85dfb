//! Completes a request with the callees that it may inline.
//!
//! No pass runs here: a request must be whole before anything that could crash reads it. So this goes only by the
//! limits that no heuristic may pass, `inline-size` and a depth, and takes every callee within them whose call ran.
//! A build with another heuristic can then replay the request too.

use crate::request::{Marks, Request, Unit};
use crate::{Snapshot, Target};
use reprise_abi::Level;
use reprise_bytecode::{Callee, Inst, MethodId, ProfileKind, Program};
use reprise_ir::{Method, Oversized, least_size};
use std::collections::BTreeSet;

/// For a program that has not run. Its only profiles are those that it states.
pub fn stated_request(program: &Program, root: MethodId, level: Level, options: Snapshot, target: Target) -> Request {
    let unit_of = |method: MethodId| {
        let code = program.code(method).expect("only a method with code is a unit").clone();
        let stated = if level == Level::Hot { code.profile.clone() } else { Vec::new() };
        Unit { method, code, profile: stated.into(), marks: Marks::default() }
    };
    let mut request = Request {
        declarations: program.declarations().clone(),
        numbering: None,
        units: vec![unit_of(root)],
        oversized: Vec::new(),
        level,
        osr: None,
        hooks: false,
        options,
        target,
    };
    gather(&mut request, program, 0, &unit_of);
    request
}

/// `unit_of` gives the present state of a method that has code. Callees are taken to the depth that the options
/// allow. Up to `least_depth` they are taken whatever the options say, for a replay with others.
pub fn gather(request: &mut Request, program: &Program, least_depth: u32, unit_of: &dyn Fn(MethodId) -> Unit) {
    if request.level != Level::Hot {
        return;
    }
    let snapshot = request.options;
    let options = &snapshot.passes;
    let mut seen = BTreeSet::from([request.root().method]);
    let mut callers = 0..1;
    for depth in 0..least_depth.max(options.inline_depth.0) {
        for caller in callers.clone() {
            let method = Method::new(request.units[caller].for_ir());
            let is_asked_for = depth < least_depth;
            if depth > 0 && !is_asked_for && method.size() > options.inline_size {
                continue;
            }
            for callee in callees(&method) {
                let Some(code) = program.code(callee) else { continue };
                if !seen.insert(callee) {
                    continue;
                }
                let least_size = least_size(code);
                if least_size > options.inline_size && !is_asked_for {
                    request.oversized.push(Oversized { method: callee, least_size });
                } else {
                    request.units.push(unit_of(callee));
                }
            }
        }
        callers = callers.end..request.units.len();
        if callers.is_empty() {
            break;
        }
    }
}

/// What the method calls in the blocks that ran, or in all if it has no profile.
fn callees(method: &Method) -> Vec<MethodId> {
    let mut callees = Vec::new();
    for bci in method.used_blocks().flat_map(|block| method.flow.range(block)) {
        let Inst::Call(call) = method.unit.code.inst(bci) else { continue };
        match call.callee {
            Callee::Direct(callee) => callees.push(callee),
            Callee::Indirect { .. } | Callee::Reference { .. } => {
                let seen = method.values(bci, ProfileKind::Target).seen;
                callees.extend(seen.iter().map(|target| MethodId(target.key as u32)));
            }
        }
    }
    callees
}
