//! Vectors as text: a shape and its lanes, as in `f32x4(1.0, 0.5, 0.0, -inf)`.

use super::lexer::{self, Line, Token};
use super::literal::parse_value;
use crate::types::Commas;
use crate::{Error, Type, V128, Value, VectorOp};
use std::fmt;

/// The type that each lane is written in, and its bytes.
fn lanes_of(shape: &str) -> Option<(Type, usize)> {
    match shape {
        "i8x16" => Some((Type::I32, 1)),
        "i16x8" => Some((Type::I32, 2)),
        "i32x4" => Some((Type::I32, 4)),
        "i64x2" => Some((Type::I64, 8)),
        "f32x4" => Some((Type::F32, 4)),
        "f64x2" => Some((Type::F64, 8)),
        _ => None,
    }
}

pub(super) fn begins(mut line: Line) -> bool {
    lanes_of(line.next().text).is_some() && line.eat("(")
}

/// `number` gives the text of the number that a token stands for.
pub(super) fn read<'a>(
    line: &mut Line<'a>,
    number: impl Fn(Token<'a>) -> Result<String, Error>,
) -> Result<V128, Error> {
    let shape = line.next();
    let (ty, bytes) = lanes_of(shape.text).ok_or_else(|| shape.unexpected("a vector, such as `i32x4(1, 2, 3, 4)`"))?;
    let tokens = line.parenthesised(|line| Ok(line.next()))?;
    if tokens.len() != 16 / bytes {
        return Err(shape.error(format!("`{}` has {} lanes, but is given {}", shape.text, 16 / bytes, tokens.len())));
    }
    let mut vector = V128::default();
    for (lane, token) in vector.0.chunks_mut(bytes).zip(tokens) {
        let bits = parse_value(&number(token)?, ty).map_err(|message| token.error(message))?.bits();
        let width = 8 * bytes;
        if width < 32 && !(-1 << (width - 1)..1 << width).contains(&(bits as i32)) {
            return Err(token.error(format!("`{}` is not a number that fits in {width} bits", token.text)));
        }
        lane.copy_from_slice(&bits.to_le_bytes()[..bytes]);
    }
    Ok(vector)
}

/// Reads a vector that stands alone, such as an argument.
pub fn parse_vector(text: &str) -> Result<V128, String> {
    let mut line = lexer::lines(text).next().ok_or("expected a vector, such as `i32x4(1, 2, 3, 4)`")?;
    let vector = read(&mut line, |token| Ok(token.text.into())).map_err(|error| error.message)?;
    line.finish().map_err(|error| error.message)?;
    Ok(vector)
}

/// The text of each of a call's arguments or results, from their words.
pub fn show_values(types: &[Type], words: &[Value]) -> Vec<String> {
    let mut rest = words;
    let mut texts = Vec::new();
    for ty in types {
        let (own, others) = rest.split_at(ty.words().len());
        texts.push(match own {
            [low, high] => V128::from_words([low.bits(), high.bits()]).to_string(),
            _ => own[0].to_string(),
        });
        rest = others;
    }
    texts
}

impl VectorOp {
    /// A shuffle's literal names bytes, so it is shown in bytes.
    pub fn show_literal(self, literal: V128) -> String {
        if self == VectorOp::I8x16Shuffle { format!("i8x16({})", Commas(literal.0)) } else { literal.to_string() }
    }
}

/// A vector does not know its shape, so it is shown as four integers: small ones in decimal, and others as bits.
impl fmt::Display for V128 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lanes = self.0.as_chunks().0.iter().map(|&bytes| {
            let lane = i32::from_le_bytes(bytes);
            if lane.unsigned_abs() < 1 << 16 { lane.to_string() } else { format!("{lane:#010x}") }
        });
        write!(f, "i32x4({})", Commas(lanes))
    }
}
