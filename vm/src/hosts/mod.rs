//! Host functions: what a program can ask of the world outside it.

mod caller;
mod folder;
mod input;
mod linked;
mod standard;
pub(crate) mod streams;
pub mod tape;
mod wasi;

pub use caller::{Caller, HostFunction};
pub use folder::{Access, Folder, check_read_only, is_same_file};
pub use linked::Linked;

use crate::Error;
use crate::value::{self, Type, Value};
use linked::LinkedFunction;
use reprise_bytecode::{HOST_MODULE, Import, Program, Signature, printable};
use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt;
use std::rc::Rc;
use tape::TapeUse;
use wasi::Wasi;

/// A program may import one function under several names.
type SharedFunction = Rc<RefCell<HostFunction>>;

/// The types of a host function, which cannot name those that a program declares.
#[derive(Clone)]
pub struct HostSignature {
    pub params: Vec<Type>,
    pub results: Vec<Type>,
}

impl From<&Signature> for HostSignature {
    fn from(Signature { params, results }: &Signature) -> HostSignature {
        let [params, results] = [params, results].map(|types| types.iter().map(|&ty| ty.into()).collect());
        HostSignature { params, results }
    }
}

impl HostSignature {
    /// See [`value::agree`].
    fn agree(&self, wanted: &Signature) -> Option<Signature> {
        let params = value::agree(&wanted.params, self.params.iter().copied())?;
        let results = value::agree(&wanted.results, self.results.iter().copied())?;
        Some(Signature { params, results })
    }
}

impl fmt::Display for HostSignature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({})", value::list(&self.params))?;
        if self.results.is_empty() { Ok(()) } else { write!(f, " -> {}", value::list(&self.results)) }
    }
}

/// What stands in for an imported function that we lack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum StandIn {
    /// A function that traps.
    Trap,
    /// A function that does nothing, and whose results are zero or null.
    Zero,
}

/// What one VM can link to: the standard functions, WASI, and any that were added.
#[derive(Default)]
pub struct Hosts {
    /// For WASI. The first is the program's name.
    pub args: Vec<Vec<u8>>,
    /// For WASI, each as `NAME=VALUE`.
    pub environment: Vec<Vec<u8>>,
    /// For WASI. The program can reach no file outside these.
    pub folders: Vec<Folder>,
    /// Without one, an unknown import is an error.
    pub stand_in: Option<StandIn>,
    /// Functions that were added cannot be on a tape.
    pub tape: Option<TapeUse>,
    added: HashMap<(String, String), (HostSignature, SharedFunction)>,
}

impl Hosts {
    /// Takes the place of any function of that name.
    pub fn add(&mut self, module: &str, field: &str, signature: HostSignature, function: HostFunction) {
        self.added.insert((module.into(), field.into()), (signature, Rc::new(RefCell::new(function))));
    }

    /// Finds a function for each import.
    pub fn link(mut self, program: &Program) -> Result<Linked, String> {
        let declarations = program.declarations();
        check_read_only(&self.folders)?;
        let wasi = Wasi::new(&self.args, &self.environment, std::mem::take(&mut self.folders));
        let mut linked =
            Linked::new(wasi, self.tape.as_ref()).map_err(|error| format!("cannot open the tape: {error}"))?;
        for id in declarations.method_ids() {
            let Some(import) = &declarations.method(id).import else { continue };
            let function = self.resolve(program, import, declarations.signature(id), &linked)?;
            linked.functions.resize_with(id.index(), || None);
            linked.functions.push(Some(function));
        }
        Ok(linked)
    }

    fn resolve(
        &self,
        program: &Program,
        import: &Import,
        wanted: &Signature,
        linked: &Linked,
    ) -> Result<LinkedFunction, String> {
        let name = printable(&format!("`{}.{}`", import.module, import.field));
        let Some((own, function)) = self.find(import, linked) else {
            return Ok(LinkedFunction { signature: wanted.clone(), function: self.stand_in_for(name, wanted)? });
        };
        let Some(signature) = own.agree(wanted) else {
            let wanted = program.declarations().show_signature(wanted);
            let hint = value::hint(program, own.params.iter().chain(&own.results).copied());
            return Err(format!("incompatible import type: {name} is {own}, not {wanted}{hint}"));
        };
        Ok(LinkedFunction { signature, function })
    }

    fn stand_in_for(&self, name: String, wanted: &Signature) -> Result<HostFunction, String> {
        match self.stand_in {
            Some(StandIn::Trap) => Ok(Box::new(move |_, _| Err(Error::trap(format!("unknown import {name}"))))),
            Some(StandIn::Zero) => {
                let zeros: Vec<Value> = wanted.results.iter().map(|&ty| Value::from_bits(ty.into(), 0)).collect();
                Ok(Box::new(move |_, _| Ok(zeros.clone())))
            }
            None => Err(format!(
                "unknown import {name}: it is no host function, and linking modules is not supported; \
                 `vm run --unknown-imports trap` or `zero` runs the program without it"
            )),
        }
    }

    fn find(&self, Import { module, field }: &Import, linked: &Linked) -> Option<(HostSignature, HostFunction)> {
        if let Some((signature, shared)) = self.added.get(&(module.clone(), field.clone())).cloned() {
            return Some((signature, Box::new(move |caller, args| shared.borrow_mut()(caller, args))));
        }
        let (signature, function) = match module.as_str() {
            HOST_MODULE => standard::function(field, &linked.input)?,
            _ => wasi::function(module, field, &linked.wasi)?,
        };
        Some((HostSignature::from(&signature), function))
    }
}
