//! The flags that say what a program may use of the world outside it.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use reprise_vm::hosts::tape::TapeUse;
use reprise_vm::hosts::{Access, Folder, Hosts, StandIn};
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

#[derive(clap::Args)]
pub struct FolderFlags {
    /// Let a WASI program use this folder, under the name GUEST if there is one
    #[arg(long, value_name = "HOST[::GUEST]")]
    pub dir: Vec<OsString>,
    /// The same, but the program can change nothing in it
    #[arg(long, value_name = "HOST[::GUEST]")]
    pub read_only_dir: Vec<OsString>,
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
        let FolderFlags { dir, read_only_dir } = &self.folders;
        for (specs, access) in [(dir, Access::ReadWrite), (read_only_dir, Access::ReadOnly)] {
            for spec in specs {
                let (host, guest) = Folder::split(spec);
                hosts.folders.push(Folder::open(host, guest, access)?);
            }
        }
        hosts.stand_in = self.unknown_imports;
        hosts.tape = self.record_to.clone().map(TapeUse::Record).or(self.play_back.clone().map(TapeUse::PlayBack));
        Ok(hosts)
    }
}
