//! The search: try an edit, keep it if the compiler still fails in the same way, and go on until no edit is kept.
//! Every edit takes something away, so that comes to an end. The edits that may take most come first.

use super::sketch::{Line, Sketch};
use crate::reduce::progress::Progress;
use reprise_abi::Level;
use reprise_bytecode::{Callee, Counted, Inst, Limits, Operand};
use reprise_jit::tuning::Options;
use reprise_jit::{Request, Snapshot, Target};

/// In a method up to this size every run of instructions is tried for deletion, wherever it starts.
const SMALL: usize = 32;

struct Search<F> {
    best: Sketch,
    fails: F,
    progress: Progress,
    trials: u32,
    /// The size when progress was last shown.
    announced: usize,
}

pub fn shrink(sketch: Sketch, fails: impl Fn(&Request) -> bool, progress: Progress) -> Sketch {
    let mut search = Search { announced: sketch.instructions(), best: sketch, fails, progress, trials: 0 };
    loop {
        let before = search.best.clone();
        search.simplify_setting();
        search.drop_methods();
        for method in 0..search.best.methods.len() {
            search.delete_chunks(method);
            search.simplify_instructions(method);
            search.delete_runs(method);
            search.simplify_signature(method);
        }
        if search.is_late() {
            progress.say(format_args!("out of time after {} trials; the result may not be minimal", search.trials));
            return search.best;
        } else if search.best == before {
            progress.say(format_args!("nothing more can go, after {} trials", search.trials));
            return search.best;
        }
    }
}

impl<F: Fn(&Request) -> bool> Search<F> {
    fn is_late(&self) -> bool {
        self.progress.is_late()
    }

    /// Returns whether the edit was kept.
    fn attempt(&mut self, edit: impl FnOnce(&mut Sketch)) -> bool {
        if self.is_late() {
            return false;
        }
        let mut candidate = self.best.clone();
        edit(&mut candidate);
        if candidate == self.best {
            return false;
        }
        let Ok(request) = candidate.request() else { return false };
        self.trials += 1;
        if !(self.fails)(&request) {
            return false;
        }
        self.best = candidate;
        if self.best.instructions() <= self.announced / 2 {
            self.announced = self.best.instructions();
            self.progress.say(format_args!("  {} left", self.announced));
        }
        true
    }

    /// Takes away all that is not the code itself.
    fn simplify_setting(&mut self) {
        self.attempt(|sketch| sketch.setting.osr = None);
        self.attempt(forget_profiles);
        for method in 0..self.best.methods.len() {
            self.attempt(|sketch| sketch.methods[method].forget_profile());
        }
        self.attempt(|sketch| {
            forget_profiles(sketch);
            sketch.setting.level = Level::Warm;
            sketch.methods.truncate(1);
        });
        self.attempt(|sketch| sketch.setting.hooks = false);
        self.attempt(|sketch| sketch.setting.target = Target::host());
        if self.best.methods.iter().all(|method| method.calls.is_none()) {
            self.attempt(|sketch| sketch.setting.numbering = None);
        }
        self.attempt(|sketch| {
            for method in &mut sketch.declarations().methods {
                method.import = None;
            }
        });
        if !self.attempt(|sketch| sketch.declarations().memory = None)
            && self.best.setting.declarations.memory.is_some()
        {
            self.attempt(|sketch| sketch.declarations().memory = Some(Limits { min: 1, max: None }));
        }
        for default in Options::default().settings() {
            self.attempt(|sketch| {
                let mut options = Options::clone(&sketch.setting.options);
                options.set(&default.name, &default.value).expect("a default is a valid value");
                sketch.setting.options = Snapshot::of(&options);
            });
        }
        for method in 0..self.best.methods.len() {
            self.attempt(|sketch| sketch.methods[method].marks.traced = false);
            self.attempt(|sketch| sketch.methods[method].marks.miscompile = None);
        }
    }

    /// An inlinee may not be needed, or may be all that is.
    fn drop_methods(&mut self) {
        for method in (1..self.best.methods.len()).rev() {
            self.attempt(|sketch| drop(sketch.methods.remove(method)));
        }
        for method in 1..self.best.methods.len() {
            let promote = |sketch: &mut Sketch| {
                sketch.methods.swap_remove(0);
                let place = if method == sketch.methods.len() { 0 } else { method };
                sketch.methods.swap(0, place);
                sketch.setting.osr = None;
            };
            if self.attempt(promote) {
                return self.drop_methods();
            }
        }
    }

    fn length(&self, method: usize) -> usize {
        self.best.methods[method].lines.len()
    }

    /// The sweep is an edit of its own, in case the crash needs dead code.
    fn attempt_and_sweep(&mut self, method: usize, edit: impl FnOnce(&mut Sketch)) -> bool {
        let kept = self.attempt(edit);
        if kept {
            self.attempt(|sketch| sketch.sweep(method));
        }
        kept
    }

    /// Delta debugging: halves, then quarters, and so on.
    fn delete_chunks(&mut self, method: usize) {
        let mut size = self.length(method);
        while size > 0 {
            let mut start = 0;
            while start < self.length(method) {
                if !self.attempt_and_sweep(method, |sketch| sketch.delete(method, start..start + size)) {
                    start += size;
                }
            }
            size = size.min(self.length(method)) / 2;
        }
    }

    fn delete_runs(&mut self, method: usize) {
        let length = self.length(method);
        if length > SMALL {
            return;
        }
        for start in 0..length {
            for end in (start + 2..=length).rev() {
                if end <= self.length(method) {
                    self.attempt_and_sweep(method, |sketch| sketch.delete(method, start..end));
                }
            }
        }
    }

    fn simplify_instructions(&mut self, method: usize) {
        for index in (0..self.length(method)).rev() {
            // A sweep may have taken more than the instruction.
            if index < self.length(method) {
                self.simplify_instruction(method, index);
            }
        }
    }

    fn simplify_instruction(&mut self, method: usize, index: usize) {
        let line = self.best.methods[method].lines[index].clone();
        if let Inst::Move { dst, src: Operand::Reg(src) } = line.inst {
            let merge_registers = |sketch: &mut Sketch| {
                sketch.methods[method].replace_reg(dst, src);
                sketch.delete(method, index..index + 1);
            };
            if self.attempt_and_sweep(method, merge_registers) {
                return;
            }
        }
        for replacement in simpler(&self.best, &line) {
            if self.attempt_and_sweep(method, |sketch| sketch.methods[method].lines[index] = replacement) {
                return;
            }
        }
        // Deleting an instruction leaves a zero in its register, and the optimiser folds away what uses that.
        // A parameter of the compiled method stays unknown.
        if method == 0
            && let &[dst] = line.inst.defs()
        {
            let mut params: Vec<usize> = (0..self.best.signature(method).params.len()).collect();
            if dst.index() >= params.len() {
                params.push(dst.index());
            }
            self.attempt_and_sweep(method, |sketch| {
                sketch.delete(method, index..index + 1);
                sketch.set_params(method, &params);
            });
        }
    }

    fn simplify_signature(&mut self, method: usize) {
        self.attempt_and_sweep(method, |sketch| sketch.drop_results(method));
        for param in (0..self.best.signature(method).params.len()).rev() {
            if !self.best.methods[method].used_regs()[param] {
                let others = (0..self.best.signature(method).params.len()).filter(|&other| other != param);
                let others: Vec<usize> = others.collect();
                self.attempt_and_sweep(method, |sketch| sketch.set_params(method, &others));
            }
        }
        self.attempt(|sketch| sketch.sweep(method));
    }
}

fn forget_profiles(sketch: &mut Sketch) {
    for method in &mut sketch.methods {
        method.forget_profile();
    }
}

/// What might stand in for an instruction.
fn simpler(sketch: &Sketch, line: &Line) -> Vec<Line> {
    let count = |of| line.counters.iter().find(|count| count.0 == of).map_or(0, |count| count.1);
    let jump = |target, of| Line { inst: Inst::Br { target }, counters: vec![(Counted::TAKEN, count(of))] };
    match line.inst {
        Inst::BrIf { target, .. } => vec![jump(target, Counted::TAKEN)],
        Inst::BrTable { ref targets, .. } if targets.len() == 1 => vec![jump(targets[0], Counted::case(0))],
        Inst::BrTable { index, ref targets } => {
            let length = targets.len();
            let half = length / 2;
            let cases = |range: std::ops::Range<usize>| Line {
                inst: Inst::BrTable { index, targets: targets[range.clone()].into() },
                counters: (0..)
                    .zip(range)
                    .map(|(new, old)| (Counted::case(new), count(Counted::case(old as u32))))
                    .collect(),
            };
            [0..half, half..length, 1..length, 0..length - 1].map(cases).into()
        }
        // A direct call is inlined without a profile.
        Inst::Call(ref call) if matches!(call.callee, Callee::Indirect { .. }) => {
            let direct =
                |id| Inst::Call(Box::new(reprise_bytecode::Call { callee: Callee::Direct(id), ..*call.clone() }));
            sketch.methods[1..].iter().map(|method| direct(method.id).into()).collect()
        }
        Inst::Move { .. } => Vec::new(),
        ref inst => {
            let mut moves = Vec::new();
            if let &[dst] = inst.defs() {
                inst.for_each_use(|reg| moves.push(Inst::Move { dst, src: Operand::Reg(reg) }.into()));
            }
            moves
        }
    }
}
