//! Reads and prints `profile` lines. Each is about the instruction above it, or before any about the method.
//! The table of kinds has the words.
//!
//! ```text
//! profile 1000 calls
//! profile 990 taken, 10 not_taken
//! profile 900 case 0, 100 case 3
//! profile 900 to Sort.ascending, 4 missed
//! ```

use super::items::Parser;
use super::lexer::{Line, Token};
use super::literal::Name;
use crate::error::Error;
use crate::profile::{Count, Counted, Kept, Observed, ProfileKind};
use crate::{Bci, Code, Declarations, Space};
use std::fmt::{self, Formatter};
use strum::VariantArray;

/// `line` is what follows the word `profile`.
pub(super) fn parse<'a>(file: &mut Parser<'a>, code: &mut Code, mut line: Line<'a>) -> Result<(), Error> {
    let bci = Bci::new(code.insts.len().saturating_sub(1));
    line.list(|line| {
        let times = file.count(line.next())?;
        let word = line.next();
        let of = counted(file, code, word, line)?;
        let count = Count { bci, of, times };
        let is_first = code.profile.is_empty();
        if (of == Counted::CALLS) != is_first || (is_first && (times == 0 || !code.insts.is_empty())) {
            return Err(
                word.error("a profile begins above the first instruction, with one line like `profile 1000 calls`")
            );
        }
        if !count.fits(&code.insts, &file.declared) {
            return Err(misplaced(word, of.kind));
        }
        code.profile.push(count);
        Ok(())
    })?;
    line.finish()
}

/// What `word` stands for, with the number or the name that follows it.
fn counted<'a>(file: &mut Parser<'a>, code: &Code, word: Token, line: &mut Line<'a>) -> Result<Counted, Error> {
    let Some(&kind) = ProfileKind::VARIANTS.iter().find(|&&kind| words_of(kind).contains(&word.text)) else {
        let known: Vec<&str> = ProfileKind::VARIANTS.iter().flat_map(|&kind| words_of(kind)).collect();
        return Err(word.unexpected(&format!("`{}`", known.join("`, `"))));
    };
    let key = match kind.row().kept {
        Kept::NamedWays(words) => words.iter().take_while(|&&other| other != word.text).count() as u64,
        Kept::NumberedWays(_) => file.count(line.next())?.into(),
        Kept::Values { missed, .. } if word.text == missed => return Ok(Counted::missed(kind)),
        Kept::Values { .. } if kind.row().observes == Observed::Callee => file.method(line.next())?.0.into(),
        Kept::Values { .. } if kind.row().observes == Observed::ClassOfOperand => {
            file.item(Space::Class, line.next())?.into()
        }
        Kept::Values { .. } => {
            let reg = code.insts.last().and_then(|inst| kind.register(inst)).ok_or_else(|| misplaced(word, kind))?;
            file.value(line.next(), code.regs[reg.index()])?.bits()
        }
    };
    Ok(Counted::seen(kind, key))
}

fn words_of(kind: ProfileKind) -> Vec<&'static str> {
    match kind.row().kept {
        Kept::NamedWays(words) => words.to_vec(),
        Kept::NumberedWays(word) => vec![word],
        Kept::Values { seen, missed, .. } => vec![seen, missed],
    }
}

fn misplaced(word: Token, kind: ProfileKind) -> Error {
    word.error(format!("`{}` must follow {}", word.text, kind.row().place))
}

pub(super) fn print_calls(f: &mut Formatter, code: &Code) -> fmt::Result {
    match code.profile.first() {
        Some(Count { of: Counted::CALLS, times, .. }) => writeln!(f, "    profile {times} calls"),
        _ => Ok(()),
    }
}

/// The line that follows the instruction at `bci`, if it has counts.
pub(super) fn print_counts(f: &mut Formatter, declared: &Declarations, code: &Code, bci: Bci) -> fmt::Result {
    let from_here = &code.profile[code.profile.partition_point(|count| count.bci < bci)..];
    let mut items = Vec::new();
    for count in from_here.iter().take_while(|count| count.bci == bci).filter(|count| count.of != Counted::CALLS) {
        let words =
            count.words(&code.insts, &code.regs, |space, index| Name(&declared.item_name(space, index)).to_string());
        items.push(format!("{} {words}", count.times));
    }
    if items.is_empty() { Ok(()) } else { writeln!(f, "    profile {}", items.join(", ")) }
}
