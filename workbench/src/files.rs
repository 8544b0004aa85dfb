//! Finds the files that a tool is to work on, and writes what it makes of them.

use crate::error::usage;
use anyhow::{Context, bail};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

pub fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// The files at or under `root` with one of these extensions, in order of name.
///
/// Hidden ones such as `.#x.bc` and `._x.bc` are what editors and archivers leave behind, and do not count. A link that
/// leads nowhere does, so that it fails alone when it is opened.
pub fn search(root: &Path, extensions: &[&str]) -> anyhow::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(root).follow_links(true).sort_by_file_name() {
        let path = match entry {
            Ok(entry) if entry.file_type().is_file() => entry.into_path(),
            Ok(_) => continue,
            Err(error) => match error.path() {
                Some(link) if link.is_symlink() => link.to_owned(),
                _ => bail!("{error}"),
            },
        };
        let is_wanted = extensions.iter().any(|wanted| has_extension(&path, wanted));
        if is_wanted && !is_hidden(&path) {
            files.push(path);
        }
    }
    Ok(files)
}

/// Refuses an `output` that would overwrite the `input` that it is made from.
pub fn keep_apart(output: &Path, input: &Path) -> anyhow::Result<()> {
    if let Ok(written) = output.metadata()
        && let Ok(read) = input.metadata()
        && written.dev() == read.dev()
        && written.ino() == read.ino()
    {
        return Err(usage(format!("writing {} would overwrite the input; name another file", output.display())));
    }
    Ok(())
}

/// A long run should not end in the news that its result has nowhere to go. This leaves the file as it is.
pub fn check_writable(path: &Path) -> anyhow::Result<()> {
    let writable = if path.is_dir() {
        Err(io::ErrorKind::IsADirectory.into())
    } else if path.exists() {
        nix::unistd::access(path, nix::unistd::AccessFlags::W_OK).map_err(Into::into)
    } else {
        tempfile::tempfile_in(path.with_file_name(".")).map(drop)
    };
    writable.with_context(|| format!("cannot write {}", path.display()))
}

/// Creates a file, and lets `fill` write it. An error names the file.
pub fn write_with(path: &Path, fill: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) -> anyhow::Result<()> {
    let write = || {
        let mut file = BufWriter::new(File::create(path)?);
        fill(&mut file)?;
        file.flush()
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

pub fn write(path: &Path, text: &str) -> anyhow::Result<()> {
    write_with(path, |file| file.write_all(text.as_bytes()))
}

/// Writes a file so that it is never seen half written.
pub fn replace(path: &Path, text: &str) -> anyhow::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let write = || {
        let as_usual = std::fs::Permissions::from_mode(0o666);
        let mut file = tempfile::Builder::new().permissions(as_usual).tempfile_in(folder)?;
        file.write_all(text.as_bytes())?;
        file.persist(path).map_err(io::Error::from)
    };
    write().map(drop).with_context(|| format!("cannot write {}", path.display()))
}
