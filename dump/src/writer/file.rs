//! The file that a dump goes to. It is well-formed XML after every write, since each write also puts down the closing
//! tags, for the next one to overwrite. Only `<end/>` says that the dump is whole.
//!
//! ```text
//!   <jitDump> ... <recompilation> <pass/> </recompilation> </jitDump>
//!   '-------------- len ----------------' '-------- closing --------'
//! ```
#![expect(unsafe_code)]

use super::console::Console;
use crate::format::{Node, VERSION, XML_DECLARATION};
use reprise_stack::watchdog;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;

const NAMES_TRIED: u32 = 10_000;
const PRIVATE: u32 = 0o600;
const NO_SPARE: i32 = -1;

/// A descriptor to give up for a dump's own, if the process has used all the others.
static SPARE: AtomicI32 = AtomicI32::new(NO_SPARE);

pub struct DumpFile {
    pub path: PathBuf,
    file: File,
    /// Up to the closing tags.
    len: u64,
    /// The end tags of the elements that are open, outermost first.
    closing: Vec<String>,
    /// The first write that failed.
    error: Option<io::Error>,
}

impl DumpFile {
    /// Creates a file that only the user can read, and never one that exists: a taken name gets a number.
    pub fn create(wanted: &Path) -> io::Result<DumpFile> {
        if let Some(folder) = wanted.parent() {
            std::fs::create_dir_all(folder)?;
        }
        for number in 0..NAMES_TRIED {
            let path = numbered(wanted, number);
            match create_new(&path) {
                Ok(file) => return DumpFile::begin_or_remove(path, file),
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                Err(error) => return Err(error),
            }
        }
        Err(io::ErrorKind::AlreadyExists.into())
    }

    fn begin_or_remove(path: PathBuf, file: File) -> io::Result<DumpFile> {
        let begun = DumpFile::begin(path.clone(), file);
        if begun.is_err() {
            std::fs::remove_file(path)?;
        }
        begun
    }

    /// Begins a dump in an empty file that is open already. Messages call it `path`.
    pub fn begin(path: PathBuf, file: File) -> io::Result<DumpFile> {
        let mut dump = DumpFile { path, file, len: 0, closing: vec!["</jitDump>\n".into()], error: None };
        dump.append(&format!("{XML_DECLARATION}<jitDump version=\"{VERSION}\">\n"));
        match dump.error.take() {
            Some(error) => Err(error),
            None => Ok(dump),
        }
    }

    fn closing_tags(&self) -> String {
        self.closing.iter().rev().map(String::as_str).collect()
    }

    /// Adds `text` whole or not at all, and returns which.
    fn append(&mut self, text: &str) -> bool {
        // One write, so that only a kill inside the system call can tear the file.
        let bytes = [text, &self.closing_tags()].concat().into_bytes();
        // A slow disk is no hang of the step that writes.
        match watchdog::excused(|| self.file.write_all_at(&bytes, self.len)) {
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

    /// Takes back a write that failed, or whose step was left before the write was counted.
    pub(crate) fn mend(&mut self) {
        let closing = self.closing_tags();
        let _ = self.file.write_all_at(closing.as_bytes(), self.len);
        let _ = self.file.set_len(self.len + closing.len() as u64);
    }

    pub(crate) fn write(&mut self, node: &Node) {
        self.append(&node.to_string());
    }

    /// Writes the start of an element, so that its children can follow one by one. Returns whether there was room.
    pub(crate) fn open(&mut self, node: &Node) -> bool {
        let end = node.end_tag();
        let opened = self.append(&(node.start_tag() + &end));
        if opened {
            self.len -= end.len() as u64;
            self.closing.push(end);
        }
        opened
    }

    /// Ends the element that was opened last. Its end tag is in the file already.
    pub(crate) fn close(&mut self) {
        if let Some(end) = self.closing.pop() {
            self.len += end.len() as u64;
        }
    }

    /// Marks the dump as whole if it is, and tells the user. Returns whether it is.
    pub(crate) fn finish(&mut self, console: &mut Console) -> bool {
        if self.error.is_none() {
            self.write(&Node::new("end"));
        }
        let path = self.path.display();
        match &self.error {
            None => console.say(format_args!("dump written to {path}")),
            Some(error) => console.say(format_args!("the dump {path} is incomplete: {error}")),
        }
        self.error.is_none()
    }
}

/// `dump.xml`, then `dump.1.xml` and so on.
fn numbered(path: &Path, number: u32) -> PathBuf {
    if number == 0 {
        return path.into();
    }
    match path.extension() {
        Some(extension) => path.with_extension(number.to_string()).with_added_extension(extension),
        None => path.with_added_extension(number.to_string()),
    }
}

fn create_new(path: &Path) -> io::Result<File> {
    let open = || File::options().write(true).create_new(true).mode(PRIVATE).open(path);
    let mut opened = open();
    if let Err(error) = &opened
        && matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE))
        && give_up_spare_descriptor()
    {
        opened = open();
    }
    off_standard_streams(opened?)
}

/// If a standard stream was closed, a new file takes its number, and with that whatever is written to the stream.
fn off_standard_streams(file: File) -> io::Result<File> {
    if file.as_raw_fd() > libc::STDERR_FILENO { Ok(file) } else { file.try_clone() }
}

pub fn keep_spare_descriptor() {
    if let Ok(spare) = File::open("/dev/null").and_then(off_standard_streams) {
        SPARE.store(spare.into_raw_fd(), SeqCst);
    }
}

/// Returns whether there was one.
fn give_up_spare_descriptor() -> bool {
    let spare = SPARE.swap(NO_SPARE, SeqCst);
    if spare == NO_SPARE {
        return false;
    }
    // SAFETY: the swap has made it ours alone.
    drop(unsafe { File::from_raw_fd(spare) });
    true
}
