//! Turns structured control flow into labels and branches.

use super::state::{ControlFrame, Handlers, Label, Translator};
use crate::{Bci, Inst, Operand, Reg, Type, UnaryOp};
use std::borrow::Cow;
use wasmparser::BlockType;

impl<'a> Translator<'a> {
    /// Its parameters and its results.
    pub(super) fn block_type(&self, ty: BlockType) -> (&'a [Type], Cow<'a, [Type]>) {
        match ty {
            BlockType::Empty => (&[], Cow::Borrowed(&[])),
            BlockType::Type(ty) => (&[], Cow::Owned(vec![self.spaces.value_type(ty)])),
            BlockType::FuncType(index) => {
                let signature = &self.declared.signatures[self.spaces.signature(index).index()];
                (&signature.params, Cow::Borrowed(&signature.results))
            }
        }
    }

    pub(super) fn new_label(&mut self) -> Label {
        self.labels.push(Bci::ENTRY);
        Label::new(self.labels.len() - 1)
    }

    pub(super) fn bind(&mut self, label: Label) {
        self.labels[label.index()] = self.code.end();
        self.fresh = false;
    }

    pub(super) fn open(&mut self, params: usize, carries: &[Type], is_loop: bool) {
        // A local may be written on one path through the frame and not on another.
        self.settle();
        let label = self.new_label();
        let height = self.stack.len() - params;
        let carried = carries.iter().map(|&ty| self.new_reg(ty)).collect();
        self.frames.push(ControlFrame {
            label,
            carried,
            is_loop,
            branched_to: false,
            height,
            otherwise: None,
            handlers: Handlers::None,
        });
    }

    pub(super) fn open_loop(&mut self, params: &[Type]) {
        self.open(params.len(), params, true);
        let label = self.carry(0);
        self.bind(label);
        self.pop_many(params.len());
        // Copies leave the carried registers free for the next branch to overwrite in any order.
        for (reg, &ty) in self.frame(0).carried.clone().into_iter().zip(params) {
            self.produce(ty, |dst| Inst::Move { dst, src: Operand::Reg(reg) });
        }
    }

    pub(super) fn open_if(&mut self, ty: BlockType) {
        let (params, results) = self.block_type(ty);
        let (cond, when) = self.pop_condition();
        self.open(params.len(), &results, false);
        let target = self.new_label();
        self.emit(Inst::BrIf { cond, when: !when, target });
        self.frame(0).otherwise = Some((target, self.stack[self.stack.len() - params.len()..].to_vec()));
    }

    /// Ends the code that leads up to a label of the innermost frame, and empties that frame's stack.
    fn leave_arm(&mut self) {
        let height = self.frame(0).height;
        while self.stack.len() > height {
            self.pop();
        }
        self.skipping = None;
    }

    /// Ends an arm with a branch to the end of its frame. What follows cannot be reached until it gets a label.
    pub(super) fn leave_for_label(&mut self) {
        if self.skipping.is_none() {
            self.branch(0);
        }
        self.leave_arm();
        self.skipping = Some(0);
    }

    pub(super) fn otherwise(&mut self) {
        self.leave_for_label();
        self.skipping = None;
        let (label, params) = self.frame(0).otherwise.take().expect("validation pairs `else` with `if`");
        self.bind(label);
        for param in params {
            self.push(param);
        }
    }

    pub(super) fn end(&mut self) {
        if self.frames.len() == 1 {
            return self.end_function();
        }
        self.finish_handlers();
        let frame = self.frame(0);
        match frame.otherwise {
            Some((label, _)) if frame.carried.is_empty() => {
                frame.branched_to = true;
                self.bind(label);
            }
            Some(_) => self.otherwise(),
            None => {}
        }
        if self.frame(0).branched_to && !self.frame(0).is_loop {
            if self.skipping.is_none() {
                self.carry(0);
            }
            self.join();
        }
        self.frames.pop();
    }

    fn end_function(&mut self) {
        if self.skipping.is_none() {
            self.ret();
        }
        if self.frame(0).branched_to {
            self.join();
            self.ret();
        }
    }

    /// Continues where the branches to the innermost frame meet.
    fn join(&mut self) {
        self.leave_arm();
        let label = self.frame(0).label;
        self.bind(label);
        for reg in std::mem::take(&mut self.frame(0).carried) {
            self.push(Operand::Reg(reg));
        }
    }

    pub(super) fn frame(&mut self, depth: u32) -> &mut ControlFrame {
        let index = self.frames.len() - 1 - depth as usize;
        &mut self.frames[index]
    }

    /// For a branch to a frame: its label, and the registers that carry values there.
    pub(super) fn branch_target(&mut self, depth: u32) -> (Label, Vec<Reg>) {
        let frame = self.frame(depth);
        frame.branched_to = true;
        (frame.label, frame.carried.clone())
    }

    /// Moves the top of the stack to a frame's carried registers, and returns the label to branch to.
    pub(super) fn carry(&mut self, depth: u32) -> Label {
        let (label, carried) = self.branch_target(depth);
        let first = self.stack.len() - carried.len();
        for (height, dst) in (first..).zip(carried) {
            self.emit(Inst::Move { dst, src: self.stack[height] });
        }
        label
    }

    pub(super) fn branch(&mut self, depth: u32) {
        let target = self.carry(depth);
        self.emit(Inst::Br { target });
    }

    /// The condition on top of the stack and the value that makes it true. An `eqz` is folded into the branch.
    fn pop_condition(&mut self) -> (Operand, bool) {
        let was_just_made = self.fresh;
        let cond = self.pop();
        match self.code.insts.last() {
            Some(&Inst::Unary { op: UnaryOp::I32Eqz, a, .. }) if was_just_made => {
                self.code.insts.pop();
                self.code.lines.pop();
                self.weight -= 1;
                (a, false)
            }
            _ => (cond, true),
        }
    }

    pub(super) fn branch_if(&mut self, depth: u32) {
        let (cond, when) = self.pop_condition();
        // The carried registers are read only after the label, so they may be written whichever way the branch goes.
        let target = self.carry(depth);
        self.emit(Inst::BrIf { cond, when, target });
    }

    pub(super) fn branch_table(&mut self, depths: &[u32]) {
        let index = self.pop();
        let mut labels = std::collections::BTreeMap::new();
        let mut targets = Vec::with_capacity(depths.len());
        for &depth in depths {
            // The values are carried once for each frame, however many cases lead there.
            targets.push(*labels.entry(depth).or_insert_with(|| self.carry(depth)));
        }
        self.emit(Inst::BrTable { index, targets: targets.into() });
    }

    pub fn ret(&mut self) {
        let values = self.pop_many(self.results.len()).into();
        self.emit(Inst::Ret { values });
    }
}
