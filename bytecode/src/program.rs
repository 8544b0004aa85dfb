//! A program: its declarations, its methods' code, and what it starts with.

use crate::profile::Count;
use crate::verify::{self, Verified};
use crate::{
    Bci, Callee, Error, GlobalId, Inst, MethodId, Operand, Signature, SignatureId, Space, TableId, TagId, Type, V128,
    Value,
};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::{Arc, OnceLock};

/// What instructions can refer to. It is all that a compilation knows of the methods that it does not inline.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Declarations {
    pub signatures: Vec<Signature>,
    /// The signatures that are types of their own, though an earlier one is equal. In order.
    pub distinct: Vec<SignatureId>,
    pub methods: Vec<Method>,
    pub globals: Vec<Global>,
    pub tables: Vec<Table>,
    pub tags: Vec<Tag>,
    /// In pages of 64 KiB.
    pub memory: Option<Limits>,
    /// The names of the data segments.
    pub data: Vec<String>,
    /// The names of the element segments.
    pub elements: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Method {
    /// Unique in the program. People are shown [`crate::demangle`] of it.
    pub name: String,
    pub signature: SignatureId,
    /// For a host function, what it links to.
    pub import: Option<Import>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Import {
    pub module: String,
    pub field: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Global {
    pub name: String,
    pub initial: Value,
    /// The first value of a `v128`, of which `initial` has only the type.
    pub initial_vector: V128,
}

impl Global {
    /// Its first value as the context holds it. Every global has room for a vector.
    pub fn initial_words(&self) -> [u64; 2] {
        if self.initial.ty() == Type::V128 { self.initial_vector.words() } else { [self.initial.bits(), 0] }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub name: String,
    pub limits: Limits,
    /// An opaque table holds any `i32` and cannot be called through. Any other holds references to methods.
    pub opaque: bool,
}

/// A kind of exception.
#[derive(Clone, Debug, PartialEq)]
pub struct Tag {
    pub name: String,
    /// The types of the values that such an exception carries.
    pub payload: Vec<Type>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    pub items: Vec<Option<MethodId>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Export {
    Method(MethodId),
    Global(GlobalId),
}

/// What the numbers in [`Code::lines`] count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    Lines,
    ByteOffsets,
}

/// The code of one method. Registers other than parameters start at zero.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Code {
    pub regs: Vec<Type>,
    pub insts: Vec<Inst>,
    /// Where each instruction stands in its source file.
    pub lines: Vec<u32>,
    /// A name for each register, or none at all.
    pub reg_names: Vec<String>,
    /// A name for each branch target, in order, or none at all.
    pub labels: Vec<(Bci, String)>,
    /// The profile that the text states, in order of bci. Hot bodies go by it instead of by what the run has counted.
    pub profile: Vec<Count>,
}

impl Code {
    pub fn type_of(&self, operand: Operand) -> Type {
        match operand {
            Operand::Reg(reg) => self.regs[reg.index()],
            Operand::Const(value) => value.ty(),
        }
    }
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

/// Code that is translated only when it is needed.
pub(crate) trait LazyCode: Send + Sync + RefUnwindSafe + UnwindSafe {
    /// The methods whose translation might pass a limit. Any other is sure to be valid.
    fn large_methods(&self, declared: &Declarations) -> Vec<MethodId>;

    fn translate(&self, declared: &Declarations, method: MethodId) -> Code;
}

/// A verified program.
pub struct Program {
    parts: Parts,
    code: Vec<OnceLock<Arc<Verified>>>,
    /// Where code that is not there yet comes from.
    module: Option<Box<dyn LazyCode>>,
}

impl Program {
    /// Verifies `parts` with one entry of `code` for each method; host functions have `None`.
    pub fn new(parts: Parts, code: Vec<Option<Code>>) -> Result<Program, Error> {
        Program::verify(parts, code).map_err(|invalid| Error::new(invalid.message))
    }

    pub(crate) fn verify(parts: Parts, code: Vec<Option<Code>>) -> Result<Program, verify::Invalid> {
        verify::parts(&parts)?;
        let code = verify::methods(&parts.declarations, code)?;
        let cell = |code: Option<Verified>| code.map(Arc::new).map(OnceLock::from).unwrap_or_default();
        Ok(Program { parts, code: code.into_iter().map(cell).collect(), module: None })
    }

    pub(crate) fn lazy(parts: Parts, module: Box<dyn LazyCode>) -> Result<Program, Error> {
        verify::parts(&parts).map_err(|invalid| Error::new(invalid.message))?;
        let declared = &parts.declarations;
        let mut code = vec![OnceLock::new(); declared.methods.len()];
        for method in module.large_methods(declared) {
            let refusal = |invalid: verify::Invalid| {
                Error::new(format!("`{}`: {}", declared.method(method).name, invalid.message))
            };
            code[method.index()] =
                Arc::new(verify::code(declared, method, module.translate(declared, method)).map_err(refusal)?).into();
        }
        Ok(Program { code, parts, module: Some(module) })
    }

    pub fn parts(&self) -> &Parts {
        &self.parts
    }

    pub fn declarations(&self) -> &Arc<Declarations> {
        &self.parts.declarations
    }

    /// The method's code, translated on first use. A host function has none.
    pub fn code(&self, method: MethodId) -> Option<&Arc<Verified>> {
        let (declarations, cell) = (self.declarations(), &self.code[method.index()]);
        let Some(module) = self.module.as_ref().filter(|_| declarations.method(method).import.is_none()) else {
            return cell.get();
        };
        Some(cell.get_or_init(|| {
            let verified = verify::code(declarations, method, module.translate(declarations, method));
            Arc::new(verified.expect("valid WebAssembly translates to valid bytecode"))
        }))
    }

    pub fn export(&self, name: &str) -> Option<Export> {
        self.parts.exports.iter().find(|(exported, _)| exported == name).map(|&(_, export)| export)
    }

    /// The method exported as `name`, or else the one of that name.
    pub fn find_method(&self, name: &str) -> Option<MethodId> {
        match self.export(name) {
            Some(Export::Method(method)) => Some(method),
            _ => self.declarations().method_ids().find(|&id| self.declarations().method(id).name == name),
        }
    }

    /// What a WASI library has in place of `_start`. It runs the constructors, once, before any other export.
    pub fn initialiser(&self) -> Option<MethodId> {
        let Export::Method(method) = self.export("_initialize")? else { return None };
        Some(method).filter(|_| self.declarations().signature(method).params.is_empty())
    }

    /// Where a run begins: `_start`, `main`, or else the one method such as `Fib.main`.
    pub fn entry(&self) -> Option<MethodId> {
        let qualified = |&id: &MethodId| self.declarations().method(id).name.ends_with(".main");
        let named = self.find_method("_start").or_else(|| self.find_method("main"));
        let mut candidates = self.declarations().method_ids().filter(qualified);
        named.or_else(|| candidates.next().filter(|_| candidates.next().is_none()))
    }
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

    pub fn signature_of_callee(&self, callee: Callee) -> &Signature {
        match callee {
            Callee::Direct(method) => self.signature(method),
            Callee::Indirect { signature, .. } => &self.signatures[signature.index()],
        }
    }

    /// The method's name as people are shown it.
    pub fn display_name(&self, method: MethodId) -> std::borrow::Cow<'_, str> {
        crate::demangle(&self.method(method).name)
    }

    /// The operands of a [`crate::Throw`].
    pub fn thrown_types(&self, tag: Option<TagId>) -> &[Type] {
        match tag {
            Some(tag) => &self.tags[tag.index()].payload,
            None => &[Type::I32],
        }
    }

    /// The results of a [`crate::Catch`].
    pub fn caught_types(&self, tag: Option<TagId>, gives_reference: bool) -> Vec<Type> {
        let mut types = Vec::new();
        if let Some(tag) = tag {
            types.extend(&self.tags[tag.index()].payload);
        }
        if gives_reference {
            types.push(Type::I32);
        }
        types
    }

    pub fn item_name(&self, space: Space, index: u32) -> Option<&str> {
        match space {
            Space::Table => self.tables.get(index as usize).map(|table| &*table.name),
            Space::Data => self.data.get(index as usize).map(|name| &**name),
            Space::Element => self.elements.get(index as usize).map(|name| &**name),
        }
    }
}
