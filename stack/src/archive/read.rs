//! Makes requests again from a memory that is not trusted. Whatever it gives has been verified.
//! It allocates but takes no lock, so the dump agent can use it.

use super::before_constants::FifthProgramRecord;
use super::before_objects::OldProgramRecord;
use super::build::Build;
use super::piece::{self, Damage};
use super::records::{CodeRecord, ProgramRecord, RequestRecord, Size, UnitRecord};
use crate::layout::Layout;
use crate::memory::Memory;
use reprise_bytecode::{Code, Declarations, FrozenProfile, IndexSpaces, MethodId, Verified, wasm};
use reprise_jit::{Numbering, Request, Snapshot, Target, Unit};
use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::sync::Arc;

const REQUEST: &str = "the request";
const PROGRAM: &str = "the program's list of methods";
const BYTECODE: &str = "a method's bytecode";

/// Gives the name that DWARF has for a method.
pub type LateNames<'a> = &'a dyn Fn(MethodId) -> Option<String>;

/// Reads the requests of one VM. What they share is decoded once.
pub struct Reader<'a, M> {
    memory: &'a M,
    build: &'a Build,
    program: OnceCell<Result<Program, Damage>>,
}

struct Program {
    /// Of its piece.
    address: u64,
    declarations: Arc<Declarations>,
    index_spaces: IndexSpaces,
    numbering: Option<Arc<Numbering>>,
    target: Target,
    /// By method.
    code: Vec<OnceCell<Result<Arc<Verified>, Damage>>>,
}

impl<'a, M: Memory> Reader<'a, M> {
    pub fn new(memory: &'a M, build: &'a Build) -> Reader<'a, M> {
        Reader { memory, build, program: OnceCell::new() }
    }

    /// `address` is that of the request's piece.
    pub fn request(&self, address: u64, late_names: LateNames) -> Result<Request, Damage> {
        let (record, positional) = read_request(self.memory, address)?;
        let program = self.program.get_or_init(|| self.read_program(record.program, late_names));
        let program = program.as_ref().map_err(Damage::clone)?;
        if program.address != record.program {
            return Err("the request is for another program".into());
        }
        let mut units = Vec::new();
        for unit in record.units {
            units.push(self.unit(program, unit)?);
        }
        let mut request = Request {
            declarations: program.declarations.clone(),
            numbering: program.numbering.clone(),
            units,
            oversized: record.oversized.into_owned(),
            level: record.level,
            osr: record.osr,
            hooks: record.hooks,
            options: Snapshot::without_lock(&self.build.options(&record.options)?),
            target: program.target.clone(),
        };
        for (unit, numbers) in positional.iter().enumerate() {
            request.read_positional_profile(unit, numbers, true)?;
        }
        request.check()?;
        Ok(request)
    }

    fn read_program(&self, address: u64, late_names: LateNames) -> Result<Program, Damage> {
        let record: ProgramRecord = match self.memory.layout() {
            Layout::Current => piece::read(self.memory, address, PROGRAM)?,
            Layout::Fifth => piece::read::<FifthProgramRecord>(self.memory, address, PROGRAM)?.into(),
            _ => piece::read::<OldProgramRecord>(self.memory, address, PROGRAM)?.into(),
        };
        let mut declarations = record.declarations.into_owned();
        declarations.verify()?;
        if record.has_late_names {
            // All or none, since the two kinds of name might clash.
            let names: Option<Vec<String>> = declarations.method_ids().map(late_names).collect();
            for (method, name) in declarations.methods.iter_mut().zip(names.unwrap_or_default()) {
                method.name = name.into();
            }
        }
        Ok(Program {
            address,
            code: vec![OnceCell::new(); declarations.methods.len()],
            declarations: Arc::new(declarations),
            index_spaces: record.index_spaces.unwrap_or_default().into_owned(),
            numbering: record.numbering.map(|numbering| Arc::new(numbering.into_owned())),
            target: record.target.parse()?,
        })
    }

    fn unit(&self, program: &Program, record: UnitRecord<FrozenProfile>) -> Result<Unit, Damage> {
        let known = program.code.get(record.method.index()).ok_or("a unit is no method of the program")?;
        let code = known.get_or_init(|| self.read_code(program, &record)).clone()?;
        Ok(Unit { method: record.method, code, profile: record.profile, marks: record.marks.into_owned() })
    }

    fn read_code(&self, program: &Program, unit: &UnitRecord<FrozenProfile>) -> Result<Arc<Verified>, Damage> {
        let mut code = bytecode(program, unit.method, piece::read(self.memory, unit.code, BYTECODE)?)?;
        // The lines are not in the piece, but in the method's record.
        code.lines = vec![0; code.insts.len()];
        match Verified::new(&program.declarations, unit.method, code) {
            Ok(verified) => Ok(Arc::new(verified)),
            Err(problem) => Err(format!("{BYTECODE} is invalid: {problem}")),
        }
    }
}

/// An old layout's record comes without profiles, and with the bare numbers that each unit had instead.
fn read_request(
    memory: &impl Memory,
    address: u64,
) -> Result<(RequestRecord<'_, FrozenProfile>, Vec<Vec<u32>>), Damage> {
    if matches!(memory.layout(), Layout::Fourth | Layout::Fifth | Layout::Current) {
        return Ok((piece::read(memory, address, REQUEST)?, Vec::new()));
    }
    let RequestRecord { program, units: old, oversized, level, osr, hooks, options } =
        piece::read(memory, address, REQUEST)?;
    let mut units = Vec::new();
    let mut positional = Vec::new();
    for UnitRecord { method, code, profile, marks } in old {
        units.push(UnitRecord { method, code, profile: FrozenProfile::default(), marks });
        positional.push(profile);
    }
    Ok((RequestRecord { program, units, oversized, level, osr, hooks, options }, positional))
}

fn bytecode(program: &Program, method: MethodId, record: CodeRecord) -> Result<Code, Damage> {
    match record {
        CodeRecord::Bytecode(code) => Ok(code.into_owned()),
        CodeRecord::Wasm { body, reg_names, size } => {
            let code = wasm::translate_excerpt(&program.index_spaces, &program.declarations, method, &body)?;
            if Size::of(&code) != size {
                return Err("this build translates its WebAssembly in another way; use the `vm` that ran".into());
            }
            Ok(Code { reg_names: reg_names.into_owned(), ..code })
        }
    }
}

/// Reads the bytes that [`Reader::request`] would for each of these, in far less time. It is for a memory that keeps
/// what is read.
pub fn read_pieces(memory: &impl Memory, requests: &[u64]) {
    let mut shared = BTreeSet::new();
    for &request in requests {
        let Ok((record, _)) = read_request(memory, request) else { continue };
        shared.insert(record.program);
        shared.extend(record.units.iter().map(|unit| unit.code));
    }
    for address in shared {
        let _ = piece::read_encoded(memory, address, BYTECODE);
    }
}
