//! Compiles the requests of dumps again, and compares the results with what the dumps recorded.

mod json;
mod ranking;
mod report;
mod result;

use anyhow::{Context, ensure};
use report::Report;
pub use report::Style;
use reprise_bytecode::Pattern;
use reprise_dump::agent::split;
use reprise_dump::format::{Dump, Node, ReadError};
use reprise_dump::{rerun, say};
use reprise_harness::error::{Exit, status, usage};
use reprise_harness::files;
use reprise_harness::parallel::Threads;
use reprise_jit::tuning::Options;
use reprise_jit::{Detail, Snapshot};
use reprise_vm::config::CONDITIONS;
use reprise_vm::tuning::Tuning;
use result::Rerun;
use std::path::PathBuf;
use std::time::Duration;

/// Dumps are read in batches of about this many bytes, so that a folder of any size fits in memory and small dumps
/// still keep every core busy.
const BATCH_BYTES: u64 = 64 << 20;

pub struct Replay {
    /// Dumps, core files, and folders to search for dumps.
    pub paths: Vec<PathBuf>,
    /// The id of the only request to re-run.
    pub request: Option<usize>,
    pub methods: Option<Pattern>,
    /// Each is `NAME=VALUE,...`, and replaces what was recorded.
    pub options: Vec<String>,
    pub style: Style,
    pub trace: Detail,
    /// For each compilation.
    pub timeout: Duration,
    pub threads: Threads,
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
}

impl Replay {
    pub fn execute(&self) -> Exit {
        // A wrong option is refused before any work is done.
        self.change(&mut Options::default())?;
        let files = self.files()?;
        let mut report = Report::new(self.style, files.len() > 1);
        let mut ids = Vec::new();
        for batch in batches(&files) {
            let dumps = self.open(batch)?;
            for node in dumps.iter().flatten().flat_map(Dump::requests) {
                ids.extend(id_of(node));
            }
            self.replay(batch, &dumps, &mut report)?;
        }
        if report.is_empty() {
            self.check_choice(&ids)?;
        }
        let passed = report.finish(&self.options)?;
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

    fn open(&self, files: &[File]) -> anyhow::Result<Vec<Result<Dump, ReadError>>> {
        let mut dumps = Vec::new();
        let keep = |_: &File, dump| {
            dumps.push(dump);
            Ok(())
        };
        self.threads.for_each(files, |file| crate::dump::open(&file.path, Detail::None), keep)?;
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
            for node in dump.requests() {
                if self.request.is_none() || self.request == id_of(node) {
                    jobs.push(Job::Rerun(dump, node));
                }
            }
        }
        let work = |job: &Job| match *job {
            Job::Begin(..) => Ok(None),
            Job::Rerun(dump, node) => self.rerun(dump, node),
        };
        self.threads.for_each(&jobs, work, |job, rerun| match (job, rerun?) {
            (Job::Begin(file, dump), _) => report.begin(&file.path, dump),
            (Job::Rerun(..), Some(rerun)) => report.add(rerun),
            (Job::Rerun(..), None) => Ok(()),
        })
    }

    /// Gives nothing for a method that was not asked for.
    fn rerun(&self, dump: &Dump, node: &Node) -> anyhow::Result<Option<Rerun>> {
        let mut compilation = match dump.compilation(node) {
            Ok(compilation) => compilation,
            Err(error) => return Ok(Some(Rerun::damaged(id_of(node), node.method(), &error))),
        };
        let request = &mut compilation.request;
        if let Some(pattern) = &self.methods
            && !pattern.matches(&request.declarations, request.root().method)
        {
            return Ok(None);
        }
        let mut options = Options::clone(&request.options);
        self.change(&mut options)?;
        request.options = Snapshot::of(&options);
        let replayed =
            rerun::replay(&compilation, self.trace, self.timeout).context("cannot start a thread to compile on")?;
        Ok(Some(Rerun::new(&compilation, replayed, self.style.has_diffs())))
    }

    fn change(&self, options: &mut Options) -> anyhow::Result<()> {
        for setting in self.options.iter().flat_map(|spec| split(spec)) {
            set(options, setting).map_err(|problem| usage(format!("--option: {problem}")))?;
        }
        Ok(())
    }

    /// Explains why nothing was replayed, if that is because of what the user chose. `ids` are those that there are.
    fn check_choice(&self, ids: &[usize]) -> anyhow::Result<()> {
        if let Some(id) = self.request
            && !ids.contains(&id)
        {
            let known = match (ids.iter().min(), ids.iter().max()) {
                (Some(lowest), Some(highest)) => format!("they go from {lowest} to {highest}"),
                _ => "there are none".into(),
            };
            return Err(usage(format!("there is no request {id}; {known}")));
        }
        if let Some(pattern) = &self.methods {
            return Err(usage(format!("no request is for a method that matches `{pattern}`")));
        }
        Ok(())
    }
}

fn id_of(request: &Node) -> Option<usize> {
    request.required("id").ok()
}

fn set(options: &mut Options, setting: &str) -> Result<(), String> {
    let Some((name, value)) = setting.split_once('=') else {
        return Err(format!("expected NAME=VALUE, found `{setting}`"));
    };
    if options.set(name, value)? {
        Ok(())
    } else if CONDITIONS.contains(&name) {
        Err(format!("a replay takes no condition such as `{name}=`; `--methods` and `--request` choose what it runs"))
    } else if Tuning::default().set(name, value) == Ok(false) {
        Err(format!("there is no option `{name}` of a compilation; `vm options` lists them"))
    } else {
        Err(format!("`{name}` is a threshold of the running VM, and a replay runs only the compiler"))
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
