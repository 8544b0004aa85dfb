//! `cargo race`: the benchmarks behind `docs/performance.md`. Run it on a quiet machine.

mod agreement;
mod costs;
mod hunts;
mod measure;
mod peers;

use clap::{Parser, ValueEnum};
use std::path::{Path, PathBuf};
use std::process::Command;

const VM: &str = env!("CARGO_BIN_EXE_vm");

/// Each workload, with its argument for a long run.
const WORKLOADS: [(&str, u32); 7] =
    [("nbody", 500), ("callbacks", 500), ("bzip2", 400), ("zlib", 400), ("zstd", 300), ("lua", 500), ("sqlite", 300)];

#[derive(Parser)]
#[command(bin_name = "cargo race")]
struct Bench {
    /// Where the workloads are
    folder: PathBuf,
    /// What to measure [default: all of it, or with --build nothing]
    #[arg(value_enum)]
    suites: Vec<Suite>,
    /// First compile the workloads into the folder; needs clang with wasi-libc
    #[arg(long)]
    build: bool,
    /// How often each command runs. The median counts
    #[arg(long, default_value = "5")]
    runs: std::num::NonZeroUsize,
    /// Chooses the methods for `bisect`
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Suite {
    /// Time and peak memory beside wasmtime, V8 (node) and wasmi, which must be on the PATH
    Short,
    /// The same, with a twentieth of the long runs' work
    Medium,
    /// The same, with runs of seconds
    Long,
    /// The interpreter alone, beside wasmi
    Interp,
    /// A warm AOT cache, beside none
    Aot,
    /// The sampling profiler, beside none
    Profile,
    /// What is kept for replay, and the time that a dump takes
    Dump,
    /// How loading grows with the size of a program
    Load,
    /// No timing: the workloads' output in every tier, and the replay of all their bodies
    Agree,
    /// Whether `vm bisect` names planted miscompiles, and how soon
    Bisect,
    /// How far `vm reduce` shrinks crashes in large methods, and how soon
    Reduce,
}

#[derive(Clone, Copy)]
enum Size {
    Short,
    Medium,
    Long,
}

struct Workload {
    name: &'static str,
    native: PathBuf,
    module: PathBuf,
    argument: String,
    /// What the native build prints.
    output: Vec<u8>,
}

impl Bench {
    fn workloads(&self, size: Size) -> anyhow::Result<Vec<Workload>> {
        let workload = |(name, long): (&'static str, u32)| {
            let (native, argument) =
                (std::path::absolute(self.folder.join(name))?, [1, long / 20, long][size as usize].to_string());
            anyhow::ensure!(native.exists(), "there is no {}: `--build` makes it", native.display());
            let output = Command::new(&native).arg(&argument).output()?.stdout;
            Ok(Workload { name, module: native.with_extension("wasm"), native, argument, output })
        };
        WORKLOADS.into_iter().map(workload).collect()
    }
}

impl Workload {
    fn on_vm(&self, flags: &[&str]) -> Command {
        vm_run(&self.module, flags, &self.argument)
    }
}

fn vm_run(program: &Path, flags: &[&str], argument: &str) -> Command {
    let mut command = Command::new(VM);
    command.arg("run").arg(program).args(flags).args(["--", argument]);
    command
}

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn main() -> anyhow::Result<()> {
    let bench = Bench::parse();
    if bench.build {
        let status = Command::new(in_project("tools/bench/workloads/build")).arg(&bench.folder).status()?;
        anyhow::ensure!(status.success(), "the workloads did not build");
    }
    for suite in if bench.suites.is_empty() && !bench.build { Suite::value_variants() } else { &bench.suites } {
        println!("\n## {}", suite.to_possible_value().expect("none is hidden").get_name());
        match suite {
            Suite::Short => peers::race(&bench, Size::Short),
            Suite::Medium => peers::race(&bench, Size::Medium),
            Suite::Long => peers::race(&bench, Size::Long),
            Suite::Interp => peers::interpreters(&bench),
            Suite::Aot => costs::aot(&bench),
            Suite::Profile => costs::profile(&bench),
            Suite::Dump => costs::replay(&bench).and_then(|()| costs::crashes(&bench)),
            Suite::Load => costs::load(&bench),
            Suite::Agree => agreement::check(&bench),
            Suite::Bisect => hunts::bisect(&bench),
            Suite::Reduce => hunts::reduce(&bench),
        }?;
    }
    Ok(())
}
