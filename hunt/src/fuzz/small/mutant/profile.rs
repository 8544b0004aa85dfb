//! The edits of the profile that a method states.

use super::editor::Editor;
use crate::edit::Line;
use crate::fuzz::profile::{CALLS, Profiler};
use reprise_bytecode::{Callee, Counted, Entry, Inst, MethodId, ProfileKind};

impl Editor {
    pub fn change_profile(&mut self) -> Option<()> {
        let is_profiled = |inst: &Inst| {
            let mut kinds = 0;
            ProfileKind::for_each_at(inst, |_| kinds += 1);
            kinds > 0
        };
        let index = self.line_where(is_profiled)?;
        let has_profile = self.method.calls.is_some();
        if has_profile && self.one_in(8) {
            self.method.forget_profile();
            return Some(());
        }
        let changed = if has_profile { index..index + 1 } else { 0..self.method.lines.len() };
        self.method.calls.get_or_insert(CALLS);
        for index in changed {
            self.method.lines[index] = self.with_profile(self.method.lines[index].inst.clone());
        }
        Some(())
    }

    /// Puts any method in a table, and lets the profiles say that indirect calls go there.
    pub fn change_target(&mut self) -> Option<()> {
        let index = self.line_where(|inst| ProfileKind::Target.is_taken_at(inst))?;
        let method = MethodId::new(self.rng.usize(..self.case.declarations.methods.len()));
        if let Inst::Call(call) = &self.method.lines[index].inst
            && let Callee::Indirect { table, .. } = call.callee
        {
            let mut segments = self.case.elements.iter_mut();
            let segment = segments.find(|segment| segment.at.is_some_and(|(filled, _)| filled == table))?;
            *self.rng.choice(&mut segment.items)? = Entry::Method(method);
        }
        let counts = &mut self.method.lines[index].counts;
        if self.rng.bool() {
            counts.retain(|(counted, _)| counted.kind != ProfileKind::Target);
        }
        counts.retain(|(counted, _)| counted.method() != Some(method));
        counts.push((Counted::seen(ProfileKind::Target, method.0.into()), CALLS));
        self.method.calls.get_or_insert(CALLS);
        Some(())
    }

    pub fn with_profile(&mut self, inst: Inst) -> Line {
        let profiler = Profiler { declared: &self.case.declarations, numbers: &self.numbers, may_be_zero: true };
        Line { counts: profiler.counts(&inst, &self.method, &mut self.rng), ..inst.into() }
    }
}
