//! Imports the WebAssembly text format, keeping its line numbers for stack traces.

use super::supplied::ALL_FRESH;
use super::{binary, scope};
use crate::{Error, Location, Program};
use wast::core::{FuncKind, ModuleField, ModuleKind};
use wast::parser::{self, ParseBuffer};
use wast::token::Span;

pub fn import_text(text: &str) -> Result<Program, Error> {
    let located = |error: wast::Error| Error::at(error.span().offset()..error.span().offset(), error.message());
    let mut lexer = wast::lexer::Lexer::new(text);
    lexer.allow_confusing_unicode(true);
    let mut buffer = ParseBuffer::new_with_lexer(lexer).map_err(located)?;
    buffer.track_instr_spans(true);
    let wast::Wat::Module(mut module) = parser::parse(&buffer).map_err(located)? else {
        return Err(scope::COMPONENTS.refusal());
    };
    let bytes = module.encode().map_err(located)?;
    let ModuleKind::Text(fields) = &module.kind else { return binary::import(bytes) };

    let bodies: Vec<Vec<Span>> = fields.iter().filter_map(operator_spans).collect();
    let newlines: Vec<usize> = text.match_indices('\n').map(|(offset, _)| offset).collect();
    let line = |span: &Span| newlines.partition_point(|&newline| newline < span.offset()) as u32 + 1;
    let lines = bodies.iter().map(|spans| spans.iter().map(line).collect()).collect();
    binary::read(bytes.clone(), Some(lines), ALL_FRESH).map_err(|error| {
        let Location::Binary(offset) = error.location else { return error };
        let span = operator_at(&bytes, offset).and_then(|(body, operator)| bodies.get(body)?.get(operator));
        let at = span.unwrap_or(&module.span).offset();
        Error::at(at..at, error.message)
    })
}

/// Where each operator of a function stands. The final `end` is not written, and takes the place of the one before.
fn operator_spans(field: &ModuleField) -> Option<Vec<Span>> {
    let ModuleField::Func(function) = field else { return None };
    let FuncKind::Inline { expression, .. } = &function.kind else { return None };
    let spans = expression.instr_spans.as_deref().unwrap_or_default();
    Some(spans.iter().chain([spans.last().unwrap_or(&function.span)]).copied().collect())
}

/// The indices of the body and of the operator at `offset`.
fn operator_at(bytes: &[u8], offset: u64) -> Option<(usize, usize)> {
    let bodies = wasmparser::Parser::new(0).parse_all(bytes).filter_map(|payload| match payload {
        Ok(wasmparser::Payload::CodeSectionEntry(body)) => Some(body),
        _ => None,
    });
    let (index, body) = bodies.enumerate().find(|(_, body)| body.range().contains(&offset))?;
    let mut operators = body.get_operators_reader().ok()?.into_iter_with_offsets().map_while(Result::ok);
    Some((index, operators.position(|(_, at)| at >= offset)?))
}
