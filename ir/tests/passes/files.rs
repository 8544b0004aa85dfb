//! File tests of the passes: bytecode and a profile in, IR out.
//!
//! Each `passes/NAME/*.bc` is compiled as far as the pass NAME, starting from its first method. The comments at the
//! end of the file must be that pass's decisions, and then the IR. With `REFRESH=1` in the environment they are
//! written instead. In a file named `not-*.bc` the pass must rewrite nothing, and in any other it must rewrite something.
//!
//! A file may have the comments `; options: NAME=VALUE,...`, `; level: profiling` and `; osr: BCI`.

use reprise_abi::Level;
use reprise_bytecode::Bci;
use reprise_bytecode::text;
use reprise_ir::{BUILD, Context, Decision, Graph, Input, Observer, Options, PASSES, Unit};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const MARKER: &str = "; ---- after ";

struct Listener {
    pass: &'static str,
    listing: String,
}

impl Observer for Listener {
    fn after(&mut self, pass: &'static str, graph: &mut Graph) {
        if pass == self.pass {
            self.listing = graph.to_string();
        }
    }
}

fn directive<'a>(source: &'a str, key: &str) -> Option<&'a str> {
    source.lines().find_map(|line| line.strip_prefix(&format!("; {key}: ")))
}

/// The pass's decisions, and the IR after it. The verifier runs after every pass, the later ones too.
fn compile(source: &str, pass: &'static str) -> (Vec<Decision>, String) {
    let program = text::parse(source).unwrap();
    let mut options = Options { verify: true, ..Options::default() };
    for setting in directive(source, "options").iter().flat_map(|list| list.split(',')) {
        let (name, value) = setting.split_once('=').unwrap();
        assert_eq!(options.set(name, value), Ok(true), "{setting}");
    }
    let unit = |method| {
        let code = program.code(method)?.clone();
        let profile = code.profile.clone().into();
        Some(Unit { method, code, profile, traced: false })
    };
    let input = Input {
        declarations: program.declarations(),
        units: program.declarations().method_ids().filter_map(unit).collect(),
        oversized: &[],
        level: directive(source, "level").map_or(Level::Hot, |level| level.parse().unwrap()),
        osr: directive(source, "osr").map(|bci| Bci(bci.parse().unwrap())),
        hooks: false,
        options: &options,
    };
    let left_out = BTreeSet::new();
    let mut listener = Listener { pass, listing: String::new() };
    let mut cx = Context::new(&input, &left_out, &mut listener);
    reprise_ir::optimise(&mut Graph::new(&input), &mut cx, None);
    let decisions = cx.decisions.into_iter().filter(|decision| decision.pass == pass).collect();
    (decisions, listener.listing)
}

fn describe(decision: &Decision) -> String {
    let made = if decision.number.is_some() { "made" } else { "declined" };
    let facts: String = decision.verdict.facts.iter().map(|fact| format!(", {} {}", fact.name, fact.value)).collect();
    format!("{} {made} {}: {}{facts}\n", decision.site, decision.action, decision.verdict.reason)
}

/// Returns whether the pass rewrote anything.
fn check(path: &Path, pass: &'static str) -> Result<bool, String> {
    let text = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    let source = text.split(MARKER).next().unwrap().trim_end();
    let (decisions, listing) = compile(source, pass);
    let found = decisions.iter().map(describe).collect::<String>() + &listing;
    let comments: String = found.lines().map(|line| format!("; {line}\n")).collect();
    let right = format!("{source}\n\n{MARKER}{pass} ----\n{comments}");
    if std::env::var_os("REFRESH").is_some() {
        std::fs::write(path, right).unwrap();
    } else if text != right {
        return Err(format!(
            "{} expects something else. If this is right, run with REFRESH=1.\n{found}",
            path.display()
        ));
    }
    Ok(decisions.iter().any(|decision| decision.number.is_some()))
}

fn files_of(pass: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes").join(pass);
    let mut files: Vec<PathBuf> =
        std::fs::read_dir(folder).into_iter().flatten().map(|file| file.unwrap().path()).collect();
    files.retain(|path| path.extension().is_some_and(|extension| extension == "bc"));
    files.sort();
    files
}

fn must_not_fire(path: &Path) -> bool {
    path.file_name().unwrap().to_string_lossy().starts_with("not-")
}

#[test]
fn each_pass_gives_the_ir_in_its_files() {
    let mut failures = Vec::new();
    for pass in PASSES {
        let files = files_of(pass.name);
        if files.iter().all(|path| must_not_fire(path)) || !files.iter().any(|path| must_not_fire(path)) {
            failures.push(format!("ir/tests/passes/{}/ needs a test, and a twin named not-*.bc", pass.name));
        }
        for path in files {
            match check(&path, pass.name) {
                Ok(true) if must_not_fire(&path) => {
                    failures.push(format!("the pass must not fire in {}", path.display()))
                }
                Ok(false) if !must_not_fire(&path) => {
                    failures.push(format!("the pass must fire in {}", path.display()))
                }
                Ok(_) => {}
                Err(failure) => failures.push(failure),
            }
        }
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

#[test]
fn the_builder_gives_the_ir_in_its_files() {
    let files = files_of(BUILD);
    let failures: Vec<String> = files.iter().filter_map(|path| check(path, BUILD).err()).collect();
    assert!(!files.is_empty() && failures.is_empty(), "\n{}", failures.join("\n"));
}
