//! All of a program's state as a method begins to run. A run writes it for `vm reduce`, which goes on from there.
//!
//! Like a tape it lives only as long as one command, so its format has no version.

use crate::tables::Tables;
use reprise_abi::Level;
use reprise_bytecode::{Bci, FrozenProfile, MethodId};
use reprise_jit::Marks;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

#[derive(Serialize, Deserialize)]
pub struct Moment {
    pub method: MethodId,
    /// The loop header at which an OSR body takes over.
    pub osr: Option<Bci>,
    /// The arguments, or at an OSR entry all the registers.
    pub words: Vec<u64>,
    pub store: Contents,
    pub globals: Vec<[u64; 2]>,
    /// How many calls on the tape are past.
    pub host_calls: u64,
    /// The body that is entered. There is none at the start of a run.
    pub body: Option<BodyInputs>,
}

/// Of the memory, the tables and the segments.
#[derive(Serialize, Deserialize)]
pub struct Contents {
    pub pages: u32,
    /// Each stretch of the memory that is not all zeroes, after its address.
    pub memory: Vec<(u32, Vec<u8>)>,
    pub tables: Tables,
}

/// What it takes beside the program to compile a body again.
#[derive(Serialize, Deserialize)]
pub struct BodyInputs {
    pub level: Level,
    /// Those that are not the defaults, as `NAME=VALUE,...`.
    pub options: String,
    /// The compiled method, then those that it has inlined.
    pub methods: Vec<MethodInputs>,
}

#[derive(Serialize, Deserialize)]
pub struct MethodInputs {
    pub method: MethodId,
    pub profile: FrozenProfile,
    pub marks: Marks,
}

impl Moment {
    pub fn read(path: &Path) -> io::Result<Moment> {
        postcard::from_bytes(&std::fs::read(path)?).map_err(io::Error::other)
    }

    /// It holds the program's memory, so it is private. It never takes the place of another file.
    pub(crate) fn write(&self, path: &Path) -> io::Result<()> {
        let mut file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
        file.write_all(&postcard::to_stdvec(self).map_err(io::Error::other)?)
    }
}
