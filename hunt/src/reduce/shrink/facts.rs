//! What the evaluator sees a draft do. With this an edit can take code away and keep the values that it made.

use crate::evaluate::{Bits, Frame, Machine, State, Stop, Watcher};
use crate::reduce::draft::Scene;
use reprise_bytecode::{Bci, GlobalId, MethodId, Program};

/// A stand-in for more calls than this would be no simpler than most methods.
const MOST_SCENES: usize = 16;

/// By method and line.
pub struct Facts(Vec<Vec<Seen>>);

#[derive(Clone, Default)]
pub struct Seen {
    pub has_run: bool,
    /// Its results the first time that it had any, and the last.
    pub results: Option<[Vec<Bits>; 2]>,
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
        let lines = |id| program.code(id).map_or(0, |code| code.insts.len());
        let facts = Facts(program.declarations().method_ids().map(|id| vec![Seen::default(); lines(id)]).collect());
        let mut gatherer = Gatherer { program, facts, latest: None };
        watch(program, fuel, &mut gatherer);
        gatherer.facts
    }

    pub fn of(&self, method: MethodId) -> &[Seen] {
        &self.0[method.index()]
    }
}

fn watch(program: &Program, fuel: u64, watcher: &mut dyn Watcher) {
    let mut machine = Machine::new(program, State::new(program), fuel);
    machine.watcher = Some(watcher);
    machine.run_program();
}

impl Watcher for Gatherer<'_> {
    fn before(&mut self, frame: &Frame, _: u32, _: &State) -> Result<(), Stop> {
        self.facts.0[frame.method.index()][frame.bci as usize].has_run = true;
        self.latest = Some((frame.method, frame.bci));
        Ok(())
    }

    fn after(&mut self, bci: Bci, frame: &Frame) {
        let seen = &mut self.facts.0[frame.method.index()][bci as usize];
        if seen.went_to.len() < 2 && !seen.went_to.contains(&(frame.bci as usize)) {
            seen.went_to.push(frame.bci as usize);
        }
        let defs = self.program.code(frame.method).expect("it is running").insts[bci as usize].defs();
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
            self.facts.0[method.index()][bci as usize].callee.get_or_insert(callee);
        }
    }
}

/// Notes what the outermost calls of one method change.
struct Scribe {
    method: MethodId,
    /// The state before the call that is being noted, and how many calls are in progress within it.
    open: Option<(State, u32)>,
    /// Dropped once the method is found unfit for a stand-in.
    scenes: Option<Vec<Scene>>,
}

pub fn scenes_of(program: &Program, fuel: u64, method: MethodId) -> Option<Vec<Scene>> {
    let mut scribe = Scribe { method, open: None, scenes: Some(Vec::new()) };
    watch(program, fuel, &mut scribe);
    scribe.scenes.filter(|scenes| !scenes.is_empty())
}

impl Watcher for Scribe {
    fn before(&mut self, _: &Frame, _: u32, _: &State) -> Result<(), Stop> {
        if self.scenes.is_some() { Ok(()) } else { Err(Stop::GaveUp) }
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
        let (Ok(results), Some(scenes)) = (result, self.scenes.as_mut().filter(|scenes| scenes.len() < MOST_SCENES))
        else {
            return self.scenes = None;
        };
        let mut globals = Vec::new();
        for (index, (&new, &old)) in state.globals.iter().zip(&before.globals).enumerate() {
            if new != old {
                globals.push((GlobalId::new(index), new));
            }
        }
        let written = state.memory.changes_since(&before.memory);
        scenes.push(Scene { read: Vec::new(), written, globals, results: Some(results.clone()) });
    }
}
