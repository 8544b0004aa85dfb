//! The statements that leave a method other than by `ret`: exceptions with their handlers, and tail calls.

use super::mix::Mix;
use super::writer::{Writer, commas, emit};
use reprise_bytecode::Type::{self, F32, F64, I32, I64, V128};

/// The last payload is longer than there are registers for arguments.
const PAYLOADS: [&[Type]; 3] = [&[], &[V128, I32], &[F64, I64, I32, F32, V128, I64, I32, I32, I64, I64, F64]];

fn payload(mix: &Mix, tag: usize) -> Vec<Type> {
    PAYLOADS[tag].iter().copied().filter(|&ty| mix.has(ty)).collect()
}

pub fn tags(mix: &Mix) -> String {
    (0..PAYLOADS.len()).map(|tag| format!("tag E{tag}({})\n", commas(payload(mix, tag)))).collect()
}

impl Writer<'_> {
    /// The end of an instruction that can throw.
    pub fn to_handler(&self, keyword: &str) -> String {
        self.handler.as_ref().map_or(String::new(), |label| format!(" {keyword} {label}"))
    }

    pub fn throw(&mut self) {
        let tag = self.rng.usize(..PAYLOADS.len());
        self.sometimes(|this| {
            this.publish();
            emit!(this, "throw E{tag}({}){}", this.operands(&payload(this.mix, tag)), this.to_handler("catch"));
        });
    }

    /// Recovers from one tag, and then perhaps throws that exception again.
    pub fn try_catch(&mut self) {
        let first = self.label();
        let second = self.label();
        let end = self.label();
        let outer = self.handler.replace(first.clone());
        self.block(3);
        // Most blocks neither call nor throw.
        match self.family(|_| true) {
            Some(family) => self.call(family),
            None => self.throw(),
        }
        self.handler = outer;
        emit!(self, "br {end}");

        let tag = self.rng.usize(..PAYLOADS.len());
        let throws_again = self.one_in(3);
        let catches_the_rest = !self.one_in(3);
        let mut dsts = self.destinations(&payload(self.mix, tag));
        let exception = format!("e_{first}");
        if throws_again {
            dsts.push((exception.clone(), I32));
        }
        let mnemonic = if throws_again { "catch_ref" } else { "catch" };
        let otherwise = if catches_the_rest { format!(" else {second}") } else { self.to_handler("else") };
        self.place(&first);
        self.assign_all(dsts, &format!("{mnemonic} E{tag}{otherwise}"));
        self.marked_block(2);
        if throws_again {
            emit!(self, "throw_ref {exception}{}", self.to_handler("catch"));
        }
        if catches_the_rest {
            emit!(self, "br {end}");
            self.place(&second);
            emit!(self, "catch_all");
            self.marked_block(1);
        }
        self.place(&end);
    }

    /// Hands over to a method with the same results, or else to this one.
    pub fn tail_call(&mut self) {
        let signature = self.signature;
        match self.family(|family| family.signature.results == signature.results) {
            Some(family) => self.sometimes(|this| {
                this.publish();
                emit!(this, "return_call{}", this.callee(family));
            }),
            None => self.with_fuel(|this| {
                this.publish();
                let args = this.operands(&signature.params);
                emit!(this, "return_call {}({args})", this.name);
            }),
        }
    }
}
