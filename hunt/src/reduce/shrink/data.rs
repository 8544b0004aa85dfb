//! Edits of all but the instructions: segments, sizes, numbers, profiles and flags.

use super::search::Search;
use crate::reduce::draft::{Draft, constant, parts_of};
use anyhow::Result;
use reprise_abi::Level;
use reprise_bytecode::limits::PAGE_BYTES;
use reprise_bytecode::profile::Key;
use reprise_bytecode::{Inst, Limits, MethodId, Operand, Type, V128, Value};
use reprise_jit::Marks;

impl Search<'_> {
    pub fn drop_segments(&mut self) -> Result<()> {
        self.attempt(|draft| draft.start = None)?;
        self.attempt_removing(|draft| draft.exports.len(), |draft, exports| drop(draft.exports.drain(exports)))?;
        self.attempt_in_chunks(self.best.data.len(), |draft, segments| {
            for data in &mut draft.data[segments] {
                data.bytes.clear();
            }
        })?;
        self.attempt_in_chunks(self.best.elements.len(), |draft, segments| {
            for element in &mut draft.elements[segments] {
                element.items.clear();
            }
        })?;
        for element in 0..self.best.elements.len() {
            self.attempt_in_chunks(self.best.elements[element].items.len(), |draft, items| {
                draft.elements[element].items[items].fill(None);
            })?;
        }
        Ok(())
    }

    /// Keeps only the bytes that matter, and only as much memory as it takes.
    pub fn trim_data(&mut self) -> Result<()> {
        for segment in 0..self.best.data.len() {
            let mut size = self.best.data[segment].bytes.len() / 2;
            while size > 0 && !self.progress.is_late() {
                let is_shorter = self.attempt(|draft| {
                    let bytes = &mut draft.data[segment].bytes;
                    bytes.truncate(bytes.len() - size);
                })? || self.attempt(|draft| {
                    let data = &mut draft.data[segment];
                    data.bytes.drain(..size);
                    data.at = data.at.map(|at| at.wrapping_add(size as u32));
                })?;
                size = if is_shorter { size.min(self.best.data[segment].bytes.len() / 2) } else { size / 2 };
            }
        }
        if let Some(Limits { min, .. }) = self.best.declarations.memory {
            let ends = self.best.data.iter().filter_map(|data| Some(data.at? as usize + data.bytes.len()));
            let needed = ends.max().unwrap_or(1).div_ceil(PAGE_BYTES) as u32;
            self.attempt(|draft| draft.declarations.memory = Some(Limits { min: min.min(needed), max: None }))?;
        }
        self.attempt_in_chunks(self.best.declarations.globals.len(), |draft, globals| {
            for global in &mut draft.declarations.globals[globals] {
                global.initial = Value::from_bits(global.initial.ty(), 0);
                global.initial_vector = V128::default();
            }
        })
    }

    /// Small numbers are easier to read.
    pub fn simplify_numbers(&mut self, id: MethodId) -> Result<()> {
        for index in 0..self.best.method(id).lines.len() {
            self.attempt_in(id, |method| {
                if let Inst::Load { offset, .. } | Inst::Store { offset, .. } = &mut method.lines[index].inst {
                    *offset = 0;
                }
            })?;
            let mut inst = self.best.method(id).lines[index].inst.clone();
            for (position, operand) in parts_of(&mut inst).1.into_iter().enumerate() {
                let Operand::Const(value) = *operand else { continue };
                for simpler in simpler_numbers(value) {
                    if self.attempt_in(id, |method| *parts_of(&mut method.lines[index].inst).1[position] = simpler)? {
                        break;
                    }
                }
            }
        }
        Ok(())
    }

    /// Options go last, since some of them are there to keep a bug alive while its code shrinks.
    pub fn simplify_setup(&mut self) -> Result<()> {
        self.attempt_removing(|draft| draft.setup.flags.len(), |draft, flags| drop(draft.setup.flags.drain(flags)))?;
        self.attempt_everywhere(|_, method| method.marks = Marks::default())?;
        self.attempt(|draft| {
            if let Some(body) = &mut draft.setup.body {
                body.by_osr = false;
            }
        })?;
        self.attempt(|draft| {
            if let Some(body) = draft.setup.body.as_mut().filter(|body| body.level == Level::Hot && !body.by_osr) {
                body.level = Level::Warm;
            }
        })?;
        // Without a stated profile, an OSR body would get the counts of the run, which the verdict cannot know.
        let by_osr = self.best.setup.body.filter(|body| body.by_osr && body.level == Level::Hot);
        self.attempt_everywhere(|id, method| {
            if by_osr.is_none_or(|body| body.method != id) {
                method.forget_profile();
            }
        })
    }

    pub fn drop_options(&mut self) -> Result<()> {
        self.attempt_removing(|draft| draft.setup.options.len(), |draft, some| drop(draft.setup.options.drain(some)))?;
        self.attempt(round_counts)?;
        Ok(())
    }
}

/// Often all that counts in a profile is what never ran.
fn round_counts(draft: &mut Draft) {
    const ROUND: u32 = 100;
    for method in draft.methods.iter_mut().flatten() {
        method.calls = method.calls.map(|_| ROUND);
    }
    for line in draft.lines_mut() {
        line.counts.retain(|&(of, times)| times > 0 && of.key != Key::Missed);
        for (_, times) in &mut line.counts {
            *times = ROUND;
        }
    }
}

/// Those that come before it in this list.
fn simpler_numbers(value: Value) -> Vec<Operand> {
    let mut numbers = Vec::new();
    if !matches!(value.ty(), Type::I32 | Type::I64) {
        numbers.push(constant(value.ty(), 0));
    } else {
        numbers.extend([0, 1, 2, u128::MAX].map(|bits| constant(value.ty(), bits)));
    }
    numbers.into_iter().take_while(|&simpler| simpler != Operand::Const(value)).collect()
}
