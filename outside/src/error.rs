//! Why a core file or a process cannot be read as a VM's.

use reprise_abi::LAYOUT_VERSION;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("this is not an ELF core file")]
    NoCore,
    #[error("this file is compressed; unpack it first, as `coredumpctl dump -o core` does")]
    Compressed,
    #[error("this is a core of a CPU that Reprise does not run on")]
    Machine,
    #[error("the core is truncated or damaged within its headers")]
    Headers,
    #[error("{0}, and what is left holds no Reprise VM")]
    Truncated(String),
    #[error("no Reprise VM ran in this process{}", in_brackets(command))]
    Foreign { command: Option<String> },
    #[error("its VM has layout version {0} and this `vm` reads versions up to {LAYOUT_VERSION}; use the `vm` that ran")]
    Layout(u64),
    #[error("there is no such process")]
    NoProcess,
    #[error("this is no Reprise VM{}; it was left alone", in_brackets(command))]
    NoVm { command: Option<String> },
    #[error("it has Reprise in it, but runs no program at the moment")]
    Idle,
    #[error("it ended before it could be copied")]
    Ended,
    #[error("its thread {0} does not stop, as happens while it waits for a disk; it runs on")]
    DoesNotStop(u32),
    #[error("process {0} is tracing it, as a debugger does; have that detach, or save a core there with `gcore`")]
    Traced(u32),
    #[error(
        "the system forbids attaching to it\n\
         Run `vm dump` as root, or as the process's own user with `sysctl kernel.yama.ptrace_scope=0`. A container needs \
         `--cap-add SYS_PTRACE`. Or start the VM with `--dump events=user`, and send it SIGQUIT."
    )]
    Forbidden,
}

fn in_brackets(command: &Option<String>) -> String {
    match command {
        Some(line) => format!(" ({line})"),
        None => String::new(),
    }
}
