//! With `verify-heap`, makes a reference that a stack map has left out say where that happened.
//!
//! A stale reference surfaces later and elsewhere, and looks like any other. So after each collection, a slot that its
//! map leaves out gets a *poison*: a reference to a place where no object ever lies, and that stands for this body,
//! safepoint and slot alone.
//!
//! ```text
//!                in the map?   before      after
//!     slot 12    yes           an object   its new place
//!     slot 16    no            an object   poison 7       if it is dead, as the map says, nobody reads it
//!     slot 20    no            poison 3    poison 3       it has been lost already
//! ```
//!
//! If the slot was live after all, the poison goes wherever the reference would have gone. The next access through it
//! faults, or the verifier meets it, and either way its number names the map.
#![expect(unsafe_op_in_unsafe_fn)]

use super::frames::{CompiledFrame, GuestFrame, GuestFrames};
use crate::engine::Engine;
use reprise_abi::heap::is_object;
use reprise_heap::NEVER_USED;
use std::collections::HashMap;

#[derive(Default)]
pub struct Poisons {
    made: HashMap<MapSlot, Option<u32>>,
    /// By address on the stack: the last poison that was written there, and the number of the body that it is about.
    written: HashMap<*mut u32, (u32, usize)>,
}

#[derive(PartialEq, Eq, Hash)]
struct MapSlot {
    body: usize,
    return_offset: u32,
    slot: u32,
}

impl Poisons {
    /// # Safety
    /// As for [`GuestFrames`], and each frame is at a safepoint.
    pub unsafe fn spread(&mut self, engine: &Engine) {
        let mut frames = GuestFrames::new(&engine.catalog, engine.space.ctx());
        let mut mapped = Vec::new();
        while let Some(frame) = frames.next() {
            let GuestFrame::Compiled(frame) = frame else { continue };
            let maps = &frame.installed.body.stack_maps;
            mapped.clear();
            mapped.extend(maps.at(frame.return_offset()));
            mapped.sort_unstable();
            for &slot in &maps.slots {
                if mapped.binary_search(&slot).is_err() {
                    self.poison(engine, frame, slot);
                }
            }
        }
    }

    /// Null and an `i31` stay as they are, since they need no collector.
    unsafe fn poison(&mut self, engine: &Engine, frame: CompiledFrame, slot: u32) {
        let address = frame.address_of(slot);
        if !is_object(*address) || NEVER_USED.contains(&*address) {
            return;
        }
        let key = MapSlot { body: frame.number, return_offset: frame.return_offset(), slot };
        let made = self.made.entry(key).or_insert_with(|| engine.catalog.evidence.new_poison(frame.point(slot)));
        if let Some(poison) = *made {
            *address = poison;
            self.written.insert(address, (poison, frame.number));
        }
    }

    /// Whether the slot holds a poison only because another body's frame once lay here. Then nothing was lost: this
    /// frame's map names a slot that its code has not written.
    pub fn is_left_over(&self, reference: u32, frame: CompiledFrame, slot: u32) -> bool {
        let written = self.written.get(&frame.address_of(slot));
        written.is_some_and(|&(poison, body)| poison == reference && body != frame.number)
    }
}
