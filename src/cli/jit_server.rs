//! `vm jit-server`

use super::{Outcome, usage};
use anyhow::Context;
use nix::sys::signal::{SigSet, Signal};
use reprise_dump::agent::{self, Settings};
use reprise_dump::{Attached, Role, say};
use reprise_vm::server::{self, Pool, Service};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Duration;

const EXAMPLES: &str = "\
Examples:
  vm jit-server jit.sock &                              serve until SIGINT or SIGTERM
  vm run programs/fib.bc --jit-server jit.sock -v       compile there
  vm jit-server jit.sock --stats                        ask what it has done";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct JitServer {
    /// The Unix socket to listen on, which only this user can use
    socket: PathBuf,
    /// Print the statistics of the server that is listening there, as JSON, and start none
    #[arg(long)]
    stats: bool,
    /// The most compilations that run at once, each in a process of its own
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u8).range(1..))]
    workers: u8,
    /// A compilation that takes longer is ended as a crash
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// The size of the cache of bodies that clients share
    #[arg(long, value_name = "KIB", default_value_t = 256 << 10)]
    cache_size: u32,
    /// Add or change a dump agent, as for `vm run`
    #[arg(long, value_name = "KEY=VALUE,...")]
    dump: Vec<String>,
    /// Where dumps go [default: the current folder]
    #[arg(long, value_name = "DIR")]
    dump_dir: Option<PathBuf>,
    /// Be one of the server's own child processes
    #[arg(long, hide = true)]
    as_worker: bool,
}

impl JitServer {
    pub fn execute(self) -> Outcome {
        if self.stats {
            return self.print_statistics();
        }
        let ending = SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM]);
        if self.as_worker {
            ending.thread_unblock()?;
            self.start_agent()?;
            return Ok(server::worker::run().map(|()| 0)?);
        }
        // Before there is another thread, so that every thread leaves them to this one.
        ending.thread_block()?;
        self.start_agent()?;
        let _ours = Attached::new(Role::Application, None);
        let (limit, cache_bytes) = (Duration::from_secs(self.timeout.into()), (self.cache_size as usize) << 10);
        let service = Service::new(Pool::new(self.worker_args(), self.workers.into()), limit, cache_bytes);
        let listener =
            Service::listen(&self.socket).with_context(|| format!("cannot listen on {}", self.socket.display()))?;
        let inode = || self.socket.symlink_metadata().map(|metadata| metadata.ino()).ok();
        let ours = inode();
        std::thread::Builder::new().name("listener".into()).spawn(move || service.serve(&listener))?;
        say(format_args!("JIT server listening on {}", self.socket.display()));

        ending.wait()?;
        if ours.is_some() && inode() == ours {
            std::fs::remove_file(&self.socket).with_context(|| format!("cannot remove {}", self.socket.display()))?;
        }
        Ok(0)
    }

    fn start_agent(&self) -> anyhow::Result<()> {
        let specs = self.dump.iter().map(String::as_str);
        let settings = Settings::new(specs).map_err(|problem| usage(format!("--dump: {problem}")))?;
        let folder = self.dump_dir.clone().unwrap_or_default();
        agent::configure(Settings { folder, owns_process: true, ..settings }).context("cannot start the dump agent")
    }

    fn worker_args(&self) -> Vec<OsString> {
        let mut args: Vec<OsString> = vec!["jit-server".into(), "--as-worker".into()];
        args.extend(self.dump.iter().map(|spec| format!("--dump={spec}").into()));
        args.extend(self.dump_dir.iter().map(|dir| OsString::from_iter(["--dump-dir=".as_ref(), dir.as_os_str()])));
        args.extend(["--".into(), self.socket.clone().into()]);
        args
    }

    fn print_statistics(&self) -> Outcome {
        let counters = server::statistics(&self.socket)
            .with_context(|| format!("cannot use the JIT server {}", self.socket.display()))?;
        writeln!(std::io::stdout(), "{}", serde_json::to_string_pretty(&BTreeMap::from_iter(counters))?)?;
        Ok(0)
    }
}
