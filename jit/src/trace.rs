//! How a compilation shows its work. Tracing never changes the code.

use std::fmt::Display;

/// The things that a compilation can show, in the order that it makes them. `@` and a hexadecimal site link the
/// lines of one to those of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Pass {
    Bytecode,
    Profile,
    /// Each decision, taken or declined, with its reason.
    Plan,
    /// The bytecode of each inlined copy of a method.
    Inlined,
    Ilgen,
    UnreachableCode,
    ConstantPhis,
    Egraph,
    /// VCode on virtual registers.
    Lower,
    /// The register allocator's own account.
    AllocatorLog,
    /// VCode on real registers.
    Regalloc,
    Disassembly,
}

/// How much to show.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum Detail {
    None,
    /// The bytecode, the decisions and the machine code.
    Brief,
    /// Also the IR after each pass.
    #[default]
    Full,
    /// Also the register allocator's log.
    Verbose,
}

impl Detail {
    pub fn shows(self, pass: Pass) -> bool {
        self >= match pass {
            Pass::Bytecode | Pass::Plan | Pass::Inlined | Pass::Disassembly => Detail::Brief,
            Pass::AllocatorLog => Detail::Verbose,
            _ => Detail::Full,
        }
    }
}

pub trait Trace {
    fn wants(&self, pass: Pass) -> bool;

    /// Called as soon as there is something to show, so a crash loses nothing before it.
    fn record(&mut self, pass: Pass, text: &dyn Display);
}

impl dyn Trace + '_ {
    pub(crate) fn show(&mut self, pass: Pass, text: impl Display) {
        if self.wants(pass) {
            self.record(pass, &text);
        }
    }
}

pub struct NoTrace;

impl Trace for NoTrace {
    fn wants(&self, _: Pass) -> bool {
        false
    }

    fn record(&mut self, _: Pass, _: &dyn Display) {}
}
