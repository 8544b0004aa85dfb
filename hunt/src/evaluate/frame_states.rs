//! Compares frame states with the interpreter's frames. A wrong one otherwise shows only if its guard fails, and if the
//! program then uses the wrong value.
//!
//! The program runs twice. The IR's run leaves its claims in order. The bytecode's run must then meet them all, in that
//! order, though it passes many places between one and the next:
//!
//! ```text
//!   the IR's claims        [f:3 x=1]            [f:3 x=2]  [f:7 x=2 | g:0 y=5]
//!                              |                    |               |
//!   the bytecode's frames  ... f:3 ... f:4 ... ... f:3 ... f:7 ... g:0 ...
//! ```

use super::claims::{Arrival, Checked, Claim, ClaimedFrame, Claims, comparable};
use super::graph::GraphBody;
use super::machine::{Body, BytecodeFrame, Machine, Stop, Watcher};
use super::memory::Bits;
use super::state::State;
use reprise_bytecode::text::CodePrinter;
use reprise_bytecode::{Bci, Inst, MethodId, Program, Reg, Type, V128, Value, Verified, live_at};
use reprise_ir::Graph;
use std::collections::{BTreeSet, HashSet};

/// The bytecode may take this many times the fuel of its IR.
const FUEL_FACTOR: u64 = 50;

/// Makes the `calls` with these bodies, for as long as the `fuel` lasts. Gives how many states were compared, or else
/// what is wrong in words.
pub fn compare_frame_states(
    program: &Program,
    graphs: &[Graph],
    checked: Checked,
    calls: &[(MethodId, Vec<Bits>)],
    fuel: u64,
) -> Result<u64, String> {
    let claims = Claims::new(checked);
    let bodies: Vec<GraphBody> = graphs.iter().map(|graph| GraphBody { graph, claims: Some(&claims) }).collect();
    let mut machine = Machine::new(program, State::new(program), fuel);
    machine.bodies = bodies.iter().map(|body| body as &dyn Body).collect();
    make_calls(&mut machine, calls);
    let claims = claims.noted.take();
    if let Some(problem) = missing_register(program, &claims) {
        return Err(problem);
    }

    let mut matcher = Matcher { program, unmet: &claims, callers: Vec::new(), nearest_miss: None };
    let mut machine = Machine::new(program, State::new(program), fuel.saturating_mul(FUEL_FACTOR));
    machine.watcher = Some(&mut matcher);
    let has_ended = make_calls(&mut machine, calls);
    let (Some(unmet), true) = (matcher.unmet.first(), has_ended) else {
        return Ok((claims.len() - matcher.unmet.len()) as u64);
    };
    let never_there = format!("{} is passed where the interpreter does not come", describe(program, &unmet.frames[0]));
    Err(matcher.nearest_miss.unwrap_or(never_there))
}

/// Returns whether all were made to their ends.
fn make_calls(machine: &mut Machine, calls: &[(MethodId, Vec<Bits>)]) -> bool {
    if machine.start().is_err() {
        return false;
    }
    calls.iter().all(|(method, args)| !matches!(machine.call(*method, args.clone()), Err(Stop::GaveUp)))
}

fn code_of(program: &Program, method: MethodId) -> &Verified {
    program.code(method).expect("a frame's method has code")
}

fn describe(program: &Program, frame: &ClaimedFrame) -> String {
    format!("the frame state of {} at {}", program.declarations().display_name(frame.method), frame.bci)
}

fn name_of(program: &Program, method: MethodId, reg: Reg) -> String {
    CodePrinter::new(program.declarations(), method, code_of(program, method)).reg(reg).to_string()
}

fn missing_register(program: &Program, claims: &[Claim]) -> Option<String> {
    let mut seen = HashSet::new();
    for claim in claims {
        for (depth, frame) in claim.frames.iter().enumerate() {
            let is_in_call = depth > 0 || claim.arrival == Arrival::InCall;
            if !seen.insert((frame.method, frame.bci, is_in_call, frame.live.len())) {
                continue;
            }
            let code = code_of(program, frame.method);
            let needed = if is_in_call { live_across(code, frame.bci) } else { live_at(code, frame.bci) };
            if let Some(reg) = needed.into_iter().find(|&reg| frame.live.iter().all(|&(held, _)| held != reg)) {
                let name = name_of(program, frame.method, reg);
                return Some(format!("{} lacks {name}, which may still be read", describe(program, frame)));
            }
        }
    }
    None
}

fn live_across(code: &Verified, call: Bci) -> BTreeSet<Reg> {
    let inst = code.inst(call);
    let mut live = if inst.falls_through() { live_at(code, call.next()) } else { BTreeSet::new() };
    live.retain(|reg| !inst.defs().contains(reg));
    if let Some(handler) = inst.handler() {
        live.extend(live_at(code, handler));
    }
    live
}

struct Matcher<'a> {
    program: &'a Program,
    unmet: &'a [Claim],
    /// The frames that are in calls, outermost first.
    callers: Vec<BytecodeFrame>,
    /// How the next claim differed when the interpreter first came to its place.
    nearest_miss: Option<String>,
}

impl Watcher for Matcher<'_> {
    fn before(&mut self, frame: &BytecodeFrame, depth: u32, state: &State) -> Result<(), Stop> {
        self.callers.truncate(depth as usize - 1);
        loop {
            let (claim, later) = self.unmet.split_first().ok_or(Stop::GaveUp)?;
            if !self.meets(claim, frame, state) {
                break;
            }
            self.unmet = later;
            self.nearest_miss = None;
        }
        if let Inst::Call(_) = code_of(self.program, frame.method).inst(frame.bci) {
            self.callers.push(frame.clone());
        }
        Ok(())
    }
}

impl Matcher<'_> {
    /// The state of a call or of a handler is also passed while the interpreter is in a callee that was inlined.
    fn meets(&mut self, claim: &Claim, top: &BytecodeFrame, state: &State) -> bool {
        let most_skipped = if claim.arrival == Arrival::Before { 0 } else { self.callers.len() };
        for skipped in 0..=most_skipped {
            let stack = std::iter::once(top).chain(self.callers.iter().rev()).skip(skipped);
            if !self.is_at(claim, stack.clone()) {
                continue;
            }
            let mut pairs = claim.frames.iter().zip(stack);
            let Some(miss) = pairs.find_map(|(claimed, frame)| self.other_value(claimed, &claim.tested, frame, state))
            else {
                return true;
            };
            self.nearest_miss.get_or_insert(miss);
        }
        false
    }

    fn is_at<'f>(&self, claim: &Claim, mut stack: impl Iterator<Item = &'f BytecodeFrame>) -> bool {
        for (depth, claimed) in claim.frames.iter().enumerate() {
            let Some(frame) = stack.next().filter(|frame| frame.method == claimed.method) else { return false };
            let is_there = if depth == 0 && claim.arrival == Arrival::OneWayOff {
                let inst = code_of(self.program, frame.method).inst(frame.bci);
                inst.targets().contains(&claimed.bci) || (inst.ends_block() && frame.bci.next() == claimed.bci)
            } else {
                frame.bci == claimed.bci
            };
            if !is_there {
                return false;
            }
        }
        true
    }

    fn other_value(
        &self,
        claimed: &ClaimedFrame,
        tested: &[Bits],
        frame: &BytecodeFrame,
        state: &State,
    ) -> Option<String> {
        for &(reg, found) in &claimed.live {
            let ty = code_of(self.program, frame.method).regs[reg.index()];
            let expected = comparable(ty, frame.regs[reg.index()], self.program.declarations(), state);
            // The state for `x != y` failing may have `y` for `x`, and 0 or 1 for the condition.
            let follows_from_failing = tested.contains(&expected) && (found <= 1 || tested.contains(&found));
            if found == expected || follows_from_failing {
                continue;
            }
            let state = describe(self.program, claimed);
            let name = name_of(self.program, frame.method, reg);
            let show = |bits: Bits| match ty {
                Type::V128 => V128(bits.to_le_bytes()).to_string(),
                _ => Value::from_bits(ty, bits as u64).to_string(),
            };
            return Some(match ty {
                Type::Ref(_) => format!("{state} has another reference in {name} than the interpreter"),
                _ => format!("{state} has {} in {name}, but the interpreter has {}", show(found), show(expected)),
            });
        }
        None
    }
}
