//! What the evaluator sees a case do. With this an edit can take code away and keep the values that it made.

use crate::edit::RecordedCall;
use crate::evaluate::{Bits, BytecodeFrame, Shape, State, Stop, Watcher, watch};
use reprise_bytecode::{Bci, ClassId, GlobalId, MethodId, Program};
use std::collections::BTreeMap;

/// A mock for more calls than this would be no simpler than most methods.
const MOST_RECORDED: usize = 16;

pub struct Facts {
    /// By method and line.
    lines: Vec<Vec<Seen>>,
    /// Where each method first branched back to.
    pub first_loops: BTreeMap<MethodId, Bci>,
}

#[derive(Clone, Default)]
pub struct Seen {
    pub has_run: bool,
    /// Its results the first time that it had any, and the last.
    pub results: Option<[Vec<Bits>; 2]>,
    /// The class of the first object that it gave.
    pub class: Option<ClassId>,
    /// Up to two of the lines that came next.
    pub went_to: Vec<usize>,
    /// The first method that it called.
    pub callee: Option<MethodId>,
}

struct Gatherer<'a> {
    program: &'a Program,
    facts: Facts,
    latest: Option<(MethodId, Bci)>,
}

impl Facts {
    pub fn gather(program: &Program, fuel: u64) -> Facts {
        let length = |id| program.code(id).map_or(0, |code| code.insts.len());
        let lines = program.declarations().method_ids().map(|id| vec![Seen::default(); length(id)]).collect();
        let facts = Facts { lines, first_loops: BTreeMap::new() };
        let mut gatherer = Gatherer { program, facts, latest: None };
        watch(program, fuel, &mut gatherer);
        gatherer.facts
    }

    pub fn of(&self, method: MethodId) -> &[Seen] {
        &self.lines[method.index()]
    }
}

impl Watcher for Gatherer<'_> {
    fn before(&mut self, frame: &BytecodeFrame, _: u32, _: &State) -> Result<(), Stop> {
        self.facts.lines[frame.method.index()][frame.bci.index()].has_run = true;
        self.latest = Some((frame.method, frame.bci));
        Ok(())
    }

    fn after(&mut self, bci: Bci, frame: &BytecodeFrame, state: &State) {
        if frame.bci <= bci {
            self.facts.first_loops.entry(frame.method).or_insert(frame.bci);
        }
        let seen = &mut self.facts.lines[frame.method.index()][bci.index()];
        if seen.went_to.len() < 2 && !seen.went_to.contains(&frame.bci.index()) {
            seen.went_to.push(frame.bci.index());
        }
        let code = self.program.code(frame.method).expect("it is running");
        let defs = code.insts[bci.index()].defs();
        if let &[dst] = defs
            && seen.class.is_none()
            && code.regs[dst.index()].is_traced()
        {
            let shape = state.heap.shape(self.program.declarations(), frame.regs[dst.index()] as u32);
            seen.class = shape.and_then(Shape::class);
        }
        let values = defs.iter().map(|reg| frame.regs[reg.index()]);
        match &mut seen.results {
            Some([_, last]) => {
                last.clear();
                last.extend(values);
            }
            None => seen.results = Some([values.clone().collect(), values.collect()]),
        }
    }

    fn calling(&mut self, callee: MethodId, _: &[Bits], _: &State) {
        if let Some((method, bci)) = self.latest {
            self.facts.lines[method.index()][bci.index()].callee.get_or_insert(callee);
        }
    }
}

/// Notes what the outermost calls of one method change.
struct CallRecorder {
    method: MethodId,
    /// The state before the call that is being noted, and how many calls are in progress within it.
    open: Option<(State, u32)>,
    /// Dropped once the method is found unfit for a mock.
    calls: Option<Vec<RecordedCall>>,
}

pub fn recorded_calls(program: &Program, fuel: u64, method: MethodId) -> Option<Vec<RecordedCall>> {
    let mut recorder = CallRecorder { method, open: None, calls: Some(Vec::new()) };
    watch(program, fuel, &mut recorder);
    recorder.calls.filter(|calls| !calls.is_empty())
}

impl Watcher for CallRecorder {
    fn before(&mut self, _: &BytecodeFrame, _: u32, _: &State) -> Result<(), Stop> {
        if self.calls.is_some() { Ok(()) } else { Err(Stop::GaveUp) }
    }

    fn calling(&mut self, method: MethodId, _: &[Bits], state: &State) {
        match &mut self.open {
            Some((_, nested)) => *nested += 1,
            None if method == self.method => self.open = Some((state.clone(), 0)),
            None => {}
        }
    }

    fn called(&mut self, result: &Result<Vec<Bits>, Stop>, state: &State) {
        let before = match self.open.take() {
            Some((before, 0)) => before,
            Some((before, nested)) => return self.open = Some((before, nested - 1)),
            None => return,
        };
        let (Ok(results), Some(calls)) = (result, self.calls.as_mut().filter(|calls| calls.len() < MOST_RECORDED))
        else {
            return self.calls = None;
        };
        let mut globals = Vec::new();
        for (index, (&new, &old)) in state.globals.iter().zip(&before.globals).enumerate() {
            if new != old {
                globals.push((GlobalId::new(index), new));
            }
        }
        let written = state.memory.changes_since(&before.memory);
        calls.push(RecordedCall { read: Vec::new(), written, globals, results: Some(results.clone()) });
    }
}
