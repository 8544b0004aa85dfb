//! Collects what is wrong with a file. After a line that is wrong, the parser goes on with the next.

use super::lexer::{Line, Token};
use crate::Error;
use std::borrow::Cow;
use std::collections::HashSet;

/// The most errors that are reported, and likewise the most warnings.
pub const MOST_REPORTED: usize = 20;
/// The parser gives up after so many wrong lines, even if most only follow from others.
const MOST_WRONG_LINES: usize = 200;

/// The parser is to stop.
pub(super) struct GaveUp;

#[derive(Default)]
pub(super) struct Problems<'a> {
    pub errors: Vec<Error>,
    pub warnings: Vec<Error>,
    /// Otherwise the parser stops at the first error, and looks for no warning.
    pub wants_all: bool,
    wrong_lines: usize,
    /// The items that wrong lines would have declared. A line that uses one cannot be parsed.
    pub missing_items: Missing<'a>,
    /// Likewise the registers and labels of the present method. An error in a line that uses one is not reported.
    pub missing_locals: Missing<'a>,
}

/// A set of names.
#[derive(Default)]
pub(super) struct Missing<'a>(HashSet<Cow<'a, str>>);

impl<'a> Missing<'a> {
    /// Does nothing if the token is no name.
    pub fn insert(&mut self, token: Token<'a>) {
        self.0.extend(token.name());
    }

    pub fn has(&self, token: Token) -> bool {
        let Ok(name) = token.name() else { return false };
        let data = name.strip_suffix(".at").or(name.strip_suffix(".len"));
        self.0.contains(&*name) || data.is_some_and(|data| self.0.contains(data))
    }

    pub fn is_used_in(&self, line: Line) -> bool {
        !self.0.is_empty() && line.tokens().any(|token| self.has(token))
    }
}

impl<'a> Problems<'a> {
    pub fn new(wants_all: bool) -> Problems<'a> {
        Problems { wants_all, ..Problems::default() }
    }

    /// Reports an error in `line`, unless it follows from an earlier one.
    pub fn add_in(&mut self, line: Line, error: Error) -> Result<(), GaveUp> {
        let follows = self.missing_items.is_used_in(line) || self.missing_locals.is_used_in(line);
        if follows { self.count_wrong_line() } else { self.add(error) }
    }

    pub fn add(&mut self, error: Error) -> Result<(), GaveUp> {
        self.errors.push(error);
        self.count_wrong_line()
    }

    fn count_wrong_line(&mut self) -> Result<(), GaveUp> {
        self.wrong_lines += 1;
        let goes_on = self.wants_all && self.errors.len() < MOST_REPORTED && self.wrong_lines < MOST_WRONG_LINES;
        if goes_on { Ok(()) } else { Err(GaveUp) }
    }

    pub fn warn(&mut self, warning: Error) {
        if self.warnings.len() < MOST_REPORTED {
            self.warnings.push(warning);
        }
    }
}
