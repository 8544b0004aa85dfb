//! Files whose names the user has not chosen. A name that is taken gets a number.

use super::kind::Kind;
use super::replace::{self, Privacy, cannot_write};
use anyhow::{Context, Result};
use reprise_dump::writer::DumpFile;
use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

/// Makes a folder for outputs if it is not there, and checks that they can be written.
pub fn make_folder(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    replace::check_folder(folder).with_context(|| format!("cannot write to {}", folder.display()))
}

/// Writes files that belong together, each given as its extension and its contents: `fold.bc` and `fold.clif`, or else
/// `fold-2.bc` and `fold-2.clif`. One that is there already with the same contents stays. Returns the first one's name.
pub fn add(stem: &Path, files: &[(&str, &[u8])], privacy: Privacy) -> Result<PathBuf> {
    let suits_all = |stem: &Path| {
        files.iter().all(|&(extension, contents)| {
            let path = stem.with_added_extension(extension);
            is_free(&path) || holds(&path, contents)
        })
    };
    let stem = first_stem(stem, suits_all);
    for &(extension, contents) in files {
        let path = stem.with_added_extension(extension);
        if is_free(&path) {
            replace::replace(&path, contents, None, privacy).with_context(|| cannot_write(&path))?;
        }
    }
    let (first_extension, _) = files[0];
    Ok(stem.with_added_extension(first_extension))
}

/// Begins a dump as an agent would: a private file, under `wanted` if that name is free.
pub fn create_dump(wanted: &Path) -> Result<DumpFile> {
    DumpFile::create(wanted).with_context(|| cannot_write(wanted))
}

/// Copies a dump out of a scratch folder, to `wanted` if that name is free.
pub fn keep_dump(dump: &Path, wanted: &Path) -> Result<PathBuf> {
    let contents = fs::read(dump).with_context(|| cannot_write(wanted))?;
    if let Some(folder) = wanted.parent() {
        fs::create_dir_all(folder).with_context(|| cannot_write(wanted))?;
    }
    add(&wanted.with_extension(""), &[("xml", &contents)], Privacy::Private)
}

/// Creates a private file that another program reads while it grows, and knows by this name alone.
pub fn create_growing(path: &Path, kind: Kind) -> Result<File> {
    // An earlier process may have had our number. Others may write in the folder too, so its file is never reused.
    if let Ok(there) = path.symlink_metadata() {
        if there.is_file() && !kind.may_replace(path, None).with_context(|| cannot_write(path))? {
            return Err(kind.refusal(path));
        }
        fs::remove_file(path).with_context(|| cannot_write(path))?;
    }
    let mode = Privacy::Private.mode_of_new_file();
    File::options().read(true).write(true).create_new(true).mode(mode).open(path).with_context(|| cannot_write(path))
}

/// The first of `stem`, `stem-2`, `stem-3` and so on that `suits`.
pub(super) fn first_stem(stem: &Path, suits: impl Fn(&Path) -> bool) -> PathBuf {
    let mut candidate = stem.to_owned();
    let mut number = 1;
    while !suits(&candidate) {
        number += 1;
        candidate = stem.to_owned();
        candidate.as_mut_os_string().push(format!("-{number}"));
    }
    candidate
}

fn is_free(path: &Path) -> bool {
    path.symlink_metadata().is_err()
}

fn holds(path: &Path, contents: &[u8]) -> bool {
    let may_be_the_same =
        path.symlink_metadata().is_ok_and(|file| file.is_file() && file.len() == contents.len() as u64);
    may_be_the_same && fs::read(path).is_ok_and(|there| there == contents)
}
