//! Where in the source a verdict points.

use reprise_bytecode::MethodId;
use reprise_dump::format::SourceTable;
use reprise_jit::{Decision, Request};

/// The line of the last rewrite, if the guilty `step` has made that. Otherwise the first line of the guilty `method`.
pub fn line_to_blame(
    sources: &SourceTable,
    request: &Request,
    last_rewrite: Option<&Decision>,
    method: MethodId,
    step: &str,
) -> Option<String> {
    // Cranelift's optimiser counts as a rewrite, but works on the whole body.
    let is_ours = reprise_ir::PASSES.iter().any(|pass| pass.name == step);
    if let Some(rewrite) = last_rewrite
        && is_ours
        && rewrite.pass == step
    {
        let lines = sources.at(rewrite.method, rewrite.bci);
        let calls: Vec<String> = lines.iter().map(|line| format!("{} in {}", line.place(), line.function)).collect();
        if !calls.is_empty() {
            return Some(calls.join(", from "));
        }
    }
    let unit = request.units.iter().find(|unit| unit.method == method)?;
    let mut own_lines = (0..unit.code.insts.len() as u32).filter_map(|bci| sources.at(method, bci).pop());
    let first = own_lines.find(|line| line.line != 0)?;
    Some(format!("{}, where {} begins", first.place(), first.function))
}
