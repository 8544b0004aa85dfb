//! The profiler's life, from the checks before the run to the file after it.

use super::profile::{Format, Profile};
use crate::publish::Publishing;
use crate::recording::Recording;
use anyhow::Context;
use nix::sys::signal::Signal;
use reprise_dump::agent::Event;
use reprise_harness::error::usage;
use reprise_harness::output::{Kind, Output};
use reprise_stack::sampler::{self, SampleHistory, Samples};
use reprise_stack::{Attached, Catalog, Role};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

pub struct Profiling {
    /// Its extension gives the format.
    pub output: Option<PathBuf>,
    /// Samples in each second.
    pub rate: u32,
    pub publishing: Publishing,
    /// Where a [`Recording`] goes, for `vm explore`.
    pub recording: Option<PathBuf>,
}

pub struct Profiler {
    settings: Profiling,
    output: Option<(Output, Format)>,
    /// Set while there is a profile to write, and locked while it is being written.
    sampled: Mutex<Option<Arc<Catalog>>>,
}

fn checked(path: &Path, program: &Path) -> anyhow::Result<(Output, Format)> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let (format, kind) = match extension.to_str() {
        Some("folded") => (Format::Folded, Kind::FoldedStacks),
        Some("svg") => (Format::Svg, Kind::FlameGraph),
        _ => return Err(usage(format!("--profile {}: the name must end in .svg or .folded", path.display()))),
    };
    Ok((Output::check(path, kind, &[program])?, format))
}

/// Keeps Ctrl-C and `kill` from every later thread, and starts one that writes the profile before they take effect.
fn finish_on_interrupt(profiler: Arc<Profiler>) -> anyhow::Result<()> {
    let endings = reprise_stack::signal::interrupts();
    endings.thread_block()?;
    reprise_stack::spawn_helper("profile", move || {
        let Ok(signal) = endings.wait() else { return };
        // A second signal need not wait for the profile. Under `vm explore`, that process sees to second signals.
        if profiler.settings.recording.is_none() {
            let _ = endings.thread_unblock();
        }
        // A crashed thread may hold any lock.
        if !reprise_dump::is_crashing() {
            profiler.finish_early(signal);
        }
        reprise_stack::die_now(signal as i32)
    })?;
    Ok(())
}

impl Profiler {
    /// To be called before any compile thread starts.
    pub fn prepare(settings: Profiling, program: &Path) -> anyhow::Result<Arc<Profiler>> {
        let output = settings.output.as_ref().map(|path| checked(path, program)).transpose()?;
        let profiler = Arc::new(Profiler { settings, output, sampled: Mutex::default() });
        if profiler.takes_samples() {
            finish_on_interrupt(profiler.clone()).context("cannot start the profiler")?;
            let profiler = profiler.clone();
            reprise_dump::agent::before_dying(move || profiler.finish_or_say_why());
        }
        Ok(profiler)
    }

    /// To be called on the thread that is about to run the program.
    pub fn start(&self, catalog: &Arc<Catalog>) -> anyhow::Result<()> {
        self.settings.publishing.start(catalog)?;
        if self.takes_samples() {
            *self.sampled.lock().unwrap_or_else(PoisonError::into_inner) = Some(catalog.clone());
            let history = self.settings.recording.as_ref().map(|_| SampleHistory::new(catalog.log.started()));
            sampler::start(self.settings.rate, history).context("cannot start the profiler")?;
        }
        Ok(())
    }

    /// Writes the profile and its summary, unless that has been done.
    pub fn finish(&self) -> anyhow::Result<()> {
        let mut sampled = self.sampled.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(catalog) = sampled.take() else { return Ok(()) };
        let Some(Samples { tree, history }) = sampler::take() else { return Ok(()) };
        if let Some(path) = &self.settings.recording
            && let Some(history) = history
        {
            Recording::new(&history, &catalog, self.settings.rate).save(path)?;
        }
        let Some((output, format)) = &self.output else { return Ok(()) };
        let profile = Profile::new(&tree, &catalog, self.settings.rate);
        // The file comes first, since a crashed thread may hold the lock of standard error.
        let saved = profile.save(output, *format);
        let _ = profile.summarise(output.path(), &mut anstream::stderr());
        saved
    }

    fn takes_samples(&self) -> bool {
        self.output.is_some() || self.settings.recording.is_some()
    }

    /// The process is about to die by this signal. A recording is of no use without its dump.
    fn finish_early(&self, signal: Signal) {
        let catalog = self.sampled.lock().unwrap_or_else(PoisonError::into_inner).clone();
        self.finish_or_say_why();
        if self.settings.recording.is_some()
            && let Some(catalog) = catalog
        {
            let _attached = Attached::new(Role::Application, Some(&catalog));
            reprise_dump::raise(Event::VmStop, signal.as_str());
        }
    }

    fn finish_or_say_why(&self) {
        if let Err(error) = self.finish() {
            reprise_dump::say(format_args!("{error:#}"));
        }
    }
}
