//! `vm dump`.

use reprise_bytecode::Pattern;
use reprise_dump::agent::Agent;
use reprise_harness::error::Exit;
use reprise_jit::Detail;
use reprise_workbench::dump::{MakeDump, Source};
use std::path::PathBuf;

const HELP: &str = "\
Examples:
  ulimit -c unlimited; vm run programs/fib.bc --crash-in Fib.fib --dump none
  vm dump --core core -o crash.xml              the dump that the agent would have written
  vm dump --pid 4711 -o now.xml                 stop a running VM for a moment
  vm dump --pid 4711 --methods 'parse*'         with every body of these methods

`vm view`, `vm replay` and `vm reduce` also take a core file directly.";

#[derive(clap::Args)]
#[command(after_help = HELP, group = clap::ArgGroup::new("source").required(true))]
pub struct DumpFlags {
    /// An ELF core file, from the kernel or from gcore
    #[arg(long, value_name = "FILE", group = "source")]
    core: Option<PathBuf>,
    /// A process that is running a VM. It runs on
    #[arg(long, value_name = "N", group = "source")]
    pid: Option<u32>,
    /// The dump to write [default: jitdump.PID.xml]
    #[arg(short, long, value_name = "FILE.xml")]
    output: Option<PathBuf>,
    /// Add every body of the methods that match, replaced ones too
    #[arg(long, value_name = "PATTERN")]
    methods: Option<Pattern>,
    /// How many bodies on the stack are re-run beside the innermost
    #[arg(long, value_name = "N", default_value_t = Agent::default().frames as u32)]
    frames: u32,
    /// The passes that the re-runs show: none, brief, full or verbose
    #[arg(long, value_name = "DETAIL", default_value = "full")]
    trace: Detail,
}

impl DumpFlags {
    pub fn execute(self) -> Exit {
        let DumpFlags { core, pid, output, methods, frames, trace } = self;
        let source = core.map(Source::Core).or(pid.map(Source::Pid)).expect("clap demands one of the two");
        let agent = Agent { methods, frames: frames as usize, trace, ..Agent::default() };
        MakeDump { source, output, agent }.execute()
    }
}
