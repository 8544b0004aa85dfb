//! How a call fails, and WASI's numbers for the system's errors.

use crate::Error;
use std::io;

pub type Outcome<T = ()> = Result<T, Failure>;

pub enum Failure {
    /// The program is told, and runs on.
    Code(Code),
    /// The program ends.
    Halt(Error),
}

/// One of WASI's error numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Code(pub u16);

impl Code {
    pub const SUCCESS: Code = Code(0);
    pub const AGAIN: Code = Code(6);
    pub const BADF: Code = Code(8);
    pub const FAULT: Code = Code(21);
    pub const INVAL: Code = Code(28);
    pub const IO: Code = Code(29);
    pub const NAMETOOLONG: Code = Code(37);
    pub const NOSYS: Code = Code(52);
    pub const NOTDIR: Code = Code(54);
    pub const NOTSOCK: Code = Code(57);
    pub const NOTSUP: Code = Code(58);
    pub const PERM: Code = Code(63);
    pub const ROFS: Code = Code(69);
    pub const SPIPE: Code = Code(70);
    pub const NOTCAPABLE: Code = Code(76);
}

/// The system's errors in WASI's order, which counts from 1.
#[rustfmt::skip]
const SYSTEM_ERRORS: [i32; 75] = {
    use libc::*;
    [
        E2BIG, EACCES, EADDRINUSE, EADDRNOTAVAIL, EAFNOSUPPORT, EAGAIN, EALREADY, EBADF, EBADMSG, EBUSY, ECANCELED,
        ECHILD, ECONNABORTED, ECONNREFUSED, ECONNRESET, EDEADLK, EDESTADDRREQ, EDOM, EDQUOT, EEXIST, EFAULT, EFBIG,
        EHOSTUNREACH, EIDRM, EILSEQ, EINPROGRESS, EINTR, EINVAL, EIO, EISCONN, EISDIR, ELOOP, EMFILE, EMLINK,
        EMSGSIZE, EMULTIHOP, ENAMETOOLONG, ENETDOWN, ENETRESET, ENETUNREACH, ENFILE, ENOBUFS, ENODEV, ENOENT, ENOEXEC,
        ENOLCK, ENOLINK, ENOMEM, ENOMSG, ENOPROTOOPT, ENOSPC, ENOSYS, ENOTCONN, ENOTDIR, ENOTEMPTY, ENOTRECOVERABLE,
        ENOTSOCK, ENOTSUP, ENOTTY, ENXIO, EOVERFLOW, EOWNERDEAD, EPERM, EPIPE, EPROTO, EPROTONOSUPPORT, EPROTOTYPE,
        ERANGE, EROFS, ESPIPE, ESRCH, ESTALE, ETIMEDOUT, ETXTBSY, EXDEV,
    ]
};

impl From<Code> for Failure {
    fn from(code: Code) -> Failure {
        Failure::Code(code)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        let index = SYSTEM_ERRORS.iter().position(|&known| Some(known) == error.raw_os_error());
        Failure::Code(match (index, error.kind()) {
            (Some(index), _) => Code(index as u16 + 1),
            // This is how cap-primitives refuses a path that leads out of its folder.
            (None, io::ErrorKind::PermissionDenied) => Code::PERM,
            (None, io::ErrorKind::InvalidInput) => Code::INVAL,
            (None, _) => Code::IO,
        })
    }
}

impl From<rustix::io::Errno> for Failure {
    fn from(errno: rustix::io::Errno) -> Failure {
        io::Error::from(errno).into()
    }
}
