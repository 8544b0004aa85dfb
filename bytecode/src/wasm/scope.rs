//! The features that a module may use, and what to say of one that needs another.

use crate::Error;
use wasmparser::WasmFeatures as Features;

/// `THREADS` is here for its atomic instructions. A shared memory is refused when it is declared.
pub(super) const WITHOUT_OBJECTS: Features = Features::WASM2
    .union(Features::RELAXED_SIMD)
    .union(Features::THREADS)
    .union(Features::EXTENDED_CONST)
    .union(Features::TAIL_CALL)
    .union(Features::EXCEPTIONS)
    .union(Features::LEGACY_EXCEPTIONS);

pub(super) const FEATURES: Features = WITHOUT_OBJECTS.union(Features::GC).union(Features::FUNCTION_REFERENCES);

/// How the refusal of a module that is outside our scope begins. The feature's name follows, and advice in brackets.
pub const UNSUPPORTED: &str = "unsupported WebAssembly feature: ";

pub(super) struct Feature {
    name: &'static str,
    advice: &'static str,
    flags: Features,
}

pub(super) const COMPONENTS: Feature = Feature {
    name: "components",
    advice: "build a plain module: for wasm32-wasip1, not wasm32-wasip2",
    flags: Features::COMPONENT_MODEL,
};

pub(super) const THREADS: Feature = Feature {
    name: "threads",
    advice: "build it without -pthread and --shared-memory: for wasm32-wasip1, not wasm32-wasip1-threads",
    flags: Features::THREADS.union(Features::SHARED_EVERYTHING_THREADS).union(Features::ACQUIRE_RELEASE_ATOMICS),
};

/// One that builds on another comes before it.
const OUT_OF_SCOPE: &[Feature] = &[
    THREADS,
    Feature { name: "stack switching", advice: "build it with Asyncify instead", flags: Features::STACK_SWITCHING },
    Feature { name: "64-bit memories", advice: "build it for wasm32, not wasm64", flags: Features::MEMORY64 },
    Feature {
        name: "several memories",
        advice: "merge them with `wasm-opt --multi-memory-lowering`",
        flags: Features::MULTI_MEMORY,
    },
    Feature { name: "custom page sizes", advice: "link it without --page-size", flags: Features::CUSTOM_PAGE_SIZES },
    Feature { name: "wide arithmetic", advice: "build it with -mno-wide-arithmetic", flags: Features::WIDE_ARITHMETIC },
];

const LATER_PROPOSALS: Feature = Feature {
    name: "a proposal from after WebAssembly 3.0",
    advice: "build it with the toolchain's default features",
    flags: Features::empty(),
};

impl Feature {
    pub fn refusal(&self) -> Error {
        Error::new(format!("{UNSUPPORTED}{} ({})", self.name, self.advice))
    }
}

/// For a module that is not valid with [`FEATURES`]: one that it cannot do without, if it is valid with all.
pub(super) fn missing_feature(is_valid_with: impl Fn(Features) -> bool) -> Option<&'static Feature> {
    if !is_valid_with(Features::all()) {
        return None;
    }
    let is_needed = |feature: &&Feature| !is_valid_with((Features::all() - feature.flags) | FEATURES);
    Some(OUT_OF_SCOPE.iter().find(is_needed).unwrap_or(&LATER_PROPOSALS))
}
