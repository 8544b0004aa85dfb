//! The user's program as the evaluator runs it, from some moment on.

use crate::evaluate::{Bits, BytecodeFrame, DEEPEST, Machine, STACK_BYTES, State, Stop, Touched, Watcher, from_words};
use anyhow::{Context, anyhow};
use fixedbitset::FixedBitSet;
use reprise_abi::arch;
use reprise_bytecode::{Bci, MethodId, Program};
use reprise_vm::hosts::tape::{HostCall, HostCalls};
use reprise_vm::moment::{BodyInputs, Moment};
use std::ops::Range;
use std::path::Path;

/// A stretch of the run can hold no more host calls than this.
const MOST_HOST_CALLS: usize = 1_000_000;

const SPARE_STACK_BYTES: usize = 16 << 20;

/// A lifted test adds a few calls of its own.
const DEEPEST_IN_A_STRETCH: u32 = DEEPEST - 16;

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
    pub host_calls: Range<usize>,
    /// Where it stopped, unless the activation came to its own end.
    pub stop: Option<Checkpoint>,
    /// Whether the evaluator gave up in the middle of an instruction, so that only `length` is of use.
    pub is_cut_short: bool,
    /// How many instructions came before the first whose calls nest too deeply for a test.
    pub length_before_deep_call: Option<u64>,
    longest: u64,
    last_frame: Option<BytecodeFrame>,
}

impl<'a> Recording<'a> {
    pub fn new(program: &'a Program, moment: Moment, tape: &Path) -> anyhow::Result<(Recording<'a>, Checkpoint)> {
        let code = program.code(moment.method).context("the program's entry is a host function")?;
        let types =
            if moment.osr.is_some() { &code.regs } else { &program.declarations().signature(moment.method).params };
        let values = from_words(types, moment.words.iter().copied());
        let frame =
            BytecodeFrame { bci: moment.osr.unwrap_or(Bci::ENTRY), ..BytecodeFrame::new(moment.method, code, values) };
        let state = State::at(&moment, program).map_err(|trap| anyhow!("the run has left a bad state: {trap}"))?;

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
    fn watch(&self, start: &Checkpoint, fuel: u64, watcher: &mut dyn Watcher) -> (State, u64, bool) {
        let mut machine = Machine::new(self.program, start.state.clone(), fuel);
        machine.state.memory.touched = Some(Touched::default());
        machine.stack_floor = Some(arch::stack_pointer() - (STACK_BYTES - SPARE_STACK_BYTES) as u64);
        machine.tape = Some(&self.tape);
        machine.watcher = Some(watcher);
        let result = machine.finish(&mut start.frame.clone());
        (machine.state, machine.fuel, matches!(result, Err(Stop::GaveUp)))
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
        let (mut state, fuel_left, gave_up) = self.watch(start, fuel, &mut coverage);
        coverage.fuel = fuel - fuel_left;
        coverage.touched = state.memory.touched.take().unwrap_or_default();
        coverage.host_calls = start.state.host_calls..state.host_calls;
        coverage.stop = coverage.last_frame.take().map(|frame| Checkpoint { frame, state, is_fresh: false });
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

    /// The methods that ran in its calls.
    pub fn callees(&self) -> impl Iterator<Item = MethodId> {
        (0..self.ran_in_calls.len()).map(MethodId::new).filter(|&method| !self.ran_in_calls(method).is_empty())
    }
}

impl Watcher for Coverage {
    fn before(&mut self, frame: &BytecodeFrame, depth: u32) -> Result<(), Stop> {
        if depth == DEEPEST_IN_A_STRETCH {
            self.length_before_deep_call.get_or_insert(self.length - 1);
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
}

struct CallFinder<'a> {
    program: &'a Program,
    method: MethodId,
    left: u64,
    most: usize,
    starts: Vec<Checkpoint>,
}

impl Watcher for CallFinder<'_> {
    fn before(&mut self, _: &BytecodeFrame, depth: u32) -> Result<(), Stop> {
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
