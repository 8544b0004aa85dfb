//! The tests in `ir/tests/passes`, as they were when this program was built. They show where each pass fires, and where
//! it must not.

use super::{Prelude, own_instructions};
use crate::edit::{TestCase, text_of};
use anyhow::{Context, anyhow, ensure};
use reprise_bytecode::{Error, StandardHost};
use reprise_vm::config::Config;
use serde::{Deserialize, Serialize};

/// Each is a folder's name, a file's name, and that file.
const FILES: &[(&str, &str, &[u8])] = &include!(concat!(env!("OUT_DIR"), "/file_tests.rs"));

/// A program to make mutants of.
#[derive(Clone, Serialize, Deserialize)]
pub struct Parent {
    pub text: String,
    /// Beside the prelude's.
    pub instructions: usize,
    pub has_objects: bool,
    /// Each is `NAME=VALUE`.
    pub options: Vec<String>,
    /// The options that the passes' verdicts on it have named.
    pub named_options: Vec<String>,
}

impl Parent {
    pub fn new(case: &TestCase, options: Vec<String>, named_options: Vec<String>) -> Result<Parent, Error> {
        let has_objects = !case.declarations.classes.is_empty();
        Ok(Parent {
            text: text_of(&case.program()?),
            instructions: own_instructions(case),
            has_objects,
            options,
            named_options,
        })
    }
}

/// The tests of a pass or of the builder, first those in which it fires.
pub fn of(pass: &str, prelude: Prelude) -> Vec<anyhow::Result<Parent>> {
    let mut files: Vec<_> = FILES.iter().filter(|&&(folder, ..)| folder == pass).collect();
    files.sort_by_key(|(_, name, _)| name.starts_with("not-"));
    let mut tests = Vec::new();
    for (_, name, bytes) in files {
        tests.push(adopt(&reprise_bytecode::decode(bytes), prelude).with_context(|| format!("{pass}/{name}.bc")));
    }
    tests
}

fn adopt(source: &str, prelude: Prelude) -> anyhow::Result<Parent> {
    let mut case =
        prelude.after(source).map_err(|error| anyhow!("beside the fuzzer's own declarations, {}", error.message))?;
    case.exports.clear();
    case.start = None;
    case.default_args.clear();
    // The caller's own names must be free.
    for (index, global) in case.declarations.globals.iter_mut().enumerate() {
        if !global.name.starts_with("extra_") {
            global.name = format!("global{index}");
        }
    }
    let mut count = 0;
    for id in case.declarations.method_ids() {
        let method = &mut case.declarations.methods[id.index()];
        // Any other host function would make a run depend on the world outside.
        let host = method.import.as_ref().and_then(|import| import.field.parse().ok());
        if let Some(StandardHost::PrintI32 | StandardHost::PrintI64 | StandardHost::PrintF64) = host {
            continue;
        }
        method.import = None;
        if !method.name.starts_with("extra_") {
            method.name = format!("m{count}").into();
            count += 1;
        }
    }
    let stated = source.lines().find_map(|line| line.strip_prefix("; options: "));
    let options: Vec<String> = stated.iter().flat_map(|list| list.trim().split(',')).map(String::from).collect();
    for option in &options {
        Config::default().set(option).map_err(anyhow::Error::msg)?;
    }
    ensure!(count > 0, "it has no method");
    Ok(Parent::new(&case, options, Vec::new())?)
}
