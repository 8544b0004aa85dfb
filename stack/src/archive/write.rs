//! Puts requests in the archive.

use super::piece::Piece;
use super::records::{CodeRecord, ProgramRecord, RequestRecord, Size, UnitRecord};
use reprise_bytecode::{Count, MethodId, Program};
use reprise_jit::{Progress, Request, Unit};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// The pieces that the requests for one program and one CPU share.
pub struct Archive {
    program: Arc<Program>,
    program_piece: OnceLock<Piece>,
    /// No reader needs this lock, since a request holds the addresses.
    code: Mutex<BTreeMap<MethodId, Piece>>,
}

/// One request's own piece. It leads to the others for as long as the archive lives.
pub struct Published(Piece);

impl Archive {
    pub fn new(program: Arc<Program>) -> Archive {
        Archive { program, program_piece: OnceLock::new(), code: Mutex::default() }
    }

    pub fn publish(&self, request: &Request) -> Published {
        let record = RequestRecord {
            program: self.program_piece.get_or_init(|| Piece::of(&self.program_record(request))).address(),
            units: request.units.iter().map(|unit| self.unit_record(unit)).collect(),
            oversized: Cow::Borrowed(&request.oversized),
            level: request.level,
            osr: request.osr,
            hooks: request.hooks,
            options: Cow::Borrowed(request.options.changes()),
        };
        Published(Piece::of(&record))
    }

    fn unit_record<'a>(&self, unit: &'a Unit) -> UnitRecord<'a, &'a [Count]> {
        let mut pieces = self.code.lock().unwrap_or_else(PoisonError::into_inner);
        let code = pieces.entry(unit.method).or_insert_with(|| Piece::of(&self.code_record(unit))).address();
        UnitRecord { method: unit.method, code, profile: &unit.profile, marks: Cow::Borrowed(&unit.marks) }
    }

    fn code_record<'a>(&'a self, unit: &'a Unit) -> CodeRecord<'a> {
        match self.program.wasm_body(unit.method) {
            Some(body) => CodeRecord::Wasm {
                body: Cow::Borrowed(body),
                reg_names: Cow::Borrowed(&unit.code.reg_names),
                size: Size::of(&unit.code),
            },
            None => CodeRecord::Bytecode(Cow::Borrowed(&unit.code)),
        }
    }

    fn program_record<'a>(&'a self, request: &'a Request) -> ProgramRecord<'a> {
        ProgramRecord {
            declarations: Cow::Borrowed(&request.declarations),
            has_late_names: request.declarations.methods.iter().any(|method| method.name.is_late()),
            index_spaces: self.program.index_spaces().map(Cow::Borrowed),
            numbering: request.numbering.as_deref().map(Cow::Borrowed),
            target: request.target.to_string(),
        }
    }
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
