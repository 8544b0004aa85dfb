//! The programs, and the ways to run them.

use crate::run::Run;
use anyhow::{Context, Result, ensure};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// Flags of `vm run`.
const WAYS: [&str; 6] = ["--tier auto", "--tier interp", "--tier warm", "--tier profiling", "--tier hot", "--stress"];

/// More ways for programs with objects. In these, much of the time goes to the collector.
const COLLECTING_WAYS: [&str; 2] = ["-O collect-every=4999", "-O verify-heap=true,nursery=262144"];

/// The Kotlin programs are one module, whose first argument names one of them.
const KOTLIN_MODULE: &str = "objects/objects.wasm";
const KOTLIN_PROGRAMS: [&str; 6] = ["trees", "calculator", "rays", "words", "streams", "cache"];

const SHORT: Duration = Duration::from_millis(100);

/// None of the C workloads throws.
const THROWING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tools/soak/throwing.wat");

/// One program in one way, as it runs undisturbed.
pub struct Subject {
    /// The arguments of `vm`.
    pub line: Vec<String>,
    pub way: &'static str,
    pub kind: &'static str,
    pub length: Duration,
    pub output: Vec<u8>,
}

pub fn try_all(folder: &Path, size: u32) -> Result<Vec<Subject>> {
    let folder = folder.canonicalize().with_context(|| folder.display().to_string())?;
    let plain = programs_in(&folder);
    let kotlin = folder.join(KOTLIN_MODULE);
    ensure!(!plain.is_empty() || kotlin.exists(), "{} has no .wasm or .bc file", folder.display());
    let size = size.to_string();
    let kinds = [
        ("plain", plain),
        ("SIMD", programs_in(&folder.join("simd"))),
        ("exceptions and tail calls", vec![THROWING.into()]),
    ];
    let mut subjects = Vec::new();
    for (kind, programs) in kinds {
        for program in programs {
            for way in WAYS {
                subjects.push(try_one(&program, kind, way, &[&size])?);
            }
        }
    }
    if kotlin.exists() {
        for name in KOTLIN_PROGRAMS {
            for way in WAYS.into_iter().chain(COLLECTING_WAYS) {
                subjects.push(try_one(&kotlin, "objects", way, &[name, &size])?);
            }
        }
    }
    Ok(subjects)
}

/// Those that take longer than [`SHORT`] come up less often, so that each of them gets the same share of the time.
pub fn choose<'a>(subjects: &'a [Subject], random: &mut fastrand::Rng) -> &'a Subject {
    loop {
        let subject = &subjects[random.usize(..subjects.len())];
        if subject.length.mul_f64(random.f64()) <= SHORT {
            return subject;
        }
    }
}

fn programs_in(folder: &Path) -> Vec<PathBuf> {
    let mut programs: Vec<PathBuf> =
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    programs.retain(|path| path.extension().is_some_and(|extension| extension == "wasm" || extension == "bc"));
    programs.sort();
    programs
}

fn try_one(program: &Path, kind: &'static str, way: &'static str, arguments: &[&str]) -> Result<Subject> {
    let mut line = vec!["run".to_owned(), program.display().to_string()];
    line.extend(way.split(' ').map(String::from));
    line.push("--".to_owned());
    line.extend(arguments.iter().map(|&argument| argument.to_owned()));
    let started = Instant::now();
    let mut run = Run::start(&line)?;
    let status = run.wait()?;
    ensure!(status.is_some_and(|status| status.success()), "`{}` fails even undisturbed", line.join(" "));
    Ok(Subject { line, way, kind, length: started.elapsed(), output: run.output()? })
}
