//! Follows the chain of records, and between two records the frame pointers of compiled code.
//!
//! Here `main` is interpreted and has called the compiled `f`, which has called the compiled `g`, which is in the host
//! function `print`. The walk goes from the bottom of the picture to its top:
//!
//! ```text
//!           the native stack, growing down                     the value stack
//!
//!         | `enter`    Entry record   | <--.  the runtime's call of `main`; the chain ends here
//!         | `exit`     Exit record    | ---' <-------------.
//!         | the interpreter (Rust)    |                    |
//!    .--> | `enter`    saved fp       |               | Interpreted record: main |
//!    |    |            Entry record   | <--. -------> | bci, registers           |
//!    '--- | f          saved fp       | <--|---.
//!         |            spills         |    |   |
//!    .--> | g          saved fp       | ---|---'
//!    |    |            spills         |    |
//!    '--- | `exit`     saved fp       |    |
//!  top -> |            Exit record    | ---'
//!         | print (Rust)              |
//! ```
//!
//! Rust frames are never looked at: a record leads past them. With each saved fp lies a return address, which gives
//! the body, the place in it, and the methods that are inlined there. If an entry record is on top, the thread is in
//! compiled code, and the walk starts from its registers instead of from an exit record.
//!
//! A method that changes tier is on both stacks for a while, and is shown once:
//!
//! ```text
//!   on-stack replacement                        deoptimisation
//!
//!   Interpreted: f    not shown                 f, hot                     not shown
//!   OsrEntry                                    Exit to the deoptimiser    not shown
//!   f, an OSR body    shown                     Interpreted: f             shown
//!                                               Interpreted: g, inlined    shown
//! ```

use super::frame::{FrameKind, InBody, Problem, VirtualFrame};
use crate::arch::FrameShape;
use crate::identity::{Guest, Identity};
use crate::memory::{Found, Live, Memory, Unreadable};
use reprise_abi::arch::{EXIT_RECORD_BELOW_FP, FrameLink};
use reprise_abi::{
    BodyRecord, FramePosition, Helper, Image, InterpretedFrame, Level, MethodRecord, Position, Record, RecordKind,
    Registers, Scope, Site, Slot, Stop,
};
use reprise_bytecode::MethodId;
use zerocopy::{FromBytes, IntoBytes};

/// Visits the frames of a thread whose registers are `at`, innermost first.
pub fn walk(memory: &impl Memory, guest: Guest, at: Registers, visit: impl FnMut(VirtualFrame)) -> Result<(), Problem> {
    walk_innermost(usize::MAX, memory, guest, at, visit)
}

/// As [`walk`], in a time that is bounded by the `most` frames that it visits.
pub fn walk_innermost(
    most: usize,
    memory: &impl Memory,
    guest: Guest,
    at: Registers,
    visit: impl FnMut(VirtualFrame),
) -> Result<(), Problem> {
    let image = memory.layout().image(memory.read(guest.image).ok_or(Problem::Unreadable)?);
    let mut walker = Walker {
        memory,
        native: &memory.cpu().frame,
        image,
        visit,
        room: most,
        stack_floor: 0,
        value_ceiling: u64::MAX,
        has_met_body: false,
        has_met_wild_pc: false,
        landing: FramePosition::default(),
    };
    let top: u64 = walker.read(memory.layout().top_of(guest.context))?;
    let stop: Stop = walker.read(memory.layout().stop_of(guest.context))?;
    walker.landing = stop.at;
    let has_trapped = stop.trap != 0;
    walker.follow_chain(top, if has_trapped { stop.at.into() } else { at })?;
    if walker.has_met_wild_pc { Err(Problem::WildPc) } else { Ok(()) }
}

/// Walks the current thread, also from a signal handler. Returns `None` if it runs no guest code.
pub fn walk_current(at: Registers, visit: impl FnMut(VirtualFrame)) -> Option<Result<(), Problem>> {
    let guest = Identity::current().guest()?;
    Some(walk(&Live::HANDLED, guest, at, visit))
}

/// The body whose code holds `pc`.
pub fn body_at(memory: &impl Memory, image: &Image, pc: u64) -> Option<Found<BodyRecord>> {
    let nearest = memory.search(image.bodies, |body: &BodyRecord| body.code.start <= pc).ok()??;
    if nearest.item.code.contains(pc) { Some(nearest) } else { None }
}

/// Whether a record of the kind `inner` can have been pushed on one of the kind `outer`.
fn may_rest_on(inner: RecordKind, outer: RecordKind) -> bool {
    match inner {
        RecordKind::Exit | RecordKind::Deoptimised => outer.is_entry(),
        RecordKind::Interpreted | RecordKind::Entry => !outer.is_entry(),
        RecordKind::OsrEntry => outer == RecordKind::Interpreted,
    }
}

impl From<Unreadable> for Problem {
    fn from(_: Unreadable) -> Problem {
        Problem::Unreadable
    }
}

struct Walker<'a, M, V> {
    memory: &'a M,
    native: &'static FrameShape,
    image: Image,
    visit: V,
    /// How many more frames may be visited.
    room: usize,
    /// All that is still to come on the native stack lies above this.
    stack_floor: u64,
    /// All that is still to come on the value stack lies below this.
    value_ceiling: u64,
    /// Whether there was a body between the last entry record and the record before it.
    has_met_body: bool,
    has_met_wild_pc: bool,
    /// The frame that an exception is on its way to, if the thread is in `land`.
    landing: FramePosition,
}

/// A native frame that has called another.
#[derive(Clone, Copy)]
struct Caller {
    return_address: u64,
    fp: u64,
    shown: Shown,
}

/// How much of a compiled frame is still its own. Deoptimisation takes the rest.
#[derive(Clone, Copy, PartialEq)]
enum Shown {
    All,
    /// The interpreter has run its methods to the end, and it is about to return.
    Outermost,
    /// The interpreter is running its methods.
    Nothing,
}

impl<M: Memory, V: FnMut(VirtualFrame)> Walker<'_, M, V> {
    /// Visits each record from `top` outwards. `at` matters only if the first is an entry.
    fn follow_chain(&mut self, top: u64, at: Registers) -> Result<(), Problem> {
        let mut address = top;
        // The kind of the record that the walk has come from.
        let mut inner: Option<RecordKind> = None;
        // The native frame that made the last exit.
        let mut caller: Option<Caller> = None;
        while address != 0 {
            let record: Record = self.read(address)?;
            let kind = RecordKind::from_repr(record.kind).ok_or(Problem::BadRecord)?;
            if !self.is_further_out(address, kind) || inner.is_some_and(|inner| !may_rest_on(inner, kind)) {
                return Err(Problem::BadRecord);
            }
            let is_top = address == top;
            match kind {
                RecordKind::Interpreted => {
                    let is_replaced = inner == Some(RecordKind::OsrEntry) && self.has_met_body;
                    self.interpreted_frame(address, is_replaced)?;
                }
                RecordKind::Exit | RecordKind::Deoptimised => {
                    let callee = self.memory.layout().slot(record.callee).ok_or(Problem::BadRecord)?;
                    let shown = self.exit_frame(callee, kind, is_top)?;
                    let fp = address.wrapping_add(EXIT_RECORD_BELOW_FP);
                    caller = Some(Caller { shown, ..self.caller_of(fp)? });
                }
                RecordKind::Entry | RecordKind::OsrEntry => {
                    self.has_met_body = false;
                    if is_top {
                        caller = self.innermost_frame(at)?;
                    }
                    if let Some(first) = caller.take() {
                        self.compiled_frames(first, address)?;
                    }
                    self.stack_floor = address;
                }
            }
            inner = Some(kind);
            address = record.previous;
        }
        // Every chain begins with the runtime's call of the first method.
        if inner.is_none_or(|outermost| outermost == RecordKind::Entry) { Ok(()) } else { Err(Problem::BadRecord) }
    }

    /// Whether a record is on the right stack, and beyond all that the walk has seen there.
    fn is_further_out(&self, address: u64, kind: RecordKind) -> bool {
        match kind {
            RecordKind::Interpreted => self.image.values.contains(address) && address < self.value_ceiling,
            RecordKind::Entry | RecordKind::OsrEntry | RecordKind::Exit | RecordKind::Deoptimised => {
                self.image.stack.contains(address) && address > self.stack_floor
            }
        }
    }

    /// Shows an interpreted frame, unless an OSR body has replaced it.
    fn interpreted_frame(&mut self, address: u64, is_replaced: bool) -> Result<(), Problem> {
        self.value_ceiling = address;
        let frame: InterpretedFrame = self.read(address)?;
        let callee = self.slot_of(MethodId(frame.record.callee))?;
        if is_replaced {
            return Ok(());
        }
        self.show(VirtualFrame { kind: FrameKind::Interpreted, callee, bci: Some(frame.bci), code: None })
    }

    /// Shows what an exit record has called, and returns what is left of the frame that called it.
    fn exit_frame(&mut self, callee: Slot, kind: RecordKind, is_top: bool) -> Result<Shown, Problem> {
        if let Some(helper) = callee.helper() {
            if helper == Helper::Deopt && !is_top {
                return Ok(Shown::Nothing);
            }
            // These only carry out a fault on behalf of the frame that calls them.
            let is_hidden = matches!(helper, Helper::InterpFault | Helper::Strike);
            if helper == Helper::Deopt {
                self.show_native(FrameKind::Deopt, callee)?;
            } else if !is_hidden {
                self.show_native(FrameKind::Host, callee)?;
            }
        } else {
            let method = callee.method().ok_or(Problem::BadRecord)?;
            let record: MethodRecord =
                self.memory.item(self.image.methods, method.0.into()).ok_or(Problem::BadRecord)?;
            if record.is_host != 0 {
                self.show_native(FrameKind::Host, callee)?;
            } else if is_top {
                // The method's interpreted frame is not there yet, or not any more.
                self.show_native(FrameKind::Trampoline, callee)?;
            }
        }
        Ok(if kind == RecordKind::Deoptimised { Shown::Outermost } else { Shown::All })
    }

    /// Shows the frame that the registers describe, and returns its caller unless that is Rust.
    fn innermost_frame(&mut self, at: Registers) -> Result<Option<Caller>, Problem> {
        if self.image.stack.contains(at.sp) {
            // What lies below the stack pointer is left over from calls that have returned.
            self.stack_floor = at.sp.saturating_sub(1);
        }
        let caller = if let Some(body) = body_at(self.memory, &self.image, at.pc) {
            self.body_frames(body, at.pc, Shown::All)?;
            self.caller_at(at, body.item.code.start)?
        } else if self.image.enter.contains(at.pc) {
            self.show_native(FrameKind::Trampoline, Slot::NULL)?;
            return Ok(None);
        } else if self.image.thunks.contains(at.pc) {
            self.show_native(FrameKind::Trampoline, Slot::NULL)?;
            // A thunk has no frame, so each of its instructions is like the first of a body.
            self.caller_without_frame(at, 0)?
        } else if self.image.exit.contains(at.pc) {
            self.show_native(FrameKind::Trampoline, Slot::NULL)?;
            self.caller_of_exit(at)?
        } else if self.image.exit_by_jump.contains(at.pc) {
            self.show_native(FrameKind::Trampoline, Slot::NULL)?;
            let has_frame = !self.native.is_past_epilogue_of_exit_by_jump(self.image.exit_by_jump, at.pc);
            if has_frame { self.caller_of(at.fp)? } else { self.caller_without_frame(at, 0)? }
        } else if self.image.land.contains(at.pc) {
            self.show_native(FrameKind::Trampoline, Slot::NULL)?;
            Caller { return_address: self.landing.pc, fp: self.landing.fp, shown: Shown::All }
        } else {
            self.has_met_wild_pc = true;
            self.caller_of_wild_pc(at)?
        };
        Ok(Some(caller))
    }

    /// Follows frame pointers up to the `enter` that pushed the record at `entry`.
    fn compiled_frames(&mut self, mut caller: Caller, entry: u64) -> Result<(), Problem> {
        while !self.image.enter.contains(caller.return_address) {
            let in_call = caller.return_address.wrapping_sub(1);
            let body = body_at(self.memory, &self.image, in_call).ok_or(Problem::BadReturnAddress)?;
            self.body_frames(body, in_call, caller.shown)?;
            if caller.fp >= entry {
                return Err(Problem::BadFramePointer);
            }
            caller = self.caller_of(caller.fp)?;
        }
        // The record is in the frame of that `enter`. Any other frame pointer has skipped frames, or made some up.
        if caller.fp != entry.wrapping_add(self.native.entry_record_below_fp) {
            return Err(Problem::BadFramePointer);
        }
        Ok(())
    }

    /// Shows the methods that are inlined at `pc`, then the body's own.
    fn body_frames(&mut self, body: Found<BodyRecord>, pc: u64, shown: Shown) -> Result<(), Problem> {
        self.has_met_body = true;
        let record = body.item;
        let offset = pc.wrapping_sub(record.code.start) as u32;
        let level = Level::from_repr(record.level).ok_or(Problem::BadTables)?;
        let own_kind = if record.is_osr == 0 { FrameKind::Compiled } else { FrameKind::Osr };
        let position = self.memory.search(record.positions, |position: &Position| position.offset <= offset)?;
        let mut site = position.map_or(Site::FIRST, |position| position.item.site);
        loop {
            let found = self.memory.search(record.scopes, |scope: &Scope| scope.first_site <= site);
            let Ok(Some(Found { index, item: scope })) = found else { return Err(Problem::BadTables) };
            let is_outermost = index == 0;
            if shown == Shown::All || (shown == Shown::Outermost && is_outermost) {
                self.show(VirtualFrame {
                    kind: if is_outermost { own_kind } else { FrameKind::Inlined },
                    callee: self.slot_of(scope.method)?,
                    bci: Some(site.bci_from(scope.first_site)),
                    code: Some(InBody { body: body.index as u32, level, offset, site }),
                })?;
            }
            if is_outermost {
                return Ok(());
            }
            if scope.caller >= scope.first_site {
                return Err(Problem::BadTables);
            }
            site = scope.caller;
        }
    }

    /// The caller of a complete frame.
    fn caller_of(&mut self, fp: u64) -> Result<Caller, Problem> {
        if !self.image.stack.contains(fp)
            || fp <= self.stack_floor
            || !fp.is_multiple_of(align_of::<FrameLink>() as u64)
        {
            return Err(Problem::BadFramePointer);
        }
        self.stack_floor = fp;
        let FrameLink { caller_fp, return_address } = self.read(fp)?;
        Ok(Caller { return_address, fp: caller_fp, shown: Shown::All })
    }

    /// The caller of the code that begins at `start`, whose frame is not complete in its prologue or at its return.
    fn caller_at(&mut self, at: Registers, start: u64) -> Result<Caller, Problem> {
        let offset = at.pc.wrapping_sub(start);
        if offset <= self.native.sets_fp_at || self.is_past_epilogue(at.pc)? {
            self.caller_without_frame(at, offset)
        } else {
            self.caller_of(at.fp)
        }
    }

    fn caller_without_frame(&self, at: Registers, offset: u64) -> Result<Caller, Problem> {
        let return_address = (self.native.return_address_without_frame)(at, offset, &self.reader());
        Ok(Caller { return_address: return_address.ok_or(Problem::Unreadable)?, fp: at.fp, shown: Shown::All })
    }

    /// The caller of `exit`, whose record is not on the chain yet, or not any more.
    fn caller_of_exit(&mut self, at: Registers) -> Result<Caller, Problem> {
        let mut shown = Shown::All;
        if at.pc >= self.image.exit_returned {
            // The record has left the chain but not the frame, and still tells of a finished deoptimisation.
            let dropped_fp = at.sp.wrapping_sub(self.native.popped_by_epilogue);
            let fp = if self.is_past_epilogue(at.pc)? { dropped_fp } else { at.fp };
            let record: Record = self.read(fp.wrapping_sub(EXIT_RECORD_BELOW_FP))?;
            if record.kind == RecordKind::Deoptimised as u32 {
                shown = Shown::Outermost;
            }
        }
        Ok(Caller { shown, ..self.caller_at(at, self.image.exit.start)? })
    }

    /// A wild call has left its return address, as any call does. After a wild jump only the frame pointer is left.
    fn caller_of_wild_pc(&mut self, at: Registers) -> Result<Caller, Problem> {
        if let Ok(caller @ Caller { return_address, .. }) = self.caller_without_frame(at, 0)
            && (self.image.enter.contains(return_address)
                || body_at(self.memory, &self.image, return_address).is_some())
        {
            return Ok(caller);
        }
        self.caller_of(at.fp)
    }

    fn is_past_epilogue(&self, pc: u64) -> Result<bool, Problem> {
        if self.image.exit.contains(pc) {
            return Ok(self.native.is_past_epilogue_of_exit(self.image.exit, pc));
        }
        (self.native.is_past_epilogue)(pc, &self.reader()).ok_or(Problem::Unreadable)
    }

    fn reader(&self) -> impl Fn(u64, &mut [u8]) -> bool {
        |address, into| self.memory.read_bytes(address, into)
    }

    /// Checks a method's number that was read from memory.
    fn slot_of(&self, method: MethodId) -> Result<Slot, Problem> {
        // The image may be damaged too, and a larger number would overflow a slot.
        let methods = self.image.methods.len.min(1 << 31);
        if u64::from(method.0) < methods { Ok(method.into()) } else { Err(Problem::BadRecord) }
    }

    fn read<T: FromBytes + IntoBytes>(&self, address: u64) -> Result<T, Problem> {
        self.memory.read(address).ok_or(Problem::Unreadable)
    }

    fn show(&mut self, frame: VirtualFrame) -> Result<(), Problem> {
        if self.room == 0 {
            return Err(Problem::TooDeep);
        }
        self.room -= 1;
        (self.visit)(frame);
        Ok(())
    }

    /// Shows a frame that runs no bytecode.
    fn show_native(&mut self, kind: FrameKind, callee: Slot) -> Result<(), Problem> {
        self.show(VirtualFrame { kind, callee, bci: None, code: None })
    }
}
