//! The guest's frames, for those who change them: exceptions, and the collector.
//!
//! This follows the same links as the stack walker, but trusts them. So it is only for a helper or a host function
//! that is running, with its exit record on top, or for when no guest code runs at all.
#![expect(unsafe_op_in_unsafe_fn)]

use reprise_abi::arch::{self, Suspended};
use reprise_abi::{Ctx, InterpretedFrame, Record, RecordKind};
use reprise_stack::bad_reference::Point;
use reprise_stack::walk::InBody;
use reprise_stack::{Catalog, Installed};

#[derive(Clone, Copy)]
pub(super) enum GuestFrame<'a> {
    Interpreted {
        frame: *mut InterpretedFrame,
        /// The record with which the interpreter that runs this frame has called out.
        entry: *mut Record,
    },
    Compiled(CompiledFrame<'a>),
}

#[derive(Clone, Copy)]
pub(super) struct CompiledFrame<'a> {
    /// That of its body.
    pub number: usize,
    pub installed: &'a Installed,
    pub registers: Suspended,
    /// The record that it runs under.
    pub entry: *mut Record,
    /// Where the value stack ended when it made its call.
    pub value_top: u64,
}

impl CompiledFrame<'_> {
    /// Where in its body the call returns to.
    pub fn return_offset(&self) -> u32 {
        (self.registers.at.pc - self.installed.code.start) as u32
    }

    pub fn address_of(&self, slot: u32) -> *mut u32 {
        (self.registers.at.fp - u64::from(slot)) as *mut u32
    }

    /// One of its slots, at the call that it is in.
    pub fn point(&self, slot: u32) -> Point {
        Point { slot: Some(slot), ..point_in_body(self.number, self.installed, self.return_offset() - 1) }
    }

    pub fn landing_pad(&self) -> Option<u64> {
        let offset = self.installed.body.landing_pad(self.return_offset())?;
        Some(self.installed.code.start + u64::from(offset))
    }
}

/// The instruction that the code at an offset comes from.
pub(super) fn point_in_body(number: usize, installed: &Installed, offset: u32) -> Point {
    let (method, bci) = installed.body.methods_at(offset)[0];
    let site = installed.body.site_at(offset);
    let code = InBody { body: number as u32, level: installed.request.level, offset, site };
    Point { method, bci, code: Some(code), slot: None }
}

/// The frames below the helper that is running, innermost first.
pub(super) struct GuestFrames<'a> {
    catalog: &'a Catalog,
    /// The next record.
    record: *mut Record,
    /// The next native frame, between an exit record and the entry record that follows it.
    native: Option<Suspended>,
    last_entry: *mut Record,
    value_top: u64,
    /// Whether the next frame has handed its method to another tier.
    is_replaced: bool,
}

impl<'a> GuestFrames<'a> {
    pub unsafe fn new(catalog: &'a Catalog, ctx: Ctx) -> GuestFrames<'a> {
        GuestFrames {
            catalog,
            record: ctx.top(),
            native: None,
            last_entry: std::ptr::null_mut(),
            value_top: (*ctx.context()).value_top,
            is_replaced: false,
        }
    }

    pub unsafe fn next(&mut self) -> Option<GuestFrame<'a>> {
        while !self.record.is_null() {
            let frame = match self.native.take() {
                Some(registers) => self.pass_native_frame(registers),
                None => self.pass_record(),
            };
            if frame.is_some() && !std::mem::take(&mut self.is_replaced) {
                return frame;
            }
        }
        None
    }

    unsafe fn pass_native_frame(&mut self, registers: Suspended) -> Option<GuestFrame<'a>> {
        if arch::enter_code().contains(registers.at.pc) {
            return None;
        }
        let (number, installed) = self.catalog.body_at(registers.at.pc - 1).expect("a compiled frame has a body");
        self.native = Some(registers.caller(installed.body.saved_registers));
        let frame = CompiledFrame { number, installed, registers, entry: self.record, value_top: self.value_top };
        Some(GuestFrame::Compiled(frame))
    }

    unsafe fn pass_record(&mut self) -> Option<GuestFrame<'a>> {
        let record = self.record;
        self.record = (*record).previous as *mut Record;
        let kind = RecordKind::from_repr((*record).kind).expect("the chain holds only records");
        match kind {
            RecordKind::Interpreted => {
                self.value_top = record as u64;
                return Some(GuestFrame::Interpreted { frame: record.cast(), entry: self.last_entry });
            }
            RecordKind::Entry | RecordKind::OsrEntry => self.last_entry = record,
            RecordKind::Exit | RecordKind::Deoptimised => self.native = Some(Suspended::caller_of_exit(record)),
        }
        self.is_replaced = matches!(kind, RecordKind::OsrEntry | RecordKind::Deoptimised);
        None
    }
}
