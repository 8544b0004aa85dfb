//! Finds the files that a tool is to work on.

use anyhow::bail;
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
