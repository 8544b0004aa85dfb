//! Parses a whole file. The items are declared first, so that one may be used above its declaration.

use super::body;
use super::items::{Keyword, Parser};
use super::lexer::{self, Line};
use crate::{Error, Location, MethodId, Parts, Program};
use std::sync::Arc;

/// Parses and verifies `.bc` text.
pub fn parse(text: &str) -> Result<Program, Error> {
    let mut parser = Parser::default();
    let mut bodies: Vec<(MethodId, Line, Vec<Line>)> = Vec::new();
    let mut deferred = Vec::new();
    let mut in_method = false;
    for line in lexer::lines(text) {
        match (Keyword::of(line), bodies.last_mut()) {
            (None, Some((_, _, body))) if in_method => body.push(line),
            (None, _) => return Err(line.peek().unexpected("a declaration, such as `method main()`")),
            (Some(keyword), _) => {
                in_method = keyword == Keyword::Method;
                if in_method {
                    bodies.push((MethodId::new(parser.declared.methods.len()), line, Vec::new()));
                }
                deferred.extend(parser.declare(keyword, line)?.map(|rest| (keyword, rest)));
            }
        }
    }
    deferred.into_iter().try_for_each(|(keyword, line)| parser.resolve(keyword, line))?;

    let mut code = vec![None; parser.declared.methods.len()];
    for (method, header, lines) in bodies {
        code[method.index()] = Some(body::parse(&mut parser, method, header, &lines)?);
    }
    code.resize(parser.declared.methods.len(), None);
    Program::verify(Parts { declarations: Arc::new(parser.declared), ..parser.parts }, code).map_err(|invalid| {
        let line = lexer::lines(text).find(|line| Some(line.number) == invalid.line);
        Error { message: invalid.message, location: line.map_or(Location::Nowhere, |line| Location::Text(line.span())) }
    })
}
