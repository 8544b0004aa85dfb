//! The result of a compilation: machine code that needs no relocation, and the tables that explain it.

use crate::arch::AsmLine;
use crate::error::Error;
use crate::locations::{INJECTED, SunkLoads, is_access, trap_of};
use crate::request::Request;
use crate::stack_maps::StackMaps;
use cranelift_codegen::{CompiledCode, FinalizedMachExceptionHandler};
use reprise_abi::arch::SavedRegisters;
use reprise_abi::{Position, Scope, Site, TrapSite};
use reprise_bytecode::{Bci, MethodId, Reg};
use reprise_ir::ExitReason;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Methods are named by the ids that the running program knows them by.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Body {
    pub code: Vec<u8>,
    /// They cover all the code, since a thread that stops anywhere must have frames.
    pub positions: Vec<Position>,
    /// The code that comes from no one instruction, in order: the prologue, and what Cranelift has made. Its position is
    /// only that of a neighbour.
    pub unlinked: Vec<Range<u32>>,
    pub scopes: Vec<Scope>,
    pub traps: Vec<TrapSite>,
    /// An exception that drops a frame of this body restores these.
    pub saved_registers: SavedRegisters,
    pub exits: Vec<Exit>,
    /// In order of return address.
    pub landing_pads: Vec<LandingPad>,
    pub stack_maps: StackMaps,
    /// The callees that might have been inlined if the request had them. There are none unless a replay has changed
    /// its options.
    pub unrecorded: Vec<MethodId>,
}

/// An exception that comes out of the call which returns to `return_offset` goes on at `offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LandingPad {
    pub return_offset: u32,
    pub offset: u32,
}

/// What a failed guard hands to the interpreter. The values of the registers are in the transfer slots, in order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exit {
    pub reason: ExitReason,
    /// Outermost first. The last resumes at its `bci`, and the others are inside the call at theirs.
    pub frames: Vec<ExitFrame>,
    /// A counter of the last frame's profile that the interpreter will not pass, though control has.
    pub counter: Option<u32>,
}

/// A frame that an exit rebuilds: what is left of the IR's frame state once its values are in the transfer slots.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExitFrame {
    pub method: MethodId,
    pub bci: Bci,
    pub live: Vec<Reg>,
}

pub fn code_hash(code: &[u8]) -> u128 {
    xxhash_rust::xxh3::xxh3_128(code)
}

impl Body {
    /// The offset of the landing pad for the call that returns to `return_offset`, if it has one.
    pub fn landing_pad(&self, return_offset: u32) -> Option<u32> {
        let index = self.landing_pads.binary_search_by_key(&return_offset, |pad| pad.return_offset).ok()?;
        Some(self.landing_pads[index].offset)
    }

    /// Whether the body is the method's, or has it inlined. A request also has methods that the inliner left out.
    pub fn has_code_of(&self, method: MethodId) -> bool {
        self.scopes.iter().any(|scope| scope.method == method)
    }

    pub fn site_at(&self, offset: u32) -> Site {
        let before = &self.positions[..self.positions.partition_point(|position| position.offset <= offset)];
        before.last().map_or(Site::FIRST, |position| position.site)
    }

    /// The methods that are active at an offset, each with its instruction, innermost first.
    pub fn methods_at(&self, offset: u32) -> Vec<(MethodId, Bci)> {
        let mut site = self.site_at(offset);
        let mut methods = Vec::new();
        loop {
            let index = self.scopes.partition_point(|scope| scope.first_site <= site) - 1;
            let scope = self.scopes[index];
            methods.push((scope.method, site.bci_from(scope.first_site)));
            if index == 0 {
                return methods;
            }
            site = scope.caller;
        }
    }

    /// The disassembly of this body's `code`, in which an instruction has a site only if it comes from there.
    pub fn listing(&self, code: &[u8], request: &Request) -> Vec<AsmLine> {
        let mut lines = request.target.architecture.disassemble(code, &self.positions);
        let has_allocator = !request.is_baseline();
        let mut next_site = None;
        for line in lines.iter_mut().rev() {
            // Cranelift counts the register allocator's moves to the instruction before them, whichever they serve.
            let is_allocators = has_allocator && line.is_move && line.site != next_site;
            if is_allocators || !self.is_linked(line.offset) {
                line.site = None;
            }
            next_site = line.site;
        }
        lines
    }

    /// A trap always has its site, even where Cranelift has folded a load into an instruction of its own.
    fn is_linked(&self, offset: u32) -> bool {
        let next = self.unlinked.partition_point(|range| range.end <= offset);
        let is_unlinked = self.unlinked.get(next).is_some_and(|range| range.contains(&offset));
        !is_unlinked || self.traps.binary_search_by_key(&offset, |trap| trap.offset).is_ok()
    }

    /// Takes the code, and makes the tables that say where each byte comes from and which instructions may trap.
    pub(crate) fn pack(code: &CompiledCode, request: &Request, sunk: &SunkLoads) -> Result<Body, Error> {
        if !code.buffer.relocs().is_empty() {
            return Err(Error::NeedsLibrary);
        }
        let mut body = Body { code: code.code_buffer().to_vec(), ..Body::default() };
        // The prologue has no location, and would otherwise count as the method's first instruction.
        if let Some(header) = request.osr {
            body.place(0, Site::in_root(header));
        }
        let mut traps = code.buffer.traps().to_vec();
        traps.sort_by_key(|trap| trap.offset);
        let mut traps = traps.into_iter().peekable();
        let mut ranges = code.buffer.get_srclocs_sorted().iter().filter(|range| !range.loc.is_default()).peekable();
        // Code without a location, such as the moves at the head of a block, prepares for the code after it.
        let mut first_unplaced = None;
        let mut linked_until = 0;
        while let Some(range) = ranges.next() {
            let sites = sunk.resolve(range.loc);
            if sites.own.is_some() {
                body.unlink(linked_until..range.start);
                linked_until = range.end;
            }
            let site = sites.own.unwrap_or(sites.access);
            let is_injected = range.loc.bits() & INJECTED != 0;
            body.place(first_unplaced.unwrap_or(range.start), site);
            first_unplaced = Some(range.end);
            let next_start = ranges.peek().map_or(u32::MAX, |next| next.start);
            while let Some(fault) = traps.next_if(|trap| trap.offset < next_start) {
                first_unplaced = first_unplaced.max(Some(fault.offset + 1));
                if is_access(fault.code) {
                    body.place(fault.offset, sites.access);
                    body.place(fault.offset + 1, site);
                }
                if !is_injected && let Some(trap) = trap_of(fault.code) {
                    body.traps.push(TrapSite::new(fault.offset, trap));
                }
            }
        }
        body.unlink(linked_until..body.code.len() as u32);
        body.positions.shrink_to_fit();
        body.unlinked.shrink_to_fit();
        body.saved_registers = request.target.architecture.isa().saved_registers(code);
        for call in code.buffer.call_sites() {
            if let [FinalizedMachExceptionHandler::Default(offset)] = *call.exception_handlers {
                body.landing_pads.push(LandingPad { return_offset: call.ret_addr, offset });
            }
        }
        Ok(body)
    }

    pub(crate) fn unlink(&mut self, offsets: Range<u32>) {
        if !offsets.is_empty() {
            self.unlinked.push(offsets);
        }
    }

    pub(crate) fn place(&mut self, offset: u32, site: Site) {
        self.positions.pop_if(|last| last.offset == offset);
        if self.positions.last().is_none_or(|last| last.site != site) {
            self.positions.push(Position { offset, site });
        }
    }
}
