//! Shortens the stack that a runaway recursion has left, so that its trace is quick to make.
//!
//! Such a stack has millions of frames, and the trace ends with the outermost. The walker starts at the other
//! end, and looks every frame up. Merely following the links is far faster, and the frames are dead, so
//! the links are followed here first and bent past the frames that nobody will see:
//!
//! ```text
//!   inner end    link --> link --> ... millions ... --> link --> link --> link    outer end
//!                  |                                     ^
//!                  +-------------------------------------+ KEPT from the end
//! ```
#![expect(unsafe_op_in_unsafe_fn)]

use reprise_abi::arch::{FrameLink, link_of_exit};
use reprise_abi::{Ctx, Record, RecordKind};

/// Far more than a trace shows, since several records may stand for one frame.
const KEPT: usize = 256;

/// # Safety
/// The context's last call was ended by a trap, and nothing will return into its frames.
pub unsafe fn shorten_stack(ctx: Ctx) {
    let context = ctx.context();
    if ctx.top().is_null() {
        return;
    }

    // The chain of records. A walk can begin at an entry only with the registers of that moment.
    let mut top = near_the_end(ctx.top().cast(), u64::MAX).cast::<Record>();
    if top != ctx.top() && is_entry(top) {
        top = (*top).previous as *mut Record;
    }
    (*context).top = top as u64;

    // Between an entry and the next exit, compiled frames are linked by their frame pointers.
    if is_entry(top) {
        shorten_frames((*context).stop.at.fp as *mut u64, top);
    }
    let mut record = top;
    while !record.is_null() {
        let previous = (*record).previous as *mut Record;
        if is_exit(record) {
            shorten_frames(link_of_exit(record).cast(), previous);
        }
        record = previous;
    }
}

/// `innermost` is the frame pointer of one of the frames that were called from `entry`, unless it lies beyond that.
unsafe fn shorten_frames(innermost: *mut u64, entry: *const Record) {
    if innermost.is_null() || innermost as u64 >= entry as u64 {
        return;
    }
    let first_kept = near_the_end(innermost, entry as u64);
    if first_kept != innermost {
        innermost.write(first_kept as u64);
    }
}

/// The link that is [`KEPT`] from the end of a chain, or the first if the chain is shorter. Each link holds the address
/// of the next, as the first word of a record does. The chain ends at null, or at an address that is not below `limit`.
unsafe fn near_the_end(first: *mut u64, limit: u64) -> *mut u64 {
    let mut ahead = first;
    let mut behind = first;
    let mut passed = 0;
    while *ahead != 0 && *ahead < limit {
        ahead = *ahead as *mut u64;
        passed += 1;
        if passed > KEPT {
            behind = *behind as *mut u64;
        }
    }
    behind
}

const _: () = assert!(std::mem::offset_of!(Record, previous) == 0);
const _: () = assert!(std::mem::offset_of!(FrameLink, caller_fp) == 0);

unsafe fn is_entry(record: *const Record) -> bool {
    matches!(RecordKind::from_repr((*record).kind), Some(RecordKind::Entry | RecordKind::OsrEntry))
}

unsafe fn is_exit(record: *const Record) -> bool {
    matches!(RecordKind::from_repr((*record).kind), Some(RecordKind::Exit | RecordKind::Deoptimised))
}
