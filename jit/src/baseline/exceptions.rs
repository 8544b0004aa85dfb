//! The templates for exceptions. The runtime throws and catches them; a body only says where each call's handler is.
//!
//! When an exception lands, the preserved registers and the slots are as they were at the call. No value that the
//! handler needs is in a volatile register, since it is live across that call.

use super::emitter::{Emitter, transfer};
use crate::body::LandingPad;
use reprise_abi::{ANY_TAG, Helper};
use reprise_bytecode::{Catch, Caught, Throw};

impl Emitter<'_> {
    pub fn throw(&mut self, throw: &Throw) {
        let words = self.words(&throw.args);
        let return_offset = match throw.tag {
            Some(tag) => {
                self.write_words(transfer(0), &words);
                self.call_helper(Helper::Throw, &[self.request.tag_number(tag).into()])
            }
            None => {
                let form = Caught::for_type(self.code.type_of(throw.args[0]));
                self.call_helper(Helper::ThrowRef, &[words[0], (form as u32).into()])
            }
        };
        self.add_landing_pad(return_offset);
    }

    pub fn catch(&mut self, catch: &Catch) {
        let tag = catch.tag.map_or(ANY_TAG, |tag| self.request.tag_number(tag));
        let return_offset = self.call_helper(Helper::Catch, &[tag.into(), (catch.gives as u32).into()]);
        self.take_results(return_offset, &catch.dsts);
    }

    /// Returns whether the instruction has a handler, and so needs one.
    pub fn add_landing_pad(&mut self, return_offset: u32) -> bool {
        let has_handler = self.code.insts[self.bci.index()].handler().is_some();
        if has_handler {
            self.handled_calls.push((self.bci, return_offset));
        }
        has_handler
    }

    /// To the profile, the way to a handler is a branch that is taken.
    pub fn landing_pads(&mut self) {
        for (bci, return_offset) in std::mem::take(&mut self.handled_calls) {
            self.locate(bci);
            self.body.landing_pads.push(LandingPad { return_offset, offset: self.asm.offset() });
            self.asm.land();
            self.take_edge(0, self.code.insts[bci.index()].targets()[0]);
        }
    }
}
