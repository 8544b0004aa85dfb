//! Long texts, cut to fit a dump's limit on size.

use super::file::DumpFile;
use crate::format::{Node, decisions_node, profiles_node};
use reprise_jit::{Decision, Detail, Profile, Stage, Trace};
use std::fmt::{self, Display, Write};

/// No pass takes more than this part of the room that is left, so that the last ones, with the machine code, appear too.
const SHARES: usize = 3;
/// With less room than this, no more passes are shown.
const LEAST_ROOM: usize = 1024;

/// A text that stops whoever prints it once it is full.
struct Clip {
    text: String,
    room: usize,
}

impl Write for Clip {
    fn write_str(&mut self, more: &str) -> fmt::Result {
        let fits = more.floor_char_boundary(self.room - self.text.len());
        self.text.push_str(&more[..fits]);
        if fits == more.len() { Ok(()) } else { Err(fmt::Error) }
    }
}

/// `node` with at most `room` bytes of `text`, and `cut="true"` if there was more.
pub fn clipped(mut node: Node, text: &dyn Display, room: usize) -> Node {
    let mut clip = Clip { text: String::new(), room };
    if write!(clip, "{text}").is_err() {
        node = node.with("cut", true);
    }
    node.text(clip.text)
}

/// Writes each pass to the file as it comes.
pub struct FileTrace<'a> {
    pub file: &'a mut DumpFile,
    pub detail: Detail,
    /// How many more bytes of traces may be written.
    pub room: &'a mut usize,
    /// The request's.
    pub id: usize,
}

impl Trace for FileTrace<'_> {
    fn wants(&self, pass: Stage) -> bool {
        self.detail.shows(pass)
    }

    fn record(&mut self, pass: Stage, text: &dyn Display) {
        let mut node = clipped(Node::new("pass").with("name", pass), text, *self.room / SHARES);
        *self.room -= node.text.len();
        if node.get("cut").is_some() {
            let _ =
                writeln!(node.text, "\n[cut for size: `vm replay DUMP --request {} --trace` shows all of it]", self.id);
            if *self.room < LEAST_ROOM {
                self.detail = Detail::None;
            }
        }
        self.file.write(&node);
    }

    fn record_profiles(&mut self, profiles: &[Profile]) {
        self.write_list(profiles_node(profiles));
    }

    /// At any detail, since a replay by another build has no other way to learn them.
    fn wants_decisions(&self) -> bool {
        true
    }

    fn record_decisions(&mut self, decisions: &[Decision]) {
        self.write_list(decisions_node(decisions));
    }
}

impl FileTrace<'_> {
    /// Writes as many of the element's children as fit its share of the room.
    fn write_list(&mut self, mut list: Node) {
        let share = *self.room / SHARES;
        let mut used = 0;
        let mut fitting = 0;
        for child in &list.children {
            let size = child.to_string().len();
            if used + size > share {
                break;
            }
            used += size;
            fitting += 1;
        }
        *self.room -= used;
        if fitting < list.children.len() {
            list.children.truncate(fitting);
            list = list.with("cut", true);
        }
        self.file.write(&list);
    }
}
