//! Keeps references where the collector can find them.
//!
//! A reference that is live across a safepoint has a slot in the frame, and the safepoint's stack map names that slot.
//! There are two ways to get it there and back:
//!
//! ```text
//!   across a call: it lives in its slot        only across allocations: it stays in a register
//!
//!     a = ...                                    a = ...
//!     store a, slot                              if the nursery is full:      this is rare, and out of line
//!     call f          map: slot                      store a, slot
//!     a = load slot                                  call allocate            map: slot
//!     use a                                          a = load slot
//!                                                use a
//! ```
//!
//! Cranelift's front end could do the first by itself, but would do it for allocations too.

use super::Lowering;
use super::homes::{Home, ReferenceSlots, SLOT_BYTES};
use cranelift_codegen::ir::{self as clif, InstBuilder, UserStackMapEntry, types};
use reprise_bytecode::Reg;
use reprise_ir::{Inst, Value};

impl Lowering<'_> {
    /// For the start of the body. A slot that is always a root must never hold garbage.
    pub(super) fn clear_reference_slots(&mut self) {
        let ReferenceSlots { bytes, always_from, .. } = self.references.slots;
        for offset in (always_from..bytes).step_by(SLOT_BYTES as usize) {
            let null = self.int32(0);
            self.store_reference(offset, null);
        }
    }

    /// One of our values has just been made.
    pub(super) fn define(&mut self, ours: Value, theirs: clif::Value) {
        self.values[ours] = Some(theirs);
        match self.references.homes.get(&ours) {
            Some(&Home { variable: Some(variable), .. }) => self.builder.def_var(variable, theirs),
            Some(&Home { offset, .. }) => self.store_reference(offset, theirs),
            None => {}
        }
    }

    /// What it is now, if the collector may have changed it since it was made.
    pub(super) fn up_to_date(&mut self, value: Value) -> Option<clif::Value> {
        Some(match *self.references.homes.get(&value)? {
            Home { variable: Some(variable), .. } => self.builder.use_var(variable),
            Home { offset, .. } => self.load_reference(offset),
        })
    }

    pub(super) fn before_safepoint(&mut self, safepoint: Inst) {
        for Home { offset, variable } in self.references.live_across(safepoint) {
            if let Some(variable) = variable {
                let value = self.builder.use_var(variable);
                self.store_reference(offset, value);
            }
        }
    }

    pub(super) fn add_stack_map(&mut self, safepoint: Inst, call: clif::Inst) {
        for Home { offset, .. } in self.references.live_across(safepoint) {
            let slot = self.references.slots.area.expect("a live reference has a slot");
            self.builder.func.dfg.append_user_stack_map_entry(call, UserStackMapEntry { ty: types::I32, slot, offset });
        }
    }

    pub(super) fn after_safepoint(&mut self, safepoint: Inst) {
        for Home { offset, variable } in self.references.live_across(safepoint) {
            if let Some(variable) = variable {
                let value = self.load_reference(offset);
                self.builder.def_var(variable, value);
            }
        }
    }

    /// Of a register of a frugal body, if it is traced.
    pub(super) fn reference_slot(&mut self, reg: Reg) -> Option<clif::Value> {
        let &offset = self.references.registers.get(&reg)?;
        Some(self.address_of_reference(offset))
    }

    fn load_reference(&mut self, offset: u32) -> clif::Value {
        let address = self.address_of_reference(offset);
        self.builder.ins().load(types::I32, self.regions.roots, address, 0)
    }

    fn store_reference(&mut self, offset: u32, value: clif::Value) {
        let address = self.address_of_reference(offset);
        self.builder.ins().store(self.regions.roots, value, address, 0);
    }

    fn address_of_reference(&mut self, offset: u32) -> clif::Value {
        let area = self.references.slots.area.expect("a live reference has a slot");
        self.builder.ins().stack_addr(types::I64, area, offset as i32)
    }
}
