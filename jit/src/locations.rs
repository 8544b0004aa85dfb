//! How sites and traps travel through Cranelift: as source locations and trap codes.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{Function, Inst, InstBuilder, InstructionData, Opcode, SourceLoc, TrapCode, Value};
use reprise_abi::{Site, Trap};

/// Set in the source location of an injected fault, whose traps must not pass for the program's.
pub const INJECTED: u32 = 1 << 31;

/// Means the same as `HEAP_OUT_OF_BOUNDS`, but Cranelift does not know that. See `lower::regions`.
pub const ALSO_OUT_OF_BOUNDS: TrapCode = TrapCode::unwrap_user(Trap::MemoryOutOfBounds as u8);

/// Likewise, for the code of `Trap::NullStruct`.
pub const ALSO_NULL_STRUCT: TrapCode = TrapCode::unwrap_user(198);

/// For the load of a header in a cast, which fails if the reference is null.
pub const CAST_OF_NULL: TrapCode = TrapCode::unwrap_user(199);

/// No trap of the program has this code.
pub const NO_TRAP: TrapCode = TrapCode::unwrap_user(200);

pub fn code_of(trap: Trap) -> TrapCode {
    TrapCode::unwrap_user(trap as u8)
}

pub fn trap_of(code: TrapCode) -> Option<Trap> {
    match code {
        TrapCode::HEAP_OUT_OF_BOUNDS => Some(Trap::MemoryOutOfBounds),
        TrapCode::INTEGER_DIVISION_BY_ZERO => Some(Trap::DivisionByZero),
        TrapCode::INTEGER_OVERFLOW => Some(Trap::IntegerOverflow),
        TrapCode::BAD_CONVERSION_TO_INTEGER => Some(Trap::InvalidConversion),
        ALSO_NULL_STRUCT => Some(Trap::NullStruct),
        CAST_OF_NULL => Some(Trap::BadCast),
        _ => Trap::from_repr(code.as_raw().get().into()),
    }
}

/// Whether a load may have this code.
pub fn is_access(code: TrapCode) -> bool {
    [TrapCode::HEAP_OUT_OF_BOUNDS, code_of(Trap::NullStruct), code_of(Trap::NullArray), CAST_OF_NULL].contains(&code)
}

pub fn site_of(function: &Function, inst: Inst) -> Option<Site> {
    let location = function.srcloc(inst);
    if location.is_default() { None } else { Some(Site(location.bits())) }
}

/// What a source location stands for.
#[derive(Clone, Copy)]
pub struct Sites {
    /// There is none for an instruction that Cranelift has made.
    pub own: Option<Site>,
    /// The site to blame if the machine code faults on memory.
    pub access: Site,
}

/// Cranelift may fold a load into a later instruction, and then reports the load's trap at that instruction's source
/// location. So each instruction that could absorb a load gets a location of its own, which stands for both sites.
pub struct SunkLoads(Vec<Sites>);

impl SunkLoads {
    /// Set in a location that is an index into the list.
    const INDEX: u32 = 1 << 30;

    pub fn mark(function: &mut Function) -> SunkLoads {
        keep_loads_apart(function);
        let mut marks: Vec<(Inst, Sites)> = Vec::new();
        for block in function.layout.blocks() {
            // The last load, if nothing with an effect has come since.
            let mut last_load: Option<(Site, Access)> = None;
            for inst in function.layout.block_insts(block) {
                let site = site_of(function, inst);
                let access = Access::of(function, inst);
                // A store to where the load has just been may be one instruction with it, and cannot be first to trap.
                if let Some((load_site, loaded)) = last_load
                    && access.is_none_or(|access| access == loaded)
                {
                    marks.push((inst, Sites { own: site, access: load_site }));
                }
                let opcode = function.dfg.insts[inst].opcode();
                if opcode.can_load() {
                    last_load = site.zip(access);
                } else if has_effect(opcode) {
                    last_load = None;
                }
            }
        }
        marks.retain(|(_, sites)| sites.own.is_none_or(|own| own.0 & INJECTED == 0));
        for (index, &(inst, _)) in (0..).zip(&marks) {
            function.set_srcloc(inst, SourceLoc::new(SunkLoads::INDEX | index));
        }
        SunkLoads(marks.into_iter().map(|(_, sites)| sites).collect())
    }

    pub fn resolve(&self, location: SourceLoc) -> Sites {
        let bits = location.bits() & !INJECTED;
        if bits & SunkLoads::INDEX == 0 {
            Sites { own: Some(Site(bits)), access: Site(bits) }
        } else {
            self.0[(bits & !SunkLoads::INDEX) as usize]
        }
    }
}

/// Cranelift sinks no load past an instruction that has an effect, with one exception: another load that it has sunk
/// already. An instruction could then hold either of them, or both in any order. So a sequence point, which is an
/// effect and makes no code, goes between a load that may trap and the next.
fn keep_loads_apart(function: &mut Function) {
    let mut cursor = FuncCursor::new(function);
    while cursor.next_block().is_some() {
        let mut may_still_sink = false;
        while let Some(inst) = cursor.next_inst() {
            let data = cursor.func.dfg.insts[inst];
            if data.opcode().can_load() {
                if may_still_sink {
                    cursor.ins().sequence_point();
                }
                may_still_sink = data.memflags_trap_code(&cursor.func.dfg).is_some();
            } else if has_effect(data.opcode()) {
                may_still_sink = false;
            }
        }
    }
}

fn has_effect(opcode: Opcode) -> bool {
    opcode.can_store() || opcode.is_call() || opcode.can_trap()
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
