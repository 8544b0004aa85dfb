//! The walk is the true stack at every instruction. Two witnesses, which know nothing of the walker, say what is true:
//!
//! - the program, which writes its stack to memory. Between two such marks the stack is first the one, then the other;
//! - the steps, whose calls and returns give the native frames, and with them each body's PC and each host call.

use super::tracee::{Tracee, source};
use crate::common::arch;
use reprise_abi::{Helper, Image, Registers, Slot, Span, offset};
use reprise_stack::walk::{FrameKind, Memory, Symbols, VirtualFrame, walk};
use std::collections::{BTreeSet, HashMap};

/// The lines that a stack's frames are at, outermost first.
type Lines = Vec<usize>;

fn lines_of(mark: u64) -> Lines {
    mark.to_be_bytes().into_iter().skip_while(|&line| line == 0).map(usize::from).collect()
}

/// A call that the steps have seen and that has not returned.
struct Call {
    /// The caller's stack pointer.
    sp: u64,
    return_address: u64,
    /// What it has asked of `exit`, if it has come there.
    exit: Option<Slot>,
}

/// A run of instructions at which the walks were alike.
struct Seen {
    at: Registers,
    lines: Lines,
    /// How many of the innermost frames are inlined.
    inlined: usize,
}

struct Checker<'a> {
    symbols: Symbols<'a, Tracee>,
    source: Vec<String>,
    lines: HashMap<(u32, u32), usize>,
    bodies: Vec<Span>,
    calls: Vec<Call>,
    /// Whether the optimiser may have moved arithmetic into or out of an inlined method.
    optimised: bool,
}

impl Checker<'_> {
    fn line(&mut self, frame: &VirtualFrame) -> Option<usize> {
        let source = || self.symbols.describe_with(*frame, &reprise_bytecode::DebugInfo::default()).source.unwrap();
        let find = || source().rsplit(':').next().unwrap().parse().unwrap();
        Some(*self.lines.entry((frame.callee.0, frame.bci?.0)).or_insert_with(find))
    }

    fn method_at(&self, line: usize) -> &str {
        let heading = self.source[..line].iter().rev().find_map(|text| text.strip_prefix("method "));
        heading.unwrap().split('(').next().unwrap()
    }

    /// The same calls, and the same method running.
    fn agree(&self, a: &[usize], b: &[usize]) -> bool {
        let parts = |lines: &[usize]| lines.split_last().map(|(&top, rest)| (self.method_at(top), rest.to_vec()));
        parts(a) == parts(b)
    }

    /// Checks the walks from just after one mark up to the next.
    fn check_between(&self, from: &Lines, seen: &[Seen], to: &Lines) {
        let mut arrived = false;
        for Seen { at, lines, inlined } in seen {
            let (old, new) = (self.agree(lines, from), self.agree(lines, to));
            let outer = &lines[..lines.len() - inlined];
            let moved = self.optimised
                && [from, to].iter().any(|mark| mark.get(..outer.len()).is_some_and(|mark| self.agree(outer, mark)))
                && self.body_at(at.pc).is_some()
                && lines
                    .windows(2)
                    .all(|call| self.source[call[0] - 1].contains(&format!("call {}(", self.method_at(call[1]))));
            assert!(new || old && !arrived || moved, "lines {lines:?} at {at:x?}, between {from:?} and {to:?}");
            arrived |= new && !old && !(self.optimised && self.body_at(at.pc).is_some());
        }
    }

    fn body_at(&self, pc: u64) -> Option<(u32, u32)> {
        let (number, code) = (0..).zip(&self.bodies).find(|(_, code)| code.contains(pc))?;
        Some((number, (pc - code.start) as u32))
    }

    fn follow_step(&mut self, tracee: &Tracee, before: Registers, at: Registers, slot: u32) {
        self.calls.retain(|call| !arch::has_returned(call.sp, call.return_address, at));
        if let Some(return_address) = arch::return_address(before, at, |address| tracee.read(address).unwrap()) {
            self.calls.push(Call { sp: before.sp, return_address, exit: None });
        }
        if at.pc == self.symbols.image.exit.start {
            self.calls.last_mut().unwrap().exit = Some(Slot(slot));
        }
        let image: Image = tracee.read(tracee.image).unwrap();
        self.symbols.image = image;
        let new = self.bodies.len() as u32..image.bodies.len as u32;
        self.bodies.extend(new.map(|number| self.symbols.body(number).unwrap().code));
    }

    fn check_native(&self, at: Registers, frames: &[VirtualFrame]) {
        let (deopt, image) = (Some(Slot::from(Helper::Deopt)), &self.symbols.image);
        let physical = frames.iter().filter(|frame| matches!(frame.kind, FrameKind::Compiled | FrameKind::Osr));
        let mut shown = physical.map(|frame| frame.code.map(|code| (code.body, code.offset))).peekable();
        let callers = self.calls.iter().rev().map(|call| (call.return_address - 1, call.exit));
        for (pc, exit) in [(at.pc, None)].into_iter().chain(callers) {
            // A body that has deoptimised is on the native stack while the interpreter runs its methods.
            let found = self.body_at(pc).is_none_or(|body| shown.next_if_eq(&Some(body)).is_some());
            assert!(found || exit == deopt, "no frame for {pc:#x} at {at:x?}: {frames:#?}");
        }
        assert_eq!(shown.next(), None, "a frame too many at {at:x?}: {frames:#?}");

        let is_host = |slot: Slot| slot.helper().is_some() || self.symbols.name(slot).ends_with("_byte");
        let called = self.calls.iter().rev().find_map(|call| call.exit).filter(|&slot| is_host(slot));
        let in_guest = self.body_at(at.pc).is_some();
        let between = [image.enter, image.exit, image.thunks].iter().any(|code| code.contains(at.pc));
        let Some(top) = frames.first() else { return };
        match top.kind {
            FrameKind::Host | FrameKind::Deopt => assert_eq!(Some(top.callee), called, "at {at:x?}"),
            FrameKind::Compiled | FrameKind::Inlined | FrameKind::Osr => assert!(in_guest, "at {at:x?}"),
            FrameKind::Interpreted | FrameKind::Trampoline => {
                assert!(!in_guest && (between || called.is_none() || called == deopt), "at {at:x?}: {frames:#?}")
            }
        }
        assert!(frames[1..].iter().all(|frame| frame.bci.is_some()), "at {at:x?}: {frames:#?}");
    }
}

/// Returns the kinds of the innermost three frames, for each stack that there was.
fn step_through(flags: &str, optimised: bool) -> BTreeSet<String> {
    let tracee = Tracee::waiting(flags, b"");
    let (symbols, source) =
        (Symbols::new(&tracee, tracee.image).unwrap(), source().lines().map(String::from).collect());
    let mut checker = Checker { symbols, source, lines: HashMap::new(), bodies: vec![], calls: vec![], optimised };
    let read_marks = || [0, 8].map(|address| tracee.read::<u64>(tracee.context + address).unwrap());
    let (mut marks, mut seen, mut kinds) = (read_marks(), Vec::<Seen>::new(), BTreeSet::new());
    let mut mark = lines_of(marks[0]);
    let (mut before, mut last_frames, mut steps) = (Registers::default(), Vec::new(), 0);
    // The steps did not see the call of the read in which the program was stopped.
    while !checker.symbols.image.enter.contains(before.pc) {
        before = tracee.step().0;
    }
    while tracee.read::<u64>(tracee.context.wrapping_add_signed(offset::TOP.into())) != Some(0) {
        let (at, slot) = tracee.step();
        checker.follow_step(&tracee, before, at, slot);
        let earlier = std::mem::replace(&mut marks, read_marks());
        if marks != earlier {
            let next = lines_of(marks[usize::from(marks[0] == earlier[0])]);
            // The instruction just run was a store of the program's, which no optimiser moves.
            let (store, interpreted) = (seen.last().unwrap(), checker.body_at(before.pc).is_none());
            assert!(
                store.lines == next || interpreted && checker.agree(&store.lines, &next),
                "{:?} stores {next:?}",
                store.lines
            );
            checker.check_between(&mark, &std::mem::take(&mut seen), &next);
            mark = next;
        }

        let mut frames = Vec::new();
        assert_eq!(walk(&tracee, tracee.guest(), at, |frame| frames.push(frame)), Ok(()), "at {at:x?}");
        checker.check_native(at, &frames);
        if frames != last_frames || seen.is_empty() {
            let lines = frames.iter().rev().filter_map(|frame| checker.line(frame)).collect();
            let inlined = frames.iter().take_while(|frame| frame.kind == FrameKind::Inlined).count();
            seen.push(Seen { at, lines, inlined });
            kinds.insert(frames.iter().take(3).map(|frame| format!("{} ", frame.kind)).collect());
        }
        (before, last_frames, steps) = (at, frames, steps + 1);
    }
    checker.check_between(&mark, &seen, &Vec::new());
    println!("{steps} instructions: {kinds:#?}");
    kinds
}

fn check_every_instruction(flags: &str, optimised: bool) {
    let kinds = step_through(flags, optimised);
    for expected in [
        "interpreted interpreted",
        "compiled interpreted",
        "osr interpreted",
        "inlined osr",
        "compiled inlined osr",
        "inlined compiled inlined",
        "interpreted inlined compiled",
        "host interpreted",
        "host inlined compiled",
        "trampoline inlined compiled",
        "deopt inlined osr",
        "deopt inlined compiled",
        // On the way back, when the inlined method has returned.
        "deopt compiled inlined",
    ] {
        assert!(kinds.iter().any(|seen| seen.starts_with(expected)), "no stack began with `{expected}`: {kinds:#?}");
    }
}

#[test]
fn the_walk_is_exact_at_every_instruction() {
    check_every_instruction("-O opt-level=none,hoist=false", false);
}

#[test]
fn the_walk_is_true_at_every_instruction_of_optimised_code() {
    check_every_instruction("", true);
}

#[test]
fn the_walk_is_exact_at_every_instruction_of_baseline_code() {
    let kinds = step_through("--tier profiling", false);
    for expected in ["compiled interpreted", "interpreted compiled", "host interpreted"] {
        assert!(kinds.iter().any(|seen| seen.starts_with(expected)), "no stack began with `{expected}`: {kinds:#?}");
    }
}
