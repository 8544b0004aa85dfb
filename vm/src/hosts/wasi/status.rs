//! What can be asked and set about a descriptor or a file: its type, flags, rights, size and times.

use super::call::{Call, Version};
use super::descriptors::{Descriptor, Target, flag};
use super::errno::{Code, Outcome};
use super::process::nanoseconds;
use super::{Wasi, rights};
use cap_primitives::fs::{FollowSymlinks, Metadata, MetadataExt, SystemTimeSpec};
use rustix::fs::{FileType, OFlags, Timespec};
use std::fs::FileTimes;
use std::io::IsTerminal;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// WASI's number for a type of file.
pub fn type_number(file_type: FileType) -> u64 {
    match file_type {
        FileType::Unknown | FileType::Fifo => 0,
        FileType::BlockDevice => 1,
        FileType::CharacterDevice => 2,
        FileType::Directory => 3,
        FileType::RegularFile => 4,
        FileType::Socket => 6,
        FileType::Symlink => 7,
    }
}

/// A standard stream does not tell what it leads to, unless that is a terminal.
fn type_of(descriptor: &Descriptor) -> Outcome<FileType> {
    Ok(match &descriptor.target {
        Target::Stream(stream) if stream.is_terminal() => FileType::CharacterDevice,
        Target::Stream(_) => FileType::Unknown,
        Target::File(file) => FileType::from_raw_mode(rustix::fs::fstat(file)?.st_mode),
        Target::Folder(_) => FileType::Directory,
    })
}

pub fn of_descriptor(wasi: &mut Wasi, call: &mut Call) -> Outcome {
    let descriptor = wasi.descriptors.get(call.int())?;
    let result = call.pointer(24)?;
    let type_and_flags = type_number(type_of(descriptor)?) | u64::from(descriptor.flags) << 16;
    call.put_words(result, &[type_and_flags, descriptor.rights, descriptor.inherited_rights]);
    Ok(())
}

/// As with `fcntl`, only these two flags can change.
pub fn set_flags(wasi: &mut Wasi, call: &mut Call) -> Outcome {
    const CHANGEABLE: u16 = flag::APPEND | flag::NONBLOCK;
    let descriptor = wasi.descriptors.get_mut(call.int())?;
    descriptor.check(rights::SET_FLAGS)?;
    let flags = descriptor.flags & !CHANGEABLE | call.int() as u16 & CHANGEABLE;
    if let Target::File(file) = &descriptor.target {
        rustix::fs::fcntl_setfl(file, system_flags(flags))?;
    }
    descriptor.flags = flags;
    Ok(())
}

pub fn system_flags(flags: u16) -> OFlags {
    let mut system = OFlags::empty();
    system.set(OFlags::APPEND, flags & flag::APPEND != 0);
    system.set(OFlags::NONBLOCK, flags & flag::NONBLOCK != 0);
    system.set(OFlags::SYNC, flags & (flag::SYNC | flag::DSYNC | flag::RSYNC) != 0);
    system
}

/// Rights can only be given up.
pub fn set_rights(wasi: &mut Wasi, call: &mut Call) -> Outcome {
    let descriptor = wasi.descriptors.get_mut(call.int())?;
    let rights = call.long();
    let inherited_rights = call.long();
    if rights & !descriptor.rights != 0 || inherited_rights & !descriptor.inherited_rights != 0 {
        return Err(Code::NOTCAPABLE.into());
    }
    descriptor.rights = rights;
    descriptor.inherited_rights = inherited_rights;
    Ok(())
}

#[derive(Default)]
struct FileStatus {
    device: u64,
    inode: u64,
    file_type: u64,
    links: u64,
    size: u64,
    accessed: u64,
    modified: u64,
    changed: u64,
}

impl FileStatus {
    fn of(file: &Metadata) -> FileStatus {
        FileStatus {
            device: file.dev(),
            inode: file.ino(),
            file_type: type_number(FileType::from_raw_mode(file.mode())),
            links: file.nlink(),
            size: file.size(),
            accessed: nanoseconds(Timespec { tv_sec: file.atime(), tv_nsec: file.atime_nsec() }),
            modified: nanoseconds(Timespec { tv_sec: file.mtime(), tv_nsec: file.mtime_nsec() }),
            changed: nanoseconds(Timespec { tv_sec: file.ctime(), tv_nsec: file.ctime_nsec() }),
        }
    }

    /// Takes the place for the result, and fills it.
    fn put(self, call: &mut Call) -> Outcome {
        let FileStatus { device, inode, file_type, links, size, accessed, modified, changed } = self;
        let words: &[u64] = match call.version {
            Version::Preview1 => &[device, inode, file_type, links, size, accessed, modified, changed],
            Version::Unstable => &[device, inode, file_type | links << 32, size, accessed, modified, changed],
        };
        let result = call.pointer(size_of_val(words))?;
        call.put_words(result, words);
        Ok(())
    }
}

pub fn of_file(wasi: &mut Wasi, call: &mut Call) -> Outcome {
    let descriptor = wasi.descriptors.get(call.int())?;
    descriptor.check(rights::STATUS)?;
    let status = match &descriptor.target {
        Target::Stream(_) => FileStatus { file_type: type_number(type_of(descriptor)?), ..FileStatus::default() },
        Target::File(file) | Target::Folder(file) => FileStatus::of(&Metadata::from_file(file)?),
    };
    status.put(call)
}

pub fn of_path(wasi: &mut Wasi, call: &mut Call) -> Outcome {
    let folder = wasi.descriptors.get(call.int())?.folder(rights::PATH_STATUS)?;
    let mut follow = call.follow();
    let path = call.path()?;
    // `link/` is the folder that the link leads to. cap-primitives would drop the slash.
    if ends_in_slash(&path) || path.as_os_str().as_encoded_bytes().ends_with(b"/.") {
        follow = FollowSymlinks::Yes;
    }
    FileStatus::of(&cap_primitives::fs::stat(folder, &path, follow)?).put(call)
}

pub fn ends_in_slash(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(b"/")
}

pub fn set_size(wasi: &mut Wasi, call: &mut Call) -> Outcome {
    let file = wasi.descriptors.get(call.int())?.file(rights::SET_SIZE, Code::INVAL)?;
    Ok(file.set_len(call.long())?)
}

/// A time that is `None` stays as it is.
struct NewTimes {
    accessed: Option<SystemTime>,
    modified: Option<SystemTime>,
}

impl NewTimes {
    /// Takes two times, and flags with two bits for each: "use the time" and "use the present".
    fn take(call: &mut Call) -> Outcome<NewTimes> {
        let accessed = call.long();
        let modified = call.long();
        let flags = call.int();
        let choose = |time: u64, bits: u32| match bits & 0b11 {
            0b00 => Ok(None),
            0b01 => Ok(Some(SystemTime::UNIX_EPOCH + Duration::from_nanos(time))),
            0b10 => Ok(Some(SystemTime::now())),
            _ => Err(Code::INVAL),
        };
        Ok(NewTimes { accessed: choose(accessed, flags)?, modified: choose(modified, flags >> 2)? })
    }
}

pub fn set_times_of_file(wasi: &mut Wasi, call: &mut Call) -> Outcome {
    let file = wasi.descriptors.get(call.int())?.file(rights::SET_TIMES, Code::NOTSUP)?;
    let NewTimes { accessed, modified } = NewTimes::take(call)?;
    let mut times = FileTimes::new();
    if let Some(accessed) = accessed {
        times = times.set_accessed(accessed);
    }
    if let Some(modified) = modified {
        times = times.set_modified(modified);
    }
    Ok(file.set_times(times)?)
}

pub fn set_times_of_path(wasi: &mut Wasi, call: &mut Call) -> Outcome {
    let folder = wasi.descriptors.get(call.int())?.folder(rights::PATH_SET_TIMES)?;
    let follow = call.follow();
    let mut path = call.path()?;
    let NewTimes { accessed, modified } = NewTimes::take(call)?;
    // The `set_times` of cap-primitives, which follows links itself, opens the file. That waits if it is a FIFO.
    if follow == FollowSymlinks::Yes {
        path = cap_primitives::fs::canonicalize(folder, &path)?;
    }
    let absolute = |time| SystemTimeSpec::Absolute(cap_primitives::time::SystemTime::from_std(time));
    Ok(cap_primitives::fs::set_times_nofollow(folder, &path, accessed.map(absolute), modified.map(absolute))?)
}
