//! The options of a compilation, each settable with `--option NAME=VALUE`.
//!
//! [`Options`] shape the code, so they are part of a request and may differ from body to body. Sizes count bytecode
//! instructions.

use std::fmt::Display;

/// One row of a table of settings.
pub struct Setting {
    pub name: String,
    pub value: String,
    pub meaning: &'static str,
}

/// Declares a struct whose fields can be set and listed by name.
#[macro_export]
macro_rules! settings {
    ($(#[$doc:meta])* $table:ident { $(#[doc = $meaning:literal] $name:ident: $ty:ty = $default:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        pub struct $table {
            $(#[doc = $meaning] pub $name: $ty,)*
        }

        impl Default for $table {
            fn default() -> $table {
                $table { $($name: $default,)* }
            }
        }

        impl $table {
            /// Returns `Ok(false)` if there is no such setting.
            pub fn set(&mut self, name: &str, value: &str) -> Result<bool, String> {
                match name.replace('-', "_").as_str() {
                    $(stringify!($name) => self.$name = $crate::tuning::parse(name, value, $meaning)?,)*
                    _ => return Ok(false),
                }
                Ok(true)
            }

            pub fn settings(&self) -> Vec<$crate::tuning::Setting> {
                vec![$($crate::tuning::Setting {
                    name: stringify!($name).replace('_', "-"),
                    value: self.$name.to_string(),
                    meaning: $meaning.trim(),
                },)*]
            }
        }
    };
}

#[doc(hidden)]
pub fn parse<T: std::str::FromStr<Err: Display>>(name: &str, value: &str, meaning: &str) -> Result<T, String> {
    value.parse().map_err(|error| format!("`{value}` is no value for `{name}` ({error}).{meaning}"))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum OptLevel {
    None,
    Speed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Allocator {
    Backtracking,
    SinglePass,
}

settings! {
    /// The options of one compilation.
    Options {
        /// Whether Cranelift's optimiser runs: `speed` or `none`.
        opt_level: OptLevel = OptLevel::Speed,
        /// The register allocator: `backtracking` or `single-pass`.
        regalloc: Allocator = Allocator::Backtracking,
        /// Whether the optimiser hoists invariant code out of loops.
        licm: bool = true,
        /// Whether Cranelift checks its IR after each pass.
        verify: bool = false,
        /// Whether hot bodies may leave code out, behind guards that deoptimise.
        speculate: bool = true,
        /// Code that never ran is left out if it is this much larger than the guard's frame state.
        prune_size: u32 = 4,
        /// A block is moved out of line if it runs this many times more rarely than the branch that leads to it.
        cold_ratio: u32 = 200,
        /// Whether the likelier way of a branch is laid out straight after it.
        order_blocks: bool = true,
        /// An indirect call is guarded for a target that has this percentage of its calls.
        guard_share: u32 = 30,
        /// A callee of this size is inlined wherever it was called.
        inline_tiny: u32 = 12,
        /// The size allowed grows by this for each call in 1,000 instructions that the outer method runs.
        inline_gain: u32 = 20,
        /// No larger callee is inlined.
        inline_size: u32 = 150,
        /// How much one body may inline in all.
        inline_budget: u32 = 600,
        /// How deeply inlined calls may nest, up to 32. Zero turns inlining off.
        inline_depth: u32 = 5,
        /// How often a method may be inlined into itself.
        inline_recursion: u32 = 2,
        /// Copies and fills of a constant number of bytes, up to this, become loads and stores.
        inline_copy: u32 = 128,
        /// A profiling body reports to the runtime once in this many calls.
        profiling_period: u32 = 256,
        /// If not zero, every guard is placed that can be, and one check in this many fails without need.
        stress: u32 = 0,
        /// Only this many optional transformations are made. The trace numbers them.
        transform_limit: u32 = u32::MAX,
    }
}

impl Options {
    /// Whether any profile could make this callee small enough: code that never ran counts for a quarter.
    pub fn might_inline(&self, callee: &reprise_bytecode::Verified) -> bool {
        let most = self.inline_size as usize;
        callee.insts.len() / 4 <= most && callee.weight() / 8 <= most
    }

    /// The settings that differ from `base`, as `name=value` with commas between.
    pub fn difference(&self, base: &Options) -> String {
        let changed =
            self.settings().into_iter().zip(base.settings()).filter(|(ours, theirs)| ours.value != theirs.value);
        changed.map(|(ours, _)| format!("{}={}", ours.name, ours.value)).collect::<Vec<String>>().join(",")
    }
}
