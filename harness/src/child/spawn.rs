//! Makes the command of every child process. Each is a `vm`, and none outlives the tool that started it.
//!
//! A tool may die by SIGKILL, which leaves it no time to clear up. So the children see to that themselves:
//!
//! | Child | Learns of the tool's end from | And then |
//! | --- | --- | --- |
//! | A [`vm`] | The kernel | Is killed |
//! | A [`Helper`] | The end of its standard input, a pipe that only the tool holds open | Clears up |

use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal};
use nix::unistd::getppid;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use strum::{EnumString, IntoStaticStr};

/// This names the running build, even if its file has been replaced since.
const THIS_PROGRAM: &str = "/proc/self/exe";

/// The variable in which a child `vm` finds the number of the process that started it.
const PARENT: &str = "REPRISE_PARENT";

/// A child that has work to do after the tool's end. It is started under this name.
#[derive(Clone, Copy, EnumString, IntoStaticStr)]
pub enum Helper {
    /// Removes the scratch folders.
    #[strum(serialize = "vm-sweeper")]
    Sweeper,
    /// Runs a command of the user's, and kills all that it has started.
    #[strum(serialize = "vm-supervisor")]
    Supervisor,
}

/// The kernel kills this child when the *thread* that has spawned it ends. So that thread must outlast it.
pub fn vm() -> Command {
    vm_at(Path::new(THIS_PROGRAM))
}

/// The same for any build.
pub fn vm_at(build: &Path) -> Command {
    let mut command = Command::new(build);
    command.arg0("vm").env(PARENT, std::process::id().to_string());
    command
}

/// The child's side of [`vm`]. In any other process it does nothing.
pub fn die_with_parent() {
    let Some(parent) = std::env::var_os(PARENT) else { return };
    // `ps` would call it `exe`.
    let _ = prctl::set_name(c"vm");
    let _ = prctl::set_pdeathsig(Signal::SIGKILL);
    let has_died_already = parent != getppid().to_string().as_str();
    if has_died_already {
        reprise_stack::die_now(libc::SIGKILL);
    }
}

impl Helper {
    /// It gets a process group of its own, so that Ctrl-C and a signal to the tool's group pass it by.
    pub fn command(self) -> Command {
        let name: &str = self.into();
        let mut command = Command::new(THIS_PROGRAM);
        command.arg0(name).env_remove(PARENT).stdin(Stdio::piped()).process_group(0);
        command
    }

    /// Which helper this process is, if it is one.
    pub fn this() -> Option<Helper> {
        std::env::args_os().next()?.to_str()?.parse().ok()
    }
}

/// Has a helper clear up now, and waits until it has.
pub fn dismiss(helper: &mut Child) {
    drop(helper.stdin.take());
    let _ = helper.wait();
}

/// Keeps a helper at its work when every process of a session or a service is asked to end. Later threads inherit this.
pub fn ignore_requests_to_end() {
    let _ = SigSet::from_iter([Signal::SIGHUP, Signal::SIGINT, Signal::SIGTERM]).thread_block();
}

/// The helper's side of [`dismiss`], and of the tool's death.
pub fn await_dismissal() {
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
}
