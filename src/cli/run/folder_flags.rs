//! `--dir` and `--read-only-dir`. A program numbers its folders, so they keep the order of their flags, of both kinds.

use clap::{ArgMatches, Args, Command, FromArgMatches};
use reprise_vm::hosts::Access;
use std::ffi::OsString;

#[derive(Args)]
struct Declared {
    /// Let a WASI program use this folder, under the name GUEST if there is one
    #[arg(long, value_name = "HOST[::GUEST]")]
    dir: Vec<OsString>,
    /// The same, but the program can change nothing in it
    #[arg(long, value_name = "HOST[::GUEST]")]
    read_only_dir: Vec<OsString>,
}

pub struct FolderFlags {
    pub in_order: Vec<FolderFlag>,
}

pub struct FolderFlag {
    /// `HOST[::GUEST]`
    pub spec: OsString,
    pub access: Access,
    /// Its place on the command line.
    index: usize,
}

impl FolderFlags {
    pub fn of(matches: &ArgMatches) -> FolderFlags {
        let mut in_order = Vec::new();
        for (id, access) in [("dir", Access::ReadWrite), ("read_only_dir", Access::ReadOnly)] {
            let specs = matches.get_raw(id).into_iter().flatten();
            let indices = matches.indices_of(id).into_iter().flatten();
            for (spec, index) in specs.zip(indices) {
                in_order.push(FolderFlag { spec: spec.into(), access, index });
            }
        }
        in_order.sort_by_key(|flag| flag.index);
        FolderFlags { in_order }
    }
}

impl Args for FolderFlags {
    fn augment_args(command: Command) -> Command {
        Declared::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Declared::augment_args_for_update(command)
    }
}

impl FromArgMatches for FolderFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<FolderFlags, clap::Error> {
        Ok(FolderFlags::of(matches))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = FolderFlags::of(matches);
        Ok(())
    }
}
