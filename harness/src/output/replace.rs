//! Puts a file in place atomically: it is written under another name in the same folder, and then renamed. So nobody
//! sees half of it, and an error leaves the earlier file whole.

use std::fs::{File, Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

/// Linux follows no more in one path.
const MOST_LINKS: usize = 40;

/// Who may read a file.
#[derive(Clone, Copy)]
pub enum Privacy {
    /// Those who could read the earlier file, or else those whom the umask lets.
    Usual,
    /// Its owner alone.
    Private,
}

const OWNER: u32 = 0o700;
const GROUP: u32 = 0o070;
const EVERYONE: u32 = 0o777;
const READ_AND_WRITE: u32 = 0o666;

impl Privacy {
    fn allowed(self) -> u32 {
        match self {
            Privacy::Usual => EVERYONE,
            Privacy::Private => OWNER,
        }
    }

    /// The umask is still to be taken from this.
    pub(super) fn mode_of_new_file(self) -> u32 {
        READ_AND_WRITE & self.allowed()
    }
}

/// `earlier` is the file that is there, if one is. A link stays, and the file that it leads to is replaced.
pub fn replace(path: &Path, contents: &[u8], earlier: Option<&Metadata>, privacy: Privacy) -> io::Result<()> {
    let path = follow_links(path);
    // Until it has the earlier file's mode, nobody else may open it.
    let at_first = if earlier.is_some() { Privacy::Private } else { privacy };
    let mode = Permissions::from_mode(at_first.mode_of_new_file());
    let mut new = tempfile::Builder::new().prefix(".vm-").permissions(mode).tempfile_in(folder_of(&path))?;
    new.as_file_mut().write_all(contents)?;
    let Some(earlier) = earlier else {
        new.persist_noclobber(&path)?;
        return Ok(());
    };
    take_over_owner_and_mode(new.as_file(), earlier, privacy);
    // Some file systems tell only now that the disk is full.
    new.as_file().sync_data()?;
    new.persist(&path)?;
    Ok(())
}

/// Only root can give a file away, and not every file system has owners and modes.
fn take_over_owner_and_mode(new: &File, earlier: &Metadata, privacy: Privacy) {
    let mut mode = earlier.mode() & privacy.allowed();
    if fchown(new, None, Some(earlier.gid())).is_err() {
        mode &= !GROUP;
    }
    let _ = new.set_permissions(Permissions::from_mode(mode));
    let _ = fchown(new, Some(earlier.uid()), None);
}

/// Whether [`replace`] will find a folder that it can write.
pub fn check_folder_of(path: &Path) -> io::Result<()> {
    let path = follow_links(path);
    let name = path.as_os_str().as_encoded_bytes();
    if name.ends_with(b"/") || name.ends_with(b"/.") {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    check_folder(folder_of(&path))
}

pub fn check_folder(folder: &Path) -> io::Result<()> {
    if !folder.is_dir() {
        return Err(io::Error::other("there is no such folder"));
    }
    match tempfile::tempfile_in(folder) {
        Ok(_) => Ok(()),
        Err(error) => Err(io::Error::other(format!("no file can be made in {}: {}", folder.display(), error.kind()))),
    }
}

/// Unlike `canonicalize`, this also follows a link to a file that is not there yet.
fn follow_links(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let Ok(target) = path.read_link() else { break };
        path = folder_of(&path).join(target);
    }
    path
}

fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    }
}

pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
