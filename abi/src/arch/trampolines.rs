//! The only ways between Rust and guest code. Their instructions, with pictures of their frames, are in `x86_64.s` and
//! `aarch64.s`.
#![expect(unsafe_code)]

use super::frames::Preserved;
use super::host;
use crate::{Cell, Ctx, REGISTER_ARGS, Record, RecordKind, Span, Stop, Trap, offset};
use std::mem::offset_of;

std::arch::global_asm!(
    host::trampolines!(),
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

unsafe extern "C" {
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
