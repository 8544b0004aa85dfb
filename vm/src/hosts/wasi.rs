//! WASI preview 1 for command-line programs. A program has its three standard streams and nothing else: no file or
//! socket can be opened, so the calls for those fail as they must on such a descriptor.

use super::{Caller, HostFunction, streams};
use crate::Error;
use nix::errno::Errno;
use nix::time::ClockId;
use reprise_bytecode::{Signature, Type, Value};
use std::cell::Cell;
use std::io::{IoSlice, IsTerminal, Read};
use std::os::fd::AsFd;
use std::rc::Rc;
use std::time::Duration;

pub const MODULE: &str = "wasi_snapshot_preview1";

/// How a call fails: with one of WASI's error numbers, or by ending the program.
enum Failure {
    Errno(u16),
    Halt(Error),
}

const BADF: Failure = Failure::Errno(8);
const FAULT: Failure = Failure::Errno(21);
const INVAL: Failure = Failure::Errno(28);
const IO: Failure = Failure::Errno(29);
const NOSPC: Failure = Failure::Errno(51);
const NOSYS: Failure = Failure::Errno(52);
const NOTDIR: Failure = Failure::Errno(54);
const NOTSOCK: Failure = Failure::Errno(57);
const NOTSUP: Failure = Failure::Errno(58);
const SPIPE: Failure = Failure::Errno(70);

/// The most buffers that one read or write uses. It is then short, as the specification allows.
const MOST_BUFFERS: u32 = 1024;

pub struct Wasi {
    args: Vec<Vec<u8>>,
    environment: Vec<Vec<u8>>,
    /// The standard stream that each descriptor stands for, until it is closed.
    descriptors: [Cell<Option<Stream>>; 3],
}

#[derive(Clone, Copy, PartialEq)]
enum Stream {
    Input,
    Output,
    Errors,
}

/// One call in progress.
struct Call<'a, 'm> {
    wasi: &'a Wasi,
    caller: &'a mut Caller<'m>,
    args: &'a [Value],
}

type Outcome<T = ()> = Result<T, Failure>;

/// A function's parameters (`i` for i32, `I` for i64) and what it does.
type Definition = (&'static str, fn(&mut Call) -> Outcome);

fn definition(name: &str) -> Option<Definition> {
    Some(match name {
        "args_get" => ("ii", |call| call.strings(&call.wasi.args)),
        "args_sizes_get" => ("ii", |call| call.string_sizes(&call.wasi.args)),
        "environ_get" => ("ii", |call| call.strings(&call.wasi.environment)),
        "environ_sizes_get" => ("ii", |call| call.string_sizes(&call.wasi.environment)),
        "clock_res_get" => ("ii", |call| call.put_time(1, clock(call.arg(0))?.res())),
        "clock_time_get" => ("iIi", |call| call.put_time(2, clock(call.arg(0))?.now())),
        "random_get" => ("ii", |call| getrandom::fill(call.bytes(call.arg(0), call.arg(1).into())?).or(Err(IO))),
        "proc_exit" => ("i", |call| Err(Failure::Halt(Error::Exit(call.arg(0) as i32)))),
        "proc_raise" => ("i", |_| Err(NOSYS)),
        "sched_yield" => ("", |_| Ok(())),
        "poll_oneoff" => ("iiii", |call| call.poll()),
        "fd_read" => ("iiii", |call| call.read()),
        "fd_write" => ("iiii", |call| call.write()),
        "fd_close" => ("i", |call| call.stream(0).map(|_| call.wasi.descriptors[call.arg(0) as usize].set(None))),
        "fd_renumber" => ("ii", |call| call.renumber()),
        "fd_fdstat_get" => ("ii", |call| call.descriptor_status()),
        "fd_filestat_get" => ("ii", |call| call.file_status()),
        "fd_prestat_get" => ("ii", |_| Err(BADF)),
        "fd_prestat_dir_name" => ("iii", |_| Err(BADF)),
        "fd_seek" => ("iIii", |call| call.refuse(0, SPIPE)),
        "fd_tell" => ("ii", |call| call.refuse(0, SPIPE)),
        "fd_pread" | "fd_pwrite" => ("iiiIi", |call| call.refuse(0, SPIPE)),
        "fd_advise" => ("iIIi", |call| call.refuse(0, SPIPE)),
        "fd_allocate" => ("iII", |call| call.refuse(0, SPIPE)),
        "fd_sync" | "fd_datasync" => ("i", |call| call.refuse(0, INVAL)),
        "fd_filestat_set_size" => ("iI", |call| call.refuse(0, INVAL)),
        "fd_filestat_set_times" => ("iIIi", |call| call.refuse(0, NOTSUP)),
        "fd_fdstat_set_flags" => ("ii", |call| call.refuse(0, NOTSUP)),
        "fd_fdstat_set_rights" => ("iII", |call| call.refuse(0, NOTSUP)),
        "fd_readdir" => ("iiiIi", |call| call.refuse(0, NOTDIR)),
        "path_create_directory" | "path_remove_directory" | "path_unlink_file" => {
            ("iii", |call| call.refuse(0, NOTDIR))
        }
        "path_filestat_get" => ("iiiii", |call| call.refuse(0, NOTDIR)),
        "path_filestat_set_times" => ("iiiiIIi", |call| call.refuse(0, NOTDIR)),
        "path_link" => ("iiiiiii", |call| call.refuse(0, NOTDIR)),
        "path_open" => ("iiiiiIIii", |call| call.refuse(0, NOTDIR)),
        "path_readlink" | "path_rename" => ("iiiiii", |call| call.refuse(0, NOTDIR)),
        "path_symlink" => ("iiiii", |call| call.refuse(2, NOTDIR)),
        "sock_accept" => ("iii", |call| call.refuse(0, NOTSOCK)),
        "sock_recv" => ("iiiiii", |call| call.refuse(0, NOTSOCK)),
        "sock_send" => ("iiiii", |call| call.refuse(0, NOTSOCK)),
        "sock_shutdown" => ("ii", |call| call.refuse(0, NOTSOCK)),
        _ => return None,
    })
}

impl Wasi {
    pub fn new(args: Vec<Vec<u8>>, environment: Vec<Vec<u8>>) -> Rc<Wasi> {
        Rc::new(Wasi {
            args,
            environment,
            descriptors: [Stream::Input, Stream::Output, Stream::Errors].map(Some).map(Cell::new),
        })
    }

    pub fn function(self: &Rc<Wasi>, name: &str) -> Option<(Signature, HostFunction)> {
        let ((params, run), wasi) = (definition(name)?, Rc::clone(self));
        let params: Vec<Type> =
            params.chars().map(|letter| if letter == 'I' { Type::I64 } else { Type::I32 }).collect();
        let function: HostFunction = Box::new(move |caller, args| match run(&mut Call { wasi: &wasi, caller, args }) {
            Ok(()) => Ok(vec![0_i32.into()]),
            Err(Failure::Errno(errno)) => Ok(vec![i32::from(errno).into()]),
            Err(Failure::Halt(error)) => Err(error),
        });
        Some((Signature::new(&params, if name == "proc_exit" { &[] } else { &[Type::I32] }), function))
    }

    fn stream(&self, descriptor: u32) -> Outcome<Stream> {
        self.descriptors.get(descriptor as usize).and_then(Cell::get).ok_or(BADF)
    }
}

fn clock(id: u32) -> Outcome<ClockId> {
    let clocks = [
        ClockId::CLOCK_REALTIME,
        ClockId::CLOCK_MONOTONIC,
        ClockId::CLOCK_PROCESS_CPUTIME_ID,
        ClockId::CLOCK_THREAD_CPUTIME_ID,
    ];
    clocks.get(id as usize).copied().ok_or(INVAL)
}

/// The little-endian number in `bytes`.
fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

impl Stream {
    /// A character device, or else of unknown type.
    fn file_type(self) -> u8 {
        let is_terminal = match self {
            Stream::Input => std::io::stdin().is_terminal(),
            Stream::Output => std::io::stdout().is_terminal(),
            Stream::Errors => std::io::stderr().is_terminal(),
        };
        if is_terminal { 2 } else { 0 }
    }
}

impl Call<'_, '_> {
    fn arg(&self, index: usize) -> u32 {
        self.args[index].bits() as u32
    }

    fn bytes(&mut self, address: u32, len: u64) -> Outcome<&mut [u8]> {
        self.caller.bytes(address, len).ok_or(FAULT)
    }

    /// Stores to the address in an argument.
    fn put(&mut self, arg: usize, bytes: &[u8]) -> Outcome {
        self.bytes(self.arg(arg), bytes.len() as u64).map(|place| place.copy_from_slice(bytes))
    }

    fn put_time(&mut self, arg: usize, time: nix::Result<nix::sys::time::TimeSpec>) -> Outcome {
        self.put(arg, &(Duration::from(time.or(Err(INVAL))?).as_nanos() as u64).to_le_bytes())
    }

    fn stream(&self, arg: usize) -> Outcome<Stream> {
        self.wasi.stream(self.arg(arg))
    }

    fn refuse(&self, descriptor_arg: usize, failure: Failure) -> Outcome {
        self.stream(descriptor_arg).and(Err(failure))
    }

    fn string_sizes(&mut self, strings: &[Vec<u8>]) -> Outcome {
        self.put(0, &(strings.len() as u32).to_le_bytes())?;
        self.put(1, &strings.iter().map(|string| string.len() as u32 + 1).sum::<u32>().to_le_bytes())
    }

    fn strings(&mut self, strings: &[Vec<u8>]) -> Outcome {
        let (mut pointers, mut text) = (Vec::new(), Vec::new());
        for string in strings {
            pointers.extend(self.arg(1).wrapping_add(text.len() as u32).to_le_bytes());
            text.extend(string.iter().chain(&[0]));
        }
        self.put(0, &pointers).and_then(|()| self.put(1, &text))
    }

    /// The buffers of a read or a write. They, and the place for the count, are all in bounds.
    fn buffers(&mut self) -> Outcome<Vec<std::ops::Range<usize>>> {
        let (size, mut room) = (self.caller.memory().len(), u64::from(u32::MAX));
        self.bytes(self.arg(3), 4)?;
        let list = self.bytes(self.arg(1), 8 * u64::from(self.arg(2).min(MOST_BUFFERS)))?;
        let buffer = |entry: &[u8]| {
            let (start, len) = (number(&entry[..4]), number(&entry[4..]));
            let taken = len.min(room);
            room -= taken;
            if start + len <= size as u64 { Ok(start as usize..(start + taken) as usize) } else { Err(FAULT) }
        };
        list.chunks(8).map(buffer).collect()
    }

    fn read(&mut self) -> Outcome {
        if self.stream(0)? != Stream::Input {
            return Err(BADF);
        }
        let first = self.buffers()?.into_iter().find(|buffer| !buffer.is_empty());
        let count = match first.map(|buffer| &mut self.caller.memory()[buffer]) {
            Some(buffer) => streams::await_input(|| std::io::stdin().read(buffer)).or(Err(IO))?,
            None => 0,
        };
        self.put(3, &(count as u32).to_le_bytes())
    }

    fn write(&mut self) -> Outcome {
        let (stream, buffers) = (self.stream(0)?, self.buffers()?);
        let memory = &*self.caller.memory();
        let mut pieces: Vec<IoSlice> = buffers.iter().map(|buffer| IoSlice::new(&memory[buffer.clone()])).collect();
        let written = match stream {
            Stream::Input => return Err(BADF),
            Stream::Output => streams::write_all(std::io::stdout().as_fd(), &mut pieces),
            Stream::Errors => streams::write_all(std::io::stderr().as_fd(), &mut pieces),
        };
        written.map_err(|error| match error {
            Errno::EPIPE => Failure::Halt(Error::OutputClosed),
            Errno::ENOSPC => NOSPC,
            _ => IO,
        })?;
        self.put(3, &buffers.iter().map(|buffer| buffer.len() as u32).sum::<u32>().to_le_bytes())
    }

    fn renumber(&mut self) -> Outcome {
        self.stream(0).and(self.stream(1))?;
        let moved = self.wasi.descriptors[self.arg(0) as usize].take();
        self.wasi.descriptors[self.arg(1) as usize].set(moved);
        Ok(())
    }

    fn descriptor_status(&mut self) -> Outcome {
        const READ: u64 = 1 << 1;
        const WRITE: u64 = 1 << 6;
        const STAT_AND_POLL: u64 = 1 << 21 | 1 << 27;
        let stream = self.stream(0)?;
        let rights = STAT_AND_POLL | if stream == Stream::Input { READ } else { WRITE };
        self.put(1, [stream.file_type().into(), rights, 0].map(u64::to_le_bytes).as_flattened())
    }

    fn file_status(&mut self) -> Outcome {
        let file_type = self.stream(0)?.file_type();
        self.put(1, [0, 0, file_type.into(), 0, 0, 0, 0, 0].map(u64::to_le_bytes).as_flattened())
    }

    /// Streams count as always ready, so this waits only if all that it is given are clocks.
    fn poll(&mut self) -> Outcome {
        const SUBSCRIPTION: usize = 48;
        const EVENT: usize = 32;
        let count = u64::from(Some(self.arg(2)).filter(|&count| count > 0).ok_or(INVAL)?);
        self.bytes(self.arg(1), count * EVENT as u64)?;
        let wasi = self.wasi;
        let due = |subscription: &[u8]| {
            let (kind, id) = (subscription[8], number(&subscription[16..20]) as u32);
            let (timeout, absolute) = (Duration::from_nanos(number(&subscription[24..32])), subscription[40] & 1 != 0);
            let wait = match kind {
                0 if absolute => {
                    clock(id).and_then(|clock| clock.now().or(Err(INVAL))).map(|now| timeout.saturating_sub(now.into()))
                }
                0 => clock(id).map(|_| timeout),
                1 | 2 => wasi.stream(id).map(|_| Duration::ZERO),
                _ => Err(INVAL),
            };
            let errno = if let Err(Failure::Errno(errno)) = wait { errno } else { 0 };
            let event = [number(&subscription[..8]), u64::from(errno) | u64::from(kind) << 16, u64::from(kind != 0), 0];
            (wait.unwrap_or_default(), event.map(u64::to_le_bytes))
        };
        let subscriptions: Vec<(Duration, [[u8; 8]; 4])> =
            self.bytes(self.arg(0), count * SUBSCRIPTION as u64)?.chunks(SUBSCRIPTION).map(due).collect();
        let first = subscriptions.iter().map(|&(wait, _)| wait).min().unwrap_or_default();
        std::thread::sleep(first);
        let events: Vec<[u8; 8]> =
            subscriptions.iter().filter(|(wait, _)| *wait == first).flat_map(|&(_, event)| event).collect();
        self.put(1, events.as_flattened())?;
        self.put(3, &((size_of_val(&events[..]) / EVENT) as u32).to_le_bytes())
    }
}
