//! A `vm run` command line for the tools that start runs. It is kept as words, so that any flag passes through unread.

use super::run::{FolderFlags, RunFlags};
use anyhow::anyhow;
use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, FromArgMatches};
use reprise_harness::child::{EXACT_NANS, Setting, SharedFolder, Subject};
use reprise_vm::Tier;
use reprise_vm::hosts::tape::TapeUse;
use reprise_vm::hosts::{Access, Folder, check_read_only};
use std::ffi::{OsStr, OsString};
use std::path::Path;

/// These only report on a run, and would do so for every one. They are accepted, so that `bisect` and `compare` can
/// stand in for `run` in any command, and left out. So is the AOT cache, through which one run would change the next.
const LEFT_OUT: [&str; 12] = [
    "verbose",
    "trace-jit",
    "stats",
    "profile",
    "profile-rate",
    "perf-map",
    "perf-jitdump",
    "gdb",
    "dump",
    "aot-cache",
    "aot-cache-size",
    "report-to",
];

/// These say which program is run and what it may use, or where reports go. They do not bear on its compilation.
const NOT_FOR_THE_COMPILER: [&str; 9] =
    ["invoke", "env", "dir", "read-only-dir", "unknown-imports", "dump-dir", "jit-server", "tier", "sync"];

/// A flag by its long name.
#[derive(Clone)]
pub struct Flag {
    pub name: String,
    pub value: Option<OsString>,
}

impl Flag {
    pub fn new(name: &str, value: impl Into<OsString>) -> Flag {
        Flag { name: name.into(), value: Some(value.into()) }
    }

    pub fn switch(name: &str) -> Flag {
        Flag { name: name.into(), value: None }
    }

    fn gives_a_folder(&self) -> bool {
        self.name == "dir" || self.name == "read-only-dir"
    }
}

pub fn flags_for(settings: &[Setting]) -> Vec<Flag> {
    let mut flags = Vec::new();
    for setting in settings {
        match setting {
            Setting::Tier(tier) => flags.push(Flag::new("tier", tier.to_string())),
            Setting::Sync => flags.push(Flag::switch("sync")),
            Setting::Stress => flags.push(Flag::switch("stress")),
            Setting::CountRewrites => flags.push(Flag::switch("count-rewrites")),
            Setting::CheckGuards => flags.push(Flag::switch("check-guards")),
            Setting::Options(spec) => flags.push(Flag::new("option", spec)),
            Setting::ExactNans => flags.push(Flag::new("option", EXACT_NANS)),
            Setting::CompileOnly(pattern) => flags.push(Flag::new("compile-only", pattern)),
            Setting::TraceMethods(pattern) => flags.push(Flag::new("trace-methods", pattern)),
            Setting::Crash { place, kind } => {
                flags.push(Flag::new("crash-in", place));
                flags.push(Flag::new("crash-kind", kind.to_string()));
            }
            Setting::Miscompile(place) => flags.push(Flag::new("miscompile-in", place)),
            Setting::TrappingImports => flags.push(Flag::new("unknown-imports", "trap")),
            Setting::DumpAgent(spec) => flags.push(Flag::new("dump", spec)),
            Setting::DumpFolder(folder) => flags.push(Flag::new("dump-dir", folder)),
            Setting::WritableFolder(folder) => flags.push(Flag::new("dir", folder_spec(&folder.host, &folder.guest))),
            Setting::Tape(TapeUse::Record(file)) => flags.push(Flag::new("record-to", file)),
            Setting::Tape(TapeUse::PlayBack(file)) => flags.push(Flag::new("play-back", file)),
            Setting::MomentTo(file) => flags.push(Flag::new("moment-to", file)),
            Setting::ReportTo(folder) => flags.push(Flag::new("report-to", folder)),
        }
    }
    flags
}

pub fn words_of(flags: &[Flag]) -> Vec<OsString> {
    let mut words = Vec::new();
    for Flag { name, value } in flags {
        let name = OsString::from(format!("--{name}"));
        match value {
            None => words.push(name),
            Some(value) if looks_like_a_flag(value) => words.push([&*name, value].join(OsStr::new("="))),
            Some(value) => words.extend([name, value.clone()]),
        }
    }
    words
}

fn looks_like_a_flag(word: &OsStr) -> bool {
    word.as_encoded_bytes().starts_with(b"-")
}

fn folder_spec(host: &Path, guest: &OsStr) -> OsString {
    [host.as_os_str(), guest].join(OsStr::new("::"))
}

pub fn flags_of_folders(folders: &FolderFlags) -> Vec<Flag> {
    let mut flags = Vec::new();
    for folder in &folders.in_order {
        let name = match folder.access {
            Access::ReadWrite => "dir",
            Access::ReadOnly => "read-only-dir",
        };
        flags.push(Flag::new(name, &folder.spec));
    }
    flags
}

/// Makes the folders among `flags` relative to `base`, for a run that works elsewhere.
pub fn anchor_folders(flags: &mut [Flag], base: &Path) {
    for flag in flags.iter_mut().filter(|flag| flag.gives_a_folder()) {
        if let Some(spec) = &mut flag.value {
            let (host, guest) = Folder::split(spec);
            *spec = folder_spec(&base.join(host), guest);
        }
    }
}

/// Reads words as flags of `vm run`.
pub fn parse_flags(words: &[String]) -> anyhow::Result<Vec<Flag>> {
    let command = RunFlags::augment_args(Command::new("vm run")).no_binary_name(true).args_override_self(true);
    let matches = command.try_get_matches_from(words).map_err(|error| anyhow!("in `; flags:`, {error}"))?;
    if let Some(stray) = given(&matches, "file").first() {
        return Err(anyhow!("`; flags:` holds `{}`, which is no flag; arguments go in `; args:`", stray.display()));
    }
    Ok(given_flags(&matches))
}

/// The values that an argument was given, as against its defaults.
fn given(matches: &ArgMatches, id: &str) -> Vec<OsString> {
    if matches.value_source(id) != Some(ValueSource::CommandLine) {
        return Vec::new();
    }
    matches.get_raw(id).into_iter().flatten().map(OsString::from).collect()
}

fn given_flags(matches: &ArgMatches) -> Vec<Flag> {
    let mut flags = Vec::new();
    for arg in RunFlags::augment_args(Command::new("run")).get_arguments() {
        let Some(name) = arg.get_long() else { continue };
        for value in given(matches, arg.get_id().as_str()) {
            flags.push(if arg.get_action().takes_values() { Flag::new(name, value) } else { Flag::switch(name) });
        }
    }
    // Of flags with different names, only these have an order that counts.
    let places = flags.iter_mut().filter(|flag| flag.gives_a_folder());
    for (place, folder) in places.zip(flags_of_folders(&FolderFlags::of(matches))) {
        *place = folder;
    }
    flags
}

pub struct RunLine {
    pub file: OsString,
    pub flags: Vec<Flag>,
    pub args: Vec<OsString>,
}

impl RunLine {
    pub fn has(&self, name: &str) -> bool {
        self.flags.iter().any(|flag| flag.name == name)
    }

    pub fn values(&self, name: &str) -> impl Iterator<Item = &OsStr> {
        self.flags.iter().filter(move |flag| flag.name == name).filter_map(|flag| flag.value.as_deref())
    }

    /// The values of `-O`.
    pub fn options(&self) -> Vec<String> {
        self.values("option").map(|spec| spec.to_string_lossy().into()).collect()
    }

    /// A tool's flag replaces the user's of that name, but options and dump agents add up.
    fn flags_with(&self, settings: &[Setting]) -> Vec<Flag> {
        // Later options win, so one that the user may overrule comes first.
        let may_be_overruled = |setting: &Setting| matches!(setting, Setting::ExactNans);
        let (first, last): (Vec<Setting>, Vec<Setting>) = settings.iter().cloned().partition(may_be_overruled);
        let mut flags = flags_for(&first);
        flags.extend(self.flags.iter().cloned());

        // Each copy of a folder stands where its original stood.
        let (copies, ours): (Vec<Flag>, Vec<Flag>) = flags_for(&last).into_iter().partition(|flag| flag.name == "dir");
        let originals = flags.iter_mut().filter(|flag| flag.name == "dir");
        for (original, copy) in originals.zip(copies) {
            *original = copy;
        }

        let adds_up = |flag: &Flag| flag.name == "option" || flag.name == "dump";
        flags.retain(|flag| adds_up(flag) || ours.iter().all(|other| other.name != flag.name));
        flags.extend(ours);
        flags
    }
}

impl Subject for RunLine {
    fn words(&self, settings: &[Setting]) -> Vec<OsString> {
        let flags = self.flags_with(settings);
        let mut words = vec![OsString::from("run")];
        if looks_like_a_flag(&self.file) {
            words.extend(words_of(&flags));
            words.extend(["--".into(), self.file.clone()]);
        } else {
            words.push(self.file.clone());
            words.extend(words_of(&flags));
            if !self.args.is_empty() {
                words.push("--".into());
            }
        }
        words.extend(self.args.iter().cloned());
        words
    }

    fn tier(&self) -> Tier {
        self.values("tier").last().and_then(|tier| tier.to_str()?.parse().ok()).unwrap_or_default()
    }

    fn is_stressed(&self) -> bool {
        self.has("stress")
    }

    fn compiler_flags(&self) -> Vec<Vec<String>> {
        let mut flags = Vec::new();
        for flag in self.flags.iter().filter(|flag| !NOT_FOR_THE_COMPILER.contains(&&*flag.name)) {
            let words = words_of(std::slice::from_ref(flag));
            flags.push(words.iter().map(|word| word.to_string_lossy().into()).collect());
        }
        flags
    }

    fn check_folders(&self) -> anyhow::Result<()> {
        let mut folders = Vec::new();
        for (name, access) in [("dir", Access::ReadWrite), ("read-only-dir", Access::ReadOnly)] {
            for (host, guest) in self.values(name).map(Folder::split) {
                // One that cannot be opened is reported where it is needed.
                folders.extend(Folder::open(host, guest, access).ok());
            }
        }
        check_read_only(&folders).map_err(anyhow::Error::msg)
    }

    fn writable_folders(&self) -> Vec<SharedFolder> {
        let folders = self.values("dir").map(Folder::split);
        folders.map(|(host, guest)| SharedFolder { host: host.into(), guest: guest.into() }).collect()
    }
}

impl Args for RunLine {
    fn augment_args(command: Command) -> Command {
        RunFlags::augment_args(command).mut_args(|arg| match arg.get_long() {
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
        let mut flags = given_flags(matches);
        flags.retain(|flag| !LEFT_OUT.contains(&&*flag.name));
        Ok(RunLine { file: given(matches, "file").pop().unwrap_or_default(), flags, args: given(matches, "args") })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = RunLine::from_arg_matches(matches)?;
        Ok(())
    }
}
