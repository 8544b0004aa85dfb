//! A slow, plain evaluator with its whole state in the open. The real interpreter says what a program does; this one
//! also shows how. It can start in mid-method, stop after so many steps, and be watched at each.
//!
//! `machine` runs bytecode on a `state`. A method may instead run as a [`Body`]: the IR after any pass (`graph`), or
//! CLIF (`clif`). So each stage of a compilation can be asked whether it still does what the bytecode does.

mod arithmetic;
mod clif;
mod graph;
mod machine;
mod memory;
mod state;

pub use clif::{Activation, ClifBody};
pub use graph::GraphBody;
pub use machine::{Body, DEEPEST, Frame, Machine, Stop, Watcher};
pub use memory::{LINE, Touched};
pub use state::{Bits, State, from_words};

use reprise_bytecode::Program;

/// What a whole program does.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    pub output: String,
    pub ending: Ending,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    Status(i32),
    Trap(String),
}

impl Machine<'_> {
    /// Runs a program whose entry takes and gives nothing. There is no outcome if the machine gives up.
    pub fn run_program(&mut self) -> Option<Outcome> {
        let result = self.state.initialise(self.program).map_err(Stop::from);
        let entry = self.program.entry()?;
        let ending = match result.and_then(|()| self.call(entry, Vec::new())) {
            Ok(_) => Ending::Status(0),
            Err(Stop::Exit(status)) => Ending::Status(status),
            Err(Stop::Trap(message)) => Ending::Trap(message),
            Err(Stop::Thrown) => Ending::Trap(self.uncaught()),
            Err(Stop::GaveUp) => return None,
        };
        Some(Outcome { output: std::mem::take(&mut self.output), ending })
    }
}

/// What every tier must make of the program, and the fuel that it takes. There is no such thing if it runs too long or
/// too deep.
pub fn truth(program: &Program, fuel: u64) -> Option<(Outcome, u64)> {
    let mut machine = Machine::new(program, State::new(program), fuel);
    let outcome = machine.run_program()?;
    Some((outcome, fuel - machine.fuel))
}
