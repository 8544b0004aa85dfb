//! The host functions of `.bc` programs. `StandardHost` says what each does.

use super::{Caller, HostFunction, streams};
use crate::Error;
use nix::errno::Errno;
use reprise_abi::Trap;
use reprise_bytecode::{Signature, StandardHost, Value};
use reprise_dump::agent::Event;
use std::io::{BufRead, IoSlice, StdinLock};
use std::os::fd::AsFd;

const MOST_DECIMALS: u64 = 100;

pub fn function(name: &str) -> Option<(Signature, HostFunction)> {
    let host: StandardHost = name.parse().ok()?;
    Some((host.signature(), Box::new(move |caller, args| call(host, caller, args))))
}

fn call(host: StandardHost, caller: &mut Caller, args: &[Value]) -> Result<Vec<Value>, Error> {
    let float = || f64::from_bits(args[0].bits());
    match host {
        StandardHost::PrintI32 | StandardHost::PrintI64 => write(format!("{}\n", args[0]).as_bytes())?,
        // Not as a literal: a NaN's sign and payload may differ between tiers.
        StandardHost::PrintF64 => write(format!("{:?}\n", float()).as_bytes())?,
        StandardHost::WriteI64 => write(args[0].to_string().as_bytes())?,
        StandardHost::WriteF64 => {
            write(format!("{:.*}", args[1].bits().min(MOST_DECIMALS) as usize, float()).as_bytes())?
        }
        StandardHost::WriteByte => write(&[args[0].bits() as u8])?,
        StandardHost::WriteString => {
            write(
                caller
                    .bytes(args[0].bits() as u32, args[1].bits())
                    .ok_or_else(|| Error::trap(Trap::MemoryOutOfBounds.to_string()))?,
            )?;
        }
        StandardHost::ReadByte => {
            return Ok(vec![take_if(&mut std::io::stdin().lock(), |_| true)?.map_or(-1, i32::from).into()]);
        }
        StandardHost::ReadI64 => {
            let number = read_number(&mut std::io::stdin().lock())?;
            return Ok(vec![number.unwrap_or(0).into(), i32::from(number.is_some()).into()]);
        }
        StandardHost::Exit => return Err(Error::Exit(args[0].bits() as i32)),
        StandardHost::Dump => reprise_dump::raise(Event::User, "the program asked"),
    }
    Ok(Vec::new())
}

fn write(bytes: &[u8]) -> Result<(), Error> {
    streams::write_all(std::io::stdout().as_fd(), &mut [IoSlice::new(bytes)]).map_err(|error| match error {
        Errno::EPIPE => Error::OutputClosed,
        other => Error::trap(format!("cannot write to standard output: {}", other.desc())),
    })
}

fn take_if(input: &mut StdinLock, wanted: fn(&u8) -> bool) -> Result<Option<u8>, Error> {
    let next = streams::await_input(|| Ok(input.fill_buf()?.first().copied()));
    let next = next.map_err(|error| Error::trap(format!("cannot read standard input: {error}")))?;
    Ok(next.filter(wanted).inspect(|_| input.consume(1)))
}

/// The next word, which must be a whole number.
fn read_number(input: &mut StdinLock) -> Result<Option<i64>, Error> {
    const LONGEST: usize = 64;
    while take_if(input, u8::is_ascii_whitespace)?.is_some() {}
    let bytes = std::iter::from_fn(|| take_if(input, |byte| !byte.is_ascii_whitespace()).transpose());
    let bytes = bytes.take(LONGEST).collect::<Result<Vec<u8>, Error>>()?;
    let word = reprise_bytecode::decode(&bytes);
    let refusal =
        |_| Error::trap(format!("`{}` on standard input is not a whole number of 64 bits", word.escape_debug()));
    (!word.is_empty()).then(|| word.parse().map_err(refusal)).transpose()
}
