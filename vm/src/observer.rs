//! The one place where something outside the VM can watch it work, and interfere.
//!
//! The VM tells its observer what it is about to do, and knows nothing of what comes of that. Fault injection is such
//! an observer. Every method has a default that does nothing, which is all that an ordinary run has.

use crate::entrance::Entrance;
use reprise_abi::{Ctx, Span};
use reprise_bytecode::MethodId;
use reprise_jit::{Body, Marks, Request};

/// A point that the application thread passes.
#[derive(Clone, Copy)]
pub enum Point {
    /// The interpreter enters a method for which [`Observer::watches_entry`] holds.
    Interpreting(MethodId),
    /// The deoptimiser rebuilds a frame of this method.
    Deoptimising(MethodId),
    /// This host function is about to be called.
    CallingHost(MethodId),
}

/// One of the locks that the VM takes.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::EnumMessage, strum::EnumString, strum::IntoStaticStr, strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Lock {
    Queue,
    CodeCache,
    Method,
    Stderr,
}

/// Lets an observer take one of the VM's locks.
pub trait Locks {
    /// Takes the lock and never gives it back. `method` says whose, if it is [`Lock::Method`].
    fn seize(&self, lock: Lock, method: MethodId);
}

/// Why an observer will not have a body from the AOT cache.
pub enum Objection {
    /// It wants to see the body compiled.
    WantsCompilation,
    /// This method is marked otherwise than the observer would mark it.
    OtherMarks(MethodId),
}

pub trait Observer: Send + Sync {
    /// The context is made, and no code has run with it.
    fn context_made(&self, _ctx: Ctx) {}

    fn watches_entry(&self, _method: MethodId) -> bool {
        false
    }

    fn passing(&self, _point: Point, _locks: &dyn Locks) {}

    /// Compiled code has called the helper that the observer's marks planted in it.
    fn called_from_code(&self, _argument: u64) {}

    /// Adds to the marks that the method has in every request.
    fn mark(&self, _method: MethodId, _marks: &mut Marks) {}

    /// A digest of what [`Observer::mark`] does to code that may be stored. Such bodies are kept apart by it.
    fn variant(&self) -> u128 {
        0
    }

    /// The request is about to be compiled.
    fn compiling(&self, _request: &mut Request) {}

    /// Whether the body of this request may go into the AOT cache.
    fn may_store(&self, _request: &Request) -> bool {
        true
    }

    /// A body is about to be loaded from the AOT cache.
    fn loading(&self, request: &Request, body: &Body) -> Result<(), Objection> {
        for unit in request.units.iter().filter(|unit| holds(body, unit.method)) {
            if unit.marks != (Marks { traced: unit.marks.traced, ..Marks::default() }) {
                return Err(Objection::OtherMarks(unit.method));
            }
        }
        Ok(())
    }

    /// A body from the AOT cache is in the code cache, at `code`, and has not run. `marks` are its own method's.
    fn loaded(&self, _method: MethodId, _entrance: Entrance, _marks: &Marks, _code: Span) {}
}

/// The observer of an ordinary run.
pub struct Nobody;

impl Observer for Nobody {}

/// Whether the body is the method's, or has it inlined. A request also has methods that the inliner left out.
pub fn holds(body: &Body, method: MethodId) -> bool {
    body.scopes.iter().any(|scope| scope.method == method)
}
