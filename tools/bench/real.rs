//! Checks the VM on programs that other toolchains built, with files, exceptions and vectors.
//!
//! Each case must do what it does under Node, all its bodies must replay `identical`, and a crash must leave a whole dump.

use crate::apps::{ESBUILD, NEXTPNR, PYTHON, javascript};
use crate::engine::v8;
use crate::{Bench, Size, VM};
use anyhow::{Context, ensure};
use reprise_dump::format::Dump;
use reprise_dump::rerun::Outcome;
use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

const SCRIPT: &str = "\
import collections, json, pathlib, re
words = re.findall(r'\\w+', pathlib.Path('library.js').read_text())
pathlib.Path('words.json').write_text(json.dumps(collections.Counter(words).most_common(20)))
print(len(words), 'words')
";

const ENTRY: &str = "\
import './library.js';
import design from './inverter.json';
const names: string[] = Object.keys(design.modules);
console.log(names);
";

/// A netlist with one look-up table between two pins.
const INVERTER: &str = r#"{"modules": {"top": {
  "attributes": {"top": "1"},
  "ports": {"a": {"direction": "input", "bits": [2]}, "y": {"direction": "output", "bits": [3]}},
  "cells": {"not": {
    "type": "SB_LUT4",
    "parameters": {"LUT_INIT": "0101010101010101"},
    "port_directions": {"I0": "input", "O": "output"},
    "connections": {"I0": [2], "O": [3]}
  }},
  "netnames": {"a": {"bits": [2]}, "y": {"bits": [3]}}
}}}"#;

/// The C++ programs, each with arguments for a small job.
const ICE_TOOLS: [(&str, &str); 5] = [
    ("icepll", "-i 12 -o 48 -m -f pll.v"),
    ("icebram", "-g -s 1 16 256"),
    ("icemulti", "-o both.bin script.py library.js"),
    ("icepack", "empty.asc empty.bin"),
    ("nextpnr-ice40", "--quiet --lp384 --package qn32 --json inverter.json --asc inverter.asc"),
];

struct Case {
    name: String,
    module: PathBuf,
    arguments: String,
    /// `HOST::GUEST`, for a folder of the program's own data.
    data: Option<String>,
    /// The tier of the runs that are dumped. A short run must compile at once, or it has no bodies.
    tier: &'static str,
    expected: Expected,
}

enum Expected {
    Success,
    /// Success, with the output of the native build.
    Output(Vec<u8>),
    /// The program refuses its arguments.
    Complaint,
}

/// All that a user can see of a run.
struct Effects {
    status: ExitStatus,
    output: Vec<u8>,
    errors: Vec<u8>,
    files: BTreeMap<PathBuf, Vec<u8>>,
}

pub fn check(bench: &Bench) -> anyhow::Result<()> {
    let mut failures = 0;
    for case in cases(bench)? {
        match case.check() {
            Ok(bodies) => println!("{}: as under Node; {bodies} bodies replay identical; whole dumps", case.name),
            Err(error) => {
                println!("{}: FAILED: {error:#}", case.name);
                failures += 1;
            }
        }
    }
    ensure!(failures == 0, "{failures} cases failed");
    Ok(())
}

fn cases(bench: &Bench) -> anyhow::Result<Vec<Case>> {
    let case = |name: &str, module: PathBuf, arguments: &str| Case {
        name: name.to_owned(),
        module,
        arguments: arguments.to_owned(),
        data: None,
        tier: "auto",
        expected: Expected::Success,
    };
    let mut cases = Vec::new();

    let tools = bench.built(NEXTPNR)?;
    for (name, arguments) in ICE_TOOLS {
        let module = tools.join(name).with_extension("wasm");
        let data = Some(format!("{}::/share", tools.join("share").display()));
        cases.push(Case { data, tier: "hot", ..case(name, module.clone(), arguments) });
        let refusing = case(&format!("{name} --bad"), module, "--bad");
        cases.push(Case { tier: "hot", expected: Expected::Complaint, ..refusing });
    }

    cases.push(case("python", bench.built(PYTHON)?, "script.py"));
    cases.push(case("esbuild", bench.built(ESBUILD)?, "entry.ts --bundle --outfile=bundle.js --log-level=warning"));

    for workload in bench.simd_workloads(Size::Medium)? {
        let vectorised = case(&format!("{} with SIMD", workload.name), workload.module, &workload.arguments.join(" "));
        cases.push(Case { expected: Expected::Output(workload.output), ..vectorised });
    }
    Ok(cases)
}

impl Case {
    /// Gives the number of bodies that were replayed.
    fn check(&self) -> anyhow::Result<usize> {
        let reference = self.on_node()?;
        same(&self.on_vm(&[])?, &reference)?;
        let bodies = self.replay_all(&reference)?;
        for place in ["body", "regalloc"] {
            self.crash_in(place).with_context(|| format!("--crash-in {place}"))?;
        }
        Ok(bodies)
    }

    fn on_node(&self) -> anyhow::Result<Effects> {
        let mut node = v8();
        node.args(["--dir", ".::/"]);
        if let Some(data) = &self.data {
            node.args(["--dir", data]);
        }
        let effects = self.run(node.arg(&self.module))?;
        let is_as_expected = match &self.expected {
            Expected::Success => effects.status.success(),
            Expected::Output(native) => effects.status.success() && effects.output == *native,
            Expected::Complaint => !effects.status.success(),
        };
        let errors = String::from_utf8_lossy(&effects.errors);
        ensure!(is_as_expected, "wrong result under Node ({}): {errors}", effects.status);
        Ok(effects)
    }

    fn on_vm(&self, flags: &[&str]) -> anyhow::Result<Effects> {
        let mut vm = Command::new(VM);
        vm.arg("run").arg(&self.module).args(flags).args(["--dir", "."]);
        if let Some(data) = &self.data {
            vm.args(["--read-only-dir", data]);
        }
        self.run(vm.arg("--"))
    }

    /// Runs the command with the case's arguments, in a new folder that has every case's inputs.
    fn run(&self, command: &mut Command) -> anyhow::Result<Effects> {
        let folder = tempfile::tempdir()?;
        let library = javascript(100);
        for (name, text) in [
            ("script.py", SCRIPT),
            ("entry.ts", ENTRY),
            ("library.js", &library),
            ("inverter.json", INVERTER),
            ("empty.asc", ".device 384\n.sym 1 a\n"),
        ] {
            std::fs::write(folder.path().join(name), text)?;
        }

        command.args(self.arguments.split(' ')).current_dir(&folder);
        let run = command.output().with_context(|| format!("cannot run {command:?}"))?;
        let mut files = BTreeMap::new();
        for entry in folder.path().read_dir()? {
            let entry = entry?;
            files.insert(entry.file_name().into(), std::fs::read(entry.path())?);
        }
        Ok(Effects { status: run.status, output: run.stdout, errors: run.stderr, files })
    }

    /// Runs with a dump agent that writes `file`.
    fn dumping(&self, file: &Path, agent: &str, flags: &[&str]) -> anyhow::Result<Effects> {
        let agent = format!("{agent},file={}", file.display());
        self.on_vm(&[&["--sync", "--tier", self.tier, "--dump", &agent], flags].concat())
    }

    fn replay_all(&self, reference: &Effects) -> anyhow::Result<usize> {
        let folder = tempfile::tempdir()?;
        let file = folder.path().join("all.xml");
        let run = self.dumping(&file, "events=vmstop,methods=*,trace=none,size=1024,time=600", &[])?;
        // The VM names its dump on standard error.
        same(&Effects { errors: reference.errors.clone(), ..run }, reference)?;

        let bodies = whole(&file)?.root.all("request").count();
        ensure!(bodies > 0, "nothing was compiled");
        let replay = Command::new(VM).arg("replay").arg(&file).output()?;
        let report = String::from_utf8(replay.stdout)?;
        let summary = report.lines().last().unwrap_or_default();
        ensure!(replay.status.success() && summary.contains(&format!("{bodies} identical")), "{report}");
        Ok(bodies)
    }

    fn crash_in(&self, place: &str) -> anyhow::Result<()> {
        let folder = tempfile::tempdir()?;
        let file = folder.path().join("crash.xml");
        let run = self.dumping(&file, "events=gpf", &["--crash-in", &format!("{place}:*")])?;
        ensure!(run.status.signal() == Some(libc::SIGSEGV), "it did not crash ({})", run.status);

        let dump = whole(&file)?;
        let results = dump.root.all("recompilation").filter_map(|rerun| rerun.child("result")?.get("is"));
        let results = results.map(str::parse).collect::<Result<Vec<Outcome>, _>>()?;
        ensure!(!results.is_empty(), "nothing was compiled again");
        ensure!(results.iter().all(|result| result.is_faithful()), "the re-runs gave {results:?}");
        Ok(())
    }
}

fn same(ours: &Effects, node: &Effects) -> anyhow::Result<()> {
    let errors = String::from_utf8_lossy(&ours.errors);
    ensure!(ours.status == node.status, "{}, but under Node {}: {errors}", ours.status, node.status);
    ensure!(ours.output == node.output, "the output differs from Node's");
    ensure!(ours.errors == node.errors, "standard error differs from Node's: {errors}");
    ensure!(ours.files == node.files, "the files differ from Node's");
    Ok(())
}

/// Opens a dump that must lack nothing.
fn whole(file: &Path) -> anyhow::Result<Dump> {
    let dump = Dump::open(file).context("cannot read the dump")?;
    ensure!(dump.torn.is_none(), "the dump is torn: {:?}", dump.torn);
    let mut unseen = vec![&dump.root];
    while let Some(node) = unseen.pop() {
        ensure!(node.name != "lost", "the dump has {}", node.start_tag());
        unseen.extend(&node.children);
    }
    Ok(dump)
}
