//! Lifts a stretch of one activation out of its run, and makes a program of it.
//!
//! ```text
//!   data ...                 the bytes that the stretch touches, as they were at its start
//!
//!   method f(live at start)  the activation's method, with its frozen profile
//!       br start
//!       ...                  what did not run traps
//!   stop:
//!       ret live at stop
//!
//!   method g ...             what it calls; a host function's mock does what the tape says
//!
//!   method main()
//!       ...                  builds the objects that the stretch reads
//!       call f(...)          and prints the results, and all that the stretch may have changed
//! ```

use super::recording::{Checkpoint, Coverage, Recording};
use crate::edit::{EditableMethod, Line, RecordedCall, Setup, TestCase, constant, unused_name};
use crate::evaluate::{LINE, from_words};
use fixedbitset::FixedBitSet;
use reprise_bytecode::{
    Bci, BinaryOp, Counted, Element, HOST_MODULE, Inst, Limits, MethodId, Operand, Reg, Segment, StandardHost, TableId,
    Type, V128, Value, Verified, live_at,
};
use reprise_vm::hosts::tape::Outcome;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// Up to this many lines of memory are printed word by word, and more as hashes.
pub const MOST_PRINTED_LINES: usize = 8;
/// A method cannot have many more parameters or results.
const MOST_LIVE: usize = 400;
/// A table up to this size keeps all its entries. A larger one keeps those that are called.
const SMALL_TABLE: usize = 64;

/// The ways to make a program of one stretch.
#[derive(Clone)]
pub struct Variant {
    /// Its body, if it has one, is to be of the activation's method.
    pub setup: Setup,
    /// Whether the code that did not run stays too.
    pub keeps_all_code: bool,
    /// Which of the lines of memory that may have changed are printed, if not all.
    pub printed: Option<Range<usize>>,
    /// If there are none, the test is too short for any.
    pub collections: Option<Collections>,
}

/// A test that forces collections.
#[derive(Clone, Copy)]
pub struct Collections {
    /// Only the object that is built last is still young as the stretch begins, and only a young one needs a barrier.
    /// This says which of those that the stretch stores is to be that one.
    pub young: usize,
}

pub(super) struct Lift<'a> {
    pub recording: &'a Recording<'a>,
    pub start: &'a Checkpoint,
    pub coverage: &'a Coverage,
    pub variant: &'a Variant,
    pub case: TestCase,
}

pub fn lift(recording: &Recording, start: &Checkpoint, coverage: &Coverage, variant: &Variant) -> TestCase {
    let mut lift =
        Lift { recording, start, coverage, variant, case: TestCase::outline(recording.program.declarations()) };
    for id in coverage.callees() {
        let mut method = lift.copy_of(id);
        lift.prune(&mut method, |line| coverage.ran_in_calls(id).contains(line));
        lift.case.methods[id.index()] = Some(method);
    }
    let (root, args) = lift.add_root();
    lift.case.setup = variant.setup.clone();
    lift.copy_state();
    let digest = lift.case.add_digest();
    lift.add_mocks(digest);
    let main = lift.main(root, &args, digest);

    let mut case = lift.case;
    if let Some(body) = &mut case.setup.body {
        body.method = root;
    }
    // Names are given last, when the methods that could clash with them are gone.
    case.entry = Some(case.add_method("Test.main", main));
    case.drop_unused_items();
    let entry = case.entry.expect("it was just added");
    if case.declarations.methods.iter().all(|method| method.name != "main") {
        case.declarations.methods[entry.index()].name = "main".into();
    }
    case.start_at(entry);
    case
}

/// What a method that is cut at `bci` takes or gives there.
pub(super) fn passed_at(code: &Verified, bci: Bci) -> Vec<Reg> {
    live_at(code, bci).into_iter().take(MOST_LIVE).collect()
}

/// The lines of memory that a wrong body may have changed: those that the right one does, and their neighbours.
pub fn changeable_lines(start: &Checkpoint, coverage: &Coverage) -> Vec<usize> {
    let written_end = coverage.touched.written.maximum().map_or(0, |line| (line + 1) * LINE);
    with_neighbours(&coverage.touched.written, start.state.memory.len().max(written_end))
}

fn with_neighbours(lines: &FixedBitSet, memory_bytes: usize) -> Vec<usize> {
    let mut all: Vec<usize> = Vec::new();
    for line in lines.ones() {
        let first = line.saturating_sub(1).max(all.last().map_or(0, |last| last + 1));
        all.extend(first..(line + 2).min(memory_bytes / LINE));
    }
    all
}

/// The bytes of each run of lines.
pub(super) fn runs_of(lines: &[usize]) -> impl Iterator<Item = Range<usize>> {
    lines.chunk_by(|a, b| a + 1 == *b).map(|run| run[0] * LINE..(run[0] + run.len()) * LINE)
}

impl Lift<'_> {
    /// With the profile and the marks that it had in the guilty body.
    fn copy_of(&self, id: MethodId) -> EditableMethod {
        let program = self.recording.program;
        let code = program.code(id).expect("it has run");
        let signature = program.declarations().signature(id);
        let mut method = EditableMethod::new(&signature.params, &signature.results);
        let mut units = self.recording.inputs.iter().flat_map(|inputs| &inputs.methods);
        match units.find(|unit| unit.method == id) {
            Some(unit) => {
                method.take_code(id, code, &unit.profile);
                method.take_marks(&unit.marks, &program.declarations().method(id).name, code);
            }
            None => method.take_code(id, code, &code.profile),
        }
        method
    }

    fn prune(&self, method: &mut EditableMethod, has_run: impl Fn(usize) -> bool) {
        if !self.variant.keeps_all_code {
            method.trap_unless(has_run);
            method.drop_unreached();
        }
    }

    /// Returns it with its arguments.
    fn add_root(&mut self) -> (MethodId, Vec<u128>) {
        let frame = &self.start.frame;
        let id = frame.method;
        let mut root = self.copy_of(id);
        let ran_in_calls = self.coverage.ran_in_calls(id);
        let by_osr = self.variant.setup.body.is_some_and(|body| body.by_osr);
        if self.start.is_fresh && self.coverage.stop.is_none() && !by_osr {
            self.prune(&mut root, |line| self.coverage.runs[line] > 0 || ran_in_calls.contains(line));
            let args = frame.regs[..root.params].to_vec();
            self.case.methods[id.index()] = Some(root);
            return (id, args);
        }

        let args = self.cut(&mut root, by_osr);
        // Its own calls of the method must go to one that begins at the beginning.
        let name = self.case.name(id).to_owned();
        let names = self.case.declarations.methods.iter().map(|method| &*method.name);
        self.case.declarations.methods[id.index()].name = unused_name(&format!("{name}.again"), names).into();
        (self.case.add_method(&name, root), args)
    }

    /// Makes the method begin at the start and end at the stop. Returns its arguments.
    fn cut(&self, root: &mut EditableMethod, by_osr: bool) -> Vec<u128> {
        let frame = &self.start.frame;
        let code = self.recording.program.code(frame.method).expect("it has run");
        let mut first = frame.bci.index();
        let entries = root.frequency(first);
        let stop =
            self.coverage.stop.as_ref().map(|stop| (stop.frame.bci.index(), root.frequency(stop.frame.bci.index())));
        if !self.variant.keeps_all_code || stop.is_some() {
            root.trap_unless(|line| self.coverage.runs[line] > 0);
        }
        let mut params = passed_at(code, frame.bci);
        let mut args: Vec<u128> = params.iter().map(|reg| frame.regs[reg.index()]).collect();

        if let Some((last, frequency)) = stop {
            let results = passed_at(code, Bci::new(last));
            root.results = results.iter().map(|&reg| root.type_of(reg)).collect();
            let ret = Inst::Ret { values: results.into_iter().map(Operand::Reg).collect() };
            let ret = Line { origin: Some((frame.method, Bci::new(last))), ..ret.into() };
            if self.coverage.runs[last] == 0 {
                root.lines[last] = ret;
            } else {
                let (countdown, added) = count_down(root, last, frequency, ret);
                params.push(countdown);
                args.push(u128::from(self.coverage.runs[last]) + 1);
                first += if first > last { added } else { 0 };
            }
        }

        if by_osr {
            root.begin_with_back_edge(first, entries);
        } else {
            root.prepend(vec![Line::jump(first + 1, entries)]);
        }
        root.drop_unreached();
        root.set_params(&params);
        args
    }

    fn copy_state(&mut self) {
        let state = &self.start.state;
        let parts = self.recording.program.parts();
        let case = &mut self.case;
        for (global, &bits) in case.declarations.globals.iter_mut().zip(&state.globals) {
            // `main` has to put a reference there.
            if !matches!(global.initial.ty(), Type::Ref(_)) {
                global.initial = Value::from_bits(global.initial.ty(), bits as u64);
                global.initial_vector = V128(bits.to_le_bytes());
            }
        }
        for (index, data) in parts.data.iter().enumerate().filter(|&(index, _)| !state.tables.data_dropped[index]) {
            case.data[index] = data.clone();
        }
        for (index, element) in
            parts.elements.iter().enumerate().filter(|&(index, _)| !state.tables.element_dropped[index])
        {
            case.elements[index] = element.clone();
        }
        if let Some(memory) = &mut case.declarations.memory {
            memory.min = state.memory.pages;
        }

        let mut touched = self.coverage.touched.read.clone();
        touched.union_with(&self.coverage.touched.written);
        for place in runs_of(&with_neighbours(&touched, state.memory.len())) {
            let bytes = state.memory.peek(place.clone());
            let Some(first) = bytes.iter().position(|&byte| byte != 0) else { continue };
            let last = bytes.iter().rposition(|&byte| byte != 0).unwrap_or(first);
            case.add_data(Some((place.start + first) as u32), bytes[first..=last].into());
        }
        for (index, entries) in state.tables.entries.iter().enumerate() {
            self.copy_table(TableId::new(index), entries);
        }
    }

    fn copy_table(&mut self, table: TableId, entries: &[u32]) {
        let declared = &mut self.case.declarations.tables[table.index()];
        declared.limits = Limits { min: entries.len() as u32, ..declared.limits };
        if !declared.entries.are_methods() {
            return;
        }
        let entry_type = declared.entries.ty();
        let mut wanted: BTreeSet<MethodId> = self.coverage.callees().collect();
        wanted.extend(self.recording.tape[self.coverage.host_calls.clone()].iter().map(|call| call.function));
        wanted.extend(self.case.lines_mut().flat_map(|line| Line::profiled_targets(line)));
        for (index, &entry) in (0..).zip(entries) {
            let Some(method) = MethodId::from_reference(entry) else { continue };
            if entries.len() <= SMALL_TABLE || wanted.contains(&method) {
                let names = &mut self.case.declarations.elements;
                names.push(Segment { name: format!("entry.{}", names.len()), entry: entry_type });
                self.case.elements.push(Element { at: Some((table, index)), items: vec![Some(method).into()] });
            }
        }
    }

    /// Of all the host functions, only those that print a number stay.
    fn add_mocks(&mut self, digest: MethodId) {
        let declared = self.recording.program.declarations();
        let mut calls: BTreeMap<MethodId, Vec<RecordedCall>> = BTreeMap::new();
        for call in &self.recording.tape[self.coverage.host_calls.clone()] {
            let results = match &call.outcome {
                Outcome::Returned(words) => Some(from_words(&declared.signature(call.function).results, words.clone())),
                Outcome::Exited(_) | Outcome::Trapped(_) => None,
            };
            let recorded =
                RecordedCall { read: call.read.clone(), written: call.written.clone(), globals: Vec::new(), results };
            calls.entry(call.function).or_default().push(recorded);
        }
        for id in declared.method_ids() {
            let Some(import) = &declared.method(id).import else { continue };
            let prints = matches!(
                import.field.parse(),
                Ok(StandardHost::PrintI32 | StandardHost::PrintI64 | StandardHost::PrintF64)
            );
            if import.module != HOST_MODULE || !prints {
                let never_called = vec![RecordedCall::default()];
                self.case.mock(id, calls.get(&id).unwrap_or(&never_called), Some(digest));
            }
        }
    }
}

/// Lets the method end with `ret` once it has come to the line at `index` as often as a new register says. Returns that
/// register, and how many lines were put before that one.
fn count_down(method: &mut EditableMethod, index: usize, frequency: u32, ret: Line) -> (Reg, usize) {
    const ADDED: usize = 2;
    let left = method.new_reg(Type::I32);
    let end = method.lines.len() + ADDED;
    let subtract = Inst::Binary { op: BinaryOp::I32Sub, dst: left, a: Operand::Reg(left), b: constant(Type::I32, 1) };
    let mut leave = Line::from(Inst::BrIf { cond: Operand::Reg(left), when: false, target: Bci::new(end) });
    leave.counts = vec![(Counted::TAKEN, frequency.min(1)), (Counted::NOT_TAKEN, frequency)];
    method.insert_before(index, vec![subtract.into(), leave]);
    method.push(ret);
    (left, ADDED)
}
