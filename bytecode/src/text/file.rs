//! Parses a whole file. The items are declared first, so that one may be used above its declaration.

use super::items::{Keyword, Parser};
use super::lexer::{self, Line};
use super::problems::{GaveUp, Problems};
use super::{exception_numbers, hints, method};
use crate::{Code, Error, Location, MethodId, Parts, Program};
use std::sync::Arc;

/// Parses and verifies `.bc` text.
pub fn parse(text: &str) -> Result<Program, Error> {
    let mut problems = Problems::new(false);
    read(text, &mut problems).ok_or_else(|| problems.errors.remove(0))
}

/// What [`check`] has found. Each list is in the order of the text.
pub struct Checked {
    /// It is there if there is no error.
    pub program: Option<Program>,
    pub errors: Vec<Error>,
    pub warnings: Vec<Error>,
}

/// As [`parse`], but it goes on after an error, and also finds what is legal but seldom meant.
pub fn check(text: &str) -> Checked {
    let mut problems = Problems::new(true);
    let program = read(text, &mut problems);
    let Problems { mut errors, warnings, .. } = problems;
    errors.sort_by_key(|error| if let Location::Text(span) = &error.location { span.start } else { 0 });
    Checked { program, errors, warnings }
}

/// Gives `None` if it has added an error.
fn read<'a>(text: &'a str, problems: &mut Problems<'a>) -> Option<Program> {
    let mut parser = Parser::default();
    let methods = declare(text, &mut parser, problems).ok()?;
    let mut code = parse_methods(&methods, &mut parser, problems).ok()?;
    if !problems.errors.is_empty() {
        return None;
    }
    if parser.catches_numbers() {
        exception_numbers::replace(&mut parser.declared, &mut code);
    }
    match Program::verify(Parts { declarations: Arc::new(parser.declared), ..parser.parts }, code) {
        Ok(program) => Some(program),
        Err(invalid) => {
            let line = lexer::lines(text).find(|line| Some(line.number) == invalid.line);
            let location = line.map_or(Location::Nowhere, |line| Location::Text(line.span()));
            problems.errors.push(Error { message: invalid.message, location });
            None
        }
    }
}

struct MethodText<'a> {
    id: MethodId,
    header: Line<'a>,
    lines: Vec<Line<'a>>,
}

/// What a line without a keyword belongs to.
#[derive(Clone, Copy, PartialEq)]
enum Within {
    Nothing,
    Method,
    /// A declaration that is wrong. It may have been meant as a method, so such lines are passed over.
    Mistake,
}

/// Declares all the items, and gives the text of the methods.
fn declare<'a>(
    text: &'a str,
    parser: &mut Parser<'a>,
    problems: &mut Problems<'a>,
) -> Result<Vec<MethodText<'a>>, GaveUp> {
    let mut methods: Vec<MethodText> = Vec::new();
    let mut deferred = Vec::new();
    let mut within = Within::Nothing;
    // They are reported as their lines come, so that the first error is the first in the file.
    let mut wrong_types = parser.declare_types(lexer::lines(text)).into_iter().peekable();
    for line in lexer::lines(text) {
        let mut keyword = Keyword::of(line);
        // A lone `start` in a method is a label that lacks its colon.
        if within == Within::Method && keyword != Some(Keyword::Args) && line.tokens().nth(1).is_none() {
            keyword = None;
        }
        let id = MethodId::new(parser.declared.methods.len());
        let declared = match (keyword, within) {
            _ if let Some((_, error)) = wrong_types.next_if(|(wrong, _)| wrong.number == line.number) => Err(error),
            (Some(keyword), _) => parser.declare(keyword, line).map(|rest| (keyword, rest)),
            (None, Within::Nothing) => Err(line.peek().unexpected("a declaration, such as `method main()`")),
            (None, Within::Method) => {
                methods.last_mut().expect("a method has begun").lines.push(line);
                continue;
            }
            (None, Within::Mistake) => continue,
        };
        match declared {
            Ok((Keyword::Method, _)) => {
                methods.push(MethodText { id, header: line, lines: Vec::new() });
                within = Within::Method;
            }
            Ok((keyword, rest)) => {
                deferred.extend(rest.map(|rest| (keyword, rest)));
                within = Within::Nothing;
            }
            Err(error) => {
                let comment = hints::foreign_comment(line);
                let is_only_comment = comment.is_some() && keyword.is_none();
                problems.add_in(line, comment.unwrap_or(error))?;
                if !is_only_comment {
                    if let Some(name) = line.tokens().nth(1) {
                        problems.missing_items.insert(name);
                    }
                    within = Within::Mistake;
                }
            }
        }
    }
    for (keyword, line) in deferred {
        if let Err(error) = parser.resolve(keyword, line) {
            problems.add_in(line, hints::foreign_comment(line).unwrap_or(error))?;
        }
    }
    Ok(methods)
}

/// An entry for each method of the program, and `None` for host functions.
fn parse_methods<'a>(
    methods: &[MethodText<'a>],
    parser: &mut Parser<'a>,
    problems: &mut Problems<'a>,
) -> Result<Vec<Option<Code>>, GaveUp> {
    let mut code = vec![None; parser.declared.methods.len()];
    for MethodText { id, header, lines } in methods {
        code[id.index()] = Some(method::parse(parser, *id, *header, lines, problems)?);
    }
    // A standard host function is declared by its first use.
    code.resize(parser.declared.methods.len(), None);
    Ok(code)
}
