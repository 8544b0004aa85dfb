//! The source text of a page.
//!
//! A module or a dump may name any path, and a page gets passed on. So text is taken only from source code under
//! the current folder and those of `--source`, never through a link that leads out, and never from a hidden file or folder.

use anyhow::{Context, ensure};
use reprise_bytecode::SourceLine;
use reprise_harness::files::has_extension;
use serde::Serialize;
use std::collections::{BTreeSet, HashMap};
use std::path::{Component, Path, PathBuf};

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

    /// The program may have been built elsewhere, so a given folder is also searched for the end of the path.
    fn find(&self, path: &Path) -> Option<Candidate> {
        if let Some(file) = self.admit(path) {
            return Some(Candidate { file, likeness: usize::MAX });
        }
        let names: Vec<Component> = path.components().filter(|part| matches!(part, Component::Normal(_))).collect();
        for likeness in (1..=names.len()).rev() {
            let end: PathBuf = names[names.len() - likeness..].iter().collect();
            if let Some(file) = self.given.iter().find_map(|folder| self.admit(&folder.join(&end))) {
                return Some(Candidate { file, likeness });
            }
        }
        None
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
    /// Those that have code.
    lines: BTreeSet<u32>,
}

#[derive(Serialize)]
pub struct SourceFile {
    pub name: String,
    /// Each with its number. There are none if the file was not found.
    pub lines: Vec<(u32, String)>,
    /// The real path of the file that they are from.
    #[serde(skip)]
    pub taken_from: Option<PathBuf>,
}

impl SourceFiles {
    /// Returns the file's number.
    pub fn add(&mut self, source: &SourceLine) -> usize {
        let number = *self.numbers.entry(source.path()).or_insert_with_key(|path| {
            self.files.push(Named { name: source.file.clone(), path: path.clone(), lines: BTreeSet::new() });
            self.files.len() - 1
        });
        self.files[number].lines.insert(source.line);
        number
    }

    pub fn read(&self, folders: &SourceFolders) -> Vec<SourceFile> {
        let candidates: Vec<Option<Candidate>> = self.files.iter().map(|named| folders.find(&named.path)).collect();
        // The program's `util.c` must not pass for a library's `util.c` too, so a file goes to the path most like it.
        let mut best: HashMap<&Path, usize> = HashMap::new();
        for Candidate { file, likeness } in candidates.iter().flatten() {
            let most = best.entry(file).or_default();
            *most = (*most).max(*likeness);
        }
        let mut files = Vec::new();
        for (named, candidate) in self.files.iter().zip(&candidates) {
            let mut source = SourceFile { name: named.name.clone(), lines: Vec::new(), taken_from: None };
            if let Some(Candidate { file, likeness }) = candidate
                && best[file.as_path()] == *likeness
                && let Some(lines) = excerpt(file, &named.lines)
            {
                source.lines = lines;
                source.taken_from = Some(file.clone());
            }
            files.push(source);
        }
        files
    }
}

/// There is none if the file is no text, or is too short to be the one that the code came from.
fn excerpt(file: &Path, with_code: &BTreeSet<u32>) -> Option<Vec<(u32, String)>> {
    let bytes = std::fs::read(file).ok()?;
    let text = reprise_bytecode::decode(&bytes);
    let count = text.lines().count();
    if text.contains('\0') || *with_code.last()? as usize > count {
        return None;
    }
    let mut lines = Vec::new();
    for (number, line) in (1_u32..).zip(text.lines()) {
        let mut near = with_code.range(number.saturating_sub(CONTEXT_LINES)..=number + CONTEXT_LINES);
        if count <= SHORT_FILE || near.next().is_some() {
            lines.push((number, line[..line.floor_char_boundary(LONGEST_LINE)].to_owned()));
        }
    }
    Some(lines)
}
