//! The cache's folder: private, bounded, and safe to share between runs.
//!
//! Readers take no lock, since a file gets its name only when it is whole. Writers take turns, and keep a running
//! total of what they have added, so that the folder is searched only when it may be full.

use crate::error::Error;
use nix::sys::resource::{Resource, getrlimit};
use std::fs::{self, DirBuilder, File, Metadata, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant, SystemTime};

pub const DEFAULT_KIB: u32 = 256 << 10;

const LEDGER: &str = "reprise-aot.size";
/// Only the holder of the lock writes it, so a kill leaves no more than this one behind.
const INCOMING: &str = "reprise-aot.incoming";
/// A larger body is not stored.
const LARGEST_FILE: u64 = 64 << 20;

/// How long a writer waits for the lock. A stopped process may hold it for ever.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Folder {
    path: PathBuf,
    most_bytes: u64,
    /// Whether the last wait for the lock was in vain. Until the lock is free again, no store waits for it.
    is_lock_stuck: Arc<AtomicBool>,
}

/// The folder of one program, which is made by the first write.
pub(super) struct Subfolder {
    pub path: PathBuf,
    pub files: Vec<String>,
}

/// A file that may be removed to make room. The least goes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Removable {
    subfolder_used: SystemTime,
    written: SystemTime,
    len: u64,
    path: PathBuf,
}

fn check_private(metadata: &Metadata) -> io::Result<()> {
    let problem = if metadata.uid() != nix::unistd::geteuid().as_raw() {
        "it belongs to another user, and a cache holds code that will be run"
    } else if metadata.mode() & 0o022 != 0 {
        "others can write to it, and a cache holds code that will be run; `chmod go-w` mends that"
    } else {
        return Ok(());
    };
    Err(io::Error::new(io::ErrorKind::PermissionDenied, problem))
}

fn make_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(|error| match error.kind() {
        io::ErrorKind::AlreadyExists => io::ErrorKind::NotADirectory.into(),
        _ => error,
    })?;
    check_private(&fs::metadata(path)?)
}

/// Opening neither follows a link nor waits for a pipe.
fn plain_file() -> fs::OpenOptions {
    File::options().mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).clone()
}

impl Folder {
    /// Makes the folder if it is not there.
    pub fn open(path: &Path, most_kib: u32) -> Result<Folder, Error> {
        let unusable = |error| Error::Load(format!("cannot use {} as an AOT cache: {error}", path.display()));
        make_private_folder(path).map_err(unusable)?;
        let path = std::path::absolute(path).map_err(unusable)?;
        Ok(Folder { path, most_bytes: u64::from(most_kib) << 10, is_lock_stuck: Arc::default() })
    }

    /// The subfolder of the program with this digest. It counts as just used.
    pub(super) fn subfolder(&self, program: u128) -> io::Result<Subfolder> {
        let path = self.path.join(format!("{program:032x}"));
        let Ok(listing) = fs::read_dir(&path) else {
            return Ok(Subfolder { path, files: Vec::new() });
        };
        let subfolder = File::open(&path)?;
        check_private(&subfolder.metadata()?)
            .map_err(|error| io::Error::other(format!("{}: {error}", path.display())))?;
        let _ = subfolder.set_modified(SystemTime::now());
        let files = listing.flatten().filter_map(|file| file.file_name().into_string().ok()).collect();
        Ok(Subfolder { path, files })
    }

    /// The open file is checked too, since whoever can write to a folder above can put another in this one's place.
    pub(super) fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let mut file = plain_file().read(true).open(path)?;
        let metadata = file.metadata()?;
        check_private(&metadata)?;
        if metadata.len() > LARGEST_FILE {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let mut bytes = vec![0; metadata.len() as usize];
        file.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    /// Nothing is synced: a file that a power cut tears fails its checksum.
    pub(super) fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let len = bytes.len() as u64;
        if len > self.most_bytes.min(LARGEST_FILE) {
            return Err(io::Error::other("it is larger than the cache may be"));
        }
        // A write past this limit raises SIGXFSZ, and what that signal does is not for a library to decide.
        let (largest_allowed, _) = getrlimit(Resource::RLIMIT_FSIZE)?;
        if len > largest_allowed {
            return Err(io::Error::other("it is larger than `ulimit -f` allows"));
        }

        let ledger = self.lock()?;
        let mut total = read_total(&ledger).unwrap_or(u64::MAX);
        let room = self.most_bytes - len;
        if total > room {
            // Making more room than is needed keeps the next search far off.
            total = self.shrink_to(room.min(self.most_bytes / 4 * 3))?;
        }
        // The total comes first, so that a kill can only leave it too high.
        ledger.write_all_at(format!("{:020}\n", total + len).as_bytes(), 0)?;
        let incoming = self.path.join(INCOMING);
        plain_file().write(true).create(true).truncate(true).open(&incoming)?.write_all(bytes)?;
        if let Some(subfolder) = path.parent() {
            make_private_folder(subfolder)?;
        }
        fs::rename(incoming, path)
    }

    /// Returns the ledger, which is locked until it is dropped.
    fn lock(&self) -> io::Result<File> {
        let ledger = plain_file().read(true).write(true).create(true).open(self.path.join(LEDGER))?;
        let started = Instant::now();
        loop {
            match ledger.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) => {}
            }
            if self.is_lock_stuck.load(Relaxed) || started.elapsed() > PATIENCE {
                self.is_lock_stuck.store(true, Relaxed);
                return Err(io::Error::other("another process keeps the cache locked"));
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        self.is_lock_stuck.store(false, Relaxed);
        Ok(ledger)
    }

    /// Removes the files of the programs that were run longest ago, oldest first, and returns how many bytes are left.
    /// Only what is named like ours is counted or touched.
    fn shrink_to(&self, most: u64) -> io::Result<u64> {
        let mut subfolders = Vec::new();
        let mut files = Vec::new();
        for entry in fs::read_dir(&self.path)?.flatten() {
            if let Some(used) = last_use_of_subfolder(&entry) {
                let listing = fs::read_dir(entry.path()).into_iter().flatten().flatten();
                files.extend(listing.filter_map(|file| removable(&file, used)));
                subfolders.push((entry.path(), used));
            }
        }
        files.sort();
        let mut total = files.iter().map(|file| file.len).sum();
        for file in files {
            if total > most && fs::remove_file(file.path).is_ok() {
                total -= file.len;
            }
        }
        // An empty subfolder goes. Losing files does not make one count as used.
        for (subfolder, used) in subfolders {
            if fs::remove_dir(&subfolder).is_err() {
                let _ = File::open(&subfolder).and_then(|subfolder| subfolder.set_modified(used));
            }
        }
        Ok(total)
    }
}

/// `None` unless it is named like a subfolder.
fn last_use_of_subfolder(entry: &fs::DirEntry) -> Option<SystemTime> {
    let name = entry.file_name().into_string().ok()?;
    if name.len() != 32 || u128::from_str_radix(&name, 16).is_err() {
        return None;
    }
    entry.metadata().ok()?.modified().ok()
}

fn removable(file: &fs::DirEntry, subfolder_used: SystemTime) -> Option<Removable> {
    let path = file.path();
    if path.extension()? != "aot" {
        return None;
    }
    let metadata = file.metadata().ok()?;
    Some(Removable { subfolder_used, written: metadata.modified().ok()?, len: metadata.len(), path })
}

fn read_total(ledger: &File) -> Option<u64> {
    let mut digits = [0; 20];
    ledger.read_exact_at(&mut digits, 0).ok()?;
    str::from_utf8(&digits).ok()?.parse().ok()
}
