//! The user's `vm run` command line, kept as words, so that any flag of `vm run` passes through unread.

use crate::cli::run::Run;
use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, FromArgMatches};
use std::ffi::{OsStr, OsString};

/// These only report on a run, and would do so for every trial. They are accepted, so that `bisect` can stand in for
/// `run` in any command, and left out. So is the AOT cache, through which one trial would change the next.
const LEFT_OUT: [&str; 6] = ["verbose", "trace-jit", "stats", "profile", "dump", "aot-cache"];

/// A flag by its long name.
#[derive(Clone)]
pub struct Flag {
    name: String,
    value: Option<OsString>,
}

impl Flag {
    pub fn new(name: &str, value: impl Into<OsString>) -> Flag {
        Flag { name: name.into(), value: Some(value.into()) }
    }

    pub fn sync() -> Flag {
        Flag { name: "sync".into(), value: None }
    }

    fn words(&self) -> Vec<OsString> {
        let name = OsString::from(format!("--{}", self.name));
        match &self.value {
            Some(value) if value.as_encoded_bytes().starts_with(b"-") => vec![[&*name, value].join(OsStr::new("="))],
            value => [name].into_iter().chain(value.clone()).collect(),
        }
    }
}

pub struct RunLine {
    file: OsString,
    flags: Vec<Flag>,
    args: Vec<OsString>,
}

impl RunLine {
    pub fn has(&self, name: &str) -> bool {
        self.flags.iter().any(|flag| flag.name == name)
    }

    pub fn value(&self, name: &str) -> Option<&OsStr> {
        self.flags.iter().find(|flag| flag.name == name)?.value.as_deref()
    }

    /// The words after `vm`. Each of `ours` replaces the user's flag of that name, but options add up.
    pub fn words(&self, ours: &[Flag]) -> Vec<OsString> {
        let stays = |flag: &&Flag| {
            let replaced = flag.name != "option" && ours.iter().any(|other| other.name == flag.name);
            !replaced && !LEFT_OUT.contains(&&*flag.name)
        };
        let flags = self.flags.iter().filter(stays).chain(ours).flat_map(Flag::words);
        let mut words: Vec<OsString> = ["run".into()].into_iter().chain(flags).collect();
        let looks_like_a_flag = self.file.as_encoded_bytes().starts_with(b"-");
        if looks_like_a_flag {
            words.extend(["--".into(), self.file.clone()]);
        } else {
            words.insert(1, self.file.clone());
            words.extend((!self.args.is_empty()).then(|| "--".into()));
        }
        words.extend(self.args.iter().cloned());
        words
    }
}

impl Args for RunLine {
    fn augment_args(command: Command) -> Command {
        Run::augment_args(command).mut_args(|arg| match arg.get_long() {
            Some(name) if LEFT_OUT.contains(&name) => arg.hide(true),
            None if arg.get_id() == "file" => arg.required(true),
            _ => arg,
        })
    }

    fn augment_args_for_update(command: Command) -> Command {
        RunLine::augment_args(command)
    }
}

impl FromArgMatches for RunLine {
    fn from_arg_matches(matches: &ArgMatches) -> Result<RunLine, clap::Error> {
        let values = |id: &str| {
            let given = matches.value_source(id) == Some(ValueSource::CommandLine);
            matches.get_raw(id).filter(|_| given).into_iter().flatten().map(OsString::from)
        };
        let mut flags = Vec::new();
        for arg in Run::augment_args(Command::new("run")).get_arguments() {
            let Some(name) = arg.get_long() else { continue };
            let flag = |value| Flag { name: name.into(), value: arg.get_action().takes_values().then_some(value) };
            flags.extend(values(arg.get_id().as_str()).map(flag));
        }
        Ok(RunLine { file: values("file").next().unwrap_or_default(), flags, args: values("args").collect() })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        RunLine::from_arg_matches(matches).map(|line| *self = line)
    }
}
