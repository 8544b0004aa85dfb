//! Finds a name and a folder for a new dump.

use crate::crash::attempt::attempt;
use crate::settings::{Agent, Settings};
use crate::writer::{Console, DumpFile, local_time};
use std::path::Path;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::SystemTime;

static DUMPS: AtomicU32 = AtomicU32::new(0);

/// How many dumps this process has begun.
pub fn dumps() -> u32 {
    DUMPS.load(SeqCst)
}

/// Tries the folder for dumps and then the fallback, and says what went wrong.
pub fn create(settings: &Settings, agent: &Agent, console: &mut Console) -> Option<DumpFile> {
    let name = next_name(agent);
    let error = match create_in(&settings.folder, &name, agent) {
        Ok(file) => return Some(file),
        Err(error) => error,
    };
    let wanted = settings.folder.join(&name);
    let fallback = &settings.fallback_folder;
    console.say(format_args!(
        "cannot write {} ({error}); using the temporary folder {}",
        wanted.display(),
        fallback.display()
    ));
    let base_name = name.rsplit('/').next().unwrap_or(&name);
    match create_in(fallback, base_name, agent) {
        Ok(file) => Some(file),
        Err(error) => {
            console.say(format_args!("cannot write there either ({error}); no dump"));
            None
        }
    }
}

fn next_name(agent: &Agent) -> String {
    let sequence = format!("{:04}", DUMPS.fetch_add(1, SeqCst) + 1);
    let pattern = agent.file.replace("%pid", &std::process::id().to_string()).replace("%seq", &sequence);
    // The C library has a lock around the time zone, which the crashed thread may hold.
    attempt(agent.step_time, || local_time::format(&pattern, SystemTime::now()))
        .unwrap_or_else(|_| pattern.replace('%', ""))
}

fn create_in(folder: &Path, name: &str, agent: &Agent) -> Result<DumpFile, String> {
    match attempt(agent.step_time, || DumpFile::create(&folder.join(name))) {
        Ok(created) => created.map_err(|error| error.to_string()),
        Err(failure) => Err(failure.to_string()),
    }
}
