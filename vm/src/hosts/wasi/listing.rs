//! Which folders the program was given, and what is in a folder.

use super::call::Call;
use super::errno::{Code, Outcome};
use super::{Wasi, rights, status};
use rustix::fs::{Dir, DirEntry};
use std::fs::File;

/// A program finds its folders by asking this of each descriptor from 3 on, until it fails.
pub fn given_folder(wasi: &mut Wasi, call: &mut Call) -> Outcome {
    wasi.missed_a_folder = !wasi.has_folders;
    let name = given_name(wasi, call.int())?;
    let result = call.pointer(8)?;
    // The low half is the kind of thing that was given, and zero is a folder.
    call.put(result, (name.len() as u64) << 32);
    Ok(())
}

pub fn given_folder_name(wasi: &mut Wasi, call: &mut Call) -> Outcome {
    let name = given_name(wasi, call.int())?;
    let buffer = call.buffer()?;
    if buffer.len() < name.len() {
        return Err(Code::NAMETOOLONG.into());
    }
    call.put_bytes(buffer, name);
    Ok(())
}

fn given_name(wasi: &Wasi, descriptor: u32) -> Outcome<&[u8]> {
    Ok(wasi.descriptors.get(descriptor)?.given_as.as_ref().ok_or(Code::BADF)?)
}

/// Fills the buffer to its last byte, if need be with part of an entry. A cookie is an entry's index.
pub fn read_folder(wasi: &mut Wasi, call: &mut Call) -> Outcome {
    let descriptor = wasi.descriptors.get_mut(call.int())?;
    let folder = descriptor.folder(rights::READ_FOLDER)?;
    let buffer = call.buffer()?;
    let cookie = call.long() as usize;
    let result = call.pointer(4)?;
    if cookie == 0 || descriptor.entries.is_empty() {
        descriptor.entries = entries(folder)?;
    }
    let mut free = buffer.clone();
    for entry in descriptor.entries.iter().skip(cookie) {
        if free.is_empty() {
            break;
        }
        free.start += call.put_bytes(free.clone(), entry);
    }
    call.put(result, (free.start - buffer.start) as u64);
    Ok(())
}

/// `.` and `..`, and then the rest by name, so that a run is the same on a copy of the folder.
fn entries(folder: &File) -> Outcome<Vec<Vec<u8>>> {
    let mut found = Dir::read_from(folder)?.collect::<Result<Vec<DirEntry>, _>>()?;
    found.sort_by_cached_key(|entry| {
        let name = entry.file_name().to_owned();
        let is_ordinary = *name != *c"." && *name != *c"..";
        (is_ordinary, name)
    });
    let mut entries = Vec::new();
    for (index, entry) in found.iter().enumerate() {
        let name = entry.file_name().to_bytes();
        let next_cookie = index as u64 + 1;
        let length_and_type = name.len() as u64 | status::type_number(entry.file_type()) << 32;
        let header = [next_cookie, entry.ino(), length_and_type].map(u64::to_le_bytes);
        entries.push([header.as_flattened(), name].concat());
    }
    Ok(entries)
}
