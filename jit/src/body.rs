//! The result of a compilation: machine code that needs no relocation, and the tables that explain it.

use crate::Error;
use crate::ilgen::{INJECTED, trap_of};
use cranelift_codegen::CompiledCode;
use cranelift_codegen::ir::{Function, Inst, InstructionData, Opcode, SourceLoc, TrapCode, Value};
use reprise_abi::{Position, Scope, Site, TrapSite};
use reprise_bytecode::{Bci, MethodId, Reg};
use serde::{Deserialize, Serialize};

/// Methods are named by the ids that the running program knows them by.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Body {
    pub code: Vec<u8>,
    pub positions: Vec<Position>,
    pub scopes: Vec<Scope>,
    pub traps: Vec<TrapSite>,
    pub exits: Vec<Exit>,
}

/// What a failed guard hands to the interpreter. The values of the registers are in the transfer slots, in order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exit {
    pub reason: ExitReason,
    /// Outermost first. The last resumes at its `bci`, and the others are inside the call at theirs.
    pub frames: Vec<FrameState>,
    /// A counter of the last frame's profile that the interpreter will not pass, though control has.
    pub counter: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FrameState {
    pub method: MethodId,
    pub bci: Bci,
    pub live: Vec<Reg>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum ExitReason {
    UnseenBlock,
    UnseenCase,
    UnseenTarget,
    Stress,
}

pub fn code_hash(code: &[u8]) -> u128 {
    xxhash_rust::xxh3::xxh3_128(code)
}

impl Body {
    pub(crate) fn pack(
        code: &CompiledCode,
        osr: Option<Bci>,
        sunk: &SunkLoads,
        scopes: Vec<Scope>,
        exits: Vec<Exit>,
    ) -> Result<Body, Error> {
        if !code.buffer.relocs().is_empty() {
            return Err(Error::NeedsLibrary);
        }
        let mut body =
            Body { code: code.code_buffer().to_vec(), positions: Vec::new(), scopes, traps: Vec::new(), exits };
        // The prologue has no location, and would otherwise count as the method's first instruction.
        osr.into_iter().for_each(|header| body.place(0, header));
        let mut traps = code.buffer.traps().to_vec();
        traps.sort_by_key(|trap| trap.offset);
        let mut traps = traps.into_iter().peekable();
        let mut ranges = code.buffer.get_srclocs_sorted().iter().filter(|range| !range.loc.is_default()).peekable();
        // Code without a location, such as the moves at the head of a block, prepares for the code after it.
        let mut unplaced = None;
        while let Some(range) = ranges.next() {
            let (site, load) = sunk.resolve(range.loc.bits() & !INJECTED);
            body.place(unplaced.unwrap_or(range.start), site);
            unplaced = Some(range.end);
            let end = ranges.peek().map_or(u32::MAX, |next| next.start);
            while let Some(fault) = traps.next_if(|trap| trap.offset < end) {
                unplaced = unplaced.max(Some(fault.offset + 1));
                if fault.code == TrapCode::HEAP_OUT_OF_BOUNDS {
                    body.place(fault.offset, load);
                    body.place(fault.offset + 1, site);
                }
                let trap = trap_of(fault.code).filter(|_| range.loc.bits() & INJECTED == 0);
                body.traps.extend(trap.map(|trap| TrapSite::new(fault.offset, trap)));
            }
        }
        body.positions.shrink_to_fit();
        Ok(body)
    }

    fn place(&mut self, offset: u32, site: Site) {
        self.positions.pop_if(|last| last.offset == offset);
        if self.positions.last().is_none_or(|last| last.site != site) {
            self.positions.push(Position { offset, site });
        }
    }
}

/// Lowering may fold a load into a later instruction, and then reports the load's trap at that instruction's source
/// location. So each instruction that could absorb a load gets a location of its own, which stands for both sites.
pub(crate) struct SunkLoads(Vec<(Site, Site)>);

impl SunkLoads {
    const FLAG: u32 = 1 << 30;

    pub fn mark(function: &mut Function) -> SunkLoads {
        let mut marks: Vec<(Inst, Site, Site)> = Vec::new();
        for block in function.layout.blocks() {
            // The last load, if nothing with an effect has come since.
            let mut load: Option<(Site, Access)> = None;
            for inst in function.layout.block_insts(block) {
                let (data, location) = (&function.dfg.insts[inst], function.srcloc(inst));
                let (opcode, access) = (data.opcode(), Access::of(function, inst));
                // A store to where the load has just been may be one instruction with it, and cannot be first to trap.
                if let Some((load_site, _)) = load.filter(|&(_, loaded)| access.is_none_or(|access| access == loaded)) {
                    marks.push((inst, if location.is_default() { load_site } else { location.bits() }, load_site));
                }
                if opcode.can_load() || opcode.can_store() || opcode.is_call() || opcode.can_trap() {
                    load = access.filter(|_| opcode.can_load()).map(|access| (location.bits(), access));
                }
            }
        }
        marks.retain(|&(_, site, _)| site & INJECTED == 0);
        for (index, &(inst, ..)) in (0..).zip(&marks) {
            function.set_srcloc(inst, SourceLoc::new(SunkLoads::FLAG | index));
        }
        SunkLoads(marks.into_iter().map(|(_, site, load)| (site, load)).collect())
    }

    /// The site of the instruction at this location, and the site to blame if it faults on memory.
    fn resolve(&self, location: u32) -> (Site, Site) {
        if location & SunkLoads::FLAG == 0 {
            (location, location)
        } else {
            self.0[(location ^ SunkLoads::FLAG) as usize]
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Access {
    address: Value,
    offset: i32,
    bytes: u32,
}

impl Access {
    fn of(function: &Function, inst: Inst) -> Option<Access> {
        let dfg = &function.dfg;
        let (opcode, address, offset, value) = match dfg.insts[inst] {
            InstructionData::Load { opcode, arg, offset, .. } => (opcode, arg, offset, dfg.first_result(inst)),
            InstructionData::Store { opcode, args: [value, address], offset, .. } => (opcode, address, offset, value),
            _ => return None,
        };
        let bytes = match opcode {
            Opcode::Uload8 | Opcode::Sload8 | Opcode::Istore8 => 1,
            Opcode::Uload16 | Opcode::Sload16 | Opcode::Istore16 => 2,
            Opcode::Uload32 | Opcode::Sload32 | Opcode::Istore32 => 4,
            _ => dfg.value_type(value).bytes(),
        };
        Some(Access { address, offset: offset.into(), bytes })
    }
}
