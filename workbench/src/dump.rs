//! `vm dump`: a jitdump of another process, from its core file or while it runs.

use anyhow::{Context, ensure};
use reprise_dump::agent::Agent;
use reprise_dump::format::{Dump, ReadError};
use reprise_dump::say;
use reprise_dump::writer::{DumpFile, Process, SeenFrom, Thread, write_from_outside};
use reprise_harness::child::nameless_file;
use reprise_harness::error::{Exit, status};
use reprise_harness::output::{self, Kind, Output};
use reprise_jit::Detail;
use reprise_outside::{Bodies, Core, Error, copy_from, looks_like_a_core, threads_to_dump};
use reprise_stack::walk::Memory;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

pub enum Source {
    Core(PathBuf),
    Pid(u32),
}

pub struct MakeDump {
    pub source: Source,
    /// Without one, the dump gets a name of its own in the current folder.
    pub output: Option<PathBuf>,
    /// Says what goes into the dump. Its events and its file do not count.
    pub agent: Agent,
}

impl MakeDump {
    pub fn execute(&self) -> Exit {
        let output = self.checked_output()?;
        match &self.source {
            Source::Core(path) => {
                let (core, process, threads) = read_core(path).with_context(|| path.display().to_string())?;
                self.write(output, core, &process, threads)
            }
            Source::Pid(pid) => {
                let bodies = if self.agent.methods.is_some() { Bodies::All } else { Bodies::OnTheStacks };
                let copied = copy_from(*pid, bodies).with_context(|| format!("process {pid}"))?;
                let milliseconds = copied.pause.as_secs_f64() * 1e3;
                say(format_args!("process {pid} stood still for {milliseconds:.1} ms, and was let go"));
                self.write(output, copied.memory, &copied.process, copied.threads)
            }
        }
    }

    fn checked_output(&self) -> anyhow::Result<Option<Output>> {
        let Some(path) = &self.output else { return Ok(None) };
        let inputs = match &self.source {
            Source::Core(core) => vec![core.as_path()],
            Source::Pid(_) => Vec::new(),
        };
        Ok(Some(Output::check(path, Kind::Dump, &inputs)?.private()))
    }

    fn write(
        &self,
        output: Option<Output>,
        memory: impl Memory + Send,
        process: &Process,
        threads: Vec<Thread>,
    ) -> Exit {
        let ours = reprise_jit::build();
        if process.build.name != ours {
            say(format_args!("that VM's build is {}; the re-runs are by this one, {ours}", process.build.name));
        }
        let Some(output) = output else {
            let own_name = PathBuf::from(format!("jitdump.{}.xml", process.pid));
            let file = output::create_dump(&own_name)?;
            let is_whole = write_from_outside(memory, process, threads, &self.agent, file)?;
            return Ok(if is_whole { 0 } else { status::FAILED });
        };
        let scratch = nameless_file()?;
        let file = DumpFile::begin(output.path().into(), scratch.try_clone()?)?;
        let is_whole = write_from_outside(memory, process, threads, &self.agent, file)?;
        ensure!(is_whole, "cannot write {}: only a part of the dump could be made", output.path().display());
        output.write(contents_of(scratch)?)?;
        Ok(0)
    }
}

fn read_core(path: &Path) -> Result<(Core, Process, Vec<Thread>), Error> {
    let core = Core::open(path)?;
    let root = core.root()?;
    if let Some(truncation) = core.truncation() {
        say(format_args!("{truncation}"));
    }
    let threads = threads_to_dump(&core, &root, &core.threads)?;
    let process = Process {
        architecture: core.cpu().architecture,
        pid: core.pid.unwrap_or(0),
        time: path.metadata()?.modified()?,
        build: root.build(),
        seen_from: SeenFrom::Core,
        mapped_files: core.mapped.clone(),
    };
    Ok((core, process, threads))
}

/// Opens a dump, or makes the dump of a core file, with re-runs that show this much.
pub fn open(path: &Path, trace: Detail) -> Result<Dump, ReadError> {
    if !looks_like_a_core(path) {
        return Dump::open(path);
    }
    let (core, process, threads) = read_core(path).map_err(io::Error::other)?;
    let scratch = nameless_file()?;
    let agent = Agent { trace, quiet: true, ..Agent::default() };
    write_from_outside(core, &process, threads, &agent, DumpFile::begin(path.into(), scratch.try_clone()?)?)?;
    Dump::parse(&contents_of(scratch)?)
}

/// A [`DumpFile`] writes at offsets of its own, and leaves the file's at the start.
fn contents_of(mut file: File) -> io::Result<Vec<u8>> {
    let mut contents = Vec::new();
    file.read_to_end(&mut contents)?;
    Ok(contents)
}
