//! Hashes a crate's sources, to name the build. Each crate that decides what code comes out links to this file, and
//! hashes only itself: a packaged crate has no neighbours to read.

use std::hash::{DefaultHasher, Hash, Hasher};

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    let mut hasher = DefaultHasher::new();
    for entry in walkdir::WalkDir::new("src").sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() {
            std::fs::read(entry.path())?.hash(&mut hasher);
        }
    }
    println!("cargo::rustc-env=REPRISE_SOURCE_HASH={:016x}", hasher.finish());
    Ok(())
}
