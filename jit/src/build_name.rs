//! The name of this compiler, by which a dump or a cache tells whether it is from another.

use std::any::TypeId;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// Two builds with one name make the same code from the same request.
pub fn build() -> String {
    format!("{} libraries-{:08x}", sources(), libraries())
}

/// The part of the name that is the same wherever and however these sources are built.
pub fn sources() -> String {
    let hashes =
        [reprise_bytecode::SOURCE_HASH, reprise_abi::SOURCE_HASH, reprise_ir::SOURCE_HASH, env!("REPRISE_SOURCE_HASH")];
    let sources = xxhash_rust::xxh3::xxh3_64(hashes.concat().as_bytes());
    format!("{}+{sources:016x} cranelift-{}", env!("CARGO_PKG_VERSION"), cranelift_codegen::VERSION)
}

/// Neither regalloc2 nor Cranelift's assembler tells its version, and `Cargo.lock` need not be what was built. But a
/// type's id depends on its crate's, which Cargo makes from the version of that crate and of all that it uses. The
/// toolchain and the profile go into it too, so it may also tell builds apart that make the same code.
fn libraries() -> u32 {
    let hasher = BuildHasherDefault::<DefaultHasher>::new();
    hasher.hash_one(TypeId::of::<cranelift_codegen::Context>()) as u32
}
