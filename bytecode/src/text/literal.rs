//! Numbers, strings and names, read and printed without loss.

use crate::{RefType, Type, Value};
use std::fmt::{self, Write};

/// The type that a literal has when nothing else gives it one, or `None` if `text` is no literal.
pub(super) fn default_type(text: &str) -> Option<Type> {
    let digits = text.trim_start_matches(['-', '+']);
    if digits.starts_with("0x") {
        Some(Type::I64)
    } else if digits.starts_with(|c: char| c.is_ascii_digit()) {
        Some(if digits.contains(['.', 'e', 'E']) { Type::F64 } else { Type::I64 })
    } else {
        (digits == "inf" || digits == "nan" || digits.starts_with("nan.0x")).then_some(Type::F64)
    }
}

/// Reads a number of type `ty`. An integer may be written signed or unsigned.
pub fn parse_value(text: &str, ty: Type) -> Result<Value, String> {
    let plain = text.replace('_', "");
    let negative = plain.starts_with('-');
    let digits = plain.strip_prefix(['-', '+']).unwrap_or(&plain);
    let width = if matches!(ty, Type::I32 | Type::F32) { 32 } else { 64 };
    let sign = u64::from(negative) << (width - 1);
    let bits = match ty {
        _ if digits.starts_with(['-', '+']) => None,
        Type::Ref(_) if text == "null" => Some(0),
        Type::Ref(_) => return Err(format!("`{text}` is no reference: the only one that can be written is `null`")),
        Type::V128 if plain == "0" => Some(0),
        Type::V128 => return Err(format!("`{text}` is no v128: make one with `splat` or as `i32x4(1, 2, 3, 4)`")),
        Type::I32 | Type::I64 => {
            let magnitude =
                digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| u64::from_str_radix(hex, 16));
            let most = if negative { sign } else { u64::MAX >> (64 - width) };
            magnitude.ok().filter(|&n| n <= most).map(|n| if negative { n.wrapping_neg() } else { n })
        }
        Type::F32 | Type::F64 if digits.starts_with("nan") => {
            let (exponent, payload_mask) = nan_fields(ty);
            let payload = match digits.strip_prefix("nan.0x") {
                Some(hex) => u64::from_str_radix(hex, 16).ok().filter(|payload| (1..=payload_mask).contains(payload)),
                None => (digits == "nan").then_some(payload_mask / 2 + 1),
            };
            payload.map(|payload| sign | exponent | payload)
        }
        Type::F32 => digits
            .parse()
            .ok()
            .filter(|x: &f32| x.is_finite() || digits == "inf")
            .map(|x| sign | u64::from(x.to_bits())),
        Type::F64 => digits.parse().ok().filter(|x: &f64| x.is_finite() || digits == "inf").map(|x| sign | x.to_bits()),
    };
    bits.map(|bits| Value::from_bits(ty, bits)).ok_or_else(|| format!("`{text}` is not a number that fits in {ty}"))
}

/// The masks of a NaN's exponent and payload.
fn nan_fields(ty: Type) -> (u64, u64) {
    if ty == Type::F32 { (0xff << 23, (1 << 23) - 1) } else { (0x7ff << 52, (1 << 52) - 1) }
}

/// Prints the literal that reads back as the same bits.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (bits, (exponent, payload_mask)) = (self.bits(), nan_fields(self.ty()));
        let payload = bits & payload_mask;
        match self.ty() {
            Type::I32 => write!(f, "{}", bits as i32),
            Type::Ref(RefType::I31) if bits != 0 => write!(f, "i31({})", bits as i32 >> 1),
            Type::Ref(_) if bits == 0 => f.write_str("null"),
            Type::Ref(to) if to.top() == RefType::Func => f.write_str("method"),
            Type::Ref(_) => f.write_str("object"),
            Type::I64 | Type::V128 => write!(f, "{}", bits as i64),
            _ if bits & exponent == exponent && payload != 0 => {
                f.write_str(if bits == exponent | payload { "nan" } else { "-nan" })?;
                if payload == payload_mask / 2 + 1 { Ok(()) } else { write!(f, ".{payload:#x}") }
            }
            Type::F32 => write!(f, "{:?}", f32::from_bits(bits as u32)),
            Type::F64 => write!(f, "{:?}", f64::from_bits(bits)),
        }
    }
}

/// The bytes that the inside of a quoted string stands for.
pub(super) fn unescape(text: &str) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::with_capacity(text.len());
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        match c {
            '\\' => bytes.push(match chars.next() {
                Some('n') => b'\n',
                Some('r') => b'\r',
                Some('t') => b'\t',
                Some('0') => 0,
                Some(c @ ('\\' | '"' | '\'')) => c as u8,
                Some('x') => {
                    let mut digit = || chars.next().and_then(|c| c.to_digit(16));
                    digit()
                        .zip(digit())
                        .map(|(high, low)| (high * 16 + low) as u8)
                        .ok_or("`\\x` needs two hex digits")?
                }
                _ => return Err(r#"unknown escape: the escapes are \n \r \t \0 \\ \" \' and \xNN"#.into()),
            }),
            char::REPLACEMENT_CHARACTER => return Err("this string is not UTF-8: save the file as UTF-8".into()),
            _ => bytes.extend(c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    Ok(bytes)
}

/// Prints bytes as a quoted string.
pub(super) struct Quoted<'a>(pub &'a [u8]);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", self.0.escape_ascii())
    }
}

pub(super) fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '$' | '.')
}

/// Prints a name, in quotes unless it reads back as a word.
#[derive(Clone, Copy)]
pub(super) struct Name<'a>(pub &'a str);

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Name(name) = *self;
        if !name.is_empty() && name.chars().all(is_word_char) && default_type(name).is_none() && name != "null" {
            name.chars().try_for_each(|c| f.write_char(c))
        } else {
            Quoted(name.as_bytes()).fmt(f)
        }
    }
}
