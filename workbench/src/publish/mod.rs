//! Tells tools outside the process, gdb and Linux perf, about compiled code. Each learns of a body before it first runs.

mod description;
mod dwarf;
mod elf;
mod gdb;
mod perf_jitdump;
mod perf_map;

use reprise_stack::Catalog;

/// Whom to tell, and how.
#[derive(Clone, Copy, Default)]
pub struct Publishing {
    pub perf_map: bool,
    pub perf_jitdump: bool,
    pub gdb: bool,
}

impl Publishing {
    pub fn start(self, catalog: &Catalog) -> anyhow::Result<()> {
        if self.perf_map {
            perf_map::keep(catalog)?;
        }
        if self.perf_jitdump {
            perf_jitdump::keep(catalog)?;
        }
        if self.gdb {
            gdb::keep_informed(catalog);
        }
        Ok(())
    }
}
