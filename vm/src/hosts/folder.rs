//! A folder that a WASI program is given.

use crate::Error;
use rustix::fs::{Mode, OFlags};
use std::ffi::OsStr;
use std::fs::{File, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    ReadOnly,
    ReadWrite,
}

pub struct Folder {
    pub(super) file: File,
    /// What the user calls it.
    host: PathBuf,
    /// What the program calls it.
    pub(super) name: Vec<u8>,
    pub(super) access: Access,
}

impl Folder {
    /// Splits `HOST[::GUEST]`, at the last `::`. Without one, the program's name for the folder is the user's.
    ///
    /// But the current folder is called `/`. WASI's C library takes the two names alike, and Go finds no file under `.`.
    pub fn split(spec: &OsStr) -> (&Path, &OsStr) {
        let bytes = spec.as_bytes();
        match bytes.windows(2).rposition(|pair| pair == b"::") {
            Some(at) => (Path::new(OsStr::from_bytes(&bytes[..at])), OsStr::from_bytes(&bytes[at + 2..])),
            None if Path::new(spec) == Path::new(".") => (Path::new(spec), OsStr::new("/")),
            None => (Path::new(spec), spec),
        }
    }

    pub fn open(host: &Path, guest: &OsStr, access: Access) -> Result<Folder, Error> {
        match File::options().read(true).custom_flags(libc::O_DIRECTORY).open(host) {
            Ok(file) => Ok(Folder { file, host: host.into(), name: guest.as_bytes().into(), access }),
            Err(error) => Err(Error::Load(format!("cannot open the folder {}: {error}", host.display()))),
        }
    }

    /// Whether this is `outer`, or lies below it. It goes by the folders themselves, whatever links their names hold.
    fn is_within(&self, outer: &Folder) -> io::Result<bool> {
        let mut folder = self.file.try_clone()?;
        while !is_same_file(&folder.metadata()?, &outer.file.metadata()?) {
            let parent = match rustix::fs::openat(&folder, "..", OFlags::PATH | OFlags::CLOEXEC, Mode::empty()) {
                Ok(parent) => File::from(parent),
                // Where we may not pass, the program may not either.
                Err(rustix::io::Errno::ACCESS) => return Ok(false),
                Err(other) => return Err(other.into()),
            };
            let is_the_root = is_same_file(&parent.metadata()?, &folder.metadata()?);
            if is_the_root {
                return Ok(false);
            }
            folder = parent;
        }
        Ok(true)
    }
}

pub fn is_same_file(a: &Metadata, b: &Metadata) -> bool {
    a.dev() == b.dev() && a.ino() == b.ino()
}

/// Refuses a read-only folder that the program could change by way of a writable one.
pub fn check_read_only(folders: &[Folder]) -> Result<(), String> {
    let with = |access| folders.iter().filter(move |folder| folder.access == access);
    for read_only in with(Access::ReadOnly) {
        for writable in with(Access::ReadWrite) {
            let inner = read_only.host.display();
            let outer = writable.host.display();
            let is_exposed =
                read_only.is_within(writable).map_err(|error| format!("cannot tell where {inner} is: {error}"))?;
            if is_exposed {
                return Err(format!(
                    "the read-only folder {inner} is within the writable folder {outer}, through which the program \
                     could change it; move it out, or give the program less to write"
                ));
            }
        }
    }
    Ok(())
}
