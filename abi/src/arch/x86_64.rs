//! The only ways between Rust and guest code. Their instructions, with pictures of their frames, are in `x86_64.s`.
#![expect(unsafe_code)]

use crate::{Cell, Ctx, REGISTER_ARGS, Record, RecordKind, Registers, Slot, Span, Stop, Trap, offset};
use serde::{Deserialize, Serialize};
use std::mem::offset_of;
use zerocopy::{FromBytes, IntoBytes};

std::arch::global_asm!(
    include_str!("x86_64.s"),
    top = const offset::TOP,
    stack_limit = const offset::STACK_LIMIT,
    host_stack = const offset::HOST_STACK,
    natives = const offset::NATIVES,
    stop_trap = const offset::STOP + offset_of!(Stop, trap) as i32,
    stop_sp = const offset::STOP + offset_of!(Stop, at.sp) as i32,
    stop_fp = const offset::STOP + offset_of!(Stop, at.fp) as i32,
    tail_call = const offset::TAIL_CALL,
    transfer = const offset::TRANSFER,
    cell_size = const size_of::<Cell>(),
    cell_native = const offset::CELLS + offset_of!(Cell, native) as i32,
    entry_kind = const RecordKind::Entry as u32,
    exit_kind = const RecordKind::Exit as u32,
    deoptimised_kind = const RecordKind::Deoptimised as u32,
    exhausted = const Trap::StackExhausted as u32,
);

/// How an [`enter`] ended.
#[repr(C)]
pub struct Entered {
    pub result: u64,
    abandoned: u64,
}

impl Entered {
    /// Whether it ended by [`abandon`], and so has no result.
    #[inline(always)]
    pub fn was_abandoned(&self) -> bool {
        self.abandoned != 0
    }
}

unsafe extern "sysv64" {
    /// Switches to the stack that ends at `stack` and calls `entry`. Returns its result, or garbage after a trap.
    #[link_name = "reprise_run"]
    pub fn run(ctx: Ctx, args: *const [u64; REGISTER_ARGS], entry: u64, stack: u64) -> u64;

    /// Calls `entry` under a record of the given kind.
    #[link_name = "reprise_enter"]
    pub fn enter(ctx: Ctx, args: *const [u64; REGISTER_ARGS], entry: u64, kind: RecordKind) -> Entered;

    /// Returns from the [`enter`] that pushed `entry`, dropping every frame since.
    #[link_name = "reprise_abandon"]
    pub fn abandon(entry: *const Record) -> !;

    /// Goes on at `pad` in the compiled frame that the context's `stop.at` describes, dropping every frame since.
    /// That frame runs under `entry`.
    #[link_name = "reprise_land"]
    pub fn land(ctx: Ctx, entry: *const Record, pad: u64, preserved: &Preserved) -> !;

    /// Returns from [`run`].
    #[link_name = "reprise_unwind"]
    pub fn unwind(ctx: Ctx) -> !;

    fn reprise_enter_end();
    fn reprise_exit();
    fn reprise_exit_returned();
    fn reprise_exit_end();
    fn reprise_exit_by_jump();
    fn reprise_exit_by_jump_end();
    fn reprise_land_end();
}

fn between(start: *const (), end: *const ()) -> Span {
    Span { start: start as u64, len: end as u64 - start as u64 }
}

pub fn enter_code() -> Span {
    between(enter as *const (), reprise_enter_end as *const ())
}

pub fn exit_code() -> Span {
    between(reprise_exit as *const (), reprise_exit_end as *const ())
}

pub fn exit_returned() -> u64 {
    reprise_exit_returned as *const () as u64
}

/// The two instructions with which `exit` ends in a tail call: it drops its frame, and jumps.
pub fn exit_by_jump_code() -> Span {
    between(reprise_exit_by_jump as *const (), reprise_exit_by_jump_end as *const ())
}

pub fn land_code() -> Span {
    between(land as *const (), reprise_land_end as *const ())
}

/// No kernel for this CPU has smaller pages. The real size is known only at run time.
pub const SMALLEST_PAGE: usize = 4096;
pub const HUGE_PAGE: usize = 2 << 20;

/// What the frame pointer of a body or a trampoline points at, between its prologue and its epilogue.
#[derive(Clone, Copy, FromBytes, IntoBytes)]
#[repr(C)]
pub struct FrameLink {
    pub caller_fp: u64,
    pub return_address: u64,
}

/// `enter` pushes the preserved registers, the context and then its record.
pub const ENTRY_RECORD_BELOW_FP: u64 = (size_of::<Preserved>() + size_of::<Ctx>()) as u64 + Record::SIZE;
/// `exit` pushes its record first.
pub const EXIT_RECORD_BELOW_FP: u64 = Record::SIZE;

/// The link in the frame of the `exit` that has pushed this record.
pub fn link_of_exit(record: *const Record) -> *mut FrameLink {
    record.wrapping_byte_add(EXIT_RECORD_BELOW_FP as usize) as *mut FrameLink
}

/// The registers that a call preserves beside the stack and frame pointers, by their numbers: rbx, and r12 to r15.
pub const PRESERVED_REGISTERS: [u8; 5] = [3, 12, 13, 14, 15];

/// A value for each of [`PRESERVED_REGISTERS`].
pub type Preserved = [u64; PRESERVED_REGISTERS.len()];

/// Where a body keeps its caller's values of the registers that it must preserve.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SavedRegisters {
    /// For each of [`PRESERVED_REGISTERS`], in bytes. Zero if the body leaves that register alone.
    pub below_fp: [u8; PRESERVED_REGISTERS.len()],
}

impl SavedRegisters {
    /// Whether each place is a word of the area that a prologue uses for them.
    pub fn are_in_range(&self) -> bool {
        let area = size_of::<Preserved>().next_multiple_of(16);
        self.below_fp.iter().all(|&distance| distance.is_multiple_of(8) && usize::from(distance) <= area)
    }
}

/// The registers with which a native frame would go on, if the call that it is in returned.
#[derive(Clone, Copy)]
pub struct Suspended {
    pub at: Registers,
    pub preserved: Preserved,
}

impl Suspended {
    /// The frame that has called `exit`.
    ///
    /// # Safety
    /// `record` is that call's exit record, and a native is running under it.
    pub unsafe fn caller_of_exit(record: *const Record) -> Suspended {
        // SAFETY: `exit` pushes the frame pointer, its record, and then the registers.
        unsafe {
            Suspended {
                at: return_from(link_of_exit(record) as u64),
                preserved: record.cast::<Preserved>().sub(1).read(),
            }
        }
    }

    /// The frame that has called this one.
    ///
    /// # Safety
    /// This is a frame of the body that `saved` describes, and is still on the stack.
    pub unsafe fn caller(&self, saved: SavedRegisters) -> Suspended {
        let mut preserved = self.preserved;
        for (value, distance) in preserved.iter_mut().zip(saved.below_fp) {
            if distance != 0 {
                // SAFETY: by this function's contract.
                *value = unsafe { ((self.at.fp - u64::from(distance)) as *const u64).read() };
            }
        }
        // SAFETY: likewise.
        Suspended { at: unsafe { return_from(self.at.fp) }, preserved }
    }
}

/// # Safety
/// `fp` is the frame pointer of a complete frame of a body or a trampoline.
unsafe fn return_from(fp: u64) -> Registers {
    // SAFETY: by this function's contract.
    let link = unsafe { (fp as *const FrameLink).read() };
    Registers { pc: link.return_address, sp: fp + size_of::<FrameLink>() as u64, fp: link.caller_fp }
}

/// The entry of a cell that has no body: `mov eax, slot; jmp [rdi + EXIT]`. It has no frame.
pub fn thunk(slot: Slot) -> [u8; 8] {
    const _: () = assert!(offset::EXIT >= i8::MIN as i32);
    const MOV_EAX: u8 = 0xb8;
    const JMP_VIA_RDI: [u8; 2] = [0xff, 0x67];
    let [a, b, c, d] = slot.0.to_le_bytes();
    [MOV_EAX, a, b, c, d, JMP_VIA_RDI[0], JMP_VIA_RDI[1], offset::EXIT as u8]
}

#[inline(always)]
pub fn stack_pointer() -> u64 {
    let pointer;
    // SAFETY: it only reads a register.
    unsafe { std::arch::asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

/// `stack_pointer() < floor`, in two instructions.
#[inline(always)]
pub fn stack_is_below(floor: u64) -> bool {
    // SAFETY: it only compares registers.
    unsafe { std::arch::asm!("cmp rsp, {}", "jb {}", in(reg) floor, label { return true }, options(nomem, nostack)) };
    false
}
