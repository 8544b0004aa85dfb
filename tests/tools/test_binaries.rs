//! Each test binary links Cranelift, so there are few: a crate without tests of its own says `test = false`. A test
//! that is then added to it would never run.

use crate::common::{crates, in_project, sources_in};

const MOST_BINARIES: usize = 10;

fn has_doc_test(text: &str) -> bool {
    let comments = text.lines().map(str::trim).filter(|line| line.starts_with("///") || line.starts_with("//!"));
    let fences = comments.filter_map(|line| line[3..].trim().strip_prefix("```"));
    fences.step_by(2).any(|language| language.is_empty() || language == "rust")
}

#[test]
fn no_test_lies_in_a_crate_that_runs_none() {
    for folder in crates() {
        let manifest = std::fs::read_to_string(folder.join("Cargo.toml")).unwrap();
        for file in sources_in(&folder.join("src")) {
            let text = std::fs::read_to_string(&file).unwrap();
            if manifest.contains("\ntest = false") {
                assert!(!text.contains("#[test]"), "no test of {} runs; move them to tests/", file.display());
            }
            if manifest.contains("\ndoctest = false") {
                assert!(!has_doc_test(&text), "the example in {} does not run; see `doctest`", file.display());
            }
        }
    }
}

#[test]
fn there_are_few_test_binaries() {
    let mut binaries = Vec::new();
    for folder in crates() {
        if !std::fs::read_to_string(folder.join("Cargo.toml")).unwrap().contains("\ntest = false") {
            binaries.push(folder.join("src/lib.rs"));
        }
        for entry in folder.join("tests").read_dir().into_iter().flatten() {
            let path = entry.unwrap().path();
            if path.extension().is_some_and(|extension| extension == "rs") || path.join("main.rs").exists() {
                binaries.push(path);
            }
        }
    }
    assert!(binaries.contains(&in_project("tests/tools")));
    assert!(binaries.len() <= MOST_BINARIES, "make the new file a module of another: {binaries:#?}");
}
