//! The host functions of one program, and the one way to call them.

use super::caller::{Caller, HostFunction};
use super::input::Input;
use super::tape::{Asked, Player, Recorder, TapeUse};
use super::wasi::Wasi;
use crate::Error;
use crate::handles::Handles;
use crate::value::Value;
use reprise_bytecode::{Declarations, HOST_MODULE, Import, MethodId, Signature, printable};
use std::cell::RefCell;
use std::io;
use std::rc::Rc;

pub struct Linked {
    /// By method.
    pub(super) functions: Vec<Option<LinkedFunction>>,
    pub(super) input: Rc<RefCell<Input>>,
    pub(super) wasi: Rc<RefCell<Wasi>>,
    tape: Option<Tape>,
    calls: u64,
}

pub(super) struct LinkedFunction {
    /// That of the import, but with two `i64`s for each `v128` that the function takes in halves.
    pub signature: Signature,
    pub function: HostFunction,
}

enum Tape {
    Recording(Recorder),
    Playing(Player),
}

/// The descriptors of standard output and standard error.
const OUTPUTS: [u64; 2] = [1, 2];

impl Linked {
    pub(super) fn new(wasi: Wasi, tape: Option<&TapeUse>) -> io::Result<Linked> {
        let tape = match tape {
            Some(TapeUse::Record(path)) => Some(Tape::Recording(Recorder::create(path)?)),
            Some(TapeUse::PlayBack(path)) => Some(Tape::Playing(Player::open(path)?)),
            None => None,
        };
        Ok(Linked { functions: Vec::new(), input: Rc::default(), wasi: Rc::new(RefCell::new(wasi)), tape, calls: 0 })
    }

    /// As the function has it.
    pub(crate) fn signature(&self, id: MethodId) -> &Signature {
        &self.functions[id.index()].as_ref().expect("linking gives every import a function").signature
    }

    pub(crate) fn call(
        &mut self,
        declarations: &Declarations,
        id: MethodId,
        memory: &mut [u8],
        handles: &Handles,
        args: &[Value],
    ) -> Result<Vec<Value>, Error> {
        self.calls += 1;
        let LinkedFunction { signature, function } =
            self.functions[id.index()].as_mut().expect("linking gives every import a function");
        let caller = &mut Caller::new(memory, handles);
        let Some(tape) = &mut self.tape else {
            return function(caller, args);
        };
        let import = declarations.method(id).import.as_ref().expect("it has a function");
        let mut asked = Asked {
            function: id,
            name: &printable(&import.field),
            args,
            result_types: &signature.results,
            seems_live: seems_live(import, args),
        };
        match tape {
            Tape::Recording(recorder) => {
                let is_stream = |descriptor: &Value| self.wasi.borrow().is_stream(descriptor.bits() as u32);
                asked.seems_live &= import.field != "fd_write" || args.first().is_some_and(is_stream);
                recorder.record(&asked, function, caller)
            }
            Tape::Playing(player) if asked.seems_live && !player.expects(&asked) => function(caller, args),
            Tape::Playing(player) => player.play(&asked, caller.memory()),
        }
    }

    /// How many calls the program has made.
    pub fn calls(&self) -> u64 {
        self.calls
    }

    /// For the end of a run. One that has left out a recorded call traps.
    pub fn finish_tape(&mut self, declarations: &Declarations) -> Result<(), Error> {
        let missed = match &mut self.tape {
            Some(Tape::Recording(recorder)) => return recorder.finish(),
            Some(Tape::Playing(player)) => player.missed(),
            None => None,
        };
        let Some(import) = missed.and_then(|id| declarations.method(id).import.as_ref()) else { return Ok(()) };
        Err(Error::trap(format!("it ends without the recorded call of `{}`", printable(&import.field))))
    }

    /// For the end of a call: leaves the input that the program has not asked for to the next reader.
    pub fn give_back_input(&self) {
        self.input.borrow_mut().give_back();
    }

    /// Whether the program looked for a folder, and was given none.
    pub fn missed_a_folder(&self) -> bool {
        self.wasi.borrow().missed_a_folder
    }
}

fn seems_live(import: &Import, args: &[Value]) -> bool {
    match &*import.field {
        "read_byte" | "read_i64" => false,
        "fd_write" => args.first().is_some_and(|descriptor| OUTPUTS.contains(&descriptor.bits())),
        "proc_exit" => true,
        _ => import.module == HOST_MODULE,
    }
}
