//! `cargo race`: the benchmarks behind `docs/performance.md`. Run it on a quiet machine.

mod agreement;
mod apps;
mod costs;
mod engine;
mod hunts;
mod measure;
mod objects;
mod peers;
mod real;

use clap::{Parser, ValueEnum};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

const VM: &str = env!("CARGO_BIN_EXE_vm");

/// The names of some workloads, each with its argument for a long run.
type Set = &'static [(&'static str, u32)];

const WORKLOADS: Set =
    &[("nbody", 500), ("callbacks", 500), ("bzip2", 400), ("zlib", 400), ("zstd", 300), ("lua", 500), ("sqlite", 300)];

/// Kinds of program that are hard for a JIT that speculates, or that lacks loop optimisations. They have a mean of their own.
const SECOND_SET: Set = &[("queries", 350), ("hashes", 450), ("recursion", 500), ("arrays", 350)];

/// The subfolder of the modules that are built with vector instructions.
const SIMD: &str = "simd";

#[derive(Parser)]
#[command(bin_name = "cargo race")]
struct Bench {
    /// Where the workloads are
    folder: PathBuf,
    /// What to measure [default: all of it, or with --build nothing]
    #[arg(value_enum)]
    suites: Vec<Suite>,
    /// First compile the workloads and install the apps into the folder; needs clang with wasi-libc, Java, npm and pip
    #[arg(long)]
    build: bool,
    /// How often each command runs. The median counts
    #[arg(long, default_value = "5")]
    runs: std::num::NonZeroUsize,
    /// Add a column for code that wasmer's LLVM back end compiled beforehand. It does not count as a peer
    #[arg(long)]
    llvm: bool,
    /// Add a column for another build of `vm`
    #[arg(long, value_name = "OTHER_VM")]
    beside: Option<PathBuf>,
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
    /// The same without wasmi, with runs of seconds
    Long,
    /// CPython and esbuild, beside V8 and wasmi
    Apps,
    /// Short and long runs of the builds with vector instructions, beside wasmtime
    Simd,
    /// Medium and long runs of the Kotlin programs, beside V8 and wasmtime, and the collector's pauses
    Objects,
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
    /// The same for the Kotlin programs, also with `verify-heap` and `collect-every`; needs Node 26
    AgreeObjects,
    /// No timing: the results, replays and crash dumps of the apps and the vector builds; needs Node 26
    Real,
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
    module: PathBuf,
    arguments: Vec<String>,
    /// What the native build prints, or else V8.
    output: Vec<u8>,
}

impl Bench {
    fn build(&self) -> anyhow::Result<()> {
        let run = |script: &str, folder: &Path, arguments: &[&str]| {
            let path = in_project("tools/bench/workloads").join(script);
            let status = Command::new(path).arg(folder).args(arguments).status()?;
            anyhow::ensure!(status.success(), "`{script}` failed");
            Ok(())
        };
        run("build", &self.folder, &[])?;
        run("build", &self.folder, &[SIMD, "-O3", "-msimd128"])?;
        run("build-objects", &self.folder.join(objects::FOLDER), &[])?;
        run("install-apps", &self.folder.join("apps"), &[])
    }

    /// The absolute path of something that `--build` makes.
    fn built(&self, name: &str) -> anyhow::Result<PathBuf> {
        let path = std::path::absolute(self.folder.join(name))?;
        anyhow::ensure!(path.exists(), "there is no {}: `--build` makes it", path.display());
        Ok(path)
    }

    fn workloads(&self, size: Size) -> anyhow::Result<Vec<Workload>> {
        self.workloads_of(WORKLOADS, size)
    }

    fn workloads_of(&self, set: Set, size: Size) -> anyhow::Result<Vec<Workload>> {
        let mut workloads = Vec::new();
        for &(name, long) in set {
            let arguments = vec![size.argument(long).to_string()];
            let native = Command::new(self.built(name)?).args(&arguments).output()?;
            anyhow::ensure!(native.status.success(), "the native build of {name} failed");
            let module = self.built(&format!("{name}.wasm"))?;
            workloads.push(Workload { name, module, arguments, output: native.stdout });
        }
        Ok(workloads)
    }

    /// The workloads, as built with vector instructions.
    fn simd_workloads(&self, size: Size) -> anyhow::Result<Vec<Workload>> {
        let mut workloads = self.workloads(size)?;
        for workload in &mut workloads {
            workload.module = self.built(&format!("{SIMD}/{}.wasm", workload.name))?;
        }
        Ok(workloads)
    }
}

impl Size {
    fn argument(self, of_a_long_run: u32) -> u32 {
        match self {
            Size::Short => 1,
            Size::Medium => of_a_long_run / 20,
            Size::Long => of_a_long_run,
        }
    }
}

impl Workload {
    fn on_vm(&self, flags: &[&str]) -> Command {
        vm_run(&self.module, flags, &self.arguments)
    }

    /// The `--stats` of a run that must print the right output.
    fn stats(&self, flags: &[&str]) -> anyhow::Result<serde_json::Value> {
        let folder = tempfile::tempdir()?;
        let mut command = self.on_vm(&[flags, &["--stats", "stats.json"]].concat());
        measure::checked(command.current_dir(&folder), &self.output)?;
        Ok(serde_json::from_slice(&std::fs::read(folder.path().join("stats.json"))?)?)
    }
}

fn vm_run(program: &Path, flags: &[&str], arguments: &[impl AsRef<OsStr>]) -> Command {
    let mut command = Command::new(VM);
    command.arg("run").arg(program).args(flags).arg("--").args(arguments);
    command
}

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn main() -> anyhow::Result<()> {
    let bench = Bench::parse();
    if bench.build {
        bench.build()?;
    }
    for suite in if bench.suites.is_empty() && !bench.build { Suite::value_variants() } else { &bench.suites } {
        println!("\n## {}", suite.to_possible_value().expect("none is hidden").get_name());
        match suite {
            Suite::Short => peers::race(&bench, Size::Short),
            Suite::Medium => peers::race(&bench, Size::Medium),
            Suite::Long => peers::race(&bench, Size::Long),
            Suite::Apps => peers::apps(&bench),
            Suite::Simd => peers::simd(&bench),
            Suite::Objects => peers::objects(&bench),
            Suite::Interp => peers::interpreters(&bench),
            Suite::Aot => costs::aot(&bench),
            Suite::Profile => costs::profile(&bench),
            Suite::Dump => costs::replay(&bench).and_then(|()| costs::crashes(&bench)),
            Suite::Load => costs::load(&bench),
            Suite::Agree => agreement::check(&bench),
            Suite::AgreeObjects => agreement::check_objects(&bench),
            Suite::Real => real::check(&bench),
            Suite::Bisect => hunts::bisect(&bench),
            Suite::Reduce => hunts::reduce(&bench),
        }?;
    }
    Ok(())
}
