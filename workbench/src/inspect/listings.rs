//! What the VM can be asked for.

use reprise_dump::agent::Settings;
use reprise_harness::error::Exit;
use reprise_harness::terminal::BOLD;
use reprise_ir::{PASSES, Runs};
use reprise_jit::tuning::{Options, Setting};
use reprise_vm::tuning::Tuning;
use std::io::{self, Write};

pub fn list_options() -> Exit {
    let mut out = anstream::stdout().lock();
    let heading = "Options of a compilation. They take the conditions methods=, level=, phase= and compilation=.";
    write_table(&mut out, heading, &Options::default().settings())?;
    let heading = "Thresholds of the VM. Heat estimates the instructions that a method has run.";
    write_table(&mut out, heading, &Tuning::default().settings())?;
    writeln!(out, "Example: vm run programs/fib.bc --option 'inline-depth=0,methods=Fib.*' --option hot-calls=100")?;
    Ok(0)
}

fn write_table(out: &mut impl Write, heading: &str, settings: &[Setting]) -> io::Result<()> {
    writeln!(out, "{BOLD}{heading}{BOLD:#}")?;
    for setting in settings {
        let default = format!("{}={}", setting.name, setting.value);
        writeln!(out, "  {default:28} {}", setting.meaning)?;
    }
    writeln!(out)
}

/// A line for each, in the order in which they run.
pub fn list_passes() -> Exit {
    let mut out = anstream::stdout().lock();
    let width = PASSES.iter().map(|pass| pass.name.len()).max().unwrap_or(0);
    for pass in PASSES {
        let bodies = match pass.runs {
            Runs::Always => "all",
            Runs::InHotBodies => "hot",
        };
        writeln!(out, "{BOLD}{:width$}{BOLD:#}  {bodies:9}  {}", pass.name, pass.summary)?;
    }
    Ok(0)
}

pub fn list_dump_agents(settings: &Settings) -> Exit {
    for agent in &settings.agents {
        writeln!(io::stdout(), "--dump {agent}")?;
    }
    Ok(0)
}
