//! Edits for a case that has no entry and is only compiled. What its code computes does not matter then, and a trial is
//! cheap.

use super::search::Search;
use crate::edit::OnlyBody;
use anyhow::Result;
use reprise_bytecode::MethodId;

/// In a method up to this size every run of lines is tried for deletion, wherever it starts.
const SMALL: usize = 32;

impl Search<'_> {
    /// The one body, if the case is only compiled.
    pub fn only_compiled(&self) -> Option<OnlyBody> {
        if self.best.entry.is_none() { self.best.setup.body } else { None }
    }

    /// An inlinee may be all that is needed, or only its call may be.
    pub fn simplify_request(&mut self) -> Result<()> {
        for id in self.best.method_ids() {
            let Some(body) = self.only_compiled() else { break };
            if id == body.method {
                continue;
            }
            let is_enough = self.attempt(|case| {
                case.method_mut(body.method).empty();
                case.setup.body = Some(OnlyBody { method: id, by_osr: false, ..body });
            })?;
            if !is_enough && self.best.method(id).lines.len() > 1 {
                self.attempt(|case| case.make_import(id))?;
            }
        }
        Ok(())
    }

    /// A test can run a stub, where it may not be able to link an import.
    pub fn drop_imports(&mut self) -> Result<()> {
        if self.only_compiled().is_none() {
            return Ok(());
        }
        self.attempt_in_chunks(self.best.methods.len(), |case, chunk| {
            for id in chunk.map(MethodId::new) {
                case.declarations.methods[id.index()].import = None;
                case.method_mut(id);
            }
        })
    }

    pub fn delete_runs(&mut self, id: MethodId) -> Result<()> {
        let length = self.best.method(id).lines.len();
        if length > SMALL || self.only_compiled().is_none() {
            return Ok(());
        }
        for start in 0..length {
            for end in (start + 2..=length).rev() {
                self.attempt_in(id, |method| method.delete(start..end))?;
            }
        }
        Ok(())
    }
}
