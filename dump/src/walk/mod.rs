//! The one stack walker. Crash dumps, trap traces, the sampler and the core reader all use it.
//!
//! It is right at every instruction, and it runs in signal handlers: it never allocates, locks or faults. It never
//! loops either, since each link that it follows must lead higher up its stack. `reprise_abi::Record` has a picture
//! of what it walks.

mod memory;
mod symbols;

pub use memory::{Live, Memory};
pub use symbols::{Described, Symbols};

use reprise_abi::x86_64::RET;
use reprise_abi::{
    BodyRecord, Helper, Image, InterpretedFrame, Level, MethodRecord, Plain, Position, Record, RecordKind, Registers,
    Scope, Site, Slot, Stop, offset,
};
use reprise_bytecode::{Bci, MethodId};

/// `enter` pushes six registers and then its record.
const ENTRY_BELOW_FP: u64 = 6 * 8 + Record::SIZE;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::FromRepr)]
#[strum(serialize_all = "lowercase")]
#[repr(u8)]
pub enum FrameKind {
    Interpreted,
    Compiled,
    /// Part of the compiled frame that follows it.
    Inlined,
    /// A compiled frame that took over from the interpreter in a loop.
    Osr,
    /// A host function, or a helper of the runtime.
    Host,
    /// The deoptimiser. Until it hands them over, the frames that it rebuilds follow it.
    Deopt,
    /// The instructions between two frames. Only the innermost frame can be this.
    Trampoline,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    pub kind: FrameKind,
    /// A method or a helper, or [`Slot::NULL`].
    pub callee: Slot,
    pub bci: Option<Bci>,
    pub code: Option<InBody>,
}

/// Where a compiled or inlined frame is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InBody {
    /// The body's number in its VM.
    pub body: u32,
    pub level: Level,
    pub offset: u32,
    pub site: Site,
}

/// Why a walk is not the whole stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::FromRepr)]
#[strum(serialize_all = "kebab-case")]
#[repr(u8)]
pub enum Problem {
    Unreadable,
    BadRecord,
    BadFramePointer,
    BadReturnAddress,
    BadTables,
    /// The PC is in no known code. The frames are those of the last call.
    WildPc,
    /// There are more frames than were asked for.
    TooDeep,
}

/// Visits the frames of the thread that runs `context`, innermost first. `image` is the address of its VM's image.
pub fn walk(
    memory: &impl Memory,
    image: u64,
    context: u64,
    at: Registers,
    visit: impl FnMut(Frame),
) -> Result<(), Problem> {
    walk_innermost(usize::MAX, memory, image, context, at, visit)
}

/// As [`walk`], in a time that is bounded by the `most` frames that it visits.
pub fn walk_innermost(
    most: usize,
    memory: &impl Memory,
    image: u64,
    context: u64,
    at: Registers,
    visit: impl FnMut(Frame),
) -> Result<(), Problem> {
    let field = |offset: i32| context.wrapping_add_signed(offset.into());
    let image = memory.read(image).ok_or(Problem::Unreadable)?;
    let mut walker = Walker { memory, image, visit, room: most, stack_floor: 0, doubt: Ok(()) };
    let stop: Stop = walker.read(field(offset::STOP))?;
    walker.chain(walker.read(field(offset::TOP))?, if stop.trap == 0 { at } else { stop.at })?;
    walker.doubt
}

/// Walks the current thread from a signal handler. Returns `None` if it runs no guest code.
pub fn walk_current(at: Registers, visit: impl FnMut(Frame)) -> Option<Result<(), Problem>> {
    let identity = crate::root::identity();
    (identity.context != 0).then(|| walk(&Live, identity.catalog as u64, identity.context, at, visit))
}

pub(crate) fn body_at(memory: &impl Memory, image: &Image, pc: u64) -> Option<(u64, BodyRecord)> {
    memory.search(image.bodies, |body: &BodyRecord| body.code.start <= pc).filter(|(_, body)| body.code.contains(pc))
}

/// Whether a record of the kind `inner` can have been pushed on one of the kind `outer`.
fn may_precede(inner: RecordKind, outer: RecordKind) -> bool {
    let is_entry = matches!(outer, RecordKind::Entry | RecordKind::OsrEntry);
    match inner {
        RecordKind::Exit | RecordKind::Deoptimised => is_entry,
        RecordKind::Interpreted | RecordKind::Entry => !is_entry,
        RecordKind::OsrEntry => outer == RecordKind::Interpreted,
    }
}

struct Walker<'a, M, V> {
    memory: &'a M,
    image: Image,
    visit: V,
    /// How many more frames may be visited.
    room: usize,
    /// All that is still to come on the native stack lies above this.
    stack_floor: u64,
    doubt: Result<(), Problem>,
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

impl<M: Memory, V: FnMut(Frame)> Walker<'_, M, V> {
    fn read<T: Plain>(&self, address: u64) -> Result<T, Problem> {
        self.memory.read(address).ok_or(Problem::Unreadable)
    }

    fn show(&mut self, frame: Frame) -> Result<(), Problem> {
        self.room = self.room.checked_sub(1).ok_or(Problem::TooDeep)?;
        (self.visit)(frame);
        Ok(())
    }

    /// Shows a frame that runs no bytecode.
    fn show_native(&mut self, kind: FrameKind, callee: Slot) -> Result<(), Problem> {
        self.show(Frame { kind, callee, bci: None, code: None })
    }

    fn chain(&mut self, top: u64, at: Registers) -> Result<(), Problem> {
        let (mut address, mut value_ceiling) = (top, u64::MAX);
        let (mut caller, mut taken_over, mut inner) = (None, false, None);
        while address != 0 {
            let record: Record = self.read(address)?;
            let kind = RecordKind::from_repr(record.kind).ok_or(Problem::BadRecord)?;
            let in_order = match kind {
                RecordKind::Interpreted => self.image.values.contains(address) && address < value_ceiling,
                RecordKind::Entry | RecordKind::OsrEntry | RecordKind::Exit | RecordKind::Deoptimised => {
                    self.image.stack.contains(address) && address > self.stack_floor
                }
            };
            if !in_order || inner.is_some_and(|inner| !may_precede(inner, kind)) {
                return Err(Problem::BadRecord);
            }
            match kind {
                RecordKind::Interpreted => {
                    value_ceiling = address;
                    let frame: InterpretedFrame = self.read(address)?;
                    let callee = self.method(record.callee)?;
                    if !std::mem::take(&mut taken_over) {
                        self.show(Frame { kind: FrameKind::Interpreted, callee, bci: Some(frame.bci), code: None })?;
                    }
                }
                RecordKind::Exit | RecordKind::Deoptimised => {
                    let shown = self.exit(Slot(record.callee), kind, address == top)?;
                    caller = Some(Caller { shown, ..self.caller_of(address.wrapping_add(Record::SIZE))? });
                }
                RecordKind::Entry | RecordKind::OsrEntry => {
                    let first = if address == top { self.top_frame(at, &mut taken_over)? } else { caller.take() };
                    taken_over |= self.compiled_frames(first, address)?;
                    taken_over &= kind == RecordKind::OsrEntry;
                    self.stack_floor = address;
                }
            }
            (address, inner) = (record.previous, Some(kind));
        }
        // Every chain begins with the runtime's call of the first method.
        if inner.is_none_or(|outermost| outermost == RecordKind::Entry) { Ok(()) } else { Err(Problem::BadRecord) }
    }

    fn method(&self, method: u32) -> Result<Slot, Problem> {
        (u64::from(method) < self.image.methods.len.min(1 << 31))
            .then(|| MethodId(method).into())
            .ok_or(Problem::BadRecord)
    }

    /// Shows what an exit record has called, and returns what is left of the frame that called it.
    fn exit(&mut self, callee: Slot, kind: RecordKind, is_top: bool) -> Result<Shown, Problem> {
        match (callee.helper(), callee.method()) {
            (Some(Helper::Deopt), _) if !is_top => return Ok(Shown::Nothing),
            (Some(Helper::Deopt), _) => self.show_native(FrameKind::Deopt, callee)?,
            // These only carry out a fault on behalf of the frame that calls them.
            (Some(Helper::InterpFault | Helper::Strike), _) => {}
            (Some(_), _) => self.show_native(FrameKind::Host, callee)?,
            (None, Some(method)) => {
                let record: MethodRecord =
                    self.memory.item(self.image.methods, method.0.into()).ok_or(Problem::BadRecord)?;
                if record.is_host != 0 {
                    self.show_native(FrameKind::Host, callee)?;
                } else if is_top {
                    self.show_native(FrameKind::Trampoline, callee)?;
                }
            }
            (None, None) => return Err(Problem::BadRecord),
        }
        Ok(if kind == RecordKind::Deoptimised { Shown::Outermost } else { Shown::All })
    }

    /// The caller of a complete frame.
    fn caller_of(&mut self, fp: u64) -> Result<Caller, Problem> {
        if !self.image.stack.contains(fp) || fp <= self.stack_floor || !fp.is_multiple_of(8) {
            return Err(Problem::BadFramePointer);
        }
        self.stack_floor = fp;
        Ok(Caller { fp: self.read(fp)?, return_address: self.read(fp.wrapping_add(8))?, shown: Shown::All })
    }

    /// The caller of the code at `start`, which may be in the middle of `push rbp; mov rbp, rsp` or at its `ret`.
    fn caller_at(&mut self, at: Registers, start: u64) -> Result<Caller, Problem> {
        let pushed = match at.pc.wrapping_sub(start) {
            0 => 0,
            1 => 8,
            _ if self.is_return(at.pc)? => 0,
            _ => return self.caller_of(at.fp),
        };
        Ok(Caller { return_address: self.read(at.sp.wrapping_add(pushed))?, fp: at.fp, shown: Shown::All })
    }

    /// A core file leaves out the code of the executable, so the trampoline's one `ret` is known by its place.
    fn is_return(&self, pc: u64) -> Result<bool, Problem> {
        let exit = self.image.exit;
        Ok(if exit.contains(pc) { pc.wrapping_add(1) == exit.end() } else { self.read::<u8>(pc)? == RET })
    }

    /// Shows the frame that the registers describe, and returns its caller unless that is Rust.
    fn top_frame(&mut self, at: Registers, in_body: &mut bool) -> Result<Option<Caller>, Problem> {
        let Image { enter, exit, thunks, exit_returned, stack, .. } = self.image;
        if stack.contains(at.sp) {
            // What lies below the stack pointer is left over from calls that have returned.
            self.stack_floor = at.sp.saturating_sub(1);
        }
        if let Some(body) = body_at(self.memory, &self.image, at.pc) {
            self.body_frames(body, at.pc, Shown::All)?;
            *in_body = true;
            return self.caller_at(at, body.1.code.start).map(Some);
        }
        if enter.contains(at.pc) || exit.contains(at.pc) || thunks.contains(at.pc) {
            self.show_native(FrameKind::Trampoline, Slot::NULL)?;
        }
        if enter.contains(at.pc) {
            Ok(None)
        } else if thunks.contains(at.pc) {
            self.caller_at(at, at.pc).map(Some)
        } else if exit.contains(at.pc) {
            // The record has left the chain but not the frame, and still tells of a finished deoptimisation.
            let fp = if self.is_return(at.pc)? { at.sp.wrapping_sub(8) } else { at.fp };
            let deoptimised = at.pc >= exit_returned
                && self.read::<Record>(fp.wrapping_sub(Record::SIZE))?.kind == RecordKind::Deoptimised as u32;
            let shown = if deoptimised { Shown::Outermost } else { Shown::All };
            Ok(Some(Caller { shown, ..self.caller_at(at, exit.start)? }))
        } else {
            // A wild call has left its return address on top of the stack. After a wild jump only `rbp` is left.
            self.doubt = Err(Problem::WildPc);
            let known = |pc: u64| enter.contains(pc) || body_at(self.memory, &self.image, pc).is_some();
            match self.memory.read(at.sp).filter(|&pc| known(pc)) {
                Some(return_address) => Ok(Some(Caller { return_address, fp: at.fp, shown: Shown::All })),
                None => self.caller_of(at.fp).map(Some),
            }
        }
    }

    /// Follows frame pointers up to the `enter` that pushed the record at `entry`. Returns whether it met a body.
    fn compiled_frames(&mut self, mut next: Option<Caller>, entry: u64) -> Result<bool, Problem> {
        let mut any = false;
        while let Some(caller) = next.filter(|caller| !self.image.enter.contains(caller.return_address)) {
            let call = caller.return_address.wrapping_sub(1);
            let body = body_at(self.memory, &self.image, call).ok_or(Problem::BadReturnAddress)?;
            self.body_frames(body, call, caller.shown)?;
            if caller.fp >= entry {
                return Err(Problem::BadFramePointer);
            }
            (next, any) = (Some(self.caller_of(caller.fp)?), true);
        }
        // The record is in the frame of that `enter`. Any other frame pointer has skipped frames, or made some up.
        if next.is_some_and(|enter| enter.fp != entry.wrapping_add(ENTRY_BELOW_FP)) {
            return Err(Problem::BadFramePointer);
        }
        Ok(any)
    }

    /// Shows the methods that are inlined at `pc`, then the body's own.
    fn body_frames(&mut self, (number, body): (u64, BodyRecord), pc: u64, shown: Shown) -> Result<(), Problem> {
        let (offset, level) =
            (pc.wrapping_sub(body.code.start) as u32, Level::from_repr(body.level).ok_or(Problem::BadTables)?);
        let position = self.memory.try_search(body.positions, |position: &Position| position.offset <= offset)?;
        let mut site = position.map_or(0, |(_, position)| position.site);
        loop {
            let (index, scope) =
                self.memory.search(body.scopes, |scope: &Scope| scope.first_site <= site).ok_or(Problem::BadTables)?;
            let kind = match (index, body.is_osr) {
                (0, 0) => FrameKind::Compiled,
                (0, _) => FrameKind::Osr,
                _ => FrameKind::Inlined,
            };
            if shown == Shown::All || shown == Shown::Outermost && index == 0 {
                let (callee, code) =
                    (self.method(scope.method.0)?, Some(InBody { body: number as u32, level, offset, site }));
                self.show(Frame { kind, callee, bci: Some(site - scope.first_site), code })?;
            }
            if index == 0 {
                return Ok(());
            }
            site = Some(scope.caller).filter(|&caller| caller < scope.first_site).ok_or(Problem::BadTables)?;
        }
    }
}
