//! Long texts, cut to fit a dump's limit on size.

use crate::agent::file::DumpFile;
use crate::format::{Node, decisions_node, profiles_node};
use reprise_jit::{Decision, Detail, Profile, Stage, Trace};
use std::fmt::{self, Display, Write};

/// `node` with at most `room` bytes of `text`, and `cut="true"` if there was more.
pub fn clipped(node: Node, text: &dyn Display, room: usize) -> Node {
    struct Clip(String, usize);

    impl Write for Clip {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            let fits = text.floor_char_boundary(self.1 - self.0.len());
            self.0.push_str(&text[..fits]);
            if fits == text.len() { Ok(()) } else { Err(fmt::Error) }
        }
    }

    let mut clip = Clip(String::new(), room);
    let cut = write!(clip, "{text}").is_err();
    node.with_some("cut", cut.then_some(true)).text(clip.0)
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
        // No pass takes more than a share of what is left, so that the last ones, with the machine code, appear too.
        let mut node = clipped(Node::new("pass").with("name", pass), text, *self.room / 3);
        *self.room -= node.text.len();
        if node.get("cut").is_some() {
            let _ =
                writeln!(node.text, "\n[cut for size: `vm replay DUMP --request {} --trace` shows all of it]", self.id);
            if *self.room < 1024 {
                self.detail = Detail::None;
            }
        }
        self.file.write(&node);
    }

    fn record_profiles(&mut self, profiles: &[Profile]) {
        self.write_list(profiles_node(profiles));
    }

    fn record_decisions(&mut self, decisions: &[Decision]) {
        self.write_list(decisions_node(decisions));
    }
}

impl FileTrace<'_> {
    /// Writes as many of the element's children as fit its share of the room.
    fn write_list(&mut self, mut list: Node) {
        let share = *self.room / 3;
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
        let cut = fitting < list.children.len();
        list.children.truncate(fitting);
        self.file.write(&list.with_some("cut", cut.then_some(true)));
    }
}
