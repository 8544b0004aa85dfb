//! Where an exception goes within one method.
//!
//! An instruction that can throw may name a *handler*, which is a `catch` further down. A `catch` takes the
//! exceptions that have its tag, and passes the others on to a handler of its own, or else out of the method.
//!
//! ```text
//!         n = call parse(text) catch bad_digit    --.
//!         ret n                                     |
//!     bad_digit:                                 <--'
//!         place = catch BadDigit else other       --.   every other tag
//!         ret place                                 |
//!     other:                                     <--'
//!         catch_all
//!         ret -1
//! ```

use crate::{Bci, Catch, Code, Inst, TagId};

impl Code {
    /// The `catch` of verified code that takes an exception with this tag, if it comes out of the instruction at `bci`.
    pub fn catch_for(&self, bci: Bci, tag: TagId) -> Option<&Catch> {
        let mut next = self.insts[bci.index()].handler();
        while let Some(handler) = next {
            let Inst::Catch(catch) = &self.insts[handler.index()] else { unreachable!("a handler is a `catch`") };
            if catch.tag.is_none_or(|taken| taken == tag) {
                return Some(catch);
            }
            next = catch.handler;
        }
        None
    }
}

/// Checks that a `catch` runs just when an exception is in flight, and that handlers form no circle.
/// All targets are in range. An error comes with the instruction at fault.
pub(crate) fn check(insts: &[Inst]) -> Result<(), (usize, &'static str)> {
    let is_catch = |bci: usize| matches!(insts.get(bci), Some(Inst::Catch(_)));
    for (bci, inst) in insts.iter().enumerate() {
        if is_catch(bci) && bci == 0 {
            return Err((bci, "a method cannot begin with a `catch`"));
        }
        if is_catch(bci) && insts[bci - 1].falls_through() {
            return Err((bci, "only an exception may lead to a `catch`, but the instruction above runs into it"));
        }
        for &target in inst.targets() {
            let is_handler = inst.handler().is_some();
            if !is_handler && is_catch(target.index()) {
                return Err((bci, "only an exception may lead to a `catch`, but this branches to one"));
            }
            if is_handler && target.index() <= bci {
                return Err((bci, "a handler must stand below the instructions that name it"));
            }
            if is_handler && !is_catch(target.index()) {
                return Err((bci, "a handler must begin with `catch`, `catch_ref`, `catch_all` or `catch_all_ref`"));
            }
        }
    }
    Ok(())
}
