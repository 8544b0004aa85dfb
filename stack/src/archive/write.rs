//! Puts requests in the archive.

use super::piece::Piece;
use super::records::{ProgramRecord, RequestRecord, UnitRecord};
use reprise_bytecode::{Code, MethodId};
use reprise_jit::{Progress, Request, Unit};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

/// Few methods need more.
const BYTES_PER_INSTRUCTION: usize = 12;

/// The pieces that requests share. All its requests must be for one program and one CPU.
#[derive(Default)]
pub struct Archive {
    program: OnceLock<Piece>,
    /// No reader needs this lock, since a request holds the addresses.
    code: Mutex<BTreeMap<MethodId, Piece>>,
}

/// One request's own piece. It leads to the others for as long as the archive lives.
pub struct Published(Piece);

impl Archive {
    pub fn publish(&self, request: &Request) -> Published {
        let record = RequestRecord {
            program: self.program.get_or_init(|| program_piece(request)).address(),
            units: request.units.iter().map(|unit| self.unit_record(unit)).collect(),
            oversized: Cow::Borrowed(&request.oversized),
            level: request.level,
            osr: request.osr,
            hooks: request.hooks,
            options: Cow::Borrowed(request.options.changes()),
        };
        Published(Piece::of(&record, 0))
    }

    fn unit_record<'a>(&self, unit: &'a Unit) -> UnitRecord<'a> {
        UnitRecord {
            method: unit.method,
            code: self.code_address(unit.method, &unit.code),
            profile: Cow::Borrowed(&unit.profile),
            marks: Cow::Borrowed(&unit.marks),
        }
    }

    fn code_address(&self, method: MethodId, code: &Code) -> u64 {
        if let Some(piece) = self.lock().get(&method) {
            return piece.address();
        }
        // Made without the lock, so that a small method need not wait for a large one.
        let piece = Piece::of(code, code.insts.len() * BYTES_PER_INSTRUCTION);
        self.lock().entry(method).or_insert(piece).address()
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<MethodId, Piece>> {
        self.code.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn program_piece(request: &Request) -> Piece {
    let record = ProgramRecord {
        declarations: Cow::Borrowed(&request.declarations),
        has_late_names: request.declarations.methods.iter().any(|method| method.name.is_late()),
        numbering: request.numbering.as_deref().map(Cow::Borrowed),
        target: Cow::Borrowed(request.target.features()),
    };
    Piece::of(&record, 0)
}

impl Published {
    pub(crate) fn address(&self) -> u64 {
        self.0.address()
    }

    /// Runs `compile`, and meanwhile lets whoever examines this thread find the request.
    pub fn while_compiling<T>(&self, compile: impl FnOnce() -> T) -> T {
        /// A panic in the compiler may unwind.
        struct Withdrawal;

        impl Drop for Withdrawal {
            fn drop(&mut self) {
                Progress::set_published(0);
            }
        }

        Progress::set_published(self.address());
        let _withdrawal = Withdrawal;
        compile()
    }
}
