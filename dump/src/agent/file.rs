//! The file that a dump goes to. It is well-formed XML after every write, since each write also puts down the closing
//! tags, for the next one to overwrite. Only `<end/>` says that the dump is whole.
#![expect(unsafe_code)]

use crate::format::{Node, VERSION};
use std::ffi::CString;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;

/// A descriptor to give up for a dump's own, if the process has used all the others. Negative if there is none.
static SPARE: AtomicI32 = AtomicI32::new(-1);

pub struct DumpFile {
    pub path: PathBuf,
    file: File,
    /// Up to the closing tags.
    len: u64,
    closing: Vec<String>,
    /// The first write that failed.
    pub error: Option<io::Error>,
}

impl DumpFile {
    /// Creates a file that only the user can read, and never one that exists: a taken name gets a number.
    pub fn create(folder: &Path, name: &str) -> io::Result<DumpFile> {
        const TRIES: u32 = 10_000;
        let wanted = folder.join(name);
        wanted.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        let numbered = |number: u32| match wanted.extension() {
            _ if number == 0 => wanted.clone(),
            Some(extension) => wanted.with_extension(number.to_string()).with_added_extension(extension),
            None => wanted.with_added_extension(number.to_string()),
        };
        for path in (0..TRIES).map(numbered) {
            let file = match create_new(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => continue,
                other => other?,
            };
            let mut dump = DumpFile { path, file, len: 0, closing: vec!["</jitDump>\n".into()], error: None };
            dump.append(&format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<jitDump version=\"{VERSION}\">\n"));
            return match dump.error.take() {
                Some(error) => std::fs::remove_file(&dump.path).and(Err(error)),
                None => Ok(dump),
            };
        }
        Err(io::ErrorKind::AlreadyExists.into())
    }

    fn closing_tags(&self) -> String {
        self.closing.iter().rev().map(String::as_str).collect()
    }

    /// Adds `text` whole or not at all, and returns which.
    fn append(&mut self, text: &str) -> bool {
        // One write, so that only a kill inside the system call can tear the file.
        match self.file.write_all_at([text, &self.closing_tags()].concat().as_bytes(), self.len) {
            Ok(()) => {
                self.len += text.len() as u64;
                true
            }
            Err(error) => {
                self.mend();
                self.error.get_or_insert(error);
                false
            }
        }
    }

    /// Takes back a write that failed, or whose step was abandoned before the write was counted.
    pub fn mend(&mut self) {
        let closing = self.closing_tags();
        let _ = self.file.write_all_at(closing.as_bytes(), self.len);
        let _ = self.file.set_len(self.len + closing.len() as u64);
    }

    pub fn write(&mut self, node: &Node) {
        self.append(&node.to_string());
    }

    /// Writes the start of an element, so that its children can follow one by one. Returns whether there was room.
    pub fn open(&mut self, node: &Node) -> bool {
        let (start, end) = node.tags();
        let opened = self.append(&[start.as_str(), &end].concat());
        if opened {
            self.len -= end.len() as u64;
            self.closing.push(end);
        }
        opened
    }

    pub fn close(&mut self) {
        self.len += self.closing.pop().map_or(0, |end| end.len() as u64);
    }
}

fn create_new(path: &Path) -> io::Result<File> {
    let open = || File::options().write(true).create_new(true).mode(0o600).open(path);
    let file = open().or_else(|error| {
        if matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE))
            && let spare @ 0.. = SPARE.swap(-1, SeqCst)
        {
            // SAFETY: the swap has made it ours alone.
            drop(unsafe { File::from_raw_fd(spare) });
            return open();
        }
        Err(error)
    })?;
    off_standard_streams(file)
}

/// If a standard stream was closed, a new file takes its number, and with that whatever is written to the stream.
fn off_standard_streams(file: File) -> io::Result<File> {
    if file.as_raw_fd() > libc::STDERR_FILENO { Ok(file) } else { file.try_clone() }
}

/// Gets, before any crash, what may not be there to get after one: a descriptor, and the time zone, which takes `malloc`.
pub fn prepare() {
    SPARE.store(File::open("/dev/null").and_then(off_standard_streams).map_or(-1, File::into_raw_fd), SeqCst);
    format_time("");
}

/// The local time, formatted by `strftime`.
pub fn format_time(format: &str) -> String {
    let (format, mut text) = (CString::new(format).unwrap_or_default(), [0_u8; 4096]);
    // SAFETY: all zeroes is a valid `tm`, and `strftime` is told the size of its buffer.
    let len = unsafe {
        let mut local: libc::tm = std::mem::zeroed();
        libc::localtime_r(&libc::time(std::ptr::null_mut()), &mut local);
        libc::strftime(text.as_mut_ptr().cast(), text.len(), format.as_ptr(), &local)
    };
    String::from_utf8_lossy(&text[..len]).into_owned()
}
