//! A program that is run many times never gets a folder of the user's to write. Each run gets a fresh copy, and what
//! it leaves there is part of its behaviour.

use super::scratch;
use super::setting::SharedFolder;
use anyhow::{Context, ensure};
use std::collections::BTreeMap;
use std::fs::{self, File, FileType};
use std::io;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;
use xxhash_rust::xxh3::Xxh3;

const MOST_BYTES: u64 = 256 << 20;
const MOST_ENTRIES: usize = 20_000;

/// A folder of the user's, as it was when the tool began.
pub struct Original {
    folder: SharedFolder,
    /// Relative to the folder, each after its parent.
    entries: Vec<(PathBuf, FileType)>,
}

/// What some folders hold, by the paths that the program knows.
pub type Contents = BTreeMap<PathBuf, Entry>;

#[derive(Clone, PartialEq)]
pub enum Entry {
    Folder,
    File { hash: u128 },
    Link { target: PathBuf },
}

impl Original {
    /// Lists the folder, but for our own scratch folders if those are inside it.
    pub fn survey(folder: SharedFolder) -> anyhow::Result<Original> {
        let name = folder.host.display().to_string();
        let root = folder.host.canonicalize().with_context(|| format!("cannot open the folder {name}"))?;
        ensure!(root.is_dir(), "{name} is not a folder");
        let scratch = scratch::root()?;
        let mut entries = Vec::new();
        let mut bytes = 0;
        let walk = WalkDir::new(&root).min_depth(1).sort_by_file_name();
        for entry in walk.into_iter().filter_entry(|entry| entry.path() != scratch) {
            let entry = entry.with_context(|| format!("cannot copy {name}"))?;
            bytes += entry.metadata()?.len();
            entries.push((entry.path().strip_prefix(&root)?.to_owned(), entry.file_type()));
            ensure!(
                bytes <= MOST_BYTES && entries.len() <= MOST_ENTRIES,
                "{name} is too large to copy for each run: the limits are {} MiB and {MOST_ENTRIES} files. \
                 Give the program a smaller folder to write, and this one read-only",
                MOST_BYTES >> 20
            );
        }
        Ok(Original { folder: SharedFolder { host: root, guest: folder.guest }, entries })
    }

    /// Pipes, sockets and devices are left out.
    pub fn copy_to(&self, copy: PathBuf) -> anyhow::Result<SharedFolder> {
        fs::create_dir(&copy)?;
        for (path, kind) in &self.entries {
            let from = self.folder.host.join(path);
            copy_entry(&from, &copy.join(path), *kind).with_context(|| format!("cannot copy {}", from.display()))?;
        }
        Ok(SharedFolder { host: copy, guest: self.folder.guest.clone() })
    }
}

fn copy_entry(from: &Path, to: &Path, kind: FileType) -> io::Result<()> {
    if kind.is_dir() {
        fs::create_dir(to)?;
    } else if kind.is_symlink() {
        std::os::unix::fs::symlink(from.read_link()?, to)?;
    } else if kind.is_file() {
        fs::copy(from, to)?;
        // Programs such as `make` and Python's importer go by this time.
        File::open(to)?.set_modified(from.metadata()?.modified()?)?;
    }
    Ok(())
}

pub fn contents(folders: &[SharedFolder]) -> anyhow::Result<Contents> {
    let mut contents = Contents::new();
    for SharedFolder { host, guest } in folders {
        for found in WalkDir::new(host).min_depth(1) {
            let found = found?;
            let path = found.path();
            let entry = if found.file_type().is_symlink() {
                Entry::Link { target: path.read_link()? }
            } else if found.file_type().is_file() {
                let mut hasher = Xxh3::new();
                io::copy(&mut File::open(path)?, &mut hasher)?;
                Entry::File { hash: hasher.digest128() }
            } else {
                Entry::Folder
            };
            contents.insert(Path::new(guest).join(path.strip_prefix(host)?), entry);
        }
    }
    Ok(contents)
}
