//! A slow, plain evaluator with its whole state in the open. The real interpreter says what a program does; this one
//! also shows how. It can start in mid-method, stop after so many instructions, and be watched at each.
//!
//! `machine` runs bytecode on a `state`. A method may instead run as a [`Body`]: the IR after any pass (`graph`), or
//! CLIF (`clif`). So each stage of a compilation can be asked whether it still does what the bytecode does. Only
//! `meaning` and `objects` look at which instruction they have.
//!
//! `frame_states` checks what the IR `claims` of the interpreter's frames.

mod claims;
mod clif;
mod frame_states;
mod graph;
mod heap;
mod machine;
mod meaning;
mod memory;
mod objects;
mod state;

pub use claims::Checked;
pub use clif::{Activation, ClifBody};
pub use frame_states::compare_frame_states;
pub use graph::GraphBody;
pub use heap::{Accesses, Heap, Member, Shape};
pub use machine::{Body, BytecodeFrame, DEEPEST, Exception, Machine, Returned, Stop, Watcher};
pub use memory::{Bits, LINE, Touched};
pub use state::{State, from_words};

use anyhow::Context;
use reprise_bytecode::Program;
use reprise_harness::child::{Behaviour, Ending};
use reprise_harness::error::status;

impl Machine<'_> {
    /// Does what comes before the first call.
    pub fn start(&mut self) -> Result<(), Stop> {
        self.state.initialise(self.program)?;
        if let Some(start) = self.program.parts().start {
            self.call(start, Vec::new())?;
        }
        Ok(())
    }

    /// Runs a program whose entry takes and gives nothing. Gives nothing if the machine gives up.
    pub fn run_program(&mut self) -> Option<Behaviour> {
        let entry = self.program.entry()?;
        let (status, trap) = match self.start().and_then(|()| self.call(entry, Vec::new())) {
            Ok(_) => (0, None),
            Err(Stop::Exit(status)) => (status, None),
            Err(Stop::Trap(message)) => (status::TRAP, Some(message)),
            Err(Stop::Thrown) => (status::TRAP, Some(self.uncaught()?)),
            Err(Stop::GaveUp) => return None,
        };
        let stdout = std::mem::take(&mut self.output).into();
        Some(Behaviour { trap, stdout, stderr_varies: true, ..Behaviour::silent(Ending::Status(status)) })
    }
}

/// What every tier must make of the program, and the fuel that it takes. There is no such thing if it runs too long or
/// too deep.
pub fn truth(program: &Program, fuel: u64) -> Option<(Behaviour, u64)> {
    let mut machine = Machine::new(program, State::new(program), fuel);
    let behaviour = machine.run_program()?;
    Some((behaviour, fuel - machine.fuel))
}

/// Runs the program for the watcher's sake.
pub fn watch(program: &Program, fuel: u64, watcher: &mut dyn Watcher) {
    let mut machine = Machine::new(program, State::new(program), fuel);
    machine.watcher = Some(watcher);
    machine.run_program();
}

/// What a thread that evaluates must have, since the program's calls are calls in Rust.
pub const STACK_BYTES: usize = 2 << 30;

pub fn on_deep_stack<T: Send>(work: impl FnOnce() -> anyhow::Result<T> + Send) -> anyhow::Result<T> {
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().name("evaluate".into()).stack_size(STACK_BYTES);
        let thread = builder.spawn_scoped(scope, work).context("cannot start a thread")?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
