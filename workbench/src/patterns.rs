//! A pattern that matches no method is a mistake, and would otherwise pass in silence.

use reprise_bytecode::{Declarations, Pattern, suggestion};
use reprise_harness::error::usage;
use reprise_vm::Program;

/// Each pattern comes after the name of what gave it.
pub fn check(patterns: &[(&str, &Pattern)], program: &Program) -> anyhow::Result<()> {
    let declarations = program.verified.declarations();
    for &(origin, pattern) in patterns {
        if !pattern.matches_any(declarations) {
            let hint = hint(origin, &pattern.to_string(), declarations);
            return Err(usage(format!("{origin}: no method of {} matches `{pattern}`{hint}", program.name)));
        }
    }
    Ok(())
}

fn hint(origin: &str, pattern: &str, declarations: &Declarations) -> String {
    // A misspelt place leaves all of `PLACE:METHOD` to be read as the pattern.
    if origin == "--crash-in"
        && let Some((place, rest)) = pattern.split_once(':')
        && !rest.starts_with(':')
        && !place.contains('(')
    {
        return format!(", and `{place}` is no place; `--crash-in list` has those");
    }
    let name = pattern.split('(').next().unwrap_or(pattern);
    suggestion(name, declarations.methods.iter().map(|method| &*method.name))
}
