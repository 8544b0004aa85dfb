//! The statements that leave a method other than by `ret`: exceptions with their handlers, and tail calls.

use super::mix::Mix;
use super::writer::{Writer, commas, emit};
use fastrand::Rng;
use reprise_bytecode::Type::{self, F32, F64, I32, I64, V128};
use reprise_bytecode::{RefType, Tag};

/// The last payload is longer than there are registers for arguments.
const PAYLOADS: [&[Type]; 3] = [&[], &[V128, I32], &[F64, I64, I32, F32, V128, I64, I32, I32, I64, I64, F64]];

const EXCEPTION: Type = Type::Ref(RefType::Exn);

/// In a program with objects, the payloads have references among their numbers.
pub fn draw_tags(mix: &mut Mix, rng: &mut Rng) {
    for (index, numbers) in PAYLOADS.iter().enumerate() {
        let mut payload: Vec<Type> = numbers.iter().copied().filter(|&ty| mix.has(ty)).collect();
        if mix.has_objects() {
            for _ in 0..rng.usize(index..=index + 1) {
                payload.insert(rng.usize(..=payload.len()), mix.draw_reference(rng));
            }
        }
        mix.declared.tags.push(Tag { name: format!("E{index}"), payload });
    }
}

pub fn tags(mix: &Mix) -> String {
    mix.declared.tags.iter().map(|tag| format!("tag {}({})\n", tag.name, commas(&tag.payload))).collect()
}

impl<'a> Writer<'a> {
    fn any_tag(&mut self) -> &'a Tag {
        &self.mix.declared.tags[self.rng.usize(..PAYLOADS.len())]
    }

    /// The end of an instruction that can throw.
    pub fn to_handler(&self, keyword: &str) -> String {
        self.handler.as_ref().map_or(String::new(), |label| format!(" {keyword} {label}"))
    }

    pub fn throw(&mut self) {
        let Tag { name, payload } = self.any_tag();
        self.sometimes(|this| {
            this.publish();
            emit!(this, "throw {name}({}){}", this.operands(payload), this.to_handler("catch"));
        });
    }

    /// Throws one, and catches it at once.
    pub fn new_exception(&mut self, dst: &str) {
        let Tag { name, payload } = self.any_tag();
        let handler = self.label();
        let caught = self.temporary(EXCEPTION);
        emit!(self, "throw {name}({}) catch {handler}", self.operands(payload));
        self.place(&handler);
        emit!(self, "{caught} = catch_all_ref");
        emit!(self, "{dst} = {caught}");
    }

    /// Throws an exception that was caught who knows when.
    pub fn throw_again(&mut self) {
        let exception = self.reg(EXCEPTION);
        self.sometimes(|this| {
            this.if_null(&exception, |this| this.new_exception(&exception));
            this.publish();
            emit!(this, "throw_ref {exception}{}", this.to_handler("catch"));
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

        let tag = self.any_tag();
        let throws_again = self.one_in(3);
        let keeps_it = self.mix.has_objects() && self.one_in(2);
        let catches_the_rest = !self.one_in(3);
        let mut dsts = self.destinations(&tag.payload);
        let ty = if self.mix.has_objects() { EXCEPTION } else { I32 };
        let exception = self.temporary(ty);
        if throws_again || keeps_it {
            dsts.push((exception.clone(), ty));
        }
        let mnemonic = if throws_again || keeps_it { "catch_ref" } else { "catch" };
        let otherwise = if catches_the_rest { format!(" else {second}") } else { self.to_handler("else") };
        self.place(&first);
        self.assign_all(dsts, &format!("{mnemonic} {}{otherwise}", tag.name));
        if keeps_it {
            self.assign(EXCEPTION, &exception);
        }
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
        let declared = &self.mix.declared;
        match self.family(|family| declared.all_fit(&family.signature.results, &signature.results)) {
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
