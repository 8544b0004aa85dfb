//! The files of the cache.
//!
//! ```text
//! "reprise aot\n" | version: u32 | checksum of the rest: u128 | Header | Entry or Unfinished | machine code
//! ```
//!
//! Integers are little-endian, and the two structures are in postcard's encoding. What follows the `Header` is read
//! only by the build that wrote it, so it may change without a new version.

use crate::entrance::Entrance;
use crate::tier::Tier;
use reprise_abi::{LAYOUT_VERSION, Level};
use reprise_bytecode::{FrozenProfile, MethodId};
use reprise_jit::{Body, Marks, Oversized, Target};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

const MAGIC: &[u8] = b"reprise aot\n";
const VERSION: u32 = 1;

/// A body, and its request without the bytecode and the options. A run that has others must not use it.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    /// The `--tier` of the run. A body of a forced tier has no profile behind it, and would never get one.
    pub tier: Tier,
    pub level: Level,
    pub entrance: Entrance,
    /// The number of the compilation, which rules for options can depend on.
    pub number: u32,
    /// A digest of the options that the rules gave.
    pub options: u128,
    /// The one option that the engine may have overruled, and how far it has come towards that.
    pub speculate: bool,
    pub invalidations: u32,
    /// The `record-depth` that its units were gathered with.
    pub record_depth: u32,
    pub hooks: bool,
    pub units: Vec<StoredUnit>,
    pub oversized: Vec<Oversized>,
    pub body: Body,
}

#[derive(Serialize, Deserialize)]
pub struct StoredUnit {
    pub method: MethodId,
    /// A digest of its bytecode.
    pub code: u128,
    pub profile: FrozenProfile,
    pub marks: Marks,
}

/// The compilations that were waiting or running when a run ended, and the profiles that they would have had.
#[derive(Default, Serialize, Deserialize)]
pub struct Unfinished {
    pub jobs: Vec<(MethodId, Entrance)>,
    pub profiles: Vec<(MethodId, FrozenProfile)>,
}

/// Why a stored body is not used.
#[derive(Debug, thiserror::Error)]
pub enum Unusable {
    #[error("it cannot be read: {0}")]
    Io(#[from] std::io::Error),
    #[error("its file is damaged")]
    Damaged,
    #[error("its file has version {0}, and this build reads version {VERSION}")]
    Version(u32),
    #[error("it is from another build ({0})")]
    Build(String),
    #[error("it is for another CPU")]
    Cpu,
    #[error("it was compiled for `--tier {0}`")]
    Tier(Tier),
    #[error("it was compiled with other options")]
    Options,
    #[error("it was recorded with a lower `record-depth`")]
    RecordsLess,
    #[error("{0} has changed")]
    Changed(String),
    #[error("it was built without hooks")]
    LacksHooks,
    #[error("it was built without tracing of {0}")]
    LacksTracing(String),
    #[error("it was built with other injected faults in {0} than this run has")]
    OtherMarks(String),
    #[error("this run is to see its compilation")]
    Watched,
}

/// All that the files of one program have in common, if they are of use.
#[derive(Serialize, Deserialize)]
pub struct Header {
    build: String,
    cpu: String,
    /// A digest of the declarations.
    pub program: u128,
}

impl Header {
    pub fn new(target: &Target, program: u128) -> Header {
        // The compiler's name does not cover this crate, which lays the entries out.
        let entries = xxh3_128(include_bytes!("entry.rs")) as u32;
        let build = format!("{} layout-{LAYOUT_VERSION} entries-{entries:08x}", reprise_jit::build());
        Header { build, cpu: target.to_string(), program }
    }

    pub fn seal(&self, contents: &impl Serialize, code: &[u8]) -> Vec<u8> {
        let mut rest = postcard::to_stdvec(&(self, contents)).expect("plain data can be encoded");
        rest.extend_from_slice(code);
        [MAGIC, &VERSION.to_le_bytes(), &xxh3_128(&rest).to_le_bytes(), &rest].concat()
    }

    /// The reverse of [`Header::seal`].
    pub fn unseal<'a, T: DeserializeOwned>(&self, file: &'a [u8]) -> Result<(T, &'a [u8]), Unusable> {
        let rest = file.strip_prefix(MAGIC).ok_or(Unusable::Damaged)?;
        let (version, rest) = rest.split_first_chunk().ok_or(Unusable::Damaged)?;
        let version = u32::from_le_bytes(*version);
        if version != VERSION {
            return Err(Unusable::Version(version));
        }
        let (checksum, rest) = rest.split_first_chunk().ok_or(Unusable::Damaged)?;
        if u128::from_le_bytes(*checksum) != xxh3_128(rest) {
            return Err(Unusable::Damaged);
        }
        let (header, rest) = postcard::take_from_bytes::<Header>(rest).map_err(|_| Unusable::Damaged)?;
        if header.build != self.build {
            return Err(Unusable::Build(header.build));
        }
        if header.cpu != self.cpu {
            return Err(Unusable::Cpu);
        }
        if header.program != self.program {
            return Err(Unusable::Damaged);
        }
        postcard::take_from_bytes(rest).map_err(|_| Unusable::Damaged)
    }
}
