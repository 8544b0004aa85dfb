//! Record and replay of host calls. A *tape* holds what the world outside answered a run, so that any number of later
//! runs get the same input, files, clocks and random numbers, and change nothing.
//!
//! Output on the standard streams is never played back. It is how a wrong run shows itself.
//!
//! A tape lasts for one command, so its format has no version. `vm compare` does without one that a build cannot play.

use super::caller::{Caller, HostFunction, Touched, hash_of};
use crate::Error;
use crate::value::{Kind, Value};
use reprise_bytecode::{MethodId, Type};
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::ops::Range;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

const MOST_BYTES: usize = 2 << 30;
/// It is neither null nor an `i31`.
const SOME_REFERENCE: u64 = 2;

/// What a run is to do with a tape.
#[derive(Clone)]
pub enum TapeUse {
    Record(PathBuf),
    PlayBack(PathBuf),
}

#[derive(Serialize, Deserialize)]
pub struct HostCall {
    pub function: MethodId,
    pub args: Vec<u64>,
    /// Whether it printed or ended the run, and so is really made each time.
    is_live: bool,
    /// The bytes of the program's memory that it looked at.
    pub read: Vec<Range<usize>>,
    hash_of_read: u64,
    /// Each address that it wrote to, with the bytes.
    pub written: Vec<(usize, Vec<u8>)>,
    pub outcome: Outcome,
}

#[derive(Serialize, Deserialize)]
pub enum Outcome {
    Returned(Vec<u64>),
    Exited(i32),
    Trapped(String),
}

/// One call that the program is making.
pub(super) struct Asked<'a> {
    pub function: MethodId,
    pub name: &'a str,
    pub args: &'a [Value],
    pub result_types: &'a [Type],
    /// Whether it prints or ends the run, unless the program has put a file in the place of its output.
    pub seems_live: bool,
}

/// The calls on a tape, in order.
pub struct HostCalls(BufReader<File>);

impl HostCalls {
    pub fn open(path: &Path) -> io::Result<HostCalls> {
        Ok(HostCalls(BufReader::new(File::open(path)?)))
    }

    pub fn next_call(&mut self) -> io::Result<Option<HostCall>> {
        if self.0.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let mut length = [0; 4];
        self.0.read_exact(&mut length)?;
        let mut bytes = vec![0; u32::from_le_bytes(length) as usize];
        self.0.read_exact(&mut bytes)?;
        postcard::from_bytes(&bytes).map_err(io::Error::other)
    }
}

pub(super) struct Recorder {
    file: BufWriter<File>,
    bytes: usize,
}

impl Recorder {
    /// A tape holds all that the program has read, so it is private. It never takes the place of another file.
    pub fn create(path: &Path) -> io::Result<Recorder> {
        let file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
        Ok(Recorder { file: BufWriter::new(file), bytes: 0 })
    }

    pub fn record(
        &mut self,
        asked: &Asked,
        function: &mut HostFunction,
        caller: &mut Caller,
    ) -> Result<Vec<Value>, Error> {
        let mut touched = Touched::default();
        let result = function(&mut caller.noting(&mut touched), asked.args);
        let memory = caller.memory();
        let outcome = match &result {
            Ok(results) => Outcome::Returned(words(results)),
            Err(Error::Exit(status)) => Outcome::Exited(*status),
            Err(Error::Trap { message, .. }) => Outcome::Trapped(message.clone()),
            Err(_) => return result,
        };
        let call = HostCall {
            function: asked.function,
            args: words(asked.args),
            is_live: asked.seems_live,
            read: touched.read,
            hash_of_read: touched.hash_of_read,
            written: touched.written.into_iter().map(|place| (place.start, memory[place].to_vec())).collect(),
            outcome,
        };
        self.write(&call).map_err(cannot_record)?;
        result
    }

    fn write(&mut self, call: &HostCall) -> io::Result<()> {
        let bytes = postcard::to_stdvec(&Some(call)).map_err(io::Error::other)?;
        self.bytes += bytes.len() + size_of::<u32>();
        if self.bytes > MOST_BYTES {
            return Err(io::Error::other(format!("they take more than {} GiB", MOST_BYTES >> 30)));
        }
        self.file.write_all(&(bytes.len() as u32).to_le_bytes())?;
        self.file.write_all(&bytes)
    }

    pub fn finish(&mut self) -> Result<(), Error> {
        self.file.flush().map_err(cannot_record)
    }
}

pub(super) struct Player {
    calls: HostCalls,
    /// The next call that is not live.
    next: Option<HostCall>,
}

impl Player {
    pub fn open(path: &Path) -> io::Result<Player> {
        let mut player = Player { calls: HostCalls::open(path)?, next: None };
        player.advance()?;
        Ok(player)
    }

    /// Returns the call that was next.
    fn advance(&mut self) -> io::Result<Option<HostCall>> {
        let mut next = self.calls.next_call()?;
        while next.as_ref().is_some_and(|call| call.is_live) {
            next = self.calls.next_call()?;
        }
        Ok(std::mem::replace(&mut self.next, next))
    }

    /// Whether the recording has a call like this one next, on the same descriptor.
    pub fn expects(&self, asked: &Asked) -> bool {
        let Some(next) = &self.next else { return false };
        next.function == asked.function && next.args.first() == words(asked.args).first()
    }

    /// A call that is not the recorded one traps.
    pub fn play(&mut self, asked: &Asked, memory: &mut [u8]) -> Result<Vec<Value>, Error> {
        let name = asked.name;
        let unreadable = |error| Error::Load(format!("cannot play the host calls back: {error}"));
        let Some(call) = self.advance().map_err(unreadable)?.filter(|call| call.function == asked.function) else {
            return Err(Error::trap(format!("it calls `{name}`, which the recorded run did not do here")));
        };
        if call.args != words(asked.args) {
            let args = words(asked.args);
            return Err(Error::trap(format!("it calls `{name}` with {args:?}, not the recorded {:?}", call.args)));
        }
        if hash_of(memory, &call.read) != Some(call.hash_of_read) {
            return Err(Error::trap(format!("it gives `{name}` other bytes than were recorded")));
        }
        for (address, bytes) in &call.written {
            let Some(place) = memory.get_mut(*address..address + bytes.len()) else {
                return Err(Error::trap(format!("it calls `{name}` with less memory than was recorded")));
            };
            place.copy_from_slice(bytes);
        }
        match call.outcome {
            Outcome::Returned(results) => {
                let mut words = results.into_iter();
                let mut next_word = || words.next().expect("they were recorded from the same function");
                let value = |&ty: &Type| match ty {
                    Type::V128 => Value::vector(next_word(), next_word()),
                    _ => Value::from_bits(ty.into(), next_word()),
                };
                Ok(asked.result_types.iter().map(value).collect())
            }
            Outcome::Exited(status) => Err(Error::Exit(status)),
            Outcome::Trapped(message) => Err(Error::trap(message)),
        }
    }

    /// The function of the first recorded call that has not been made.
    pub fn missed(&self) -> Option<MethodId> {
        self.next.as_ref().map(|call| call.function)
    }
}

/// Only a stand-in takes references, and it gives none but null. Objects and methods are numbered otherwise in another
/// run, or in a reduced program, so they all look alike here.
fn words(values: &[Value]) -> Vec<u64> {
    let mut words = Vec::new();
    for value in values {
        if matches!(value.kind, Kind::Object | Kind::Method) {
            words.push(SOME_REFERENCE);
        } else {
            words.extend(value.words());
        }
    }
    words
}

fn cannot_record(error: io::Error) -> Error {
    Error::Load(format!("cannot record the host calls: {error}"))
}
