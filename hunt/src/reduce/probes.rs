//! Finds the first instruction that goes wrong in the real machine code, whatever made it so.
//!
//! A *probe* prints an instruction's operands just before it, or its results just after. Each is tried alone, since a
//! probe is a call, and a call can hide a bug. Of those that print something else than the evaluator, the earliest wins.

use crate::edit::{Line, TestCase, constant, is_conditional_branch, text_of};
use crate::evaluate::{self, BytecodeFrame, LINE, State, Stop, Watcher, watch};
use crate::lift::{Mismatch, WrongCode};
use anyhow::Result;
use reprise_bytecode::{Bci, Effects, Inst, MethodId, Program, Reg, Region, StandardHost, Type};
use reprise_harness::child::Symptom;
use std::collections::HashSet;
use std::ops::Range;

/// What a probe prints first. It spells `probe`.
const MARK: u64 = 0x70_726f_6265;
/// A test that runs more instructions than this is not probed to its end.
const MOST_PROBED: usize = 300;
const LONGEST_TRACE: usize = 1_000_000;
/// A probe takes less than this much fuel for each instruction that runs.
const FUEL_FACTOR: u64 = 50;

/// A line of the case.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    pub method: MethodId,
    pub line: usize,
}

pub struct FirstWrong {
    pub place: Place,
    pub what: Wrong,
}

pub enum Wrong {
    Result {
        found: String,
        expected: String,
    },
    Operand {
        reg: Reg,
        found: String,
        expected: String,
    },
    /// What it wrote is read back wrongly.
    Write {
        found: String,
        expected: String,
    },
    /// What should come next never does.
    Control,
    /// It should end the run.
    MissingTrap(String),
    MisplacedTrap,
    /// It traps, and not all that comes before it has been written, or more.
    StateAtTrap,
    /// No probe shows these two.
    StackMap,
    Barrier,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Side {
    Before,
    After,
}

/// One execution of one instruction.
struct Event {
    place: Place,
    effects: Effects,
    /// The bytes, if it has used the memory.
    accessed: Range<usize>,
}

impl Event {
    /// Whether it wrote what a `later` one reads. A wrong store may also spoil the bytes beside it.
    fn has_written_for(&self, later: &Event) -> bool {
        let written = &self.accessed;
        let is_near = written.start < later.accessed.end + LINE && later.accessed.start < written.end + LINE;
        match self.effects.writes {
            Region::Memory => later.effects.reads == Region::Memory && is_near,
            region @ (Region::Global(_) | Region::Objects) => later.effects.reads == region,
            _ => false,
        }
    }
}

struct Prober<'a> {
    case: &'a TestCase,
    judge: &'a WrongCode<'a>,
    fuel: u64,
    trace: Vec<Event>,
}

pub fn first_wrong(
    case: &TestCase,
    program: &Program,
    mismatch: &Mismatch,
    judge: &WrongCode,
) -> Result<Option<FirstWrong>> {
    let mut tracer = Tracer { program, events: Vec::new() };
    watch(program, mismatch.fuel, &mut tracer);
    let prober = Prober { case, judge, fuel: (mismatch.fuel + 1).saturating_mul(FUEL_FACTOR), trace: tracer.events };

    let mut earliest: Option<((usize, Side), FirstWrong)> = None;
    let mut probed = HashSet::new();
    for (time, event) in prober.trace.iter().enumerate() {
        if probed.len() == MOST_PROBED || earliest.as_ref().is_some_and(|((wrong_at, _), _)| *wrong_at < time) {
            break;
        }
        if !probed.insert(event.place) {
            continue;
        }
        for side in [Side::Before, Side::After] {
            let Some((time, wrong)) = prober.probe(event.place, side)? else { continue };
            if earliest.as_ref().is_none_or(|(moment, _)| (time, side) < *moment) {
                earliest = Some(((time, side), wrong));
            }
        }
    }
    // A probe gives a use to the result of an instruction that should trap, which may be all that it lacked.
    let missing_trap = match (&mismatch.truth.trap, prober.trace.last()) {
        (_, Some(last)) if matches!(mismatch.symptom, Symptom::TrapPlace(_)) => {
            Some(FirstWrong { place: last.place, what: Wrong::MisplacedTrap })
        }
        (_, Some(last)) if matches!(mismatch.symptom, Symptom::TrapState(_)) => {
            Some(FirstWrong { place: last.place, what: Wrong::StateAtTrap })
        }
        (Some(message), Some(last)) => {
            Some(FirstWrong { place: last.place, what: Wrong::MissingTrap(message.clone()) })
        }
        _ => None,
    };
    Ok(earliest.map(|(_, wrong)| wrong).or(missing_trap))
}

impl Prober<'_> {
    fn inst(&self, place: Place) -> &Inst {
        &self.case.method(place.method).lines[place.line].inst
    }

    fn is_ours(&self, place: Place) -> bool {
        self.case.method(place.method).lines[place.line].origin.is_none()
    }

    /// Gives the index in the trace at which the probe first shows something wrong.
    fn probe(&self, place: Place, side: Side) -> Result<Option<(usize, FirstWrong)>> {
        let inst = self.inst(place);
        let mut regs = Vec::new();
        match side {
            Side::Before => inst.for_each_use(|reg| regs.push(reg)),
            Side::After if inst.falls_through() && !is_conditional_branch(inst) => regs.extend(inst.defs()),
            Side::After => return Ok(None),
        }
        let probed = with_probe(self.case, place, side, &regs);
        let Ok(program) = probed.program() else { return Ok(None) };
        let Some((truth, fuel)) = evaluate::truth(&program, self.fuel) else { return Ok(None) };
        let text = text_of(&program);
        let limit = self.judge.limit(&probed, &text, fuel);
        let seen = self.judge.run(&probed, &text, probed.setup.tier(), limit, None)?;
        if seen.check_accepted().is_err() {
            return Ok(None);
        }

        let types: Vec<Type> = regs.iter().map(|&reg| self.case.method(place.method).type_of(reg)).collect();
        let found = readings(&seen.behaviour.stdout, &types);
        let expected = readings(&truth.stdout, &types);
        let Some(turn) = (0..expected.len()).find(|&turn| found.get(turn) != Some(&expected[turn])) else {
            return Ok(None);
        };
        let Some(time) = self.times_of(place, side).nth(turn) else { return Ok(None) };
        let Some(found) = found.get(turn) else {
            let last_reached = if side == Side::Before { time.saturating_sub(1) } else { time };
            return Ok(Some((time, FirstWrong { place: self.trace[last_reached].place, what: Wrong::Control })));
        };
        let index = (0..regs.len()).find(|&index| found[index] != expected[turn][index]).expect("they differ");
        Ok(Some((time, self.explain(time, side, regs[index], found[index].clone(), expected[turn][index].clone()))))
    }

    /// When the probe prints. After a call, that is when the next line of its method runs.
    fn times_of(&self, place: Place, side: Side) -> impl Iterator<Item = usize> {
        let is_after_call = side == Side::After && self.inst(place).effects().may_call;
        let next = Place { line: place.line + 1, ..place };
        let times = (0..self.trace.len()).filter(move |&time| self.trace[time].place == place);
        times.map(move |time| {
            let later = || (time..self.trace.len()).find(|&later| self.trace[later].place == next);
            if is_after_call { later().map_or(time, |later| later - 1) } else { time }
        })
    }

    /// Code that we added is not compiled, or of no interest. What it finds wrong, the user's code has left so.
    fn explain(&self, time: usize, side: Side, reg: Reg, found: String, expected: String) -> FirstWrong {
        let event = &self.trace[time];
        if side == Side::After
            && self.is_ours(event.place)
            && let Some(writer) = self.trace[..time].iter().rev().find(|earlier| earlier.has_written_for(event))
        {
            return FirstWrong { place: writer.place, what: Wrong::Write { found, expected } };
        }
        if side == Side::Before {
            return FirstWrong { place: event.place, what: Wrong::Operand { reg, found, expected } };
        }
        FirstWrong { place: event.place, what: Wrong::Result { found, expected } }
    }
}

fn with_probe(case: &TestCase, place: Place, side: Side, regs: &[Reg]) -> TestCase {
    let mut probed = case.clone();
    let mut method = case.method(place.method).clone();
    let mut lines =
        vec![Line::call(probed.host(StandardHost::PrintI64), vec![constant(Type::I64, MARK.into())], Vec::new())];
    for &reg in regs {
        lines.extend(probed.printing(&mut method, reg));
    }
    match side {
        Side::Before => method.insert_before(place.line, lines),
        Side::After => method.insert_after(place.line, lines),
    }
    *probed.method_mut(place.method) = method;
    probed
}

/// What a probe of registers with these types has printed, each time that it ran to its end.
fn readings(output: &[u8], types: &[Type]) -> Vec<Vec<String>> {
    let output = String::from_utf8_lossy(output);
    let mark = MARK.to_string();
    let mut lines = output.lines();
    let mut readings = Vec::new();
    while lines.any(|line| line == mark) {
        let mut value = |ty: &Type| match ty {
            Type::V128 => Some(format!("i64x2({}, {})", lines.next()?, lines.next()?)),
            Type::Ref(_) => Some(if lines.next()? == "0" { "a reference" } else { "null" }.into()),
            _ => lines.next().map(String::from),
        };
        readings.extend(types.iter().map(&mut value).collect::<Option<Vec<String>>>());
    }
    readings
}

struct Tracer<'a> {
    program: &'a Program,
    events: Vec<Event>,
}

impl Watcher for Tracer<'_> {
    fn before(&mut self, frame: &BytecodeFrame, _: u32, _: &State) -> Result<(), Stop> {
        let effects = self.program.code(frame.method).expect("it is running").insts[frame.bci.index()].effects();
        self.events.push(Event {
            place: Place { method: frame.method, line: frame.bci.index() },
            effects,
            accessed: 0..0,
        });
        if self.events.len() < LONGEST_TRACE { Ok(()) } else { Err(Stop::GaveUp) }
    }

    fn after(&mut self, _: Bci, _: &BytecodeFrame, state: &State) {
        if let Some(event) = self.events.last_mut() {
            event.accessed = state.memory.last_access.clone();
        }
    }
}
