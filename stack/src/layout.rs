//! What differs between the builds whose stacks can be walked. Only a core file can be of another build.

use reprise_abi::{BodyOrigin, Image, LAYOUT_VERSION, Slot, Span, offset};
use reprise_bytecode::{MethodId, limits};
use std::mem::offset_of;

/// The passes of layout 2, whose cores hold a pass's place in this list and not the list.
pub(crate) const PASSES_OF_SECOND: [&str; 16] = [
    "counters",
    "prune",
    "guard-targets",
    "inline",
    "stress-guards",
    "fold",
    "short-copies",
    "forward",
    "fold-offsets",
    "pin-steps",
    "unroll",
    "dead-code",
    "merge-blocks",
    "if-convert",
    "move-away",
    "order-blocks",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    First,
    Second,
    Third,
    Fourth,
    Fifth,
    /// This build's.
    Current,
}

impl Layout {
    pub fn of_version(version: u64) -> Option<Layout> {
        match version {
            1 => Some(Layout::First),
            2 => Some(Layout::Second),
            3 => Some(Layout::Third),
            4 => Some(Layout::Fourth),
            5 => Some(Layout::Fifth),
            _ if version == u64::from(LAYOUT_VERSION) => Some(Layout::Current),
            _ => None,
        }
    }

    /// The address of a context's `top`.
    pub(crate) fn top_of(self, context: u64) -> u64 {
        let offset = match self {
            Layout::First | Layout::Second => -8,
            Layout::Third | Layout::Fourth | Layout::Fifth | Layout::Current => offset::TOP,
        };
        context.wrapping_add_signed(offset.into())
    }

    /// The address of a context's `stop`.
    pub(crate) fn stop_of(self, context: u64) -> u64 {
        let offset = match self {
            Layout::First | Layout::Second => -120,
            Layout::Third | Layout::Fourth | Layout::Fifth | Layout::Current => offset::STOP,
        };
        context.wrapping_add_signed(offset.into())
    }

    /// An image of that layout, which has been read as one of this build's.
    pub(crate) fn image(self, read: Image) -> Image {
        match self {
            // Its image ends before these.
            Layout::First => {
                let none = Span::default();
                Image {
                    exit_by_jump: none,
                    land: none,
                    module_with_dwarf: none,
                    log: 0,
                    origins: 0,
                    defaults: none,
                    collections: 0,
                    evidence: 0,
                    ..read
                }
            }
            Layout::Second | Layout::Third | Layout::Fourth => Image { collections: 0, evidence: 0, ..read },
            Layout::Fifth | Layout::Current => read,
        }
    }

    /// How much of a [`BodyOrigin`] it has.
    pub(crate) fn origin_bytes(self) -> usize {
        match self {
            Layout::First | Layout::Second | Layout::Third | Layout::Fourth => offset_of!(BodyOrigin, maps_hash),
            Layout::Fifth | Layout::Current => size_of::<BodyOrigin>(),
        }
    }

    /// This build's slot for what had the slot `number` in that layout.
    pub(crate) fn slot(self, number: u32) -> Option<Slot> {
        match self {
            Layout::First => PackedSlots { builtins: 14, other_helpers: 6 }.slot(number),
            Layout::Second => PackedSlots { builtins: 16, other_helpers: 12 }.slot(number),
            Layout::Third | Layout::Fourth | Layout::Fifth | Layout::Current => Some(Slot(number)),
        }
    }
}

/// Slots in the order that they have now, with no room between one kind and the next.
struct PackedSlots {
    builtins: u32,
    other_helpers: u32,
}

impl PackedSlots {
    fn slot(self, number: u32) -> Option<Slot> {
        let null = self.builtins + self.other_helpers;
        if number < self.builtins {
            return Some(Slot(number));
        }
        if number < null {
            return Some(Slot(Slot::FIRST_OTHER_HELPER.0 + number - self.builtins));
        }
        let method = MethodId::from_reference(number - null)?;
        if method.index() < limits::METHODS { Some(method.into()) } else { None }
    }
}

#[test]
fn the_slots_that_cores_hold_keep_their_meaning() {
    let names = |layout: Layout, numbers: std::ops::Range<u32>| -> String {
        let helpers = numbers.map(|number| layout.slot(number).unwrap().helper().unwrap());
        helpers.map(|helper| format!("{helper:?} ")).collect::<String>().replace("Builtin", "")
    };
    let builtins = "(MemorySize) (MemoryGrow) (MemoryCopy) (MemoryFill) (MemoryInit) (DataDrop) (TableSize) \
        (TableGrow) (TableGet) (TableSet) (TableFill) (TableCopy) (TableInit) (ElemDrop) (TrapUnaligned) (TrapUnshared) ";
    let others =
        "Tick Deopt MethodEnter MethodExit InterpFault Strike MethodReplaced Throw ThrowRef Catch Unary Binary ";
    assert_eq!(names(Layout::Current, 0..16), builtins);
    assert_eq!(names(Layout::Current, 64..76), others);
    assert_eq!(names(Layout::Second, 0..28), format!("{builtins}{others}"));
    assert_eq!(names(Layout::First, 13..15), "(ElemDrop) Tick ");
    for (layout, first_method) in [(Layout::First, 21), (Layout::Second, 29), (Layout::Current, 97)] {
        assert_eq!(layout.slot(first_method).unwrap().method(), Some(MethodId(0)));
    }
}
