//! The source text of a page.
//!
//! A module or a dump may name any path, and a page gets passed on. So text is taken only from source code under
//! the current folder and those of `--source`, never through a link that leads out, and never from a hidden file or folder.

use crate::source_check::{Evidence, FileState};
use anyhow::{Context, ensure};
use reprise_bytecode::SourceLine;
use reprise_harness::files::has_extension;
use serde::Serialize;
use std::collections::{BTreeSet, HashMap};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

/// The extensions of the languages that are compiled to what the VM runs. Scripts are left out: they often hold settings.
const SOURCE_CODE: [&str; 34] = [
    "bc", "wat", "wast", "s", "c", "h", "cc", "cpp", "cxx", "c++", "hh", "hpp", "hxx", "h++", "inl", "ipp", "tcc",
    "inc", "def", "y", "l", "rs", "zig", "go", "swift", "d", "nim", "odin", "hs", "ml", "pas", "f90", "adb", "ads",
];

const LARGEST_FILE: u64 = 64 << 20;
/// A file of up to this many lines is shown whole. Of a longer one, a page has the lines near those that have code.
const SHORT_FILE: usize = 300;
const CONTEXT_LINES: u32 = 8;
const LONGEST_LINE: usize = 400;

pub fn is_source_code(file: &Path) -> bool {
    SOURCE_CODE.iter().any(|extension| has_extension(file, extension))
}

/// The folders that source may come from.
pub struct SourceFolders {
    current: Option<PathBuf>,
    given: Vec<PathBuf>,
}

/// A file that may be the one that a path means.
struct Candidate {
    file: PathBuf,
    /// How many of the path's components agree.
    likeness: usize,
}

impl SourceFolders {
    pub fn new(folders: &[PathBuf]) -> anyhow::Result<SourceFolders> {
        let mut given = Vec::new();
        for folder in folders {
            let real = folder.canonicalize().with_context(|| format!("--source {}", folder.display()))?;
            ensure!(real.is_dir(), "--source {}: it is not a folder", folder.display());
            given.push(real);
        }
        Ok(SourceFolders { current: Path::new(".").canonicalize().ok(), given })
    }

    /// The path from the current folder, if the file is under that.
    pub fn short_name<'a>(&self, file: &'a Path) -> &'a Path {
        self.current.as_ref().and_then(|current| file.strip_prefix(current).ok()).unwrap_or(file)
    }

    /// The file's real path, if it may be shown.
    fn admit(&self, path: &Path) -> Option<PathBuf> {
        let real = path.canonicalize().ok()?;
        let is_visible = |below: &Path| below.iter().all(|name| !name.as_encoded_bytes().starts_with(b"."));
        let mut folders = self.current.iter().chain(&self.given);
        let is_inside = folders.any(|folder| real.strip_prefix(folder).is_ok_and(is_visible));
        let metadata = real.metadata().ok()?;
        (is_inside && is_source_code(&real) && metadata.is_file() && metadata.len() <= LARGEST_FILE).then_some(real)
    }

    /// The program may have been built elsewhere, so a given folder is also searched for the end of the path. The
    /// likeliest comes first.
    fn find(&self, path: &Path) -> Vec<Candidate> {
        let mut candidates = Vec::from_iter(self.admit(path).map(|file| Candidate { file, likeness: usize::MAX }));
        let names: Vec<Component> = path.components().filter(|part| matches!(part, Component::Normal(_))).collect();
        for likeness in (1..=names.len()).rev() {
            let end: PathBuf = names[names.len() - likeness..].iter().collect();
            let files = self.given.iter().filter_map(|folder| self.admit(&folder.join(&end)));
            candidates.extend(files.map(|file| Candidate { file, likeness }));
        }
        candidates
    }
}

/// The files that a page's bodies come from, numbered as they are met.
#[derive(Default)]
pub struct SourceFiles {
    files: Vec<Named>,
    numbers: HashMap<PathBuf, usize>,
}

struct Named {
    name: String,
    path: PathBuf,
    evidence: Evidence,
}

#[derive(Serialize)]
pub struct SourceFile {
    pub name: String,
    pub state: FileState,
    /// Each with its number. There are none if the file has changed, or was not found.
    pub lines: Vec<(u32, String)>,
    /// The real path of the file that they are from.
    #[serde(skip)]
    pub taken_from: Option<PathBuf>,
}

impl SourceFiles {
    /// Returns the file's number.
    pub fn add(&mut self, source: &SourceLine) -> usize {
        let number = *self.numbers.entry(source.path()).or_insert_with_key(|path| {
            let evidence = Evidence { md5: source.md5, ..Evidence::default() };
            self.files.push(Named { name: source.file.clone(), path: path.clone(), evidence });
            self.files.len() - 1
        });
        self.evidence(number).places.insert((source.line, source.column));
        number
    }

    pub fn evidence(&mut self, number: usize) -> &mut Evidence {
        &mut self.files[number].evidence
    }

    /// `built` is when the program's file was written, if the dump knows.
    pub fn read(&self, folders: &SourceFolders, built: Option<SystemTime>) -> Vec<SourceFile> {
        let candidates: Vec<Vec<Candidate>> = self.files.iter().map(|named| folders.find(&named.path)).collect();
        // The program's `util.c` must not pass for a library's `util.c` too, so a file goes to the path most like it.
        let mut best: HashMap<&Path, usize> = HashMap::new();
        for Candidate { file, likeness } in candidates.iter().flatten() {
            let most = best.entry(file).or_default();
            *most = (*most).max(*likeness);
        }
        let mut files = Vec::new();
        for (named, candidates) in self.files.iter().zip(&candidates) {
            let own = candidates.iter().filter(|candidate| best[candidate.file.as_path()] == candidate.likeness);
            let versions = own.filter_map(|candidate| named.read(&candidate.file, built));
            let best_version = versions.min_by_key(|version| version.state);
            files.push(best_version.unwrap_or_else(|| named.without_text(FileState::Missing)));
        }
        files
    }
}

impl Named {
    fn without_text(&self, state: FileState) -> SourceFile {
        SourceFile { name: self.name.clone(), state, lines: Vec::new(), taken_from: None }
    }

    /// There is none if the file is no text.
    fn read(&self, file: &Path, built: Option<SystemTime>) -> Option<SourceFile> {
        let bytes = std::fs::read(file).ok()?;
        let text = reprise_bytecode::decode(&bytes);
        if text.contains('\0') {
            return None;
        }
        let mut source = self.without_text(self.evidence.judge(file, &bytes, built));
        if source.state != FileState::Changed {
            let with_code = self.evidence.places.iter().map(|&(line, _)| line).collect();
            source.lines = excerpt(&text, &with_code);
            source.taken_from = Some(file.into());
        }
        Some(source)
    }
}

fn excerpt(text: &str, with_code: &BTreeSet<u32>) -> Vec<(u32, String)> {
    let is_short = text.lines().count() <= SHORT_FILE;
    let mut lines = Vec::new();
    for (number, line) in (1_u32..).zip(text.lines()) {
        let mut near = with_code.range(number.saturating_sub(CONTEXT_LINES)..=number + CONTEXT_LINES);
        if is_short || near.next().is_some() {
            lines.push((number, line[..line.floor_char_boundary(LONGEST_LINE)].to_owned()));
        }
    }
    lines
}
