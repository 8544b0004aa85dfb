//! A test case as the text of a `.bc` file.

use reprise_bytecode::{Program, SignatureId, Space, text};
use reprise_harness::child::Behaviour;
use reprise_vm::Tier;
use reprise_workbench::test::expecting;
use std::collections::BTreeSet;

/// The comments that make a program a test. It expects the `truth`, or else only that the run ends well.
pub fn test_comments(tiers: &[Tier], flags: &[String], truth: Option<&Behaviour>) -> anyhow::Result<String> {
    let tiers: Vec<String> = tiers.iter().map(Tier::to_string).collect();
    let mut text = format!("; tiers: {}\n", tiers.join(" "));
    if !flags.is_empty() {
        text += &format!("; flags: {}\n", shlex::try_join(flags.iter().map(String::as_str))?);
    }
    Ok(text + truth.and_then(expecting).as_deref().unwrap_or("; status: 0\n"))
}

/// The program as text, without the types that nothing names.
pub fn text_of(program: &Program) -> String {
    let declared = program.declarations();
    let mut named: BTreeSet<SignatureId> = BTreeSet::new();
    for id in declared.method_ids() {
        named.extend(declared.distinct.iter().find(|&&distinct| distinct == declared.method(id).signature));
        for inst in program.code(id).into_iter().flat_map(|code| &code.insts) {
            inst.for_each_item(|space, number| {
                if space == Space::Signature {
                    named.insert(SignatureId(number));
                }
            });
        }
    }
    // The types follow the line with the version, one on each.
    let is_unnamed_type =
        |line: usize| (1..=declared.signatures.len()).contains(&line) && !named.contains(&SignatureId::new(line - 1));
    let whole = text::print(program).to_string();
    whole.split_inclusive('\n').enumerate().filter(|&(line, _)| !is_unnamed_type(line)).map(|(_, text)| text).collect()
}
