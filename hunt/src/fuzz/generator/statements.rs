//! The table of statements.

use super::mix::Mix;
use super::writer::Writer;
use fastrand::Rng;
use reprise_bytecode::Type;

/// How often it is drawn before a program's own taste, which programs may have it, and how it is written.
type Statement = (u32, fn(&Mix) -> bool, fn(&mut Writer));

const ALWAYS: fn(&Mix) -> bool = |_| true;
const OBJECTS: fn(&Mix) -> bool = Mix::has_objects;

const STATEMENTS: &[Statement] = &[
    (24, ALWAYS, |writer| writer.binary()),
    (10, ALWAYS, |writer| writer.unary()),
    (6, ALWAYS, |writer| writer.siblings()),
    (4, ALWAYS, |writer| writer.constants()),
    (4, ALWAYS, |writer| writer.select()),
    (3, ALWAYS, |writer| writer.copy()),
    (2, ALWAYS, |writer| writer.rotation()),
    (5, ALWAYS, |writer| writer.any_fresh()),
    (20, |mix| mix.has(Type::V128), |writer| writer.vector()),
    (10, ALWAYS, |writer| writer.accesses()),
    (2, ALWAYS, |writer| writer.narrow_round_trip()),
    (5, ALWAYS, |writer| writer.indexed()),
    (5, ALWAYS, |writer| writer.globals()),
    (4, ALWAYS, |writer| writer.bulk()),
    (12, ALWAYS, |writer| writer.if_else()),
    (4, ALWAYS, |writer| writer.choice()),
    (4, ALWAYS, |writer| writer.switch()),
    (6, ALWAYS, |writer| writer.counted_loop()),
    (3, ALWAYS, |writer| writer.tight_loop()),
    (4, ALWAYS, |writer| writer.array_loop()),
    (3, ALWAYS, |writer| writer.leave_loop()),
    (2, ALWAYS, |writer| writer.sometimes(Writer::ret)),
    (14, ALWAYS, |writer| writer.any_call()),
    (1, ALWAYS, |writer| writer.recursion()),
    (1, ALWAYS, |writer| writer.retarget()),
    (3, |mix| mix.tail_calls, |writer| writer.tail_call()),
    (4, |mix| mix.exceptions, |writer| writer.throw()),
    (7, |mix| mix.exceptions, |writer| writer.try_catch()),
    (2, |mix| mix.traps, |writer| writer.trap()),
    (24, OBJECTS, |writer| writer.allocation()),
    (3, OBJECTS, |writer| writer.crowd()),
    (18, OBJECTS, |writer| writer.link()),
    (12, OBJECTS, |writer| writer.field_accesses()),
    (9, OBJECTS, |writer| writer.element_accesses()),
    (9, OBJECTS, |writer| writer.array_bulk()),
    (4, OBJECTS, |writer| writer.test()),
    (6, OBJECTS, |writer| writer.cast()),
    (2, OBJECTS, |writer| writer.small_integer()),
    (3, OBJECTS, |writer| writer.identity()),
    (4, OBJECTS, |writer| writer.table_access()),
    (14, OBJECTS, |writer| writer.call_or_tail_call()),
    (4, |mix| mix.has_objects() && mix.exceptions, |writer| writer.try_catch()),
    (3, |mix| mix.has_objects() && mix.exceptions, |writer| writer.throw_again()),
    (4, |mix| mix.has_objects() && mix.traps, |writer| writer.object_trap()),
];

/// Lets a program leave out some statements, and favour others.
pub fn draw_taste(mix: &mut Mix, rng: &mut Rng) {
    for (row, &(weight, is_allowed, _)) in STATEMENTS.iter().enumerate() {
        let taste = [0, 1, 1, 1, 1, 4][rng.usize(..6)];
        if is_allowed(mix) {
            mix.statements.extend(std::iter::repeat_n(row, (weight * taste) as usize));
        }
    }
}

impl Writer<'_> {
    pub fn statement(&mut self) {
        self.room -= 1;
        let row = self.rng.choice(&self.mix.statements).copied().unwrap_or(0);
        let (_, _, write) = STATEMENTS[row];
        write(self);
    }

    fn call_or_tail_call(&mut self) {
        if self.mix.tail_calls && self.one_in(2) { self.tail_call() } else { self.any_call() }
    }

    fn any_fresh(&mut self) {
        let ty = self.any_type();
        self.fresh(ty);
    }
}
