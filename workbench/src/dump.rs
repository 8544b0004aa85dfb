//! `vm dump`: a jitdump of another process, from its core file or while it runs.

use crate::error::{Exit, status};
use crate::files;
use crate::process::{Bodies, Core, Error, copy_from, looks_like_a_core, threads_to_dump};
use anyhow::Context;
use reprise_dump::agent::Agent;
use reprise_dump::format::{Dump, ReadError};
use reprise_dump::say;
use reprise_dump::writer::{DumpFile, Process, SeenFrom, Thread, write_from_outside};
use reprise_jit::Detail;
use reprise_stack::walk::Memory;
use std::io;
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
        if let Some(output) = &self.output {
            files::check_writable(output)?;
        }
        match &self.source {
            Source::Core(path) => {
                if let Some(output) = &self.output {
                    files::keep_apart(output, path)?;
                }
                let (core, process, threads) = read_core(path).with_context(|| path.display().to_string())?;
                self.write(core, &process, threads)
            }
            Source::Pid(pid) => {
                let bodies = if self.agent.methods.is_some() { Bodies::All } else { Bodies::OnTheStacks };
                let copied = copy_from(*pid, bodies).with_context(|| format!("process {pid}"))?;
                let milliseconds = copied.pause.as_secs_f64() * 1e3;
                say(format_args!("process {pid} stood still for {milliseconds:.1} ms, and was let go"));
                self.write(copied.memory, &copied.process, copied.threads)
            }
        }
    }

    fn write(&self, memory: impl Memory + Send, process: &Process, threads: Vec<Thread>) -> Exit {
        let ours = reprise_jit::build();
        if process.build.name != ours {
            say(format_args!("that VM's build is {}; the re-runs are by this one, {ours}", process.build.name));
        }
        let own_name = PathBuf::from(format!("jitdump.{}.xml", process.pid));
        let file = match &self.output {
            Some(output) => DumpFile::replace(output),
            None => DumpFile::create(&own_name),
        };
        let file =
            file.with_context(|| format!("cannot write {}", self.output.as_ref().unwrap_or(&own_name).display()))?;
        let is_whole = write_from_outside(memory, process, threads, &self.agent, file)?;
        Ok(if is_whole { 0 } else { status::FAILED })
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
        pid: core.pid.unwrap_or(0),
        time: path.metadata()?.modified()?,
        build: root.build(),
        seen_from: SeenFrom::Core,
        mapped_files: core.mapped.clone(),
    };
    Ok((core, process, threads))
}

/// Opens a dump, or makes the dump of a core file, with re-runs that show this much.
pub(crate) fn open(path: &Path, trace: Detail) -> Result<Dump, ReadError> {
    if !looks_like_a_core(path) {
        return Dump::open(path);
    }
    let (core, process, threads) = read_core(path).map_err(io::Error::other)?;
    let scratch = tempfile::NamedTempFile::new()?;
    let agent = Agent { trace, quiet: true, ..Agent::default() };
    write_from_outside(core, &process, threads, &agent, DumpFile::replace(scratch.path())?)?;
    Dump::open(scratch.path())
}
