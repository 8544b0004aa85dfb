//! Host functions: what a program can ask of the world outside it.

mod standard;
mod streams;
mod wasi;

use crate::Error;
use reprise_bytecode::{Declarations, HOST_MODULE, Import, MethodId, Signature, Value};
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

pub type HostFunction = Box<dyn FnMut(&mut Caller, &[Value]) -> Result<Vec<Value>, Error>>;

/// A program may import one function under several names.
type SharedFunction = Rc<RefCell<HostFunction>>;

/// What a host function may use of the program that calls it.
pub struct Caller<'a> {
    memory: &'a mut [u8],
}

impl<'a> Caller<'a> {
    pub(crate) fn new(memory: &'a mut [u8]) -> Caller<'a> {
        Caller { memory }
    }

    /// The program's whole memory.
    pub fn memory(&mut self) -> &mut [u8] {
        self.memory
    }

    /// `len` bytes from `address`, if all are in bounds.
    pub(crate) fn bytes(&mut self, address: u32, len: u64) -> Option<&mut [u8]> {
        self.memory.get_mut(address as usize..)?.get_mut(..len as usize)
    }
}

/// What one VM can link to: the standard functions, WASI, and any that were added.
#[derive(Default)]
pub struct Hosts {
    /// For WASI. The first is the program's name.
    pub args: Vec<Vec<u8>>,
    /// For WASI, each as `NAME=VALUE`.
    pub environment: Vec<Vec<u8>>,
    added: HashMap<(String, String), (Signature, SharedFunction)>,
}

impl Hosts {
    /// Takes the place of any function of that name.
    pub fn add(&mut self, module: &str, field: &str, signature: Signature, function: HostFunction) {
        self.added.insert((module.into(), field.into()), (signature, Rc::new(RefCell::new(function))));
    }

    /// A function for each import, by method.
    pub fn link(self, declarations: &Declarations) -> Result<Vec<Option<HostFunction>>, String> {
        let Hosts { args, environment, added } = self;
        let wasi = wasi::Wasi::new(args, environment);
        let find = |Import { module, field }: &Import| match added.get(&(module.clone(), field.clone())).cloned() {
            Some((signature, shared)) => {
                let function: HostFunction = Box::new(move |caller, args| shared.borrow_mut()(caller, args));
                Some((signature, function))
            }
            None if module == HOST_MODULE => standard::function(field),
            None if module == wasi::MODULE => wasi.function(field),
            None => None,
        };
        let link = |id: MethodId, import: &Import| {
            let (name, wanted) = (format!("`{}.{}`", import.module, import.field), declarations.signature(id));
            match find(import) {
                Some((signature, function)) if signature == *wanted => Ok(function),
                Some((signature, _)) => Err(format!("incompatible import type: {name} is {signature}, not {wanted}")),
                None => {
                    Err(format!("unknown import {name}: it is no host function, and linking modules is not supported"))
                }
            }
        };
        let last_import = declarations.methods.iter().rposition(|method| method.import.is_some());
        let methods = declarations.method_ids().take(last_import.map_or(0, |last| last + 1));
        let linked: Result<_, String> = methods
            .map(|id| declarations.method(id).import.as_ref().map(|import| link(id, import)).transpose())
            .collect();
        linked.map_err(|problem| reprise_bytecode::printable(&problem))
    }
}
