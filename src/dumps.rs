//! Dumps of an embedding program's VMs.

use crate::Error;
use reprise_dump::agent::{self, Settings};
use std::path::Path;

/// Starts the dump agents of this process, or replaces them. Each of `specs` is as for `--dump`; with none, crashes
/// are dumped. Until this is called, a crash in the VM ends the process without a dump.
pub fn dump_agents(folder: impl AsRef<Path>, specs: &[&str]) -> Result<(), Error> {
    let mut settings = Settings::new(specs.iter().copied()).map_err(Error::Usage)?;
    settings.folder = folder.as_ref().into();
    agent::configure(settings).map_err(|error| Error::Load(format!("cannot start the dump agent: {error}")))
}
