//! The engines that race, and the command that runs a job on each.

use crate::{VM, Workload, in_project};
use anyhow::{Context, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;

/// One run of a module, and what it must print.
pub struct Job {
    pub name: &'static str,
    pub module: PathBuf,
    pub arguments: Vec<String>,
    pub input: Vec<u8>,
    pub output: Vec<u8>,
}

impl From<Workload> for Job {
    fn from(workload: Workload) -> Job {
        let Workload { name, module, arguments, output } = workload;
        Job { name, module, arguments, input: Vec::new(), output }
    }
}

#[derive(Clone)]
pub enum Engine {
    /// The native build, which lies beside the module.
    Native,
    Wasmtime,
    /// wasmtime with its copying collector. With its default first heap, that takes up to five times as long.
    WasmtimeForObjects,
    V8,
    Wasmi,
    /// wasmer, with code that its LLVM back end compiled before the clock started.
    Llvm,
    OtherVm(PathBuf),
    Vm,
}

impl Engine {
    pub fn name(&self) -> &'static str {
        match self {
            Engine::Native => "native",
            Engine::Wasmtime | Engine::WasmtimeForObjects => "wasmtime",
            Engine::V8 => "V8",
            Engine::Wasmi => "wasmi",
            Engine::Llvm => "LLVM",
            Engine::OtherVm(_) => "other vm",
            Engine::Vm => "vm",
        }
    }

    /// A peer is another project's engine that starts from the module, as the VM does.
    pub fn is_peer(&self) -> bool {
        match self {
            Engine::Wasmtime | Engine::WasmtimeForObjects | Engine::V8 | Engine::Wasmi => true,
            Engine::Native | Engine::Llvm | Engine::OtherVm(_) | Engine::Vm => false,
        }
    }

    pub fn command(&self, job: &Job) -> anyhow::Result<Command> {
        let module = &job.module;
        let mut command = match self {
            Engine::Native => Command::new(module.with_extension("")),
            Engine::Wasmtime => run("wasmtime".as_ref(), module, &[]),
            Engine::WasmtimeForObjects => {
                let mut command = Command::new("wasmtime");
                command.args(["run", "-C", "collector=copying", "-O", "gc-heap-initial-size=67108864"]).arg(module);
                command
            }
            Engine::V8 => {
                let mut command = v8();
                command.arg(module);
                command
            }
            Engine::Wasmi => run("wasmi".as_ref(), module, &[]),
            Engine::Llvm => run("wasmer".as_ref(), &compiled_by_llvm(module)?, &["--"]),
            Engine::OtherVm(vm) => run(vm, module, &["--"]),
            Engine::Vm => run(VM.as_ref(), module, &["--"]),
        };
        command.args(&job.arguments);
        Ok(command)
    }
}

/// `PROGRAM run MODULE REST...`
fn run(program: &Path, module: &Path, rest: &[&str]) -> Command {
    let mut command = Command::new(program);
    command.arg("run").arg(module).args(rest);
    command
}

/// Node, ready for a module and its arguments.
pub fn v8() -> Command {
    let mut command = Command::new("node");
    // Without the second flag, Node 20 gives no output on some of the long runs.
    command.args(["--no-warnings", "--no-turbo-fast-api-calls"]).arg(in_project("tools/bench/workloads/v8.mjs"));
    command
}

/// LLVM takes minutes on a large module, so its code is kept beside the module.
fn compiled_by_llvm(module: &Path) -> anyhow::Result<PathBuf> {
    let compiled = module.with_extension("wasmu");
    if compiled.exists() && compiled.metadata()?.modified()? >= module.metadata()?.modified()? {
        return Ok(compiled);
    }
    let mut command = Command::new("wasmer");
    command.args(["compile", "--llvm"]).arg(module).arg("-o").arg(&compiled);
    let run = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(run.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&run.stderr));
    Ok(compiled)
}
