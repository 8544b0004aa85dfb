//! Reading, writing, and the position in a file.

use super::Wasi;
use super::call::{Call, Place, Version};
use super::descriptors::Descriptor;
use super::errno::{Code, Failure, Outcome};
use super::rights;
use crate::Error;
use crate::hosts::streams;
use rustix::event::PollFlags;
use rustix::fs::{Advice, FallocateFlags, FileType, SeekFrom};
use rustix::io::Errno;
use std::io::IoSlice;
use std::num::NonZeroU64;

pub fn read(wasi: &mut Wasi, call: &mut Call) -> Outcome {
    let descriptor = wasi.descriptors.get(call.int())?;
    let source = descriptor.any(rights::READ)?;
    let buffers = call.buffers()?;
    let result = call.pointer(4)?;
    let count = fill(call, buffers, |buffer, so_far| {
        let may_wait = descriptor.may_wait() && so_far == 0;
        if !may_wait && !streams::is_ready(source, PollFlags::IN)? {
            return Err(Errno::AGAIN);
        }
        streams::read(source, buffer)
    })?;
    call.put(result, count);
    Ok(())
}

pub fn read_at(wasi: &mut Wasi, call: &mut Call) -> Outcome {
    let file = wasi.descriptors.get(call.int())?.file(rights::READ | rights::SEEK, Code::SPIPE)?;
    let buffers = call.buffers()?;
    let offset = call.long();
    let result = call.pointer(4)?;
    let count = fill(call, buffers, |buffer, so_far| rustix::io::pread(file, buffer, offset + so_far))?;
    call.put(result, count);
    Ok(())
}

/// Reads into one buffer after another, since they may overlap, until a read is short. Returns the count.
fn fill(
    call: &mut Call,
    buffers: Vec<Place>,
    mut read: impl FnMut(&mut [u8], u64) -> Result<usize, Errno>,
) -> Outcome<u64> {
    let mut total = 0;
    for place in buffers {
        let count = match read(&mut call.caller.memory()[place.clone()], total) {
            Ok(count) => count,
            Err(_) if total > 0 => break,
            Err(error) => return Err(error.into()),
        };
        call.caller.has_written(place.start..place.start + count);
        total += count as u64;
        if count < place.len() {
            break;
        }
    }
    Ok(total)
}

pub fn write(wasi: &mut Wasi, call: &mut Call) -> Outcome {
    let descriptor = wasi.descriptors.get(call.int())?;
    descriptor.check(rights::WRITE)?;
    let buffers = call.buffers()?;
    let result = call.pointer(4)?;
    let mut pieces = pieces(call, buffers);
    let count = if descriptor.may_wait() { write_all(descriptor, &mut pieces) } else { write_now(descriptor, &pieces) };
    call.put(result, count? as u64);
    Ok(())
}

/// As for a native program, this is short only if the rest cannot be written. The next write then says why.
fn write_all(descriptor: &Descriptor, mut pieces: &mut [IoSlice]) -> Outcome<usize> {
    let sink = descriptor.any(rights::WRITE)?;
    let mut total = 0;
    while !pieces.is_empty() {
        let count = match streams::write(sink, pieces) {
            Ok(count) => count,
            Err(error) if total > 0 && error != Errno::PIPE => break,
            Err(error) => return Err(write_failure(descriptor, error)),
        };
        total += count;
        IoSlice::advance_slices(&mut pieces, count);
        // A signal cuts a write to a pipe short. Only a limit does that to a file, and trying again raises SIGXFSZ.
        if !pieces.is_empty() && FileType::from_raw_mode(rustix::fs::fstat(sink)?.st_mode).is_file() {
            break;
        }
    }
    Ok(total)
}

/// Writes what can be written without waiting.
fn write_now(descriptor: &Descriptor, pieces: &[IoSlice]) -> Outcome<usize> {
    let sink = descriptor.any(rights::WRITE)?;
    if !descriptor.is_stream() {
        return Ok(rustix::io::writev(sink, pieces)?);
    }
    // To the system a standard stream stays blocking. One that is ready takes `PIPE_BUF` bytes at once.
    if !streams::is_ready(sink, PollFlags::OUT)? {
        return Err(Code::AGAIN.into());
    }
    let bytes: Vec<u8> = pieces.iter().flat_map(|piece| piece.iter().copied()).take(libc::PIPE_BUF).collect();
    rustix::io::write(sink, &bytes).map_err(|error| write_failure(descriptor, error))
}

fn write_failure(descriptor: &Descriptor, error: Errno) -> Failure {
    if error == Errno::PIPE && descriptor.is_stream() { Failure::Halt(Error::OutputClosed) } else { error.into() }
}

pub fn write_at(wasi: &mut Wasi, call: &mut Call) -> Outcome {
    let file = wasi.descriptors.get(call.int())?.file(rights::WRITE | rights::SEEK, Code::SPIPE)?;
    let buffers = call.buffers()?;
    let offset = call.long();
    let result = call.pointer(4)?;
    let count = rustix::io::pwritev(file, &pieces(call, buffers), offset)?;
    call.put(result, count as u64);
    Ok(())
}

fn pieces<'a>(call: &'a mut Call, buffers: Vec<Place>) -> Vec<IoSlice<'a>> {
    for buffer in &buffers {
        call.caller.will_read(buffer);
    }
    let memory = &*call.caller.memory();
    buffers.into_iter().map(|buffer| IoSlice::new(&memory[buffer])).collect()
}

pub fn seek(wasi: &mut Wasi, call: &mut Call) -> Outcome {
    let descriptor = wasi.descriptors.get(call.int())?;
    let offset = call.long();
    let whence = call.int();
    let to = match (call.version, whence) {
        (Version::Preview1, 0) | (Version::Unstable, 2) => SeekFrom::Start(offset),
        (Version::Preview1, 1) | (Version::Unstable, 0) => SeekFrom::Current(offset as i64),
        (Version::Preview1, 2) | (Version::Unstable, 1) => SeekFrom::End(offset as i64),
        _ => return Err(Code::INVAL.into()),
    };
    move_to(descriptor, to, call)
}

pub fn tell(wasi: &mut Wasi, call: &mut Call) -> Outcome {
    move_to(wasi.descriptors.get(call.int())?, SeekFrom::Current(0), call)
}

/// Takes the place for the new position.
fn move_to(descriptor: &Descriptor, to: SeekFrom, call: &mut Call) -> Outcome {
    let needed = if to == SeekFrom::Current(0) { rights::TELL } else { rights::SEEK };
    let file = descriptor.file(needed, Code::SPIPE)?;
    let result = call.pointer(8)?;
    call.put(result, rustix::fs::seek(file, to)?);
    Ok(())
}

pub fn advise(wasi: &mut Wasi, call: &mut Call) -> Outcome {
    let file = wasi.descriptors.get(call.int())?.file(rights::ADVISE, Code::SPIPE)?;
    let offset = call.long();
    let len = call.long();
    let advice = match call.int() {
        0 => Advice::Normal,
        1 => Advice::Sequential,
        2 => Advice::Random,
        3 => Advice::WillNeed,
        4 => Advice::DontNeed,
        5 => Advice::NoReuse,
        _ => return Err(Code::INVAL.into()),
    };
    Ok(rustix::fs::fadvise(file, offset, NonZeroU64::new(len), advice)?)
}

pub fn allocate(wasi: &mut Wasi, call: &mut Call) -> Outcome {
    let file = wasi.descriptors.get(call.int())?.file(rights::ALLOCATE, Code::SPIPE)?;
    let offset = call.long();
    let len = call.long();
    Ok(rustix::fs::fallocate(file, FallocateFlags::empty(), offset, len)?)
}

pub fn sync(wasi: &mut Wasi, call: &mut Call) -> Outcome {
    Ok(wasi.descriptors.get(call.int())?.file(rights::SYNC, Code::INVAL)?.sync_all()?)
}

pub fn sync_data(wasi: &mut Wasi, call: &mut Call) -> Outcome {
    Ok(wasi.descriptors.get(call.int())?.file(rights::DATASYNC, Code::INVAL)?.sync_data()?)
}
