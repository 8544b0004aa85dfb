//! The CPU that code is made for.

use crate::Error;
use crate::tuning::{Allocator, Options};
use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use std::sync::Arc;

pub(crate) const TRIPLE: &str = "x86_64-unknown-linux-gnu";

/// The x86-64 extensions that code may use, as Cranelift names them, with spaces between.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target(Arc<str>);

impl Target {
    pub fn new(features: &str) -> Target {
        Target(features.into())
    }

    pub fn host() -> Target {
        let builder = cranelift_native::builder().expect("Cranelift supports x86-64");
        let isa = builder.finish(settings::Flags::new(settings::builder())).expect("the default flags are valid");
        let features = isa.isa_flags().into_iter().filter(|flag| flag.as_bool() == Some(true));
        Target::new(&features.map(|flag| flag.name).collect::<Vec<&str>>().join(" "))
    }

    pub fn features(&self) -> &str {
        &self.0
    }

    pub(crate) fn isa(&self, options: &Options, allocator_log: bool) -> Result<OwnedTargetIsa, Error> {
        let refused = |error: &dyn std::fmt::Display| Error::Backend(error.to_string());
        let mut shared = settings::builder();
        for (name, value) in flags(options).into_iter().chain([("regalloc_verbose_logs", allocator_log.to_string())]) {
            shared.set(name, &value).map_err(|error| refused(&error))?;
        }
        let mut builder = isa::lookup_by_name(TRIPLE).map_err(|error| refused(&error))?;
        self.0.split_whitespace().try_for_each(|feature| builder.enable(feature)).map_err(|error| refused(&error))?;
        builder.finish(settings::Flags::new(shared)).map_err(|error| refused(&error))
    }
}

/// Cranelift's settings, where they are not its defaults.
pub(crate) fn flags(options: &Options) -> Vec<(&'static str, String)> {
    let allocator = if options.regalloc == Allocator::SinglePass { "single_pass" } else { "backtracking" };
    vec![
        ("opt_level", options.opt_level.to_string()),
        ("regalloc_algorithm", allocator.into()),
        ("enable_licm", options.licm.to_string()),
        ("enable_verifier", options.verify.to_string()),
        ("preserve_frame_pointers", "true".into()),
        ("unwind_info", "false".into()),
        // Bodies do not test the stack pointer. They run into a guard page, which a large frame must not step over.
        ("enable_probestack", "true".into()),
        ("probestack_strategy", "inline".into()),
    ]
}
