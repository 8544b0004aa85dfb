//! The address space of one VM: the context with the program's memory above it, and the two stacks.
#![expect(unsafe_code)]

use nix::sys::mman::{MmapAdvise, madvise};
use region::Protection;
use reprise_abi::{Cell, Ctx, Slot, Span, TRANSFER_SLOTS, offset};
use reprise_bytecode::{Declarations, GlobalId, MethodId};
use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;

/// An address and an offset of 32 bits each, and the widest access.
const MEMORY_REACH: u64 = (8 << 30) + (64 << 10);
const HUGE_PAGE: u64 = 2 << 20;
const GUARD_BYTES: u64 = 64 << 10;
/// The native stack that host functions and the runtime can count on, however deep the program is.
const HOST_STACK_BYTES: u64 = 512 << 10;
/// A caller writes the arguments of the next frame before that frame is checked against the limit.
const VALUE_SLACK: u64 = 16 * TRANSFER_SLOTS as u64;

/// Address space that is inaccessible, and left out of core files, until parts of it are opened.
pub struct Reservation {
    _mapping: region::Allocation,
    pub span: Span,
}

// SAFETY: it only owns a mapping, and lends out no reference into it.
unsafe impl Send for Reservation {}
// SAFETY: as above.
unsafe impl Sync for Reservation {}

impl Reservation {
    pub fn new(bytes: u64) -> region::Result<Reservation> {
        let mapping = region::alloc(bytes as usize, Protection::NONE)?;
        let span = Span { start: mapping.as_ptr::<u8>() as u64, len: mapping.len() as u64 };
        let reservation = Reservation { _mapping: mapping, span };
        reservation.advise(span, MmapAdvise::MADV_DONTDUMP);
        Ok(reservation)
    }

    /// The whole pages around `part`.
    fn pages(&self, part: Span) -> Span {
        assert!(self.span.start <= part.start && part.end() <= self.span.end());
        let page = region::page::size() as u64;
        let start = part.start / page * page;
        Span { start, len: part.end().next_multiple_of(page) - start }
    }

    /// Advice that the kernel does not take costs speed or a larger core, and nothing else.
    pub fn advise(&self, part: Span, advice: MmapAdvise) {
        let Span { start, len } = self.pages(part);
        // SAFETY: the pages are ours, and no advice that we give changes their contents.
        let _ = NonNull::new(start as *mut _).map(|start| unsafe { madvise(start, len as usize, advice) });
    }

    pub fn protect(&self, part: Span, protection: Protection) -> region::Result<()> {
        let Span { start, len } = self.pages(part);
        // SAFETY: the pages are ours, and Rust holds no reference into them that the change could break.
        if len == 0 { Ok(()) } else { unsafe { region::protect(start as *const u8, len as usize, protection) } }
    }

    fn open(&self, part: Span) -> region::Result<()> {
        self.advise(part, MmapAdvise::MADV_DODUMP);
        self.protect(part, Protection::READ_WRITE)
    }
}

pub struct Space {
    data: Reservation,
    _stacks: Reservation,
    cells: u32,
    pub memory: Span,
    pub guard: Span,
    pub stack: Span,
    pub values: Span,
}

impl Space {
    pub fn new(declarations: &Declarations, stack_bytes: u64) -> region::Result<Space> {
        let below = u64::from(offset::CELLS.unsigned_abs());
        let data = Reservation::new(below + HUGE_PAGE + MEMORY_REACH)?;
        let memory = Span { start: (data.span.start + below).next_multiple_of(HUGE_PAGE), len: MEMORY_REACH };
        let between =
            |from: i32, to: i32| Span { start: memory.start.wrapping_add_signed(from.into()), len: (to - from) as u64 };
        let cells = Slot::from(MethodId::new(declarations.methods.len()));
        data.open(between(offset::CELLS, offset::cell(cells)))?;
        data.open(between(offset::global(GlobalId::new(declarations.globals.len())), 0))?;
        data.advise(memory, MmapAdvise::MADV_HUGEPAGE);

        let stack_bytes = stack_bytes.next_multiple_of(GUARD_BYTES);
        let stacks = Reservation::new(GUARD_BYTES + HOST_STACK_BYTES + 2 * stack_bytes + VALUE_SLACK)?;
        let guard = Span { start: stacks.span.start, len: GUARD_BYTES };
        let stack = Span { start: guard.end(), len: HOST_STACK_BYTES + stack_bytes };
        let values = Span { start: stack.end(), len: stack_bytes + VALUE_SLACK };
        stacks.open(Span { start: stack.start, len: stack.len + values.len })?;

        let space = Space { data, _stacks: stacks, cells: cells.0, memory, guard, stack, values };
        // SAFETY: the context was opened above, and nothing else has it yet.
        let context = unsafe { &mut *space.ctx().context() };
        (context.stack_limit, context.value_limit) = (stack.start + HOST_STACK_BYTES, values.end() - VALUE_SLACK);
        context.exit = reprise_abi::x86_64::exit_code().start;
        Ok(space)
    }

    pub fn ctx(&self) -> Ctx {
        Ctx(self.memory.start as *mut u8)
    }

    pub fn slots(&self) -> impl Iterator<Item = Slot> + use<> {
        (0..self.cells).map(Slot)
    }

    pub fn cell(&self, slot: Slot) -> &Cell {
        assert!(slot.0 < self.cells);
        // SAFETY: the cell is open. Its plain fields are written only before any other thread or code runs.
        unsafe { &*self.ctx().cell(slot) }
    }

    pub fn open_memory(&self, from: u64, to: u64) -> region::Result<()> {
        self.data.protect(Span { start: self.memory.start + from, len: to - from }, Protection::READ_WRITE)
    }

    pub fn set_hooks(&self, attached: bool) {
        // SAFETY: the context is open, and the field is atomic.
        unsafe { (*self.ctx().context()).hooks.store(attached.into(), Relaxed) };
    }
}
