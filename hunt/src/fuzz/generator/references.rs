//! The statements that work on references without looking into an object: tests, casts, comparisons and tables.

use super::classes::{ENTRIES, TABLE, segment};
use super::writer::{Writer, emit};
use reprise_bytecode::{RefType, Type};

impl Writer<'_> {
    /// A register of any type that fits this one.
    pub fn reference_within(&mut self, to: RefType) -> String {
        let ty = self.mix.draw_subtype(Type::Ref(to), &mut self.rng);
        self.reg(ty)
    }

    /// The right side of an assignment that tests a reference, or compares two.
    pub fn reference_test(&mut self) -> String {
        match self.rng.u8(..4) {
            0 => format!("ref.is_null {}", self.reference_within(RefType::Any)),
            1 => format!("ref.eq {}, {}", self.reference_within(RefType::Eq), self.operand(Type::Ref(RefType::Eq))),
            _ => {
                let mut targets: Vec<RefType> = self.mix.classes().into_iter().map(RefType::Class).collect();
                targets.extend(RefType::BUILT_IN.map(|(_, to)| to));
                targets.retain(|to| to.top() == RefType::Any);
                let or_null = self.pick(&["", "_or_null"]);
                format!("ref.test{or_null} {}, {}", self.pick(&targets), self.reference_within(RefType::Any))
            }
        }
    }

    pub fn test(&mut self) {
        let test = self.reference_test();
        self.assign(Type::I32, &test);
    }

    /// Behind the test that it holds.
    pub fn cast(&mut self) {
        let ty = self.mix.draw_reference(&mut self.rng);
        let Type::Ref(to) = ty else { return };
        let wider = self.mix.draw_supertype(ty, &mut self.rng);
        let source = if self.one_in(4) { self.reference_within(to.top()) } else { self.reg(wider) };
        let or_null = self.pick(&["", "_or_null"]);
        let past = self.label();
        emit!(self, "c = ref.test{or_null} {to}, {source}");
        emit!(self, "br_unless c, {past}");
        if or_null.is_empty() && self.one_in(4) {
            emit!(self, "ref.check {source}");
        }
        self.assign(ty, &format!("ref.cast{or_null} {to}, {source}"));
        self.marked_block(1);
        self.place(&past);
    }

    /// A number becomes a reference, and perhaps after some statements a number again.
    pub fn small_integer(&mut self) {
        let small = self.temporary(Type::Ref(RefType::I31));
        emit!(self, "{small} = i31.new {}", self.operand(Type::I32));
        self.block(1);
        let mnemonic = self.pick(&["i31.get", "i31.get_u"]);
        self.assign(Type::I32, &format!("{mnemonic} {small}"));
    }

    /// Two references to one object take different ways across some statements, and must still be equal.
    pub fn identity(&mut self) {
        let Some(class) = self.class_where(|_| true) else { return };
        let first = self.temporary(class.into());
        let second = self.temporary(Type::Ref(RefType::Eq));
        emit!(self, "{first} = {}", self.fresh_reference(class.into()));
        emit!(self, "{second} = select {}, {first}, {}", self.condition(), self.reg(class.into()));
        self.block(2);
        emit!(self, "k = ref.eq {first}, {second}");
        self.observe("k", Type::I32);
    }

    pub fn table_access(&mut self) {
        let ty = self.mix.declared.tables[0].entries.ty();
        let value = if self.one_in(2) { self.fresh_reference(ty) } else { self.operand(ty) };
        let first = self.rng.u32(..ENTRIES);
        let count = self.rng.u32(..=ENTRIES - first);
        emit!(self, "k = table.size {TABLE}");
        emit!(self, "k = remu {}, k", self.clock());
        match self.rng.u8(..10) {
            0 => self.assign(Type::I32, &format!("table.grow {TABLE}, {value}, {count}")),
            1 => emit!(self, "table.fill {TABLE}, {first}, {value}, {count}"),
            2 => emit!(self, "table.copy {TABLE}, {TABLE}, 0, {first}, {count}"),
            3 => emit!(self, "table.init {TABLE}, {}, {first}, 0, {count}", segment(ty)),
            4..7 => emit!(self, "table.set {TABLE}, k, {value}"),
            _ => self.assign(ty, &format!("table.get {TABLE}, k")),
        }
    }
}
