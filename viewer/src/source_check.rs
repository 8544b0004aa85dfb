//! Whether a source file is still the one that the program was made from. A dump holds no source text, so the evidence is:
//!
//! | The program is | The file must |
//! | --- | --- |
//! | `.bc` or `.wat` | Give the dump's instructions, at their lines |
//! | A module with DWARF 5 | Have the checksum that the module has for it |
//! | Any other module | Be no newer than the module, and have code at each line and column that the module names |

use reprise_bytecode::text::CodePrinter;
use reprise_bytecode::{Bci, Code, Declarations, Format, Md5, MethodId, Program, text, wasm};
use reprise_harness::files::has_extension;
use serde::Serialize;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::time::{Duration, SystemTime};

/// A checkout or a copy writes a module and its source at about the same time, in any order.
const WRITTEN_TOGETHER: Duration = Duration::from_secs(2);

/// The best comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FileState {
    Same,
    /// It may have changed, and nothing tells.
    Doubtful,
    Changed,
    Missing,
}

/// What a dump says of one file.
#[derive(Default)]
pub struct Evidence {
    pub md5: Option<Md5>,
    /// Each line and column that has code. A column of 0 is unknown.
    pub places: BTreeSet<(u32, u32)>,
    /// If the file is the program itself. Methods have their numbers in the whole program.
    pub instructions: HashMap<(MethodId, Bci), Instruction>,
}

#[derive(PartialEq)]
pub struct Instruction {
    pub line: u32,
    pub text: String,
}

pub fn is_program_text(file: &Path) -> bool {
    has_extension(file, "bc") || has_extension(file, "wat")
}

/// The dump's instruction and the file's are both written by this, and then compared.
pub fn instruction_text(declared: &Declarations, method: MethodId, code: &Code, bci: Bci) -> Option<String> {
    let inst = code.insts.get(bci.index())?;
    Some(CodePrinter::new(declared, method, code).inst(inst).to_string())
}

impl Evidence {
    /// `built` is when the program's file was written, if the dump knows.
    pub fn judge(&self, file: &Path, bytes: &[u8], built: Option<SystemTime>) -> FileState {
        let text = reprise_bytecode::decode(bytes);
        let is_same = if is_program_text(file) {
            self.has_instructions_of(&text)
        } else if let Some(md5) = self.md5 {
            has_checksum(bytes, &text, md5)
        } else {
            return self.judge_without_checksum(file, &text, built);
        };
        if is_same { FileState::Same } else { FileState::Changed }
    }

    fn has_instructions_of(&self, text: &str) -> bool {
        let is_wat = Format::of_module(text.as_bytes()) == Some(Format::Wat);
        let parsed = if is_wat { wasm::import_text(text) } else { text::parse(text) };
        let Ok(program) = parsed else { return false };
        let mut recorded = self.instructions.iter();
        recorded.all(|(&(method, bci), recorded)| instruction(&program, method, bci).as_ref() == Some(recorded))
    }

    fn judge_without_checksum(&self, file: &Path, text: &str, built: Option<SystemTime>) -> FileState {
        let lines: Vec<&str> = text.lines().collect();
        if self.places.last().is_some_and(|&(line, _)| line as usize > lines.len()) {
            return FileState::Changed;
        }
        let fits = self.places.iter().all(|&(line, column)| has_code_at(lines[line as usize - 1], column));
        let written = file.metadata().and_then(|metadata| metadata.modified()).ok();
        let Some((written, built)) = written.zip(built) else { return FileState::Doubtful };
        match written.duration_since(built) {
            Ok(_) if !fits => FileState::Changed,
            Ok(newer_by) if newer_by > WRITTEN_TOGETHER => FileState::Doubtful,
            _ if fits => FileState::Same,
            // The columns may be those of generated code, whose `#line` names this file.
            _ => FileState::Doubtful,
        }
    }
}

fn instruction(program: &Program, method: MethodId, bci: Bci) -> Option<Instruction> {
    if method.index() >= program.declarations().methods.len() {
        return None;
    }
    let code = program.code(method)?;
    let text = instruction_text(program.declarations(), method, code, bci)?;
    Some(Instruction { line: *code.lines.get(bci.index())?, text })
}

/// A checkout on another system may have other line ends, which move no line.
fn has_checksum(bytes: &[u8], text: &str, md5: Md5) -> bool {
    let with_lf = text.replace("\r\n", "\n");
    let with_crlf = with_lf.replace('\n', "\r\n");
    [bytes, with_lf.as_bytes(), with_crlf.as_bytes()].iter().any(|form| md5::compute(form).0 == md5)
}

/// A compiler may also point just past the end. Beyond ASCII, some count bytes and some characters.
fn has_code_at(line: &str, column: u32) -> bool {
    if column == 0 || !line.is_ascii() {
        return true;
    }
    let indentation = line.len() - line.trim_start().len();
    indentation < line.len() && (indentation..=line.len()).contains(&(column as usize - 1))
}
