//! Puts the evidence together, with names. This allocates, so it is not for signal handlers.

use super::evidence::HeapRecord;
use super::finding::{Finding, Holder, HolderKind, Point, Problem};
use crate::identity::Guest;
use crate::memory::Memory;
use crate::walk::{FrameKind, Symbols, VirtualFrame, walk_innermost};
use reprise_abi::{Level, Registers};
use reprise_bytecode::{Bci, DebugInfo, MethodId};
use serde::Serialize;

/// A body's frame is looked for among this many.
const FRAMES_SEARCHED: usize = 512;

/// This is part of the JSON of `vm core`, so a field is only ever added.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    pub problem: Problem,
    /// Whether `verify-heap` was on.
    pub verified: bool,
    /// The slot that a map has left out.
    pub left_out: Option<Place>,
    pub holder: Holder,
    /// The frame that holds it or has used it.
    pub met_in: Option<Place>,
    /// The bodies that store to the holder's field, the latest first.
    pub stores: Vec<Place>,
}

#[derive(Serialize)]
pub struct Place {
    /// Counted from the innermost, which is 0.
    pub frame: Option<u32>,
    pub method: String,
    pub bci: Bci,
    pub source: Option<String>,
    #[serde(flatten)]
    pub code: Option<InBodyPlace>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct InBodyPlace {
    pub body: u32,
    /// The body's own method.
    pub body_of: String,
    pub tier: Level,
    pub offset: u32,
    pub site: u32,
    /// Both or neither: the offset that the call returns to, and the slot's distance below the frame pointer.
    pub safepoint: Option<u32>,
    pub slot: Option<u32>,
}

impl Explanation {
    /// `None` unless the thread, whose registers are `at`, has stopped for a bad reference.
    pub fn read(
        memory: &impl Memory,
        guest: Guest,
        at: Registers,
        fault_address: Option<u64>,
        debug_info: &DebugInfo,
    ) -> Option<Explanation> {
        let symbols = Symbols::new(memory, guest.image)?;
        let record = HeapRecord::read(memory, &symbols.image)?;
        let found = record.finding(memory);
        let accessed = fault_address.and_then(|address| record.place_of_fault(address));
        if found.is_none() && accessed.is_none() {
            return None;
        }
        let mut frames = Vec::new();
        let _ = walk_innermost(FRAMES_SEARCHED, memory, guest, at, |frame| frames.push(frame));
        let namer = Namer { symbols, debug_info, frames };

        let poison = match &found {
            Some(finding) => finding.poison.map(u64::from),
            None => accessed,
        };
        let loss = poison.and_then(|place| record.loss(memory, place));
        let finding = found.unwrap_or_else(|| namer.access());
        Some(Explanation {
            problem: if loss.is_some() { Problem::WrongMap } else { finding.problem },
            verified: record.is_verified(),
            left_out: loss.map(|point| namer.place(namer.frame_of(point), point)),
            holder: finding.holder,
            met_in: finding.frame.map(|(frame, point)| namer.place(Some(frame), point)),
            stores: finding.stores.into_iter().map(|point| namer.place(None, point)).collect(),
        })
    }

    /// The numbers of the bodies that it names, the likeliest to be at fault first.
    pub fn bodies(&self) -> Vec<u32> {
        let mut bodies = Vec::new();
        for place in self.left_out.iter().chain(&self.met_in).chain(&self.stores) {
            if let Some(code) = &place.code
                && !bodies.contains(&code.body)
            {
                bodies.push(code.body);
            }
        }
        bodies
    }
}

struct Namer<'a, M> {
    symbols: Symbols<'a, M>,
    debug_info: &'a DebugInfo,
    frames: Vec<VirtualFrame>,
}

impl<M: Memory> Namer<'_, M> {
    /// All that is known of an access is who made it.
    fn access(&self) -> Finding {
        let mut holder = Holder::new(HolderKind::Access);
        if let Some(top) = self.frames.first().filter(|top| top.bci.is_none()) {
            holder.name = Some(self.symbols.name(top.callee));
        }
        let frame = (0..).zip(&self.frames).find_map(|(index, frame)| {
            Some((index, Point { method: frame.callee.method()?, bci: frame.bci?, code: frame.code, slot: None }))
        });
        Finding { problem: Problem::Stale, holder, frame, poison: None, stores: Vec::new() }
    }

    /// The innermost that runs the point's body.
    fn frame_of(&self, point: Point) -> Option<u32> {
        let body = point.code?.body;
        let index = self.frames.iter().position(|frame| frame.code.is_some_and(|code| code.body == body))?;
        Some(index as u32)
    }

    fn place(&self, frame: Option<u32>, Point { method, bci, code, slot }: Point) -> Place {
        let kind = if code.is_some() { FrameKind::Compiled } else { FrameKind::Interpreted };
        let as_frame = VirtualFrame { kind, callee: method.into(), bci: Some(bci), code };
        let described = self.symbols.describe_with(as_frame, self.debug_info);
        let code = code.map(|code| InBodyPlace {
            body: code.body,
            body_of: self.name_of_body(code.body),
            tier: code.level,
            offset: code.offset,
            site: code.site.0,
            safepoint: slot.map(|_| code.offset.wrapping_add(1)),
            slot,
        });
        Place { frame, method: described.name, bci, source: described.source, code }
    }

    fn name_of_body(&self, number: u32) -> String {
        match self.symbols.body(number) {
            Some(body) => self.symbols.name(MethodId(body.method).into()),
            None => "?".into(),
        }
    }
}
