//! Runs the real `vm` binary in a scratch folder, and reads what it leaves there.
#![allow(dead_code, reason = "each test binary uses its own part of this")]

pub mod arch;
pub mod cores;
pub mod dumps;
pub mod page;
pub mod sharing;

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

pub const VM: &str = env!("CARGO_BIN_EXE_vm");

/// Only a hang takes this long. `.ci/arm` says how many times slower its machine is.
fn patience() -> Duration {
    let slowdown = std::env::var("REPRISE_TEST_SLOWDOWN").map_or(1, |factor| factor.parse().unwrap());
    Duration::from_secs(120) * slowdown
}

/// A path in the checkout.
pub fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The `.bc` files in a folder of the checkout, named as in `programs/fib.bc`.
pub fn files_in(folder: &str) -> Vec<String> {
    let names = in_project(folder).read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<String> = names.map(|name| format!("{folder}/{}", name.display())).collect();
    names.retain(|name| name.ends_with(".bc"));
    names.sort();
    names
}

pub fn samples() -> Vec<String> {
    files_in("programs")
}

/// The folder of each crate.
pub fn crates() -> Vec<PathBuf> {
    let mut folders = vec![in_project("")];
    folders.extend(in_project("").read_dir().unwrap().map(|entry| entry.unwrap().path()));
    folders.retain(|folder| folder.join("src/lib.rs").exists());
    assert!(folders.len() > 5, "{folders:?}");
    folders
}

/// The Rust files in a folder and below it.
pub fn sources_in(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in folder.read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(sources_in(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.push(path);
        }
    }
    files
}

/// Waits until `condition` holds.
#[track_caller]
pub fn eventually<T>(what: &str, mut condition: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + patience();
    loop {
        if let Some(value) = condition() {
            return value;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Whether a line of `/proc/PID/syscall` tells of this system call on this descriptor.
pub fn is_call_on(line: &str, number: i64, descriptor: i32) -> bool {
    line.starts_with(&format!("{number} {descriptor:#x} "))
}

/// Runs the calling test again in a process of its own, and returns whether this is that process.
pub fn is_alone() -> bool {
    is_alone_under("-c 0")
}

/// The same, after `ulimit` with these arguments.
pub fn is_alone_under(limit: &str) -> bool {
    if std::env::var_os("REPRISE_TEST_ALONE").is_some() {
        return true;
    }
    let test = std::thread::current().name().unwrap().to_owned();
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("ulimit {limit} && exec \"$0\" --include-ignored --exact {test}")]);
    // A pipe, unlike a file, is not subject to `ulimit -f`.
    let output = shell.arg(std::env::current_exe().unwrap()).env("REPRISE_TEST_ALONE", "1").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains(" 1 passed"), "{output:?}");
    false
}

/// A scratch folder, in which `programs` and `tests` lead to the checkout's.
pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    pub fn new() -> Sandbox {
        let sandbox = Sandbox(tempfile::tempdir().unwrap());
        for folder in ["programs", "tests"] {
            std::os::unix::fs::symlink(in_project(folder), sandbox.path(folder)).unwrap();
        }
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Sandbox {
        std::fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// `vm` with the words of `line`, split as a shell would, and no input.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(VM);
        command.args(shlex::split(line).unwrap()).current_dir(&self.0).stdin(Stdio::null());
        command
    }

    #[track_caller]
    pub fn vm(&self, line: &str) -> Finished {
        Running::start(&mut self.command(line)).finish()
    }

    /// The names of the dumps, oldest first.
    pub fn dumps(&self) -> Vec<String> {
        let names = self.0.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut names: Vec<String> = names.filter(|name| name.starts_with("jitdump.")).collect();
        names.sort();
        names
    }

    /// The one dump that is here.
    #[track_caller]
    pub fn dump(&self) -> Xml {
        let [name] = &self.dumps()[..] else { panic!("expected one dump, found {:?}", self.dumps()) };
        Xml { name: name.clone(), text: self.read(name) }
    }
}

/// A process whose output goes to files. Dropping it kills it.
pub struct Running {
    pub child: Child,
    streams: [std::fs::File; 2],
}

impl Running {
    pub fn start(command: &mut Command) -> Running {
        // SAFETY: `signal` is async-signal-safe.
        #[allow(unsafe_code, reason = "the standard library cannot set a child's signals")]
        unsafe {
            command.pre_exec(heed_the_keyboard)
        };
        let streams = [(); 2].map(|()| tempfile::tempfile().unwrap());
        let child = command.stdout(streams[0].try_clone().unwrap()).stderr(streams[1].try_clone().unwrap());
        Running { child: child.spawn().unwrap(), streams }
    }

    /// What it has written so far: standard output, then standard error.
    pub fn output(&self) -> [String; 2] {
        use std::os::fd::AsRawFd;
        let text = |file: &std::fs::File| std::fs::read(format!("/proc/self/fd/{}", file.as_raw_fd())).unwrap();
        self.streams.each_ref().map(|file| String::from_utf8_lossy(&text(file)).into_owned())
    }

    pub fn signal(&self, signal: nix::sys::signal::Signal) {
        nix::sys::signal::kill(nix::unistd::Pid::from_raw(self.child.id() as i32), signal).unwrap();
    }

    #[track_caller]
    pub fn finish(mut self) -> Finished {
        drop(self.child.stdin.take());
        let status = eventually("the process to end", || self.child.try_wait().unwrap());
        let [stdout, stderr] = self.output();
        Finished { status, stdout, stderr }
    }
}

/// A shell starts a background job with these signals ignored, and its children would inherit that.
#[allow(unsafe_code, reason = "the standard library cannot set a child's signals")]
fn heed_the_keyboard() -> std::io::Result<()> {
    for signal in [libc::SIGINT, libc::SIGQUIT] {
        // SAFETY: the default action runs no code of ours.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
    Ok(())
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[derive(Debug)]
pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn exits(self, status: i32) -> Finished {
        assert_eq!(self.status.code(), Some(status), "{}\n{}\n{}", self.status, self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn dies_by(self, signal: i32) -> Finished {
        assert_eq!(self.status.signal(), Some(signal), "{}\n{}\n{}", self.status, self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Finished {
        assert!(self.stdout.contains(text), "no `{text}` on standard output:\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Finished {
        assert!(self.stderr.contains(text), "no `{text}` on standard error:\n{}", self.stderr);
        self
    }
}

/// A dump, read by another XML parser than the one that `vm` uses.
pub struct Xml {
    pub name: String,
    pub text: String,
}

impl Xml {
    /// An attribute of each element with this name, in order. A missing one is empty.
    #[track_caller]
    pub fn all(&self, element: &str, attribute: &str) -> Vec<String> {
        self.each(element, |node| node.attribute(attribute))
    }

    #[track_caller]
    pub fn first(&self, element: &str, attribute: &str) -> String {
        self.all(element, attribute).into_iter().next().unwrap_or_else(|| panic!("{} has no <{element}>", self.name))
    }

    #[track_caller]
    pub fn texts(&self, element: &str) -> Vec<String> {
        self.each(element, |node| node.text())
    }

    #[track_caller]
    fn each(&self, element: &str, part: impl for<'a> Fn(roxmltree::Node<'a, 'a>) -> Option<&'a str>) -> Vec<String> {
        let document = roxmltree::Document::parse(&self.text).unwrap();
        let nodes = document.descendants().filter(|node| node.has_tag_name(element));
        nodes.map(|node| part(node).unwrap_or_default().to_owned()).collect()
    }

    /// The results of the re-runs. The dump must be whole.
    #[track_caller]
    pub fn results(&self) -> Vec<String> {
        assert_eq!(self.texts("end").len(), 1, "{} is torn", self.name);
        self.all("result", "is")
    }
}
