//! Runs a program in a VM of the worker's own. That takes a small part of the time that starting a process does.

use super::specimen::Specimen;
use crate::evaluate::Bits;
use reprise_abi::Trap;
use reprise_bytecode::{HOST_MODULE, StandardHost};
use reprise_vm::config::Config;
use reprise_vm::hosts::{HostSignature, Hosts};
use reprise_vm::runtime::Runtime;
use reprise_vm::{Error, StateDigest, Type, Value};
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

/// What messages call the program.
pub const FILE_NAME: &str = "fuzz.bc";

/// In KiB. Each part of a larger one takes some system calls.
const CODE_CACHE: u32 = 16 << 10;

pub struct Vm<'a> {
    specimen: &'a Specimen,
    pub runtime: Rc<Runtime>,
    printed: Rc<RefCell<Vec<Value>>>,
}

/// All that came of one call.
pub struct Seen {
    /// A trap has its stack.
    pub ending: Result<Vec<Value>, Error>,
    printed: Vec<Value>,
    state: Option<StateDigest>,
}

impl<'a> Vm<'a> {
    pub fn new(specimen: &'a Specimen, mut config: Config) -> Result<Vm<'a>, Error> {
        config.tuning.code_cache = config.tuning.code_cache.min(CODE_CACHE);
        let printed: Rc<RefCell<Vec<Value>>> = Rc::default();
        let mut hosts = Hosts::default();
        for host in [StandardHost::PrintI32, StandardHost::PrintI64, StandardHost::PrintF64] {
            let printed = Rc::clone(&printed);
            let print = move |_: &mut reprise_vm::Caller, args: &[Value]| {
                printed.borrow_mut().extend(args);
                Ok(Vec::new())
            };
            hosts.add(HOST_MODULE, &host.to_string(), HostSignature::from(&host.signature()), Box::new(print));
        }
        let runtime = Runtime::new(specimen.program.clone(), FILE_NAME, config, hosts)?;
        Ok(Vm { specimen, runtime, printed })
    }

    /// Makes the specimen's call with this index.
    pub fn call(&self, index: usize) -> Seen {
        let Specimen { program, entry, calls, .. } = self.specimen;
        let params = &program.declarations().signature(*entry).params;
        let args: Vec<Value> = params.iter().zip(&calls[index]).map(|(&ty, &bits)| value(ty.into(), bits)).collect();
        let started = if index == 0 { self.runtime.start(None) } else { Ok(()) };
        let ending = started.and_then(|()| self.runtime.call(*entry, &args));
        // A real run shows its state only by a trap. A small program's test can always end in one.
        let shows_state = ending.is_err() || program.entry() != Some(*entry);
        Seen { ending, printed: self.printed.take(), state: shows_state.then(|| self.runtime.state_digest()) }
    }

    /// Only one VM at a time can have the fixed context, and a compile thread may hold on to it a moment longer.
    pub fn end(self) {
        let space = Arc::clone(&self.runtime.engine.space);
        drop(self);
        while Arc::strong_count(&space) > 1 {
            std::thread::yield_now();
        }
    }
}

fn value(ty: Type, bits: Bits) -> Value {
    if ty == Type::V128 { bits.into() } else { Value::from_bits(ty, bits as u64) }
}

impl Seen {
    /// How it departs from the interpreter's, if it does.
    pub fn departure(&self, truth: &Seen) -> Option<String> {
        if self.printed != truth.printed {
            return Some("the output differs from the interpreter's".into());
        }
        if self.ending != truth.ending {
            return Some(format!("the call ends in {}, but the interpreter's in {}", self.fate(), truth.fate()));
        }
        Some(format!("{} from the interpreter's", self.state?.difference(&truth.state?)?))
    }

    pub fn is_out_of_memory(&self) -> bool {
        matches!(&self.ending, Err(Error::Trap { message, .. }) if *message == Trap::OutOfMemory.to_string())
    }

    fn fate(&self) -> String {
        self.ending.as_ref().map_or_else(Error::to_string, |_| "a return".into())
    }
}
