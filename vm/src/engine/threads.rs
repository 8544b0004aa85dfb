//! The compile threads. They are started as they are needed, and take jobs from the queue until it is closed.

use super::compiler::Compiler;
use super::queue::{Job, Queue};
use super::refusal::Refusal;
use crate::locks::lock;
use crate::mappings;
use reprise_stack::{Attached, Role, Watchdog};
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

/// Its stack, two for signals and a heap, each with a guard.
const MAPPINGS_OF_A_THREAD: usize = 8;

pub struct CompileThreads {
    pub queue: Arc<Queue>,
    compiler: Arc<Compiler>,
    started: Mutex<usize>,
}

impl CompileThreads {
    pub fn new(compiler: Arc<Compiler>) -> CompileThreads {
        CompileThreads { queue: Arc::default(), compiler, started: Mutex::new(0) }
    }

    /// Queues a job, and starts another thread if all are busy. `earned` is as for [`Queue::push`].
    pub fn submit(&self, job: Job, earned: u64) {
        let mut started = lock(&self.started);
        let are_all_busy = self.queue.unfinished() >= *started;
        if are_all_busy && *started < self.most() {
            match start(&self.queue, &self.compiler) {
                Ok(()) => *started += 1,
                Err(error) if *started == 0 => return self.compiler.finish(&job, Err(Refusal::NoThread(error))),
                // The threads that there are will see to it.
                Err(_) => {}
            }
        }
        self.queue.push(job, earned);
    }

    fn most(&self) -> usize {
        let shared = &self.compiler.shared;
        let chosen = shared.config.tuning.compile_threads;
        if chosen > 0 { chosen as usize } else { shared.spare_cores.clamp(1, 8) }
    }
}

fn start(queue: &Arc<Queue>, compiler: &Arc<Compiler>) -> io::Result<()> {
    mappings::claim(MAPPINGS_OF_A_THREAD).map_err(io::Error::other)?;
    let queue = Arc::clone(queue);
    let compiler = Arc::clone(compiler);
    let builder = std::thread::Builder::new().name("compile".into()).stack_size(reprise_stack::STACK_BYTES);
    // The new thread inherits the hold, so no signal meets it before it is attached.
    reprise_stack::hold_signals();
    let spawned = builder.spawn(move || work(&queue, &compiler));
    reprise_stack::release_signals();
    spawned.map(drop)
}

fn work(queue: &Arc<Queue>, compiler: &Arc<Compiler>) {
    let _attached = Attached::new(Role::Compile, Some(&compiler.shared.catalog));
    let watchdog = Watchdog::aborting();
    while let Some(job) = queue.take() {
        // A panic gets here only if the agent is set to survive it, and has dumped it.
        let outcome = catch_unwind(AssertUnwindSafe(|| compiler.compile(&job, &watchdog)));
        watchdog.disarm();
        let has_panicked = outcome.is_err();
        compiler.finish(&job, outcome.unwrap_or(Err(Refusal::Crashed)));
        queue.done();
        // The panic may have spoilt what the compiler keeps for each thread, so a fresh thread takes over.
        if has_panicked && start(queue, compiler).is_ok() {
            return;
        }
    }
}
