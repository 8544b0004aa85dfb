//! The cache's folder: private, bounded, and safe to share between runs.
//!
//! Readers take no lock, since a file gets its name only when it is whole. Writers take turns, and keep a running
//! total of what they have added, so that the folder is searched only when it may be full.

use std::fs::{self, DirBuilder, File, Metadata, TryLockError};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

pub const DEFAULT_KIB: u32 = 256 << 10;

const LEDGER: &str = "reprise-aot.size";
/// Only the holder of the lock writes it, so a kill leaves no more than this one behind.
const INCOMING: &str = "reprise-aot.incoming";
/// A larger body is not stored.
const LARGEST_FILE: u64 = 64 << 20;

#[derive(Clone)]
pub struct Folder {
    path: PathBuf,
    most_bytes: u64,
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
    pub fn open(path: &Path, most_kib: u32) -> Result<Folder, crate::Error> {
        let opened = make_private_folder(path).and_then(|()| std::path::absolute(path));
        opened
            .map(|path| Folder { path, most_bytes: u64::from(most_kib) << 10 })
            .map_err(|error| crate::Error::Load(format!("cannot use {} as an AOT cache: {error}", path.display())))
    }

    /// The folder of one program, which is made by the first write, and the names in it. It counts as just used.
    pub(super) fn shelf(&self, program: u128) -> io::Result<(PathBuf, Vec<String>)> {
        let path = self.path.join(format!("{program:032x}"));
        let Ok(files) = fs::read_dir(&path) else { return Ok((path, Vec::new())) };
        let shelf = File::open(&path)?;
        check_private(&shelf.metadata()?).map_err(|error| io::Error::other(format!("{}: {error}", path.display())))?;
        let _ = shelf.set_modified(SystemTime::now());
        Ok((path, files.flatten().filter_map(|file| file.file_name().into_string().ok()).collect()))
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
        file.read_exact(&mut bytes).map(|()| bytes)
    }

    /// Nothing is synced: a file that a power cut tears fails its checksum.
    pub(super) fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let len = bytes.len() as u64;
        if len > self.most_bytes.min(LARGEST_FILE) {
            return Err(io::Error::other("it is larger than the cache may be"));
        }
        let ledger = self.lock()?;
        let total = read_total(&ledger).and_then(|total| total.checked_add(len));
        // Making more room than is needed keeps the next search far off.
        let total = match total.filter(|&total| total <= self.most_bytes) {
            Some(total) => total,
            None => len + self.shrink_to((self.most_bytes - len).min(self.most_bytes / 4 * 3))?,
        };
        // The total comes first, so that a kill can only leave it too high.
        ledger.write_all_at(format!("{total:020}\n").as_bytes(), 0)?;
        let incoming = self.path.join(INCOMING);
        plain_file().write(true).create(true).truncate(true).open(&incoming)?.write_all(bytes)?;
        path.parent().map_or(Ok(()), make_private_folder)?;
        fs::rename(incoming, path)
    }

    /// Gives up after a while: a stopped process may hold the lock.
    fn lock(&self) -> io::Result<File> {
        const TRIES: u32 = 1000;
        let ledger = plain_file().read(true).write(true).create(true).open(self.path.join(LEDGER))?;
        for _ in 0..TRIES {
            match ledger.try_lock() {
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
                other => return Ok(other.map(|()| ledger)?),
            }
        }
        Err(io::Error::other("another process keeps the cache locked"))
    }

    /// Removes the files of the programs that were run longest ago, oldest first, and returns how many bytes are left.
    /// Only what is named like ours is counted or touched.
    fn shrink_to(&self, most: u64) -> io::Result<u64> {
        let is_shelf = |entry: &fs::DirEntry| {
            entry.file_name().to_str().is_some_and(|name| name.len() == 32 && u128::from_str_radix(name, 16).is_ok())
        };
        let last_use = |shelf: fs::DirEntry| Some((shelf.path(), shelf.metadata().ok()?.modified().ok()?));
        let shelves = Vec::from_iter(fs::read_dir(&self.path)?.flatten().filter(is_shelf).filter_map(last_use));
        let mut files: Vec<((SystemTime, SystemTime), u64, PathBuf)> = Vec::new();
        for &(ref shelf, used) in &shelves {
            let ours = fs::read_dir(shelf).into_iter().flatten().flatten().filter_map(|file| {
                let (path, metadata) = (file.path(), file.metadata().ok()?);
                (path.extension()? == "aot").then_some(((used, metadata.modified().ok()?), metadata.len(), path))
            });
            files.extend(ours);
        }
        files.sort();
        let mut total = files.iter().map(|(_, len, _)| len).sum();
        for (_, len, path) in files {
            if total > most && fs::remove_file(path).is_ok() {
                total -= len;
            }
        }
        // An empty folder goes. Losing files does not make one count as used.
        for (shelf, used) in shelves {
            let _ = fs::remove_dir(&shelf).or_else(|_| File::open(&shelf)?.set_modified(used));
        }
        Ok(total)
    }
}

fn read_total(ledger: &File) -> Option<u64> {
    let mut digits = [0; 20];
    ledger.read_exact_at(&mut digits, 0).ok()?;
    str::from_utf8(&digits).ok()?.parse().ok()
}
