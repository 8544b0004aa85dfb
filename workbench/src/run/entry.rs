//! Which method a run calls, and with what.

use anyhow::Context;
use reprise_bytecode::{MethodId, RefType, Type, text};
use reprise_harness::error::usage;
use reprise_vm::runtime::Runtime;
use reprise_vm::{Program, Value};
use std::ffi::OsString;

pub struct Entry {
    /// What a WASI library needs called first.
    pub initialiser: Option<MethodId>,
    pub method: MethodId,
    pub args: Vec<Value>,
}

/// The method that `invoke` names, or else the program's own entry.
pub fn choose(program: &Program, runtime: &Runtime, invoke: Option<&str>, args: &[OsString]) -> anyhow::Result<Entry> {
    let Program { verified: program, name: file } = program;
    let method = match invoke {
        Some(name) => program.find_method(name).ok_or_else(|| usage(format!("{file} has no method `{name}`")))?,
        None => program.entry().with_context(|| {
            format!(
                "{file}: there is no `main`, `_start` or single `X.main` to run; `--invoke NAME` calls another method"
            )
        })?,
    };
    let initialiser = program.initialiser().filter(|&initialiser| initialiser != method);
    if asks_wasi_for_args(program, method) {
        return Ok(Entry { initialiser, method, args: Vec::new() });
    }

    let mut words: Vec<String> = args.iter().map(|arg| arg.to_string_lossy().into()).collect();
    if invoke.is_none() {
        words.extend(program.parts().default_args.iter().skip(args.len()).cloned());
    }
    let signature = program.declarations().signature(method);
    if words.len() != signature.params.len() {
        let name = program.declarations().display_name(method);
        let wanted = signature.params.len();
        let signature = program.declarations().show_signature(signature);
        return Err(usage(format!("{name}{signature} takes {wanted} argument(s) after `--`, not {}", words.len())));
    }
    let mut args = Vec::new();
    for (word, &ty) in words.iter().zip(&signature.params) {
        args.push(argument(word, ty, runtime).map_err(usage)?);
    }
    Ok(Entry { initialiser, method, args })
}

fn argument(word: &str, ty: Type, runtime: &Runtime) -> Result<Value, String> {
    match ty {
        Type::I32 | Type::I64 | Type::F32 | Type::F64 => {
            Ok(Value::from_bits(ty.into(), text::parse_value(word, ty)?.bits()))
        }
        Type::V128 => Ok(u128::from_le_bytes(text::parse_vector(word)?.0).into()),
        Type::Ref(_) if word == "null" => Ok(Value::NULL),
        Type::Ref(to) if to.top() == RefType::Func => match runtime.engine.program.find_method(word) {
            Some(method) => Ok(runtime.reference_to(method)),
            None => Err(format!("`{word}` is neither `null` nor the name of a method")),
        },
        Type::Ref(_) => i31(word).ok_or_else(|| {
            format!(
                "`{word}` is neither `null` nor a number of 31 bits as in `i31(5)`; only the program can make an object"
            )
        }),
    }
}

fn i31(word: &str) -> Option<Value> {
    let number = word.strip_prefix("i31(")?.strip_suffix(')')?.parse().ok()?;
    Some(Value::i31(number)).filter(|value| value.as_i31() == Some(number))
}

fn asks_wasi_for_args(program: &reprise_bytecode::Program, method: MethodId) -> bool {
    let declarations = program.declarations();
    let mut imports = declarations.methods.iter().filter_map(|method| method.import.as_ref());
    let is_wasi = program.find_method("_start") == Some(method) || imports.any(|import| import.field == "args_get");
    is_wasi && declarations.signature(method).params.is_empty()
}
