//! The values of a `.wast` script as the VM's. `ref.extern N` is N + 1, as an `i32` if the module's references are.

use reprise_bytecode::wasm::UNSUPPORTED;
use reprise_bytecode::{self as bytecode, RefType};
use reprise_vm::runtime::Runtime;
use reprise_vm::{Type, Value};
use wast::core::{NanPattern, V128Pattern, WastArgCore, WastRetCore};
use wast::token::{F32, F64};
use wast::{WastArg, WastRet};

/// Why a module or a call gave no results.
#[derive(Clone, thiserror::Error, Debug)]
pub(super) enum Stop {
    #[error("{UNSUPPORTED}{0}")]
    Unsupported(String),
    #[error("the module is refused: {0}")]
    Invalid(String),
    #[error("the module does not link: {0}")]
    Unlinkable(String),
    #[error("trap: {0}")]
    Trap(String),
    #[error("{0}")]
    Wrong(String),
}

fn unsupported<T>() -> Result<T, Stop> {
    Err(Stop::Unsupported("a value from after WebAssembly 3.0".into()))
}

/// `ty` is what the module has for a reference.
fn external(index: u32, ty: Type) -> Value {
    let number = u64::from(index) + 1;
    if ty == Type::Ref { Value::external(number) } else { Value::from_bits(Type::I32, number) }
}

pub fn arguments(arguments: &[WastArg], params: &[bytecode::Type]) -> Result<Vec<Value>, Stop> {
    let mut values = Vec::new();
    for (index, argument) in arguments.iter().enumerate() {
        let reference = if let Some(bytecode::Type::Ref(_)) = params.get(index) { Type::Ref } else { Type::I32 };
        let WastArg::Core(argument) = argument else { return unsupported() };
        match *argument {
            WastArgCore::I32(value) => values.push(value.into()),
            WastArgCore::I64(value) => values.push(value.into()),
            WastArgCore::F32(value) => values.push(Value::from_bits(Type::F32, value.bits.into())),
            WastArgCore::F64(value) => values.push(Value::from_bits(Type::F64, value.bits)),
            WastArgCore::V128(ref value) => values.push(u128::from_le_bytes(value.to_le_bytes()).into()),
            WastArgCore::RefNull(_) => values.push(Value::from_bits(reference, 0)),
            WastArgCore::RefExtern(number) | WastArgCore::RefHost(number) => values.push(external(number, reference)),
        }
    }
    Ok(values)
}

/// What a script allows for one result, or for one lane of it: any value that has `bits` under `mask`.
struct Pattern {
    ty: Type,
    bits: u128,
    mask: u128,
    text: String,
}

impl Pattern {
    fn exactly(value: Value) -> Pattern {
        Pattern { ty: value.ty(), bits: value.bits().into(), mask: u64::MAX.into(), text: value.to_string() }
    }

    fn float<T>(ty: Type, pattern: &NanPattern<T>, bits: fn(&T) -> u64) -> Pattern {
        let (sign, quiet_nan) = if ty == Type::F32 { (1 << 31, 0x1ff << 22) } else { (1 << 63, 0xfff << 51) };
        match pattern {
            NanPattern::CanonicalNan => Pattern { ty, bits: quiet_nan, mask: sign - 1, text: "nan:canonical".into() },
            NanPattern::ArithmeticNan => {
                Pattern { ty, bits: quiet_nan, mask: quiet_nan, text: "nan:arithmetic".into() }
            }
            NanPattern::Value(value) => Pattern::exactly(Value::from_bits(ty, bits(value))),
        }
    }

    fn f32(pattern: &NanPattern<F32>) -> Pattern {
        Pattern::float(Type::F32, pattern, |value| value.bits.into())
    }

    fn f64(pattern: &NanPattern<F64>) -> Pattern {
        Pattern::float(Type::F64, pattern, |value| value.bits)
    }

    fn vector(pattern: &V128Pattern) -> Pattern {
        let integer = |lane: i64| Pattern::exactly(lane.into());
        let (shape, lanes): (&str, Vec<Pattern>) = match pattern {
            V128Pattern::I8x16(lanes) => ("i8x16", lanes.map(i64::from).map(integer).into()),
            V128Pattern::I16x8(lanes) => ("i16x8", lanes.map(i64::from).map(integer).into()),
            V128Pattern::I32x4(lanes) => ("i32x4", lanes.map(i64::from).map(integer).into()),
            V128Pattern::I64x2(lanes) => ("i64x2", lanes.map(integer).into()),
            V128Pattern::F32x4(lanes) => ("f32x4", lanes.iter().map(Pattern::f32).collect()),
            V128Pattern::F64x2(lanes) => ("f64x2", lanes.iter().map(Pattern::f64).collect()),
        };
        let width = 128 / lanes.len();
        let one_lane = u128::MAX >> (128 - width);
        let mut whole = Pattern { ty: Type::V128, bits: 0, mask: 0, text: shape.into() };
        for (index, lane) in lanes.iter().enumerate() {
            whole.bits |= (lane.bits & one_lane) << (index * width);
            whole.mask |= (lane.mask & one_lane) << (index * width);
            whole.text += &format!(" {}", lane.text);
        }
        whole
    }

    fn allows(&self, value: Value) -> bool {
        let bits = u128::try_from(value).unwrap_or(value.bits().into());
        value.ty() == self.ty && bits & self.mask == self.bits
    }
}

/// How one result compares with what is expected of it.
struct Comparison {
    agrees: bool,
    expected: String,
}

/// There is no `seen` if the call had too few results.
fn compare(expected: &WastRetCore, seen: Option<Value>, runtime: &Runtime) -> Result<Comparison, Stop> {
    let reference = |expected: String, allows: &dyn Fn(Value) -> bool| {
        let agrees = seen.is_some_and(|seen| matches!(seen.ty(), Type::I32 | Type::Ref) && allows(seen));
        Ok(Comparison { agrees, expected })
    };
    let of_type = |ty: RefType| {
        reference(format!("ref.{ty}"), &|seen| match runtime.type_of(seen) {
            Some(found) => runtime.engine.program.declarations().is_subtype(found, ty),
            None => seen.ty() == Type::I32 && seen.bits() != 0,
        })
    };
    let pattern = match *expected {
        WastRetCore::I32(value) => Pattern::exactly(value.into()),
        WastRetCore::I64(value) => Pattern::exactly(value.into()),
        WastRetCore::F32(ref pattern) => Pattern::f32(pattern),
        WastRetCore::F64(ref pattern) => Pattern::f64(pattern),
        WastRetCore::V128(ref pattern) => Pattern::vector(pattern),
        WastRetCore::RefNull(_) => return reference("ref.null".into(), &|seen| seen == Value::from_bits(seen.ty(), 0)),
        WastRetCore::RefExtern(Some(index)) | WastRetCore::RefHost(index) => {
            return reference(format!("ref.extern {index}"), &|seen| seen == external(index, seen.ty()));
        }
        WastRetCore::RefExtern(None) | WastRetCore::RefAny => return of_type(RefType::Any),
        WastRetCore::RefFunc(_) => return of_type(RefType::Func),
        WastRetCore::RefEq => return of_type(RefType::Eq),
        WastRetCore::RefI31 => return of_type(RefType::I31),
        WastRetCore::RefStruct => return of_type(RefType::Struct),
        WastRetCore::RefArray => return of_type(RefType::Array),
        WastRetCore::Either(ref choices) => {
            let mut any = Comparison { agrees: false, expected: "either".into() };
            for choice in choices {
                let Comparison { agrees, expected } = compare(choice, seen, runtime)?;
                any = Comparison { agrees: any.agrees || agrees, expected: format!("{} ({expected})", any.expected) };
            }
            return Ok(any);
        }
        _ => return unsupported(),
    };
    let agrees = seen.is_some_and(|seen| pattern.allows(seen));
    Ok(Comparison { agrees, expected: format!("{}.const {}", pattern.ty, pattern.text) })
}

pub fn check(expected: &[WastRet], seen: &[Value], runtime: &Runtime) -> Result<(), Stop> {
    let mut all_agree = true;
    let mut texts = Vec::new();
    for (index, result) in expected.iter().enumerate() {
        let WastRet::Core(result) = result else { return unsupported() };
        let comparison = compare(result, seen.get(index).copied(), runtime)?;
        all_agree &= comparison.agrees;
        texts.push(comparison.expected);
    }
    if all_agree && expected.len() == seen.len() {
        return Ok(());
    }
    Err(Stop::Wrong(format!("expected {}, seen {}", listed(texts), seen_text(seen))))
}

/// As in a script: `(i32.const 1) (f32.const -0.0)`.
pub fn seen_text(values: &[Value]) -> String {
    listed(values.iter().map(|value| format!("{}.const {value}", value.ty())).collect())
}

fn listed(values: Vec<String>) -> String {
    if values.is_empty() { "no result".into() } else { format!("({})", values.join(") (")) }
}
