//! Why a file cannot be read as the core of a VM.

use reprise_abi::LAYOUT_VERSION;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("this is not an ELF core file")]
    NoCore,
    #[error("this file is compressed; unpack it first, as `coredumpctl dump -o core` does")]
    Compressed,
    #[error("this is not a core of an x86-64 process")]
    Machine,
    #[error("the core is truncated or damaged within its headers")]
    Headers,
    #[error("{0}, and what is left holds no Reprise VM")]
    Truncated(String),
    #[error("no Reprise VM ran in this process{}", in_brackets(command))]
    Foreign { command: Option<String> },
    #[error(
        "this core has layout version {0} and this `vm` reads versions up to {LAYOUT_VERSION}; use the `vm` that made it"
    )]
    Layout(u64),
}

fn in_brackets(command: &Option<String>) -> String {
    match command {
        Some(line) => format!(" ({line})"),
        None => String::new(),
    }
}
