//! Which method a run calls, and with what.

use anyhow::Context;
use reprise_bytecode::{MethodId, Value, text};
use reprise_harness::error::usage;
use reprise_vm::Program;
use std::ffi::OsString;

pub struct Entry {
    /// What a WASI library needs called first.
    pub initialiser: Option<MethodId>,
    pub method: MethodId,
    pub args: Vec<Value>,
}

/// The method that `invoke` names, or else the program's own entry.
pub fn choose(program: &Program, invoke: Option<&str>, args: &[OsString]) -> anyhow::Result<Entry> {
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
        return Err(usage(format!("{name}{signature} takes {wanted} argument(s) after `--`, not {}", words.len())));
    }
    let mut args = Vec::new();
    for (word, &ty) in words.iter().zip(&signature.params) {
        args.extend(text::parse_argument(word, ty).map_err(usage)?);
    }
    Ok(Entry { initialiser, method, args })
}

fn asks_wasi_for_args(program: &reprise_bytecode::Program, method: MethodId) -> bool {
    let declarations = program.declarations();
    let mut imports = declarations.methods.iter().filter_map(|method| method.import.as_ref());
    let is_wasi = program.find_method("_start") == Some(method) || imports.any(|import| import.field == "args_get");
    is_wasi && declarations.signature(method).params.is_empty()
}
