//! The code of one method, before it is verified.

use crate::{Bci, Count, Inst, Operand, Type};
use serde::{Deserialize, Serialize};

/// The code of one method. Registers other than parameters start at zero.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Code {
    pub regs: Vec<Type>,
    pub insts: Vec<Inst>,
    /// Where each instruction stands in its source file. No compilation depends on it.
    #[serde(skip)]
    pub lines: Vec<u32>,
    /// A name for each register, or none at all.
    pub reg_names: Vec<String>,
    /// A name for each branch target, in order, or none at all.
    pub labels: Vec<(Bci, String)>,
    /// The profile that the text states, in order of bci. Hot bodies go by it instead of by what the run has counted.
    pub profile: Vec<Count>,
}

impl Code {
    #[inline]
    pub fn inst(&self, bci: Bci) -> &Inst {
        &self.insts[bci.index()]
    }

    /// Each instruction, with its place.
    pub fn numbered(&self) -> impl DoubleEndedIterator<Item = (Bci, &Inst)> {
        self.insts.iter().enumerate().map(|(index, inst)| (Bci::new(index), inst))
    }

    /// The place of an instruction that would be added.
    pub fn end(&self) -> Bci {
        Bci::new(self.insts.len())
    }

    pub fn type_of(&self, operand: Operand) -> Type {
        match operand {
            Operand::Reg(reg) => self.regs[reg.index()],
            Operand::Const(value) => value.ty(),
        }
    }
}
