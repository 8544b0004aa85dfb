//! Which compiler a process has. Another build may have other defaults and other passes, so they are published too.

use super::piece::{self, Damage, Piece};
use crate::layout::{Layout, PASSES_OF_SECOND};
use crate::memory::Memory;
use reprise_jit::PASSES;
use reprise_jit::tuning::Options;
use serde::{Deserialize, Serialize};
use std::sync::OnceLock;

#[derive(Serialize, Deserialize)]
pub struct Build {
    /// As [`reprise_jit::build`].
    pub name: String,
    /// Each option's name, and its value where nothing sets it.
    built_in: Vec<(String, String)>,
    /// In the order in which they run. A thread's progress has only a place in this list.
    pub passes: Vec<String>,
}

impl Build {
    pub fn this() -> Build {
        let settings = Options::default().settings().into_iter();
        Build {
            name: reprise_jit::build(),
            built_in: settings.map(|setting| (setting.name, setting.value)).collect(),
            passes: PASSES.iter().map(|pass| pass.name.into()).collect(),
        }
    }

    /// Stands in for a build that cannot be read. Its defaults are taken to be ours.
    pub fn unknown() -> Build {
        Build { name: "unknown".into(), built_in: Vec::new(), passes: Vec::new() }
    }

    /// The address of this build's piece.
    pub(crate) fn publish() -> u64 {
        static PIECE: OnceLock<Piece> = OnceLock::new();
        PIECE.get_or_init(|| Piece::of(&Build::this())).address()
    }

    pub fn read(memory: &impl Memory, layout: Layout, address: u64) -> Result<Build, Damage> {
        const WHAT: &str = "the name of the build";
        match layout {
            Layout::First => Ok(Build::unknown()),
            Layout::Second => {
                let (name, built_in) = piece::read(memory, address, WHAT)?;
                Ok(Build { name, built_in, passes: PASSES_OF_SECOND.map(String::from).into() })
            }
            Layout::Third | Layout::Fourth | Layout::Fifth | Layout::Current => piece::read(memory, address, WHAT),
        }
    }

    /// The options that `changes` stand for in that build. Those that ours does not have are passed over.
    pub fn options(&self, changes: &str) -> Result<Options, Damage> {
        let mut options = Options::default();
        for (name, value) in &self.built_in {
            options.set(name, value)?;
        }
        for change in changes.split_terminator(',') {
            let (name, value) = change.split_once('=').ok_or("its options are not NAME=VALUE")?;
            options.set(name, value)?;
        }
        Ok(options)
    }
}
