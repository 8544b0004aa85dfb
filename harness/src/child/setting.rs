//! What a tool asks of a run. The command line, which alone knows the flags, spells it.

use reprise_jit::fault::Kind;
use reprise_vm::Tier;
use reprise_vm::hosts::tape::TapeUse;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The option that [`Setting::ExactNans`] stands for.
pub const EXACT_NANS: &str = "exact-nans=true";

/// One way in which a run is to differ from what the user asked for.
#[derive(Clone)]
pub enum Setting {
    Tier(Tier),
    /// The program waits for each compilation, so that the run repeats exactly.
    Sync,
    Stress,
    /// The channel is told how many rewrites each pass made.
    CountRewrites,
    /// The run fails if a guard has a wrong frame state, even one that has not failed.
    CheckGuards,
    /// `NAME=VALUE,...`, on top of the user's options.
    Options(String),
    /// Unless the user's options say otherwise.
    ExactNans,
    CompileOnly(String),
    TraceMethods(String),
    Crash {
        place: String,
        kind: Kind,
    },
    Miscompile(String),
    /// A function that the VM lacks is linked, and traps if it is called.
    TrappingImports,
    DumpAgent(String),
    DumpFolder(PathBuf),
    /// These take the place of the folders that the user lets the program write, one for one.
    WritableFolder(SharedFolder),
    Tape(TapeUse),
    /// The run ends early, and leaves a [`reprise_vm::moment::Moment`] in this file.
    MomentTo(PathBuf),
    /// The folder of the run's channel.
    ReportTo(PathBuf),
}

/// A folder that a program is given.
#[derive(Clone)]
pub struct SharedFolder {
    pub host: PathBuf,
    /// What the program calls it.
    pub guest: OsString,
}

/// A program with the user's flags and arguments.
pub trait Subject: Send + Sync {
    /// The words after `vm` that run it with these settings.
    fn words(&self, settings: &[Setting]) -> Vec<OsString>;

    fn writable_folders(&self) -> Vec<SharedFolder>;

    /// Refuses folders that `vm run` would refuse together. A run that gets copies of them cannot tell.
    fn check_folders(&self) -> anyhow::Result<()> {
        Ok(())
    }

    /// The tier that the user chose.
    fn tier(&self) -> Tier {
        Tier::default()
    }

    /// Under stress a run may be much slower than the interpreter.
    fn is_stressed(&self) -> bool {
        false
    }

    /// The user's other flags that bear on how the program is compiled, each as its words.
    fn compiler_flags(&self) -> Vec<Vec<String>> {
        Vec::new()
    }
}

/// Makes subjects of files. Each gets the flags that the user gave for all of them.
pub trait Launcher: Sync {
    /// `flags` and `args` are the words that the file itself states.
    fn program(&self, file: &Path, flags: &[String], args: &[String]) -> anyhow::Result<Box<dyn Subject>>;

    fn script(&self, file: &Path) -> Box<dyn Subject>;

    /// The flags that a file must state to be run with these settings.
    fn spell(&self, settings: &[Setting]) -> Vec<String>;
}

/// A pattern that matches the method of this name, and is safe in any flag and on one line.
pub fn pattern_for(name: &str) -> String {
    if name.is_empty() {
        return "*".into();
    }
    name.replace(|c: char| !c.is_alphanumeric() && !"_.$".contains(c), "?")
}
