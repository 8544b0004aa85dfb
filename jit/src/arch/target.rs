//! The CPU that code is made for. A request names it, so it need not be the one that the compiler runs on.

use super::isa::{AsmLine, Isa};
use cranelift_codegen::settings;
use reprise_abi::Position;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use strum::VariantNames;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString, VariantNames)]
#[strum(parse_err_ty = String, parse_err_fn = unknown_architecture)]
pub enum Architecture {
    #[strum(serialize = "aarch64")]
    Aarch64,
    #[strum(serialize = "x86_64")]
    X86_64,
}

fn unknown_architecture(name: &str) -> String {
    format!("it is for the architecture `{name}`, and this build compiles for {}", Architecture::VARIANTS.join(", "))
}

impl Architecture {
    pub const HOST: Architecture =
        if cfg!(target_arch = "aarch64") { Architecture::Aarch64 } else { Architecture::X86_64 };
    /// That of a stored request which names none.
    pub const UNNAMED: Architecture = Architecture::X86_64;

    /// Whether this build has its back end. Nothing else can be asked of one that it lacks.
    pub fn is_built(self) -> bool {
        cfg!(feature = "every-cpu") || self == Architecture::HOST
    }

    pub(crate) fn isa(self) -> &'static Isa {
        match self {
            #[cfg(any(target_arch = "aarch64", feature = "every-cpu"))]
            Architecture::Aarch64 => &super::aarch64::ISA,
            #[cfg(any(target_arch = "x86_64", feature = "every-cpu"))]
            Architecture::X86_64 => &super::x86_64::ISA,
            #[cfg(not(feature = "every-cpu"))]
            _ => unreachable!("`Request::check` refuses a request for {self}"),
        }
    }

    /// How many words come before the context pointer in the CLIF of a call that has a handler.
    pub fn padding_with_handler(self) -> usize {
        self.isa().padding_with_handler
    }

    pub fn disassemble(self, code: &[u8], positions: &[Position]) -> Vec<AsmLine> {
        (self.isa().disassemble)(code, positions)
    }

    /// A disassembled instruction, up to the place in the code that it refers to. One added instruction moves every
    /// later place, and a diff would bury that change among the branches that merely follow it.
    pub fn without_address(self, instruction: &str) -> &str {
        (self.isa().without_address)(instruction)
    }

    /// An instruction of Cranelift's VCode, with no names for its registers.
    pub fn without_registers(self, instruction: &str) -> String {
        (self.isa().without_registers)(instruction)
    }
}

/// It prints as `x86_64: has_sse3 has_ssse3`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub architecture: Architecture,
    /// The extensions that code may use, as Cranelift names them, with spaces between.
    pub features: Arc<str>,
}

impl Target {
    pub fn host() -> Target {
        let builder = cranelift_native::builder().expect("Cranelift supports every host that we do");
        let isa = builder.finish(settings::Flags::new(settings::builder())).expect("the default flags are valid");
        let features = isa.isa_flags().into_iter().filter(|flag| flag.as_bool() == Some(true));
        let names: Vec<&str> = features.map(|flag| flag.name).collect();
        Target { architecture: Architecture::HOST, features: names.join(" ").into() }
    }
}

impl From<Architecture> for Target {
    /// The same on every machine: a common CPU of that kind.
    fn from(architecture: Architecture) -> Target {
        Target { architecture, features: architecture.isa().usual_features.into() }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.architecture, self.features)
    }
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Target, String> {
        match text.split_once(": ") {
            Some((name, features)) => Ok(Target { architecture: name.parse()?, features: features.into() }),
            None => Ok(Target { architecture: Architecture::UNNAMED, features: text.into() }),
        }
    }
}
