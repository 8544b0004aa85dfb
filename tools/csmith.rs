//! `cargo csmith`: random C programs must print on every tier what they print on wasmtime.
//! It needs csmith with its headers, clang with wasi-libc, wasmtime and `timeout`.

use anyhow::{Context, bail, ensure};
use clap::Parser;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

const FLAGS: [&str; 7] =
    ["--tier=auto", "--sync", "--tier=interp", "--tier=warm", "--tier=profiling", "--tier=hot", "--stress"];

/// Stands for the output of a program that traps. Now and then clang makes one.
const TRAP: &[u8] = b"trap";

#[derive(Parser)]
#[command(bin_name = "cargo csmith")]
struct Csmith {
    /// Where the modules are kept, so that a later run need not compile them
    folder: PathBuf,
    /// How many programs to compare. Those that wasmtime does not finish in a second are passed over
    #[arg(long, default_value_t = 300)]
    count: u32,
    /// The first seed
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Where csmith.h is
    #[arg(long, default_value = "/usr/include/csmith")]
    include: PathBuf,
}

fn succeed(command: &mut Command) -> anyhow::Result<Output> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    Ok(output)
}

impl Csmith {
    /// The module of a seed, and what it prints. One that takes too long prints nothing.
    fn program(&self, seed: u64) -> anyhow::Result<(PathBuf, Vec<u8>)> {
        const TIMED_OUT: i32 = 124;
        const WASMTIME_TRAP: i32 = 134;
        let [source, module, expected] = ["c", "wasm", "out"].map(|kind| self.folder.join(format!("{seed}.{kind}")));
        if !expected.exists() {
            let program =
                succeed(Command::new("csmith").args(["--seed", &seed.to_string()]).current_dir(&self.folder))?;
            std::fs::write(&source, program.stdout)?;
            let mut clang = Command::new("clang");
            clang.args(["--target=wasm32-wasi", "-w", "-mbulk-memory", "-msign-ext", "-Wl,--strip-debug"]);
            succeed(
                clang.arg(format!("-O{}", seed % 3)).arg("-I").arg(&self.include).arg(&source).arg("-o").arg(&module),
            )?;
            let run = Command::new("timeout").args(["1", "wasmtime", "run"]).arg(&module).output()?;
            let result = match run.status.code() {
                Some(0 | TIMED_OUT) => &run.stdout,
                Some(WASMTIME_TRAP) => TRAP,
                _ => bail!("wasmtime on seed {seed}: {}", run.status),
            };
            std::fs::write(&expected, result)?;
        }
        Ok((module, std::fs::read(expected)?))
    }
}

/// The run's statistics, if its output is as expected.
fn run(module: &Path, flag: &str, expected: &[u8]) -> anyhow::Result<serde_json::Value> {
    let (mut vm, stats) = (Command::new("timeout"), tempfile::NamedTempFile::new()?);
    let output =
        vm.args(["120", env!("CARGO_BIN_EXE_vm"), "run", flag, "--stats"]).arg(stats.path()).arg(module).output()?;
    let agrees = if expected == TRAP {
        output.status.code() == Some(3)
    } else {
        output.status.success() && output.stdout == expected
    };
    ensure!(agrees, "{vm:?}: {}, and it prints {}", output.status, output.stdout.escape_ascii());
    // The VM has replaced the file, so it must be opened again.
    Ok(serde_json::from_slice(&std::fs::read(stats.path())?)?)
}

fn main() -> anyhow::Result<()> {
    let csmith = Csmith::parse();
    std::fs::create_dir_all(&csmith.folder)?;
    let (mut compared, mut disagreements) = (0, 0);
    let mut counters = [("osr_entries", 0), ("deoptimisations", 0)];
    for seed in csmith.seed.. {
        if compared == csmith.count {
            break;
        }
        let (module, expected) = csmith.program(seed)?;
        if expected.is_empty() {
            continue;
        }
        compared += 1;
        for flag in FLAGS {
            match run(&module, flag, &expected) {
                Ok(stats) => counters.iter_mut().for_each(|(name, total)| *total += stats[*name].as_u64().unwrap_or(0)),
                Err(error) => {
                    disagreements += 1;
                    println!("{error:#}");
                }
            }
        }
    }
    println!("{compared} programs, each run in {} ways: {disagreements} disagreements; {counters:?}", FLAGS.len());
    ensure!(disagreements == 0, "the VM and wasmtime disagree");
    ensure!(counters.iter().all(|&(_, total)| total > 0), "stress had no effect");
    Ok(())
}
