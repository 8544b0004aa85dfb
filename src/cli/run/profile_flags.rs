//! The flags that profile a run, and the profiler's life from the checks before the run to the file after it.

use super::perf_map;
use super::profile::{Format, Profile};
use crate::cli::usage;
use anyhow::Context;
use nix::sys::signal::{SigSet, Signal};
use reprise_dump::{Catalog, sampler};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

#[derive(clap::Args)]
#[command(next_help_heading = "Profiling")]
pub struct ProfileFlags {
    /// Sample the program's stacks: FILE.svg gets a flame graph, and FILE.folded a line for each stack
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    /// Take this many samples in each second that the program runs
    #[arg(long, value_name = "HZ", requires = "profile", default_value_t = 1000)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=20_000))]
    profile_rate: u32,
    /// Write /tmp/perf-PID.map, from which Linux perf names compiled methods
    #[arg(long)]
    perf_map: bool,
}

pub struct Profiler {
    output: Option<(PathBuf, Format)>,
    rate: u32,
    perf_map: bool,
    /// Set while there is a profile to write, and locked while it is being written.
    sampled: Mutex<Option<Arc<Catalog>>>,
}

impl ProfileFlags {
    /// To be called before any compile thread starts.
    pub fn prepare(&self) -> anyhow::Result<Arc<Profiler>> {
        let output = self.profile.clone().map(checked).transpose()?;
        let profiler =
            Arc::new(Profiler { output, rate: self.profile_rate, perf_map: self.perf_map, sampled: Mutex::default() });
        if profiler.output.is_some() {
            finish_on_interrupt(profiler.clone()).context("cannot start the profiler")?;
            let profiler = profiler.clone();
            reprise_dump::agent::before_dying(move || profiler.finish_or_say_why());
        }
        Ok(profiler)
    }
}

/// A long run should not end in the news that its profile has nowhere to go. This leaves the file as it is.
fn checked(path: PathBuf) -> anyhow::Result<(PathBuf, Format)> {
    let format = Format::of(&path)
        .ok_or_else(|| usage(format!("--profile {}: the name must end in .svg or .folded", path.display())))?;
    let writable = match path.parent().filter(|_| !path.exists()) {
        Some(folder) => tempfile::tempfile_in(folder.join(".")).map(drop),
        None if path.is_dir() => Err(std::io::ErrorKind::IsADirectory.into()),
        None => nix::unistd::access(&path, nix::unistd::AccessFlags::W_OK).map_err(Into::into),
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
        reprise_dump::die_now(signal as i32)
    })?;
    Ok(())
}

impl Profiler {
    /// To be called on the thread that is about to run the program.
    pub fn start(&self, catalog: &Arc<Catalog>) -> anyhow::Result<()> {
        if self.perf_map {
            perf_map::keep(catalog)?;
        }
        if self.output.is_some() {
            *self.sampled.lock().unwrap_or_else(PoisonError::into_inner) = Some(catalog.clone());
            sampler::start(self.rate).context("cannot start the profiler")?;
        }
        Ok(())
    }

    /// Writes the profile and its summary, unless that has been done.
    pub fn finish(&self) -> anyhow::Result<()> {
        let mut sampled = self.sampled.lock().unwrap_or_else(PoisonError::into_inner);
        let (Some((path, format)), Some(catalog), Some(tree)) = (&self.output, sampled.take(), sampler::take()) else {
            return Ok(());
        };
        let profile = Profile::new(&tree, &catalog, self.rate);
        // The file comes first, since a crashed thread may hold the lock of standard error.
        let saved = profile.save(path, *format).with_context(|| format!("cannot write {}", path.display()));
        let _ = profile.summarise(path, &mut anstream::stderr());
        saved
    }

    fn finish_or_say_why(&self) {
        self.finish().unwrap_or_else(|error| reprise_dump::say(format_args!("{error:#}")));
    }
}
