//! The wrong code that a request can ask for, and how the command line and a dump spell it.

use super::hidden::HiddenCode;
use reprise_bytecode::{Bci, Code, Inst, MethodId, Program, Type};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumMessage, IntoEnumIterator};

/// Wrong code to plant in a method. Cores hold one by its position here, so a new one comes last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Display, EnumIter, EnumMessage)]
#[strum(serialize_all = "kebab-case")]
pub enum Miscompile {
    /// the first integer that the method returns is one too high
    Ilgen,
    /// where the method is inlined, its first two arguments of one type change places
    Inline,
    /// the method's guards are dropped, so its speculations are never checked
    Guard,
    /// the first integer register in each of the method's frame states is one too high
    Deopt,
    /// the method's multiplications become additions as they are lowered to CLIF
    Clif,
    /// the same, as if Cranelift's optimiser had done it
    Optimize,
    /// the same, as if Cranelift's back end had done it
    Emit,
    /// one of the others, in the one method that the code stands for; `vm homework` makes such codes
    #[strum(to_string = "hidden-{0}")]
    Hidden(HiddenCode),
    /// the stack maps of the method's safepoints leave out the live slots, so the collector does not update them
    StackMap,
    /// the method stores references in objects without the write barrier
    Barrier,
    /// the number that the instruction gives is one too high
    #[strum(to_string = "ilgen@{0}")]
    IlgenAt(Bci),
    /// the instruction is lowered to another operation, or to the opposite comparison
    #[strum(to_string = "clif@{0}")]
    ClifAt(Bci),
    /// Cranelift's optimiser turns the instruction into another operation, or into the opposite comparison
    #[strum(to_string = "optimize@{0}")]
    OptimizeAt(Bci),
}

impl Miscompile {
    /// Those that are about a whole method.
    pub fn places() -> impl Iterator<Item = Miscompile> {
        Miscompile::iter().filter(|how| how.instruction().is_none() && !matches!(how, Miscompile::Hidden(_)))
    }

    /// Those that are about this one instruction.
    pub fn places_at(bci: Bci) -> [Miscompile; 3] {
        [Miscompile::IlgenAt(bci), Miscompile::ClifAt(bci), Miscompile::OptimizeAt(bci)]
    }

    pub fn instruction(mut self) -> Option<Bci> {
        self.instruction_mut().copied()
    }

    /// The same at another instruction, if it is about one.
    pub fn moved_to(mut self, bci: Bci) -> Miscompile {
        if let Some(own) = self.instruction_mut() {
            *own = bci;
        }
        self
    }

    fn instruction_mut(&mut self) -> Option<&mut Bci> {
        let (Miscompile::IlgenAt(bci) | Miscompile::ClifAt(bci) | Miscompile::OptimizeAt(bci)) = self else {
            return None;
        };
        Some(bci)
    }

    /// What stands for it in the method of this name.
    pub fn hidden(self, salt: u16, name: &str) -> HiddenCode {
        HiddenCode::new(salt, self.moved_to(Bci::ENTRY), name, self.instruction().unwrap_or(Bci::ENTRY))
    }

    /// What it comes to in the method with this name and code, if anything.
    pub fn in_method(self, name: &str, code: &Code) -> Option<Miscompile> {
        let Miscompile::Hidden(hidden) = self else {
            return self.fits(code).then_some(self);
        };
        let whole = Miscompile::places().find(|place| hidden.instruction(place, name) == Bci::ENTRY);
        let at_instructions =
            Miscompile::places_at(Bci::ENTRY).map(|place| place.moved_to(hidden.instruction(place, name)));
        whole.or(at_instructions.into_iter().find(|place| place.fits(code)))
    }

    /// The first method in which it comes to anything, and what that is.
    pub fn in_program(self, program: &Program) -> Option<(MethodId, Miscompile)> {
        let declared = program.declarations();
        declared.method_ids().find_map(|id| Some((id, self.in_method(&declared.method(id).name, program.code(id)?)?)))
    }

    /// Whether the code has the kind of instruction that it needs, if it needs one.
    pub fn fits(self, code: &Code) -> bool {
        let Some(bci) = self.instruction() else { return true };
        let Some(inst) = code.insts.get(bci.index()) else { return false };
        if self != Miscompile::IlgenAt(bci) {
            return matches!(inst, Inst::Binary { .. });
        }
        let computes = matches!(inst, Inst::Unary { .. } | Inst::Binary { .. } | Inst::Select { .. });
        let reads = matches!(inst, Inst::Load { .. } | Inst::GlobalGet { .. } | Inst::Object { .. });
        let &[result] = inst.defs() else { return false };
        (computes || reads) && matches!(code.regs[result.index()], Type::I32 | Type::I64 | Type::F32 | Type::F64)
    }
}

impl std::str::FromStr for Miscompile {
    type Err = strum::ParseError;

    fn from_str(text: &str) -> Result<Miscompile, strum::ParseError> {
        if let Some(code) = text.strip_prefix("hidden-") {
            return code.parse().map(Miscompile::Hidden);
        }
        let mut places: Vec<Miscompile> = Miscompile::places().collect();
        if let Some((_, index)) = text.split_once('@')
            && let Ok(index) = index.parse()
        {
            places.extend(Miscompile::places_at(Bci(index)));
        }
        places.into_iter().find(|place| place.to_string() == text).ok_or(strum::ParseError::VariantNotFound)
    }
}
