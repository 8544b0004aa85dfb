//! What the native frames of all CPUs have in common, and how to go from one to its caller's.
#![expect(unsafe_code)]

use super::host;
use crate::{FramePosition, Record};
use serde::{Deserialize, Serialize};
use zerocopy::{FromBytes, IntoBytes};

/// What the frame pointer of a body or a trampoline points at, between its prologue and its epilogue.
#[derive(Clone, Copy, FromBytes, IntoBytes)]
#[repr(C)]
pub struct FrameLink {
    pub caller_fp: u64,
    pub return_address: u64,
}

/// `exit` pushes its record first.
pub const EXIT_RECORD_BELOW_FP: u64 = Record::SIZE;

/// The link in the frame of the `exit` that has pushed this record.
pub fn link_of_exit(record: *const Record) -> *mut FrameLink {
    record.wrapping_byte_add(EXIT_RECORD_BELOW_FP as usize) as *mut FrameLink
}

/// A value for each register that a call preserves, beside the stack and frame pointers.
pub type Preserved = [u64; host::PRESERVED_REGISTERS];

/// A body may be for any CPU, and none preserves more registers than this.
const MOST_PRESERVED_REGISTERS: usize = 18;

/// Where a body keeps its caller's values of the registers that it must preserve.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SavedRegisters {
    /// In bytes, in the order of its CPU's [`Preserved`]. Zero if the body leaves that register alone.
    pub below_fp: [u8; MOST_PRESERVED_REGISTERS],
}

impl SavedRegisters {
    /// Whether each place is a word of the area that a prologue on this CPU uses for them.
    pub fn are_in_range(&self) -> bool {
        let area = size_of::<Preserved>().next_multiple_of(16);
        self.below_fp.iter().all(|&distance| distance.is_multiple_of(8) && usize::from(distance) <= area)
    }
}

/// The registers with which a native frame would go on, if the call that it is in returned.
#[derive(Clone, Copy)]
pub struct Suspended {
    pub at: FramePosition,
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
unsafe fn return_from(fp: u64) -> FramePosition {
    // SAFETY: by this function's contract.
    let link = unsafe { (fp as *const FrameLink).read() };
    FramePosition { pc: link.return_address, sp: fp + size_of::<FrameLink>() as u64, fp: link.caller_fp }
}
