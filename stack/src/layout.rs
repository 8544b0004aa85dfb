//! What differs between the builds whose stacks can be walked. Only a core file can be of another build.

use reprise_abi::{Helper, Image, LAYOUT_VERSION, Slot, Span, offset};
use reprise_bytecode::MethodId;

/// The helpers of layout 1, in the order of their slots. The null reference and the methods follow them.
const FIRST_BUILTINS: [&str; 14] = [
    "memory.size",
    "memory.grow",
    "memory.copy",
    "memory.fill",
    "memory.init",
    "data.drop",
    "table.size",
    "table.grow",
    "table.get",
    "table.set",
    "table.fill",
    "table.copy",
    "table.init",
    "elem.drop",
];
const FIRST_OTHER_HELPERS: [Helper; 6] =
    [Helper::Tick, Helper::Deopt, Helper::MethodEnter, Helper::MethodExit, Helper::InterpFault, Helper::Strike];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Version 1.
    First,
    /// This build's.
    Current,
}

impl Layout {
    pub fn of_version(version: u64) -> Option<Layout> {
        if version == 1 {
            Some(Layout::First)
        } else if version == u64::from(LAYOUT_VERSION) {
            Some(Layout::Current)
        } else {
            None
        }
    }

    /// The address of a context's `top`.
    pub(crate) fn top_of(self, context: u64) -> u64 {
        let offset = match self {
            Layout::First => -8,
            Layout::Current => offset::TOP,
        };
        context.wrapping_add_signed(offset.into())
    }

    /// The address of a context's `stop`.
    pub(crate) fn stop_of(self, context: u64) -> u64 {
        let offset = match self {
            Layout::First => -120,
            Layout::Current => offset::STOP,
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
                    ..read
                }
            }
            Layout::Current => read,
        }
    }

    /// This build's slot for what had the slot `number` in that layout.
    pub(crate) fn slot(self, number: u32) -> Option<Slot> {
        match self {
            Layout::First => slot_of_first(number as usize),
            Layout::Current => Some(Slot(number)),
        }
    }
}

fn slot_of_first(number: usize) -> Option<Slot> {
    if let Some(&name) = FIRST_BUILTINS.get(number) {
        return Helper::all().find(|helper| helper.name() == name).map(Slot::from);
    }
    let number = number - FIRST_BUILTINS.len();
    if let Some(&helper) = FIRST_OTHER_HELPERS.get(number) {
        return Some(helper.into());
    }
    let reference = number - FIRST_OTHER_HELPERS.len();
    let method = MethodId::from_reference(reference as u32)?;
    if method.index() < reprise_bytecode::limits::METHODS { Some(method.into()) } else { None }
}
