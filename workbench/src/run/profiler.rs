//! The profiler's life, from the checks before the run to the file after it.

use super::profile::{Format, Profile};
use crate::error::usage;
use crate::publish::Publishing;
use anyhow::Context;
use nix::sys::signal::{SigSet, Signal};
use reprise_stack::{Catalog, sampler};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

pub struct Profiling {
    /// Its extension gives the format. Without a file, no sample is taken.
    pub output: Option<PathBuf>,
    /// Samples in each second.
    pub rate: u32,
    pub publishing: Publishing,
}

pub struct Profiler {
    output: Option<(PathBuf, Format)>,
    rate: u32,
    publishing: Publishing,
    /// Set while there is a profile to write, and locked while it is being written.
    sampled: Mutex<Option<Arc<Catalog>>>,
}

/// A long run should not end in the news that its profile has nowhere to go. This leaves the file as it is.
fn checked(path: PathBuf) -> anyhow::Result<(PathBuf, Format)> {
    let format = Format::of(&path)
        .ok_or_else(|| usage(format!("--profile {}: the name must end in .svg or .folded", path.display())))?;
    let writable = if path.is_dir() {
        Err(std::io::ErrorKind::IsADirectory.into())
    } else if path.exists() {
        nix::unistd::access(&path, nix::unistd::AccessFlags::W_OK).map_err(Into::into)
    } else {
        tempfile::tempfile_in(path.with_file_name(".")).map(drop)
    };
    writable.with_context(|| format!("cannot write {}", path.display()))?;
    Ok((path, format))
}

/// Keeps Ctrl-C and `kill` from every later thread, and starts one that writes the profile before they take effect.
fn finish_on_interrupt(profiler: Arc<Profiler>) -> anyhow::Result<()> {
    let endings: SigSet =
        [Signal::SIGINT, Signal::SIGTERM].into_iter().filter(|&signal| !sampler::is_ignored(signal)).collect();
    endings.thread_block()?;
    reprise_stack::spawn_helper("profile", move || {
        let Ok(signal) = endings.wait() else { return };
        // A second signal need not wait for the profile.
        let _ = endings.thread_unblock();
        // A crashed thread may hold any lock.
        if !reprise_dump::is_crashing() {
            profiler.finish_or_say_why();
        }
        reprise_stack::die_now(signal as i32)
    })?;
    Ok(())
}

impl Profiler {
    /// To be called before any compile thread starts.
    pub fn prepare(Profiling { output, rate, publishing }: Profiling) -> anyhow::Result<Arc<Profiler>> {
        let output = output.map(checked).transpose()?;
        let profiler = Arc::new(Profiler { output, rate, publishing, sampled: Mutex::default() });
        if profiler.output.is_some() {
            finish_on_interrupt(profiler.clone()).context("cannot start the profiler")?;
            let profiler = profiler.clone();
            reprise_dump::agent::before_dying(move || profiler.finish_or_say_why());
        }
        Ok(profiler)
    }

    /// To be called on the thread that is about to run the program.
    pub fn start(&self, catalog: &Arc<Catalog>) -> anyhow::Result<()> {
        self.publishing.start(catalog)?;
        if self.output.is_some() {
            *self.sampled.lock().unwrap_or_else(PoisonError::into_inner) = Some(catalog.clone());
            sampler::start(self.rate).context("cannot start the profiler")?;
        }
        Ok(())
    }

    /// Writes the profile and its summary, unless that has been done.
    pub fn finish(&self) -> anyhow::Result<()> {
        let mut sampled = self.sampled.lock().unwrap_or_else(PoisonError::into_inner);
        let Some((path, format)) = &self.output else { return Ok(()) };
        let Some(catalog) = sampled.take() else { return Ok(()) };
        let Some(tree) = sampler::take() else { return Ok(()) };
        let profile = Profile::new(&tree, &catalog, self.rate);
        // The file comes first, since a crashed thread may hold the lock of standard error.
        let saved = profile.save(path, *format);
        let _ = profile.summarise(path, &mut anstream::stderr());
        saved
    }

    fn finish_or_say_why(&self) {
        if let Err(error) = self.finish() {
            reprise_dump::say(format_args!("{error:#}"));
        }
    }
}
