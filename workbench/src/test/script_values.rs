//! The values of a `.wast` script as the VM's. A reference is an `i32`: zero for null, and `ref.extern N` is N + 1.

use super::script::Stop;
use reprise_bytecode::{Type, Value};
use wast::core::{NanPattern, WastArgCore, WastRetCore};
use wast::{WastArg, WastRet};

fn unsupported<T>() -> Result<T, Stop> {
    Err(Stop::Unsupported("SIMD or GC values".into()))
}

fn external(index: u32) -> Value {
    Value::from_bits(Type::I32, u64::from(index) + 1)
}

pub fn argument(argument: &WastArg) -> Result<Value, Stop> {
    let WastArg::Core(argument) = argument else { return unsupported() };
    Ok(match *argument {
        WastArgCore::I32(value) => value.into(),
        WastArgCore::I64(value) => value.into(),
        WastArgCore::F32(value) => Value::from_bits(Type::F32, value.bits.into()),
        WastArgCore::F64(value) => Value::from_bits(Type::F64, value.bits),
        WastArgCore::RefNull(_) => 0_i32.into(),
        WastArgCore::RefExtern(index) => external(index),
        WastArgCore::V128(_) | WastArgCore::RefHost(_) => return unsupported(),
    })
}

pub fn matches(expected: &WastRet, seen: Value) -> Result<bool, Stop> {
    let WastRet::Core(expected) = expected else { return unsupported() };
    Ok(match *expected {
        WastRetCore::I32(value) => seen == value.into(),
        WastRetCore::I64(value) => seen == value.into(),
        WastRetCore::F32(ref pattern) => seen.ty() == Type::F32 && fits(pattern, |value| value.bits.into(), seen),
        WastRetCore::F64(ref pattern) => seen.ty() == Type::F64 && fits(pattern, |value| value.bits, seen),
        WastRetCore::RefNull(_) => seen == 0_i32.into(),
        WastRetCore::RefExtern(Some(index)) => seen == external(index),
        WastRetCore::RefExtern(None) | WastRetCore::RefFunc(_) => seen.ty() == Type::I32 && seen.bits() != 0,
        _ => return unsupported(),
    })
}

fn fits<T>(pattern: &NanPattern<T>, bits: fn(&T) -> u64, seen: Value) -> bool {
    let (sign, quiet_nan): (u64, u64) =
        if seen.ty() == Type::F32 { (1 << 31, 0x1ff << 22) } else { (1 << 63, 0xfff << 51) };
    match pattern {
        NanPattern::CanonicalNan => seen.bits() & !sign == quiet_nan,
        NanPattern::ArithmeticNan => seen.bits() & quiet_nan == quiet_nan,
        NanPattern::Value(value) => seen.bits() == bits(value),
    }
}

/// As in a script: `(i32.const 1) (f32.const -0.0)`.
pub fn seen_text(values: &[Value]) -> String {
    listed(values.iter().map(|&value| constant(value)))
}

pub fn expected_text(values: &[WastRet]) -> String {
    listed(values.iter().map(|value| match *value {
        WastRet::Core(WastRetCore::I32(value)) => constant(value.into()),
        WastRet::Core(WastRetCore::I64(value)) => constant(value.into()),
        WastRet::Core(WastRetCore::F32(ref pattern)) => float(Type::F32, pattern, |value| value.bits.into()),
        WastRet::Core(WastRetCore::F64(ref pattern)) => float(Type::F64, pattern, |value| value.bits),
        WastRet::Core(WastRetCore::RefNull(_)) => "ref.null".into(),
        WastRet::Core(WastRetCore::RefExtern(Some(index))) => format!("ref.extern {index}"),
        _ => "a reference that is not null".into(),
    }))
}

fn listed(values: impl Iterator<Item = String>) -> String {
    values.map(|value| format!("({value})")).reduce(|all, next| format!("{all} {next}")).unwrap_or("no result".into())
}

fn constant(value: Value) -> String {
    format!("{}.const {value}", value.ty())
}

fn float<T>(ty: Type, pattern: &NanPattern<T>, bits: fn(&T) -> u64) -> String {
    match pattern {
        NanPattern::CanonicalNan => format!("{ty}.const nan:canonical"),
        NanPattern::ArithmeticNan => format!("{ty}.const nan:arithmetic"),
        NanPattern::Value(value) => constant(Value::from_bits(ty, bits(value))),
    }
}
