//! Reads and prints `profile` lines. Each is about the instruction above it, or before any about the method.
//!
//! ```text
//! profile 1000 calls
//! profile 990 taken, 10 not_taken
//! profile 900 case 0, 100 case 3
//! profile 900 to Sort.ascending, 4 missed
//! ```

use super::items::Parser;
use super::lexer::Line;
use super::literal::Name;
use crate::error::Error;
use crate::inst::Bci;
use crate::profile::{Count, Counted};
use crate::{Code, Declarations};
use std::fmt::{self, Formatter};

/// `line` is what follows the word `profile`.
pub(super) fn parse<'a>(file: &mut Parser<'a>, code: &mut Code, mut line: Line<'a>) -> Result<(), Error> {
    let bci = code.insts.len().saturating_sub(1) as Bci;
    line.list(|line| {
        let times = file.count(line.next())?;
        let word = line.next();
        let of = match word.text {
            "calls" => Counted::Calls,
            "taken" => Counted::Taken,
            "not_taken" => Counted::NotTaken,
            "case" => Counted::Case(file.count(line.next())?),
            "to" => Counted::Target(file.method(line.next())?),
            "missed" => Counted::Missed,
            _ => return Err(word.unexpected("`calls`, `taken`, `not_taken`, `case`, `to` or `missed`")),
        };
        let count = Count { bci, of, times };
        let is_first = code.profile.is_empty();
        if (of == Counted::Calls) != is_first || (is_first && (times == 0 || !code.insts.is_empty())) {
            return Err(
                word.error("a profile begins above the first instruction, with one line like `profile 1000 calls`")
            );
        }
        count.check(&code.insts, file.declared.methods.len()).map_err(|problem| word.error(problem))?;
        if count.target().is_some() {
            let targets = code.profile.iter().rev().take_while(|other| other.bci == bci).filter_map(Count::target);
            if targets.count() >= Count::MOST_TARGETS as usize {
                return Err(word.error(format!("a profile has at most {} targets for one call", Count::MOST_TARGETS)));
            }
        }
        code.profile.push(count);
        Ok(())
    })?;
    line.finish()
}

pub(super) fn print_calls(f: &mut Formatter, code: &Code) -> fmt::Result {
    match code.profile.first() {
        Some(Count { of: Counted::Calls, times, .. }) => writeln!(f, "    profile {times} calls"),
        _ => Ok(()),
    }
}

/// The line that follows the instruction at `bci`, if it has counts.
pub(super) fn print_counts(f: &mut Formatter, declared: &Declarations, code: &Code, bci: Bci) -> fmt::Result {
    let from_here = &code.profile[code.profile.partition_point(|count| count.bci < bci)..];
    let mut items = Vec::new();
    for &Count { of, times, .. } in from_here.iter().take_while(|count| count.bci == bci) {
        items.push(match of {
            Counted::Calls => continue,
            Counted::Taken => format!("{times} taken"),
            Counted::NotTaken => format!("{times} not_taken"),
            Counted::Case(index) => format!("{times} case {index}"),
            Counted::Target(method) => format!("{times} to {}", Name(&declared.method(method).name)),
            Counted::Missed => format!("{times} missed"),
        });
    }
    if items.is_empty() { Ok(()) } else { writeln!(f, "    profile {}", items.join(", ")) }
}
