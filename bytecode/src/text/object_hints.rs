//! Hints for the mistakes that people make with references and objects. As in `hints`, the line has been refused.

use super::body::Body;
use super::lexer::{Line, Token};
use crate::{Error, ObjectOp, Type};

/// `n: Node = null`, which the parser has taken for a label and an assignment to `Node`.
pub(super) fn type_without_ref(body: &Body, line: Line) -> Option<Error> {
    let tokens: Vec<Token> = line.tokens().take_while(|token| token.text != "=").collect();
    let [_, colon, written @ ..] = &tokens[..] else { return None };
    if colon.text != ":" || tokens.len() == line.tokens().count() {
        return None;
    }
    match written {
        [name] if body.type_of(*name).is_some() => None,
        [name] if body.file.ref_type(*name).is_ok() => {
            Some(name.error(format!("a reference has the type `ref {}`", name.text)))
        }
        [name] if name.text.ends_with("ref") => {
            Some(name.error("the type of a reference is as in `ref Node` or `ref any`"))
        }
        [first, null, _] if first.text == "ref" && null.text == "null" => body.file.ref_type(*null).err(),
        _ => None,
    }
}

/// `word` stands where the instruction should.
pub(super) fn wrong_form(body: &Body, word: Token, rest: &[Token]) -> Option<Error> {
    let first = *rest.first()?;
    let is_reference = |token: &Token| matches!(body.type_of(*token), Some(Type::Ref(_)));
    let advice = match word.text {
        "eq" | "ne" | "eqz" if rest.iter().any(is_reference) => {
            "a reference is no number: test it with `c = ref.is_null a` or `c = ref.eq a, b`".into()
        }
        "call" if is_reference(&first) && !body.file.has_method(first) => {
            format!("`{0}` is a register: write `call_ref {0}(...)`", first.text)
        }
        mnemonic => {
            let op = ObjectOp::blank(mnemonic)?;
            let has_punctuation = rest.iter().any(|token| matches!(token.text, "(" | "[" | "{"));
            let begins_with_name = form(op).starts_with(char::is_uppercase);
            let owner = first.text.split('.').next()?;
            let is_register = body.has_register(owner) && body.file.classes.by_name(owner).is_none();
            if !has_punctuation && first.text != "ref" && !(begins_with_name && is_register) {
                return None;
            }
            format!("this is written as in `{mnemonic} {}`", form(op))
        }
    };
    Some(word.error(advice))
}

/// An example of what follows the mnemonic.
pub(super) fn form(op: ObjectOp) -> &'static str {
    match op {
        ObjectOp::StructNew(_) => "Node, value, next",
        ObjectOp::StructGet { .. } => "Node.next, node",
        ObjectOp::StructSet { .. } => "Node.next, node, value",
        ObjectOp::ArrayNew(_) => "Ints, value, length",
        ObjectOp::ArrayOf { .. } => "Ints, 1, 2, 3",
        ObjectOp::ArrayNewData { .. } | ObjectOp::ArrayNewElem { .. } => "Items, segment, from, length",
        ObjectOp::ArrayGet { .. } => "Ints, array, index",
        ObjectOp::ArraySet(_) => "Ints, array, index, value",
        ObjectOp::ArrayLen => "array",
        ObjectOp::ArrayFill(_) => "Ints, array, to, value, count",
        ObjectOp::ArrayCopy { .. } => "Ints, Ints, array, to, source, from, count",
        ObjectOp::ArrayInitData { .. } | ObjectOp::ArrayInitElem { .. } => "Items, segment, array, to, from, count",
        ObjectOp::Test { ty, .. } if op == ObjectOp::is_null(ty) => "node",
        ObjectOp::Test { .. } | ObjectOp::Cast { .. } => "Circle, shape",
        ObjectOp::CheckNotNull { .. } => "node",
        ObjectOp::Eq => "a, b",
        ObjectOp::I31New => "number",
        ObjectOp::I31Get { .. } => "reference",
        ObjectOp::Method(_) => "Circle.area",
    }
}
