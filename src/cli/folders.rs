//! Finds the files that a command is to work on.

use std::path::{Path, PathBuf};

pub fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// The files at or under `root` with one of these extensions, in order of name.
///
/// Hidden ones such as `.#x.bc` and `._x.bc` are what editors and archivers leave behind, and do not count. A link that
/// leads nowhere does, so that it fails alone when it is opened.
pub fn search(root: &Path, extensions: &[&str]) -> anyhow::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(root).follow_links(true).sort_by_file_name() {
        match entry {
            Ok(entry) => files.extend(entry.file_type().is_file().then(|| entry.into_path())),
            Err(error) => match error.path().filter(|path| path.is_symlink()) {
                Some(link) => files.push(link.into()),
                None => anyhow::bail!("{error}"),
            },
        }
    }
    let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    files.retain(|path| !is_hidden(path) && extensions.iter().any(|wanted| has_extension(path, wanted)));
    Ok(files)
}
