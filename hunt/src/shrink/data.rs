//! Edits of all but the instructions: segments, sizes, numbers, profiles and flags.

use super::search::Search;
use crate::edit::{OnlyBody, TestCase, constant};
use anyhow::Result;
use reprise_abi::Level;
use reprise_bytecode::limits::PAGE_BYTES;
use reprise_bytecode::profile::Key;
use reprise_bytecode::{Limits, MethodId, Operand, Type, V128, Value};

impl Search<'_> {
    pub fn drop_segments(&mut self) -> Result<()> {
        self.attempt(|case| case.start = None)?;
        self.attempt_removing(|case| case.exports.len(), |case, exports| drop(case.exports.drain(exports)))?;
        self.attempt_in_chunks(self.best.data.len(), |case, segments| {
            for data in &mut case.data[segments] {
                data.bytes.clear();
            }
        })?;
        self.attempt_in_chunks(self.best.elements.len(), |case, segments| {
            for element in &mut case.elements[segments] {
                element.items.clear();
            }
        })?;
        for element in 0..self.best.elements.len() {
            self.attempt_in_chunks(self.best.elements[element].items.len(), |case, items| {
                case.elements[element].items[items].fill(reprise_bytecode::Entry::Null);
            })?;
        }
        Ok(())
    }

    /// Keeps only the bytes that matter, and only as much memory as it takes.
    pub fn trim_data(&mut self) -> Result<()> {
        for segment in 0..self.best.data.len() {
            let mut size = self.best.data[segment].bytes.len() / 2;
            while size > 0 && !self.progress.is_late() {
                let is_shorter = self.attempt(|case| {
                    let bytes = &mut case.data[segment].bytes;
                    bytes.truncate(bytes.len() - size);
                })? || self.attempt(|case| {
                    let data = &mut case.data[segment];
                    data.bytes.drain(..size);
                    data.at = data.at.map(|at| at.wrapping_add(size as u32));
                })?;
                size = if is_shorter { size.min(self.best.data[segment].bytes.len() / 2) } else { size / 2 };
            }
        }
        if let Some(Limits { min, .. }) = self.best.declarations.memory {
            let ends = self.best.data.iter().filter_map(|data| Some(data.at? as usize + data.bytes.len()));
            let needed = ends.max().unwrap_or(1).div_ceil(PAGE_BYTES) as u32;
            self.attempt(|case| case.declarations.memory = Some(Limits { min: min.min(needed), max: None }))?;
        }
        self.attempt_in_chunks(self.best.declarations.globals.len(), |case, globals| {
            for global in &mut case.declarations.globals[globals] {
                global.initial = Value::from_bits(global.initial.ty(), 0);
                global.initial_vector = V128::default();
            }
        })
    }

    /// Small numbers are easier to read.
    pub fn simplify_numbers(&mut self, id: MethodId) -> Result<()> {
        for index in 0..self.best.method(id).lines.len() {
            self.attempt_in(id, |method| {
                if let Some(offset) = method.lines[index].inst.offset_mut() {
                    *offset = 0;
                }
            })?;
            self.pass_nulls(id, index)?;
            let mut inst = self.best.method(id).lines[index].inst.clone();
            for (position, operand) in inst.operands_mut().into_iter().enumerate() {
                let Operand::Const(value) = *operand else { continue };
                for simpler in simpler_numbers(value) {
                    if self.attempt_in(id, |method| *method.lines[index].inst.operands_mut()[position] = simpler)? {
                        break;
                    }
                }
            }
        }
        Ok(())
    }

    /// Options go last, since some of them are there to keep a bug alive while its code shrinks.
    pub fn simplify_setup(&mut self) -> Result<()> {
        self.attempt_removing(|case| case.setup.flags.len(), |case, flags| drop(case.setup.flags.drain(flags)))?;
        // With a longer period, each allocation that goes would move the collections.
        self.attempt(|case| {
            for option in case.setup.collector.iter_mut().filter(|option| option.starts_with("collect-every=")) {
                *option = "collect-every=1".into();
            }
        })?;
        self.attempt_everywhere(|_, method| method.marks.traced = false)?;
        self.attempt_everywhere(|_, method| method.marks.miscompile = None)?;
        self.attempt_everywhere(|_, method| method.marks.faults.clear())?;
        self.attempt(|case| case.setup.environment.numbering = None)?;
        self.attempt(|case| case.setup.environment.hooks = false)?;
        self.attempt(|case| case.setup.environment.target = None)?;
        if let Some(body) = self.best.setup.body {
            self.attempt(|case| {
                case.setup.body = Some(OnlyBody { by_osr: false, ..body });
                case.method_mut(body.method).osr_entry = None;
            })?;
        }
        // Wrong code from the baseline compiler would be another bug if it came from Cranelift.
        if let Some(body) = self.best.setup.body
            && !body.by_osr
            && (body.level == Level::Hot || self.only_compiled().is_some())
        {
            self.attempt(|case| case.setup.body = Some(OnlyBody { level: Level::Warm, ..body }))?;
        }
        // Without stated profiles, an OSR body and its inlinees would get the counts of the run, which the
        // evaluator cannot know.
        if self.best.setup.body.is_some_and(|body| body.by_osr && body.level == Level::Hot) {
            return Ok(());
        }
        self.attempt_everywhere(|_, method| method.forget_profile())
    }

    pub fn drop_options(&mut self) -> Result<()> {
        self.attempt_removing(|case| case.setup.options.len(), |case, some| drop(case.setup.options.drain(some)))?;
        // They go together or not at all. Without `verify-heap`, a stale reference shows only if something uses it.
        self.attempt(|case| case.setup.collector.clear())?;
        self.attempt(round_counts)?;
        Ok(())
    }
}

/// Often all that counts in a profile is what never ran.
fn round_counts(case: &mut TestCase) {
    const ROUND: u32 = 100;
    for method in case.methods.iter_mut().flatten() {
        method.calls = method.calls.map(|_| ROUND);
    }
    for line in case.lines_mut() {
        line.counts.retain(|&(of, times)| times > 0 && of.key != Key::Missed);
        for (_, times) in &mut line.counts {
            *times = ROUND;
        }
    }
}

/// Those that come before it in this list.
fn simpler_numbers(value: Value) -> Vec<Operand> {
    let is_integer = matches!(value.ty(), Type::I32 | Type::I64);
    let simplest: &[u128] = if is_integer { &[0, 1, 2, u128::MAX] } else { &[0] };
    let numbers = simplest.iter().map(|&bits| constant(value.ty(), bits));
    numbers.take_while(|&simpler| simpler != Operand::Const(value)).collect()
}
