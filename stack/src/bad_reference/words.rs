//! An explanation as people read it: on standard error, in a dump, and from `vm core`.

use super::explanation::{Explanation, InBodyPlace, Place};
use super::finding::{Holder, HolderKind, Problem};

/// Of the bodies that store to a field, the words name only the first.
const STORES_NAMED: usize = 3;

impl Explanation {
    /// The first says what is wrong.
    pub fn lines(&self) -> Vec<String> {
        let holder = self.holder_words();
        let mut lines = Vec::new();
        if let Some(place @ Place { code: Some(code), .. }) = &self.left_out {
            lines.push(format!("the stack map of {} leaves out {}, in {}", body(code), slot(code), instruction(place)));
            lines.push(format!("so the collector did not update that reference, which then turned up in {holder}"));
            return lines;
        }
        lines.push(match (self.problem, self.holder.kind) {
            (_, HolderKind::Heap) => format!("{holder} has no object where one should begin"),
            (Problem::MissedBarrier, _) => {
                format!("a write barrier is missing: {holder} holds a young object, and its card is not marked")
            }
            (Problem::NoObject, _) => format!("the reference in {holder} is not to the start of an object"),
            (Problem::Stale | Problem::WrongMap, _) => {
                format!("the reference in {holder} is stale: it points where no objects are")
            }
        });
        if matches!(self.holder.kind, HolderKind::Field | HolderKind::Element) {
            lines.push(self.stores_words());
        }
        if !self.verified {
            lines.push("`-O verify-heap=true` can tell which stack map or write barrier has lost it".into());
        } else if self.problem == Problem::Stale {
            lines.push(
                "no stack map is known to have left out a slot with it: suspect a copy that had no slot, or the collector"
                    .into(),
            );
        }
        lines
    }

    fn holder_words(&self) -> String {
        let Holder { kind, name, object, field, index } = &self.holder;
        let name = name.as_deref().unwrap_or_default();
        let object = object.unwrap_or_default();
        let index = index.unwrap_or_default();
        let frame = self.met_in.as_ref().map_or("an unknown frame".into(), frame);
        match kind {
            HolderKind::Access if name.is_empty() => format!("an access by {frame}"),
            HolderKind::Access => format!("an access by {name}, for {frame}"),
            HolderKind::Slot => {
                let code = self.met_in.as_ref().and_then(|place| place.code.as_ref());
                format!("{} of {frame}", code.map_or("a slot".into(), slot))
            }
            HolderKind::Register => format!("register {name} of {frame}"),
            HolderKind::Global => format!("global {name}"),
            HolderKind::Table => format!("entry {index} of table {name}"),
            HolderKind::Runtime => "an exception or a handle that the runtime keeps".into(),
            HolderKind::Field => format!("field {} of the {name} at {object:#x}", field.as_deref().unwrap_or("?")),
            HolderKind::Element => format!("element {index} of the {name} at {object:#x}"),
            HolderKind::Heap => "the heap".into(),
        }
    }

    fn stores_words(&self) -> String {
        if self.stores.is_empty() {
            return "no body stores there, but the interpreter and the runtime may".into();
        }
        let mut named = Vec::new();
        for place in self.stores.iter().take(STORES_NAMED) {
            named.extend(place.code.as_ref().map(|code| format!("{} in {}", body(code), instruction(place))));
        }
        if self.stores.len() > STORES_NAMED {
            named.push("and others".into());
        }
        format!("the bodies that store there, the latest first: {}", named.join("; "))
    }
}

/// `body 3 (List.serve, hot)`
fn body(code: &InBodyPlace) -> String {
    format!("body {} ({}, {})", code.body, code.body_of, code.tier)
}

/// `slot 16 at safepoint 0x2c`
fn slot(code: &InBodyPlace) -> String {
    format!("slot {} at safepoint {:#x}", code.slot.unwrap_or_default(), code.safepoint.unwrap_or_default())
}

/// `List.append (list.bc:12)`
fn instruction(place: &Place) -> String {
    match &place.source {
        Some(source) => format!("{} ({source})", place.method),
        None => format!("{} at {}", place.method, place.bci),
    }
}

/// `frame 1, List.append (list.bc:12) [body 3, hot]`
fn frame(place: &Place) -> String {
    let tier = match &place.code {
        Some(code) => format!("body {}, {}", code.body, code.tier),
        None => "interp".into(),
    };
    format!("frame {}, {} [{tier}]", place.frame.unwrap_or_default(), instruction(place))
}
