//! Makes a small test of a large failure.
//!
//! | Given | Module | A trial is |
//! | --- | --- | --- |
//! | A run that goes wrong when it is compiled | `run`, with `verdict` | A run of a real VM, judged by the evaluator |
//! | Any program and a command | `command` | That command |
//! | The dump of a crash in the compiler | `crash` | One call of the compiler |
//!
//! Each is a judge for the one shrinker.

mod clif_test;
mod command;
mod crash;
mod finding;
mod output;
mod probes;
mod run;
mod verdict;

pub use crate::lift::WrongRun;
pub use command::ByCommand;
pub use crash::Reduce;
pub(crate) use run::{Reduction, reduce};

use crate::trials::Progress;
use reprise_harness::error::{Exit, status};
use reprise_harness::files;
use reprise_harness::output::Kind;
use reprise_harness::terminal::{BOLD, counted};
use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

/// Whether the file is a dump or a core, as against a program. One that cannot be read goes by its name.
pub fn is_dump(file: &Path) -> bool {
    if reprise_outside::looks_like_a_core(file) {
        return true;
    }
    let mut start = Vec::new();
    if file.is_file() {
        let _ = std::fs::File::open(file).and_then(|file| file.take(256).read_to_end(&mut start));
    }
    files::has_extension(file, "xml") || reprise_bytecode::decode(&start).trim_start().starts_with('<')
}

/// Writes the test to `output`, and prints the verdict. After the `timeout` the shrinking ends with what it has.
pub fn wrong_run(run: WrongRun, output: &Path, timeout: Duration) -> Exit {
    // The test holds values from the program's memory.
    let output = output::check(output, run.file)?.private();
    let reduction = reduce(run, run.subject.tier(), Progress::new(timeout, false))?;
    let mut out = anstream::stdout().lock();
    let finding = match reduction {
        Reduction::Found(finding) => finding,
        Reduction::NothingDiffers => {
            writeln!(out, "With `--sync` the program does what it does in the interpreter. Code that a run does not")?;
            writeln!(out, "compile cannot go wrong in it: try `--tier warm`, `--tier hot` or `--stress`.")?;
            writeln!(out, "nothing differs, so there is nothing to reduce")?;
            return Ok(status::FAILED);
        }
        Reduction::NotPinnedDown { symptom } => anyhow::bail!(
            "with the compiler {}, but no part of the run goes wrong by itself\n\
                 Tiers may rightly differ in how deep a stack can grow. If it is not that, `vm bisect` names the body.",
            reprise_bytecode::printable(&symptom)
        ),
    };
    output.write(&finding.test)?;
    write!(out, "{}", finding.verdict)?;
    if let Some(clif) = &finding.clif {
        writeln!(out, "clif:       {}, for Cranelift", output.write_beside("clif", Kind::Clif, clif)?.display())?;
    }
    let size = counted(finding.instructions, "instruction", "instructions");
    writeln!(out, "test:       {}, {size}; it may hold values from the program's memory", output.path().display())?;
    writeln!(out, "{BOLD}guilty: {}, in step {}{BOLD:#}", finding.method, finding.step)?;
    Ok(0)
}
