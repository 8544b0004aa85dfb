//! A verified program: its declarations, and the code of its methods.

use crate::verify::{self, Verified};
use crate::{Code, Declarations, Error, Export, MethodId, Parts, RefType, TagId};
use serde::{Deserialize, Serialize};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::{Arc, OnceLock};

/// What the indices in a WebAssembly module's code stand for.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct IndexSpaces {
    /// The class or the signature for each entry in the type section.
    pub types: Vec<RefType>,
    /// The tag for each index. Two imports of the same name are one tag.
    pub tags: Vec<TagId>,
    pub references: References,
}

/// Which of a module's references are references to us. Any other is an `i32`, with zero for null.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum References {
    /// So it is in the cores of builds that had no collector.
    None,
    /// Without GC or typed references a module can only pass a `funcref` or an `externref` on, and need not pay for more.
    #[default]
    Exceptions,
    All,
}

/// Code that is translated only when it is needed.
pub(crate) trait LazyCode: Send + Sync + RefUnwindSafe + UnwindSafe {
    /// The methods whose translation might pass a limit. Any other is sure to be valid.
    fn large_methods(&self, declared: &Declarations) -> Vec<MethodId>;

    fn translate(&self, declared: &Declarations, method: MethodId) -> Code;

    fn body(&self, method: MethodId) -> Option<&[u8]>;

    fn index_spaces(&self) -> &IndexSpaces;

    fn module_with_dwarf(&self) -> Option<&Arc<Vec<u8>>>;
}

/// A verified program.
pub struct Program {
    parts: Parts,
    code: Vec<OnceLock<Arc<Verified>>>,
    /// Where code that is not there yet comes from.
    module: Option<Box<dyn LazyCode>>,
    /// The methods that set a `const` global, in order. A module cannot compute a reference, so it needs no such list.
    const_setters: Vec<MethodId>,
}

impl Program {
    /// Verifies `parts` with one entry of `code` for each method; host functions have `None`.
    pub fn new(parts: Parts, code: Vec<Option<Code>>) -> Result<Program, Error> {
        Program::verify(parts, code).map_err(|invalid| Error::new(invalid.message))
    }

    pub(crate) fn verify(parts: Parts, code: Vec<Option<Code>>) -> Result<Program, verify::Invalid> {
        verify::parts(&parts)?;
        let code = verify::methods(&parts.declarations, code)?;
        let const_setters = verify::constants::check(&parts, &code)?;
        let cell = |code: Option<Verified>| code.map(Arc::new).map(OnceLock::from).unwrap_or_default();
        Ok(Program { parts, code: code.into_iter().map(cell).collect(), module: None, const_setters })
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
        Ok(Program { code, parts, module: Some(module), const_setters: Vec::new() })
    }

    /// Whether a number that the program has computed may go into a table of methods.
    pub fn is_reference(&self, number: u32) -> bool {
        MethodId::from_reference(number)
            .is_none_or(|method| method.index() < self.code.len() && self.const_setters.binary_search(&method).is_err())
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

    /// The WebAssembly that the method's code is translated from, if it is.
    pub fn wasm_body(&self, method: MethodId) -> Option<&[u8]> {
        self.module.as_ref()?.body(method)
    }

    /// What [`crate::wasm::translate_excerpt`] needs beside such a body.
    pub fn index_spaces(&self) -> Option<&IndexSpaces> {
        Some(self.module.as_ref()?.index_spaces())
    }

    /// The bytes of the binary module that it was imported from, if that has debug information.
    pub fn module_with_dwarf(&self) -> Option<&Arc<Vec<u8>>> {
        self.module.as_ref()?.module_with_dwarf()
    }

    pub fn export(&self, name: &str) -> Option<Export> {
        self.parts.exports.iter().find(|(exported, _)| exported == name).map(|&(_, export)| export)
    }

    /// The method exported as `name`, or else the one of that name.
    pub fn find_method(&self, name: &str) -> Option<MethodId> {
        let declared = self.declarations();
        self.exported_method(name).or_else(|| declared.method_ids().find(|&id| declared.method(id).name == name))
    }

    fn exported_method(&self, name: &str) -> Option<MethodId> {
        if let Export::Method(method) = self.export(name)? { Some(method) } else { None }
    }

    /// What a WASI library has in place of `_start`. It runs the constructors, once, before any other export.
    pub fn initialiser(&self) -> Option<MethodId> {
        let Export::Method(method) = self.export("_initialize")? else { return None };
        Some(method).filter(|_| self.declarations().signature(method).params.is_empty())
    }

    /// Where a run begins: `_start`, `main`, or else the one method such as `Fib.main`.
    pub fn entry(&self) -> Option<MethodId> {
        // Names from DWARF do not count here, so that no run has to look them up.
        let name_of = |id: MethodId| self.declarations().method(id).name.given();
        let find = |name| {
            self.exported_method(name).or_else(|| self.declarations().method_ids().find(|&id| name_of(id) == name))
        };
        let qualified = |&id: &MethodId| name_of(id).ends_with(".main");
        let named = find("_start").or_else(|| find("main"));
        let mut candidates = self.declarations().method_ids().filter(qualified);
        named.or_else(|| candidates.next().filter(|_| candidates.next().is_none()))
    }
}
