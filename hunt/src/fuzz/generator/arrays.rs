//! The statements that work on arrays. An index is taken modulo the length, so none of them traps.

use super::classes::{ENTRIES, segment, takes_references};
use super::layout::{SCRATCH, elder};
use super::writer::{Writer, commas, emit};
use reprise_abi::heap::{CARD_SHIFT, FIRST_ELEMENT, LARGE_BYTES};
use reprise_bytecode::{Class, ClassId, Storage, Type};

/// So many references fill a card of the write barrier.
const PER_CARD: u32 = (1 << CARD_SHIFT) / size_of::<u32>() as u32;

/// A fill or a copy is no longer than this.
const LONGEST_RANGE: u32 = 3 * PER_CARD;

/// The segment that an array's elements can come from.
struct Source {
    /// The end of the mnemonic.
    kind: &'static str,
    name: String,
    /// It has this many elements after any start up to `LAST_START`.
    elements: u32,
}

const LAST_START: u32 = 1;

fn source_for(element: Storage) -> Source {
    match element.ty() {
        ty @ Type::Ref(_) => Source { kind: "elem", name: segment(ty), elements: ENTRIES - LAST_START },
        _ => Source { kind: "data", name: "spare".into(), elements: (SCRATCH - LAST_START) / element.bytes() },
    }
}

impl Writer<'_> {
    /// The right side of an assignment that makes an array.
    pub fn new_array(&mut self, class: ClassId) -> String {
        let name = &self.class(class).name;
        let element = self.class(class).element();
        match self.rng.u8(..8) {
            0 | 1 => {
                let elements: Vec<String> = (0..self.rng.u8(..7)).map(|_| self.operand(element.ty())).collect();
                format!("array.of {}", commas([vec![name.clone()], elements].concat()))
            }
            2 => {
                let Source { kind, name: segment, elements } = source_for(element);
                let from = self.rng.u32(..=LAST_START);
                format!("array.new_{kind} {name}, {segment}, {from}, {}", self.rng.u32(..=elements))
            }
            _ => {
                let wanted = self.pick(&[3, 8, 8, 20, 2 * PER_CARD]);
                let longest = if self.can_afford(wanted.into()) { wanted } else { 3 };
                self.cost += self.trips * u64::from(longest / 4);
                let length = self.up_to(longest);
                self.filled_array(class, &length)
            }
        }
    }

    /// Zeroes take a way of their own through the compilers.
    fn filled_array(&mut self, class: ClassId, length: &str) -> String {
        let value = match self.class(class).element().ty() {
            ty if !self.one_in(3) => self.operand(ty),
            Type::Ref(_) => "null".into(),
            _ => "0".into(),
        };
        format!("array.new {}, {value}, {length}", self.class(class).name)
    }

    /// An operand that is at most this.
    fn up_to(&mut self, most: u32) -> String {
        if self.one_in(2) {
            return self.rng.u32(..=most).to_string();
        }
        self.below(&(most + 1).to_string())
    }

    /// A register of its own, with a number below this one, which is not zero.
    fn below(&mut self, end: &str) -> String {
        let number = self.temporary(Type::I32);
        match self.rng.u8(..6) {
            0 => emit!(self, "{number} = sub.i32 {end}, 1"),
            1 => emit!(self, "{number} = remu {}, {end}", self.reg(Type::I32)),
            2 => emit!(self, "{number} = remu.i32 {}, {end}", self.rng.u32(..3 * PER_CARD)),
            _ => {
                emit!(self, "{number} = mul {}, {}", self.clock(), self.pick(&[1, 7, 61, 40_503]));
                emit!(self, "{number} = remu {number}, {end}");
            }
        }
        number
    }

    /// Gives a class another elder. An array spans many cards, or is about as long as one that is never copied.
    pub fn renew_elder(&mut self, class: ClassId) {
        let expression = if self.mix.large.contains(&class) {
            let longest_small = (LARGE_BYTES - FIRST_ELEMENT) / self.class(class).element().bytes();
            let length = longest_small + self.pick(&[0, 1, 2, 500, 500, 500]);
            self.filled_array(class, &length.to_string())
        } else if self.class(class).is_array {
            let length = self.rng.u32(1..6 * PER_CARD);
            self.filled_array(class, &length.to_string())
        } else {
            self.new_object(class)
        };
        let object = self.seen(class.into());
        emit!(self, "{object} = {expression}");
        emit!(self, "global.set {}, {object}", elder(class));
        if self.class(class).is_array && takes_references(&self.class(class).fields[0]) {
            self.give_many_objects(class, &object);
        }
    }

    /// They grow old with the array, and lie at all sorts of places in their cards.
    fn give_many_objects(&mut self, class: ClassId, array: &str) {
        let again = self.label();
        let index = self.temporary(Type::I32);
        let element = self.class(class).element().ty();
        emit!(self, "k = array.len {array}");
        emit!(self, "c = ltu k, {PER_CARD}");
        emit!(self, "{index} = select c, k, {PER_CARD}");
        self.place(&again);
        emit!(self, "{index} = sub {index}, 1");
        emit!(self, "array.set {}, {array}, {index}, {}", self.class(class).name, self.fresh_reference(element));
        emit!(self, "br_if {index}, {again}");
    }

    /// Gives the register one of those many, if that has its class.
    pub fn take_from_an_elder(&mut self, class: ClassId, dst: &str) {
        let declared = &self.mix.declared;
        let may_hold_it = |array: &Class| array.is_array && declared.fits(class.into(), array.element().ty());
        let Some(holder) = self.class_where(may_hold_it) else { return };
        let past = self.label();
        let array = self.temporary(holder.into());
        let element = self.temporary(self.class(holder).element().ty());
        emit!(self, "{array} = global.get {}", elder(holder));
        let index = self.below(&PER_CARD.to_string());
        emit!(self, "k = array.len {array}");
        emit!(self, "{index} = remu {index}, k");
        emit!(self, "{element} = {}", self.element_of(holder, &array, &index));
        emit!(self, "k = ref.test {}, {element}", self.class(class).name);
        emit!(self, "br_unless k, {past}");
        emit!(self, "{dst} = ref.cast {}, {element}", self.class(class).name);
        self.place(&past);
    }

    /// Does it with an index of the array, unless that is empty.
    pub fn with_element(&mut self, array: &str, write: impl FnOnce(&mut Self, &str)) {
        let past = self.label();
        emit!(self, "k = array.len {array}");
        emit!(self, "br_unless k, {past}");
        let index = self.below("k");
        write(self, &index);
        self.place(&past);
    }

    /// The right side of an assignment.
    pub fn element_of(&mut self, class: ClassId, array: &str, index: &str) -> String {
        let signedness = self.signedness(self.class(class).element());
        format!("array.get{signedness} {}, {array}, {index}", self.class(class).name)
    }

    pub fn set_element(&mut self, class: ClassId, array: &str, index: &str) {
        let value = self.stored_value(self.class(class).element());
        emit!(self, "array.set {}, {array}, {index}, {value}", self.class(class).name);
    }

    /// Comes back to one element again and again, and to the first.
    pub fn element_accesses(&mut self) {
        let Some(class) = self.class_where(|class| class.is_array) else { return };
        let element = &self.class(class).fields[0];
        let array = self.held_object(class);
        self.with_element(&array, |this, usual| {
            for _ in 0..this.rng.u8(1..=4) {
                let index = this.pick(&[usual, usual, usual, "0"]);
                match this.rng.u8(..8) {
                    0..4 if element.is_mutable => this.set_element(class, &array, index),
                    4 => this.block(1),
                    _ => {
                        let expression = this.element_of(class, &array, index);
                        this.assign(element.storage.ty(), &expression);
                    }
                }
            }
        });
    }

    /// Returns where some elements begin. `count` is lowered until the array has that many from there.
    fn range_in(&mut self, array: &str, count: &str) -> String {
        emit!(self, "k = array.len {array}");
        emit!(self, "c = ltu k, {count}");
        emit!(self, "{count} = select c, k, {count}");
        emit!(self, "k = sub k, {count}");
        emit!(self, "k = add k, 1");
        self.below("k")
    }

    /// A fill, a copy, or elements from a segment.
    pub fn array_bulk(&mut self) {
        let Some(class) = self.class_where(|class| class.is_array && class.fields[0].is_mutable) else { return };
        let name = &self.class(class).name;
        let element = self.class(class).element();
        let array = self.held_object(class);
        let count = self.temporary(Type::I32);
        let most = self.pick(&[2, 9, LONGEST_RANGE]);
        match self.rng.u8(..5) {
            0 | 1 => {
                emit!(self, "{count} = {}", self.up_to(most));
                let to = self.range_in(&array, &count);
                emit!(self, "array.fill {name}, {array}, {to}, {}, {count}", self.stored_value(element));
            }
            2 => {
                let Source { kind, name: segment, elements } = source_for(element);
                emit!(self, "{count} = {}", self.up_to(elements));
                let to = self.range_in(&array, &count);
                emit!(self, "array.init_{kind} {name}, {segment}, {array}, {to}, {}, {count}", self.up_to(LAST_START));
            }
            _ => {
                emit!(self, "{count} = {}", self.up_to(most));
                self.array_copy(class, &array, &count);
            }
        }
    }

    /// From a young array, or from any, which may be the same.
    fn array_copy(&mut self, class: ClassId, array: &str, count: &str) {
        let element = self.class(class).element();
        let declared = &self.mix.declared;
        let fits = |other: Storage| match (other, element) {
            (Storage::Value(other), Storage::Value(element)) => declared.fits(other, element),
            _ => other == element,
        };
        let other = self.class_where(|other| other.is_array && fits(other.element())).unwrap_or(class);
        let source = if self.one_in(2) {
            // It becomes the latest value, and so a likely element.
            self.stored_value(self.class(other).element());
            self.fresh_reference(other.into())
        } else {
            self.object(other)
        };
        let from = self.range_in(&source, count);
        let to = self.range_in(array, count);
        let classes = commas([&self.class(class).name, &self.class(other).name]);
        emit!(self, "array.copy {classes}, {array}, {to}, {source}, {from}, {count}");
    }
}
