//! A test case as the text of a `.bc` file.

use reprise_bytecode::{Program, text};
use reprise_harness::child::Behaviour;
use reprise_vm::Tier;
use reprise_workbench::test::expecting;
use std::collections::HashMap;

/// The comments that make a program a test. It expects the `truth`, or else only that the run ends well.
pub fn test_comments(tiers: &[Tier], flags: &[String], truth: Option<&Behaviour>) -> anyhow::Result<String> {
    let tiers: Vec<String> = tiers.iter().map(Tier::to_string).collect();
    let mut text = format!("; tiers: {}\n", tiers.join(" "));
    if !flags.is_empty() {
        text += &format!("; flags: {}\n", shlex::try_join(flags.iter().map(String::as_str))?);
    }
    Ok(text + truth.and_then(expecting).as_deref().unwrap_or("; status: 0\n"))
}

/// The program as text, without the signatures that nothing names.
pub fn text_of(program: &Program) -> String {
    let whole = text::print(program).to_string();
    let mut mentions: HashMap<&str, usize> = HashMap::new();
    for word in whole.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| word.starts_with("sig")) {
        *mentions.entry(word).or_default() += 1;
    }
    let is_unnamed_type = |line: &str| {
        let name = line.strip_prefix("type ").and_then(|rest| rest.split('(').next());
        name.is_some_and(|name| mentions.get(name) == Some(&1))
    };
    whole.split_inclusive('\n').filter(|line| !is_unnamed_type(line)).collect()
}
