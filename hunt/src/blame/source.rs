//! Where in the source a verdict points.

use super::search::Suspect;
use super::step::Step;

/// The line of the last rewrite, if the guilty `step` has made that. Otherwise the first line of the guilty method.
pub fn line_to_blame(suspect: &Suspect, step: Step) -> Option<String> {
    let sources = &suspect.dump.sources;
    // Cranelift's optimiser counts as a rewrite, but works on the whole body.
    if let Some(rewrite) = suspect.rewrites.last()
        && step.is_a_pass()
        && Step::pass(rewrite.pass) == step
    {
        let lines = sources.at(rewrite.method, rewrite.bci);
        let calls: Vec<String> = lines.iter().map(|line| format!("{} in {}", line.place(), line.function)).collect();
        if !calls.is_empty() {
            return Some(calls.join(", from "));
        }
    }
    let unit = suspect.request().unit(suspect.method)?;
    let mut own_lines = unit.code.numbered().filter_map(|(bci, _)| sources.at(unit.method, bci).pop());
    let first = own_lines.find(|line| line.line != 0)?;
    Some(format!("{}, where {} begins", first.place(), first.function))
}
