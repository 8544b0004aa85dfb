//! Runs a `.bc` file, and puts what came of it in the words of its expectations.

use super::expectations::{self, Expectations, Key, Line};
use super::{Case, Test, Transfers, Verdict};
use crate::cli::child::{self, Ending, Finished};
use crate::cli::folders::{self, has_extension};
use crate::cli::status;
use anyhow::{Context, anyhow, bail, ensure};
use reprise_bytecode::printable;
use reprise_dump::format::Dump;
use reprise_vm::Tier;
use std::io::Write;
use std::path::Path;
use strum::VariantArray;

const STATS: &str = "stats.json";

struct Observed {
    results: Vec<Line>,
    stderr: String,
    transfers: Transfers,
}

/// The tiers that a file is for. The interpreter comes first, as the one to believe.
fn tiers(expectations: &Expectations) -> anyhow::Result<Vec<Tier>> {
    let names = expectations.values(Key::Tiers).flat_map(|names| names.split([' ', '\t', ',']));
    let tier = |name: &str| {
        name.to_lowercase().parse::<Tier>().map_err(|_| anyhow!("`; tiers:` names `{name}`, which is no tier"))
    };
    let mut tiers = names.filter(|name| !name.is_empty()).map(tier).collect::<anyhow::Result<Vec<Tier>>>()?;
    if tiers.is_empty() {
        tiers = Tier::VARIANTS.into();
    }
    tiers.sort_by_key(|&tier| tier != Tier::Interp);
    Ok(tiers)
}

impl Test {
    /// There is no verdict for a tier that neither the file nor the command line asks for.
    pub(super) fn run_program(&self, case: &Case) -> anyhow::Result<Vec<Verdict>> {
        let expectations = Expectations::read(&reprise_bytecode::decode(&reprise_vm::program::read(case.path)?));
        if !tiers(&expectations)?.contains(&case.tier) {
            return Ok(self.tier.map(|_| Verdict::Skipped("for other tiers".into())).into_iter().collect());
        }
        if !expectations.has_results() {
            reprise_vm::Program::load(case.path)?;
            let why = format!("{} has no line such as `; expect: TEXT`; `--refresh` writes them", case.path.display());
            return Ok(vec![Verdict::Skipped(why)]);
        }
        let Observed { results, stderr, transfers } = self.observe(case, &expectations)?;
        let verdict = expectations.compare(&results).map_or(Verdict::Passed, |diff| Verdict::Failed(diff + &stderr));
        Ok(vec![verdict, Verdict::Saw(transfers)])
    }

    pub(super) fn refresh(&self, path: &Path) -> anyhow::Result<()> {
        if has_extension(path, "wast") {
            return Ok(());
        }
        self.refresh_program(path).with_context(|| format!("cannot refresh {}", path.display()))
    }

    fn refresh_program(&self, path: &Path) -> anyhow::Result<()> {
        // Strictly, since any other decoding would not write the same bytes back.
        let whole = String::from_utf8(reprise_vm::program::read(path)?).context("save it as UTF-8 first")?;
        let text = whole.trim_start_matches('\u{feff}');
        let expectations = Expectations::read(text);
        let tiers = tiers(&expectations)?;
        let tier = self.tier.filter(|tier| tiers.contains(tier)).unwrap_or(tiers[0]);
        let mut seen = self.observe(&Case { path, tier }, &expectations)?.results;
        if expectations.has_results() && expectations.compare(&seen).is_none() {
            return Ok(());
        }
        if let Some(error) = seen.iter().find(|line| line.key == Key::Error) {
            let is_wanted = expectations.has(Key::Error);
            ensure!(is_wanted, "it does not run: {} (to expect that, add a line `; error:`)", error.value);
        }
        if seen.is_empty() {
            seen.push(Line::new(Key::Status, "0"));
        }
        let path = path.canonicalize()?;
        let mut file = tempfile::NamedTempFile::new_in(path.parent().context("it has no folder")?)?;
        write!(file, "{}{}", &whole[..whole.len() - text.len()], expectations::refreshed(text, &seen))?;
        file.as_file().set_permissions(path.metadata()?.permissions())?;
        file.persist(&path)?;
        Ok(writeln!(std::io::stdout(), "refreshed {}", path.display())?)
    }

    fn observe(&self, case: &Case, expectations: &Expectations) -> anyhow::Result<Observed> {
        let (folder, path) = (tempfile::tempdir()?, std::path::absolute(case.path)?);
        let (mut command, flags) = (child::vm()?, expectations.words(Key::Flags)?);
        ensure!(!flags.iter().any(|flag| flag.starts_with("--tier")), "name the tier in `; tiers:`, not in `; flags:`");
        command.current_dir(&folder).arg("run").arg(&path).args(["--tier", &case.tier.to_string()]);
        command.args(self.stress.then_some("--stress")).args(["--stats", STATS]).args(flags);
        command.arg("--").args(expectations.words(Key::Args)?);
        let input: String = expectations.values(Key::Input).flat_map(|line| [line, "\n"]).collect();
        let Finished { ending, stdout, stderr } = child::run(&mut command, input.as_bytes(), self.limit())?;

        let output = String::from_utf8_lossy(&stdout);
        let lines = output.lines().map(|line| line.split('\t').map(printable).collect::<Vec<String>>().join("\t"));
        let mut seen: Vec<Line> = lines.map(|line| Line::new(Key::Expect, &line)).collect();
        let said = |prefix: &str| stderr.lines().find_map(|line| line.strip_prefix(prefix));
        let last = match (ending, said("vm: trap: "), said("error: ")) {
            (Ending::TimedOut, ..) => bail!("it did not end within {} s", self.timeout),
            (Ending::Status(0), ..) => None,
            (Ending::Status(status::TRAP), Some(message), _) => {
                // A file may expect the trap's message, its status, or both.
                let status = expectations.values(Key::Status).any(|status| status.parse() == Ok(status::TRAP));
                seen.extend((!status || expectations.has(Key::Trap)).then(|| Line::new(Key::Trap, message)));
                status.then(|| Line::new(Key::Status, &status::TRAP.to_string()))
            }
            (Ending::Status(status::FAILED | status::USAGE), _, Some(message)) => {
                Some(Line::new(Key::Error, &without_place(message, &path)))
            }
            (Ending::Status(status), ..) => Some(Line::new(Key::Status, &status.to_string())),
            (Ending::Signal(signal), ..) => Some(Line::new(Key::Signal, &child::signal_name(signal))),
        };
        seen.extend(last);
        seen.extend(first_dump(folder.path())?.iter().flat_map(dump_results));
        // A crash leaves no statistics.
        let transfers = serde_json::from_slice(&std::fs::read(folder.path().join(STATS)).unwrap_or_default());
        Ok(Observed { results: seen, stderr, transfers: transfers.unwrap_or_default() })
    }
}

/// An expected message must outlast a move of the file, and the lines that `--refresh` adds to it.
fn without_place(message: &str, path: &Path) -> String {
    let path = path.to_string_lossy();
    let rest =
        message.strip_prefix(&*path).map(|rest| rest.trim_start_matches(|c: char| c == ':' || c.is_ascii_digit()));
    rest.unwrap_or(message).replace(&*path, "the program")
}

fn first_dump(folder: &Path) -> anyhow::Result<Option<Dump>> {
    Ok(folders::search(folder, &["xml"])?.first().map(|path| Dump::open(path)).transpose()?)
}

fn dump_results(dump: &Dump) -> Vec<Line> {
    let phase = dump.root.child("event").and_then(|event| event.get("phase"));
    let result = dump.root.child("recompilation").and_then(|rerun| rerun.child("result")?.get("is"));
    let result = if dump.torn.is_some() { "torn" } else { result.unwrap_or("nothing-to-recompile") };
    phase.map(|phase| Line::new(Key::Phase, phase)).into_iter().chain([Line::new(Key::Dump, result)]).collect()
}
