//! The CPU that code is made for.

use cranelift_codegen::settings;
use std::sync::Arc;

pub const TRIPLE: &str = "x86_64-unknown-linux-gnu";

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
        let names: Vec<&str> = features.map(|flag| flag.name).collect();
        Target::new(&names.join(" "))
    }

    pub fn features(&self) -> &str {
        &self.0
    }
}
