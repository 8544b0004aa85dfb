//! The statements that make objects, and that read and write the fields of structs.
//!
//! Any register may hold null. So before a statement looks into one, it gives it an object if it has none.

use super::classes::takes_references;
use super::layout::{elder, globals, stem};
use super::writer::{Writer, commas, emit};
use reprise_bytecode::{Class, ClassId, Field, RefType, Storage, Type};

impl<'a> Writer<'a> {
    pub fn class(&self, id: ClassId) -> &'a Class {
        self.mix.declared.class(id)
    }

    /// One that `is_wanted`, if there is one.
    pub fn class_where(&mut self, is_wanted: impl Fn(&Class) -> bool) -> Option<ClassId> {
        let mut classes = self.mix.classes();
        classes.retain(|&id| is_wanted(self.class(id)));
        self.rng.choice(classes)
    }

    /// Does it if the register is null.
    pub fn if_null(&mut self, reference: &str, write: impl FnOnce(&mut Self)) {
        let past = self.label();
        emit!(self, "k = ref.is_null {reference}");
        emit!(self, "br_unless k, {past}");
        write(self);
        self.place(&past);
    }

    /// A register that is not null.
    pub fn object(&mut self, class: ClassId) -> String {
        let object = self.reg(class.into());
        if self.one_in(3) {
            self.take_from_an_elder(class, &object);
        }
        match self.rng.u8(..6) {
            0 => emit!(self, "{object} = global.get {}", elder(class)),
            1..4 => self.if_null(&object, |this| emit!(this, "{object} = global.get {}", elder(class))),
            _ => self.if_null(&object, |this| emit!(this, "{object} = {}", this.new_object(class))),
        }
        object
    }

    /// The same, in a register that no other statement writes.
    pub fn held_object(&mut self, class: ClassId) -> String {
        let held = self.temporary(class.into());
        emit!(self, "{held} = {}", self.object(class));
        held
    }

    /// The right side of an assignment that makes an object of this very class.
    pub fn new_object(&mut self, class: ClassId) -> String {
        if self.class(class).is_array {
            return self.new_array(class);
        }
        let fields: Vec<String> =
            self.class(class).fields.iter().map(|field| self.operand(field.storage.ty())).collect();
        format!("struct.new {}", commas([vec![self.class(class).name.clone()], fields].concat()))
    }

    /// The same from constants alone.
    pub fn constant_object(&mut self, class: ClassId) -> String {
        let Class { name, is_array, fields } = self.class(class);
        let mut operands = vec![name.clone()];
        for field in fields {
            let ty = field.storage.ty();
            operands.push(if ty == Type::V128 { "0".into() } else { self.constant(ty) });
        }
        if *is_array {
            format!("array.new {}, {}", commas(operands), self.rng.u8(..9))
        } else {
            format!("struct.new {}", commas(operands))
        }
    }

    /// Gives a register of this type a new value, which is a young object if it can be. Returns the register.
    pub fn fresh_reference(&mut self, ty: Type) -> String {
        let dst = self.reg(ty);
        let mut makeable = self.mix.references.clone();
        makeable.retain(|other| matches!(other, Type::Ref(RefType::Class(_) | RefType::Exn)));
        makeable.push(Type::Ref(RefType::I31));
        makeable.retain(|&other| self.mix.declared.fits(other, ty));
        match self.rng.choice(makeable) {
            Some(Type::Ref(RefType::Class(class))) => emit!(self, "{dst} = {}", self.new_object(class)),
            Some(Type::Ref(RefType::Exn)) => self.new_exception(&dst),
            Some(_) => emit!(self, "{dst} = i31.new {}", self.operand(Type::I32)),
            None => emit!(self, "{dst} = {}", self.any_method(ty)),
        }
        self.latest = Some((dst.clone(), ty));
        dst
    }

    /// An operand to put into an object. It is often young, which is what a barrier is for.
    pub fn stored_value(&mut self, storage: Storage) -> String {
        match storage.ty() {
            ty @ Type::Ref(_) if !self.one_in(3) => self.fresh_reference(ty),
            ty => self.operand(ty),
        }
    }

    /// Most objects are garbage at once. Some outlive the call, with all that they refer to.
    pub fn allocation(&mut self) {
        let ty = self.mix.draw_reference(&mut self.rng);
        let made = self.fresh_reference(ty);
        if self.one_in(3) {
            emit!(self, "global.set {}, {made}", self.pick(&globals(ty)));
        }
    }

    /// More references than the machine has registers, all live across some statements.
    pub fn crowd(&mut self) {
        let mut crowd = Vec::new();
        let wanted = self.rng.u64(3..20);
        for _ in 0..if self.can_afford(20 * wanted) { wanted } else { 2 } {
            let ty = self.mix.draw_reference_where(Type::is_traced, &mut self.rng);
            let member = self.temporary(ty);
            emit!(self, "{member} = {}", self.stored_value(Storage::Value(ty)));
            crowd.push((member, ty));
        }
        self.block(2);
        self.rng.shuffle(&mut crowd);
        for (member, ty) in crowd {
            self.observe(&member, ty);
        }
    }

    /// What turns a `get` into the one that extends the sign.
    pub fn signedness(&mut self, storage: Storage) -> &'static str {
        if storage.is_narrow() && self.one_in(2) { "_s" } else { "" }
    }

    /// The right side of an assignment.
    pub fn field_of(&mut self, class: ClassId, field: &Field, object: &str) -> String {
        format!("struct.get{} {}.{}, {object}", self.signedness(field.storage), self.class(class).name, field.name)
    }

    pub fn set_field(&mut self, class: ClassId, field: &Field, object: &str) {
        emit!(
            self,
            "struct.set {}.{}, {object}, {}",
            self.class(class).name,
            field.name,
            self.stored_value(field.storage)
        );
    }

    /// Comes back to one field again and again, also through a reference that may be to the same object.
    pub fn field_accesses(&mut self) {
        let Some(class) = self.class_where(|class| !class.is_array && !class.fields.is_empty()) else { return };
        let fields = &self.class(class).fields;
        let usual_object = self.held_object(class);
        let usual_field = &fields[self.rng.usize(..fields.len())];
        for _ in 0..self.rng.u8(1..=4) {
            let object = if self.one_in(4) { self.object(class) } else { usual_object.clone() };
            let field = if self.one_in(3) { &fields[self.rng.usize(..fields.len())] } else { usual_field };
            match self.rng.u8(..8) {
                0..4 if field.is_mutable => self.set_field(class, field, &object),
                4 => self.block(1),
                _ => {
                    let expression = self.field_of(class, field, &object);
                    self.assign(field.storage.ty(), &expression);
                }
            }
        }
    }

    /// Stores a reference into an object or an array.
    pub fn link(&mut self) {
        let Some(class) = self.class_where(|class| class.fields.iter().any(takes_references)) else { return };
        if self.class(class).is_array {
            let array = self.held_object(class);
            return self.with_element(&array, |this, index| this.set_element(class, &array, index));
        }
        let fields: Vec<&Field> = self.class(class).fields.iter().filter(|field| takes_references(field)).collect();
        let field = self.pick(&fields);
        let object = self.object(class);
        self.set_field(class, field, &object);
    }

    /// Mixes a little of what a reference leads to into `sum`. It calls nothing, since a call is a safepoint.
    pub fn observe_reference(&mut self, name: &str, to: RefType) {
        let mut classes = self.mix.classes();
        classes.retain(|&class| self.mix.declared.is_subtype(RefType::Class(class), to));
        let class = match to {
            RefType::Class(class) if !self.one_in(4) => Some(class),
            _ => self.rng.choice(classes),
        };
        let Some(class) = class else {
            let kind = if to.top() == RefType::Func { self.any_signature() } else { to.to_string() };
            emit!(self, "k = ref.test {kind}, {name}");
            return self.observe("k", Type::I32);
        };

        let past = self.label();
        let mut object = name.to_owned();
        if to == RefType::Class(class) {
            emit!(self, "k = ref.is_null {name}");
            emit!(self, "br_if k, {past}");
        } else {
            object = self.seen(class.into());
            emit!(self, "k = ref.test {}, {name}", self.class(class).name);
            emit!(self, "br_unless k, {past}");
            emit!(self, "{object} = ref.cast {}, {name}", self.class(class).name);
        }
        self.observe_part(class, &object);
        self.place(&past);
    }

    /// A length or a field, and now and then what that refers to.
    fn observe_part(&mut self, class: ClassId, object: &str) {
        if self.class(class).is_array {
            emit!(self, "k = array.len {object}");
            return self.observe("k", Type::I32);
        }
        let Some(field) = self.rng.choice(&self.class(class).fields) else {
            return emit!(self, "sum = add sum, 1");
        };
        let ty = field.storage.ty();
        let part = self.seen(ty);
        emit!(self, "{part} = {}", self.field_of(class, field, object));
        if ty.is_traced() && self.one_in(2) {
            emit!(self, "k = ref.test eq, {part}");
            return self.observe("k", Type::I32);
        }
        self.observe(&part, ty);
    }

    /// The register for a value that is only to be observed.
    pub fn seen(&mut self, ty: Type) -> String {
        self.special(&format!("seen_{}", stem(ty)), ty, String::new())
    }
}
