//! Checks a body from a server against its request. The walker and the deoptimiser index with its tables unchecked.
//! The machine code itself cannot be checked short of compiling it again, which a dump's re-run does.

use reprise_abi::{ProfileLayout, Site, TRANSFER_SLOTS};
use reprise_bytecode::{Inst, MethodId, Verified};
use reprise_jit::{Body, Exit, FrameState, Request};

pub fn check_body(request: &Request, body: &Body) -> Result<(), &'static str> {
    let Body { code, positions, scopes, traps, exits, unrecorded: _ } = body;
    let code_of = |method: MethodId| request.units.iter().find(|unit| unit.method == method).map(|unit| &*unit.code);
    let is_site = |site: Site| {
        let scope = scopes[..scopes.partition_point(|scope| scope.first_site <= site)].last();
        scope.is_some_and(|scope| {
            code_of(scope.method).is_some_and(|code| ((site - scope.first_site) as usize) < code.insts.len())
        })
    };
    let scopes_fit = scopes.first().is_some_and(|root| root.method == request.root().method && root.first_site == 0)
        && scopes.is_sorted_by(|a, b| a.first_site < b.first_site)
        && scopes[1..].iter().all(|it| code_of(it.method).is_some() && it.caller < it.first_site && is_site(it.caller));
    let positions_fit = || {
        positions.is_sorted_by_key(|position| position.offset)
            && positions.iter().all(|position| position.offset as usize <= code.len() && is_site(position.site))
    };
    let traps_fit = || {
        traps.is_sorted_by_key(|site| site.offset)
            && traps.iter().all(|site| (site.offset as usize) < code.len() && site.trap().is_some())
    };
    let counters: Vec<usize> = request.units.iter().map(|unit| ProfileLayout::new(&unit.code).counters()).collect();
    let exit_fits = |Exit { frames, counter, .. }: &Exit| {
        let Some((innermost, callers)) = frames.split_last() else { return false };
        let unit = request.units.iter().position(|unit| unit.method == innermost.method);
        frames[0].method == request.root().method
            && callers.iter().all(|frame| matches!(stops_at(frame, code_of(frame.method)), Some(Inst::Call(_))))
            && stops_at(innermost, code_of(innermost.method)).is_some()
            && frames.iter().map(|frame| frame.live.len()).sum::<usize>() <= TRANSFER_SLOTS
            && counter.zip(unit).is_none_or(|(counter, unit)| (counter as usize) < counters[unit])
    };
    if code.is_empty() {
        Err("a body has no code")
    } else if !scopes_fit {
        Err("a body's methods are not those of the request")
    } else if !positions_fit() || !traps_fit() {
        Err("a body's positions or traps are out of range")
    } else if !exits.iter().all(exit_fits) {
        Err("a body's frame states are out of range")
    } else {
        Ok(())
    }
}

/// The instruction that a frame is at, if it and the frame's registers exist.
fn stops_at<'a>(frame: &FrameState, code: Option<&'a Verified>) -> Option<&'a Inst> {
    code.filter(|code| frame.live.iter().all(|reg| reg.index() < code.regs.len()))?.insts.get(frame.bci as usize)
}
