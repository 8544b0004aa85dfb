//! The statements that leave a method other than by `ret`: exceptions with their handlers, and tail calls.

use crate::generator::{Statement, Writer, commas, emit};
use reprise_bytecode::Type::{self, F32, F64, I32, I64, V128};
use std::fmt::Write;

/// The last payload is longer than there are registers for arguments.
const PAYLOADS: [&[Type]; 4] = [&[], &[I32], &[V128, I32], &[F64, I64, I32, F32, V128, I64, I32, F64]];

pub fn tags() -> String {
    let declarations = PAYLOADS.iter().enumerate().map(|(tag, types)| format!("tag E{tag}({})\n", commas(*types)));
    declarations.collect()
}

impl Writer<'_> {
    /// The end of an instruction that can throw.
    pub fn to_handler(&self, keyword: &str) -> String {
        self.handler.as_ref().map_or(String::new(), |label| format!(" {keyword} {label}"))
    }

    /// Throws under a condition.
    pub fn throw(&mut self) {
        let past = self.label();
        let tag = self.rng.usize(..PAYLOADS.len());
        self.condition();
        emit!(self, "br_unless c, {past}");
        emit!(self, "throw E{tag}({}){}", self.operands(PAYLOADS[tag]), self.to_handler("catch"));
        emit!(self, "{past}:");
    }

    /// Runs `recovery` if `body` throws a certain tag, and then perhaps throws that exception again.
    pub fn try_catch(&mut self, body: &[Statement], recovery: &[Statement]) {
        let first = self.label();
        let second = self.label();
        let end = self.label();
        let tag = self.rng.usize(..PAYLOADS.len());
        let throws_again = self.rng.u8(..3) == 0;
        let catches_the_rest = self.rng.bool();
        let mut dsts: Vec<String> = PAYLOADS[tag].iter().map(|&ty| self.reg(ty)).collect();

        let outer = self.handler.replace(first.clone());
        // Most blocks neither call nor throw.
        let callee = self.rng.choice(self.callees.clone());
        self.block(body);
        match callee {
            Some(callee) => self.call(callee),
            None => self.throw(),
        }
        self.handler = outer;
        emit!(self, "br {end}");

        let mut mnemonic = "catch";
        if throws_again {
            mnemonic = "catch_ref";
            dsts.push(format!("e_{first}"));
        }
        let assignment = if dsts.is_empty() { String::new() } else { format!("{} = ", commas(&dsts)) };
        let otherwise = if catches_the_rest { format!(" else {second}") } else { self.to_handler("else") };
        emit!(self, "{first}: {assignment}{mnemonic} E{tag}{otherwise}");
        self.block(recovery);
        if throws_again {
            emit!(self, "throw_ref e_{first}{}", self.to_handler("catch"));
        }
        if catches_the_rest {
            emit!(self, "br {end}");
            emit!(self, "{second}: catch_all");
        }
        emit!(self, "{end}:");
    }

    /// `main` catches all that a method throws, but in the last round.
    pub fn call_from_main(&mut self, callee: usize) {
        let failed = self.label();
        let end = self.label();
        self.handler = Some(failed.clone());
        self.call(callee);
        self.handler = None;
        emit!(self, "br {end}");
        emit!(self, "{failed}: exception = catch_all_ref");
        emit!(self, "i32_2 = add i32_2, 1");
        if self.rng.u8(..4) == 0 {
            emit!(self, "c = eq round, 44");
            emit!(self, "br_unless c, {end}");
            emit!(self, "throw_ref exception");
        }
        emit!(self, "{end}:");
    }

    /// Under a condition, hands over to a later method with the same results, or else to this method's twin.
    pub fn tail_call(&mut self) {
        let methods = &self.program.0;
        let own = self.callees.start - 1;
        let later = self.callees.clone().find(|&callee| methods[callee].results == self.results);
        let callee = later.unwrap_or(own);
        let args = self.operands(&methods[callee].params);
        let past = self.label();
        self.condition();
        emit!(self, "br_unless c, {past}");
        match (later, self.rng.bool()) {
            (Some(_), true) => emit!(self, "return_call m{callee}({args})"),
            (Some(_), false) => {
                self.condition();
                emit!(self, "return_call_indirect t{callee}[c]({args}) as T{callee}");
            }
            (None, true) => emit!(self, "return_call twin{own}({args})"),
            (None, false) => emit!(self, "return_call_indirect t{own}[1]({args}) as T{own}"),
        }
        emit!(self, "{past}:");
    }
}
