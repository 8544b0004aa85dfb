//! `vm jit-server`

use super::values::seconds;
use reprise_dump::agent::Settings;
use reprise_harness::error::{Exit, usage};
use reprise_workbench::serve::{self, Server};
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

const EXAMPLES: &str = "\
Examples:
  vm jit-server jit.sock &                              serve until SIGINT or SIGTERM
  vm run programs/fib.bc --jit-server jit.sock -v       compile there
  vm jit-server jit.sock --stats                        ask what it has done";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct JitServerFlags {
    /// The Unix socket to listen on, which only this user can use
    socket: PathBuf,
    /// Print the statistics of the server that is listening there, as JSON, and start none
    #[arg(long)]
    stats: bool,
    /// The most compilations that run at once, each in a process of its own
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u8).range(1..))]
    workers: u8,
    /// A compilation that takes longer is ended as a crash
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds())]
    timeout: Duration,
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

impl JitServerFlags {
    pub fn execute(self) -> Exit {
        if self.stats {
            return serve::print_statistics(&self.socket);
        }
        let dumps = self.dumps()?;
        if self.as_worker {
            return serve::work(dumps);
        }
        let mut worker_words: Vec<OsString> = vec!["jit-server".into(), "--as-worker".into()];
        worker_words.extend(std::env::args_os().skip(2));
        let server = Server {
            worker_words,
            socket: self.socket,
            workers: self.workers.into(),
            timeout: self.timeout,
            cache_bytes: (self.cache_size as usize) << 10,
            dumps,
        };
        server.execute()
    }

    fn dumps(&self) -> anyhow::Result<Settings> {
        let specs = self.dump.iter().map(String::as_str);
        let settings = Settings::new(specs).map_err(|problem| usage(format!("--dump: {problem}")))?;
        Ok(Settings { folder: self.dump_dir.clone().unwrap_or_default(), owns_process: true, ..settings })
    }
}
