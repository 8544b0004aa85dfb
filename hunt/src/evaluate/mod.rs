//! A slow, plain evaluator with its whole state in the open. The real interpreter says what a program does; this one
//! also shows how. It can start in mid-method, stop after so many instructions, and be watched at each.
//!
//! `machine` runs bytecode on a `state`. A method may instead run as a [`Body`]: the IR after any pass (`graph`), or
//! CLIF (`clif`). So each stage of a compilation can be asked whether it still does what the bytecode does. Only
//! `meaning` and `objects` look at which instruction they have.

mod clif;
mod graph;
mod heap;
mod machine;
mod meaning;
mod memory;
mod objects;
mod state;

pub use clif::{Activation, ClifBody};
pub use graph::GraphBody;
pub use heap::{Accesses, Heap, Member, Shape};
pub use machine::{Body, BytecodeFrame, DEEPEST, Exception, Machine, Stop, Watcher};
pub use memory::{Bits, LINE, Touched};
pub use state::{State, from_words};

use anyhow::Context;
use reprise_bytecode::Program;
use reprise_harness::child::{Behaviour, Ending};
use reprise_harness::error::status;

impl Machine<'_> {
    /// Runs a program whose entry takes and gives nothing. Gives nothing if the machine gives up.
    pub fn run_program(&mut self) -> Option<Behaviour> {
        let entry = self.program.entry()?;
        let mut result = self.state.initialise(self.program).map_err(Stop::from);
        for method in self.program.parts().start.into_iter().chain([entry]) {
            result = result.and_then(|()| self.call(method, Vec::new()).map(drop));
        }
        let (status, trap) = match result {
            Ok(()) => (0, None),
            Err(Stop::Exit(status)) => (status, None),
            Err(Stop::Trap(message)) => (status::TRAP, Some(message)),
            Err(Stop::Thrown) => (status::TRAP, Some(self.uncaught()?)),
            Err(Stop::GaveUp) => return None,
        };
        Some(Behaviour {
            ending: Ending::Status(status),
            trap,
            trap_stack: None,
            stdout: std::mem::take(&mut self.output).into(),
            stderr: Vec::new(),
            files: Default::default(),
            stderr_varies: true,
        })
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
