//! WASI's rights: a bit for each thing that may be done with a descriptor.
//!
//! A program that gives one up loses it for good. But of the rights that it asks for when it opens a file, only
//! reading and writing count. Other runtimes ignore the rest, so programs ask for fewer than they use.

pub type Rights = u64;

pub const DATASYNC: Rights = 1 << 0;
pub const READ: Rights = 1 << 1;
pub const SEEK: Rights = 1 << 2;
pub const SET_FLAGS: Rights = 1 << 3;
pub const SYNC: Rights = 1 << 4;
pub const TELL: Rights = 1 << 5;
pub const WRITE: Rights = 1 << 6;
pub const ADVISE: Rights = 1 << 7;
pub const ALLOCATE: Rights = 1 << 8;
pub const CREATE_FOLDER: Rights = 1 << 9;
pub const CREATE_FILE: Rights = 1 << 10;
pub const LINK_SOURCE: Rights = 1 << 11;
pub const LINK_TARGET: Rights = 1 << 12;
pub const OPEN: Rights = 1 << 13;
pub const READ_FOLDER: Rights = 1 << 14;
pub const READ_LINK: Rights = 1 << 15;
pub const RENAME_SOURCE: Rights = 1 << 16;
pub const RENAME_TARGET: Rights = 1 << 17;
pub const PATH_STATUS: Rights = 1 << 18;
pub const PATH_SET_SIZE: Rights = 1 << 19;
pub const PATH_SET_TIMES: Rights = 1 << 20;
pub const STATUS: Rights = 1 << 21;
pub const SET_SIZE: Rights = 1 << 22;
pub const SET_TIMES: Rights = 1 << 23;
pub const SYMLINK: Rights = 1 << 24;
pub const REMOVE_FOLDER: Rights = 1 << 25;
pub const REMOVE_FILE: Rights = 1 << 26;
pub const POLL: Rights = 1 << 27;

pub const ALL: Rights = (1 << 28) - 1;

const ONLY_OF_FILES: Rights = READ | WRITE | SEEK | TELL | ADVISE | ALLOCATE | SET_SIZE | POLL;
pub const OF_FILES: Rights = ONLY_OF_FILES | DATASYNC | SYNC | SET_FLAGS | STATUS | SET_TIMES;
pub const OF_FOLDERS: Rights = ALL & !ONLY_OF_FILES;
/// Beside `READ` or `WRITE`. C's `isatty` goes by the lack of `SEEK` and `TELL`.
pub const OF_STREAMS: Rights = SET_FLAGS | STATUS | POLL;

/// What a read-only folder refuses. A link to one of its files would be a way to write to that file.
pub const CHANGES: Rights = WRITE
    | ALLOCATE
    | SET_SIZE
    | SET_TIMES
    | CREATE_FOLDER
    | CREATE_FILE
    | LINK_SOURCE
    | LINK_TARGET
    | RENAME_SOURCE
    | RENAME_TARGET
    | PATH_SET_SIZE
    | PATH_SET_TIMES
    | SYMLINK
    | REMOVE_FOLDER
    | REMOVE_FILE;
