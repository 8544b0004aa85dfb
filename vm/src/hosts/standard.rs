//! The host functions of `.bc` programs. `StandardHost` says what each does.

use super::input::Input;
use super::{Caller, HostFunction, streams};
use crate::Error;
use crate::value::Value;
use reprise_abi::Trap;
use reprise_bytecode::{Signature, StandardHost};
use reprise_dump::agent::Event;
use rustix::io::Errno;
use std::cell::RefCell;
use std::io::IoSlice;
use std::rc::Rc;

const MOST_DECIMALS: usize = 100;
const LONGEST_WORD: usize = 64;

pub fn function(name: &str, input: &Rc<RefCell<Input>>) -> Option<(Signature, HostFunction)> {
    let host: StandardHost = name.parse().ok()?;
    let input = Rc::clone(input);
    Some((host.signature(), Box::new(move |caller, args| call(host, caller, args, &mut input.borrow_mut()))))
}

fn call(host: StandardHost, caller: &mut Caller, args: &[Value], input: &mut Input) -> Result<Vec<Value>, Error> {
    let int = |index: usize| args[index].bits() as u32;
    let float = |index: usize| f64::from_bits(args[index].bits());
    match host {
        StandardHost::PrintI32 | StandardHost::PrintI64 => write(format!("{}\n", args[0]).as_bytes())?,
        // Not as a literal: a NaN's sign and payload may differ between tiers.
        StandardHost::PrintF64 => write(format!("{:?}\n", float(0)).as_bytes())?,
        StandardHost::WriteI64 => write(args[0].to_string().as_bytes())?,
        StandardHost::WriteF64 => {
            let decimals = MOST_DECIMALS.min(int(1) as usize);
            write(format!("{:.decimals$}", float(0)).as_bytes())?;
        }
        StandardHost::WriteByte => write(&[int(0) as u8])?,
        StandardHost::WriteString => match caller.bytes(int(0), int(1).into()) {
            Some(bytes) => write(bytes)?,
            None => return Err(Error::trap(Trap::MemoryOutOfBounds.to_string())),
        },
        StandardHost::ReadByte => {
            let byte = input.take_if(|_| true)?;
            return Ok(vec![byte.map_or(-1, i32::from).into()]);
        }
        StandardHost::ReadI64 => {
            let number = read_number(input)?;
            return Ok(vec![number.unwrap_or(0).into(), i32::from(number.is_some()).into()]);
        }
        StandardHost::Exit => return Err(Error::Exit(int(0) as i32)),
        StandardHost::Dump => reprise_dump::raise(Event::User, "the program asked"),
    }
    Ok(Vec::new())
}

fn write(mut bytes: &[u8]) -> Result<(), Error> {
    while !bytes.is_empty() {
        match streams::write(rustix::stdio::stdout(), &[IoSlice::new(bytes)]) {
            Ok(written) => bytes = &bytes[written..],
            Err(Errno::PIPE) => return Err(Error::OutputClosed),
            Err(error) => return Err(Error::trap(format!("cannot write to standard output: {error}"))),
        }
    }
    Ok(())
}

/// The next word, which must be a whole number.
fn read_number(input: &mut Input) -> Result<Option<i64>, Error> {
    while input.take_if(|byte| byte.is_ascii_whitespace())?.is_some() {}
    let mut bytes = Vec::new();
    while bytes.len() < LONGEST_WORD
        && let Some(byte) = input.take_if(|byte| !byte.is_ascii_whitespace())?
    {
        bytes.push(byte);
    }
    let word = reprise_bytecode::decode(&bytes);
    if word.is_empty() {
        return Ok(None);
    }
    match word.parse() {
        Ok(number) => Ok(Some(number)),
        Err(_) => {
            let word = word.escape_debug();
            Err(Error::trap(format!("`{word}` on standard input is not a whole number of 64 bits")))
        }
    }
}
