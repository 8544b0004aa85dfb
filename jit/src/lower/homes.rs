//! Gives a slot of the frame to each reference that is live across a safepoint. `references` has the picture, and
//! emits the loads and stores.

use crate::stack_maps::{Safepoint, StackMaps};
use cranelift_codegen::CompiledCode;
use cranelift_codegen::ir::{self as clif, StackSlotData, StackSlotKind, types};
use cranelift_frontend::{FunctionBuilder, Variable};
use reprise_bytecode::Reg;
use reprise_bytecode::text::CodePrinter;
use reprise_ir::{Graph, Inst, LiveReference, Op, Safepoints, Value};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

pub const SLOT_BYTES: u32 = size_of::<u32>() as u32;

pub(super) struct References {
    safepoints: Safepoints,
    pub homes: BTreeMap<Value, Home>,
    /// The offsets of a frugal body's registers.
    pub registers: BTreeMap<Reg, u32>,
    pub slots: ReferenceSlots,
}

#[derive(Clone, Copy)]
pub(super) struct Home {
    /// Of its slot.
    pub offset: u32,
    /// If it stays in a register. Each safepoint gives it a new value, and the front end keeps track of those.
    pub variable: Option<Variable>,
}

/// The part of the frame that holds references.
#[derive(Clone, Copy, Default)]
pub struct ReferenceSlots {
    pub area: Option<clif::StackSlot>,
    pub bytes: u32,
    /// The slots from this offset on are roots at every safepoint.
    pub always_from: u32,
}

impl References {
    pub fn new(graph: &Graph, builder: &mut FunctionBuilder, budget: u64) -> References {
        let safepoints = Safepoints::new(graph, budget);
        let in_registers = may_stay_in_registers(graph, &safepoints, budget);
        let mut homes = BTreeMap::new();
        let mut bytes = 0;
        for (value, offset) in share_slots(&safepoints.references) {
            let variable = in_registers.contains(&value).then(|| builder.declare_var(types::I32));
            homes.insert(value, Home { offset, variable });
            bytes = u32::max(bytes, offset + SLOT_BYTES);
        }
        let always_from = if safepoints.live.is_some() { bytes } else { 0 };

        let mut registers = BTreeMap::new();
        for inst in graph.insts_in(Graph::ENTRY) {
            if let Op::SlotSet { reg, ty } = graph[inst].op
                && ty.is_traced()
            {
                registers.insert(reg, bytes);
                bytes += SLOT_BYTES;
            }
        }
        let data = StackSlotData::new(StackSlotKind::ExplicitSlot, bytes, SLOT_BYTES.ilog2() as u8);
        let area = (bytes > 0).then(|| builder.create_sized_stack_slot(data));
        References { safepoints, homes, registers, slots: ReferenceSlots { area, bytes, always_from } }
    }

    /// For each slot, the values that take turns in it.
    pub fn slot_contents(&self, graph: &Graph) -> Vec<String> {
        let mut contents = vec![Vec::new(); (self.slots.bytes / SLOT_BYTES) as usize];
        for (&value, home) in &self.homes {
            contents[(home.offset / SLOT_BYTES) as usize].push(reprise_ir::show_value(graph, value).to_string());
        }
        let printer = CodePrinter::new(&graph.declarations, graph.root().id(), &graph.root().unit.code);
        for (&reg, offset) in &self.registers {
            contents[(offset / SLOT_BYTES) as usize].push(printer.reg(reg).to_string());
        }
        contents.iter().map(|names| names.join(", ")).collect()
    }

    pub fn live_across(&self, safepoint: Inst) -> Vec<Home> {
        let live = self.safepoints.live.as_ref().and_then(|live| live.get(&safepoint));
        live.into_iter().flatten().map(|value| self.homes[value]).collect()
    }
}

/// Those that are live only across safepoints which seldom call.
fn may_stay_in_registers(graph: &Graph, safepoints: &Safepoints, budget: u64) -> BTreeSet<Value> {
    let Some(live) = &safepoints.live else { return BTreeSet::new() };
    let mut values = BTreeSet::from_iter(safepoints.references.iter().map(|reference| reference.value));
    for (&safepoint, across) in live {
        let is_seldom =
            matches!(graph[safepoint].op, Op::Object(_) | Op::Reserve { .. }) || graph[graph.block_of(safepoint)].cold;
        // A handler would need its own loads.
        if !is_seldom || graph.handler(safepoint).is_some() {
            across.iter().for_each(|value| _ = values.remove(value));
        }
    }
    // The front end has a table of all blocks for each variable. An allocation makes three.
    let blocks = graph.blocks().len() + 3 * live.len();
    if (values.len() * blocks) as u64 > budget { BTreeSet::new() } else { values }
}

/// Gives each an offset. Two whose spans do not overlap may get the same.
fn share_slots(references: &[LiveReference]) -> Vec<(Value, u32)> {
    let mut in_order: Vec<&LiveReference> = references.iter().collect();
    in_order.sort_by_key(|reference| reference.span.start());
    // Each slot, with where the span of its last value ends.
    let mut slots: BinaryHeap<Reverse<(u32, u32)>> = BinaryHeap::new();
    let mut offsets = Vec::new();
    for LiveReference { value, span } in in_order {
        let mut offset = slots.len() as u32 * SLOT_BYTES;
        if let Some(&Reverse((end, free))) = slots.peek()
            && end < *span.start()
        {
            slots.pop();
            offset = free;
        }
        slots.push(Reverse((*span.end(), offset)));
        offsets.push((*value, offset));
    }
    offsets
}

impl ReferenceSlots {
    /// Now that Cranelift has laid the frame out.
    pub fn stack_maps(self, code: &CompiledCode) -> StackMaps {
        let (Some(area), Some(frame)) = (self.area, code.buffer.frame_layout()) else { return StackMaps::default() };
        let first = frame.frame_to_fp_offset - frame.stackslots[area].offset;
        let from = |start: u32| (start..self.bytes).step_by(SLOT_BYTES as usize).map(|offset| first - offset).collect();
        let mut safepoints = Vec::new();
        for (return_offset, frame_bytes, map) in code.buffer.user_stack_maps() {
            let slots = map.entries().map(|(_, above_sp)| frame_bytes - above_sp).collect();
            safepoints.push(Safepoint { return_offset: *return_offset, slots });
        }
        StackMaps { slots: from(0), always: from(self.always_from), safepoints }
    }
}
