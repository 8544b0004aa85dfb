//! Opening, making, moving and removing by name.
//!
//! A program's path goes to the system only through cap-primitives, together with the folder that it starts from.
//! That is the whole confinement: it refuses every absolute path, `..` and symlink that leads out of the folder.

use super::call::Call;
use super::descriptors::{Descriptor, Target};
use super::errno::Outcome;
use super::{Wasi, rights, status};
use cap_fs_ext::OpenOptionsFollowExt;
use cap_primitives::fs::{self as confined, DirOptions, FollowSymlinks, OpenOptions, OpenOptionsExt};
use rustix::fs::OFlags;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// WASI's flags for opening.
const CREATE: u32 = 1;
const DIRECTORY: u32 = 2;
const EXCLUSIVE: u32 = 4;
const TRUNCATE: u32 = 8;

pub fn open(wasi: &mut Wasi, call: &mut Call) -> Outcome {
    // Zig does not ask which folders it has: it takes descriptor 3 for the current one.
    wasi.missed_a_folder = !wasi.has_folders;
    let parent = wasi.descriptors.get(call.int())?;
    let follow = call.follow();
    let path = call.path()?;
    let how = call.int();
    let wanted = call.long();
    let _wanted_to_inherit = call.long();
    let flags = call.int() as u16;
    let result = call.pointer(4)?;

    let mut needed = rights::OPEN;
    if how & CREATE != 0 {
        needed |= rights::CREATE_FILE;
    }
    if how & TRUNCATE != 0 {
        needed |= rights::PATH_SET_SIZE;
    }
    let folder = parent.folder(needed)?;
    let directions = wanted & parent.inherited_rights & (rights::READ | rights::WRITE);
    let writes = directions & rights::WRITE != 0;
    if writes {
        parent.check_writable()?;
    }

    let mut system_flags = status::system_flags(flags) | OFlags::NOCTTY;
    system_flags.set(OFlags::CREATE, how & CREATE != 0);
    system_flags.set(OFlags::DIRECTORY, how & DIRECTORY != 0);
    system_flags.set(OFlags::EXCL, how & EXCLUSIVE != 0);
    system_flags.set(OFlags::TRUNC, how & TRUNCATE != 0);
    let mut options = OpenOptions::new();
    options.read(directions != rights::WRITE).write(writes).follow(follow).custom_flags(system_flags.bits() as i32);
    let file = confined::open(folder, &path, &options)?;

    let inherited = parent.inherited_rights;
    let mut opened = if file.metadata()?.is_dir() {
        Descriptor::new(Target::Folder(file), rights::OF_FOLDERS & inherited, inherited, parent.access)
    } else {
        let others = rights::OF_FILES & inherited & !(rights::READ | rights::WRITE);
        Descriptor::new(Target::File(file), directions | others, 0, parent.access)
    };
    opened.flags = flags;
    call.put(result, wasi.descriptors.add(opened).into());
    Ok(())
}

pub fn create_folder(wasi: &mut Wasi, call: &mut Call) -> Outcome {
    let folder = wasi.descriptors.get(call.int())?.folder(rights::CREATE_FOLDER)?;
    Ok(confined::create_dir(folder, &call.path()?, &DirOptions::new())?)
}

pub fn remove_folder(wasi: &mut Wasi, call: &mut Call) -> Outcome {
    let folder = wasi.descriptors.get(call.int())?.folder(rights::REMOVE_FOLDER)?;
    let path = call.path()?;
    // cap-primitives takes `name/` for `name/.`, which cannot be removed.
    let mut bytes = path.as_os_str().as_bytes();
    while let [rest @ .., b'/'] = bytes
        && !rest.is_empty()
    {
        bytes = rest;
    }
    Ok(confined::remove_dir(folder, Path::new(OsStr::from_bytes(bytes)))?)
}

pub fn remove_file(wasi: &mut Wasi, call: &mut Call) -> Outcome {
    let folder = wasi.descriptors.get(call.int())?.folder(rights::REMOVE_FILE)?;
    Ok(confined::remove_file(folder, &call.path()?)?)
}

pub fn rename(wasi: &mut Wasi, call: &mut Call) -> Outcome {
    let old_folder = wasi.descriptors.get(call.int())?.folder(rights::RENAME_SOURCE)?;
    let mut old_path = call.path()?;
    let new_folder = wasi.descriptors.get(call.int())?.folder(rights::RENAME_TARGET)?;
    let new_path = call.path()?;
    // A slash at the end of either name means that a folder is moved. cap-primitives heeds only the old name's.
    if status::ends_in_slash(&new_path) {
        old_path.push("");
    }
    Ok(confined::rename(old_folder, &old_path, new_folder, &new_path)?)
}

pub fn hard_link(wasi: &mut Wasi, call: &mut Call) -> Outcome {
    let old_folder = wasi.descriptors.get(call.int())?.folder(rights::LINK_SOURCE)?;
    let follow = call.follow();
    let mut old_path = call.path()?;
    let new_folder = wasi.descriptors.get(call.int())?.folder(rights::LINK_TARGET)?;
    let new_path = call.path()?;
    if follow == FollowSymlinks::Yes {
        old_path = confined::canonicalize(old_folder, &old_path)?;
    }
    Ok(confined::hard_link(old_folder, &old_path, new_folder, &new_path)?)
}

pub fn symlink(wasi: &mut Wasi, call: &mut Call) -> Outcome {
    let contents = call.path()?;
    let folder = wasi.descriptors.get(call.int())?.folder(rights::SYMLINK)?;
    Ok(confined::symlink(&contents, folder, &call.path()?)?)
}

pub fn read_link(wasi: &mut Wasi, call: &mut Call) -> Outcome {
    let folder = wasi.descriptors.get(call.int())?.folder(rights::READ_LINK)?;
    let path = call.path()?;
    let buffer = call.buffer()?;
    let result = call.pointer(4)?;
    let contents = confined::read_link(folder, &path)?;
    let count = call.put_bytes(buffer, contents.as_os_str().as_bytes());
    call.put(result, count as u64);
    Ok(())
}
