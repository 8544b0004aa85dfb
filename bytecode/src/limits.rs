//! The largest programs that load. Counts that WebAssembly also limits are at least as high as its own.

pub const FILE_BYTES: usize = 512 << 20;
pub const METHODS: usize = 1_000_000;
pub const GLOBALS: usize = 1_000_000;
pub const TAGS: usize = 1_000_000;
pub const CLASSES: usize = 1_000_000;
/// Of one struct, and of all together. Those that are inherited count again.
pub const FIELDS: usize = 10_000;
pub const ALL_FIELDS: usize = 2_000_000;
pub const TABLES: usize = 100;
pub const TABLE_ENTRIES: usize = 10_000_000;
pub const MEMORY_PAGES: usize = 65_536;
pub const PAGE_BYTES: usize = 65_536;
/// Parameters of one method, and results likewise. A `v128` counts as two.
pub const ARITY: usize = 1_000;
pub const REGISTERS: usize = 16_000_000;
/// Of one method. It keeps the interpreter's code for it within the reach of a 32-bit distance.
pub const WEIGHT: usize = 16_000_000;

pub(crate) fn check(what: &str, count: usize, limit: usize) -> Result<(), String> {
    if count > limit { Err(format!("too many {what}: the limit is {limit}")) } else { Ok(()) }
}
