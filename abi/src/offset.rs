//! Offsets from the context pointer, for machine code and threaded code. `context` has a picture.

use crate::heap::HeapView;
use crate::{Cell, Context, Slot, TableView};
use reprise_bytecode::{GlobalId, TableId, limits};
use std::mem::offset_of;

pub const CONTEXT: i32 = -(size_of::<Context>() as i32);
/// The lowest offset. It leaves room for the most cells and globals that a program may have.
pub const CELLS: i32 = -(48 << 20);

macro_rules! fields {
    ($($name:ident = $field:ident,)*) => {
        $(pub const $name: i32 = CONTEXT + offset_of!(Context, $field) as i32;)*
    };
}

fields! {
    TRANSFER = transfer,
    TABLES = tables,
    NATIVES = natives,
    TAIL_CALL = tail_call,
    STOP = stop,
    HOST_STACK = host_stack,
    FAULT_COUNTDOWN = fault_countdown,
    FAULT_ADDRESS = fault_address,
    STRESS = stress,
    OPERATIONS = operations,
    HOOKS = hooks,
    STACK_LIMIT = stack_limit,
    MEMORY_BYTES = memory_bytes,
    EXIT = exit,
    TOP = top,
    HEAP = heap,
}

pub const HEAP_BASE: i32 = HEAP + offset_of!(HeapView, base) as i32;
pub const HEAP_TOP: i32 = HEAP + offset_of!(HeapView, top) as i32;
pub const HEAP_LIMIT: i32 = HEAP + offset_of!(HeapView, limit) as i32;
pub const NO_HEADER: i32 = HEAP + offset_of!(HeapView, no_header) as i32;

#[inline]
pub const fn cell(slot: Slot) -> i32 {
    CELLS + slot.0 as i32 * size_of::<Cell>() as i32
}

/// The counters that single bodies may have. They lie between the most cells and the most globals.
pub const BODY_COUNTERS: std::ops::Range<i32> = body_counter(0)..body_counter(u16::MAX) + 8;

#[inline]
pub const fn body_counter(number: u16) -> i32 {
    CELLS + (31 << 20) + 8 * number as i32
}

/// Each has two words, which a vector needs.
#[inline]
pub const fn global(global: GlobalId) -> i32 {
    CONTEXT - 16 * (global.0 as i32 + 1)
}

#[inline]
pub const fn table(table: TableId) -> i32 {
    TABLES + table.0 as i32 * size_of::<TableView>() as i32
}

#[inline]
pub const fn transfer(index: usize) -> i32 {
    TRANSFER + 8 * index as i32
}

const _: () = {
    let end_of_cells = cell(Slot(Slot::NULL.0 + limits::METHODS as u32 + 1));
    let lowest_global = global(GlobalId(limits::GLOBALS as u32));
    assert!(end_of_cells <= BODY_COUNTERS.start && BODY_COUNTERS.end <= lowest_global);
};
