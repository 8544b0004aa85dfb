//! The life of a JIT server's processes, from their start to the signal that ends them.

use anyhow::Context;
use nix::sys::signal::{SigSet, Signal};
use reprise_dump::agent::{self, Settings};
use reprise_dump::say;
use reprise_harness::child;
use reprise_harness::error::Exit;
use reprise_stack::{Attached, Role};
use reprise_vm::hosts::is_same_file;
use reprise_vm::server::{self, Pool, Service};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub struct Server {
    pub socket: PathBuf,
    /// The most compilations that run at once.
    pub workers: usize,
    /// The words after `vm` that lead a new process to [`work`].
    pub worker_words: Vec<OsString>,
    /// For each compilation.
    pub timeout: Duration,
    pub cache_bytes: usize,
    pub dumps: Settings,
}

fn ending_signals() -> SigSet {
    SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM])
}

impl Server {
    pub fn execute(self) -> Exit {
        let Server { socket, workers, worker_words, timeout, cache_bytes, dumps } = self;
        // Before there is another thread, so that every thread leaves them to this one.
        ending_signals().thread_block()?;
        agent::configure(dumps).context("cannot start the dump agent")?;
        let _ours = Attached::new(Role::Application, None);

        let worker = move || {
            let mut command = child::vm();
            command.args(&worker_words);
            command
        };
        let service = Service::new(Pool::new(worker, workers)?, timeout, cache_bytes);
        let listener = Service::listen(&socket).with_context(|| format!("cannot listen on {}", socket.display()))?;
        let ours = socket.symlink_metadata()?;
        std::thread::Builder::new().name("listener".into()).spawn(move || service.serve(&listener))?;
        say(format_args!("JIT server listening on {}", socket.display()));

        ending_signals().wait()?;
        // Another server may have taken the name since.
        if socket.symlink_metadata().is_ok_and(|there| is_same_file(&there, &ours)) {
            std::fs::remove_file(&socket).with_context(|| format!("cannot remove {}", socket.display()))?;
        }
        Ok(0)
    }
}

/// Makes this process one of a server's workers.
pub fn work(dumps: Settings) -> Exit {
    ending_signals().thread_unblock()?;
    agent::configure(dumps).context("cannot start the dump agent")?;
    server::worker::run()?;
    Ok(0)
}

pub fn print_statistics(socket: &Path) -> Exit {
    let counters =
        server::statistics(socket).with_context(|| format!("cannot use the JIT server {}", socket.display()))?;
    writeln!(std::io::stdout(), "{}", serde_json::to_string_pretty(&BTreeMap::from_iter(counters))?)?;
    Ok(0)
}
