//! A place in a source file.

use serde::Serialize;
use std::path::{Path, PathBuf};

pub type Md5 = [u8; 16];

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct SourceLine {
    /// Demangled.
    pub function: String,
    /// As people are shown it. It is whatever the module claims, so it may name any file or none.
    pub file: String,
    /// The folder that the source was compiled in, which `file` is relative to.
    pub folder: Option<String>,
    /// Of the file as it was compiled. Only DWARF 5 has this.
    #[serde(skip)]
    pub md5: Option<Md5>,
    /// Both count from 1, and are 0 where the compiler gave none.
    pub line: u32,
    pub column: u32,
}

impl SourceLine {
    pub fn path(&self) -> PathBuf {
        Path::new(self.folder.as_deref().unwrap_or_default()).join(&self.file)
    }

    /// `divides.c:4`
    pub fn place(&self) -> String {
        if self.line == 0 { self.file.clone() } else { format!("{}:{}", self.file, self.line) }
    }
}
