//! The best case so far, and the one way to change it.

use super::facts::{Facts, recorded_calls};
use crate::edit::{EditableMethod, RecordedCall, TestCase, text_of};
use crate::trials::Progress;
use anyhow::Result;
use reprise_bytecode::{MethodId, Program};
use std::collections::HashSet;
use std::ops::Range;
use std::rc::Rc;
use xxhash_rust::xxh3::xxh3_128;

/// Says which cases are still of interest.
pub trait Judge {
    /// The case is valid: `program` and `text` are made from it. A case that is kept becomes the best.
    fn keeps(&mut self, case: &TestCase, program: &Program, text: &str) -> Result<bool>;

    /// Enough to evaluate the best case, if the evaluator can run it at all.
    fn fuel(&self) -> Option<u64> {
        None
    }
}

pub struct Search<'a> {
    pub best: TestCase,
    judge: &'a mut dyn Judge,
    pub progress: Progress,
    pub trials: u32,
    /// A hash of each case that has been tried. None is tried twice, so no two edits can undo each other for ever.
    tried: HashSet<u128>,
    /// Of the best case, once they have been needed.
    facts: Option<Rc<Facts>>,
    /// The size when progress was last shown.
    announced: usize,
}

impl<'a> Search<'a> {
    pub fn new(best: TestCase, judge: &'a mut dyn Judge, progress: Progress) -> Search<'a> {
        Search { announced: best.instructions(), best, judge, progress, trials: 0, tried: HashSet::new(), facts: None }
    }

    /// Returns whether the edit was kept.
    pub fn attempt(&mut self, edit: impl FnOnce(&mut TestCase)) -> Result<bool> {
        if self.progress.is_late() {
            return Ok(false);
        }
        let mut candidate = self.best.clone();
        edit(&mut candidate);
        if candidate == self.best {
            return Ok(false);
        }
        let Ok(program) = candidate.program() else { return Ok(false) };
        let text = text_of(&program);
        if !self.tried.insert(fingerprint(&candidate, &text)) {
            return Ok(false);
        }
        self.trials += 1;
        if !self.judge.keeps(&candidate, &program, &text)? {
            return Ok(false);
        }
        self.best = candidate;
        self.facts = None;
        if self.best.instructions() <= self.announced / 2 {
            self.announced = self.best.instructions();
            self.progress.say(format_args!("  {} left", self.announced));
        }
        Ok(true)
    }

    pub fn attempt_in(&mut self, method: MethodId, edit: impl FnOnce(&mut EditableMethod)) -> Result<bool> {
        self.attempt(|case| edit(case.method_mut(method)))
    }

    /// Makes the edit in all methods at once, or failing that in one after another.
    pub fn attempt_everywhere(&mut self, edit: impl Fn(MethodId, &mut EditableMethod)) -> Result<()> {
        let ids = self.best.method_ids();
        self.attempt_in_chunks(ids.len(), |case, chunk| {
            for &id in &ids[chunk] {
                edit(id, case.method_mut(id));
            }
        })
    }

    /// Delta debugging, for an edit of so many items that leaves them their numbers: all, halves, quarters and so on.
    pub fn attempt_in_chunks(&mut self, count: usize, edit: impl Fn(&mut TestCase, Range<usize>)) -> Result<()> {
        let mut chunks = Vec::new();
        chunks.push(0..count);
        while let Some(chunk) = chunks.pop() {
            if self.progress.is_late() {
                break;
            }
            let mut is_needless = false;
            let is_kept = self.attempt(|case| {
                let before = case.clone();
                edit(case, chunk.clone());
                is_needless = *case == before;
            })?;
            if !is_kept && !is_needless && chunk.len() > 1 {
                let middle = chunk.start.midpoint(chunk.end);
                chunks.extend([chunk.start..middle, middle..chunk.end]);
            }
        }
        Ok(())
    }

    /// Delta debugging, for an edit that removes items. It works from the end, where the users of a value are.
    pub fn attempt_removing(
        &mut self,
        count: impl Fn(&TestCase) -> usize,
        remove: impl Fn(&mut TestCase, Range<usize>),
    ) -> Result<()> {
        let mut size = count(&self.best);
        while size > 0 && !self.progress.is_late() {
            let mut end = count(&self.best);
            while end > 0 {
                let start = end.saturating_sub(size);
                self.attempt(|case| remove(case, start..end))?;
                end = start.min(count(&self.best));
            }
            size = size.min(count(&self.best)) / 2;
        }
        Ok(())
    }

    /// What happens when the best case runs.
    pub fn facts(&mut self) -> Option<Rc<Facts>> {
        let fuel = self.judge.fuel()?;
        if self.facts.is_none() {
            self.facts = Some(Rc::new(Facts::gather(&self.best.program().ok()?, fuel)));
        }
        self.facts.clone()
    }

    /// What a method did in each call, unless it was called too often or did not always return.
    pub fn recorded_calls(&self, method: MethodId) -> Option<Vec<RecordedCall>> {
        let fuel = self.judge.fuel()?;
        recorded_calls(&self.best.program().ok()?, fuel, method)
    }
}

/// Of the text, and of all that a judge may go by beside it.
fn fingerprint(case: &TestCase, text: &str) -> u128 {
    let mut all = format!("{text}{:?}", case.setup);
    for method in case.methods.iter().flatten() {
        all += &format!("{:?}{:?}", method.current_marks(), method.osr_entry);
    }
    xxh3_128(all.as_bytes())
}
