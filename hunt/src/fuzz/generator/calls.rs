//! Calls: direct, through a table or a reference, and of the method itself.

use super::driver::FUEL;
use super::layout::globals;
use super::writer::{Family, Writer, emit};
use reprise_bytecode::{RefType, Signature, SignatureId, Type};

impl<'a> Writer<'a> {
    /// One that `is_wanted` and that the method can afford, if there is one.
    pub fn family(&mut self, is_wanted: impl Fn(&Family) -> bool) -> Option<&'a Family> {
        let mut families: Vec<&Family> = self.families.iter().collect();
        families.retain(|family| is_wanted(family) && self.can_afford(family.cost));
        self.rng.choice(families)
    }

    pub fn any_call(&mut self) {
        match self.family(|_| true) {
            Some(family) => self.call(family),
            None => self.binary(),
        }
    }

    pub fn call(&mut self, family: &Family) {
        let callee = self.callee(family);
        self.assign_results(&family.signature, &format!("call{callee}"));
    }

    /// What follows `call` or `return_call`.
    pub fn callee(&mut self, family: &Family) -> String {
        self.cost += self.trips * family.cost;
        if let Some(number) = family.table
            && self.mix.has_objects()
            && self.one_in(3)
        {
            let method = self.method_reference(family, number);
            return format!("_ref {method}({})", self.operands(&family.signature.params));
        }
        let args = self.operands(&family.signature.params);
        match family.table {
            Some(table) if self.one_in(2) => {
                self.choose_member(family.members.len());
                format!("_indirect t{table}[c]({args}) as sig{table}")
            }
            _ if self.one_in(4) => format!(" {}({args})", self.pick(&family.members)),
            _ => format!(" {}({args})", family.members[0]),
        }
    }

    /// A register with a member of the family that has this number. If that comes out of an object, as from a vtable
    /// or a closure, the object is likely to be an argument.
    pub fn method_reference(&mut self, family: &Family, number: usize) -> String {
        let ty = Type::Ref(RefType::Method(SignatureId::new(number)));
        let method = self.temporary(ty);
        let holder =
            self.class_where(|class| !class.is_array && class.fields.iter().any(|field| field.storage.ty() == ty));
        if let Some(class) = holder
            && let Some(field) = self.class(class).fields.iter().find(|field| field.storage.ty() == ty)
        {
            let object = self.object(class);
            emit!(self, "{method} = {}", self.field_of(class, field, &object));
            self.latest = Some((object, class.into()));
        } else if self.mix.references.contains(&ty) {
            emit!(self, "{method} = {}", self.reg(ty));
        } else {
            self.sometimes(|this| emit!(this, "{method} = ref.method {}", this.pick(&family.members)));
        }
        self.if_null(&method, |this| emit!(this, "{method} = ref.method {}", this.pick(&family.members)));
        method
    }

    /// The right side of an assignment to a reference to a method.
    pub fn any_method(&mut self, ty: Type) -> String {
        let family = match ty {
            Type::Ref(RefType::Method(signature)) => self.families.get(signature.index()),
            _ => self.rng.choice(self.families),
        };
        match family {
            Some(family) => format!("ref.method {}", self.pick(&family.members)),
            None => format!("global.get {}", self.pick(&globals(ty))),
        }
    }

    /// The name of a type that a reference to a method may have.
    pub fn any_signature(&mut self) -> String {
        if self.mix.has_statements { self.pick(&["sig0", "sig1", "narrow0", "narrow1", "func"]) } else { "func" }.into()
    }

    /// Leaves an index in `c`: always the same, one of several in turn, or another in the late rounds.
    fn choose_member(&mut self, members: usize) {
        let usual = self.rng.usize(..members);
        match self.rng.u8(..5) {
            0 => emit!(self, "c = {usual}"),
            1 => emit!(self, "c = remu {}, {members}", self.reg(Type::I32)),
            2 => emit!(self, "c = remu {}, {}", self.clock(), usual + 1),
            _ => {
                emit!(self, "c = gt {}, {}", self.round(), self.late_round());
                emit!(self, "c = select c, {}, {usual}", self.rng.usize(..members));
            }
        }
    }

    /// A register for each of these types, as the left side of an assignment.
    pub fn destinations(&mut self, types: &[Type]) -> Vec<(String, Type)> {
        types.iter().map(|&ty| (self.reg(ty), ty)).collect()
    }

    pub fn assign_all(&mut self, dsts: Vec<(String, Type)>, expression: &str) {
        let names: Vec<&str> = dsts.iter().map(|(name, _)| name.as_str()).collect();
        let equals = if dsts.is_empty() { "" } else { " = " };
        emit!(self, "{}{equals}{expression}", names.join(", "));
        for (name, ty) in dsts {
            if self.mix.has_statements {
                self.assigned(name, ty);
            } else {
                self.observe(&name, ty);
            }
        }
    }

    pub fn assign_results(&mut self, signature: &Signature, call: &str) {
        let dsts = self.destinations(&signature.results);
        let handler = self.to_handler("catch");
        self.assign_all(dsts, &format!("{call}{handler}"));
    }

    /// Does it while the fuel lasts that `main` gives to each of its calls.
    pub fn with_fuel(&mut self, write: impl FnOnce(&mut Self)) {
        let past = self.label();
        emit!(self, "k = global.get {FUEL}");
        emit!(self, "br_unless k, {past}");
        emit!(self, "k = sub k, 1");
        emit!(self, "global.set {FUEL}, k");
        write(self);
        self.place(&past);
    }

    pub fn recursion(&mut self) {
        self.with_fuel(|this| {
            let args = this.operands(&this.signature.params);
            this.assign_results(this.signature, &format!("call {}({args})", this.name));
        });
    }

    /// Changes where an entry of a table leads, behind the back of the code that calls through it.
    pub fn retarget(&mut self) {
        let Some(Family { members, table: Some(table), .. }) = self.rng.choice(self.families) else { return };
        self.sometimes(|this| {
            if this.one_in(2) {
                emit!(this, "k = ref {}", this.pick(members));
            } else {
                emit!(this, "k = table.get t{table}, {}", this.rng.usize(..members.len()));
            }
            emit!(this, "table.set t{table}, {}, k", this.rng.usize(..members.len()));
        });
    }
}
