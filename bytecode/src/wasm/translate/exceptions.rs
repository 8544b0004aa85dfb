//! Turns `try_table`, and the older `try` and `catch`, into handlers.
//!
//! The `catch` instructions of a `try` follow its body. So an instruction that can throw is emitted without a handler,
//! and waits in a list until there is one. What a `try` does not catch moves to the list of the `try` around it.

use super::state::{Handlers, OpenTry, Translator, Waiting};
use crate::{Catch, Caught, Inst, Operand, Reg, TagId, Throw};
use wasmparser::{BlockType, TryTable};

impl Translator<'_> {
    /// Emits an instruction that can throw.
    pub(super) fn emit_throwing(&mut self, inst: Inst) {
        if let Some(open) = self.tries.last_mut() {
            open.waiting.push(self.code.insts.len());
        }
        self.emit(inst);
    }

    pub(super) fn throw(&mut self, tag_index: u32) {
        let tag = self.spaces.tags[tag_index as usize];
        let args = self.pop_many(self.declared.tags[tag.index()].payload.len());
        self.emit_throw(Some(tag), args);
    }

    pub(super) fn throw_ref(&mut self) {
        let reference = self.pop();
        self.emit_throw(None, vec![reference]);
    }

    /// Throws the exception of an older `catch` again. That `catch` gives a reference only if this asks for one.
    pub(super) fn rethrow(&mut self, depth: u32) {
        let Handlers::Clause { catch: Some(at), .. } = self.frame(depth).handlers else {
            unreachable!("validation allows `rethrow` only in a clause, and this one can be reached");
        };
        if self.catch_at(at).gives == Caught::Nothing {
            let ty = self.spaces.exception_type();
            let reference = self.new_reg(ty);
            self.catch_at(at).gives = Caught::for_type(ty);
            self.catch_at(at).dsts.push(reference);
        }
        let &reference = self.catch_at(at).dsts.last().expect("the reference is the last result");
        self.emit_throw(None, vec![Operand::Reg(reference)]);
    }

    fn catch_at(&mut self, at: usize) -> &mut Catch {
        let Inst::Catch(catch) = &mut self.code.insts[at] else { unreachable!("a clause begins with a `catch`") };
        catch
    }

    fn emit_throw(&mut self, tag: Option<TagId>, args: Vec<Operand>) {
        self.emit_throwing(Inst::Throw(Box::new(Throw { tag, args, handler: None })));
        self.skipping = Some(0);
    }

    pub(super) fn open_try_table(&mut self, table: &TryTable) {
        self.open_try(table.ty, Handlers::Table(table.catches.clone()));
    }

    pub(super) fn open_try(&mut self, ty: BlockType, handlers: Handlers) {
        let (params, results) = self.block_type(ty);
        self.open(params.len(), &results, false);
        self.frame(0).handlers = handlers;
        self.tries.push(OpenTry { frame: self.frames.len() - 1, waiting: Waiting::new() });
    }

    /// Begins a clause of an older `try`.
    pub(super) fn clause(&mut self, tag_index: Option<u32>) {
        let mut waiting = self.take_waiting();
        self.leave_for_label();
        let mut catch = None;
        if !waiting.is_empty() {
            let tag = tag_index.map(|index| self.spaces.tags[index as usize]);
            let payload = tag.map_or(&[][..], |tag| &self.declared.tags[tag.index()].payload);
            let dsts = payload.iter().map(|&ty| self.push_temporary(ty)).collect();
            catch = Some(self.code.insts.len());
            self.emit_catch(&mut waiting, tag, false, dsts);
            self.skipping = None;
        }
        self.frame(0).handlers = Handlers::Clause { catch, waiting };
    }

    /// Ends an older `try` that has no clauses, and gives its exceptions to the frame at `depth` around it.
    pub(super) fn delegate(&mut self, depth: u32) {
        let waiting = self.take_waiting();
        let frame = self.frames.len() - 2 - depth as usize;
        let tries_around = self.tries.partition_point(|open| open.frame <= frame);
        if let Some(open) = self.tries[..tries_around].last_mut() {
            merge(&mut open.waiting, waiting);
        }
        self.end();
    }

    /// Emits what handlers the innermost frame still lacks, just before it ends.
    pub(super) fn finish_handlers(&mut self) {
        let clauses = match &mut self.frame(0).handlers {
            Handlers::None => return,
            Handlers::Table(clauses) => std::mem::take(clauses),
            Handlers::Body | Handlers::Clause { .. } => Vec::new(),
        };
        let mut waiting = self.take_waiting();
        for clause in clauses {
            if waiting.is_empty() {
                break;
            }
            self.leave_for_label();
            self.table_clause(clause, &mut waiting);
        }
        if let Some(open) = self.tries.last_mut() {
            merge(&mut open.waiting, waiting);
        }
    }

    /// A `catch` that writes the registers which a label carries, and a branch to that label.
    fn table_clause(&mut self, clause: wasmparser::Catch, waiting: &mut Waiting) {
        let (tag_index, gives_reference, label) = match clause {
            wasmparser::Catch::One { tag, label } => (Some(tag), false, label),
            wasmparser::Catch::OneRef { tag, label } => (Some(tag), true, label),
            wasmparser::Catch::All { label } => (None, false, label),
            wasmparser::Catch::AllRef { label } => (None, true, label),
        };
        let tag = tag_index.map(|index| self.spaces.tags[index as usize]);
        // A clause counts labels from outside its `try_table`.
        let (target, carried) = self.branch_target(label + 1);
        self.emit_catch(waiting, tag, gives_reference, carried);
        self.emit(Inst::Br { target });
    }

    /// Emits the handler of those that are waiting. It waits in their stead, unless it takes everything.
    fn emit_catch(&mut self, waiting: &mut Waiting, tag: Option<TagId>, gives_reference: bool, dsts: Vec<Reg>) {
        let label = self.new_label();
        self.bind(label);
        for at in waiting.drain(..) {
            self.code.insts[at].set_handler(Some(label));
        }
        if tag.is_some() {
            waiting.push(self.code.insts.len());
        }
        let gives = if gives_reference { Caught::for_type(self.spaces.exception_type()) } else { Caught::Nothing };
        self.emit(Inst::Catch(Box::new(Catch { tag, gives, dsts, handler: None })));
    }

    /// Ends the body or the clause of the innermost frame, which is a `try`. Returns what it has not caught so far.
    fn take_waiting(&mut self) -> Waiting {
        match std::mem::replace(&mut self.frame(0).handlers, Handlers::None) {
            Handlers::Table(_) | Handlers::Body => self.tries.pop().expect("its body is open").waiting,
            Handlers::Clause { waiting, .. } => waiting,
            Handlers::None => unreachable!("validation allows this only in a `try`"),
        }
    }
}

/// Adds the shorter list to the longer, so that deep nesting does not copy one list again and again.
fn merge(into: &mut Waiting, mut other: Waiting) {
    if other.len() > into.len() {
        std::mem::swap(into, &mut other);
    }
    into.append(&mut other);
}
