//! The ways into a method's compiled code.

use reprise_bytecode::Bci;
use serde::{Deserialize, Serialize};

/// Where a body begins. A method may have one body for each of its entrances.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Entrance {
    /// At the top, for calls.
    Call,
    /// At the header of a loop, where an OSR body takes over from the interpreter.
    Loop(Bci),
}

impl Entrance {
    /// From the `osr` of a request.
    pub fn from_osr(osr: Option<Bci>) -> Entrance {
        match osr {
            None => Entrance::Call,
            Some(header) => Entrance::Loop(header),
        }
    }

    /// For the `osr` of a request.
    pub fn osr(self) -> Option<Bci> {
        match self {
            Entrance::Call => None,
            Entrance::Loop(header) => Some(header),
        }
    }

    /// What follows a method's name in a message.
    pub fn suffix(self) -> String {
        match self {
            Entrance::Call => String::new(),
            Entrance::Loop(header) => format!(" (OSR at {header})"),
        }
    }
}
