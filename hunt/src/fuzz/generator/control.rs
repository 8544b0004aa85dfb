//! Blocks of statements, and the branches and loops around them.

use super::writer::{OpenLoop, Writer, commas, emit};
use reprise_bytecode::Type;

/// About what one trip round a loop costs, before its body is known.
const TRIP_COST: u64 = 20;

impl Writer<'_> {
    /// All of a method, with about so many statements.
    pub fn body(&mut self, statements: usize) {
        self.room = statements;
        while self.room > 0 {
            self.statement();
        }
        self.observe_registers();
        self.ret();
    }

    /// At most so many statements.
    pub fn block(&mut self, most: usize) {
        for _ in 0..self.rng.usize(1..=most) {
            if self.room > 0 {
                self.statement();
            }
        }
    }

    /// A block that is never empty, so that it matters whether it runs.
    pub fn marked_block(&mut self, most: usize) {
        emit!(self, "sum = add sum, {}", self.rng.u16(1..));
        self.block(most);
    }

    pub fn ret(&mut self) {
        self.publish();
        emit!(self, "ret {}", self.operands(&self.signature.results));
    }

    /// A round by which most methods have a body.
    pub fn late_round(&mut self) -> u32 {
        self.rng.u32(self.mix.rounds / 3..self.mix.first_trapping_round())
    }

    /// An `i32` to test. Half of them keep one value for long, and then break what was speculated.
    pub fn condition(&mut self) -> String {
        match self.rng.u8(..16) {
            0 => return self.constant(Type::I32),
            1 => return self.reg(Type::I32),
            2 => emit!(self, "c = and {}, 1", self.reg(Type::I32)),
            3 => {
                let ty = self.integer_type();
                emit!(self, "c = eqz {}", self.reg(ty));
            }
            4 => {
                // This one lives on after the branch.
                let kept = self.reg(Type::I32);
                emit!(self, "{kept} = {}", self.comparison());
                return kept;
            }
            5 | 6 if self.mix.has_objects() => emit!(self, "c = {}", self.reference_test()),
            5..9 => emit!(self, "c = {}", self.comparison()),
            9 => emit!(self, "c = and {}, {}", self.clock(), self.pick(&[1, 3, 7, 31])),
            10 => emit!(self, "c = eq {}, {}", self.clock(), self.rng.u8(1..40)),
            _ => emit!(self, "c = {} {}, {}", self.pick(&["gt", "gt", "eq", "lt"]), self.round(), self.late_round()),
        }
        "c".into()
    }

    /// Does it under a condition.
    pub fn sometimes(&mut self, write: impl FnOnce(&mut Self)) {
        let past = self.label();
        emit!(self, "br_unless {}, {past}", self.condition());
        write(self);
        self.place(&past);
    }

    pub fn if_else(&mut self) {
        let other = self.label();
        emit!(self, "{} {}, {other}", self.pick(&["br_if", "br_unless"]), self.condition());
        self.marked_block(4);
        if self.one_in(2) {
            return self.place(&other);
        }
        let end = self.label();
        emit!(self, "br {end}");
        self.place(&other);
        self.marked_block(4);
        self.place(&end);
    }

    /// One operation, or values that change places.
    fn short_block(&mut self) {
        match self.rng.u8(..8) {
            0 => self.rotation(),
            1 => self.copy(),
            2 => self.indexed(),
            3 => self.one_store(),
            4 if self.mix.has_objects() => self.allocation(),
            5 if self.mix.has_objects() => self.link(),
            _ => self.binary(),
        }
    }

    /// A branch that goes both ways, and has little on each side.
    pub fn choice(&mut self) {
        let other = self.label();
        let end = self.label();
        emit!(self, "c = {}", self.comparison());
        emit!(self, "{} c, {other}", self.pick(&["br_if", "br_unless"]));
        self.short_block();
        emit!(self, "br {end}");
        self.place(&other);
        if self.one_in(2) {
            self.short_block();
        }
        self.place(&end);
    }

    /// A loop of one block, as a C compiler leaves it: it counts up, and tests after the increment.
    pub fn tight_loop(&mut self) {
        let wanted = self.rng.u64(2..40);
        let trips = if self.can_afford(wanted * TRIP_COST / 2) { wanted } else { 2 };
        let ty = self.integer_type();
        let stride = self.pick(&[1, 1, 4]);
        let counter = self.special(&format!("index_{ty}"), ty, String::new());
        let header = self.label();
        emit!(self, "{counter} = 0");
        self.place(&header);
        self.trips *= trips;
        self.short_block();
        let total = self.reg(ty);
        emit!(self, "{total} = add {total}, {counter}");
        emit!(self, "{counter} = add {counter}, {stride}");
        let (test, branch) = self.pick(&[("ne", "br_if"), ("ne", "br_if"), ("eq", "br_unless"), ("ltu", "br_if")]);
        emit!(self, "c = {test} {counter}, {}", trips * stride);
        emit!(self, "{branch} c, {header}");
        self.trips /= trips;
        self.assigned(total, ty);
    }

    /// Cases may share a label, and may fall into the next.
    pub fn switch(&mut self) {
        let cases: Vec<String> = (0..self.rng.u8(1..=5)).map(|_| self.label()).collect();
        let end = self.label();
        let mut targets = cases.clone();
        for _ in 0..self.rng.u8(..3) {
            targets.push(self.pick(&cases));
        }
        targets.push(end.clone());
        self.rng.shuffle(&mut targets);

        match self.rng.u8(..6) {
            0 => emit!(self, "c = {}", self.operand(Type::I32)),
            1 => emit!(self, "c = and {}, 7", self.reg(Type::I32)),
            2 => emit!(self, "c = remu {}, {}", self.clock(), self.rng.u8(1..9)),
            _ => emit!(self, "c = divu {}, {}", self.round(), self.rng.u8(4..25)),
        }
        emit!(self, "br_table c, {}", commas(&targets));
        for case in &cases {
            self.place(case);
            self.marked_block(2);
            if !self.one_in(4) {
                emit!(self, "br {end}");
            }
        }
        self.place(&end);
    }

    /// A long one is entered by OSR, and its guards may fail on the way round.
    pub fn counted_loop(&mut self) {
        let wanted = if self.one_in(3) { self.rng.u64(10..80) } else { self.rng.u64(1..6) };
        let trips = if self.can_afford(wanted * TRIP_COST) { wanted } else { 1 };
        let header = self.label();
        let open = OpenLoop {
            counter: self.special(&format!("n_{header}"), Type::I32, String::new()),
            next: self.label(),
            end: self.label(),
        };
        let OpenLoop { counter, next, end } = open.clone();
        if self.one_in(4) {
            emit!(self, "{counter} = gt {}, {}", self.round(), self.late_round());
            emit!(self, "{counter} = select {counter}, {trips}, 1");
        } else {
            emit!(self, "{counter} = {trips}");
        }
        if self.one_in(6) {
            // A second way in, so that the loop has no one header.
            emit!(self, "br_if {}, {next}", self.condition());
        }

        self.place(&header);
        self.loops.push(open);
        self.trips *= trips;
        self.marked_block(6);
        self.place(&next);
        emit!(self, "{counter} = sub {counter}, 1");
        match self.rng.u8(..5) {
            0 => emit!(self, "br_table {counter}, {end}, {header}"),
            1 => {
                emit!(self, "c = le {counter}, 0");
                emit!(self, "br_if c, {end}");
                emit!(self, "br {header}");
            }
            _ => emit!(self, "br_if {counter}, {header}"),
        }
        self.trips /= trips;
        self.loops.pop();
        self.place(&end);
    }

    /// A `break` or a `continue`, perhaps of an outer loop.
    pub fn leave_loop(&mut self) {
        let Some(OpenLoop { next, end, .. }) = self.rng.choice(&self.loops).cloned() else { return };
        emit!(self, "br_if {}, {}", self.condition(), self.pick(&[next, end]));
    }
}
