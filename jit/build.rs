//! Hashes the sources that decide what code comes out, to name the build.

use std::hash::{DefaultHasher, Hash, Hasher};

fn main() -> std::io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for source in ["src", "../abi/src", "../ir/src", "../bytecode/src", "../Cargo.lock"] {
        println!("cargo::rerun-if-changed={source}");
        for entry in walkdir::WalkDir::new(source).sort_by_file_name() {
            let entry = entry?;
            if entry.file_type().is_file() {
                std::fs::read(entry.path())?.hash(&mut hasher);
            }
        }
    }
    println!("cargo::rustc-env=REPRISE_SOURCE_HASH={:016x}", hasher.finish());
    Ok(())
}
