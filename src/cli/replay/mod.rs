//! `vm replay`: compiles the requests of dumps again, and compares the results with what the dumps recorded.

mod report;

use super::parallel::Jobs;
use super::{Outcome, folders, status, usage};
use anyhow::Context;
use report::{Report, Rerun};
use reprise_bytecode::Pattern;
use reprise_dump::agent::split;
use reprise_dump::format::{Dump, Node, ReadError};
use reprise_dump::{rerun, say};
use reprise_jit::tuning::Options;
use reprise_jit::{Detail, Snapshot};
use reprise_vm::config::CONDITIONS;
use reprise_vm::tuning::Tuning;
use std::path::PathBuf;
use std::time::Duration;

/// Dumps are read in batches of about this many bytes, so that a folder of any size fits in memory and small dumps
/// still keep every core busy.
const BATCH_BYTES: u64 = 64 << 20;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Replay {
    /// Dumps, and folders to search for them
    #[arg(required = true, value_name = "DUMP")]
    paths: Vec<PathBuf>,
    /// Re-run only the request with this id
    #[arg(long, value_name = "ID")]
    request: Option<usize>,
    /// Re-run only the compilations of these methods
    #[arg(long, value_name = "PATTERN")]
    methods: Option<Pattern>,
    /// Compile with these options in place of the recorded ones; see `vm options`
    #[arg(long, short = 'O', value_name = "NAME=VALUE,...")]
    option: Vec<String>,
    /// List only what changed, with sizes and a diff of the assembly
    #[arg(long)]
    diff: bool,
    /// Print the passes, whatever the dump holds of them: brief, full (the default) or verbose
    #[arg(long, value_name = "DETAIL", num_args = 0..=1, require_equals = true, default_missing_value = "full")]
    trace: Option<Detail>,
    /// Print one JSON document instead of text
    #[arg(long)]
    json: bool,
    /// The time limit for each compilation
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    #[command(flatten)]
    jobs: Jobs,
}

const EXAMPLES: &str = "\
The status is 0 if every result is `identical` or `crash-reproduced`, and 1 otherwise.

Examples:
  vm replay jitdump.*.xml                        does each compilation still do the same?
  vm replay crash.xml --request 1 --trace        show every pass of one of them
  vm replay crash.xml -O opt-level=none          does the crash need the optimiser?
  vm run programs/sort.bc --sync --dump 'events=vmstop,methods=*' --dump-dir baseline
  vm replay baseline --diff -O inline-depth=0    which code changes without inlining?";

struct File {
    path: PathBuf,
    bytes: u64,
    /// A folder may hold other XML than dumps.
    must_be_dump: bool,
}

impl File {
    fn new(path: PathBuf, must_be_dump: bool) -> File {
        File { bytes: path.metadata().map_or(0, |metadata| metadata.len()), path, must_be_dump }
    }
}

/// One line of the work, in the order that it is reported.
enum Step<'a> {
    Begin(&'a File, &'a Result<Dump, ReadError>),
    Rerun(&'a Dump, &'a Node),
}

impl Replay {
    pub fn execute(self) -> Outcome {
        self.changed(Options::default())?;
        let files = self.files()?;
        let mut report = Report::new(self.json, self.diff, files.len() > 1);
        let mut ids = Vec::new();
        for batch in batches(&files) {
            let mut dumps = Vec::new();
            let keep = |_: &File, dump| {
                dumps.push(dump);
                Ok(())
            };
            self.jobs.for_each(batch, |file| Dump::open(&file.path), keep)?;
            let requests = dumps.iter().flatten().flat_map(Dump::requests);
            ids.extend(requests.filter_map(|node| node.required::<usize>("id").ok()));
            self.replay(batch.iter().zip(&dumps), &mut report)?;
        }
        if report.is_empty() {
            if let Some(id) = self.request.filter(|id| !ids.contains(id)) {
                let known = ids.iter().min().zip(ids.iter().max());
                let known =
                    known.map_or("there are none".into(), |(low, high)| format!("they go from {low} to {high}"));
                return Err(usage(format!("there is no request {id}; {known}")));
            }
            if let Some(pattern) = &self.methods {
                return Err(usage(format!("no request is for a method that matches `{pattern}`")));
            }
        }
        Ok(if report.finish()? { 0 } else { status::FAILED })
    }

    fn files(&self) -> anyhow::Result<Vec<File>> {
        let mut files = Vec::new();
        for path in &self.paths {
            if !path.is_dir() {
                files.push(File::new(path.clone(), true));
                continue;
            }
            let found = folders::search(path, &["xml"])?;
            anyhow::ensure!(!found.is_empty(), "{}: there is no dump (*.xml) here", path.display());
            for path in found {
                let must_be_dump = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"jitdump"));
                files.push(File::new(path, must_be_dump));
            }
        }
        Ok(files)
    }

    fn replay<'a>(
        &self,
        dumps: impl Iterator<Item = (&'a File, &'a Result<Dump, ReadError>)>,
        report: &mut Report,
    ) -> anyhow::Result<()> {
        let mut steps = Vec::new();
        for (file, dump) in dumps {
            if matches!(dump, Err(ReadError::NotADump)) && !file.must_be_dump {
                say(format_args!("passing over {}, which is not a jitdump", file.path.display()));
                continue;
            }
            steps.push(Step::Begin(file, dump));
            let wanted = |node: &&Node| self.request.is_none_or(|id| node.required("id") == Ok(id));
            steps.extend(
                dump.iter().flat_map(|dump| dump.requests().filter(wanted).map(|node| Step::Rerun(dump, node))),
            );
        }
        let work = |step: &Step| match *step {
            Step::Begin(..) => Ok(None),
            Step::Rerun(dump, node) => self.rerun(dump, node),
        };
        self.jobs.for_each(&steps, work, |step, rerun| match (step, rerun?) {
            (Step::Begin(file, dump), _) => report.begin(&file.path, dump),
            (Step::Rerun(..), Some(rerun)) => report.add(rerun),
            (Step::Rerun(..), None) => Ok(()),
        })
    }

    /// Gives nothing for a method that was not asked for.
    fn rerun(&self, dump: &Dump, node: &Node) -> anyhow::Result<Option<Rerun>> {
        let mut compilation = match dump.compilation(node) {
            Ok(compilation) => compilation,
            Err(error) => return Ok(Some(Rerun::damaged(node, &error))),
        };
        let request = &mut compilation.request;
        if self.methods.as_ref().is_some_and(|pattern| !pattern.matches(&request.declarations, request.root().method)) {
            return Ok(None);
        }
        request.options = Snapshot::of(&self.changed((*request.options).clone())?);
        let (detail, limit) = (self.trace.unwrap_or(Detail::None), Duration::from_secs(self.timeout.into()));
        let replayed = rerun::replay(&compilation, detail, limit).context("cannot start a thread to compile on")?;
        Ok(Some(Rerun::new(&compilation, replayed, self.diff)))
    }

    /// `options`, with the changes that `--option` asks for.
    fn changed(&self, mut options: Options) -> anyhow::Result<Options> {
        for setting in self.option.iter().flat_map(|spec| split(spec)) {
            let wrong = |problem: String| usage(format!("--option: {problem}"));
            let (name, value) =
                setting.split_once('=').ok_or_else(|| wrong(format!("expected NAME=VALUE, found `{setting}`")))?;
            if !options.set(name, value).map_err(wrong)? {
                return Err(wrong(match Tuning::default().set(name, value) {
                    _ if CONDITIONS.contains(&name) => {
                        format!(
                            "a replay takes no condition such as `{name}=`; `--methods` and `--request` choose what it runs"
                        )
                    }
                    Ok(false) => format!("there is no option `{name}` of a compilation; `vm options` lists them"),
                    _ => format!("`{name}` is a threshold of the running VM, and a replay runs only the compiler"),
                }));
            }
        }
        Ok(options)
    }
}

fn batches(files: &[File]) -> impl Iterator<Item = &[File]> {
    let mut bytes = 0;
    files.split_inclusive(move |file| {
        bytes += file.bytes;
        let full = bytes >= BATCH_BYTES;
        bytes = if full { 0 } else { bytes };
        full
    })
}
