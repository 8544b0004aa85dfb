//! The address space of one VM. All of it is reserved at once, and only pages that are touched cost memory.
//!
//! ```text
//!   data     | cells -> bodies' counters <- globals | Context | the program's memory -> ... inaccessible up to 8 GiB |
//!                                                             ^ Ctx
//!
//!   stacks   | guard | for host functions | <- native stack | value stack -> | slack |
//! ```
//!
//! Compiled code and Rust run on the native stack, and interpreted frames lie on the value stack.
#![expect(unsafe_code)]

use crate::mappings;
use nix::sys::mman::{MapFlags, MmapAdvise, ProtFlags, madvise, mmap_anonymous, munmap};
use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};
use region::Protection;
use reprise_abi::{Cell, Ctx, FIXED_CONTEXT, Slot, Span, TRANSFER_SLOTS, arch, offset};
use reprise_bytecode::{Declarations, GlobalId, MethodId};
use std::num::NonZero;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;
use std::{fmt, io};

/// An address and an offset of 32 bits each, and the widest access.
const MEMORY_REACH: u64 = (8 << 30) + (64 << 10);
const HUGE_PAGE: u64 = arch::HUGE_PAGE as u64;
const BELOW_CTX: u64 = offset::CELLS.unsigned_abs() as u64;
const ANYWHERE: u64 = 0;
const GUARD_BYTES: u64 = arch::LARGEST_PAGE as u64;
/// The native stack that host functions and the runtime can count on, however deep the program is.
const HOST_STACK_BYTES: u64 = 512 << 10;
/// A caller writes the arguments of the next frame before that frame is checked against the limit.
const VALUE_SLACK: u64 = 16 * TRANSFER_SLOTS as u64;
/// The outer part of each stack, which is all that most programs use. Only this goes into a core file, which would
/// otherwise be padded with all the rest, and only this keeps its memory after a runaway recursion.
const USUAL_STACK_BYTES: u64 = 16 << 20;

pub struct Space {
    data: Reservation,
    stacks: Reservation,
    cells: u32,
    pub memory: Span,
    pub guard: Span,
    pub stack: Span,
    pub values: Span,
}

/// A program without a memory has no load or store, so it needs no room for them to reach.
fn memory_reach(declarations: &Declarations) -> u64 {
    if declarations.memory.is_some() { MEMORY_REACH } else { 0 }
}

fn data_bytes(declarations: &Declarations) -> u64 {
    BELOW_CTX + HUGE_PAGE + memory_reach(declarations)
}

fn stacks_bytes(stack_bytes: u64) -> u64 {
    GUARD_BYTES + HOST_STACK_BYTES + 2 * stack_bytes + VALUE_SLACK
}

impl Space {
    /// How many of the kernel's mappings one may come to have, with room to spare.
    pub const MAPPINGS: usize = 24;

    /// Each of the two stacks gets `stack_bytes`. A fixed context takes the addresses that `MAP_32BIT` would give.
    pub fn new(declarations: &Declarations, stack_bytes: u64, wants_fixed_context: bool) -> io::Result<Space> {
        let wish = if wants_fixed_context { FIXED_CONTEXT - BELOW_CTX } else { ANYWHERE };
        let data = Reservation::new(wish, data_bytes(declarations))?;
        let ctx = (data.span.start + BELOW_CTX).next_multiple_of(HUGE_PAGE);
        let memory = Span { start: ctx, len: memory_reach(declarations) };
        let between =
            |from: i32, to: i32| Span { start: ctx.wrapping_add_signed(from.into()), len: (to - from) as u64 };
        let end_of_cells = Slot::from(MethodId::new(declarations.methods.len()));
        let end_of_globals = GlobalId::new(declarations.globals.len());
        for part in [between(offset::CELLS, offset::cell(end_of_cells)), between(offset::global(end_of_globals), 0)] {
            advise(part, MmapAdvise::MADV_DODUMP);
            data.open(part)?;
        }
        data.open(between(offset::BODY_COUNTERS.start, offset::BODY_COUNTERS.end))?;
        advise(memory, MmapAdvise::MADV_NOHUGEPAGE);

        let stack_bytes = stack_bytes.next_multiple_of(GUARD_BYTES);
        let stacks = Reservation::new(ANYWHERE, stacks_bytes(stack_bytes))?;
        let guard = Span { start: stacks.span.start, len: GUARD_BYTES };
        let stack = Span { start: guard.end(), len: HOST_STACK_BYTES + stack_bytes };
        let values = Span { start: stack.end(), len: stack_bytes + VALUE_SLACK };
        stacks.open(Span { start: stack.start, len: stack.len + values.len })?;

        let space = Space { data, stacks, cells: end_of_cells.0, memory, guard, stack, values };
        advise(space.usual_stacks(), MmapAdvise::MADV_DODUMP);
        // SAFETY: the context was opened above, and nothing else has it yet.
        let context = unsafe { &mut *space.ctx().context() };
        context.stack_limit = stack.start + HOST_STACK_BYTES;
        context.value_limit = values.end() - VALUE_SLACK;
        context.exit = arch::exit_code().start;
        Ok(space)
    }

    /// The slot of each cell that the program has.
    pub fn slots(declarations: &Declarations) -> impl Iterator<Item = Slot> + use<> {
        let end = Slot::from(MethodId::new(declarations.methods.len()));
        (0..end.0).map(Slot)
    }

    pub fn ctx(&self) -> Ctx {
        Ctx(self.memory.start as *mut u8)
    }

    /// Not if it was not wanted, or if another VM or anything else in the process has taken that place.
    pub fn has_fixed_context(&self) -> bool {
        self.memory.start == FIXED_CONTEXT
    }

    pub fn cell(&self, slot: Slot) -> &Cell {
        assert!(slot.0 < self.cells);
        // SAFETY: the cell is open. Its plain fields are written only before any other thread or code runs.
        unsafe { &*self.ctx().cell(slot) }
    }

    /// Makes these bytes of the program's memory accessible.
    pub fn open_memory(&self, from: u64, to: u64) -> io::Result<()> {
        self.data.open(Span { start: self.memory.start + from, len: to - from })
    }

    pub fn set_hooks(&self, attached: bool) {
        // SAFETY: the context is open, and the field is atomic.
        unsafe { (*self.ctx().context()).hooks.store(attached.into(), Relaxed) };
    }

    /// The two stacks grow away from each other, so their outer parts are one span.
    fn usual_stacks(&self) -> Span {
        let start = self.stack.end() - self.stack.len.min(USUAL_STACK_BYTES);
        let end = self.values.start + self.values.len.min(USUAL_STACK_BYTES);
        Span { start, len: end - start }
    }

    /// Gives back the memory that a very deep recursion has touched.
    ///
    /// # Safety
    /// No frame on either stack is still needed.
    pub unsafe fn shrink_stacks(&self) {
        let usual = self.usual_stacks();
        let below = Span { start: self.stack.start, len: usual.start - self.stack.start };
        let above = Span { start: usual.end(), len: self.stacks.span.end() - usual.end() };
        for part in [below, above] {
            if let Some(start) = NonNull::new(part.start as *mut _) {
                // SAFETY: the pages are ours, and by this function's contract their contents may go.
                let _ = unsafe { madvise(start, part.len as usize, MmapAdvise::MADV_DONTNEED) };
            }
        }
    }
}

/// Address space that is inaccessible until parts of it are opened, and is left out of core files.
struct Reservation {
    span: Span,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if let Some(start) = NonNull::new(self.span.start as *mut _) {
            // SAFETY: the mapping is ours, and it lends out no reference that outlives it.
            let _ = unsafe { munmap(start, self.span.len as usize) };
        }
    }
}

impl Reservation {
    /// It starts at `wish` if all of it is free there, and otherwise where the kernel likes.
    fn new(wish: u64, bytes: u64) -> io::Result<Reservation> {
        let wish = NonZero::new(wish as usize);
        let length = NonZero::new(bytes as usize).expect("each reservation has a part of fixed size");
        // SAFETY: without `MAP_FIXED`, a new mapping takes the place of no other.
        let start = unsafe { mmap_anonymous(wish, length, ProtFlags::PROT_NONE, MapFlags::MAP_PRIVATE) }?;
        let span = Span { start: start.as_ptr() as u64, len: bytes };
        advise(span, MmapAdvise::MADV_DONTDUMP);
        Ok(Reservation { span })
    }

    fn open(&self, part: Span) -> io::Result<()> {
        assert!(self.span.start <= part.start && part.end() <= self.span.end());
        if part.len == 0 {
            return Ok(());
        }
        // SAFETY: the pages are ours, and allowing more breaks no reference into them.
        let opened = unsafe { region::protect(part.start as *const u8, part.len as usize, Protection::READ_WRITE) };
        opened.map_err(io::Error::other)
    }
}

/// Advises on the whole pages around `part`, about cores or huge pages. Advice that the kernel does not take costs
/// speed or a larger core, and nothing else.
pub fn advise(part: Span, advice: MmapAdvise) {
    use MmapAdvise::{MADV_DODUMP, MADV_DONTDUMP, MADV_HUGEPAGE, MADV_NOHUGEPAGE};
    assert!(matches!(advice, MADV_DODUMP | MADV_DONTDUMP | MADV_HUGEPAGE | MADV_NOHUGEPAGE));
    let page = region::page::size() as u64;
    let start = part.start / page * page;
    let len = part.end().next_multiple_of(page) - start;
    if let Some(start) = NonNull::new(start as *mut _) {
        // SAFETY: none of this advice changes what the pages hold.
        let _ = unsafe { madvise(start, len as usize, advice) };
    }
}

/// The kernel has refused a VM its address space.
#[derive(Debug, thiserror::Error)]
pub struct NoRoom {
    data: u64,
    heap: u64,
    stacks: u64,
    code_cache: u64,
    cause: io::Error,
}

impl NoRoom {
    pub fn new(declarations: &Declarations, stack_bytes: u64, code_cache: u64, cause: io::Error) -> NoRoom {
        let heap = if declarations.classes.is_empty() { 0 } else { reprise_heap::RESERVED_BYTES as u64 };
        NoRoom { data: data_bytes(declarations), heap, stacks: stacks_bytes(stack_bytes), code_cache, cause }
    }
}

impl fmt::Display for NoRoom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// For the executable, its heap, its threads and the dump agent.
        const REST_OF_PROCESS: u64 = 1 << 30;
        if let Err(too_many) = mappings::check_room(Space::MAPPINGS) {
            return too_many.fmt(f);
        }
        let total = self.data + self.heap + self.stacks + self.code_cache;
        let [total_mib, data, stacks, code_cache] =
            [total, self.data, self.stacks, self.code_cache].map(|bytes| bytes >> 20);
        write!(f, "cannot reserve the VM's address space of {total_mib} MiB ")?;
        write!(f, "({data} for the program's data, ")?;
        if self.heap > 0 {
            write!(f, "{} for its objects, ", self.heap >> 20)?;
        }
        write!(f, "{stacks} for `-O stack`, {code_cache} for `-O code-cache`): ")?;
        match getrlimit(Resource::RLIMIT_AS) {
            Ok((limit, _)) if limit != RLIM_INFINITY => {
                let enough = (total + REST_OF_PROCESS).next_multiple_of(1 << 20);
                write!(f, "`ulimit -v` is {}, and `ulimit -v {}` would do", limit >> 10, enough >> 10)
            }
            _ => write!(f, "{}", self.cause),
        }
    }
}
