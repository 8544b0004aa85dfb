//! Checks a body from a server against its request. The walker and the deoptimiser index with its tables unchecked.
//! The machine code itself cannot be checked short of compiling it again, which a dump's re-run does.

use reprise_abi::{ProfileLayout, Scope, Site, TRANSFER_SLOTS};
use reprise_bytecode::{Inst, MethodId, Verified};
use reprise_jit::{Body, Exit, ExitFrame, Request};
use std::collections::HashMap;

pub fn check_body(request: &Request, body: &Body) -> Result<(), &'static str> {
    // Every field is named, so that a new table cannot go unchecked.
    let Body {
        code,
        positions,
        unlinked,
        scopes: _,
        traps,
        saved_registers,
        exits,
        landing_pads,
        stack_maps,
        unrecorded: _,
    } = body;
    let checker = Checker::new(request, body);
    if code.is_empty() {
        return Err("a body has no code");
    }
    if !checker.scopes_fit() {
        return Err("a body's methods are not those of the request");
    }
    let positions_fit = positions.is_sorted_by_key(|position| position.offset)
        && positions.iter().all(|position| position.offset as usize <= code.len() && checker.is_site(position.site));
    let traps_fit = traps.is_sorted_by_key(|site| site.offset)
        && traps.iter().all(|site| (site.offset as usize) < code.len() && site.trap().is_some());
    let unlinked_fit = unlinked.is_sorted_by(|a, b| a.end <= b.start)
        && unlinked.iter().all(|offsets| offsets.end as usize <= code.len());
    if !positions_fit || !unlinked_fit || !traps_fit {
        return Err("a body's positions or traps are out of range");
    }
    let pads_fit = landing_pads.is_sorted_by_key(|pad| pad.return_offset)
        && landing_pads.iter().all(|pad| (pad.offset as usize) < code.len());
    if !pads_fit || !saved_registers.are_in_range() {
        return Err("a body's saved registers or landing pads are out of range");
    }
    if !stack_maps.is_consistent(code.len()) {
        return Err("a body's stack maps are out of range");
    }
    if !exits.iter().all(|exit| checker.exit_fits(exit)) {
        return Err("a body's frame states are out of range");
    }
    Ok(())
}

struct Checker<'a> {
    root: MethodId,
    methods: HashMap<MethodId, Requested<'a>>,
    scopes: &'a [Scope],
}

/// A method of the request.
struct Requested<'a> {
    code: &'a Verified,
    counters: usize,
}

impl<'a> Checker<'a> {
    fn new(request: &'a Request, body: &'a Body) -> Checker<'a> {
        let mut methods = HashMap::new();
        for unit in &request.units {
            let counters = ProfileLayout::new(&unit.code).counters();
            methods.insert(unit.method, Requested { code: &unit.code, counters });
        }
        Checker { root: request.root().method, methods, scopes: &body.scopes }
    }

    fn scopes_fit(&self) -> bool {
        let Some((root, inlined)) = self.scopes.split_first() else {
            return false;
        };
        let is_called_from_outer = |scope: &Scope| scope.caller < scope.first_site && self.is_site(scope.caller);
        root.method == self.root
            && root.first_site == Site::FIRST
            && self.scopes.is_sorted_by(|earlier, later| earlier.first_site < later.first_site)
            && inlined.iter().all(|scope| self.methods.contains_key(&scope.method) && is_called_from_outer(scope))
    }

    fn is_site(&self, site: Site) -> bool {
        let begun = self.scopes.partition_point(|scope| scope.first_site <= site);
        let Some(scope) = self.scopes[..begun].last() else {
            return false;
        };
        let bci = site.bci_from(scope.first_site).index();
        self.methods.get(&scope.method).is_some_and(|method| bci < method.code.insts.len())
    }

    fn exit_fits(&self, Exit { frames, counter, .. }: &Exit) -> bool {
        let Some((innermost, callers)) = frames.split_last() else {
            return false;
        };
        frames[0].method == self.root
            && callers.iter().all(|frame| matches!(self.instruction_of(frame), Some(Inst::Call(_))))
            && self.instruction_of(innermost).is_some()
            && frames.iter().map(|frame| self.words_of(frame)).sum::<usize>() <= TRANSFER_SLOTS
            && counter.is_none_or(|counter| (counter as usize) < self.methods[&innermost.method].counters)
    }

    /// For a frame that has an instruction.
    fn words_of(&self, frame: &ExitFrame) -> usize {
        let code = self.methods[&frame.method].code;
        frame.live.iter().map(|&reg| code.words_of(reg).len()).sum()
    }

    /// The instruction that a frame is at, if it and the frame's registers exist.
    fn instruction_of(&self, frame: &ExitFrame) -> Option<&Inst> {
        let code = self.methods.get(&frame.method)?.code;
        if frame.live.iter().any(|reg| reg.index() >= code.regs.len()) {
            return None;
        }
        code.insts.get(frame.bci.index())
    }
}
