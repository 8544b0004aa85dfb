//! The values of a `.wast` script as the VM's. `ref.extern N` is N + 1, as an `i32` if the module's references are.
//! A vector is its two halves.

use reprise_bytecode::wasm::UNSUPPORTED;
use reprise_bytecode::{Declarations, RefType, Type, V128, Value};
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

fn external(index: u32) -> u64 {
    u64::from(index) + 1
}

pub fn arguments(arguments: &[WastArg], params: &[Type]) -> Result<Vec<Value>, Stop> {
    let mut values = Vec::new();
    for (index, argument) in arguments.iter().enumerate() {
        let reference = if let Some(Type::Ref(_)) = params.get(index) { Type::OBJECT } else { Type::I32 };
        let WastArg::Core(argument) = argument else { return unsupported() };
        match *argument {
            WastArgCore::I32(value) => values.push(value.into()),
            WastArgCore::I64(value) => values.push(value.into()),
            WastArgCore::F32(value) => values.push(Value::from_bits(Type::F32, value.bits.into())),
            WastArgCore::F64(value) => values.push(Value::from_bits(Type::F64, value.bits)),
            WastArgCore::V128(ref value) => values.extend(V128(value.to_le_bytes()).halves()),
            WastArgCore::RefNull(_) => values.push(Value::from_bits(reference, 0)),
            WastArgCore::RefExtern(number) | WastArgCore::RefHost(number) => {
                values.push(Value::from_bits(reference, external(number)))
            }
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

    fn allows(&self, words: &[Value]) -> bool {
        let bits = words.iter().rev().fold(0, |bits, word| bits << 64 | u128::from(word.bits()));
        words.iter().map(|word| word.ty()).eq(self.ty.words().iter().copied()) && bits & self.mask == self.bits
    }
}

/// How one result compares with what is expected of it.
struct Comparison {
    agrees: bool,
    /// How many words the result should have.
    words: usize,
    expected: String,
}

/// `seen` begins with the result.
fn compare(expected: &WastRetCore, seen: &[Value], declared: &Declarations) -> Result<Comparison, Stop> {
    let reference = |expected: String, allows: &dyn Fn(Value) -> bool| {
        let agrees = seen.first().is_some_and(|&first| matches!(first.ty(), Type::I32 | Type::Ref(_)) && allows(first));
        Ok(Comparison { agrees, words: 1, expected })
    };
    let of_type = |ty: RefType| {
        reference(format!("ref.{ty}"), &|seen| {
            seen.bits() != 0 && (seen.ty() == Type::I32 || declared.fits(seen.ty(), Type::Ref(ty)))
        })
    };
    let pattern = match *expected {
        WastRetCore::I32(value) => Pattern::exactly(value.into()),
        WastRetCore::I64(value) => Pattern::exactly(value.into()),
        WastRetCore::F32(ref pattern) => Pattern::f32(pattern),
        WastRetCore::F64(ref pattern) => Pattern::f64(pattern),
        WastRetCore::V128(ref pattern) => Pattern::vector(pattern),
        WastRetCore::RefNull(_) => return reference("ref.null".into(), &|seen| seen.bits() == 0),
        WastRetCore::RefExtern(Some(index)) | WastRetCore::RefHost(index) => {
            let is_it = |seen: Value| matches!(seen.ty(), Type::I32 | Type::OBJECT) && seen.bits() == external(index);
            return reference(format!("ref.extern {index}"), &is_it);
        }
        WastRetCore::RefExtern(None) | WastRetCore::RefAny => return of_type(RefType::Any),
        WastRetCore::RefFunc(_) => return of_type(RefType::Func),
        WastRetCore::RefEq => return of_type(RefType::Eq),
        WastRetCore::RefI31 => return of_type(RefType::I31),
        WastRetCore::RefStruct => return of_type(RefType::Struct),
        WastRetCore::RefArray => return of_type(RefType::Array),
        WastRetCore::Either(ref choices) => {
            let mut any = Comparison { agrees: false, words: 0, expected: "either".into() };
            for choice in choices {
                let Comparison { agrees, words, expected } = compare(choice, seen, declared)?;
                any = Comparison {
                    agrees: any.agrees || agrees,
                    words,
                    expected: format!("{} ({expected})", any.expected),
                };
            }
            return Ok(any);
        }
        _ => return unsupported(),
    };
    let words = pattern.ty.words().len();
    let agrees = seen.get(..words).is_some_and(|own| pattern.allows(own));
    Ok(Comparison { agrees, words, expected: format!("{}.const {}", pattern.ty, pattern.text) })
}

pub fn check(expected: &[WastRet], seen: &[Value], declared: &Declarations) -> Result<(), Stop> {
    let mut all_agree = true;
    let mut next = 0;
    let mut texts = Vec::new();
    for result in expected {
        let WastRet::Core(result) = result else { return unsupported() };
        let comparison = compare(result, seen.get(next..).unwrap_or_default(), declared)?;
        all_agree &= comparison.agrees;
        next += comparison.words;
        texts.push(comparison.expected);
    }
    if all_agree && next == seen.len() {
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
