//! `vm options`

use super::Outcome;
use reprise_jit::tuning::Options;
use reprise_vm::tuning::Tuning;
use std::io::Write;

pub fn list() -> Outcome {
    let (mut out, bold) = (anstream::stdout().lock(), anstyle::Style::new().bold());
    let tables = [
        (
            "Options of a compilation. They take the conditions methods=, level=, phase= and compilation=.",
            Options::default().settings(),
        ),
        ("Thresholds of the VM. Heat estimates the instructions that a method has run.", Tuning::default().settings()),
    ];
    for (heading, settings) in tables {
        writeln!(out, "{bold}{heading}{bold:#}")?;
        for setting in settings {
            writeln!(out, "  {:28} {}", format!("{}={}", setting.name, setting.value), setting.meaning)?;
        }
        writeln!(out)?;
    }
    writeln!(out, "Example: vm run programs/fib.bc --option 'inline-depth=0,methods=Fib.*' --option hot-calls=100")?;
    Ok(0)
}
