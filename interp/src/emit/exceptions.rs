//! Emits `throw` and `catch`, which are calls of the runtime.
//!
//! Nothing in threaded code leads to a handler. When the runtime finds one in an interpreted frame, it counts the
//! edge and has the frame go on there.

use super::{Emitter, constant};
use crate::uops::Count;
use reprise_abi::{ANY_TAG, Helper};
use reprise_bytecode::{Catch, Caught, Throw};

impl Emitter<'_> {
    pub(super) fn throw(&mut self, throw: &Throw) {
        let Some(tag) = throw.tag else {
            let form = Caught::for_type(self.bytecode.type_of(throw.args[0]));
            return self.call_helper(Helper::ThrowRef, &[throw.args[0], constant(form as u32)]);
        };
        self.transfer_from(0, &throw.args);
        self.call_helper(Helper::Throw, &[constant(tag.0)]);
    }

    pub(super) fn catch(&mut self, catch: &Catch) {
        let tag = catch.tag.map_or(ANY_TAG, |tag| tag.0);
        self.call_helper(Helper::Catch, &[constant(tag), constant(catch.gives as u32)]);
        self.take_results(&catch.dsts);
        if catch.handler.is_some() {
            self.count_no_exception();
        }
    }

    /// An instruction with a handler is a branch to the profile. This counts the way on which it is not taken.
    pub(super) fn count_no_exception(&mut self) {
        let counter = self.counter(self.layout.first(self.bci) + 1);
        self.code.push(Count { counter });
    }
}
