//! Finds out whether a loop does the same to each element of some arrays in memory, and what that is.
//!
//! A C compiler has often unrolled the loop, so one trip handles several elements. The code for the first is the
//! *pattern*, and that for each other must be the same but for its addresses:
//!
//! ```text
//!     store [p],     (load [q]) * k          the pattern
//!     store [p + 8], (load [q + 8]) * k      the same, one element on
//!     p += 16, q += 16
//! ```

use crate::counters::{Counters, Sum};
use crate::entities::{Inst, Value};
use crate::graph::Graph;
use crate::loops::Loop;
use crate::op::Op;
use reprise_bytecode::{BinaryOp, Effects};
use std::collections::{BTreeMap, BTreeSet};

/// A store and another access that are nearer than this, in bytes, would overlap in any loop that is worth the trouble.
const NEAR: u32 = 64;

/// A load or a store, over all trips.
#[derive(Clone)]
pub struct Stream {
    /// With the instruction's offset.
    pub address: Sum,
    pub bytes: u32,
    /// If not, it is a load from one place. If so, each element follows the one before.
    pub moves: bool,
    /// An offset does not wrap round as a sum does. The two agree if the first address is at least this.
    pub least_address: u32,
}

/// A parameter to which each element adds a term, as in `total += a[i]`.
pub struct Reduction {
    pub param: Value,
    pub op: BinaryOp,
    /// Those of the pattern.
    pub terms: Vec<Value>,
}

#[derive(Default)]
pub struct Pattern {
    pub elements_per_trip: u32,
    pub stores: Vec<Inst>,
    pub reductions: Vec<Reduction>,
    /// Its loads and stores.
    pub streams: BTreeMap<Inst, Stream>,
    /// What computes the stored values and the terms, in order. The loads are among them.
    pub computed: Vec<Inst>,
}

/// Why there is none.
#[derive(Clone, Copy)]
pub enum Obstacle {
    /// It does more than compute, load and store, or its addresses do not go through arrays.
    OtherWork,
    /// A trip needs what an earlier one has computed or stored.
    Dependence,
    ElementsDiffer,
}

struct Finder<'a> {
    graph: &'a Graph,
    the_loop: &'a Loop,
    /// Every access of the loop.
    streams: BTreeMap<Inst, Stream>,
    /// Each instruction of the pattern, with the one that stands for it at the element with this number.
    matches: BTreeSet<(Inst, Inst, u32)>,
    pattern: Pattern,
}

impl Pattern {
    /// The loop has no branch but its test.
    pub fn find(graph: &Graph, the_loop: &Loop, counters: &Counters) -> Result<Pattern, Obstacle> {
        let pattern = Pattern::default();
        let mut finder = Finder { graph, the_loop, streams: BTreeMap::new(), matches: BTreeSet::new(), pattern };
        let insts = the_loop.insts(graph);
        for &inst in &insts {
            finder.add(inst, counters)?;
        }
        if finder.pattern.elements_per_trip == 0 {
            return Err(Obstacle::OtherWork);
        }
        finder.match_stores()?;
        for (&param, &next) in graph[the_loop.header()].params.iter().zip(&counters.next_values) {
            if !counters.steps.contains_key(&param) {
                finder.match_reduction(param, next)?;
            }
        }
        finder.finish(&insts)
    }
}

impl Finder<'_> {
    fn add(&mut self, inst: Inst, counters: &Counters) -> Result<(), Obstacle> {
        let (bytes, offset, is_store) = match self.graph[inst].op {
            Op::Load { op, offset } => (op.bytes() as u32, offset, false),
            Op::Store { op, offset } => (op.bytes() as u32, offset, true),
            op if op.effects() == Effects::NONE => return Ok(()),
            _ => return Err(Obstacle::OtherWork),
        };
        let address = counters.sum(self.graph, self.the_loop, self.graph.args(inst)[0]).ok_or(Obstacle::OtherWork)?;
        let stride = u32::try_from(counters.stride(&address)).map_err(|_| Obstacle::OtherWork)?;
        let elements = &mut self.pattern.elements_per_trip;
        if *elements == 0 {
            *elements = stride / bytes;
        }
        let moves = stride > 0 || is_store;
        if moves && (stride == 0 || elements.checked_mul(bytes) != Some(stride)) {
            return Err(Obstacle::OtherWork);
        }
        let address = address.shifted(offset as i32);
        let is_stored = |(&other, stream): (&Inst, &Stream)| self.is_store(other) && stream.address == address;
        if self.streams.iter().any(is_stored) {
            return Err(Obstacle::Dependence);
        }
        self.streams.insert(inst, Stream { address, bytes, moves, least_address: offset });
        Ok(())
    }

    fn is_store(&self, inst: Inst) -> bool {
        matches!(self.graph[inst].op, Op::Store { .. })
    }

    /// In the order of their addresses, the stores of one trip to one array stand side by side.
    fn match_stores(&mut self) -> Result<(), Obstacle> {
        let mut stores: Vec<Inst> = self.streams.keys().copied().filter(|&inst| self.is_store(inst)).collect();
        stores.sort_by_key(|store| &self.streams[store].address);
        let elements = self.pattern.elements_per_trip as usize;
        if !stores.len().is_multiple_of(elements) {
            return Err(Obstacle::OtherWork);
        }
        for group in stores.chunks(elements) {
            for (element, &store) in (0..).zip(group) {
                self.match_inst(group[0], store, element)?;
            }
            self.pattern.stores.push(group[0]);
        }
        Ok(())
    }

    /// `next` must be `param op term op term ...`, in any order. Floats would give another sum in another order.
    fn match_reduction(&mut self, param: Value, next: Value) -> Result<(), Obstacle> {
        use BinaryOp::{I32Add, I32Or, I32Xor, I64Add, I64Or, I64Xor};
        let mut terms = Vec::new();
        let mut rest = next;
        let Some((Op::Binary(op @ (I32Add | I32Or | I32Xor | I64Add | I64Or | I64Xor)), _)) =
            self.graph.definition(next)
        else {
            return Err(Obstacle::Dependence);
        };
        while rest != param {
            let definition = self.graph.definition(rest).filter(|(other, _)| *other == Op::Binary(op));
            let (Some((_, args)), false) = (definition, self.the_loop.is_invariant(self.graph, rest)) else {
                return Err(Obstacle::Dependence);
            };
            let onward = if self.leads_to(args[0], op, param) { 0 } else { 1 };
            terms.push(args[1 - onward]);
            rest = args[onward];
        }
        terms.reverse();
        let elements = self.pattern.elements_per_trip as usize;
        if terms.is_empty() || !terms.len().is_multiple_of(elements) {
            return Err(Obstacle::ElementsDiffer);
        }
        let first_terms = terms[..terms.len() / elements].to_vec();
        for (element, own_terms) in (0..).zip(terms.chunks(first_terms.len())) {
            for (&first, &own) in first_terms.iter().zip(own_terms) {
                self.match_value(first, own, element)?;
            }
        }
        self.pattern.reductions.push(Reduction { param, op, terms: first_terms });
        Ok(())
    }

    /// Whether `param` is among the operands of a chain of `op` in the loop.
    fn leads_to(&self, value: Value, op: BinaryOp, param: Value) -> bool {
        let mut seen = BTreeSet::new();
        let mut work = vec![value];
        while let Some(value) = work.pop() {
            if seen.insert(value)
                && !self.the_loop.is_invariant(self.graph, value)
                && let Some((found, args)) = self.graph.definition(value)
                && found == Op::Binary(op)
            {
                work.extend(args);
            }
        }
        seen.contains(&param)
    }

    /// Checks that `own` is to the element with this number what `first` is to element 0.
    fn match_value(&mut self, first: Value, own: Value, element: u32) -> Result<(), Obstacle> {
        let is_invariant = |value: Value| self.the_loop.is_invariant(self.graph, value);
        if is_invariant(first) || is_invariant(own) {
            return if first == own { Ok(()) } else { Err(Obstacle::ElementsDiffer) };
        }
        match (self.graph.producer(first), self.graph.producer(own)) {
            (Some(first), Some(own)) => self.match_inst(first, own, element),
            _ => Err(Obstacle::Dependence),
        }
    }

    fn match_inst(&mut self, first: Inst, own: Inst, element: u32) -> Result<(), Obstacle> {
        if !self.matches.insert((first, own, element)) {
            return Ok(());
        }
        let graph = self.graph;
        let is_same = match (graph[first].op, graph[own].op) {
            (Op::Load { op: a, .. }, Op::Load { op: b, .. }) => a == b && self.match_access(first, own, element),
            (Op::Store { op: a, .. }, Op::Store { op: b, .. }) => a == b && self.match_access(first, own, element),
            (a, b) => a == b,
        };
        if !is_same {
            return Err(Obstacle::ElementsDiffer);
        }
        let addresses = usize::from(self.streams.contains_key(&first));
        for (a, b) in graph.args(first).into_iter().zip(graph.args(own)).skip(addresses) {
            self.match_value(a, b, element)?;
        }
        Ok(())
    }

    fn match_access(&mut self, first: Inst, own: Inst, element: u32) -> bool {
        let own = &self.streams[&own];
        let stream = self.pattern.streams.entry(first).or_insert_with(|| self.streams[&first].clone());
        let distance = if stream.moves { element * stream.bytes } else { 0 };
        stream.least_address = stream.least_address.max(own.least_address.saturating_sub(distance));
        own.address == stream.address.clone().shifted(distance as i32)
    }

    fn finish(mut self, insts: &[Inst]) -> Result<Pattern, Obstacle> {
        // A load that the pattern leaves out might have trapped.
        let matched: BTreeSet<Inst> = self.matches.iter().map(|&(_, own, _)| own).collect();
        if !self.streams.keys().all(|access| matched.contains(access)) {
            return Err(Obstacle::OtherWork);
        }
        for (store, other) in self.pattern.pairs_to_keep_apart() {
            let [a, b] = [store, other].map(|inst| &self.pattern.streams[&inst].address);
            if a.terms == b.terms && a.constant.abs_diff(b.constant) < NEAR {
                return Err(Obstacle::Dependence);
            }
        }
        let is_computed = |&inst: &Inst| self.matches.contains(&(inst, inst, 0)) && !self.is_store(inst);
        self.pattern.computed = insts.iter().copied().filter(is_computed).collect();
        Ok(self.pattern)
    }
}

impl Pattern {
    /// Each store with each access that must not overlap it. A load of the very element that it is about to store may.
    pub fn pairs_to_keep_apart(&self) -> Vec<(Inst, Inst)> {
        let mut pairs = Vec::new();
        for (index, &store) in self.stores.iter().enumerate() {
            for (&other, stream) in &self.streams {
                let is_same_element = stream.address == self.streams[&store].address;
                if !is_same_element && !self.stores[..index].contains(&other) {
                    pairs.push((store, other));
                }
            }
        }
        pairs
    }
}
