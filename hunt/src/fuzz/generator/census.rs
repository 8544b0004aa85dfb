//! The methods that hash all the objects which a program can still reach, so that a lost or a stale one shows.
//!
//! `meet` gives each object a number, in the order in which they are met. So the hash tells one object from two equal
//! ones, and depends on no address. `census` looks into the objects in that order, and meets what they refer to.
//!
//! ```text
//!     met   | looked into | not yet | null ...
//!                         ^ next    ^ met_count
//! ```

use super::mix::Mix;
use super::writer::{Writer, commas, emit};
use fastrand::Rng;
use reprise_bytecode::{ClassId, RefType, Signature, Type};

/// To meet an object takes a search among all the others, so the census ends at this many.
const MOST_OBJECTS: u32 = 1000;

/// Exceptions cannot be compared, so each is opened whenever it is met. Of those within others, only so many are.
const EXCEPTION_DEPTH: u32 = 2;

/// The methods, with what they need.
pub fn text(mix: &Mix, rng: &mut Rng) -> String {
    let mut text =
        String::from("array Met(ref eq)\nglobal met: ref Met\nglobal met_count: i32\nglobal met_last: i32\n");
    let signature = Signature::new(&[Type::Ref(RefType::Any), Type::I32], &[Type::I64]);
    let mut meet = Writer::new(mix, &[], "meet", &signature, u64::MAX, rng.fork());
    meet.meet_body("any_0", "i32_0");
    text += &meet.finish();

    let signature = Signature::new(&[], &[Type::I64]);
    let mut census = Writer::new(mix, &[], "census", &signature, u64::MAX, rng.fork());
    census.census_body();
    text + &census.finish()
}

impl Writer<'_> {
    /// Mixes these values into `sum`, with all that they and the tables lead to. A program does it once.
    pub fn take_census(&mut self, roots: &[(String, Type)]) {
        emit!(self, "all = array.new Met, null, {MOST_OBJECTS}");
        emit!(self, "global.set met, all");
        for (name, ty) in roots {
            self.count(name, *ty);
        }
        emit!(self, "w = call census()");
        self.observe("w", Type::I64);
    }

    fn count(&mut self, name: &str, ty: Type) {
        self.count_at_depth(name, ty, &EXCEPTION_DEPTH.to_string());
    }

    fn count_at_depth(&mut self, name: &str, ty: Type, depth: &str) {
        if ty.is_traced() {
            emit!(self, "w = call meet({name}, {depth})");
            self.observe("w", Type::I64);
        } else {
            self.observe(name, ty);
        }
    }

    /// An array often has the same object many times, so the search begins where the last one ended.
    fn meet_body(&mut self, reference: &str, depth: &str) {
        self.text += &format!(
            "    c = ref.test eq, {reference}
                 br_unless c, incomparable
                 object = ref.cast eq, {reference}
                 all = global.get met
                 k = global.get met_last
                 other = array.get Met, all, k
                 c = ref.eq object, other
                 br_if c, found
                 c = ref.test i31, object
                 br_if c, small
                 count = global.get met_count
                 k = count
             search:
                 br_unless k, new
                 k = sub k, 1
                 other = array.get Met, all, k
                 c = ref.eq object, other
                 br_unless c, search
             found:
                 global.set met_last, k
                 w = to_u64 k
                 ret w
             new:
                 c = eq count, {MOST_OBJECTS}
                 br_if c, nothing
                 array.set Met, all, count, object
                 k = add count, 1
                 global.set met_count, k
                 k = count
                 br found
             small:
                 number = ref.cast i31, object
                 k = i31.get number
                 w = to_u64 k
                 ret w
             nothing:
                 ret -1
             incomparable:
                 c = ref.test exn, {reference}
                 br_unless c, nothing
                 br_unless {depth}, nothing\n"
        );
        emit!(self, "{depth} = sub {depth}, 1");
        self.open_exception(reference, depth);
    }

    fn open_exception(&mut self, reference: &str, depth: &str) {
        let mut handler = self.label();
        emit!(self, "exception = ref.cast exn, {reference}");
        emit!(self, "throw_ref exception catch {handler}");
        for (number, tag) in self.mix.declared.tags.iter().enumerate() {
            self.place(&handler);
            handler = self.label();
            let payload: Vec<String> = tag.payload.iter().map(|&ty| self.temporary(ty)).collect();
            let equals = if payload.is_empty() { "" } else { " = " };
            emit!(self, "{}{equals}catch {} else {handler}", commas(&payload), tag.name);
            emit!(self, "sum = {number}");
            for (name, &ty) in payload.iter().zip(&tag.payload) {
                self.count_at_depth(name, ty, depth);
            }
            emit!(self, "ret sum");
        }
        self.place(&handler);
        emit!(self, "catch_all");
        emit!(self, "ret -2");
    }

    fn census_body(&mut self) {
        for table in &self.mix.declared.tables {
            if table.entries.ty().is_traced() {
                emit!(self, "index = table.size {}", table.name);
                self.count_each(table.entries.ty(), &format!("table.get {}, index", table.name));
            }
        }
        emit!(self, "all = global.get met");
        emit!(self, "next: i32 = 0");
        self.place("next_object");
        emit!(self, "k = global.get met_count");
        emit!(self, "c = eq next, k");
        emit!(self, "br_if c, done");
        emit!(self, "object = array.get Met, all, next");
        emit!(self, "next = add next, 1");
        // A class comes after its supertype, so the last that fits is the object's own.
        for class in self.mix.classes().into_iter().rev() {
            let other = self.label();
            emit!(self, "c = ref.test {}, object", self.class(class).name);
            emit!(self, "br_unless c, {other}");
            self.count_parts(class);
            emit!(self, "br next_object");
            self.place(&other);
        }
        emit!(self, "unreachable");
        self.place("done");
        emit!(self, "ret sum");
    }

    fn count_parts(&mut self, id: ClassId) {
        let class = self.class(id);
        let object = self.temporary(id.into());
        emit!(self, "{object} = ref.cast {}, object", class.name);
        emit!(self, "sum = add sum, {}", id.0 + 1);
        if class.is_array {
            emit!(self, "index = array.len {object}");
            let element = self.element_of(id, &object, "index");
            return self.count_each(class.element().ty(), &element);
        }
        for field in &class.fields {
            let part = self.seen(field.storage.ty());
            emit!(self, "{part} = {}", self.field_of(id, field, &object));
            self.count(&part, field.storage.ty());
        }
    }

    /// The value of the expression, for each `index` below the present one.
    fn count_each(&mut self, ty: Type, expression: &str) {
        let again = self.label();
        let end = self.label();
        let part = self.seen(ty);
        self.place(&again);
        emit!(self, "br_unless index, {end}");
        emit!(self, "index = sub index, 1");
        emit!(self, "{part} = {expression}");
        self.count(&part, ty);
        // Rotations alone would let the equal elements of a long array cancel each other.
        emit!(self, "sum = mul sum, 3");
        emit!(self, "br {again}");
        self.place(&end);
    }
}
