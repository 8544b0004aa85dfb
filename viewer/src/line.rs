//! One line of a listing.

use reprise_abi::Site;
use reprise_jit::Architecture;
use serde::{Serialize, Serializer};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Bytecode,
    /// Our own.
    Ir,
    Clif,
    Vcode,
    Assembly,
    Text,
}

pub struct Line {
    pub site: Option<Site>,
    /// For the margin: a bci or an offset.
    pub number: Option<u32>,
    pub text: String,
}

/// As an array, which keeps the page small.
impl Serialize for Line {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.site, self.number, &self.text).serialize(serializer)
    }
}

/// The bits of a Cranelift source location that are no part of a site. The first marks injected code. With the
/// second, the rest is an index into a table that only the compilation had.
const INJECTED: u32 = 1 << 31;
const INDIRECT: u32 = 1 << 30;

/// Takes `@001f` off the front of a line.
fn split_site(line: &str) -> (Option<Site>, &str) {
    if let Some(marked) = line.strip_prefix('@')
        && let Some((digits, rest)) = marked.split_once(' ')
        && let Ok(location) = u32::from_str_radix(digits, 16)
    {
        let site = if location & INDIRECT == 0 { Some(Site(location & !INJECTED)) } else { None };
        return (site, rest);
    }
    (None, line)
}

fn split_number(text: &str, radix: u32) -> Option<(u32, &str)> {
    let (digits, rest) = text.trim_start().split_once(' ')?;
    Some((u32::from_str_radix(digits, radix).ok()?, rest.trim_start()))
}

impl Line {
    /// A pane is narrow, so each language's own indentation becomes two spaces.
    pub fn parse(line: &str, language: Language) -> Line {
        let (site, rest) = split_site(line);
        let plain = |text: String| Line { site, number: None, text };
        let trimmed = rest.trim_start();
        match language {
            Language::Bytecode => match split_number(rest, 10) {
                Some((bci, text)) if site.is_some() => Line { site, number: Some(bci), text: format!("  {text}") },
                _ => plain(rest.into()),
            },
            Language::Assembly => match split_number(rest, 16) {
                Some((offset, text)) => Line { site, number: Some(offset), text: text.into() },
                None => plain(rest.into()),
            },
            Language::Ir | Language::Clif if rest.starts_with(' ') => {
                let is_heading = language == Language::Clif && trimmed.starts_with("block");
                plain(if is_heading { trimmed.into() } else { format!("  {trimmed}") })
            }
            Language::Ir => match rest.split_once(" ; ") {
                Some((heading, remark)) => plain(format!("{}  ; {remark}", heading.trim_end())),
                None => plain(rest.into()),
            },
            Language::Clif | Language::Vcode | Language::Text => plain(rest.into()),
        }
    }

    /// What must differ for the line to count as changed.
    pub fn essence(&self, language: Language, architecture: Architecture) -> String {
        let text = self.text.as_str();
        match language {
            Language::Clif => text.split("  ;").next().unwrap_or(text).into(),
            Language::Assembly => architecture.without_address(text).into(),
            Language::Vcode => without_registers(text, architecture),
            Language::Bytecode | Language::Ir | Language::Text => text.into(),
        }
    }
}

/// Allocation renames every register. Without the names, what is left to see is the moves and spills that it adds.
fn without_registers(line: &str, architecture: Architecture) -> String {
    if let Some(label) = line.strip_prefix("Block ").or(line.strip_prefix("block")) {
        return label.chars().take_while(char::is_ascii_digit).collect();
    }
    let mut inst = line.trim_start();
    if let Some(numbered) = inst.strip_prefix("Inst ")
        && let Some((_, rest)) = numbered.split_once(": ")
    {
        inst = rest;
    }
    architecture.without_registers(inst)
}
