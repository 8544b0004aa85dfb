//! Makes every scratch folder. They hold copies of the user's files, input and memory, so only the user can read them,
//! and they go however the tool ends.
//!
//! All those of one process are in one root folder. A helper process, the sweeper, removes that after the tool's end.

use super::spawn::{self, Helper};
use anyhow::{Context, Result};
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use tempfile::TempDir;

const PRIVATE_FOLDER: u32 = 0o700;
const PRIVATE_FILE: u32 = 0o600;

/// Runs that are being killed may write for a moment longer, so the sweeper tries this often, with such pauses.
const SWEEPS: u32 = 100;
const PAUSE: Duration = Duration::from_millis(20);

/// It is made when it is first needed.
static ROOT: Mutex<Option<Root>> = Mutex::new(None);

struct Root {
    folder: TempDir,
    sweeper: Child,
}

/// An empty folder. Dropping it removes it.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Result<Scratch> {
        let folder = root().and_then(|root| private_folder_in(&root));
        let cannot_make = || format!("cannot make a scratch folder in {}", std::env::temp_dir().display());
        folder.map(Scratch).with_context(cannot_make)
    }

    /// It is absolute.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Writes a file in it, or writes it anew. Returns the file's path.
    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.path().join(name);
        fs::write(&path, contents).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }
}

/// A scratch file without a name, which goes when it is closed.
pub fn nameless_file() -> io::Result<File> {
    Ok(nix::sys::memfd::memfd_create(c"scratch", nix::sys::memfd::MFdFlags::MFD_CLOEXEC)?.into())
}

/// For a child that was told where in its tool's scratch folder to write. A name that is taken cannot be meant.
pub fn create_for_tool(path: &Path) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(PRIVATE_FILE).open(path)
}

/// The folder that holds all the others.
pub fn root() -> io::Result<PathBuf> {
    let mut root = ROOT.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(root) = &*root {
        return Ok(root.folder.path().into());
    }
    let folder = private_folder_in(&std::env::temp_dir().canonicalize()?)?;
    let path = folder.path().to_owned();
    let sweeper = Helper::Sweeper.command().arg(&path).stdout(Stdio::null()).spawn()?;
    *root = Some(Root { folder, sweeper });
    Ok(path)
}

fn private_folder_in(parent: &Path) -> io::Result<TempDir> {
    tempfile::Builder::new().prefix("vm-").permissions(Permissions::from_mode(PRIVATE_FOLDER)).tempdir_in(parent)
}

/// For a tool that ends of its own accord: nothing is left by the time that it has.
pub fn remove_all() {
    let root = ROOT.lock().unwrap_or_else(PoisonError::into_inner).take();
    if let Some(mut root) = root {
        spawn::dismiss(&mut root.sweeper);
    }
}

/// The life of the sweeper.
pub fn sweep(root: &Path) -> Result<()> {
    spawn::ignore_requests_to_end();
    spawn::await_dismissal();
    for _ in 1..SWEEPS {
        if remove(root).is_ok() {
            return Ok(());
        }
        std::thread::sleep(PAUSE);
    }
    remove(root).with_context(|| format!("cannot remove the scratch folder {}", root.display()))
}

fn remove(folder: &Path) -> io::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(_) if !folder.exists() => Ok(()),
        removed => removed,
    }
}
