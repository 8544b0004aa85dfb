//! The flags that a test states in `; flags:`. Whoever runs a test need not have written it, so they must not reach the
//! files of that user: they write only in the run's scratch folder, and read only beside the test.

use super::run::RunFlags;
use super::run_line::{self, Flag};
use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Command};
use reprise_dump::agent::Settings;
use reprise_vm::hosts::Folder;
use std::any::TypeId;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

/// Reads the `words` of the test `file`.
pub fn read(file: &Path, words: &[String]) -> Result<Vec<Flag>> {
    let beside_file = file.parent().unwrap_or(file);
    let mut flags = run_line::parse_flags(words)?;
    run_line::anchor_folders(&mut flags, beside_file);
    let command = RunFlags::augment_args(Command::new("run"));
    for flag in &flags {
        let name = &flag.name;
        ensure!(name != "tier", "name the tier in `; tiers:`, not in `; flags:`");
        check(flag, &command, beside_file).with_context(|| format!("`; flags:` may not hold this `--{name}`"))?;
    }
    Ok(flags)
}

fn check(flag: &Flag, command: &Command, beside_file: &Path) -> Result<()> {
    let mut arguments = command.get_arguments();
    let argument = arguments.find(|argument| argument.get_long() == Some(&flag.name)).expect("it has been parsed");
    let takes_a_path = argument.get_value_parser().type_id() == TypeId::of::<PathBuf>();
    let value = flag.value.as_deref().unwrap_or_default();
    match flag.name.as_str() {
        "dir" | "read-only-dir" => check_folder(value, beside_file),
        "dump" => check_dump(value),
        "env" => check_variable(value),
        "perf-map" => bail!("it writes in /tmp, outside the test's scratch folder"),
        "check-guards" => Ok(()),
        _ if argument.is_hide_set() => bail!("it is for the tools' own use"),
        _ if takes_a_path => check_in_scratch(Path::new(value)),
        _ => Ok(()),
    }
}

/// A run works in an empty folder, in which its program can make no link. So the path's text tells where it leads.
fn check_in_scratch(path: &Path) -> Result<()> {
    let goes_down = path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    ensure!(goes_down, "{} is outside the test's scratch folder; give a relative path without `..`", path.display());
    Ok(())
}

fn check_dump(spec: &OsStr) -> Result<()> {
    // The run itself refuses a spec that is wrong, as a test may expect it to.
    let Ok(settings) = Settings::new(spec.to_str()) else { return Ok(()) };
    for agent in &settings.agents {
        // `%` begins a placeholder, which may come to nothing.
        check_in_scratch(Path::new(&agent.file))?;
        check_in_scratch(Path::new(&agent.file.replace('%', "")))?;
        let (folder, _) = agent.file.rsplit_once('/').unwrap_or_default();
        ensure!(!folder.contains('%'), "where the folder {folder} is cannot be told before the run");
    }
    Ok(())
}

/// A program can print what it reads, into a report that its author gets.
fn check_folder(spec: &OsStr, beside_file: &Path) -> Result<()> {
    let (host, _) = Folder::split(spec);
    let real = host.canonicalize().with_context(|| format!("cannot open the folder {}", host.display()))?;
    ensure!(
        real.starts_with(beside_file.canonicalize()?),
        "{} is outside the test's own folder; only the command line of `vm test` can give that",
        real.display()
    );
    Ok(())
}

fn check_variable(spec: &OsStr) -> Result<()> {
    let has_a_value = spec.as_bytes().contains(&b'=');
    ensure!(has_a_value, "it would read {0} from the environment of `vm test`; write `{0}=VALUE`", spec.display());
    Ok(())
}
