//! The user's program as the evaluator runs it, from some moment on.

use crate::evaluate::{
    Accesses, Bits, BytecodeFrame, DEEPEST, Exception, Machine, STACK_BYTES, State, Stop, Touched, Watcher, from_words,
};
use anyhow::{Context, anyhow};
use fixedbitset::FixedBitSet;
use reprise_abi::arch;
use reprise_bytecode::{Bci, MethodId, Program};
use reprise_vm::hosts::tape::{HostCall, HostCalls};
use reprise_vm::moment::{BodyInputs, Moment, ObjectGraph};
use std::ops::Range;
use std::path::Path;

/// A stretch of the run can hold no more host calls than this.
const MOST_HOST_CALLS: usize = 1_000_000;

const SPARE_STACK_BYTES: usize = 16 << 20;

/// A lifted test adds a few calls of its own.
const DEEPEST_IN_A_STRETCH: u32 = DEEPEST - 16;

/// A test takes about a line to build each word that its stretch reads of the objects that were there before.
const MOST_WORDS_READ: usize = 20_000;

pub struct Recording<'a> {
    pub program: &'a Program,
    /// From the moment on.
    pub tape: Vec<HostCall>,
    /// How the guilty body was made, if there is one.
    pub inputs: Option<BodyInputs>,
}

/// A point in one activation, with all that it takes to go on from there.
#[derive(Clone)]
pub struct Checkpoint {
    pub frame: BytecodeFrame,
    pub state: State,
    /// Whether the method has just been called.
    pub is_fresh: bool,
}

/// Where a stretch is to stop, unless the activation ends first.
#[derive(Clone, Copy)]
pub enum Until {
    /// After so many instructions of the activation itself. A call counts as one.
    Length(u64),
    /// Within the first instruction by which the fuel is used up.
    Fuel(u64),
}

/// How an activation has come to its own end.
pub struct End {
    pub state: State,
    /// There are none unless it has returned.
    pub results: Vec<Bits>,
    pub thrown: Option<Exception>,
}

/// What happens in a stretch of an activation.
#[derive(Default)]
pub struct Coverage {
    /// How many instructions the activation itself ran.
    pub length: u64,
    pub fuel: u64,
    /// How often the activation ran each of its instructions.
    pub runs: Vec<u32>,
    /// The instructions that ran in its calls, by method.
    ran_in_calls: Vec<FixedBitSet>,
    pub touched: Touched,
    pub accesses: Accesses,
    pub host_calls: Range<usize>,
    /// Where it stopped, unless the activation came to its own end.
    pub stop: Option<Checkpoint>,
    /// If it did.
    pub end: Option<End>,
    /// Whether the evaluator gave up in the middle of an instruction, so that only `length` is of use.
    pub is_cut_short: bool,
    /// How many instructions came before the first that is too much for a test: its calls nest too deeply, or it makes
    /// the stretch read too many objects.
    pub length_before_excess: Option<u64>,
    longest: u64,
    last_frame: Option<BytecodeFrame>,
}

impl<'a> Recording<'a> {
    pub fn new(
        program: &'a Program,
        moment: Moment,
        objects: &ObjectGraph,
        tape: &Path,
    ) -> anyhow::Result<(Recording<'a>, Checkpoint)> {
        let code = program.code(moment.method).context("the program's entry is a host function")?;
        let types =
            if moment.osr.is_some() { &code.regs } else { &program.declarations().signature(moment.method).params };
        let values = from_words(types, moment.words.iter().copied());
        let frame =
            BytecodeFrame { bci: moment.osr.unwrap_or(Bci::ENTRY), ..BytecodeFrame::new(moment.method, code, values) };
        let state =
            State::at(&moment, objects, program).map_err(|trap| anyhow!("the run has left a bad state: {trap}"))?;

        let mut calls = HostCalls::open(tape)?;
        for _ in 0..moment.host_calls {
            calls.next_call()?;
        }
        let mut tape = Vec::new();
        while tape.len() < MOST_HOST_CALLS
            && let Some(call) = calls.next_call()?
        {
            tape.push(call);
        }
        Ok((
            Recording { program, tape, inputs: moment.body },
            Checkpoint { frame, state, is_fresh: moment.osr.is_none() },
        ))
    }

    /// Returns the machine's last state and fuel, and whether it gave up.
    fn watch(&self, start: &Checkpoint, fuel: u64, watcher: &mut dyn Watcher) -> (End, u64, bool) {
        let mut machine = Machine::new(self.program, start.state.clone(), fuel);
        machine.state.memory.touched = Some(Touched::default());
        machine.state.heap.begin_noting();
        machine.stack_floor = Some(arch::stack_pointer() - (STACK_BYTES - SPARE_STACK_BYTES) as u64);
        machine.tape = Some(&self.tape);
        machine.watcher = Some(watcher);
        let result = machine.finish(&mut start.frame.clone());
        let gave_up = matches!(result, Err(Stop::GaveUp));
        let thrown = if let Err(Stop::Thrown) = result { machine.in_flight } else { None };
        (End { state: machine.state, results: result.unwrap_or_default(), thrown }, machine.fuel, gave_up)
    }

    pub fn cover(&self, start: &Checkpoint, until: Until) -> Coverage {
        let (longest, fuel) = match until {
            Until::Length(length) => (length, u64::MAX),
            Until::Fuel(fuel) => (u64::MAX, fuel),
        };
        let mut coverage = Coverage {
            longest,
            runs: vec![0; self.program.code(start.frame.method).map_or(0, |code| code.insts.len())],
            ran_in_calls: vec![FixedBitSet::new(); self.program.declarations().methods.len()],
            ..Coverage::default()
        };
        let (mut end, fuel_left, gave_up) = self.watch(start, fuel, &mut coverage);
        coverage.fuel = fuel - fuel_left;
        coverage.touched = end.state.memory.touched.take().unwrap_or_default();
        coverage.accesses = end.state.heap.accesses.take().unwrap_or_default();
        coverage.host_calls = start.state.host_calls..end.state.host_calls;
        match coverage.last_frame.take() {
            Some(frame) => coverage.stop = Some(Checkpoint { frame, state: end.state, is_fresh: false }),
            None => coverage.end = Some(end),
        }
        if gave_up && coverage.stop.is_none() {
            coverage.is_cut_short = true;
            coverage.length = coverage.length.saturating_sub(1);
        }
        coverage
    }

    /// The start of the first few calls of `method` that are made within so many instructions.
    pub fn calls_of(&self, method: MethodId, start: &Checkpoint, length: u64, most: usize) -> Vec<Checkpoint> {
        let mut finder = CallFinder { program: self.program, method, left: length, most, starts: Vec::new() };
        self.watch(start, u64::MAX, &mut finder);
        finder.starts
    }
}

impl Coverage {
    pub fn ran_in_calls(&self, method: MethodId) -> &FixedBitSet {
        &self.ran_in_calls[method.index()]
    }

    pub fn last_state(&self) -> &State {
        match (&self.stop, &self.end) {
            (Some(Checkpoint { state, .. }), _) | (None, Some(End { state, .. })) => state,
            (None, None) => unreachable!("a stretch stops or ends"),
        }
    }

    /// The methods that ran in its calls.
    pub fn callees(&self) -> impl Iterator<Item = MethodId> {
        (0..self.ran_in_calls.len()).map(MethodId::new).filter(|&method| !self.ran_in_calls(method).is_empty())
    }
}

impl Watcher for Coverage {
    fn before(&mut self, frame: &BytecodeFrame, depth: u32, _: &State) -> Result<(), Stop> {
        if depth == DEEPEST_IN_A_STRETCH {
            self.length_before_excess.get_or_insert(self.length - 1);
        }
        if depth > 0 {
            self.ran_in_calls[frame.method.index()].grow_and_insert(frame.bci.index());
            return Ok(());
        }
        if self.length == self.longest {
            self.last_frame = Some(frame.clone());
            return Err(Stop::GaveUp);
        }
        self.length += 1;
        self.runs[frame.bci.index()] = self.runs[frame.bci.index()].wrapping_add(1);
        Ok(())
    }

    fn after(&mut self, _: Bci, _: &BytecodeFrame, state: &State) {
        if state.heap.accesses.as_ref().is_some_and(|accesses| accesses.words_read > MOST_WORDS_READ) {
            self.length_before_excess.get_or_insert(self.length - 1);
        }
    }
}

struct CallFinder<'a> {
    program: &'a Program,
    method: MethodId,
    left: u64,
    most: usize,
    starts: Vec<Checkpoint>,
}

impl Watcher for CallFinder<'_> {
    fn before(&mut self, _: &BytecodeFrame, depth: u32, _: &State) -> Result<(), Stop> {
        if depth == 0 {
            self.left = self.left.checked_sub(1).ok_or(Stop::GaveUp)?;
        }
        if self.starts.len() < self.most { Ok(()) } else { Err(Stop::GaveUp) }
    }

    fn calling(&mut self, method: MethodId, args: &[Bits], state: &State) {
        if method == self.method
            && let Some(code) = self.program.code(method)
        {
            self.starts.push(Checkpoint {
                frame: BytecodeFrame::new(method, code, args.into()),
                state: state.clone(),
                is_fresh: true,
            });
        }
    }
}
