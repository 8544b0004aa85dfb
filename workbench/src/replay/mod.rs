//! Compiles the requests of dumps again, and compares the results with what the dumps recorded.
//!
//! ```text
//!   a program --record--> a recording --plan--> a result for each request --report--> text, a ranking, JSON or JUnit
//!                              ^                          |
//!                              '--------- accept ---------'
//! ```

mod accept;
mod decisions;
mod json;
mod junit;
mod plan;
mod ranking;
mod record;
mod report;
mod result;
mod retarget;

pub use plan::Plan;
pub use record::record;
pub use report::Style;
pub use retarget::retarget;

use anyhow::ensure;
use plan::id_of;
use report::Report;
use reprise_bytecode::printable;
use reprise_dump::format::{Dump, Node, ReadError};
use reprise_dump::say;
use reprise_harness::error::{Exit, status, warn};
use reprise_harness::files;
use reprise_harness::output::{Kind, Output};
use reprise_jit::Detail;
use result::Rerun;
use std::path::{Path, PathBuf};

/// Dumps are read in batches of about this many bytes, so that a folder of any size fits in memory and small dumps
/// still keep every core busy.
const BATCH_BYTES: u64 = 64 << 20;

pub struct Replay {
    /// Dumps, core files, and folders to search for dumps.
    pub paths: Vec<PathBuf>,
    pub plan: Plan,
    pub style: Style,
    pub trace: Detail,
    pub junit: Option<PathBuf>,
    /// Whether the new code takes the place of the recorded.
    pub accept: bool,
}

struct File {
    path: PathBuf,
    /// A folder may hold other XML than dumps.
    must_be_dump: bool,
}

/// One line of the work, in the order that it is reported.
enum Job<'a> {
    Begin(&'a File, &'a Result<Dump, ReadError>),
    Rerun(&'a Dump, &'a Node),
    Accept(&'a File, &'a Dump),
}

impl Replay {
    pub fn execute(&self) -> Exit {
        self.plan.check_options()?;
        let files = self.files()?;
        let mut report = Report::new(self.style, files.len() > 1, self.junit_output(&files)?);
        let mut ids = Vec::new();
        for batch in batches(&files) {
            let dumps = self.open(batch)?;
            for node in dumps.iter().flatten().flat_map(Dump::requests) {
                ids.extend(id_of(node));
            }
            self.replay(batch, &dumps, &mut report)?;
        }
        if report.is_empty() {
            self.plan.check_choice(&ids)?;
        }
        let passed = report.finish(&self.plan.options)?;
        Ok(if passed { 0 } else { status::FAILED })
    }

    fn files(&self) -> anyhow::Result<Vec<File>> {
        let mut files = Vec::new();
        for path in &self.paths {
            if !path.is_dir() {
                files.push(File { path: path.clone(), must_be_dump: true });
                continue;
            }
            let found = files::search(path, &["xml"])?;
            ensure!(!found.is_empty(), "{}: there is no dump (*.xml) here", path.display());
            for path in found {
                let must_be_dump = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"jitdump"));
                files.push(File { path, must_be_dump });
            }
        }
        Ok(files)
    }

    /// Its failures show code. A report of an earlier run may be among the `files`, and so they are not its inputs.
    fn junit_output(&self, files: &[File]) -> anyhow::Result<Option<Output>> {
        let Some(path) = &self.junit else { return Ok(None) };
        let mut output = Output::check(path, Kind::Junit, &[])?;
        for file in files {
            output.keep_as_private_as(&file.path);
        }
        Ok(Some(output))
    }

    fn open(&self, files: &[File]) -> anyhow::Result<Vec<Result<Dump, ReadError>>> {
        let mut dumps = Vec::new();
        let keep = |_: &File, dump| {
            dumps.push(dump);
            Ok(())
        };
        self.plan.threads.for_each(files, |file| crate::dump::open(&file.path, Detail::None), keep)?;
        Ok(dumps)
    }

    fn replay(&self, files: &[File], dumps: &[Result<Dump, ReadError>], report: &mut Report) -> anyhow::Result<()> {
        let mut jobs = Vec::new();
        for (file, opened) in files.iter().zip(dumps) {
            if matches!(opened, Err(ReadError::NotADump)) && !file.must_be_dump {
                say(format_args!("passing over {}, which is not a jitdump", file.path.display()));
                continue;
            }
            jobs.push(Job::Begin(file, opened));
            let Ok(dump) = opened else { continue };
            if dump.is_recording() {
                warn_if_recorded_twice(&file.path);
            }
            for node in self.plan.requests(dump) {
                jobs.push(Job::Rerun(dump, node));
            }
            if self.accept {
                jobs.push(Job::Accept(file, dump));
            }
        }
        let work = |job: &Job| match *job {
            Job::Begin(..) | Job::Accept(..) => Ok(None),
            Job::Rerun(dump, node) => self.rerun(dump, node),
        };
        self.plan.threads.for_each(&jobs, work, |job, rerun| match (job, rerun?) {
            (Job::Begin(file, dump), _) => report.begin(&file.path, dump),
            (Job::Rerun(..), Some(rerun)) => report.add(rerun),
            (Job::Rerun(..), None) => Ok(()),
            (Job::Accept(file, dump), _) => {
                self.accept(&file.path, dump, report);
                Ok(())
            }
        })
    }

    /// Gives nothing for a method that was not asked for.
    fn rerun(&self, dump: &Dump, node: &Node) -> anyhow::Result<Option<Rerun>> {
        let compilation = match dump.compilation(node) {
            Ok(compilation) => compilation,
            Err(error) => return Ok(Some(Rerun::damaged(id_of(node), node.method(), &error))),
        };
        let Some(recompiled) = self.plan.recompile(compilation, self.trace)? else { return Ok(None) };
        let with_diff = self.style.has_diffs() || self.junit.is_some();
        Ok(Some(Rerun::new(recompiled, dump.recompilation(node), with_diff)))
    }

    /// A dump that must not change, such as a crash's, is no failure as long as it replays as it should.
    fn accept(&self, path: &Path, dump: &Dump, report: &mut Report) {
        if accept::check(dump).is_ok() || !report.latest_is_faithful() {
            report.note_acceptance(accept::rewrite(path, dump, &self.plan));
        }
    }
}

/// An agent replaces no file, so a second run with `file=fib.xml` leaves `fib.1.xml`.
fn warn_if_recorded_twice(path: &Path) {
    let stem = path.with_extension("");
    let is_numbered = stem.extension().is_some_and(|number| number.to_string_lossy().parse::<u32>().is_ok());
    let first = stem.with_extension(path.extension().unwrap_or_default());
    if is_numbered && first.is_file() {
        let both = printable(&format!("{} and {}", first.display(), path.display()));
        warn(&format!("{both} were recorded under one name; remove the stale one. `vm record` would have replaced it"));
    }
}

fn batches(files: &[File]) -> Vec<&[File]> {
    let mut batches = Vec::new();
    let mut start = 0;
    let mut bytes = 0;
    for (index, file) in files.iter().enumerate() {
        bytes += file.path.metadata().map_or(0, |metadata| metadata.len());
        if bytes >= BATCH_BYTES || index + 1 == files.len() {
            batches.push(&files[start..=index]);
            start = index + 1;
            bytes = 0;
        }
    }
    batches
}
