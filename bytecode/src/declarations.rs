//! All of a program but its code: the items that instructions refer to, and what it starts with.

use crate::{
    Builtin, Class, ClassId, GlobalId, Hierarchy, MethodId, MethodName, RefType, Signature, SignatureId, Space,
    TableId, Type, V128, Value,
};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::sync::Arc;

/// What instructions can refer to. It is all that a compilation knows of the methods that it does not inline.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Declarations {
    pub signatures: Vec<Signature>,
    /// The signatures that are types of their own, whichever others are equal to them. In order.
    pub distinct: Vec<SignatureId>,
    pub methods: Vec<Method>,
    pub globals: Vec<Global>,
    pub tables: Vec<Table>,
    pub tags: Vec<Tag>,
    /// In pages of 64 KiB.
    pub memory: Option<Limits>,
    /// The names of the data segments.
    pub data: Vec<String>,
    pub elements: Vec<Segment>,
    pub classes: Vec<Class>,
    pub class_tree: Hierarchy,
    pub signature_tree: Hierarchy,
}

/// What code knows of an element segment.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct Segment {
    pub name: String,
    /// A reference, or `i32` for methods' numbers.
    pub entry: Type,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Method {
    /// Unique in the program. People are shown [`crate::demangle`] of it.
    pub name: MethodName,
    pub signature: SignatureId,
    /// For a host function, what it links to.
    pub import: Option<Import>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Import {
    pub module: String,
    pub field: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Global {
    pub name: String,
    pub initial: Value,
    /// The first value of a `v128`, of which `initial` has only the type.
    pub initial_vector: V128,
    /// A number then keeps its first value. A reference is set only by methods that nothing calls, such as `start`, so
    /// it cannot change while any other method runs.
    pub is_const: bool,
}

impl Global {
    /// One that is not `const`.
    pub fn new(name: String, initial: Value) -> Global {
        Global { name, initial, initial_vector: V128::default(), is_const: false }
    }

    /// Its first value as the context holds it. Every global has room for a vector.
    pub fn initial_words(&self) -> [u64; 2] {
        if self.initial.ty() == Type::V128 { self.initial_vector.words() } else { [self.initial.bits(), 0] }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub name: String,
    pub limits: Limits,
    pub entries: Entries,
}

/// What a table holds.
#[derive(Clone, Copy, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub enum Entries {
    /// The `i32`s that stand for methods, or zero.
    Methods,
    /// Any `i32`s.
    Opaque,
    References(RefType),
}

impl Entries {
    pub fn ty(self) -> Type {
        match self {
            Entries::Methods | Entries::Opaque => Type::I32,
            Entries::References(to) => Type::Ref(to),
        }
    }

    /// Whether each is a method's number or zero, so that the table can be called through.
    pub fn are_methods(self) -> bool {
        self != Entries::Opaque && !self.ty().is_traced()
    }
}

/// A kind of exception.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tag {
    pub name: String,
    /// The types of the values that such an exception carries.
    pub payload: Vec<Type>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Limits {
    pub min: u32,
    pub max: Option<u32>,
}

/// Bytes for the memory: copied to `at` on start-up, or else by `memory.init`.
#[derive(Clone, Debug, PartialEq)]
pub struct Data {
    pub at: Option<u32>,
    pub bytes: Vec<u8>,
}

/// Entries for a table: copied to `at` on start-up, or else by `table.init`.
#[derive(Clone, Debug, PartialEq)]
pub struct Element {
    pub at: Option<(TableId, u32)>,
    pub items: Vec<Entry>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Entry {
    Null,
    Method(MethodId),
    /// What this global holds when the entry is copied. It is how a segment comes by an object.
    Global(GlobalId),
}

impl From<Option<MethodId>> for Entry {
    fn from(method: Option<MethodId>) -> Entry {
        method.map_or(Entry::Null, Entry::Method)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Export {
    Method(MethodId),
    Global(GlobalId),
}

/// What the numbers in [`crate::Code::lines`] count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    Lines,
    ByteOffsets,
}

/// All of a program but its code.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Parts {
    pub declarations: Arc<Declarations>,
    pub data: Vec<Data>,
    pub elements: Vec<Element>,
    pub exports: Vec<(String, Export)>,
    /// Runs before anything else.
    pub start: Option<MethodId>,
    /// Stand in for the command line's arguments when it has none.
    pub default_args: Vec<String>,
    pub origin: Origin,
}

impl Declarations {
    pub fn method(&self, method: MethodId) -> &Method {
        &self.methods[method.index()]
    }

    pub fn method_ids(&self) -> impl Iterator<Item = MethodId> + use<> {
        (0..self.methods.len()).map(MethodId::new)
    }

    pub fn signature(&self, method: MethodId) -> &Signature {
        &self.signatures[self.method(method).signature.index()]
    }

    pub fn class(&self, class: ClassId) -> &Class {
        &self.classes[class.index()]
    }

    pub fn global_type(&self, global: GlobalId) -> Type {
        self.globals[global.index()].initial.ty()
    }

    /// The method's name as people are shown it.
    pub fn display_name(&self, method: MethodId) -> Cow<'_, str> {
        crate::demangle(&self.method(method).name)
    }

    /// The types of a builtin's operands. Those that are a table's entries have that table's.
    pub fn builtin_operands(&self, op: Builtin, items: [u32; 2]) -> Vec<Type> {
        let mut types = vec![Type::I32; op.operands()];
        match op {
            Builtin::TableGrow => types[0] = self.tables[items[0] as usize].entries.ty(),
            Builtin::TableSet | Builtin::TableFill => types[1] = self.tables[items[0] as usize].entries.ty(),
            _ => {}
        }
        types
    }

    pub fn builtin_result(&self, op: Builtin, items: [u32; 2]) -> Option<Type> {
        match op {
            Builtin::TableGet => Some(self.tables[items[0] as usize].entries.ty()),
            _ => op.has_result().then_some(Type::I32),
        }
    }

    /// The types in the declaration of an item.
    pub fn types_in(&self, space: Space, number: u32) -> Vec<Type> {
        let index = number as usize;
        match space {
            Space::Method => vec![Type::Ref(RefType::Method(self.methods[index].signature))],
            Space::Signature => [&self.signatures[index].params[..], &self.signatures[index].results].concat(),
            Space::Global => vec![self.globals[index].initial.ty()],
            Space::Table => vec![self.tables[index].entries.ty()],
            Space::Tag => self.tags[index].payload.clone(),
            Space::Data => Vec::new(),
            Space::Element => vec![self.elements[index].entry],
            Space::Class => self.classes[index].fields.iter().map(|field| field.storage.ty()).collect(),
        }
    }

    /// Of classes or of signatures.
    pub fn hierarchy(&self, space: Space) -> Option<&Hierarchy> {
        match space {
            Space::Class => Some(&self.class_tree),
            Space::Signature => Some(&self.signature_tree),
            _ => None,
        }
    }

    /// An item's name, as people are shown it.
    pub fn shown_name(&self, space: Space, number: u32) -> Cow<'_, str> {
        if space == Space::Method { self.display_name(MethodId(number)) } else { self.item_name(space, number) }
    }

    /// How many items of this kind there are.
    pub fn count(&self, space: Space) -> usize {
        match space {
            Space::Method => self.methods.len(),
            Space::Signature => self.signatures.len(),
            Space::Global => self.globals.len(),
            Space::Table => self.tables.len(),
            Space::Tag => self.tags.len(),
            Space::Data => self.data.len(),
            Space::Element => self.elements.len(),
            Space::Class => self.classes.len(),
        }
    }

    pub fn item_name(&self, space: Space, number: u32) -> Cow<'_, str> {
        let index = number as usize;
        Cow::Borrowed(match space {
            Space::Method => &self.methods[index].name,
            Space::Signature => return format!("sig{number}").into(),
            Space::Global => &self.globals[index].name,
            Space::Table => &self.tables[index].name,
            Space::Tag => &self.tags[index].name,
            Space::Data => &self.data[index],
            Space::Element => &self.elements[index].name,
            Space::Class => &self.classes[index].name,
        })
    }
}
