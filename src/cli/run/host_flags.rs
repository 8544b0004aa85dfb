//! The flags that say what a program may use of the world outside it.

use super::folder_flags::FolderFlags;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use reprise_vm::hosts::tape::TapeUse;
use reprise_vm::hosts::{Folder, Hosts, StandIn};
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct HostFlags {
    /// Give a WASI program this variable; without a value, the one that it has here
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<OsString>,
    #[command(flatten)]
    folders: FolderFlags,
    /// Link the functions that we lack: to one that traps, or to one that returns zeroes
    #[arg(long, value_name = "HOW")]
    #[arg(value_parser = PossibleValuesParser::new(["trap", "zero"]).try_map(|name| name.parse::<StandIn>()))]
    unknown_imports: Option<StandIn>,
    /// Put the host calls on a tape, for the tool that started this run
    #[arg(long, hide = true)]
    record_to: Option<PathBuf>,
    /// Take the answers to host calls from such a tape
    #[arg(long, hide = true, conflicts_with = "record_to")]
    play_back: Option<PathBuf>,
}

impl HostFlags {
    pub fn hosts(&self, file: &Path, args: &[OsString]) -> anyhow::Result<Hosts> {
        let mut hosts = Hosts::default();
        hosts.args.push(file.as_os_str().as_bytes().into());
        hosts.args.extend(args.iter().map(|arg| arg.as_bytes().into()));
        for spec in &self.env {
            if spec.as_bytes().contains(&b'=') {
                hosts.environment.push(spec.as_bytes().into());
            } else if let Some(value) = std::env::var_os(spec) {
                hosts.environment.push([spec.as_bytes(), b"=", value.as_bytes()].concat());
            }
        }
        for flag in &self.folders.in_order {
            let (host, guest) = Folder::split(&flag.spec);
            hosts.folders.push(Folder::open(host, guest, flag.access)?);
        }
        hosts.stand_in = self.unknown_imports;
        hosts.tape = self.record_to.clone().map(TapeUse::Record).or(self.play_back.clone().map(TapeUse::PlayBack));
        Ok(hosts)
    }
}
