//! The kinds of output, and how to tell one from a user's own file.
//!
//! Most are known by how they begin. But people write `.bc` and CLIF too, and edit what a tool has written. So those end
//! in a *mark*, a comment with a checksum of the text before it:
//!
//! ```text
//! ; Written by `vm import`, which replaces it unless it is edited: 8c1e0a5f3b7d9246
//! ```

use crate::error::usage;
use reprise_dump::format::Dump;
use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use xxhash_rust::xxh3::xxh3_64;

/// So much of a file is enough to tell its kind.
const HEAD_BYTES: u64 = 64 << 10;

/// How a mark begins.
const MARK: &str = "\n; Written by `";

#[derive(Clone, Copy)]
pub enum Kind {
    Page,
    Junit,
    Statistics,
    FlameGraph,
    FoldedStacks,
    PerfMap,
    PerfJitdump,
    Dump,
    /// A dump of the end of a run. It never takes the place of a crash's.
    Recording,
    /// A dump that holds nothing but a reduced request.
    ReducedDump,
    ReducedProgram,
    Clif,
    ImportedProgram,
    /// The user's own file, which the tool was asked to edit.
    Edited,
}

impl Kind {
    /// Whether a reader of the output learns what is in its inputs, as against names and numbers.
    pub(super) fn shows_its_inputs(self) -> bool {
        match self {
            Kind::Page | Kind::Dump | Kind::Recording | Kind::ReducedDump => true,
            Kind::ReducedProgram | Kind::Clif | Kind::ImportedProgram => true,
            Kind::Junit | Kind::Statistics | Kind::FlameGraph | Kind::FoldedStacks => false,
            Kind::PerfMap | Kind::PerfJitdump | Kind::Edited => false,
        }
    }

    /// Whether nothing of the user's is lost if the ordinary file at `path` is replaced, by `contents` if they are known.
    pub(super) fn may_replace(self, path: &Path, contents: Option<&[u8]>) -> io::Result<bool> {
        let mut file = File::open(path)?;
        let mut bytes = Vec::new();
        file.by_ref().take(HEAD_BYTES).read_to_end(&mut bytes)?;
        let is_text = !bytes.contains(&0);
        if self.author().is_some() && is_text {
            file.read_to_end(&mut bytes)?;
        }
        let is_the_same = contents == Some(&bytes[..]) && file.metadata()?.len() == bytes.len() as u64;
        Ok(bytes.is_empty() || is_the_same || self.recognises(&String::from_utf8_lossy(&bytes)))
    }

    fn recognises(self, text: &str) -> bool {
        match self {
            Kind::Page => text.starts_with("<!doctype html>") && text.contains("<title>jitdump</title>"),
            Kind::Junit => text.starts_with("<?xml") && text.contains("<testsuite name=\"vm "),
            Kind::Statistics => text.starts_with('{') && text.contains("\"methods_interpreted\""),
            Kind::FlameGraph => text.starts_with('<') && is_flame_graph(text),
            Kind::FoldedStacks => begins_with_a_frame(text),
            Kind::PerfMap => begins_with_an_address(text),
            Kind::PerfJitdump => text.starts_with("DTiJ"),
            Kind::Dump => text.starts_with('<') && text.lines().take(2).any(|line| line.starts_with("<jitDump ")),
            Kind::Recording => Dump::parse(text.as_bytes()).is_ok_and(|head| head.is_recording()),
            // A VM's dump, which may never come again, begins with an XML declaration.
            Kind::ReducedDump => text.starts_with("<jitDump "),
            Kind::ReducedProgram | Kind::Clif | Kind::ImportedProgram => self.has_its_mark(text),
            Kind::Edited => true,
        }
    }

    pub(super) fn refusal(self, path: &Path) -> anyhow::Error {
        let what = match self {
            Kind::Page => "a page of `vm view` or `vm explore`",
            Kind::Junit => "a JUnit report of `vm test` or `vm replay`",
            Kind::Statistics => "the statistics of a run",
            Kind::FlameGraph => "a flame graph",
            Kind::FoldedStacks => "a list of folded stacks",
            Kind::PerfMap | Kind::PerfJitdump => "a file for perf",
            Kind::Dump | Kind::ReducedDump => "a dump",
            Kind::Recording => "a recording",
            Kind::ReducedProgram | Kind::Clif => "what `vm reduce` wrote",
            Kind::ImportedProgram => "what `vm import` wrote",
            Kind::Edited => "the file that was read",
        };
        usage(format!("will not replace {}: it is not {what}; name another file, or remove this one", path.display()))
    }

    /// The command that a mark names, if this kind has marks.
    fn author(self) -> Option<&'static str> {
        match self {
            Kind::ReducedProgram | Kind::Clif => Some("vm reduce"),
            Kind::ImportedProgram => Some("vm import"),
            Kind::Page | Kind::Junit | Kind::Statistics | Kind::FlameGraph | Kind::FoldedStacks => None,
            Kind::PerfMap | Kind::PerfJitdump | Kind::Edited => None,
            Kind::Dump | Kind::Recording | Kind::ReducedDump => None,
        }
    }

    pub(super) fn marked(self, contents: &[u8]) -> Cow<'_, [u8]> {
        let Some(author) = self.author() else { return contents.into() };
        let checksum = xxh3_64(contents);
        let mark = format!("{MARK}{author}`, which replaces it unless it is edited: {checksum:016x}\n");
        [contents, mark.as_bytes()].concat().into()
    }

    fn has_its_mark(self, text: &str) -> bool {
        let Some((before, _)) = text.rsplit_once(MARK) else { return false };
        self.marked(before.as_bytes()) == text.as_bytes()
    }
}

fn is_flame_graph(text: &str) -> bool {
    text.contains("<!--Flame graph stack visualization") || text.contains(">No samples</text></svg>")
}

/// As in `main_[interp];Fib.fib_[hot] 12`, or `[vm] 3`.
fn begins_with_a_frame(text: &str) -> bool {
    let line = text.lines().next().unwrap_or_default();
    let frame = match line.split_once(';') {
        Some((frame, _)) => frame,
        None => line.trim_end_matches(|c: char| c.is_ascii_digit()).strip_suffix(' ').unwrap_or_default(),
    };
    frame.ends_with(']') && (frame.starts_with('[') || frame.contains("_["))
}

fn begins_with_an_address(text: &str) -> bool {
    let word = text.split(' ').next().unwrap_or_default();
    u64::from_str_radix(word.trim_start_matches("0x"), 16).is_ok()
}
