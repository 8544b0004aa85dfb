//! A folder that a WASI program is given.

use crate::Error;
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    ReadOnly,
    ReadWrite,
}

pub struct Folder {
    pub(super) file: File,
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
            Ok(file) => Ok(Folder { file, name: guest.as_bytes().into(), access }),
            Err(error) => Err(Error::Load(format!("cannot open the folder {}: {error}", host.display()))),
        }
    }
}
