//! A program's `main`: it calls every method in each round, and prints a hash of all that came of it.

use super::census;
use super::layout::{globals, stem};
use super::mix::Mix;
use super::writer::{Family, Writer, emit};
use fastrand::Rng;
use reprise_bytecode::{Signature, Type};

/// The global that bounds the work of one call from `main`. The rest of the program declares it.
pub const FUEL: &str = "fuel";

const ROUNDS_OF_AN_ELDER: u32 = 13;

pub struct Driver<'a> {
    pub mix: &'a Mix,
    pub families: &'a [Family],
    /// These go into the hash, and so do the first bytes of the memory.
    pub globals: Vec<(String, Type)>,
    pub memory_bytes: u32,
    /// What each call starts with.
    pub fuel: u32,
}

impl Driver<'_> {
    /// `main`, with the globals that it needs.
    pub fn text(&self, rng: &mut Rng) -> String {
        let signature = Signature::default();
        let mut main = Writer::new(self.mix, self.families, "main", &signature, u64::MAX, rng.fork());
        let round = main.round();
        if self.mix.has_statements {
            main.populate();
        }
        main.place("next_round");
        emit!(main, "global.set round, {round}");
        if self.mix.has_statements {
            main.renew_elders();
        }
        for family in self.families {
            emit!(main, "global.set {FUEL}, {}", self.fuel);
            main.vary(&family.signature.params);
            main.call_from_main(family);
        }
        self.observe_state(&mut main);
        main.publish();
        emit!(main, "call print_i64(w)");
        emit!(main, "{round} = add {round}, 1");
        emit!(main, "c = lt {round}, {}", self.mix.rounds);
        emit!(main, "br_if c, next_round");
        let census = if self.mix.has_objects() { census::text(self.mix, rng) } else { String::new() };
        format!("global round: i32\nglobal hash: i64\n{}{census}", main.finish())
    }

    /// Once, just before a trap may end the run.
    fn observe_state(&self, main: &mut Writer) {
        emit!(main, "c = eq round, {}", self.mix.first_trapping_round() - 1);
        emit!(main, "br_unless c, observed");
        main.observe_registers();
        let mut roots = main.values();
        roots.retain(|(_, ty)| ty.is_traced());
        for &(ref name, ty) in &self.globals {
            let value = main.temporary(ty);
            emit!(main, "{value} = global.get {name}");
            if ty.is_traced() && self.mix.has_objects() {
                roots.push((value, ty));
            } else {
                main.observe(&value, ty);
            }
        }
        if self.mix.has_objects() {
            main.take_census(&roots);
        }
        if self.memory_bytes > 0 {
            emit!(main, "k = {}", self.memory_bytes);
            main.place("next_word");
            emit!(main, "k = sub k, 8");
            emit!(main, "w = load.i64 [k]");
            main.observe("w", Type::I64);
            emit!(main, "br_if k, next_word");
        }
        main.place("observed");
    }
}

impl Writer<'_> {
    /// Gives the globals their first objects.
    fn populate(&mut self) {
        for class in self.mix.classes() {
            self.renew_elder(class);
        }
        for &ty in &self.mix.references {
            for global in globals(ty) {
                emit!(self, "global.set {global}, {}", self.fresh_reference(ty));
            }
        }
    }

    /// Now and then an old object is dropped. No other method makes large arrays, so there are only a few.
    fn renew_elders(&mut self) {
        for class in self.mix.classes() {
            if self.mix.large.contains(&class) || self.one_in(3) {
                let past = self.label();
                emit!(self, "c = remu round, {ROUNDS_OF_AN_ELDER}");
                emit!(self, "c = eq c, {}", self.rng.u32(..ROUNDS_OF_AN_ELDER));
                emit!(self, "br_unless c, {past}");
                self.renew_elder(class);
                self.place(&past);
            }
        }
    }

    /// Gives new values to some of the registers that the arguments will come from.
    fn vary(&mut self, types: &[Type]) {
        for &ty in types {
            if self.mix.has_statements {
                self.fresh(ty);
            } else if ty == Type::I64 && self.one_in(2) {
                emit!(self, "{} = sum", self.reg(ty));
            } else {
                let dst = self.reg(ty);
                let other = self.special(&format!("a_{}", stem(ty)), ty, String::new());
                emit!(self, "{other} = {}", self.literal(ty));
                emit!(self, "c = {} round, {}", self.pick(&["gt", "and", "remu"]), self.late_round());
                emit!(self, "{dst} = select c, {other}, {dst}");
            }
        }
    }

    /// `main` catches all that a method throws, but perhaps not in the last round.
    fn call_from_main(&mut self, family: &Family) {
        if !self.mix.exceptions {
            return self.call(family);
        }
        let failed = self.label();
        let end = self.label();
        self.handler = Some(failed.clone());
        self.call(family);
        self.handler = None;
        emit!(self, "br {end}");
        self.place(&failed);
        emit!(self, "exception = catch_all_ref");
        emit!(self, "sum = add sum, 1");
        if self.mix.traps && self.one_in(4) {
            emit!(self, "c = eq round, {}", self.mix.rounds - 1);
            emit!(self, "br_unless c, {end}");
            emit!(self, "throw_ref exception");
        }
        self.place(&end);
    }
}
