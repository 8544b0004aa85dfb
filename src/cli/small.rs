//! The commands with only a flag or two.

use reprise_harness::error::Exit;
use reprise_viewer::view;
use reprise_workbench::{core_file, inspect};
use std::path::PathBuf;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  vm check programs/*.bc")]
pub struct CheckFlags {
    /// .bc, .wasm or .wat files
    #[arg(required = true)]
    files: Vec<PathBuf>,
}

impl CheckFlags {
    pub fn execute(self) -> Exit {
        inspect::check(&self.files)
    }
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  vm import lua.wasm -o lua.bc")]
pub struct ImportFlags {
    /// A .wasm or .wat module
    file: PathBuf,
    /// The .bc file to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl ImportFlags {
    pub fn execute(self) -> Exit {
        inspect::import(&self.file, self.output.as_deref())
    }
}

const VIEW_HELP: &str = "\
Examples:
  vm run programs/surprise.bc --crash-in Shop.price --dump file=crash.xml
  vm view crash.xml                   what crashed and where, on one screen
  vm view crash.xml -o crash.html     bytecode, IR and assembly side by side";

#[derive(clap::Args)]
#[command(after_help = VIEW_HELP)]
pub struct ViewFlags {
    /// A jitdump, or a core file
    dump: PathBuf,
    /// Write a page with the code of every compilation, pass by pass. It needs no network
    #[arg(long, short, value_name = "FILE.html")]
    output: Option<PathBuf>,
    /// Let the page show source files from under this folder too, beside those under the current one
    #[arg(long, value_name = "DIR", requires = "output")]
    source: Vec<PathBuf>,
}

impl ViewFlags {
    pub fn execute(self) -> Exit {
        match &self.output {
            Some(page) => view::save_page(&self.dump, page, &self.source),
            None => view::print_summary(&self.dump),
        }
    }
}

const CORE_HELP: &str = "\
Examples:
  ulimit -c unlimited; vm run programs/fib.bc --crash-in Fib.fib; vm core core
  gcore -o running PID; vm core running.PID        a program that is still running
  vm core core --json";

#[derive(clap::Args)]
#[command(after_help = CORE_HELP)]
pub struct CoreFlags {
    /// An ELF core file, from the kernel or from gcore
    core: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// List this many of each stack's innermost frames
    #[arg(long, value_name = "N", default_value_t = 512)]
    frames: usize,
}

impl CoreFlags {
    pub fn execute(self) -> Exit {
        let format = if self.json { core_file::Format::Json } else { core_file::Format::Text };
        core_file::print(&self.core, self.frames, format)
    }
}
