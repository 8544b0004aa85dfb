//! Long texts, cut to fit a dump's limit on size.

use crate::agent::file::DumpFile;
use crate::format::Node;
use reprise_jit::{Detail, Pass, Trace};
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
    fn wants(&self, pass: Pass) -> bool {
        self.detail.shows(pass)
    }

    fn record(&mut self, pass: Pass, text: &dyn Display) {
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
}
