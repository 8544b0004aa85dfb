//! Tells the fuzzer of each pass's file tests, and of each decision and reason that a pass's source names. So a new pass
//! is aimed at, and reported on, as soon as it is built.
//!
//! A packaged crate has no neighbours to read. It has copies of what `linked` leads to.

use std::fmt::Write;
use std::path::{Path, PathBuf};

const FILE_TESTS: &str = "linked/file-tests";
const IR_SOURCE: &str = "linked/ir-source";

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed={FILE_TESTS}");
    println!("cargo::rerun-if-changed={IR_SOURCE}");
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    std::fs::write(out.join("file_tests.rs"), file_tests()?)?;
    std::fs::write(out.join("words.rs"), words()?)?;
    Ok(())
}

fn files(folder: &str, extension: &str) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|found| found == extension) {
            files.push(path);
        }
    }
    Ok(files)
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into()
}

/// `[(FOLDER, FILE, BYTES), ...]`
fn file_tests() -> Result<String> {
    let mut list = String::new();
    for path in files(FILE_TESTS, "bc")? {
        let folder = stem(path.parent().unwrap_or(&path));
        writeln!(list, "({folder:?}, {:?}, &{:?}),", stem(&path), std::fs::read(&path)?)?;
    }
    Ok(format!("[{list}]"))
}

/// `[(FILE, WORD), ...]`: the first string of each call that makes a verdict or asks for a decision.
fn words() -> Result<String> {
    let mut list = String::new();
    for path in files(IR_SOURCE, "rs")? {
        let source = std::fs::read_to_string(&path)?;
        let code: String = source.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        for call in ["Verdict::yes(", "Verdict::no(", ".decide(", ".decide_to_add("] {
            for rest in code.split(call).skip(1) {
                let statement = rest.split([';', '{']).next().unwrap_or_default();
                if let Some(word) = statement.split('"').nth(1) {
                    writeln!(list, "({:?}, {word:?}),", stem(&path).replace('_', "-"))?;
                }
            }
        }
    }
    Ok(format!("[{list}]"))
}
