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
use reprise_bytecode::{Declarations, HOST_MODULE, Import, Signature, Value, printable};
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use tape::TapeUse;
use wasi::Wasi;

/// A program may import one function under several names.
type SharedFunction = Rc<RefCell<HostFunction>>;

/// What stands in for an imported function that we lack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum StandIn {
    /// A function that traps.
    Trap,
    /// A function that does nothing, and whose results are zero.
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
    added: HashMap<(String, String), (Signature, SharedFunction)>,
}

impl Hosts {
    /// Takes the place of any function of that name.
    pub fn add(&mut self, module: &str, field: &str, signature: Signature, function: HostFunction) {
        self.added.insert((module.into(), field.into()), (signature, Rc::new(RefCell::new(function))));
    }

    /// Finds a function for each import.
    pub fn link(mut self, declarations: &Declarations) -> Result<Linked, String> {
        check_read_only(&self.folders)?;
        let wasi = Wasi::new(&self.args, &self.environment, std::mem::take(&mut self.folders));
        let mut linked =
            Linked::new(wasi, self.tape.as_ref()).map_err(|error| format!("cannot open the tape: {error}"))?;
        for id in declarations.method_ids() {
            let Some(import) = &declarations.method(id).import else { continue };
            let function = self.resolve(import, declarations.signature(id), &linked)?;
            linked.functions.resize_with(id.index(), || None);
            linked.functions.push(Some(function));
        }
        Ok(linked)
    }

    fn resolve(&self, import: &Import, wanted: &Signature, linked: &Linked) -> Result<HostFunction, String> {
        let name = printable(&format!("`{}.{}`", import.module, import.field));
        if let Some((signature, function)) = self.find(import, linked) {
            if signature.in_words() != wanted.in_words() {
                return Err(format!("incompatible import type: {name} is {signature}, not {wanted}"));
            }
            return Ok(function);
        }
        match self.stand_in {
            Some(StandIn::Trap) => Ok(Box::new(move |_, _| Err(Error::trap(format!("unknown import {name}"))))),
            Some(StandIn::Zero) => {
                let zeros: Vec<Value> =
                    wanted.in_words().results.into_iter().map(|ty| Value::from_bits(ty, 0)).collect();
                Ok(Box::new(move |_, _| Ok(zeros.clone())))
            }
            None => Err(format!(
                "unknown import {name}: it is no host function, and linking modules is not supported; \
                 `vm run --unknown-imports trap` or `zero` runs the program without it"
            )),
        }
    }

    fn find(&self, Import { module, field }: &Import, linked: &Linked) -> Option<(Signature, HostFunction)> {
        if let Some((signature, shared)) = self.added.get(&(module.clone(), field.clone())).cloned() {
            return Some((signature, Box::new(move |caller, args| shared.borrow_mut()(caller, args))));
        }
        if module == HOST_MODULE {
            return standard::function(field, &linked.input);
        }
        wasi::function(module, field, &linked.wasi)
    }
}
